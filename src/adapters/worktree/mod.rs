//! A working tree of ours, outside the user's checkout, in which their suite can run.

mod dependencies;
mod environment;
mod local_files;
mod relocation;
mod reuse;
mod setup;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::setup::WorktreeSetup;
use super::files;
use super::git::{Git, as_path, records};
use super::layout::CheckoutDir;
use crate::domain::branch::{BranchName, Head};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::lane::Lane;
use crate::domain::memory::fingerprint;
use crate::domain::text::listed;

/// Where a worktree is. All paths are absolute.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    /// The root of the user's working tree.
    origin: PathBuf,
    /// Holds the working tree, and our own files about it.
    folder: PathBuf,
    top: PathBuf,
    project: PathBuf,
}

impl Worktree {
    /// The place for `branch` of the project that `git` runs in.
    ///
    /// It is not inside the project, where the user's test runner and editor would find it. Nor
    /// is it one of `taken`, which may have changed their branch since they were named.
    pub fn for_branch(git: &Git, branch: &BranchName, taken: &[Self]) -> Result<Self> {
        Self::new(git, |mut folder| {
            folder.push(branch.to_string().replace('/', "+"));
            while taken.iter().any(|other| other.folder == folder) {
                folder.as_mut_os_string().push("+");
            }
            folder
        })
    }

    /// The place for a lane, beside the folder with the project's branches.
    pub fn for_lane(git: &Git, lane: Lane) -> Result<Self> {
        Self::new(git, |mut folder| {
            folder.as_mut_os_string().push("-lanes");
            folder.join(lane.to_string())
        })
    }

    /// `choose_folder` is given the project's.
    fn new(git: &Git, choose_folder: impl FnOnce(PathBuf) -> PathBuf) -> Result<Self> {
        let variable =
            |name| git.launcher.variable(name).map(PathBuf::from).filter(|it| it.is_absolute());
        let data =
            variable("XDG_DATA_HOME").or_else(|| Some(variable("HOME")?.join(".local/share")));
        let all = data.map(|data| data.join("specorch/worktrees")).ok_or_else(|| {
            let hint = "Set HOME or XDG_DATA_HOME to a folder of yours.";
            Error::new(ErrorCode::Io, "there is no folder to keep worktrees in", hint)
        })?;
        let all = fs::create_dir_all(&all)
            .and_then(|()| all.canonicalize())
            .map_err(|cause| Error::io("create", &all, cause))?;
        let origin = git.at_top()?.root;
        // Some tools name a package after its folder.
        let name = origin.file_name().unwrap_or("project".as_ref()).to_string_lossy();
        let of_project = format!("{name}-{}", fingerprint(&git.root.to_string_lossy()));
        let folder = choose_folder(all.join(of_project));
        let top = folder.join(&*name);
        let project = top.join(git.text(&["rev-parse", "--show-prefix"])?).components().collect();
        Ok(Self { origin, folder, top, project })
    }

    /// The same worktree, after the user has perhaps moved their checkout.
    pub fn reconnected(self, git: &Git) -> Result<Self> {
        let origin = git.at_top()?.root;
        if origin != self.origin {
            git.text(&["worktree", "repair", &self.top.to_string_lossy()])?;
        }
        Ok(Self { origin, ..self })
    }

    /// Whether it belongs to another checkout than the one that holds `project`, which is a copy.
    pub fn is_of_another(&self, project: &Path) -> bool {
        !project.starts_with(&self.origin) && self.origin.join(".git").exists()
    }

    /// The root of its working tree.
    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn dir(&self) -> CheckoutDir {
        CheckoutDir::new(&self.project)
    }

    /// A file of ours that lasts as long as the worktree.
    pub fn own_file(&self, name: &str) -> PathBuf {
        self.folder.join(format!(".specorch-{name}"))
    }

    /// Whether it is there, with its set-up finished.
    pub fn is_ready(&self) -> bool {
        self.top.join(".git").exists() && !self.unfinished_mark().exists()
    }

    /// What it holds that is neither on a branch nor in the user's checkout. `is_disposable` gets
    /// absolute paths.
    pub fn unlanded_work(
        &self,
        git: &Git,
        is_disposable: impl Fn(&Path) -> bool,
    ) -> Result<Option<String>> {
        if !self.top.exists() || self.unfinished_mark().exists() {
            return Ok(None);
        }
        let git = git.at(&self.top);
        if !self.is_ready() || git.current_head()? == Head::Detached {
            return Ok(Some("it is on no branch".to_owned()));
        }
        let options = [
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=none",
        ];
        let status = git.output(git.command(&[&["status"], &options[..]].concat()))?;
        let has_no_work = |path: &Path| {
            let read = |root: &Path| files::read(&root.join(path)).ok();
            is_disposable(&self.top.join(path))
                || read(&self.top).is_some_and(|own| Some(own) == read(&self.origin))
        };
        let changed = records(&status).filter_map(|record| record.get(3..)).map(as_path);
        let changed = listed(changed.filter(|path| !has_no_work(path)).map(Path::display), 5);
        Ok((!changed.is_empty()).then(|| format!("it has uncommitted changes to {changed}")))
    }

    /// Deletes it, whatever it holds. Its branch stays. Safe to repeat.
    pub fn remove(&self, git: &Git) -> Result<()> {
        files::replace(&self.unfinished_mark(), b"")?;
        let remove = |folder: &Path| {
            files::if_present(fs::remove_dir_all(folder))
                .map_err(|cause| Error::io("remove", folder, cause))
        };
        remove(&self.top)?;
        git.at_top()?.forget_worktree(&self.top)?;
        remove(&self.folder)?;
        self.folder.parent().into_iter().for_each(|of_project| drop(fs::remove_dir(of_project)));
        Ok(())
    }

    /// It exists while the worktree is being made or removed, and so holds nobody's work.
    fn unfinished_mark(&self) -> PathBuf {
        self.own_file("unfinished")
    }
}
