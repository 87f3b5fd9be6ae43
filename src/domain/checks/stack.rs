//! Finds new test files that use the wrong framework, or that no suite runs.

use std::path::Path;

use super::edit::EditedFile;
use super::manifest::Manifest;
use super::paths::resolve;
use super::{CheckedAttempt, DefaultSeverity, RawFinding, mentions};
use crate::domain::suite::{Runner, SuiteRun};
use crate::domain::test_source::{find, is_test_file, tests_in};

/// What a test imports, the framework's package, and the runner that can run it.
const FRAMEWORKS: [(&str, &str, Option<Runner>); 6] = [
    ("vitest", "vitest", Some(Runner::Vitest)),
    ("@jest/globals", "jest", Some(Runner::Jest)),
    ("node:test", "node:test", Some(Runner::Node)),
    ("bun:test", "bun", Some(Runner::Bun)),
    ("mocha", "mocha", Some(Runner::Mocha)),
    ("ava", "ava", None),
];

pub fn check(attempt: &CheckedAttempt) -> Vec<RawFinding> {
    let new_tests = attempt.edits.iter().filter(|edit| edit.is_new && is_test_file(edit.path));
    let new_tests = new_tests.filter(|edit| !edit.is_sample());
    new_tests
        .filter_map(|edit| wrong_framework(attempt, edit).or_else(|| not_run(attempt, edit)))
        .collect()
}

fn wrong_framework(attempt: &CheckedAttempt, edit: &EditedFile) -> Option<RawFinding> {
    let runs = attempt.input.runs;
    let (line, &(_, package, runner)) = edit.source.imports().iter().find_map(|import| {
        Some((import.line, FRAMEWORKS.iter().find(|(module, ..)| import.target == *module)?))
    })?;
    let suites = || runs.iter().filter(|run| covers(run, edit.path));
    // A command may be running any framework.
    if suites().any(|run| Some(run.runner) == runner || run.runner == Runner::Command) {
        return None;
    }
    let suite = suites().find(|run| {
        matches!(
            run.runner,
            Runner::Vitest | Runner::Jest | Runner::Node | Runner::Mocha | Runner::Bun
        )
    })?;
    let manifests = attempt.input.manifests.iter();
    let mut manifests = manifests.filter_map(|(path, text)| Manifest::parse(path, text));
    let may_be_intended = mentions(attempt.input.task_text, package)
        || manifests.any(|manifest| manifest.direct.contains(package))
        || attempt.has_passing_tests(edit.path);
    let message = format!(
        "is written for {package}, but the suite here is {}: use that suite's framework",
        suite.suite
    );
    Some(edit.finding(DefaultSeverity::error_if(!may_be_intended), line, message))
}

fn not_run(attempt: &CheckedAttempt, edit: &EditedFile) -> Option<RawFinding> {
    let runs = attempt.input.runs;
    let lacks_test_results = |run: &SuiteRun| run.exit_code_only || !run.faults.is_empty();
    if runs.is_empty() || runs.iter().any(lacks_test_results) {
        return None;
    }
    let written = tests_in(edit.path, edit.source.text);
    let is_run = runs.iter().flat_map(|run| &run.tests).any(|test| match &test.id.file {
        Some(file) => file == edit.path,
        None => find(&written, &test.id.name).is_some(),
    });
    let message = "no suite runs these tests, so they are not evidence";
    written
        .first()
        .filter(|_| !is_run)
        .map(|test| edit.finding(DefaultSeverity::Warning, test.line, message))
}

fn covers(run: &SuiteRun, file: &Path) -> bool {
    resolve(Path::new(""), &run.dir.to_string_lossy()).is_none_or(|folder| file.starts_with(folder))
}
