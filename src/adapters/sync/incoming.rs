//! Brings a clone up to what the remote has.

use std::collections::HashSet;

use tokio_util::sync::CancellationToken;

use super::{RemoteState, StateRef};
use crate::adapters::git::{Git, KEY_TRAILER, key_trailer};
use crate::adapters::layout::CheckoutDir;
use crate::adapters::run_files::{self, StoredResults, TestedWork};
use crate::adapters::state_dir::StateDir;
use crate::domain::branch::BranchName;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::CommitId;
use crate::domain::report::EvidenceRecord;
use crate::domain::spec::SpecLocation;
use crate::domain::text::{counted, shell_word};

const ASIDE: &str = "refs/specorch/aside/";

/// What it takes for our branch to have all the commits of the remote's.
#[derive(Debug, Clone)]
pub struct BranchMove {
    branch: BranchName,
    to: CommitId,
    /// Our tasks' commits that were never pushed, and that the remote has gone on without. The
    /// newest comes first.
    pub dropped: Vec<CommitId>,
}

/// Commits that have left the branch.
pub struct DroppedWork {
    /// The ref that keeps them.
    pub name: String,
    /// They name the tasks. The oldest comes first.
    pub subjects: Vec<String>,
}

impl BranchMove {
    /// `None` if it has them already. Fails rather than drop a person's commit.
    pub fn plan(state_ref: &StateRef, to: CommitId) -> Result<Option<Self>> {
        let (git, branch) = (&state_ref.git, state_ref.target.branch.clone());
        let (ours, theirs) = (branch.as_ref_name(), to.to_string());
        if !git.has_branch(&branch)? {
            return Ok(Some(Self { branch, to, dropped: Vec::new() }));
        } else if git.is_ancestor(&theirs, &ours)? {
            return Ok(None);
        }
        let range = format!("{theirs}..{ours}");
        let not_ours = ["--no-merges", "--invert-grep", &format!("--grep=^{KEY_TRAILER}"), &range];
        if let count @ 1.. = git.count_commits(&not_ours)? {
            let commits = counted(count, "commit");
            let message =
                format!("{branch} has {commits} of yours, and the remote has gone on without");
            let [remote, branch] =
                [&state_ref.target.remote, &branch.to_string()].map(|it| shell_word(it));
            let hint = format!(
                "On that branch, `git pull --no-rebase {remote} {branch}`; then run again."
            );
            return Err(Error::new(ErrorCode::Git, message, hint));
        }
        let dropped = git.text(&["rev-list", &range, "--"])?.lines().map(CommitId::from).collect();
        Ok(Some(Self { branch, to, dropped }))
    }

    pub fn apply(&self, git: &Git, cancel: &CancellationToken) -> Result<Option<DroppedWork>> {
        let kept = self.dropped.first().map(|tip| self.keep(git, tip)).transpose()?;
        git.move_branch(&self.branch, &self.to, cancel).map(|()| kept)
    }

    fn keep(&self, git: &Git, tip: &CommitId) -> Result<DroppedWork> {
        let (name, range) = (format!("{ASIDE}unpushed-{tip:.10}"), format!("{}..{tip}", self.to));
        git.text(&["update-ref", &name, &tip.to_string()])?;
        let log =
            git.text(&["log", "--reverse", "--no-show-signature", "--format=%s", &range, "--"])?;
        Ok(DroppedWork { name, subjects: log.lines().map(str::to_owned).collect() })
    }
}

/// Adds the remote's evidence, test results and set-aside work to a project's own, and forgets the
/// evidence of the `dropped` commits. Safe to repeat.
pub fn restore_records(
    git: &Git,
    remote: &RemoteState,
    (state, checkout): (&StateDir, &CheckoutDir),
    location: &SpecLocation,
    dropped: &[CommitId],
) -> Result<()> {
    for (name, commit) in remote.record.work.iter().filter(|(name, _)| name.starts_with(ASIDE)) {
        git.text(&["update-ref", name, &commit.to_string()])?;
    }
    let mut records = run_files::ticks(state, location)?;
    records.retain(|record| record.commit.as_ref().is_none_or(|it| !dropped.contains(it)));
    run_files::replace_ticks(state, location, &joined(records, remote.records()))?;
    match serde_json::from_str(&remote.results) {
        Ok(results) => {
            StoredResults::new(state.layout(), checkout).write(results, TestedWork::Landed)
        }
        Err(_) => Ok(()),
    }
}

/// Adds the remote's evidence for the commits that were merged, squashed or rebased into HEAD.
pub fn restore_merged_evidence(
    git: &Git,
    remote: &RemoteState,
    state: &StateDir,
    location: &SpecLocation,
) -> Result<()> {
    let commits = git.own_commits()?;
    let lines: HashSet<_> = commits.iter().flat_map(|it| it.text.lines()).map(str::trim).collect();
    let is_merged = |record: &EvidenceRecord| {
        record.job.as_ref().is_some_and(|job| lines.contains(&*key_trailer(&job.commit_key())))
    };
    let records = joined(run_files::ticks(state, location)?, remote.records().filter(is_merged));
    run_files::replace_ticks(state, location, &records)
}

fn joined(
    mut ours: Vec<EvidenceRecord>,
    theirs: impl Iterator<Item = EvidenceRecord>,
) -> Vec<EvidenceRecord> {
    let identity =
        |it: &EvidenceRecord| (it.job.clone(), it.ended, it.is_undone, it.held_for.is_some());
    let known: HashSet<_> = ours.iter().map(identity).collect();
    ours.extend(theirs.filter(|record| !known.contains(&identity(record))));
    ours
}
