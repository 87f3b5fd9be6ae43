//! Gathers what a push carries, and keeps secrets out of it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{RemoteState, StateRef};
use crate::adapters::branches::{Branches, SpecBranch};
use crate::adapters::git::Git;
use crate::adapters::run_files::{self, StoredResults};
use crate::adapters::state_dir::StateDir;
use crate::domain::error::{Error, Result};
use crate::domain::id::{CommitId, TaskId};
use crate::domain::run::{Handover, Run};
use crate::domain::secrets::Redactor;
use crate::domain::sync::Holder;

/// A run with its records, as they may leave this machine.
pub struct Parcel {
    /// Where the branch is to move, if it is.
    pub tip: Option<CommitId>,
    run: Run,
    project: String,
    branch: Option<SpecBranch>,
    work: BTreeMap<String, CommitId>,
    evidence: String,
    results: String,
}

impl Parcel {
    /// Fails if the pre-push hook refuses the branch.
    pub fn gather(
        state_ref: &StateRef,
        state: &StateDir,
        Handover { target, mut run, moves_branch, .. }: Handover,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let (git, branches) = (&state_ref.git, Branches::new(state.clone()));
        let tip = git.commit_of(&target.branch.as_ref_name())?;
        let mut work = BTreeMap::new();
        for aside in &mut run.set_aside {
            // Work that is named by its hash is on the branch.
            let Some(name) =
                aside.work.iter().map(ToString::to_string).find(|it| it.starts_with("refs/"))
            else {
                continue;
            };
            match git.commit_of(&name)? {
                Some(commit) if !holds_secret(git, &commit, tip.as_ref())? => {
                    _ = work.insert(name, commit)
                }
                found => (aside.work, aside.is_withheld) = (None, found.is_some()),
            }
        }
        let results =
            StoredResults::new(state.layout(), &branches.dir_to_read(&run.location)?).landed()?;
        let mut all = json!([run, run_files::ticks(state, &run.location)?, results]);
        redactor_for(git, &all.to_string(), tip.as_ref()).redact_json(&mut all);
        let (run, evidence, results): (Run, Vec<Value>, Value) = Deserialize::deserialize(&all)
            .map_err(|cause| Error::unexpected("encode the run", cause))?;
        let tip = tip.filter(|_| moves_branch);
        tip.iter()
            .try_for_each(|tip| state_ref.remote.run_push_hook(&target.branch, tip, cancel))?;
        Ok(Self {
            branch: branches.of(&run.location)?.into_iter().find(|it| it.name == target.branch),
            evidence: evidence.iter().map(|record| format!("{record}\n")).collect(),
            results: results.to_string(),
            project: state_ref.project.clone(),
            tip,
            run,
            work,
        })
    }

    /// The tasks whose work stays behind, as it holds something like a secret.
    pub fn withheld(&self) -> Vec<TaskId> {
        self.run.set_aside.iter().filter(|it| it.is_withheld).map(|it| it.task.clone()).collect()
    }

    pub fn put_into(&self, state: &mut RemoteState, writer: &Holder) {
        let record = &mut state.record;
        record.answers.retain(|answer| !self.run.sync.answered.contains(&answer.key));
        (record.run, record.writer) = (Some(self.run.clone()), Some(writer.id.clone()));
        record.project = Some(self.project.clone());
        (record.work, record.failed_push) = (self.work.clone(), None);
        if let Some(branch) = &self.branch {
            (record.base, record.is_branch_ours) = (branch.base.clone(), branch.is_ours);
        }
        (state.evidence, state.results) = (self.evidence.clone(), self.results.clone());
    }
}

/// Looks at the work, and at its parent, which has the user's uncommitted versions of those files.
fn holds_secret(git: &Git, work: &CommitId, tip: Option<&CommitId>) -> Result<bool> {
    let log = ["log", "-2", "--format=%B", "--patch", "--unified=0", "--text", "--no-color"];
    let more = ["--no-ext-diff", "--no-textconv", "--no-relative", &work.to_string(), "--"];
    let patches = git.text(&[&log[..], &more].concat())?;
    let added = patches.lines().filter(|line| !line.starts_with('-'));
    let text =
        added.map(|line| line.strip_prefix('+').unwrap_or(line)).collect::<Vec<_>>().join("\n");
    Ok(redactor_for(git, &text, tip).redact(&text) != text)
}

/// A value that the branch has too is no secret to the remote. With a password such as `postgres`,
/// masking it would only garble the names of tasks and tests.
fn redactor_for(git: &Git, text: &str, tip: Option<&CommitId>) -> Redactor {
    let is_on_branch = |value: &str| {
        let Some(tip) = tip.filter(|_| !value.contains('\n')) else { return false };
        let grep = ["grep", "--quiet", "--fixed-strings", "-f", "-", &tip.to_string(), "--", ":/"];
        git.output(git.command(&grep).stdin(value)).is_ok()
    };
    git.launcher.redactor().except(|value| text.contains(value) && is_on_branch(value))
}
