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

/// Which of many like cases a test tries: every `usual`th, or all with `SPECORCH_THOROUGH`.
pub fn stride(usual: usize) -> usize {
    if std::env::var_os("SPECORCH_THOROUGH").is_some() { 1 } else { usual }
}
