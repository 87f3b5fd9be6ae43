//! Makes a worktree, and brings it up to date for a run.

use std::fs;
use std::path::Path;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::dependencies::Dependencies;
use super::{Worktree, local_files};
use crate::adapters::disk_space;
use crate::adapters::files;
use crate::adapters::git::Git;
use crate::adapters::process::{Ending, Launcher, ProcessSpec, ignore_lines};
use crate::domain::branch::BranchName;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::CommitId;
use crate::domain::settings::Settings;
use crate::domain::text::head_and_tail;

const SETUP_DEADLINE: Duration = Duration::from_secs(60 * 60);
/// Room for the run's own work and logs.
const SPARE_BYTES: u64 = 256 << 20;

/// Its calls block.
pub struct WorktreeSetup<'a> {
    pub worktree: &'a Worktree,
    /// In the project's folder of the user's checkout.
    pub git: &'a Git,
    pub settings: &'a Settings,
    pub cancel: &'a CancellationToken,
}

impl WorktreeSetup<'_> {
    /// Makes the worktree on `branch` unless it is there, and gives it the user's latest local
    /// files. Safe to repeat.
    pub fn prepare(&self, branch: &BranchName) -> Result<()> {
        if !self.worktree.is_ready() {
            return self
                .create(|origin| origin.add_worktree(&self.worktree.top, branch, self.cancel))
                .and_then(|()| self.finish());
        }
        self.git.at_top()?.share_submodules(&self.worktree.top, self.cancel)?;
        local_files::copy(self.worktree, self.git, self.settings)
    }

    /// Makes the worktree of a lane, on no branch.
    pub fn create_at(&self, commit: &CommitId) -> Result<()> {
        let top = &self.worktree.top;
        self.create(|origin| origin.add_detached_worktree(top, commit, self.cancel))?;
        self.worktree.note_installed(&self.git.at(top))?;
        self.finish()
    }

    fn finish(&self) -> Result<()> {
        files::remove(&self.worktree.unfinished_mark())
    }

    /// `add` is given git in the root of the user's working tree.
    fn create(&self, add: impl FnOnce(&Git) -> Result<()>) -> Result<()> {
        let Self { worktree, settings, cancel, .. } = *self;
        let origin = self.git.at_top()?;
        if let Some(reason) = worktree.unlanded_work(self.git, |_| false)? {
            let message =
                format!("{} cannot be the run's worktree: {reason}", worktree.top.display());
            return Err(Error::conflict(message, "Move that folder away, then run again."));
        }
        worktree.remove(self.git)?;
        let dependencies = Dependencies::find(worktree, &origin)?;
        check_free_space(&worktree.folder, origin.tracked_bytes()? + dependencies.bytes())?;

        files::replace(&worktree.unfinished_mark(), b"")?;
        add(&origin)?;
        files::boundary("worktree:added");
        origin.share_submodules(&worktree.top, cancel)?;
        fs::create_dir_all(&worktree.project)
            .map_err(|cause| Error::io("create", &worktree.project, cause))?;
        local_files::copy(worktree, self.git, settings)?;
        let launcher = origin.launcher.with_variables(worktree.variables(&origin.launcher)?);
        match settings.worktree.setup.as_slice() {
            [] => dependencies.copy(cancel)?,
            command => self.run_setup(command, &launcher)?,
        }
        Git::new(launcher, &worktree.top).run_checkout_hook(cancel)
    }

    fn run_setup(&self, command: &[String], launcher: &Launcher) -> Result<()> {
        let spec =
            ProcessSpec::new(command, &self.worktree.project, SETUP_DEADLINE).env("CI", "true");
        let problem =
            match Handle::current().block_on(launcher.run(spec, self.cancel, &mut ignore_lines)) {
                Ok(finished) if finished.ending.is_success() => return Ok(()),
                Ok(finished) if finished.ending == Ending::Cancelled => {
                    return Err(Error::cancelled());
                }
                Ok(it) => format!(
                    "{}\n{}",
                    it.ending,
                    head_and_tail(format!("{}{}", it.stdout, it.stderr).trim(), 4_000)
                ),
                Err(cause) => format!("did not start: {cause}"),
            };
        let message = format!("the worktree's set-up `{}` {problem}", command.join(" "));
        let hint = "Fix worktree.setup in specorch.toml, then run again.";
        Err(Error::new(ErrorCode::NoSuite, message.trim_end(), hint))
    }
}

fn check_free_space(folder: &Path, bytes: u64) -> Result<()> {
    let (free, needed) = (disk_space::free_bytes(folder), bytes.saturating_add(SPARE_BYTES));
    let Some(free) = free.filter(|free| *free < needed) else { return Ok(()) };
    Err(Error::new(
        ErrorCode::Io,
        format!(
            "a worktree needs {} MiB, and the disk of {} has {} MiB free",
            needed >> 20,
            folder.display(),
            free >> 20
        ),
        "Free some space, as with `specorch clean`, or set XDG_DATA_HOME to a folder on another disk.",
    ))
}
