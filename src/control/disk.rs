//! Answers that come from a project's files alone. They take no lock and change nothing.

use std::path::Path;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::adapters::branches::Branches;
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::adapters::lock::ProjectLock;
use crate::adapters::reports::{ProjectRecords, SummaryScope};
use crate::adapters::run_files;
use crate::adapters::state_dir::StateDir;
use crate::adapters::{prompts, spec_files};
use crate::domain::error::{ErrorCode, Result};
use crate::domain::id::RunId;
use crate::domain::job::Feedback;
use crate::domain::options::RunOptions;
use crate::domain::prompt::TaskPrompt;
use crate::domain::queue::RunQueue;
use crate::domain::report::{Report, Summary, follow_tasks};
use crate::domain::run::{Halt, Mode, Phase, Run};
use crate::domain::schedule::{DependencyPlan, Schedule, Selection};
use crate::domain::settings::RunSettings;
use crate::domain::spec::{Spec, SpecLocation, Task, TaskId, TaskKind};
use crate::domain::status::Status;

/// What a run would do.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Plan {
    pub spec: String,
    /// The tasks, in the order in which they would run.
    pub order: Vec<Task>,
    /// The prompt of the first of them that goes to the agent.
    pub prompt: Option<String>,
}

/// Which of a spec's open tasks could run side by side.
pub struct Waves {
    pub tasks: Vec<Vec<TaskId>>,
    pub basis: WaveBasis,
}

pub enum WaveBasis {
    Spec,
    Plan,
    UnusablePlan(String),
    /// The spec says too little, and no run has asked the agent yet.
    Unplanned,
}

pub fn waves(layout: &Layout, settings: &RunSettings, spec: &Spec) -> Result<Waves> {
    let options = RunOptions::default().with_settings(settings);
    let needs_plan = Schedule::new(spec, options.selection()).needs_plan();
    let plan = run_files::stored_plan(&StateDir::new(layout.clone()), spec)?.filter(|_| needs_plan);
    let basis = match plan.as_ref().map(DependencyPlan::fault) {
        None if needs_plan => WaveBasis::Unplanned,
        None => WaveBasis::Spec,
        Some(None) => WaveBasis::Plan,
        Some(Some(fault)) => WaveBasis::UnusablePlan(fault.to_owned()),
    };
    let selection = Selection { plan: plan.as_ref(), ..options.selection() };
    Ok(Waves { tasks: Schedule::new(spec, selection).waves(), basis })
}

pub(super) fn queue(layout: &Layout) -> Result<RunQueue> {
    run_files::peek(&StateDir::new(layout.clone()))
}

fn open_run(layout: &Layout) -> Result<Option<Run>> {
    Ok(queue(layout)?.open_run().cloned())
}

fn dir_of(layout: &Layout, location: &SpecLocation) -> Result<CheckoutDir> {
    Branches::new(StateDir::new(layout.clone())).dir_to_read(location)
}

/// A spec with its latest run's ticks, which may be in a worktree.
pub fn read_as_run(layout: &Layout, location: &SpecLocation) -> Result<Spec> {
    spec_files::read(&dir_of(layout, location)?, location)
}

/// The spec that `wanted` names; by default, that of `run`, if it is still there.
pub(super) fn locate(
    layout: &Layout,
    wanted: Option<&str>,
    run: Option<&Run>,
) -> Result<SpecLocation> {
    let is_there =
        |at: &SpecLocation| dir_of(layout, at).is_ok_and(|dir| dir.join(&at.tasks_file).exists());
    match run.filter(|run| wanted.is_none() && is_there(&run.location)) {
        Some(run) => Ok(run.location.clone()),
        None => queue(layout)
            .unwrap_or_default()
            .resolve(wanted, spec_files::find(&layout.main_checkout(), wanted)),
    }
}

/// The spec that `wanted` names; by default, that of the open run, or the only one with open tasks.
/// It is the user's own text, where they have one.
pub fn spec(layout: &Layout, wanted: Option<&str>) -> Result<Spec> {
    let location = locate(layout, wanted, open_run(layout).ok().flatten().as_ref())?;
    match spec_files::read(&layout.main_checkout(), &location) {
        Err(error) if error.code == ErrorCode::NotFound => read_as_run(layout, &location),
        users => users,
    }
}

pub fn status(layout: &Layout, wanted: Option<&str>) -> Result<Status> {
    let mut queue = queue(layout)?;
    let waiting = queue.run.as_ref().filter(|run| run.pending_decision().is_some());
    let location = match (wanted, waiting) {
        // An attempt may have ruined the task file, and the decision about that must still show.
        (None, Some(run)) => run.location.clone(),
        _ => match locate(layout, wanted, queue.run.as_ref()) {
            Err(_) if wanted.is_none() => {
                return Ok(queue.with_backlog(Status::default()));
            }
            location => location?,
        },
    };
    let spec = read_as_run(layout, &location);
    let Some(run) = queue.run.as_mut().filter(|run| run.location == location) else {
        return Ok(queue.status_of_other(&spec?));
    };
    let spec = if run.pending_decision().is_some() { spec.unwrap_or_default() } else { spec? };
    run.follow_renumbering(&spec);
    if run.halt().is_none() && !ProjectLock::is_held(layout) {
        run.phase = Phase::Halted(Halt::Interrupted);
    }
    Ok(queue.status(&spec, Mode::Service))
}

/// `live` is the status that the process with the run has just given.
pub fn report(layout: &Layout, wanted: Option<&str>, live: &Status) -> Result<Report> {
    let reports = ProjectRecords::open(layout)?.with_time_of(live);
    let location = locate(layout, wanted, reports.queue().run.as_ref())?;
    reports
        .report(&location, wanted.map_or(SummaryScope::Project, |_| SummaryScope::Spec(&location)))
}

/// The summary of one spec; by default, of all that have lately run or wait for a person.
pub fn summary(layout: &Layout, wanted: Option<&str>, live: &Status) -> Result<Summary> {
    let reports = ProjectRecords::open(layout)?.with_time_of(live);
    let location = wanted.map(|_| locate(layout, wanted, None)).transpose()?;
    reports.summary(location.as_ref().map_or(SummaryScope::Project, SummaryScope::Spec))
}

/// The spec that [`report`] would be about, with its latest run's ticks.
pub fn reported_spec(layout: &Layout, wanted: Option<&str>) -> Result<Spec> {
    read_as_run(layout, &locate(layout, wanted, queue(layout)?.run.as_ref())?)
}

pub async fn plan(
    layout: &Layout,
    config_file: Option<&Path>,
    options: &RunOptions,
) -> Result<Plan> {
    let (project, checkout) = super::setup::open(layout, config_file).await?;
    let options = options.clone().with_settings(&project.settings.run);
    let mut spec = spec(layout, options.spec.as_deref())?;
    let run =
        queue(layout)?.unfinished_runs().find(|run| run.location == spec.source.location).cloned();
    if options.worktree || run.as_ref().is_some_and(|run| run.worktree.is_some()) {
        spec = read_as_run(layout, &spec.source.location)?;
    }
    spec.runnable()?;
    let (location, now) = (spec.source.location.clone(), Timestamp::now());
    let ticks = follow_tasks(&spec, &run_files::ticks(&project.state, &location)?);
    let mut run =
        run.unwrap_or_else(|| Run::new(RunId::new(now, None), location, options.clone(), now));
    run.follow_renumbering(&spec);
    options.check_against(&spec, &run.passed_tasks())?;
    spec.ready()?;
    run.options = options.clone();
    run.recall_earlier(&spec, ticks.iter().filter(|it| !it.is_undone).map(Into::into));
    let (order, view) = (run.schedule(&spec).order(), run.view());
    let prompt = |task: &&Task| -> Result<String> {
        let job = run.current_job().filter(|job| job.task == task.id);
        let task_prompt = TaskPrompt {
            spec: &spec,
            run: &view,
            note: job.and_then(|job| job.feedback.note.as_deref()),
            task,
            half: job.map_or_else(|| options.first_half(task), |job| job.half),
        };
        let feedback = job.map_or_else(Feedback::default, |job| job.feedback.clone());
        let template = prompts::template(&checkout.dir, task_prompt.role())?;
        let (commands, gate) = (checkout.suites.commands(), &project.settings.gate);
        let context = prompts::context(&checkout.dir, &spec, task, commands, gate)?;
        let prompt = task_prompt.work(&template, &context, &feedback);
        Ok(project.redactor.redact(&prompt).into_owned())
    };
    let first =
        order.iter().find(|task| !matches!(task.kind, TaskKind::Manual | TaskKind::Checkpoint));
    let prompt = first.map(prompt).transpose()?;
    Ok(Plan {
        spec: spec.feature_name.clone(),
        order: order.into_iter().cloned().collect(),
        prompt,
    })
}
