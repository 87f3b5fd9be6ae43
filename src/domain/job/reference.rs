//! The files and test results from before a task's first attempt, and which changes since then
//! are the task's own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::domain::branch::GitState;
use crate::domain::change::{Change, ChangeKind};
use crate::domain::gate::{Baseline, PlanChecks, TddHalf};
use crate::domain::id::TaskId;
use crate::domain::managed::{ManagedFiles, is_new_spec};
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{KIRO_SPECS, SpecLocation, SpecSource};

/// What every attempt at a task is judged against.
///
/// It is stored apart from the run's state, so that neither a retry nor a lost state can make a
/// deleted test look as if it had never been there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    version: u32,
    task: TaskId,
    half: TddHalf,
    pub files: Snapshot,
    pub tests: Baseline,
    #[serde(default, skip_serializing_if = "PlanChecks::is_empty")]
    pub plan_checks: PlanChecks,
    /// The start of the latest attempt.
    pub attempt: CallStart,
    /// What the attempts before that one changed.
    pub touched: BTreeSet<PathBuf>,
    /// The files before the task's red half, if this is its green one.
    before_red: Option<Snapshot>,
    /// The files when the run halted, until it resumes.
    #[serde(rename = "atRest")]
    pub at_halt: Option<Snapshot>,
    /// What a person changed while the run was halted.
    #[serde(rename = "persons")]
    user_changes: BTreeSet<PathBuf>,
}

/// Which job a reference is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReferenceKey {
    pub location: SpecLocation,
    pub task: TaskId,
    pub half: TddHalf,
}

/// The files and the spec at the start of a call to the agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallStart {
    pub files: Snapshot,
    pub spec: SpecSource,
    #[serde(default)]
    pub git: Option<GitState>,
}

impl CallStart {
    /// Splits the changes since then into those that stay and the paths to undo. A new spec is in
    /// neither, since a person may be writing it.
    pub fn sort_changes(
        &self,
        mut changes: Vec<Change>,
        is_forbidden: impl Fn(&Path) -> bool,
    ) -> (Vec<Change>, Vec<PathBuf>) {
        let own_folder = self.spec.tasks.path.parent().filter(|it| it.starts_with(KIRO_SPECS));
        changes.retain(|change| {
            !is_new_spec(change) || own_folder.is_some_and(|own| change.path.starts_with(own))
        });
        let is_spec_file = |path: &Path| self.spec.files().any(|file| file.path == path);
        let forbidden = changes
            .extract_if(.., |change| !is_spec_file(&change.path) && is_forbidden(&change.path));
        let forbidden = forbidden.map(|change| change.path).collect();
        (changes, forbidden)
    }
}

impl Reference {
    /// The reference of a first attempt that starts at `attempt`. `previous` is the one that it
    /// replaces.
    pub fn new(
        key: &ReferenceKey,
        attempt: CallStart,
        tests: Baseline,
        touched: BTreeSet<PathBuf>,
        previous: Option<&Self>,
    ) -> Self {
        let red = previous.filter(|red| key.half == TddHalf::Green && red.task == key.task);
        Self {
            version: 1,
            task: key.task.clone(),
            half: key.half,
            files: attempt.files,
            tests,
            plan_checks: PlanChecks::default(),
            attempt,
            touched,
            before_red: red.map(|red| red.files),
            at_halt: None,
            user_changes: BTreeSet::new(),
        }
    }

    pub fn key(&self) -> ReferenceKey {
        let location = self.attempt.spec.location.clone();
        ReferenceKey { location, task: self.task.clone(), half: self.half }
    }

    /// The task's own changes among `changes`: what its attempts did, directly or through their
    /// tests. A new file that no attempt made is the suite's output, or someone else's.
    pub fn task_changes(
        &self,
        mut changes: Vec<Change>,
        touched: &BTreeSet<PathBuf>,
        managed: &ManagedFiles,
    ) -> Vec<Change> {
        changes.retain(|change| !managed.is_never_work(&change.path));
        if !changes.iter().any(|change| touched.contains(&change.path)) {
            return Vec::new();
        }
        changes.retain(|Change { path, kind }| {
            let is_new = matches!(kind, ChangeKind::Added | ChangeKind::FolderAdded);
            touched.contains(path)
                || !(is_new || managed.is_record(path) || self.user_changes.contains(path))
        });
        changes
    }

    /// Keeps what a person changed during a halt out of the task's commit, and no longer expects
    /// the tests in those files.
    pub fn attribute_to_user(&mut self, changes: Vec<Change>, touched: &BTreeSet<PathBuf>) {
        for path in changes.into_iter().map(|it| it.path).filter(|path| !touched.contains(path)) {
            self.tests.forget(&path);
            self.user_changes.insert(path);
        }
    }

    /// The files before either half of the task.
    pub fn before_task(&self) -> Snapshot {
        self.before_red.unwrap_or(self.files)
    }

    /// The paths to restore when the task is abandoned, among the `changes` since
    /// [`Self::before_task`].
    pub fn paths_to_restore(
        &self,
        changes: Vec<Change>,
        touched: &BTreeSet<PathBuf>,
        managed: &ManagedFiles,
    ) -> Vec<PathBuf> {
        let is_the_tasks = |path: &PathBuf| match *path == managed.registry {
            true => self.before_red.is_some(),
            false => touched.contains(path) && !managed.is_never_work(path),
        };
        changes.into_iter().map(|change| change.path).filter(is_the_tasks).collect()
    }
}
