//! Works out what taking one commit back would change, and makes that change in the working tree.
//!
//! `git revert` would not do: it needs a clean index, and cannot leave the task list out.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{Git, NO_RECURSION, as_path, records};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::CommitId;
use crate::domain::text::listed;

const ABSENT: &str = "000000";

/// What a path holds in some commit.
#[derive(Debug, Clone, PartialEq, Eq)]
struct GitEntry {
    mode: String,
    id: String,
}

/// What the files would be without one commit. Paths start from the repository's root.
pub struct RevertPlan {
    git: Git,
    entries: BTreeMap<PathBuf, GitEntry>,
    /// The paths whose later changes cannot be kept.
    pub conflicts: Vec<PathBuf>,
}

/// A plan that has been carried out in the working tree and the index.
#[derive(Clone)]
pub struct Revert {
    git: Git,
    tree: String,
    pub paths: Vec<PathBuf>,
}

impl RevertPlan {
    /// `git` must be in the repository's root.
    pub fn new(git: Git, commit: &CommitId, is_kept: impl Fn(&Path) -> bool) -> Result<Self> {
        let commit = commit.to_string();
        let (own, later) = (git.raw_diff(&["--root", &commit])?, git.raw_diff(&[&commit, "HEAD"])?);
        let mut plan = Self { git, entries: BTreeMap::new(), conflicts: Vec::new() };
        for (path, (before, after)) in own.into_iter().filter(|(path, _)| !is_kept(path)) {
            let entry = match later.get(&path) {
                None => Some(before),
                Some((_, now)) if *now == before => continue,
                Some((_, now)) => plan.merge(&after, now, &before)?,
            };
            match entry {
                Some(entry) => drop(plan.entries.insert(path, entry)),
                None => plan.conflicts.push(path),
            }
        }
        Ok(plan)
    }

    fn merge(
        &self,
        base: &GitEntry,
        ours: &GitEntry,
        theirs: &GitEntry,
    ) -> Result<Option<GitEntry>> {
        if [base, ours, theirs].iter().any(|entry| !entry.mode.starts_with("100")) {
            return Ok(None);
        }
        let read =
            |entry: &GitEntry| self.git.output(self.git.command(&["cat-file", "blob", &entry.id]));
        let texts = [read(base)?, read(ours)?, read(theirs)?];
        let is_binary = texts.iter().any(|text| text.contains(&0));
        let merged = (!is_binary).then(|| diffy::merge_bytes(&texts[0], &texts[1], &texts[2]));
        let Some(Ok(merged)) = merged else { return Ok(None) };
        let store = self.git.command(&["hash-object", "-w", "--stdin"]).stdin(merged);
        let id = String::from_utf8_lossy(&self.git.output(store)?).trim().to_owned();
        let mode = if base.mode == ours.mode { &theirs.mode } else { &ours.mode };
        Ok(Some(GitEntry { mode: mode.clone(), id }))
    }

    /// Puts the files back if an earlier try has applied this plan and then crashed.
    pub fn reset(&self) -> Result<()> {
        let tree = self.write_tree()?;
        match self.files_unlike(&tree)?.is_empty() {
            true => self.with_tree(tree).cancel(),
            false => Ok(()),
        }
    }

    /// Changes nothing if one of the files has uncommitted changes.
    pub fn apply(self, cancel: &CancellationToken) -> Result<Revert> {
        let in_the_way = |what: &dyn Display| {
            Error::new(
                ErrorCode::DirtyTree,
                format!("uncommitted changes are in the way: {what}"),
                "Commit them or move them away, then run the command again.",
            )
        };
        let (git, modified) = (&self.git, self.files_unlike("HEAD")?);
        if !modified.is_empty() {
            return Err(in_the_way(&listed(modified.iter().map(|it| it.display()), 10)));
        }
        let revert = self.with_tree(self.write_tree()?);
        git.query(&["update-index", "-q", "--refresh"])?;
        let update = git.command(&["read-tree", "-m", "-u", NO_RECURSION, "HEAD", &revert.tree]);
        git.run(update, cancel).map_err(|error| {
            if error.code == ErrorCode::Git { in_the_way(&error) } else { error }
        })?;
        match git.update_submodules(&revert.paths) {
            Ok(()) => Ok(revert),
            Err(error) => revert.cancel().and(Err(error)),
        }
    }

    /// The plan's files that the working tree does not have as `tree` has them.
    fn files_unlike(&self, tree: &str) -> Result<Vec<PathBuf>> {
        let mut paths =
            self.git.paths(&["diff", "--name-only", "--no-renames", "-z", tree, "--"])?;
        paths.retain(|path| self.entries.contains_key(path));
        Ok(paths)
    }

    fn with_tree(&self, tree: String) -> Revert {
        Revert { git: self.git.clone(), tree, paths: self.entries.keys().cloned().collect() }
    }

    fn write_tree(&self) -> Result<String> {
        let scratch = TempDir::with_prefix("specorch-undo-")
            .map_err(|cause| Error::io("create a folder in", &std::env::temp_dir(), cause))?;
        let (git, index) = (&self.git, scratch.path().join("index"));
        let command = |arguments| git.command(arguments).env("GIT_INDEX_FILE", &index);
        // Removals come first, in case a file takes the place of a folder.
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|(_, entry)| entry.mode != ABSENT);
        let record = |(path, GitEntry { mode, id }): (&PathBuf, &GitEntry)| {
            [format!("{mode} {id}\t").as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
        };
        let listed: Vec<u8> = entries.into_iter().flat_map(record).collect();
        git.output(command(&["read-tree", "HEAD"]))?;
        git.output(command(&["update-index", "-z", "--index-info"]).stdin(listed))?;
        Ok(String::from_utf8_lossy(&git.output(command(&["write-tree"]))?).trim().to_owned())
    }
}

impl Revert {
    /// Puts the files back as the last commit has them.
    pub fn cancel(&self) -> Result<()> {
        if self.paths.is_empty() {
            return Ok(());
        }
        // `restore` removes only those new files that the index knows.
        let Self { git, tree, paths } = self;
        git.output(git.on_paths(&["reset", "--quiet", tree], paths))?;
        let restore = ["restore", "--source=HEAD", "--staged", "--worktree", NO_RECURSION];
        git.run(git.on_paths(&restore, paths), &CancellationToken::new())?;
        git.update_submodules(paths)
    }
}

impl Git {
    /// Each changed path, with what it holds before and after.
    fn raw_diff(&self, revisions: &[&str]) -> Result<BTreeMap<PathBuf, (GitEntry, GitEntry)>> {
        let options = ["diff-tree", "-r", "-z", "--no-commit-id", "--no-renames", "--no-abbrev"];
        let listed = self.output(self.command(&[&options, revisions].concat()))?;
        let records: Vec<&[u8]> = records(&listed).collect();
        let parse = |&[fields, path]: &[&[u8]; 2]| {
            let fields: Vec<&str> =
                str::from_utf8(fields).ok()?.strip_prefix(':')?.split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, _] = fields[..] else { return None };
            let entry = |mode: &str, id: &str| GitEntry { mode: mode.into(), id: id.into() };
            Some((as_path(path).to_owned(), (entry(old_mode, old_id), entry(new_mode, new_id))))
        };
        Ok(records.as_chunks().0.iter().filter_map(parse).collect())
    }
}
