//! Hands a lane's worktree from one job to the next. What git ignores stays, builds included.

use std::path::{Path, PathBuf};

use super::{Worktree, WorktreeSetup, local_files};
use crate::adapters::files::{self, Aside, AsideKind};
use crate::adapters::git::{Git, NO_RECURSION, as_path, nul_separated, records};
use crate::adapters::layout::Layout;
use crate::domain::error::Result;
use crate::domain::id::CommitId;

/// Lists what its set-up has left that git neither tracks nor ignores.
const INSTALLED: &str = "installed";
/// Exists while it may hold the only copy of a job's work.
const IN_USE: &str = "in-use";

impl Worktree {
    pub fn mark_in_use(&self) -> Result<()> {
        let mark = self.own_file(IN_USE);
        if mark.exists() { Ok(()) } else { files::replace(&mark, b"") }
    }

    pub fn vacate(&self) -> Result<()> {
        files::remove(&self.own_file(IN_USE))
    }

    /// Copies aside what a job has left in it that no run knows of, as after a loss of the state.
    /// `is_work` gets paths from the project's folder.
    pub fn rescue_work(
        &self,
        git: &Git,
        layout: &Layout,
        is_work: impl Fn(&Path) -> bool,
    ) -> Result<Option<Aside>> {
        if !self.is_ready() || !self.own_file(IN_USE).exists() {
            return Ok(None);
        }
        let git = git.at(&self.top);
        let mut paths =
            git.paths(&["diff", "--name-only", "--diff-filter=d", "-z", "HEAD", "--"])?;
        paths.extend(self.untracked(&git)?);
        paths.retain(|path| is_work(self.dir().relative(&self.top.join(path))));
        let aside =
            (!paths.is_empty()).then(|| Aside::create(layout, &AsideKind::Lane)).transpose()?;
        for (aside, path) in aside.iter().flat_map(|aside| paths.iter().map(move |it| (aside, it)))
        {
            files::copy_or_move_aside(&self.top.join(path), &aside.join(path))?;
        }
        self.vacate().map(|()| aside)
    }

    pub(super) fn note_installed(&self, git: &Git) -> Result<()> {
        let paths =
            git.paths(&["ls-files", "-z", "--others", "--exclude-standard", "--directory"])?;
        files::replace(&self.own_file(INSTALLED), &nul_separated("", &paths))
    }

    /// The files and folders that git neither tracks nor ignores, and that the set-up did not make.
    fn untracked(&self, git: &Git) -> Result<Vec<PathBuf>> {
        let installed = files::read(&self.own_file(INSTALLED))?.unwrap_or_default();
        let is_installed =
            |path: &Path| records(&installed).any(|it| path.starts_with(as_path(it)));
        let paths =
            git.paths(&["ls-files", "-z", "--others", "--exclude-standard", "--directory"])?;
        let paths = paths.iter().map(|path| path.components().collect::<PathBuf>());
        Ok(paths.filter(|path| !is_installed(path)).collect())
    }

    fn remove_untracked(&self, git: &Git) -> Result<()> {
        for paths in self.untracked(git)?.chunks(1_000) {
            let paths: Vec<_> =
                paths.iter().map(|it| format!(":(literal){}", it.display())).collect();
            let paths: Vec<_> = paths.iter().map(String::as_str).collect();
            git.text(&[&["clean", "--quiet", "-ffd", "--"], &paths[..]].concat())?;
        }
        Ok(())
    }
}

impl WorktreeSetup<'_> {
    /// Leaves the worktree with the files of `tip`, and gives the paths in which that differs from
    /// the commit that it was on.
    pub fn move_to(&self, tip: &CommitId) -> Result<Vec<PathBuf>> {
        let Self { worktree, settings, cancel, .. } = *self;
        let tip = tip.to_string();
        let git = self.git.at(&worktree.top);
        remove_stale_locks(&git)?;
        let moved =
            git.paths(&["diff", "--name-only", "--no-renames", "-z", "HEAD", &tip, "--"])?;
        // What the last task left must not stay because the tip ignores it.
        if moved.iter().any(|path| path.ends_with(".gitignore")) {
            worktree.remove_untracked(&git)?;
        }
        // Unlike a switch, this runs no hook, and does not mind what a crash has left.
        git.run(git.command(&["read-tree", "--reset", "-u", NO_RECURSION, &tip]), cancel)?;
        files::boundary("lane:moved");
        git.text(&["update-ref", "--no-deref", "HEAD", &tip])?;
        worktree.remove_untracked(&git)?;
        if worktree.top.join(".gitmodules").exists() {
            git.text(&[
                "submodule",
                "foreach",
                "--recursive",
                "git reset -q --hard && git clean -qfd",
            ])?;
            git.update_submodules(&moved)?;
        }
        local_files::copy(worktree, self.git, settings).map(|()| moved)
    }
}

/// A git that was killed leaves these. They are the lane's own, and no process is in it between jobs.
fn remove_stale_locks(git: &Git) -> Result<()> {
    let locks = git.text(&["rev-parse", "--git-path", "index.lock", "--git-path", "HEAD.lock"])?;
    locks.lines().try_for_each(|lock| files::remove(&git.root.join(lock)))
}
