//! Removes the worktrees that hold no work of their own, and old records.

use super::executor::RunExecutor;
use crate::adapters::run_files::{StoredResults, SuiteOutput};
use crate::adapters::spec_files::CarryRecord;
use crate::adapters::workspace::pack_file;
use crate::adapters::worktree::Worktree;
use crate::adapters::{blocking, files, records};
use crate::domain::error::Result;
use crate::domain::queue::{Cleaned, KeptWorktree};
use crate::domain::run::Run;

impl RunExecutor {
    /// Safe to repeat.
    pub(super) async fn clean(&self, unfinished: &[Run]) -> Result<Cleaned> {
        let layout = self.state.layout().clone();
        let old_files = blocking(move || Ok(records::remove_old_files(&layout))).await?;
        let in_lanes = unfinished.iter().flat_map(|run| &run.jobs).filter(|job| !job.has_no_work());
        let kept = in_lanes.filter_map(|job| {
            let reason = format!("task {} has its work there", job.task);
            Some(KeptWorktree { path: job.lane_folder()?.clone(), reason })
        });
        let lanes: Vec<_> = unfinished.iter().flat_map(Run::lanes_with_work).collect();
        let mut cleaned =
            Cleaned { old_files, kept: kept.collect(), removed: self.close_lanes(&lanes).await };
        for worktree in self.checkouts.branches.worktrees()? {
            let path = worktree.top().to_owned();
            let uses_it =
                |run: &&Run| run.worktree.as_ref().is_some_and(|it| it.starts_with(&path));
            let reason = match unfinished.iter().find(uses_it) {
                Some(run) => Some(format!("the run of {} is not finished", run.current_spec)),
                None => {
                    self.remove_worktree(worktree).await.unwrap_or_else(|error| Some(error.message))
                }
            };
            match reason {
                Some(reason) => cleaned.kept.push(KeptWorktree { path, reason }),
                None => cleaned.removed.push(path),
            }
        }
        Ok(cleaned)
    }

    /// Says why, if it stays.
    async fn remove_worktree(&self, worktree: Worktree) -> Result<Option<String>> {
        self.checkouts.close_worktree().await;
        let (state, branches) = (self.state.clone(), self.checkouts.branches.clone());
        self.with_git(move |git| {
            let output = SuiteOutput::read(&state)?;
            let reason = worktree.unlanded_work(git, |file| output.contains(file))?;
            if reason.is_none() {
                for tasks_file in branches.specs_in(&worktree)? {
                    CarryRecord::keep(state.layout(), &tasks_file, &worktree.dir())?;
                }
                worktree.remove(git)?;
                files::remove(&pack_file(state.layout(), &worktree.dir()))?;
                StoredResults::new(state.layout(), &worktree.dir()).remove()?;
                branches.forget_worktree(&worktree)?;
            }
            Ok(reason)
        })
        .await
    }
}
