//! Puts back what an agent did to the repository's refs: its switches, commits, resets and stashes.
//!
//! The agent's work always stays in the files, where the gate sees it.

use std::collections::HashSet;
use std::path::PathBuf;

use super::repository::Repository;
use crate::adapters::git::{Git, GitTrace, NO_RECURSION};
use crate::domain::branch::{GitState, Head, StashEntry};
use crate::domain::error::Result;
use crate::domain::text::{counted, listed};

const SEARCHED: &str = "--max-count=1000";
const REASON: &str = "specorch: put back after the agent's call";

/// One move of a ref.
struct ReflogEntry {
    commit: String,
    subject: String,
}

impl ReflogEntry {
    fn made_commit(&self) -> bool {
        ["commit", "revert", "cherry-pick"].iter().any(|verb| self.subject.starts_with(verb))
    }
}

impl Repository {
    pub fn state(&self) -> Result<GitState> {
        let commit = self.head()?.map(|head| head.as_str().into());
        Ok(GitState { head: self.branch()?, commit, stash: self.stash()? })
    }

    /// Returns to the branch of `before`, if it was the agent that left it.
    pub fn undo_switch(&self, before: &GitState, trace: &GitTrace) -> Result<Option<String>> {
        let current = self.branch()?;
        if current == before.head || !trace.switched_to(&current) {
            return Ok(None);
        }
        let git = self.git.at(&self.top);
        let tip = match &before.head {
            Head::Branch(branch) => git.commit_of(&branch.as_ref_name())?.or(before.commit.clone()),
            Head::Detached => before.commit.clone(),
        };
        let left = match &before.head {
            Head::Branch(branch) => format!("checkout: moving from {branch} to"),
            Head::Detached => "checkout: moving from".to_owned(),
        };
        let mut moves = git.reflog("HEAD")?;
        moves.truncate(moves.iter().position(|it| it.subject.starts_with(&left)).unwrap_or(0));
        let (mut from, mut base) = (None, None);
        if let (Some(tip), Some(head)) = (tip.map(|it| it.to_string()), self.head()?) {
            let found = git.first_not_made_in(&moves)?.unwrap_or_else(|| tip.clone());
            git.carry_work(&found, &head, &tip)?;
            git.set_ref(&before.head, &tip)?;
            (from, base) = (Some(head), Some(found));
        }
        if let Head::Branch(branch) = &before.head {
            git.text(&["symbolic-ref", "-m", REASON, "HEAD", &branch.as_ref_name()])?;
        }
        // Its untested commits must not stay on a branch that is the user's.
        if let (Head::Branch(_), Some(base)) =
            (&current, base.filter(|base| Some(base) != from.as_ref()))
        {
            git.set_ref(&current, &base)?;
        }
        Ok(Some(format!(
            "The agent switched to {current}, so the checkout was put back on {}.",
            before.head
        )))
    }

    /// Moves the branch back to where it was, if every move since then is the agent's.
    pub fn undo_commits(&self, before: &GitState, trace: &GitTrace) -> Result<Option<String>> {
        let (Some(start), Some(head)) =
            (before.commit.as_ref().map(ToString::to_string), self.head()?)
        else {
            return Ok(None);
        };
        if start == head || self.branch()? != before.head {
            return Ok(None);
        }
        let git = self.git.at(&self.top);
        let mut moves = git.reflog(&before.head.as_ref_name())?;
        moves.truncate(moves.iter().position(|it| it.commit == start).unwrap_or(0));
        moves.retain(|it| it.subject != REASON);
        let is_simple = |it: &ReflogEntry| it.made_commit() || it.subject.starts_with("reset");
        if moves.is_empty() || moves.len() > trace.branch_moves() || !moves.iter().all(is_simple) {
            return Ok(None);
        }
        let base = git.first_not_made_in(&moves)?.unwrap_or_else(|| start.clone());
        git.carry_work(&base, &head, &start)?;
        git.set_ref(&before.head, &start)?;
        let mut sentence = format!(
            "The agent moved {} to {head:.8}, so it was put back; the work stays in the files.",
            before.head
        );
        let others = git.text(&["branch", "--format=%(refname:short)", "--contains", &head])?;
        if base != head && !others.is_empty() {
            sentence += &format!(" Its untested commit is still on {}.", listed(others.lines(), 5));
        }
        Ok(Some(sentence))
    }

    /// Stores again the stash entries that the agent dropped. With `drops_its_own`, it also drops
    /// those that the agent made: a worktree shares its stash with the user.
    pub fn restore_stash(
        &self,
        before: &GitState,
        trace: &GitTrace,
        drops_its_own: bool,
    ) -> Result<Vec<String>> {
        let mut sentences = Vec::new();
        if !trace.changes_stash() {
            return Ok(sentences);
        }
        let now = self.stash()?;
        let is_its_own = |entry: &StashEntry| {
            let branch = format!("n {}:", before.head);
            drops_its_own && !before.stash.contains(entry) && entry.message.contains(&branch)
        };
        for (place, entry) in now.iter().enumerate().rev().filter(|(_, it)| is_its_own(it)) {
            self.git.text(&["stash", "drop", "--quiet", &format!("stash@{{{place}}}")])?;
            let commit = &entry.commit;
            sentences
                .push(format!("The agent's stash was dropped; `git stash apply {commit}` has it."));
        }
        let dropped: Vec<_> = before.stash.iter().rev().filter(|it| !now.contains(it)).collect();
        for StashEntry { commit, message } in &dropped {
            self.git.text(&["stash", "store", "--message", message, &commit.to_string()])?;
        }
        if !dropped.is_empty() {
            let names = listed(dropped.iter().map(|entry| &entry.message), 3);
            let count = counted(dropped.len(), "stashed change");
            sentences
                .push(format!("The agent dropped {count} of yours, now stored again: {names}."));
        }
        Ok(sentences)
    }

    /// Newest first.
    fn stash(&self) -> Result<Vec<StashEntry>> {
        if !["logs/refs/stash", "reftable"].iter().any(|name| self.common_dir.join(name).exists()) {
            return Ok(Vec::new());
        }
        let entry =
            |it: ReflogEntry| StashEntry { commit: it.commit.as_str().into(), message: it.subject };
        Ok(self.git.reflog("refs/stash")?.into_iter().map(entry).collect())
    }
}

impl Git {
    /// Newest first.
    fn reflog(&self, name: &str) -> Result<Vec<ReflogEntry>> {
        let query = [
            "log",
            "--walk-reflogs",
            SEARCHED,
            "--no-show-signature",
            "--format=%H %gs",
            name,
            "--",
        ];
        let log = self.query(&query)?.unwrap_or_default();
        let entries = log.lines().filter_map(|line| line.split_once(' '));
        Ok(entries
            .map(|(commit, subject)| ReflogEntry { commit: commit.into(), subject: subject.into() })
            .collect())
    }

    /// The commit that the agent's own commits start from.
    fn first_not_made_in(&self, moves: &[ReflogEntry]) -> Result<Option<String>> {
        let is_made = |commit: &str| moves.iter().any(|it| it.made_commit() && it.commit == commit);
        let history = self.text(&["rev-list", "--first-parent", SEARCHED, "HEAD", "--"])?;
        Ok(history.lines().find(|commit| !is_made(commit)).map(str::to_owned))
    }

    /// Makes the files and the index those of `target`, but for what has been changed since `base`.
    fn carry_work(&self, base: &str, head: &str, target: &str) -> Result<()> {
        let diff = |arguments: &[&str]| {
            self.paths(
                &[&["diff", "--name-only", "--no-renames", "-z"], arguments, &["--"]].concat(),
            )
        };
        let mut changed: HashSet<PathBuf> = diff(&[base])?.into_iter().collect();
        let absent_in_base = diff(&["--diff-filter=A", base, target])?.into_iter();
        changed
            .extend(absent_in_base.filter(|path| self.root.join(path).symlink_metadata().is_ok()));
        let mut unchanged = diff(&[base, target])?;
        unchanged.retain(|path| !changed.contains(path));
        if !unchanged.is_empty() {
            let source = format!("--source={target}");
            self.output(self.on_paths(
                &["restore", &source, "--staged", "--worktree", NO_RECURSION],
                &unchanged,
            ))?;
        }
        let differing = diff(&[head, target])?;
        if !differing.is_empty() {
            self.output(self.on_paths(&["reset", "--quiet", target], &differing))?;
        }
        Ok(())
    }

    fn set_ref(&self, head: &Head, commit: &str) -> Result<()> {
        self.text(&["update-ref", "-m", REASON, "--no-deref", &head.as_ref_name(), commit])
            .map(drop)
    }
}
