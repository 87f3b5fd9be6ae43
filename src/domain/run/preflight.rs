//! Decides whether a run can start, and says what the user should know first.

use super::held::HeldTask;
use super::landing::is_ticked;
use std::collections::BTreeSet;
use std::path::PathBuf;

use super::machine::RunTransition;
use super::*;
use crate::domain::branch::Head;
use crate::domain::decision::Severity;
use crate::domain::diagnostic::Level;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::{Announcement, EventDetails};
use crate::domain::id::TaskId;
use crate::domain::job::{CallEnd, Job, JobInput, ReferenceKey, Stage};
use crate::domain::log::LogType;
use crate::domain::managed::ManagedFiles;
use crate::domain::options::RunOptions;
use crate::domain::report::{EarlierTask, EvidenceRecord};
use crate::domain::spec::Spec;
use crate::domain::spec::TaskKind;
use crate::domain::text::{counted, listed, one_line};

const MAX_UNCOMMITTED: usize = 100;
const MAX_WARNINGS_SHOWN: usize = 5;

/// What to find out before a run starts.
#[derive(Debug, Clone, PartialEq)]
pub struct PreflightRequest {
    pub options: RunOptions,
    pub hooks: HookCheck,
}

/// Which of git's hooks are tried before the first task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookCheck {
    None,
    /// Those that read the commit message.
    Message,
    /// Also the pre-commit hook, which may take as long as the whole suite.
    All,
}

/// What was found before a run starts.
#[derive(Debug, Clone)]
pub struct Preflight {
    /// The stored reference, if its spec still exists.
    pub orphan: Option<Orphan>,
    /// The tools, or why one of them cannot be used.
    pub tools: Result<Tools>,
    /// The tasks whose stored evidence says that they added tests.
    pub tasks_with_tests: Vec<TaskId>,
    /// The tasks that have stored evidence, oldest first.
    pub earlier: Vec<EarlierTask>,
    /// The evidence of the tasks that were held, and whose commits are still on the branch.
    pub held: Vec<EvidenceRecord>,
}

/// A task that some run had in progress. With no job for it, that run's state was lost.
#[derive(Debug, Clone)]
pub struct Orphan {
    pub key: ReferenceKey,
    pub touched: BTreeSet<PathBuf>,
    pub head: Option<Head>,
}

/// The agent, git and the sandbox, as a run would use them.
#[derive(Debug, Clone, Default)]
pub struct Tools {
    pub agent: String,
    pub agent_reports_cost: bool,
    pub has_git: bool,
    /// The tracked files with uncommitted changes, if the run commits.
    pub modified: Vec<PathBuf>,
    /// The spec's files that the run's branch lacks, or has in an older form.
    pub spec_files: Vec<PathBuf>,
    pub warnings: Vec<String>,
    /// Why no commit could be made, if a hook says so.
    pub hook_refusal: Option<Error>,
}

pub fn dirty_tree(modified: &[PathBuf]) -> Error {
    let paths = listed(modified.iter().map(|path| path.display()), 10);
    let message = format!("tracked files have uncommitted changes: {paths}");
    let hint = "Commit them, or run with --worktree, --allow-dirty or --no-commit.";
    Error::new(ErrorCode::DirtyTree, message, hint)
}

impl Run {
    /// Keeps those of the `recorded` tasks whose work is still there.
    pub fn recall_earlier(&mut self, spec: &Spec, recorded: impl IntoIterator<Item = EarlierTask>) {
        self.earlier.clear();
        for done in recorded {
            let is_committed =
                self.held_task(&done.id).is_some() || self.settled_parents.contains(&done.id);
            if is_committed || spec.task(&done.id).is_some_and(is_ticked) {
                self.remember(done);
            }
        }
    }

    pub(super) fn preflight_request(&self) -> PreflightRequest {
        let hooks = match self.is_detached || self.options.keep_going {
            _ if self.is_introduced || self.options.no_commit => HookCheck::None,
            true => HookCheck::All,
            false => HookCheck::Message,
        };
        PreflightRequest { options: self.options.clone(), hooks }
    }

    pub(super) fn note_uncommitted(
        &mut self,
        paths: impl IntoIterator<Item = PathBuf>,
        context: &RunContext<'_>,
    ) {
        let managed = ManagedFiles::new(context.settings, &context.spec.source);
        self.uncommitted.extend(paths.into_iter().filter(|path| !managed.contains(path)));
        self.uncommitted.sort();
        self.uncommitted.dedup();
        self.uncommitted.truncate(MAX_UNCOMMITTED);
    }
}

impl RunTransition<'_> {
    pub fn on_checked(&mut self, found: Preflight) -> Result<()> {
        let Preflight { orphan, tools, tasks_with_tests, earlier, held } = found;
        self.run.tasks_with_tests = tasks_with_tests;
        if self.context.spec.runnable().is_ok() {
            self.recall(earlier, held);
        }
        let checked = self.check_spec().and_then(|()| self.adopt(orphan));
        match checked {
            // The adopted job is inspected, and then the preflight is repeated.
            Ok(true) => Ok(()),
            Ok(false) => match self.check_tools(tools) {
                Ok(()) => self.on_started(),
                Err(error) => self.on_error(error),
            },
            Err(error) => self.on_error(error),
        }
    }

    /// The evidence knows what is held even if the state was lost, so no restart lets it through.
    fn recall(&mut self, earlier: Vec<EarlierTask>, held: Vec<EvidenceRecord>) {
        let (run, spec) = (&mut self.run, self.context.spec);
        let is_open = |it: &EvidenceRecord| {
            spec.task(&it.id).is_some_and(|it| !it.is_struck && !is_ticked(it))
        };
        run.held = held.into_iter().filter(is_open).map(HeldTask::new).collect();
        run.set_aside.retain(|it| it.is_open_in(spec));
        run.recall_earlier(spec, earlier);
    }

    fn check_spec(&self) -> Result<()> {
        self.context.spec.runnable()?;
        self.context.spec.ready()?;
        // Only now does the spec have the ticks of a worktree or of a remote, and the user's edits.
        let was_elsewhere = self.run.worktree.is_some() || self.run.options.sync.is_some();
        match was_elsewhere && !self.run.is_introduced {
            true => self.run.options.check_against(self.context.spec, &self.run.passed_tasks()),
            false => Ok(()),
        }
    }

    /// Makes a job for the orphan's work, and says whether it did.
    fn adopt(&mut self, orphan: Option<Orphan>) -> Result<bool> {
        let Some(Orphan { key, touched, head }) =
            orphan.filter(|_| self.run.current_job().is_none())
        else {
            return Ok(false);
        };
        let ReferenceKey { location, task, half } = key;
        if location != self.run.location {
            let spec = location.name;
            let message =
                format!("task {task} of {spec} is in progress, with its work in the tree");
            return Err(Error::conflict(message, format!("Run {spec} first.")));
        }
        let Some(task) = self.context.spec.task(&task) else { return Ok(false) };
        if !self.run.is_on_own_branch {
            self.run.head = head.or(self.run.head.take());
        }
        let stage = Stage::Inspect(CallEnd::Interrupted);
        let job = self.new_job(task);
        self.run.jobs.push(Job {
            stage,
            half,
            touched,
            has_reference: true,
            was_halted: true,
            ..job
        });
        self.run.has_begun = true;
        self.log(
            LogType::Notice,
            &task.id,
            "An earlier run left this task in progress; it continues",
        );
        Ok(true)
    }

    fn check_tools(&mut self, tools: Result<Tools>) -> Result<()> {
        if self.run.jobs.is_empty() && self.run.schedule(self.context.spec).next().is_none() {
            // No task's commit will take along the edits that were carried over.
            if let Some(tools) = tools.ok().filter(|_| self.run.worktree.is_some()) {
                self.run.must_commit_spec |= !tools.spec_files.is_empty();
                self.run.spec_files.extend(tools.spec_files);
            }
            return Ok(());
        }
        let mut tools = tools?;
        self.run.spec_files.extend(std::mem::take(&mut tools.spec_files));
        if self.run.options.has_lanes() && !tools.has_git {
            let hint = "Run `git init` and commit the project, or leave it out.";
            return Err(Error::new(ErrorCode::Git, "--jobs needs a git repository", hint));
        }
        let is_a_jobs = |path: &PathBuf| {
            self.run.jobs.iter().any(|job| job.is_in_checkout() && job.touched.contains(path))
        };
        tools.modified.retain(|path| !is_a_jobs(path));
        self.run.uncommitted.clear();
        self.run.note_uncommitted(std::mem::take(&mut tools.modified), self.context);
        // What lies in a worktree of ours is no work of the user's.
        let is_allowed =
            self.run.has_begun || self.run.options.allow_dirty || self.run.worktree.is_some();
        if !self.run.uncommitted.is_empty() && !is_allowed {
            return Err(dirty_tree(&self.run.uncommitted));
        }
        if let Some(refusal) = tools.hook_refusal.take() {
            // The cure is an edit to the configuration, which must not then count as a dirty tree.
            self.run.has_begun = true;
            return Err(refusal);
        }
        if !self.run.is_introduced {
            self.describe_tools(&tools);
            self.show_spec_warnings();
        }
        Ok(())
    }

    fn describe_tools(&mut self, tools: &Tools) {
        self.notice(&format!("Agent: {}", tools.agent));
        tools.warnings.iter().for_each(|warning| self.notice(warning));
        let budget = self.run.options.budget.or(&self.context.settings.budget);
        if budget.max_cost_usd.is_some() && !tools.agent_reports_cost {
            self.notice(&format!(
                "Warning: {} reports no cost, so budget.max_cost_usd has no effect; use \
                 max_tokens or max_time",
                tools.agent
            ));
        }
        match (self.run.own_branch(), &self.run.worktree) {
            (Some(branch), Some(folder)) => {
                self.notice(&format!("Branch: {branch}, in {}", folder.display()))
            }
            (Some(branch), None) => self.notice(&format!("Branch: {branch}")),
            (None, _) if self.run.head == Some(Head::Detached) && !self.run.options.no_commit => {
                self.notice("Warning: HEAD is detached, so the commits will be on no branch");
            }
            (None, _) => {}
        }
        let is_read =
            |path: &&PathBuf| self.context.spec.source.files().any(|it| it.path == **path);
        let others = self.run.spec_files.iter().filter(|path| !is_read(path));
        let others = listed(others.map(|path| path.display()), 10);
        if !others.is_empty() {
            self.notice(&format!("The spec's other files will be committed with it: {others}"));
        }
        if self.run.options.has_lanes() && !self.run.uncommitted.is_empty() {
            self.notice(
                "Warning: the lanes start from the last commit, without your uncommitted changes",
            );
        }
        let spec = self.context.spec;
        let schedule = self.run.schedule(spec);
        let own = schedule.open().flat_map(|task| &task.validation_commands);
        let commands = listed(
            spec.validation_commands.iter().chain(own).map(|it| format!("`{}`", one_line(it, 80))),
            5,
        );
        if !commands.is_empty() && self.context.settings.gate.plan_checks {
            self.notice(&format!("The plan's validation commands will run as checks: {commands}"));
        }
        if !tools.has_git {
            self.notice("This is not a git repository, so nothing is committed");
        }
    }

    fn show_spec_warnings(&mut self) {
        let diagnostics = self.context.spec.diagnostics.iter();
        let warnings: Vec<_> = diagnostics.filter(|it| it.severity == Level::Warning).collect();
        for it in warnings.iter().take(MAX_WARNINGS_SHOWN) {
            self.notice(&format!("Warning: {}:{}: {}", it.file.display(), it.line, it.message));
        }
        if warnings.len() > MAX_WARNINGS_SHOWN {
            self.notice(&format!(
                "`specorch check` shows all {}",
                counted(warnings.len(), "warning")
            ));
        }
    }

    fn on_started(&mut self) -> Result<()> {
        (self.run.phase, self.run.must_publish) = (Phase::Running, true);
        self.run.sync.note_change();
        self.run.blocked_in_a_row = 0;
        self.announce_start();
        // The options may have changed since an untouched job was selected.
        self.run.jobs.retain(|job| !job.is_untouched());
        let resumed = self.run.jobs.iter().take(if self.run.has_lanes() { usize::MAX } else { 1 });
        for id in resumed.map(|job| job.id.clone()).collect::<Vec<_>>() {
            self.tell_job(&id, JobInput::Restarted)?;
        }
        self.select()
    }

    fn announce_start(&mut self) {
        let schedule = self.run.schedule(self.context.spec);
        let of_kind = |kind: TaskKind| -> Vec<TaskId> {
            schedule.open().filter(|task| task.kind == kind).map(|task| task.id.clone()).collect()
        };
        let (checkpoints, manual) = (of_kind(TaskKind::Checkpoint), of_kind(TaskKind::Manual));
        let (spec, open) = (self.run.current_spec.clone(), schedule.open().count());
        let message = format!("Running {spec}: {} to do", counted(open, "task"));
        let details = EventDetails::ExecutionStarted {
            spec,
            run_id: Some(self.run.run_id.to_string()),
            open,
            checkpoints: checkpoints.clone(),
            manual_tasks: manual.clone(),
        };
        self.announcements.push(Announcement::new(&message, details));
        if std::mem::replace(&mut self.run.is_introduced, true) {
            return;
        }

        let at_checkpoints = match self.run.options.ask_at(self.context.settings) > Severity::Medium
        {
            true => "will pass on green tests",
            false => "will wait for you (--unattended passes them on green)",
        };
        let at_manual = match self.run.options.unattended {
            true => "will be left open for you",
            false => "will wait for you",
        };
        let kinds =
            [(checkpoints, "checkpoint", at_checkpoints), (manual, "manual task", at_manual)];
        for (ids, noun, what) in kinds.into_iter().filter(|(ids, ..)| !ids.is_empty()) {
            let tasks = listed(ids.iter().map(|id| format!("task {id}")), 20);
            self.notice(&format!("{} {what}: {tasks}", counted(ids.len(), noun)));
        }
    }
}
