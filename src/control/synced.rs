//! Shows and answers a run that is kept on a remote, from any clone.
//!
//! The run is laid out as a project in a temporary worktree, where it is read like any other. An
//! answer is left on the remote for the machine that runs next, and needs no lease.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::adapters::branches::{Branches, SpecBranch};
use crate::adapters::files::TempFolder;
use crate::adapters::git::Git;
use crate::adapters::layout::Layout;
use crate::adapters::lock::ProjectLock;
use crate::adapters::process::Launcher;
use crate::adapters::spec_files::{self, SpecStore};
use crate::adapters::state_dir::StateDir;
use crate::adapters::sync::{self, RemoteState, StateRef};
use crate::adapters::{config, run_files};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::queue::RunQueue;
use crate::domain::report::done_on_branch;
use crate::domain::risk::SensitivePaths;
use crate::domain::run::{Mode, RemoteAnswer, Response, Run, RunContext};
use crate::domain::settings::Settings;
use crate::domain::spec::Spec;
use crate::domain::sync::Lease;
use crate::domain::text::{listed, one_line};

/// A remote's run. Every call blocks.
pub struct SyncedRun {
    /// The project that shows it, for as long as this lives.
    pub layout: Layout,
    pub lease: Option<Lease>,
    run: Run,
    spec: Spec,
    settings: Settings,
    failed_push: Option<Error>,
    state_ref: StateRef,
    /// A run counts as running only while its project is held.
    _lock: Option<ProjectLock>,
    scratch: ScratchWorktree,
}

struct ScratchWorktree {
    git: Git,
    folder: TempFolder,
}

impl SyncedRun {
    /// The run of the spec `wanted`; by default, the one that `command` is for, or the only open one.
    pub fn open(
        project: &Layout,
        config_file: Option<&Path>,
        remote: &str,
        wanted: Option<&str>,
        command: Option<&Response>,
    ) -> Result<Self> {
        let (settings, never) =
            (config::load(project, config_file)?.settings, CancellationToken::new());
        let git =
            Git::new(Launcher::new(None, None, config::redactor(&settings)), project.project_dir());
        let all = StateRef::all(&git, remote, &never)?;
        let (state_ref, state, mut run) = choose(all, project, wanted, command)?;
        run.options.sync = Some(remote.to_owned());

        let (branch, location) = (state_ref.target.branch.clone(), run.location.clone());
        let tip = state_ref.fetch_branch(&never)?.ok_or_else(|| {
            let hint = "A run with --sync starts it afresh.";
            Error::new(ErrorCode::NotFound, format!("the remote has no branch {branch}"), hint)
        })?;
        let folder = TempFolder::new("sync")?;
        let scratch = ScratchWorktree { git: git.clone(), folder };
        git.add_detached_worktree(&scratch.path(), &tip, &never)?;
        let layout = Layout::open(&scratch.path().join(&state_ref.project))?;

        let (files, dir) = (StateDir::new(layout.clone()), layout.main_checkout());
        sync::restore_records(&git, &state, (&files, &dir), &location, &[])?;
        let (tasks_file, base) = (location.tasks_file.clone(), state.record.base.clone());
        let branch = SpecBranch {
            tasks_file,
            name: branch,
            base,
            is_ours: true,
            worktree: None,
            is_current: true,
        };
        Branches::new(files.clone()).set_current(&location, Some(branch))?;
        let mut spec = spec_files::read(&dir, &location)?;
        if spec.unmarked_tasks().next().is_some() {
            let (commits, stored) =
                (git.at(dir.path()).own_commits()?, run_files::ticks(&files, &location)?);
            let mut store = SpecStore::new(dir.clone(), files, settings.spec.markers);
            store.keep(&location, &done_on_branch(&spec, &commits, &stored))?;
            spec = spec_files::read(&dir, &location)?;
        }
        let lease = state.record.held_lease().cloned();
        let _lock = lease.as_ref().map(|_| ProjectLock::acquire(&layout)).transpose()?;
        let failed_push = state.record.failed_push.filter(|_| lease.is_none());
        let mut synced =
            Self { layout, lease, run, spec, settings, failed_push, state_ref, _lock, scratch };
        for answer in state.record.answers {
            // The run will drop one that no longer fits.
            let _ = synced.anticipate(answer.command);
        }
        synced.save().map(|()| synced)
    }

    /// Leaves `command` on the remote, unless the run would refuse it.
    pub fn answer(&mut self, command: Response) -> Result<()> {
        let mut json = serde_json::json!(command);
        self.scratch.git.launcher.redactor().redact_json(&mut json);
        let command = Response::deserialize(&json)
            .map_err(|cause| Error::unexpected("encode the answer", cause))?;
        let answer = RemoteAnswer { key: sync::random_key()?, command };
        self.anticipate(answer.command.clone())?;
        let never = CancellationToken::new();
        self.state_ref.update(None, &never, |state| state.record.add_answer(&answer))?;
        self.save()
    }

    fn anticipate(&mut self, command: Response) -> Result<()> {
        let context = RunContext {
            spec: &self.spec,
            settings: &self.settings,
            sensitive: &SensitivePaths::new(&self.settings.decisions)?,
            mode: Mode::OneRequest,
            now: Timestamp::now(),
            uptime: Duration::ZERO,
        };
        self.run.anticipate(command, &context)
    }

    fn save(&self) -> Result<()> {
        let mut run = self.run.without_answered_questions();
        if let Some(error) = &self.failed_push {
            run.halt_for_failed_push(error.clone());
        }
        let queue = RunQueue { run: Some(run), ..RunQueue::default() };
        run_files::save(&StateDir::new(self.layout.clone()), &queue)
    }
}

impl ScratchWorktree {
    /// Not the folder itself, whose lock would be taken for the project's.
    fn path(&self) -> PathBuf {
        self.folder.path().join("project")
    }
}

impl Drop for ScratchWorktree {
    fn drop(&mut self) {
        let _ = self.git.forget_worktree(&self.path());
    }
}

fn choose(
    all: Vec<(StateRef, RemoteState)>,
    project: &Layout,
    wanted: Option<&str>,
    command: Option<&Response>,
) -> Result<(StateRef, RemoteState, Run)> {
    let failed_push = all.iter().find_map(|(_, state)| state.record.failed_push.clone());
    let with_run = |(state_ref, state): (StateRef, RemoteState)| {
        state.record.run.clone().map(|run| (state_ref, state, run))
    };
    let mut runs: Vec<_> = all.into_iter().filter_map(with_run).collect();
    let names = |runs: &[(StateRef, RemoteState, Run)]| {
        listed(
            runs.iter().map(|(it, state, _)| {
                format!("{} on {}", state.record.spec_name(&it.project), it.target.branch)
            }),
            30,
        )
    };
    let (kept, here) = (
        names(&runs),
        wanted.and_then(|_| spec_files::find(&project.main_checkout(), wanted).ok()),
    );
    runs.retain(|(it, state, _)| state.record.is_of_project(&it.project));
    runs.retain(|(it, _, run)| match (wanted, command) {
        (Some(name), _) => {
            name == run.current_spec
                || name == it.target.branch.to_string()
                || here.as_ref() == Some(&run.location)
        }
        (None, Some(Response::Decide { id, .. })) => run.run_id.serial_in(id).is_some(),
        (None, _) => true,
    });
    if runs.iter().any(|(.., run)| !run.is_over()) {
        runs.retain(|(.., run)| !run.is_over());
    }
    if runs.len() > 1 {
        let message = format!("the remote keeps several runs: {}", names(&runs));
        return Err(Error::new(ErrorCode::InvalidRequest, message, "Name a spec or a branch."));
    }
    runs.pop().ok_or_else(|| {
        let message = match (wanted, command) {
            (Some(name), _) => format!("the remote keeps no run of {}", one_line(name, 200)),
            (None, Some(Response::Decide { id, .. })) => {
                format!("no run on the remote has a decision {}", one_line(id, 80))
            }
            (None, _) => "the remote keeps no run of this project".to_owned(),
        };
        let hint = match failed_push {
            _ if !kept.is_empty() => format!("It keeps: {kept}."),
            Some(error) => format!("One could not be pushed: {error}\n{}", error.hint),
            None => "Start one with `specorch run --sync REMOTE`.".to_owned(),
        };
        Error::new(ErrorCode::NotFound, message, hint)
    })
}
