//! Which ticked tasks deserve a look, and why.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::evidence::Evidence;
use crate::domain::id::TaskId;
use crate::domain::report::{REVIEW_NOTE, TaskReport};
use crate::domain::text::listed;

/// The notes that cast doubt on a task begin with one of these.
const DOUBTFUL_NOTES: [&str; 4] = [REVIEW_NOTE, "Warning: ", "Flaky ", "Not evidence"];
/// With so many attempts, the work may have been bent to the tests.
const MANY_ATTEMPTS: u32 = 3;

/// A ticked task that a person should look at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FlaggedTask {
    /// The spec's name.
    pub spec: String,
    /// The task.
    pub task_id: TaskId,
    /// The task's title.
    pub title: String,
    /// Why it counts as done.
    pub evidence: Evidence,
    /// Whether that evidence still holds, as far as is known: it is not stale, and its tests pass.
    pub holds: bool,
    /// The risk of its change, from 0 to 100.
    pub risk: u8,
    /// Why it deserves a look, in sentences.
    pub reasons: Vec<String>,
}

impl FlaggedTask {
    pub(super) fn of(spec: &str, task: &TaskReport) -> Option<Self> {
        let weakness = match task.evidence {
            Evidence::Unverified => Some("No test speaks for it, and no review was held."),
            Evidence::Reviewed => Some("No test speaks for it, only a review."),
            // With no files it was a person's own work.
            Evidence::Accepted if !task.files.is_empty() => {
                Some("Its work was accepted as it was.")
            }
            _ => None,
        };
        let is_doubtful = |note: &&String| DOUBTFUL_NOTES.iter().any(|it| note.starts_with(it));
        let failing = listed(&task.failing_tests, 3);
        let mut reasons =
            Vec::from_iter((!failing.is_empty()).then(|| format!("It now fails: {failing}.")));
        reasons.extend(task.stale_reason.iter().chain(&task.concerns).cloned());
        reasons.extend(task.notes.iter().filter(is_doubtful).cloned());
        if let Some(it) = task.strength.as_ref().filter(|it| it.caught < it.tried) {
            let (missed, tried, places) =
                (it.tried - it.caught, it.tried, listed(&it.survivors, 2));
            reasons
                .push(format!("Its tests missed {missed} of {tried} deliberate faults: {places}."));
        }
        let attempts = task.attempts;
        reasons
            .extend((attempts >= MANY_ATTEMPTS).then(|| format!("It took {attempts} attempts.")));
        reasons.extend(weakness.map(str::to_owned));
        (!reasons.is_empty()).then(|| Self {
            spec: spec.to_owned(),
            task_id: task.id.clone(),
            title: task.description.clone(),
            evidence: task.evidence,
            holds: !task.stale && task.failing_tests.is_empty(),
            risk: task.risk,
            reasons,
        })
    }

    /// The lowest comes first.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        (self.holds, Reverse(self.evidence), Reverse(self.risk), Reverse(self.reasons.len()))
    }
}
