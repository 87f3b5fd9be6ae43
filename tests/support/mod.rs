//! What the tests of the real `specorch` program share: a scratch project, and a way to run in it.
#![allow(dead_code, unused_imports, reason = "each test binary uses its own part")]

mod git;
mod plans;
mod process;
mod project;
mod strays;

pub use git::*;
pub use process::*;
pub use project::*;
pub use strays::*;
