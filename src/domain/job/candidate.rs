//! A candidate: one exact tree, and the reason to believe that it completes a task.
//!
//! Only `job::verdict` makes one, from the gate's approval or from a person's acceptance. Landing
//! needs one, so nothing else can lead to a tick or a commit.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Additions;
use crate::domain::change::{Change, declares_dependencies, is_lockfile};
use crate::domain::decision::{Concern, Door};
use crate::domain::gate::{Approval, Review};
use crate::domain::id::CommitId;
use crate::domain::managed::ManagedFiles;
use crate::domain::snapshot::Snapshot;

/// What was seen of the checkout when the tests ran, or when a person accepted the task.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TreeReport {
    /// The files before the task.
    pub base: Snapshot,
    /// The files after the tests.
    pub tree: Snapshot,
    /// The commit that was checked out before the tests.
    pub head: Option<CommitId>,
    /// The task's own changes.
    pub changes: Vec<Change>,
    /// Every path that differed from the base before the tests, whoever changed it.
    pub all_changed: Vec<PathBuf>,
    /// What changed while the tests ran.
    pub changed_by_tests: Vec<Change>,
    /// At a landing: what has changed since the work was merged.
    pub since_merge: Vec<Change>,
    pub additions: Additions,
}

/// A task's work, as it is in one exact tree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Changeset {
    pub base: Snapshot,
    pub tree: Snapshot,
    pub head: Option<CommitId>,
    pub changes: Vec<Change>,
    /// The paths to commit.
    pub files: BTreeSet<PathBuf>,
    /// Those of the files that changed while the tests ran, such as a report with a timestamp.
    pub generated: BTreeSet<PathBuf>,
    /// The task's files that must not be committed, such as a new `.env`.
    #[serde(default)]
    pub left_out: Vec<PathBuf>,
    /// Those of the files that were there before the task, but that git did not track.
    #[serde(default)]
    pub untracked: Vec<PathBuf>,
}

impl Changeset {
    pub(super) fn new(
        report: TreeReport,
        touched: &BTreeSet<PathBuf>,
        managed: &ManagedFiles,
    ) -> Self {
        let TreeReport {
            base, tree, head, changes, all_changed, changed_by_tests, additions, ..
        } = report;
        let changed_by_tests: Vec<_> = changed_by_tests.into_iter().map(|it| it.path).collect();
        let mut files = touched.clone();
        files.extend(changes.iter().map(|change| change.path.clone()));
        // The test runner writes the lock file before it runs the tests. It belongs with the
        // manifest that the task changed.
        if files.iter().any(|path| declares_dependencies(path)) {
            let changed = all_changed.iter().chain(&changed_by_tests);
            files.extend(changed.filter(|path| is_lockfile(path)).cloned());
        }
        let left_out = additions.left_out();
        files.retain(|path| !left_out.contains(path));
        let mut untracked = additions.users_files;
        untracked.retain(|path| files.contains(path) && !managed.contains(path));
        let generated = changed_by_tests
            .into_iter()
            .filter(|path| files.contains(path) && !is_lockfile(path) && !managed.contains(path))
            .collect();
        Self { base, tree, head, changes, files, generated, left_out, untracked }
    }

    /// The paths that make the results stale, among the `changes` since the tree.
    pub fn stale_paths(&self, changes: Vec<Change>, managed: &ManagedFiles) -> Vec<PathBuf> {
        let paths = changes.into_iter().map(|change| change.path);
        paths.filter(|path| !managed.contains(path) && !self.generated.contains(path)).collect()
    }
}

/// A changeset that may land.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    changeset: Changeset,
    proof: Proof,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Proof {
    /// The gate passed, and so did the review if one was due.
    Gate {
        approval: Box<Approval>,
        review: Option<Review>,
    },
    Accepted(Door),
}

impl Candidate {
    pub(super) fn passed(changeset: Changeset, approval: Approval, review: Option<Review>) -> Self {
        Self { changeset, proof: Proof::Gate { approval: approval.into(), review } }
    }

    pub(super) fn accepted(changeset: Changeset, door: Door) -> Self {
        Self { changeset, proof: Proof::Accepted(door) }
    }

    pub fn changeset(&self) -> &Changeset {
        &self.changeset
    }

    /// What the gate found; `None` if a person accepted the work instead.
    pub fn approval(&self) -> Option<&Approval> {
        if let Proof::Gate { approval, .. } = &self.proof { Some(approval) } else { None }
    }

    /// The review, if one was held and passed.
    pub fn review(&self) -> Option<&Review> {
        if let Proof::Gate { review, .. } = &self.proof { review.as_ref() } else { None }
    }

    pub fn accepted_through(&self) -> Option<Door> {
        if let Proof::Accepted(door) = self.proof { Some(door) } else { None }
    }

    pub fn concerns(&self) -> &[Concern] {
        self.approval().map_or(&[], |approval| &approval.concerns)
    }
}
