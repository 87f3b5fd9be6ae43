//! The drivers: each runner's flags, and what must be checked beyond its report.
//!
//! A runner that only needs flags and a report is an entry in `descriptions`.

mod cargo;
mod classes;
mod command;
mod described;
mod descriptions;
mod fast_check;
mod go;
mod javascript;
mod jest;
mod nextest;
mod node;
mod proptest;
mod pytest;
mod report_files;
mod rust_modules;
mod vitest;

use std::path::Path;

use async_trait::async_trait;

use super::job::{SuiteAbort, SuiteJob};
use super::read_text;
use super::reports::{NAME_SEPARATOR, RunnerCase, RunnerReport};
use crate::domain::suite::{Runner, TestStatus};
use crate::domain::test_source::{Language, tests_in};

#[async_trait]
pub trait RunnerDriver: Sync {
    /// The language of its tests; `None` for any.
    fn language(&self) -> Option<Language>;

    /// Whether it builds or runs files such as this one.
    fn is_source(&self, file: &Path) -> bool {
        self.language() == Some(Language::of(file))
    }

    /// Whether `command` can be narrowed to the tests that depend on given files.
    fn supports_related(&self, _command: &[String]) -> bool {
        false
    }

    async fn run(&self, job: &mut SuiteJob<'_>) -> Result<RunnerReport, SuiteAbort>;
}

pub fn driver(runner: Runner) -> &'static dyn RunnerDriver {
    match runner {
        Runner::Vitest => &vitest::VitestDriver,
        Runner::Jest => &jest::JestDriver,
        Runner::Node => &node::NodeDriver,
        Runner::Pytest => &pytest::PytestDriver,
        Runner::Cargo => &cargo::CargoDriver,
        Runner::Nextest => &nextest::NextestDriver,
        Runner::Go => &go::GoDriver,
        Runner::Maven => &descriptions::MAVEN,
        Runner::Gradle => &descriptions::GRADLE,
        Runner::Dotnet => &descriptions::DOTNET,
        Runner::Mocha => &descriptions::MOCHA,
        Runner::Bun => &descriptions::BUN,
        Runner::Playwright => &descriptions::PLAYWRIGHT,
        Runner::Rspec => &descriptions::RSPEC,
        Runner::Phpunit => &descriptions::PHPUNIT,
        Runner::Command => &command::CommandDriver,
    }
}

/// The tests in `file`, marked as skipped. Used when a runner passed without running them.
fn as_skipped(file: &Path) -> Vec<RunnerCase> {
    let tests = tests_in(file, &read_text(file)).into_iter();
    let names = tests.map(|test| [test.scope, vec![test.name]].concat().join(NAME_SEPARATOR));
    names.map(|name| RunnerCase::new(Some(file.into()), name, TestStatus::Skipped)).collect()
}
