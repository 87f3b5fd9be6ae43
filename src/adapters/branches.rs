//! Remembers the branches and worktrees that specs have run on, and so where each spec's ticks are.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::layout::CheckoutDir;
use super::state_dir::StateDir;
use super::worktree::Worktree;
use crate::domain::branch::{Branch, BranchName};
use crate::domain::error::Result;
use crate::domain::options::RunOptions;
use crate::domain::spec::SpecLocation;

const BRANCHES_FILE: &str = "branches.json";
/// Of those without a worktree. One that has one is kept until `clean` removes it.
const MAX_BRANCHES: usize = 200;

/// A branch that a spec has run on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpecBranch {
    pub tasks_file: PathBuf,
    pub name: BranchName,
    /// The branch that it started from.
    pub base: Option<BranchName>,
    /// Whether a run created it.
    pub is_ours: bool,
    pub worktree: Option<Worktree>,
    /// Whether the spec's latest run was on it.
    pub is_current: bool,
}

#[derive(Serialize, Deserialize)]
struct BranchesFile {
    version: u32,
    /// The most recently used comes last.
    branches: Vec<SpecBranch>,
}

#[derive(Debug, Clone)]
pub struct Branches(StateDir);

impl Branches {
    pub fn new(state: StateDir) -> Self {
        Self(state)
    }

    /// The most recently used comes first.
    pub fn of(&self, spec: &SpecLocation) -> Result<Vec<SpecBranch>> {
        let all = self.all()?.into_iter().rev();
        Ok(all.filter(|branch| branch.tasks_file == spec.tasks_file).collect())
    }

    pub fn current(&self, spec: &SpecLocation) -> Result<Option<SpecBranch>> {
        Ok(self.of(spec)?.into_iter().find(|branch| branch.is_current))
    }

    pub fn worktree_of(&self, spec: &SpecLocation) -> Result<Option<Worktree>> {
        Ok(self.current(spec)?.and_then(|branch| branch.worktree))
    }

    /// The options with which a run continues in the spec's worktree, if it has one.
    pub fn place_of(&self, spec: &SpecLocation) -> Result<RunOptions> {
        let current = self.current(spec)?.filter(|branch| branch.worktree.is_some());
        Ok(current.map_or_else(RunOptions::default, |it| RunOptions {
            branch: Branch::Named(it.name.to_string()),
            worktree: true,
            ..RunOptions::default()
        }))
    }

    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut worktrees: Vec<_> = self.all()?.into_iter().filter_map(|it| it.worktree).collect();
        worktrees.sort_by(|one, other| one.top().cmp(other.top()));
        worktrees.dedup();
        Ok(worktrees)
    }

    pub fn worktrees_not_of(&self, name: &BranchName) -> Result<Vec<Worktree>> {
        Ok(self
            .all()?
            .into_iter()
            .filter(|it| it.name != *name)
            .filter_map(|it| it.worktree)
            .collect())
    }

    /// The task files of the specs that have run in `worktree`.
    pub fn specs_in(&self, worktree: &Worktree) -> Result<Vec<PathBuf>> {
        let all = self.all()?.into_iter();
        Ok(all
            .filter(|it| it.worktree.as_ref() == Some(worktree))
            .map(|it| it.tasks_file)
            .collect())
    }

    /// The checkout in which the spec is run.
    pub fn dir_of(&self, spec: &SpecLocation) -> Result<CheckoutDir> {
        let worktree = self.worktree_of(spec)?;
        Ok(worktree.map_or_else(|| self.0.layout().main_checkout(), |it| it.dir()))
    }

    /// As [`Self::dir_of`], but the user's checkout if they have deleted the worktree.
    pub fn dir_to_read(&self, spec: &SpecLocation) -> Result<CheckoutDir> {
        let dir = Some(self.dir_of(spec)?).filter(|dir| dir.path().is_dir());
        Ok(dir.unwrap_or_else(|| self.0.layout().main_checkout()))
    }

    /// Notes where the spec runs from now on; with `None`, on whatever the user has checked out.
    pub fn set_current(&self, spec: &SpecLocation, current: Option<SpecBranch>) -> Result<()> {
        self.update(|branches| {
            let is_own = |branch: &SpecBranch| branch.tasks_file == spec.tasks_file;
            let name = current.as_ref().map(|current| &current.name);
            branches.retain(|branch| !is_own(branch) || Some(&branch.name) != name);
            branches.iter_mut().filter(|it| is_own(it)).for_each(|it| it.is_current = false);
            let worktree = current.as_ref().and_then(|it| Some(it.worktree.as_ref()?.top()));
            for other in branches.iter_mut().filter(|it| Some(&it.name) != name) {
                other.worktree.take_if(|it| Some(it.top()) == worktree);
            }
            branches.extend(current);
            let surplus = branches.len().saturating_sub(MAX_BRANCHES);
            branches.extract_if(..surplus, |it| it.worktree.is_none()).for_each(drop);
        })
    }

    pub fn forget_worktree(&self, worktree: &Worktree) -> Result<()> {
        self.update(|branches| {
            branches.iter_mut().for_each(|it| drop(it.worktree.take_if(|it| it == worktree)));
        })
    }

    fn all(&self) -> Result<Vec<SpecBranch>> {
        let stored = self.0.peek_json::<BranchesFile>(BRANCHES_FILE)?.found();
        let mut branches = stored.map(|file| file.branches).unwrap_or_default();
        for branch in &mut branches {
            branch.worktree.take_if(|it| it.is_of_another(self.0.layout().project_dir()));
        }
        Ok(branches)
    }

    fn update(&self, edit: impl FnOnce(&mut Vec<SpecBranch>)) -> Result<()> {
        // Once it is read in this way, an attempt's changes to the file are undone.
        let stored = self.0.read_json::<BranchesFile>(BRANCHES_FILE)?.found();
        let old = stored.map(|file| file.branches).unwrap_or_default();
        let mut branches = old.clone();
        edit(&mut branches);
        match branches == old {
            true => Ok(()),
            false => self.0.write_json(BRANCHES_FILE, &BranchesFile { version: 1, branches }),
        }
    }
}
