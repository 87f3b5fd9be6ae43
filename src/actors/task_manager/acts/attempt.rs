//! An attempt: opening it, calling the agent, and putting things right afterwards.

use std::collections::BTreeSet;

use super::{Performer, Reference};
use crate::actors::agent_calls::Said;
use crate::actors::guard::{self, Before};
use crate::actors::parser::{self, ParserMessage};
use crate::actors::team::{QUICK, SLOW, ask};
use crate::actors::test_runner::{BaselineRequest, Freshness, TestRunnerMessage};
use crate::adapters::files::AsideKind;
use crate::adapters::prompts;
use crate::adapters::state_dir::Stored;
use crate::domain::agent::last_json_object;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::gate::{Baseline, TddHalf};
use crate::domain::prompt::TaskPrompt;
use crate::domain::run::{CallEnd, FORMAT_VERSION, Job, Outcome, UndoTarget, known_task};
use crate::domain::spec::{SpecEdit, TaskId, TaskStatus};
use crate::domain::text::one_line;

impl Performer<'_> {
    pub(super) async fn begin(&self, job: &Job) -> Result<Outcome> {
        let project = self.project();
        let before_red = match Reference::read(project)? {
            Stored::Corrupt { .. } => return Ok(Outcome::ReferenceLost),
            Stored::Found(kept)
                if kept.is_for(self.run, job)
                    && project.workspace.verify(&kept.files).await.is_ok() =>
            {
                return self.open_attempt(job, kept).await;
            }
            Stored::Found(red) => {
                (job.half == TddHalf::Green && red.task == job.task).then_some(red.files)
            }
            Stored::Missing => None,
        };
        let tests = self.baseline().await?;
        self.mark_in_progress(&job.task).await?;
        let attempt = Before::now(self.team, &self.run.location).await?;
        let (task, half, touched) = (job.task.clone(), job.half, job.touched.clone());
        Reference {
            version: FORMAT_VERSION,
            task,
            half,
            files: attempt.files.clone(),
            tests,
            attempt,
            touched,
            before_red,
            judged: None,
            at_rest: None,
            persons: BTreeSet::new(),
        }
        .write(project)?;
        Ok(Outcome::Done)
    }

    async fn baseline(&self) -> Result<Baseline> {
        let run = self.run;
        let request = BaselineRequest {
            freshness: if run.is_baseline_current { Freshness::Reuse } else { Freshness::Rerun },
            tolerate_red: run.options.allow_red_baseline || run.has_accepted_work,
            tdd: run.options.tdd,
        };
        ask(&self.team.test_runner, SLOW, |reply| {
            TestRunnerMessage::Baseline(request, self.cancel.clone(), reply)
        })
        .await
    }

    pub(super) async fn open_attempt(&self, job: &Job, reference: Reference) -> Result<Outcome> {
        self.mark_in_progress(&job.task).await?;
        let attempt = Before::now(self.team, &self.run.location).await?;
        Reference { attempt, touched: job.touched.clone(), ..reference }.write(self.project())?;
        Ok(Outcome::Done)
    }

    /// Leaves this task alone in progress, unless a person has ticked it meanwhile.
    pub(super) async fn mark_in_progress(&self, task: &TaskId) -> Result<()> {
        let spec = self.spec().await?;
        spec.runnable()?;
        let is_marked = |status| matches!(status, TaskStatus::Queued | TaskStatus::InProgress);
        let leftovers =
            spec.tasks.iter().filter(|other| other.id != *task && is_marked(other.status));
        let mut steps = vec![
            leftovers.map(|other| (other.id.clone(), TaskStatus::NotStarted)).collect::<Vec<_>>(),
        ];
        let ahead: &[TaskStatus] = match spec.task(task).map(|task| task.status) {
            Some(TaskStatus::NotStarted) => &[TaskStatus::Queued, TaskStatus::InProgress],
            Some(TaskStatus::Queued) => &[TaskStatus::InProgress],
            _ => &[],
        };
        drop(spec);
        steps.extend(ahead.iter().map(|status| vec![(task.clone(), *status)]));
        for markers in steps.iter().filter(|markers| !markers.is_empty()) {
            parser::mark(self.team, &self.run.location, markers).await?;
        }
        Ok(())
    }

    pub(super) async fn call_agent(&self, job: &Job) -> Result<Outcome> {
        let (project, spec) = (self.project(), self.spec().await?);
        let task_prompt =
            TaskPrompt { spec: &spec, task: known_task(&spec, &job.task)?, half: job.half };
        let template = prompts::template(&project.checkout, task_prompt.role())?;
        let steering = prompts::steering(&project.checkout)?;
        let prompt =
            task_prompt.work(&template, &steering, &project.test_runner.commands(), &job.feedback);
        Ok(match self.errand(job).call(self.team, task_prompt.role(), &prompt).await? {
            Said::Failed(failure) => {
                Outcome::Called { end: CallEnd::Failed(failure), report: String::new() }
            }
            Said::Finished { message, denial } => {
                let end = reason_for_a_person(&message).map(CallEnd::NeedsPerson);
                Outcome::Called {
                    end: denial.map(CallEnd::Denied).or(end).unwrap_or(CallEnd::Finished),
                    report: message,
                }
            }
        })
    }

    pub(super) async fn inspect(&self, reference: &Reference) -> Result<Outcome> {
        reference
            .attempt
            .inspect(self.team, |path| self.project().is_protected(path))
            .await
            .map(Outcome::Inspected)
    }

    pub(super) async fn undo(&self, reference: &Reference, target: &UndoTarget) -> Result<Outcome> {
        Ok(Outcome::Undone(match target {
            UndoTarget::Files(paths) => {
                guard::undo(self.team, &reference.files, paths, AsideKind::Undone).await?
            }
            UndoTarget::Tests(paths) => {
                let put_back = |reply| TestRunnerMessage::PutBack {
                    before: reference.files.clone(),
                    paths: paths.clone(),
                    reply,
                };
                Some(guard::undone_sentence(
                    paths,
                    &ask(&self.team.test_runner, SLOW, put_back).await?,
                ))
            }
            UndoTarget::Spec => reference.attempt.restore_spec(self.team).await?,
        }))
    }

    pub(super) async fn correct(&self, job: &Job, edit: Option<&SpecEdit>) -> Result<Outcome> {
        let location = &self.run.location;
        parser::clear_markers(self.team, location).await?;
        let Some(edit) = edit else { return Ok(Outcome::Corrected { is_edit_applied: false }) };
        let applied = ask(&self.team.parser, QUICK, |reply| {
            ParserMessage::Correct(location.clone(), edit.clone(), reply)
        })
        .await;
        match applied {
            // A person may have edited that very passage while the correction waited.
            Err(error) if error.code != ErrorCode::Io => {
                self.team.reporter.notice(&format!(
                    "The correction of task {} no longer fits the spec: {error}",
                    job.task
                ));
                Ok(Outcome::Corrected { is_edit_applied: false })
            }
            applied => applied.map(|()| Outcome::Corrected { is_edit_applied: true }),
        }
    }
}

/// The reason that the agent gives, if its answer is that it needs a person.
fn reason_for_a_person(message: &str) -> Option<String> {
    let answer = last_json_object(message).filter(|answer| answer["outcome"] == "needs_person")?;
    Some(one_line(answer["reason"].as_str().unwrap_or("it gave no reason"), 1_000))
}
