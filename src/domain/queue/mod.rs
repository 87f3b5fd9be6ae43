//! The current run and all that waits behind it, as one pure state machine.
//!
//! It is saved as a whole, so a spec that was acknowledged is always either queued or the current
//! run, until that run ends.

mod chore;
mod machine;
mod needs;
mod steering;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::chore::{Chore, ChoreOutcome, Cleaned, KeptWorktree};
pub use self::machine::QueueInput;
pub use self::steering::TaskCommand;
use super::error::{Error, Result};
use super::options::RunOptions;
use super::run::Command;
use super::run::{Halt, Mode, Run};
use super::spec::{Spec, SpecLocation};
use super::status::{RunState, Status};

/// A project's runs.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RunQueue {
    /// The current run, or else the last one.
    pub run: Option<Run>,
    pub backlog: Backlog,
    /// Only a service, or a process that was asked to run something, works through the backlog.
    pub is_active: bool,
    /// The process is about to end, so nothing more starts.
    pub is_closing: bool,
}

/// What waits behind the current run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Backlog {
    pub runs: Vec<QueuedRun>,
    pub drafts: Vec<Draft>,
    /// It comes before all else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chore: Option<Chore>,
    /// A person paused or stopped the last run too late for that run itself to hold.
    pub is_paused: bool,
    /// The runs that gave way to another before they were over; one for each spec.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parked: Vec<Run>,
    /// The runs that had their turn and could not start; one for each spec.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unstarted: Vec<UnstartedRun>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnstartedRun {
    pub location: SpecLocation,
    pub options: RunOptions,
    pub error: Error,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueuedRun {
    pub location: SpecLocation,
    pub options: RunOptions,
    /// The run as it was, if it gave way to another. It keeps its skips and what it has used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspended: Option<Box<Run>>,
}

/// A spec for the agent to write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Draft {
    pub name: String,
    pub description: String,
    /// How to run it once it is written, if it is to be run.
    pub then_run: Option<RunOptions>,
}

impl RunQueue {
    /// The run that is not over yet.
    pub fn open_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| !run.is_over())
    }

    pub fn is_running(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.halt().is_none())
    }

    /// Whether the run is moments away from its halt, with no push still to make.
    pub fn is_halting(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.is_halting() && !run.is_publishing())
    }

    /// The chore to do now.
    pub fn next_chore(&self) -> Option<&Chore> {
        self.backlog.chore.as_ref().filter(|_| !self.is_closing)
    }

    /// The runs that are not over: the current one, and those that gave way to another.
    pub fn unfinished_runs(&self) -> impl Iterator<Item = &Run> {
        let suspended = self.backlog.runs.iter().filter_map(|queued| queued.suspended.as_deref());
        self.open_run().into_iter().chain(suspended).chain(&self.backlog.parked)
    }

    /// The run of a spec that is not over, or else the last run, if it was of that spec.
    pub fn run_of(&self, location: &SpecLocation) -> Option<&Run> {
        self.unfinished_runs().chain(&self.run).find(|run| run.location == *location)
    }

    /// The specs that it has a run of, over or not.
    pub fn specs(&self) -> impl Iterator<Item = &SpecLocation> {
        let runs = self.unfinished_runs().chain(&self.run).map(|run| &run.location);
        runs.chain(self.backlog.unstarted.iter().map(|run| &run.location))
    }

    /// The spec that was `found` for a name, unless only a run has that very name: its spec may
    /// have been given by a path.
    pub fn resolve(&self, name: Option<&str>, found: Result<SpecLocation>) -> Result<SpecLocation> {
        // A run goes on in the format that it began in, which its tasks' ids come from.
        let found = found.map(|found| {
            let is_same = |it: &&SpecLocation| {
                it.tasks_file == found.tasks_file
                    && (it.name == found.name || it.dialect != found.dialect)
            };
            self.unfinished_runs().map(|run| &run.location).find(is_same).cloned().unwrap_or(found)
        });
        let is_named = |location: &&SpecLocation| Some(location.name.as_str()) == name;
        match self.specs().find(is_named) {
            Some(known) if !found.as_ref().is_ok_and(|it| is_named(&it)) => Ok(known.clone()),
            _ => found,
        }
    }

    /// Whether it waits for a `resume`.
    pub fn is_paused(&self, mode: Mode) -> bool {
        self.is_backlog_paused(mode)
            || self.open_run().is_some_and(|run| run.halt() == Some(&Halt::Paused))
    }

    /// A process that does not work through the backlog is not held up by it.
    fn is_backlog_paused(&self, mode: Mode) -> bool {
        self.backlog.is_paused && mode.has_queue()
    }

    /// The spec to draft now. Drafting uses the checkout, so it waits until no run does.
    pub fn next_draft(&self, mode: Mode) -> Option<&Draft> {
        let may_draft =
            mode != Mode::Foreground && self.is_active && !self.is_closing && !self.is_running();
        self.backlog.drafts.first().filter(|_| may_draft)
    }

    /// The status of the current run or the last one, whose spec is `spec`.
    pub fn status(&self, spec: &Spec, mode: Mode) -> Status {
        let status = self.run.as_ref().map(|run| run.status(spec)).unwrap_or_default();
        let is_held = self.is_backlog_paused(mode) && self.open_run().is_none();
        let state = if is_held { RunState::Paused } else { status.state };
        self.with_backlog(Status { state, ..status })
    }

    /// The status of a spec that is not the run's.
    pub fn status_of_other(&self, spec: &Spec) -> Status {
        let run = self.backlog.parked.iter().find(|run| run.location == spec.source.location);
        self.with_backlog(run.map_or_else(|| Status::of_spec(spec), |run| run.status(spec)))
    }

    /// The parked run that `command` is about. A task's id is ambiguous while a run is open.
    pub fn parked_run_for(&self, command: &Command) -> Option<&Run> {
        self.parked_runs_for(command).last()
    }

    pub fn parked_runs_for(&self, command: &Command) -> impl Iterator<Item = &Run> {
        self.backlog.parked.iter().filter(move |run| match command {
            Command::Decide { id, .. } => {
                run.pending_decisions().any(|it| it.id == *id) || run.held_decision(id).is_some()
            }
            Command::Retry { task, .. } | Command::Skip(task) | Command::Accept(task) => {
                let manual = run.manual_tasks().cloned().collect();
                let waits = [run.held_tasks(), run.blocked_tasks(), manual];
                self.open_run().is_none() && waits.concat().contains(task)
            }
            _ => false,
        })
    }

    pub fn with_backlog(&self, status: Status) -> Status {
        let parked = self.backlog.parked.iter().map(|run| run.current_spec.clone());
        let waiting_specs = parked.filter(|spec| status.spec.as_ref() != Some(spec)).collect();
        let unstarted_specs =
            self.backlog.unstarted.iter().map(|it| it.location.name.clone()).collect();
        Status { queue: self.backlog.names(), waiting_specs, unstarted_specs, ..status }
    }
}

impl Backlog {
    /// Whether it has anything that must be saved.
    pub fn has_content(&self) -> bool {
        !self.is_empty() || !self.parked.is_empty() || !self.unstarted.is_empty()
    }

    /// Whether nothing is waiting to start.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.drafts.is_empty() && self.chore.is_none()
    }

    pub fn names(&self) -> Vec<String> {
        let runs = self.runs.iter().map(|run| run.location.name.clone());
        runs.chain(self.drafts.iter().map(|draft| draft.name.clone())).collect()
    }

    fn requeue(&mut self, run: Run) {
        let (location, options) = (run.location.clone(), run.options.clone());
        self.runs.retain(|queued| queued.location != location);
        self.runs.insert(0, QueuedRun { location, options, suspended: Some(run.into()) });
    }

    /// Takes a spec's run out. One that has begun is parked if its tasks wait for a person.
    fn take_runs(&mut self, name: &str) {
        let taken = self.runs.extract_if(.., |queued| queued.location.name == name);
        let begun = taken.filter_map(|queued| queued.suspended).map(|run| *run);
        self.parked.extend(begun.filter(Run::has_something_to_keep));
    }

    /// A spec that is queued already keeps its place, and takes the new options.
    fn add_run(&mut self, location: SpecLocation, options: RunOptions) {
        self.unstarted.retain(|it| it.location != location);
        match self.runs.iter_mut().find(|queued| queued.location == location) {
            Some(queued) => queued.options = options,
            None => self.runs.push(QueuedRun { location, options, suspended: None }),
        }
    }
}
