//! Judges the commands in `gate.checks` by what they said before the task.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::complaints::{Complaint, ComplaintReader};
use super::{Baseline, GateInput};
use crate::domain::change::file_name;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::text::{listed, one_line};

/// One run of a check.
#[derive(Debug)]
pub struct CheckRun {
    pub command: String,
    /// How it ended, unless it passed.
    pub failure: Option<String>,
    /// The head and tail of what it wrote.
    pub output: String,
    /// By their text without its numbers. `None` if they are not all known.
    complaints: Option<BTreeMap<String, Complaint>>,
}

/// What a check said before a task.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CheckBaseline {
    /// Whether it failed, other than for want of code that frozen tests use.
    pub(super) fails: bool,
    /// How often it made each complaint.
    complaints: BTreeMap<String, usize>,
}

impl CheckRun {
    /// `complaints` is `None` for a check that was cut short.
    pub fn new(
        command: String,
        failure: Option<String>,
        output: String,
        complaints: Option<ComplaintReader>,
    ) -> Self {
        Self { command, failure, output, complaints: complaints.and_then(ComplaintReader::finish) }
    }

    /// Records the run in `baseline`. Complaints about code that its frozen tests wait for are left
    /// out, since they must end when that code is written.
    pub fn record(&self, baseline: &mut Baseline) {
        let all = self.complaints.iter().flatten();
        let (waiting, lasting): (Vec<_>, Vec<_>) =
            all.partition(|(_, it)| it.is_about_missing_code() && names(it, &baseline.frozen));
        let has_own_cause = waiting.is_empty() || lasting.iter().any(|(_, it)| it.names_a_file());
        let check = CheckBaseline {
            fails: self.failure.is_some() && has_own_cause,
            complaints: lasting.into_iter().map(|(key, it)| (key.clone(), it.count)).collect(),
        };
        baseline.checks.insert(self.command.clone(), check);
    }

    /// Refuses the attempt for complaints of its own, or else gives a note if the check fails.
    ///
    /// `next` is the baseline that the attempt leads to, and `last_failure` is why the attempt
    /// before it was refused.
    pub fn judge(
        &self,
        input: &GateInput,
        next: &Baseline,
        last_failure: Option<FailureSource>,
    ) -> Result<Option<String>, Box<Failure>> {
        let Some(ending) = &self.failure else { return Ok(None) };
        let command = &self.command;
        let refuse = |cause: &str| {
            let message = format!("The check `{command}` failed ({ending}): {cause}");
            Err(Failure::new(FailureSource::Check, &message, &self.output).into())
        };
        let Some(complaints) = &self.complaints else {
            return refuse(&one_line(&self.output, 400));
        };
        let before = input.baseline.checks.get(command).cloned().unwrap_or_default();
        let is_new = |(key, it): &(&String, &Complaint)| {
            before.complaints.get(*key).is_none_or(|count| it.count > *count)
        };
        let new: Vec<_> = complaints.iter().filter(is_new).map(|(_, it)| it).collect();
        if new.is_empty() && before.fails {
            return Ok(Some(format!("The check `{command}` fails, as it did before this task.")));
        }

        // Once a test is frozen, only the task that wrote it could have answered for its source.
        let mut earlier = input.baseline.frozen.clone();
        earlier.retain(|file| !input.changed(file));
        let (mut of_frozen, mut of_own_tests, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for complaint in new.iter().copied() {
            let list = match complaint.is_about_missing_code() {
                true if names(complaint, &next.frozen) => &mut of_frozen,
                false if names(complaint, &earlier) => &mut of_frozen,
                false if names(complaint, &next.frozen) => &mut of_own_tests,
                _ => &mut others,
            };
            list.push(complaint);
        }
        // The other lines that name no file are then the check's own trimmings.
        let is_about_tests = !(of_frozen.is_empty() && of_own_tests.is_empty());
        others.retain(|complaint| !is_about_tests || complaint.names_a_file());

        match (is_about_tests, others.is_empty(), of_own_tests.is_empty()) {
            (_, false, _) if before.fails => {
                refuse(&format!("new since the task began: {}", quoted(&others)))
            }
            (false, ..) | (_, false, _) => refuse(&one_line(&self.output, 400)),
            // Words cannot always tell a complaint that only the code can end, so ask once.
            (_, _, false) if last_failure != Some(FailureSource::Check) => refuse(&format!(
                "{}. These tests cannot be changed later, so fix now what does not come from code \
                 that is still to be written.",
                quoted(&of_own_tests)
            )),
            _ => Ok(Some(format!(
                "The check `{command}` fails on frozen tests, which is allowed: {}.",
                quoted(&[of_own_tests, of_frozen].concat())
            ))),
        }
    }
}

fn names(complaint: &Complaint, files: &[PathBuf]) -> bool {
    let words = || complaint.text.split([' ', ':', '(', '/', '\'', '"', '`', ',']);
    files.iter().any(|file| words().any(|word| word == file_name(file)))
}

fn quoted(complaints: &[&Complaint]) -> String {
    listed(complaints.iter().map(|complaint| format!("\"{}\"", complaint.text)), 5)
}
