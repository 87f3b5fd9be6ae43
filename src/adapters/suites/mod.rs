//! Finds a project's test suites, runs them and reads their reports.

mod request;

pub use request::{Scope, TestRequest, TestRunner};
