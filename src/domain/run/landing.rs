//! What is ticked, committed and recorded for a candidate.
//!
//! Ticking a box takes [`Ticks`], and committing takes a [`Commit`]. Only this file makes either,
//! and ticks only from a [`Candidate`] or for parents whose children are all ticked.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::message::TaskWork;
use super::{Messages, Run, RunContext};
use crate::domain::branch::Head;
use crate::domain::change::Change;
use crate::domain::decision::{Decision, Trigger};
use crate::domain::evidence::Evidence;
use crate::domain::gate::{RegistryChange, Review, ReviewVerdict};
use crate::domain::id::{CommitId, Key, Revision, TaskId, TreeId};
use crate::domain::job::{Candidate, Changeset, Job, LandingFailure, Marker, Records};
use crate::domain::lane::Lane;
use crate::domain::managed::ManagedFiles;
use crate::domain::report::{EvidenceRecord, REVIEW_NOTE, undo_trailer};
use crate::domain::secrets::Redactor;
use crate::domain::settings::Settings;
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{Criteria, Spec, Task, TaskStatus};
use crate::domain::text::{listed, one_line};

const MAX_NOTES: usize = 50;
const MAX_FILES: usize = 50;
const MAX_NOTE_CHARS: usize = 500;

/// Everything that is written when a task completes, in the order of its fields.
#[derive(Debug, Clone, PartialEq)]
pub struct Landing {
    /// What the checkout must still be on.
    pub head: Option<Head>,
    /// The tree that the checkout must still be; `None` when only parents close.
    pub expected: Option<ExpectedTree>,
    /// What the gate that passed does to the test registry; `None` if no gate did.
    pub registry: Option<RegistryChange>,
    pub records: Records,
    /// A task's clarifications that have served their purpose.
    pub hints: Option<(TaskId, Vec<String>)>,
    pub ticks: Ticks,
    /// `None` with `--no-commit`.
    pub commit: Option<Commit>,
    /// The evidence record, so far without its commit.
    evidence: Option<EvidenceRecord>,
    /// Whether the job has a reference, which is no longer needed then.
    pub drops_reference: bool,
    /// The refs that have held the job's work on its way here.
    pub lane_refs: Vec<Revision>,
    /// The job's number, in a run with lanes.
    pub lane: Option<Lane>,
    spec_files: BTreeSet<PathBuf>,
}

/// The boxes to tick.
#[derive(Debug, Clone, PartialEq)]
pub struct Ticks {
    task: Option<TaskId>,
    parents: Vec<TaskId>,
    undo: Vec<(TaskId, Marker)>,
    is_repeat: bool,
}

/// A commit to make.
#[derive(Debug, Clone, PartialEq)]
pub struct Commit {
    key: Key,
    message: String,
    /// Whole lines, to go with those that name its tree and its key.
    trailers: String,
    paths: Vec<PathBuf>,
    branch: Option<Head>,
    expected: Option<ExpectedTree>,
    runs_pre_commit_hook: bool,
}

/// A candidate's tree, and which changes to it matter.
#[derive(Debug, Clone, PartialEq)]
pub struct ExpectedTree {
    changeset: Changeset,
    managed: ManagedFiles,
}

/// A commit that was made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Committed {
    pub commit: CommitId,
    pub tree: TreeId,
}

/// What a landing has ticked, or only committed.
#[derive(Debug, Clone, PartialEq)]
pub struct Landed {
    pub record: Option<EvidenceRecord>,
    pub is_ticked: bool,
    pub parents: Vec<TaskId>,
    /// The spec's files that it has taken along.
    pub spec_files: BTreeSet<PathBuf>,
}

impl Landing {
    pub(super) fn new(
        candidate: &Candidate,
        job: &Job,
        run: &Run,
        context: &RunContext<'_>,
    ) -> Self {
        let RunContext { spec, settings, .. } = *context;
        let managed = ManagedFiles::new(settings, &spec.source);
        let registry = candidate.approval().map(|approval| approval.registry.clone());
        let mut paths = candidate.changeset().files.clone();
        if !settings.gate.data_plane_command.is_empty() && !job.is_accept_only {
            paths.insert(managed.data_plane.clone());
        }
        let changes_registry = registry.as_ref().is_some_and(|it| *it != RegistryChange::default());
        if changes_registry || (run.options.tdd && !job.is_accept_only) {
            paths.insert(managed.registry.clone());
        }

        let task = job.task_in(spec);
        let files: Vec<_> =
            candidate.changeset().files.iter().filter(|it| !managed.contains(it)).collect();
        let held = run.held_task(&job.task);
        let tick = match held {
            Some(held) => agreed(&held.record, candidate),
            None => evidence_of(candidate, &files, job, run, context),
        };
        let message = match held {
            Some(_) => run.messages(settings).for_agreement(&tick),
            None => run.messages(settings).for_task(TaskWork {
                kind: job.kind,
                tick: &tick,
                files,
                passed_review: passed_review(candidate),
                healings: &job.healings,
            }),
        };
        let expected = Some(ExpectedTree { changeset: job.to_compare(candidate), managed });
        let ticks = Ticks::of(task, job, run, spec);
        paths.extend(spec.files_marking(ticks.tasks()));
        let commit = Commit::new(run, job.id.commit_key(), message, paths).map(|commit| Commit {
            // A held task's own commit has its evidence.
            trailers: task
                .filter(|_| held.is_none())
                .map(|_| tick.trailers(&run.current_spec))
                .unwrap_or_default(),
            expected: expected.clone(),
            runs_pre_commit_hook: job.runs_pre_commit_hook(),
            ..commit
        });
        Self {
            head: run.head.clone(),
            hints: (!job.hints.is_empty()).then(|| (job.task.clone(), job.hints.clone())),
            expected,
            registry,
            records: job.records(),
            ticks,
            commit,
            evidence: task.map(|_| tick),
            drops_reference: !job.is_accept_only,
            lane_refs: job.lane_refs.clone(),
            lane: job.placement.as_ref().map(|it| it.lane),
            spec_files: run.spec_files.clone(),
        }
    }

    /// Closes the run's `closing` parents, unless a child has been opened since.
    pub(super) fn of_parents(run: &Run, context: &RunContext<'_>) -> Self {
        let closable = run.schedule(context.spec).closing();
        let mut parents = run.closing.clone();
        parents.retain(|id| closable.contains(id) || context.spec.task(id).is_some_and(is_ticked));
        let message = run.messages(context.settings).for_closing(&parents);
        let undo = parents.iter().map(|id| (id.clone(), Marker::NotStarted)).collect();
        let paths = context.spec.files_marking(&parents).into_iter().collect();
        let commit = Commit::new(run, run.run_id.key(run.serial), message, paths);
        Self {
            head: run.head.clone(),
            hints: None,
            expected: None,
            registry: None,
            records: Records::default(),
            commit: commit.filter(|_| !parents.is_empty() || run.must_commit_spec),
            ticks: Ticks { task: None, parents, undo, is_repeat: false },
            evidence: None,
            drops_reference: false,
            lane_refs: Vec::new(),
            lane: None,
            spec_files: run.spec_files.clone(),
        }
    }

    /// The evidence record to store, once `committed` is known.
    pub fn evidence(&self, committed: Option<&Committed>) -> Option<EvidenceRecord> {
        let mut record = self.evidence.clone()?;
        // The evidence of a task that was held is about the commit with its work.
        if record.commit.is_none() {
            record.commit = committed.map(|it| it.commit.clone());
            record.tree = committed.map(|it| it.tree.clone());
        }
        Some(record)
    }

    /// This landing's record among the `stored` ones, if it got that far before a crash.
    pub fn find_evidence(&self, stored: Vec<EvidenceRecord>) -> Option<EvidenceRecord> {
        let own = self.evidence.as_ref()?;
        stored.into_iter().rfind(|it| it.job == own.job && it.held_for.is_some() == self.holds())
    }

    pub fn landed(&self, evidence: Option<EvidenceRecord>) -> Landed {
        Landed {
            record: evidence,
            is_ticked: self.ticks.task.is_some(),
            parents: self.ticks.parents.clone(),
            spec_files: self.spec_files.clone(),
        }
    }

    /// Whether an earlier try may have left files staged. Only boxes can show that it got so far.
    pub fn may_be_repeat(&self) -> bool {
        self.ticks.is_repeat || (self.evidence.is_some() && self.ticks.task.is_none())
    }

    fn holds(&self) -> bool {
        self.evidence.as_ref().is_some_and(|record| record.held_for.is_some())
    }
}

impl Ticks {
    /// A task with open children is not ticked: it closes with the last of them.
    fn of(task: Option<&Task>, job: &Job, run: &Run, spec: &Spec) -> Self {
        let afterwards = run.schedule(spec).after(&job.task);
        let is_done =
            |task: &&Task| job.held_for.is_none() && !afterwards.waits_for_children(&task.id);
        let Some(task) = task.filter(is_done) else {
            return Self { task: None, parents: Vec::new(), undo: Vec::new(), is_repeat: false };
        };
        let mut parents = afterwards.closing();
        let is_repeat = is_ticked(task);
        if is_repeat {
            let ticked_with_it = spec.ancestors(task).filter(|parent| is_ticked(parent));
            parents.splice(..0, ticked_with_it.map(|parent| parent.id.clone()));
        }
        let own = if job.is_accept_only { Marker::NotStarted } else { Marker::InProgress };
        let undo = parents.iter().map(|id| (id.clone(), Marker::NotStarted));
        let undo = undo.chain([(task.id.clone(), own)]).collect();
        Self { task: Some(task.id.clone()), parents, undo, is_repeat }
    }

    /// Children come before their parents.
    pub fn tasks(&self) -> impl Iterator<Item = &TaskId> {
        self.task.iter().chain(&self.parents)
    }

    /// The markers that take these ticks back.
    pub fn undo(&self) -> &[(TaskId, Marker)] {
        &self.undo
    }

    /// Whether the boxes are ticked already, as they are after a crash during the landing.
    pub fn is_repeat(&self) -> bool {
        self.is_repeat
    }
}

impl Commit {
    fn new(run: &Run, key: Key, message: String, mut paths: BTreeSet<PathBuf>) -> Option<Self> {
        paths.extend(run.spec_files.iter().cloned());
        let commit = Self { branch: run.head.clone(), ..Self::of(key, message, paths) };
        (!run.options.no_commit).then_some(commit)
    }

    /// The commit that takes `tick`'s back, which now has the hash `undone`. It ticks nothing.
    pub fn of_undo(
        tick: &EvidenceRecord,
        undone: &CommitId,
        message: String,
        paths: Vec<PathBuf>,
    ) -> Self {
        let trailers = tick.job.iter().map(undo_trailer).collect();
        Self { trailers, ..Self::of(Self::undo_key(undone), message, paths) }
    }

    pub fn undo_key(undone: &CommitId) -> Key {
        format!("undo-{undone}").as_str().into()
    }

    fn of(key: Key, message: String, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let paths = paths.into_iter().filter(|path| path.is_relative()).collect();
        Self {
            key,
            message,
            trailers: String::new(),
            paths,
            branch: None,
            expected: None,
            runs_pre_commit_hook: true,
        }
    }

    #[cfg(test)]
    pub fn for_test(key: &str, message: &str, paths: Vec<PathBuf>) -> Self {
        Self::of(key.into(), message.to_owned(), paths)
    }

    #[cfg(test)]
    pub fn expecting(self, tree: Snapshot, head: Option<CommitId>) -> Self {
        let changeset = Changeset {
            base: tree,
            tree,
            head,
            changes: Vec::new(),
            files: self.paths.iter().cloned().collect(),
            generated: BTreeSet::new(),
            left_out: Vec::new(),
            untracked: Vec::new(),
        };
        let managed = ManagedFiles::new(&Settings::default(), &Default::default());
        Self { expected: Some(ExpectedTree { changeset, managed }), ..self }
    }

    /// The same for a repeat of this commit, and for no other commit of any run.
    pub fn key(&self) -> &Key {
        &self.key
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn trailers(&self) -> &str {
        &self.trailers
    }

    pub fn redacted(&self, redactor: &Redactor) -> Self {
        let [message, trailers] =
            [&self.message, &self.trailers].map(|it| redactor.redact(it).into_owned());
        Self { message, trailers, ..self.clone() }
    }

    /// Files. Missing, ignored and unchanged ones are skipped.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub fn branch(&self) -> Option<&Head> {
        self.branch.as_ref()
    }

    pub fn expected(&self) -> Option<&ExpectedTree> {
        self.expected.as_ref()
    }

    pub fn runs_pre_commit_hook(&self) -> bool {
        self.runs_pre_commit_hook
    }

    /// Whether one more try is due: a hook changed only files that no test result depends on, as
    /// a formatter does with the task list.
    pub fn may_repeat_after(&self, failure: &LandingFailure) -> bool {
        let matters = |path: &Path| match &self.expected {
            Some(expected) => !expected.managed.contains(path),
            None => !self.paths.iter().any(|own| own == path),
        };
        matches!(failure, LandingFailure::HookChanged(paths) if !paths.iter().any(|it| matters(it)))
    }
}

impl ExpectedTree {
    pub fn snapshot(&self) -> Snapshot {
        self.changeset.tree
    }

    pub fn is_managed(&self, path: &Path) -> bool {
        self.managed.contains(path)
    }

    /// The commit that it was tested on.
    pub fn head(&self) -> Option<&CommitId> {
        self.changeset.head.as_ref()
    }

    /// The paths that make the candidate stale, among the `changes` since its snapshot.
    pub fn stale_paths(&self, changes: Vec<Change>) -> Vec<PathBuf> {
        self.changeset.stale_paths(changes, &self.managed)
    }
}

impl Run {
    fn messages<'a>(&'a self, settings: &'a Settings) -> Messages<'a> {
        Messages { settings: &settings.git, spec: &self.current_spec }
    }

    /// What the user would not expect of the files in a task's commit.
    pub(super) fn notes_on_files(&self, changeset: &Changeset) -> Vec<String> {
        let edited = self.uncommitted.iter().filter(|path| changeset.files.contains(*path));
        let notes: [(&str, Vec<&PathBuf>); 2] = [
            ("Left out of the commit, as it may hold secrets", changeset.left_out.iter().collect()),
            (
                "The commit also holds your own uncommitted edits to",
                edited.chain(&changeset.untracked).collect(),
            ),
        ];
        let notes =
            notes.into_iter().filter(|(_, paths)| !paths.is_empty() && !self.options.no_commit);
        notes
            .map(|(text, paths)| {
                format!("{text}: {}.", listed(paths.iter().map(|it| it.display()), 10))
            })
            .collect()
    }
}

pub(super) fn is_ticked(task: &Task) -> bool {
    task.status == TaskStatus::Completed
}

/// A review that failed the work on style alone lets it land, and vouches for nothing.
fn passed_review(candidate: &Candidate) -> Option<&Review> {
    candidate.review().filter(|review| review.verdict == ReviewVerdict::Pass)
}

/// The evidence of a held task, now that a person has agreed to it.
fn agreed(held: &EvidenceRecord, candidate: &Candidate) -> EvidenceRecord {
    let mut notes = held.notes.clone();
    notes.push("It was held until a person agreed.".to_owned());
    EvidenceRecord { notes, door: candidate.accepted_through(), held_for: None, ..held.clone() }
}

fn evidence_of(
    candidate: &Candidate,
    files: &[&PathBuf],
    job: &Job,
    run: &Run,
    context: &RunContext<'_>,
) -> EvidenceRecord {
    let (RunContext { spec, now, .. }, task) = (*context, job.task_in(context.spec));
    let (approval, changeset) = (candidate.approval(), candidate.changeset());
    let mut notes = run.notes_on_files(changeset);
    let others: Vec<_> =
        run.uncommitted.iter().filter(|it| !changeset.files.contains(*it)).collect();
    if approval.is_some() && !others.is_empty() && !run.options.no_commit {
        let others = listed(others.iter().map(|path| path.display()), 5);
        notes.push(format!("Tested with changes that are not in its commit: {others}."));
    }
    if !job.runs_pre_commit_hook() {
        notes.push(
            "Committed without the pre-commit hook, which changed the files every time.".to_owned(),
        );
    }
    let findings = passed_review(candidate).into_iter().flat_map(|review| &review.findings);
    notes.extend(findings.map(|finding| format!("{REVIEW_NOTE}{finding}")));
    let summaries = candidate.concerns().iter().map(|concern| &concern.summary);
    let is_unsaid = |note: &&String| !summaries.clone().any(|it| it.contains(*note));
    notes.extend(approval.iter().flat_map(|it| &it.notes).filter(is_unsaid).cloned());
    notes.extend(summaries.clone().cloned());
    let mut risky = candidate.concerns().to_vec();
    risky.retain(|concern| concern.trigger != Trigger::Checkpoint);
    let title = task.map_or(&job.title, |task| &task.description).clone();
    let evidence = approval.map_or(Evidence::Accepted, |approval| approval.evidence);
    let mut record = EvidenceRecord {
        attempts: job.attempt,
        tests: approval.map(|approval| approval.evidence_tests.clone()).unwrap_or_default(),
        added_tests: approval.is_some_and(|approval| approval.added_tests),
        renamed_tests: approval.map(|approval| approval.renamed_tests.clone()).unwrap_or_default(),
        strength: approval.and_then(|approval| approval.strength.clone()),
        job: Some(job.id.clone()),
        snapshot: Some(changeset.tree),
        notes: notes.iter().take(MAX_NOTES).map(|note| one_line(note, MAX_NOTE_CHARS)).collect(),
        usage: job.usage,
        started: job.started,
        ended: now,
        door: candidate.accepted_through(),
        files: files.iter().take(MAX_FILES).copied().cloned().collect(),
        handover: job.handover.clone(),
        agents: job.calls.contributors.clone(),
        held_for: job.held_for.clone(),
        risk: Decision::new(&job.id.commit_key(), &job.task, &risky, "").map_or(0, |it| it.risk),
        concerns: risky.iter().map(|it| one_line(&it.summary, MAX_NOTE_CHARS)).collect(),
        ..EvidenceRecord::new(job.task.clone(), title, evidence)
    };
    if let Some(task) = task {
        let covers = candidate.review().map(|review| review.covers.as_slice());
        record.tie_criteria(task, &Criteria::of(spec), covers);
        record.digests = Some(spec.digests_of(task));
    }
    record
}
