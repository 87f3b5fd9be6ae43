//! What is on record of single tasks: their diffs, attempts and transcripts. Every call blocks.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::adapters::agents::read_transcript;
use crate::adapters::config;
use crate::adapters::git::{Git, Patches};
use crate::adapters::layout::Layout;
use crate::adapters::process::Launcher;
use crate::adapters::records::{LoggedRuns, open_transcript};
use crate::adapters::reports::ProjectRecords;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::job::Job;
use crate::domain::managed::ManagedFiles;
use crate::domain::report::{EvidenceRecord, Report, TaskReport};
use crate::domain::run::Run;
use crate::domain::settings::Settings;
use crate::domain::spec::{Spec, SpecLocation, Task, TaskId, TaskStatus};
use crate::domain::task_diff::{FilePatch, TaskDiff, WorkState};
use crate::domain::text::listed;
use crate::domain::timeline::Attempt;
use crate::domain::transcript::TranscriptStep;

/// For a diff, and again for a task's transcripts, so that both fit in a line on the socket.
pub const MAX_REPLY_BYTES: usize = 1 << 20;
const MAX_ATTEMPTS: usize = 30;

/// All that is on record of one task, besides its evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskDetail {
    /// The lines under its title in the spec.
    pub instructions: String,
    /// If it is held, the evidence that its tick will have.
    pub held: Option<TaskReport>,
    /// Its change.
    pub diff: Option<TaskDiff>,
    /// Why there is none to show.
    pub diff_error: Option<Error>,
    /// Its latest attempts in any run, oldest first.
    pub attempts: Vec<Attempt>,
    /// The steps of their calls, by the name of each transcript that is still kept.
    pub transcripts: BTreeMap<PathBuf, Vec<TranscriptStep>>,
}

/// What it takes to read a project's records.
#[derive(Clone)]
pub struct Archive {
    pub layout: Layout,
    pub settings: Arc<Settings>,
    pub launcher: Launcher,
}

/// The tasks of one spec.
pub struct TaskRecords<'a> {
    archive: &'a Archive,
    git: Git,
    run: Option<Run>,
    /// Also those of tasks that the spec does not have ticked here.
    landed: Vec<EvidenceRecord>,
    pub spec: Spec,
    pub report: Report,
}

impl Archive {
    pub fn open(layout: &Layout, config_file: Option<&Path>) -> Result<Self> {
        let settings = config::load(layout, config_file)?.settings;
        let launcher = Launcher::new(None, None, config::redactor(&settings));
        Ok(Self { layout: layout.clone(), settings: settings.into(), launcher })
    }

    /// `spec` is by default that of the current run, or else of the last.
    pub fn tasks_of(&self, spec: Option<&str>) -> Result<TaskRecords<'_>> {
        let reports = ProjectRecords::open(&self.layout)?;
        self.tasks_at(
            &reports,
            &super::disk::locate(&self.layout, spec, reports.queue().run.as_ref())?,
        )
    }

    pub fn tasks_at(
        &self,
        reports: &ProjectRecords,
        location: &SpecLocation,
    ) -> Result<TaskRecords<'_>> {
        let spec = reports.spec(location)?;
        Ok(TaskRecords {
            archive: self,
            git: Git::new(self.launcher.clone(), reports.dir_of(location)?.path()),
            run: reports.run_of(&spec, location),
            landed: reports.landed(&spec, location)?,
            report: reports.evidence(&spec, location)?,
            spec,
        })
    }
}

impl TaskRecords<'_> {
    /// Every attempt at the spec's tasks that the log has.
    pub fn attempts(&self) -> Result<Vec<Attempt>> {
        Ok(LoggedRuns::find(&self.archive.layout)?.of_spec(&self.report.spec).all()?.attempts)
    }

    /// `attempts` are those of the whole spec. The diff and the transcripts get `max_bytes` each.
    pub fn detail(
        &self,
        id: &TaskId,
        attempts: &[Attempt],
        max_bytes: usize,
    ) -> Result<TaskDetail> {
        let task = self.spec.known_task(id)?;
        let mut own: Vec<_> = attempts.iter().filter(|it| self.is_at(it, task)).cloned().collect();
        own.drain(..own.len().saturating_sub(MAX_ATTEMPTS));
        let calls: Vec<_> = own.iter().flat_map(|attempt| &attempt.calls).collect();
        let transcripts = calls.iter().filter_map(|call| {
            let output = BufReader::new(open_transcript(&self.archive.layout, &call.transcript)?);
            let steps = read_transcript(call, output, &self.git.root, max_bytes / calls.len());
            Some((call.transcript.clone(), steps))
        });
        let (transcripts, diff) = (transcripts.collect(), self.diff(id, max_bytes));
        let held = self.run.as_ref().and_then(|run| run.held_task(id));
        Ok(TaskDetail {
            instructions: task.instructions(),
            held: held.map(|held| TaskReport::of_held(task, &held.record)),
            diff_error: diff.as_ref().err().cloned(),
            diff: diff.ok(),
            attempts: own,
            transcripts,
        })
    }

    /// The task may have been renumbered or reworded since the attempt.
    fn is_at(&self, attempt: &Attempt, task: &Task) -> bool {
        let (id, title) = (&attempt.task_id, &attempt.title);
        (*id == task.id || *title == task.description)
            && self
                .spec
                .same_task(id, title)
                .map_or(*title == task.description, |it| it.id == task.id)
    }

    pub fn diff(&self, id: &TaskId, max_bytes: usize) -> Result<TaskDiff> {
        let task = self.spec.known_task(id)?;
        let run = self.run.as_ref();
        let job = run.and_then(|run| run.jobs.iter().find(|job| job.task == *id));
        let held = run.and_then(|run| run.held_task(id)?.record.commit.as_ref());
        let aside = run.and_then(|run| run.set_aside_task(id)?.work.as_ref());
        let tick = self.report.tasks.iter().find(|it| it.id == *id);
        let (state, commit) = match (job, tick.and_then(|it| it.commit.clone())) {
            (_, Some(commit)) => (WorkState::Landed, Some(commit)),
            _ if let Some(commit) = held => (WorkState::Held, Some(commit.to_string())),
            (Some(job), _) if job.has_reference => (WorkState::UnderWay, None),
            (Some(Job { work: Some(work), .. }), _) => {
                (WorkState::UnderWay, Some(work.to_string()))
            }
            _ if let Some(work) = aside => (WorkState::SetAside, Some(work.to_string())),
            (None, _) if let Some(record) = self.landed.iter().find(|it| it.id == *id) => {
                (WorkState::Landed, record.commit.as_ref().map(ToString::to_string))
            }
            _ => return Err(self.no_change(task)),
        };
        let mut patches = match (&commit, job) {
            (Some(commit), _) => self.patches_of(commit)?,
            (None, job) => {
                job.map(|job| self.patches_under_way(job)).transpose()?.unwrap_or_default()
            }
        };
        for (_, patch) in &mut patches {
            self.archive.launcher.redactor().redact_in_place(patch);
        }
        let managed = ManagedFiles::new(&self.archive.settings, &self.spec.source);
        let files = FilePatch::arranged(patches, &managed, max_bytes);
        Ok(TaskDiff { spec: self.report.spec.clone(), task_id: id.clone(), state, commit, files })
    }

    fn patches_of(&self, revision: &str) -> Result<Patches> {
        let commit = self.git.commit_of(revision)?.ok_or_else(|| {
            let message = format!("the repository no longer has {revision}");
            let hint = "After a rebase, `specorch verify` finds the tasks' commits again.";
            Error::new(ErrorCode::NotFound, message, hint)
        })?;
        self.git.patches_of(&commit)
    }

    /// A job learns what it has touched only after a call, so a file's age stands in until then.
    fn patches_under_way(&self, job: &Job) -> Result<Patches> {
        let git = job.lane_folder().map_or_else(|| self.git.clone(), |folder| self.git.at(folder));
        let is_own = |path: &Path| {
            let modified = git.root.join(path).symlink_metadata().and_then(|it| it.modified());
            let modified = modified.ok().and_then(|time| Timestamp::try_from(time).ok());
            job.touched.contains(path) || modified.is_none_or(|time| time >= job.started)
        };
        let mut patches = git.uncommitted_patches(is_own)?;
        patches.retain(|(path, _)| is_own(path));
        Ok(patches)
    }

    fn no_change(&self, task: &Task) -> Error {
        let (id, tick) = (&task.id, self.report.tasks.iter().find(|it| it.id == task.id));
        let (message, hint) = match tick {
            Some(tick) => (
                format!("task {id} was not committed, so its change is not kept apart"),
                format!("Its files: {}.", listed(tick.files.iter().map(|it| it.display()), 20)),
            ),
            None if task.status == TaskStatus::Completed => (
                format!("task {id} has no commit of its own"),
                "It closed with its children, or was ticked by hand.".to_owned(),
            ),
            None => (
                format!("task {id} has no work on record"),
                "Any that a person skipped is in .kiro/state/aside.".to_owned(),
            ),
        };
        Error::new(ErrorCode::NotFound, message, hint)
    }
}
