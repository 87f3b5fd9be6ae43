//! What the results cannot settle and a reader can, so that the reviewer is pointed at it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::GateInput;
use super::baseline::failed;
use crate::domain::suite::SuiteRun;
use crate::domain::text::{fenced, head_and_tail, listed};

pub const MAX_FAILED_TESTS: usize = 10;
const MAX_CODE_BYTES: usize = 1_500;

/// Something for the reviewer to look at. It stops nothing by itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    /// What was seen, which the report repeats.
    pub fact: String,
    pub question: String,
}

/// A test that the task wrote, as it was when it failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedTest {
    pub file: PathBuf,
    pub name: String,
    pub code: String,
    /// Stands for its code without formatting.
    pub digest: String,
}

impl FailedTest {
    /// The tests that fail in `runs` and that are not as they were before the task.
    pub fn among(input: &GateInput, runs: &[SuiteRun]) -> Vec<Self> {
        let mut found = Vec::<Self>::new();
        for id in runs.iter().flat_map(failed).map(|test| &test.id) {
            let Some(test) = input.edits.locate_new(id) else { continue };
            let old = input.edits.old_and_new_of(id);
            let is_own = old.is_none_or(|(old, _)| old.source.body != test.source.body);
            let digest = test.digest();
            if is_own
                && found.len() < MAX_FAILED_TESTS
                && found.iter().all(|it| it.digest != digest)
            {
                let (file, name) = (test.path.to_owned(), test.to_string());
                found.push(Self {
                    file,
                    name,
                    code: head_and_tail(test.text(), MAX_CODE_BYTES),
                    digest,
                });
            }
        }
        found
    }
}

pub(super) fn of(input: &GateInput) -> Vec<Doubt> {
    let edits = &input.edits;
    let mut doubts = Vec::new();
    for failed in input.failed_before {
        let now = || edits.new_tests().filter(|test| test.path == failed.file);
        if edits.new_tests().any(|test| test.digest() == failed.digest) {
            continue;
        }
        let fate =
            if now().any(|it| it.to_string() == failed.name) { "changed" } else { "removed" };
        doubts.push(Doubt {
            fact: format!("{} failed in an earlier attempt, and was then {fate}.", failed.name),
            question: format!(
                "Fail the work if that test was right and the code is wrong. It read:\n{}",
                fenced(&failed.code)
            ),
        });
    }
    let excused: Vec<_> = edits.added().filter(|it| it.source.is_expected_to_fail).collect();
    doubts.extend((!excused.is_empty()).then(|| Doubt {
        fact: format!("Marked as expected to fail, and so not evidence: {}.", listed(excused, 10)),
        question: "Fail the work if the task asks for what they check.".into(),
    }));
    let unclear = edits.files_of_unclear_owner();
    doubts.extend((!unclear.is_empty()).then(|| Doubt {
        fact: format!(
            "Changed along with other code, and may belong to the tests that use it: {}.",
            listed(unclear.iter().map(|path| path.display()), 10)
        ),
        question: "Fail the work if that change makes a test accept a wrong result.".into(),
    }));
    doubts
}
