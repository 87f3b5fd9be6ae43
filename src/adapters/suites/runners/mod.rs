//! One driver for each runner: its flags, and what must be checked beyond its report.

mod cargo;
mod command;
mod fast_check;
mod go;
mod javascript;
mod jest;
mod nextest;
mod node;
mod proptest;
mod pytest;
mod rust_modules;
mod vitest;

use std::path::Path;

use async_trait::async_trait;

use super::job::{Halt, Job};
use super::read_text;
use super::reports::{Case, NAME_SEPARATOR, Report};
use crate::domain::suite::{Runner, TestStatus};
use crate::domain::test_source::{Language, tests_in};

#[async_trait]
pub trait Driver: Sync {
    /// The language of its tests; `None` for any.
    fn language(&self) -> Option<Language>;

    /// Whether `command` can be narrowed to the tests that depend on given files.
    fn can_relate(&self, _command: &[String]) -> bool {
        false
    }

    async fn run(&self, job: &mut Job<'_>) -> Result<Report, Halt>;
}

pub fn driver(runner: Runner) -> &'static dyn Driver {
    match runner {
        Runner::Vitest => &vitest::Vitest,
        Runner::Jest => &jest::Jest,
        Runner::Node => &node::Node,
        Runner::Pytest => &pytest::Pytest,
        Runner::Cargo => &cargo::Cargo,
        Runner::Nextest => &nextest::Nextest,
        Runner::Go => &go::Go,
        Runner::Command => &command::Command,
    }
}

/// The tests that are written in `file`, as skipped: for a runner that passed without running them.
fn not_run(file: &Path) -> Vec<Case> {
    let tests = tests_in(file, &read_text(file)).into_iter();
    let names = tests.map(|test| [test.scope, vec![test.name]].concat().join(NAME_SEPARATOR));
    names.map(|name| Case::new(Some(file.into()), name, TestStatus::Skipped)).collect()
}
