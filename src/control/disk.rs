//! Answers that come from a project's files alone. They take no lock and change nothing.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::adapters::layout::Layout;
use crate::adapters::lock::ProjectLock;
use crate::adapters::run_files::{self, STATE_FILE};
use crate::adapters::state_dir::{StateDir, Stored};
use crate::adapters::{prompts, spec_files};
use crate::domain::error::Result;
use crate::domain::prompt::TaskPrompt;
use crate::domain::report::Report;
use crate::domain::run::{Feedback, Halt, Motion, Run, RunOptions};
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::spec::{Spec, SpecLocation, Task, TaskKind};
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

fn open_run(layout: &Layout) -> Result<Option<Run>> {
    Ok(match StateDir::new(layout.clone()).peek_json(STATE_FILE)? {
        Stored::Found(run) => Some(run),
        Stored::Missing | Stored::Corrupt { .. } => None,
    })
}

fn latest_run(layout: &Layout) -> Result<Option<Run>> {
    open_run(layout)?.map_or_else(
        || run_files::last_completed(&StateDir::new(layout.clone())),
        |run| Ok(Some(run)),
    )
}

/// The spec that `wanted` names; by default, that of `run`, if it is still there.
fn locate(layout: &Layout, wanted: Option<&str>, run: Option<&Run>) -> Result<SpecLocation> {
    match run.filter(|run| {
        wanted.is_none() && layout.main_checkout().join(&run.location.tasks_file).exists()
    }) {
        Some(run) => Ok(run.location.clone()),
        None => spec_files::find(&layout.main_checkout(), wanted),
    }
}

/// The spec that `wanted` names; by default, that of the open run, or the only one with open tasks.
pub fn spec(layout: &Layout, wanted: Option<&str>) -> Result<Spec> {
    spec_files::read(
        &layout.main_checkout(),
        &locate(layout, wanted, open_run(layout).ok().flatten().as_ref())?,
    )
}

pub fn status(layout: &Layout, wanted: Option<&str>) -> Result<Status> {
    let run = latest_run(layout)?;
    let location = match (wanted, &run) {
        // An attempt may have ruined the task file, and the decision about that must still show.
        (None, Some(run)) if run.pending_decision().is_some() => run.location.clone(),
        _ => match locate(layout, wanted, run.as_ref()) {
            Err(_) if wanted.is_none() => return Ok(Status::default()),
            location => location?,
        },
    };
    let spec = spec_files::read(&layout.main_checkout(), &location);
    let Some(mut run) = run.filter(|run| run.location == location) else {
        return Ok(Status::of_spec(&spec?));
    };
    let spec = if run.pending_decision().is_some() { spec.unwrap_or_default() } else { spec? };
    if run.halt().is_none() && !ProjectLock::is_held(layout) {
        run.motion = Motion::Halted(Halt::Interrupted);
    }
    Ok(Status::of_run(&run, &spec))
}

pub fn report(layout: &Layout, wanted: Option<&str>) -> Result<Report> {
    let location = locate(layout, wanted, latest_run(layout)?.as_ref())?;
    let ticks = run_files::ticks(&StateDir::new(layout.clone()), &location)?;
    Ok(Report::new(&spec_files::read(&layout.main_checkout(), &location)?, &ticks))
}

pub async fn plan(
    layout: &Layout,
    config_file: Option<&Path>,
    options: &RunOptions,
) -> Result<Plan> {
    let project = super::setup::open(layout, config_file).await?;
    let spec = spec(layout, options.spec.as_deref())?;
    spec.runnable()?;
    let run = open_run(layout)?.filter(|run| run.location == spec.source.location);
    let skipped = run.as_ref().map_or(&[][..], |run| &run.skipped_tasks);
    options.check_against(&spec, skipped)?;
    let order = Schedule::new(&spec, Selection { skipped, ..options.selection() }).order();

    let prompt = |task: &&Task| -> Result<String> {
        let job = run.as_ref().and_then(|run| run.job.as_ref()).filter(|job| job.task == task.id);
        let task_prompt = TaskPrompt {
            spec: &spec,
            task,
            half: job.map_or_else(|| options.first_half(task), |job| job.half),
        };
        let feedback = job.map_or_else(Feedback::default, |job| job.feedback.clone());
        let (template, steering) = (
            prompts::template(&layout.main_checkout(), task_prompt.role())?,
            prompts::steering(&layout.main_checkout())?,
        );
        let prompt =
            task_prompt.work(&template, &steering, &project.test_runner.commands(), &feedback);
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
