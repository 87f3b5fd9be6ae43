//! The options of a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::domain::branch::Branch;
use crate::domain::budget::RunBudget;
use crate::domain::decision::Severity;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::gate::TddHalf;
use crate::domain::lane::MAX_JOBS;
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::secrets::url_passwords;
use crate::domain::settings::{AgentKind, RunSettings, Settings};
use crate::domain::spec::{Spec, Task, TaskId, TaskKind};
use crate::domain::text::{one_line, shell_word};

/// Which spec to run, and how. The default runs the only spec with open tasks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunOptions {
    /// The spec's name, folder or task file. Over HTTP, only its name.
    pub spec: Option<String>,
    /// Run only this task and its children.
    pub task: Option<TaskId>,
    /// Run optional tasks too.
    pub include_optional: bool,
    /// Ask only from high severity up, and leave manual tasks for the end.
    pub unattended: bool,
    /// Split each code task in two: failing tests, and then the code.
    pub tdd: bool,
    /// Make no commits.
    pub no_commit: bool,
    /// Start although tracked files have uncommitted changes.
    pub allow_dirty: bool,
    /// Start although tests fail, and block only new failures.
    pub allow_red_baseline: bool,
    /// Use this kind of agent in place of the configured one.
    pub agent: Option<AgentKind>,
    /// Commit on a branch of the run's own: `true` for `specorch/SPEC`, or a name.
    #[serde(skip_serializing_if = "is_default")]
    pub branch: Branch,
    /// Work on that branch in a worktree, and leave the user's checkout alone.
    #[serde(skip_serializing_if = "is_default")]
    pub worktree: bool,
    /// Push that branch, and open or update its pull request.
    #[serde(skip_serializing_if = "is_default")]
    pub pr: bool,
    /// Keep that branch, the state and a lease on this git remote. Over HTTP, only a remote's name.
    #[serde(skip_serializing_if = "is_default")]
    pub sync: Option<String>,
    /// Set a blocked task aside, or hold one that needs a yes, and go on with the others.
    #[serde(skip_serializing_if = "is_default")]
    pub keep_going: bool,
    /// Short for `unattended`, `keep_going` and `worktree`.
    #[serde(skip_serializing_if = "is_default")]
    pub overnight: bool,
    /// End after this task.
    #[serde(skip_serializing_if = "is_default")]
    pub until: Option<TaskId>,
    /// Work on up to this many tasks at once, each in a worktree. The default is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub jobs: Option<u32>,
    /// What the run may use.
    #[serde(skip_serializing_if = "is_default")]
    pub budget: RunBudget,
}

/// A service of an earlier release refuses an option that it does not know.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Spec {
    /// The task with this id, or an error that says there is none.
    pub(crate) fn known_task(&self, id: &TaskId) -> Result<&Task> {
        self.task(id).ok_or_else(|| {
            let id = one_line(id.as_str(), 80);
            let message = format!("{} has no task {id}", self.feature_name);
            let hint = "`specorch check` lists the tasks and their ids.";
            Error::new(ErrorCode::NotFound, message, hint)
        })
    }
}

impl RunOptions {
    /// The default options for the spec with this name, folder or task file.
    pub fn for_spec(spec: impl Into<String>) -> Self {
        Self { spec: Some(spec.into()), ..Self::default() }
    }

    /// These options together with those of `[run]`, and with what they imply.
    pub(crate) fn with_settings(self, settings: &RunSettings) -> Self {
        // Without commits there is nothing for a configured branch to hold.
        let place = if self.no_commit { &RunSettings::default() } else { settings };
        let overnight = self.overnight || settings.overnight;
        let worktree = self.worktree || place.worktree || self.overnight || place.overnight;
        let pr = self.pr || place.pr;
        let until = settings.until.as_deref().filter(|_| self.task.is_none()).map(TaskId::from);
        let sync = self.sync.or_else(|| place.sync.clone());
        let implied = if worktree || pr || sync.is_some() { Branch::Own } else { Branch::Current };
        Self {
            branch: self.branch.or(&place.branch).or(&implied),
            worktree,
            pr,
            sync,
            unattended: self.unattended || settings.unattended || overnight,
            keep_going: self.keep_going || settings.keep_going || overnight,
            overnight: false,
            until: self.until.or(until),
            jobs: self.jobs.or(place.jobs),
            include_optional: self.include_optional || settings.include_optional,
            tdd: self.tdd || settings.tdd,
            ..self
        }
    }

    /// The command that runs `spec` in the same way again.
    pub(crate) fn command_line(&self, spec: &str) -> String {
        let is_overnight = self.unattended && self.keep_going && self.worktree;
        let implies_branch = self.worktree || self.pr || self.sync.is_some();
        let flags = [
            ("--overnight", is_overnight),
            ("--unattended", self.unattended && !is_overnight),
            ("--keep-going", self.keep_going && !is_overnight),
            ("--worktree", self.worktree && !is_overnight),
            ("--branch", self.branch == Branch::Own && !implies_branch),
            ("--pr", self.pr),
            ("--include-optional", self.include_optional),
            ("--tdd", self.tdd),
        ];
        let mut words = vec!["specorch run".to_owned(), shell_word(spec)];
        words.extend(flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.to_string()));
        if let Branch::Named(name) = &self.branch {
            words.push(format!("--branch={}", shell_word(name)));
        }
        words.extend(self.sync.iter().map(|remote| format!("--sync={}", shell_word(remote))));
        words.extend(self.has_lanes().then(|| format!("--jobs={}", self.lanes())));
        words.extend(json!(self.agent).as_str().map(|kind| format!("--agent={kind}")));
        words.extend(self.task.iter().map(|id| format!("--task={}", shell_word(id.as_str()))));
        words.extend(self.until.iter().map(|id| format!("--until={}", shell_word(id.as_str()))));
        words.extend(self.budget.flags());
        words.join(" ")
    }

    /// How many tasks may be worked on at once.
    pub(crate) fn lanes(&self) -> u32 {
        self.jobs.unwrap_or(1)
    }

    pub(crate) fn has_lanes(&self) -> bool {
        self.lanes() > 1
    }

    /// Refuses options that no run could follow.
    pub(crate) fn check(&self) -> Result<()> {
        let (message, hint) = if !(1..=MAX_JOBS).contains(&self.lanes()) {
            (
                format!("jobs must be between 1 and {MAX_JOBS}"),
                "Leave it out for one task at a time.",
            )
        } else if self.has_lanes() && self.no_commit {
            (
                "--jobs needs commits, from which each task starts".to_owned(),
                "Leave out --no-commit, or finish the run that has it first.",
            )
        } else if self.sync.as_ref().is_some_and(|remote| url_passwords(remote).next().is_some()) {
            (
                "--sync would keep the password in its URL in the state and the logs".to_owned(),
                "Give the name of a remote with that URL.",
            )
        } else if !self.budget.is_positive() {
            ("a budget must be more than 0".to_owned(), "Leave it out for the one in the settings.")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorCode::InvalidRequest, message, hint))
    }

    pub(crate) fn selection(&self) -> Selection<'_> {
        Selection {
            only: self.task.as_ref(),
            until: self.until.as_ref(),
            include_optional: self.include_optional,
            ..Selection::default()
        }
    }

    /// The severity from which a person is asked.
    pub(crate) fn ask_at(&self, settings: &Settings) -> Severity {
        let configured = settings.decisions.ask_at;
        if self.unattended { configured.max(Severity::High) } else { configured }
    }

    /// The part of `task` that its first attempt is for.
    pub(crate) fn first_half(&self, task: &Task) -> TddHalf {
        let is_split = self.tdd
            && task.kind == TaskKind::Code
            && task.tdd_part.is_none()
            && !is_documentation(task);
        if is_split { TddHalf::Red } else { TddHalf::Whole }
    }

    /// Refuses a task that the spec lacks, and a `task` that depends on an open one outside it.
    pub(crate) fn check_against(&self, spec: &Spec, passed: &[TaskId]) -> Result<()> {
        self.until.iter().try_for_each(|last| spec.known_task(last).map(drop))?;
        let Some(only) = &self.task else { return Ok(()) };
        spec.known_task(only)?;
        let selection = Selection { skipped: passed, until: None, ..self.selection() };
        match Schedule::new(spec, selection).first_unreachable() {
            None => Ok(()),
            Some((task, dependency)) => {
                let message =
                    format!("task {} depends on task {}, which is open", task.id, dependency.id);
                Err(Error::new(
                    ErrorCode::InvalidRequest,
                    message,
                    "Run that one first, or leave out --task.",
                ))
            }
        }
    }
}

/// A documentation task has no failing test to write first.
fn is_documentation(task: &Task) -> bool {
    let title = task.description.to_lowercase();
    let mut words =
        title.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).take(3);
    words.any(|word| ["readme", "docs", "documentation", "changelog"].contains(&word))
}
