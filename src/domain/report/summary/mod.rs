//! The one summary of what ran: what needs a person, what deserves a look, and the rest.

mod look;
mod outline;

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::look::FlaggedTask;
pub use self::outline::{Entry, Part, PartKind, dollars, duration};
use super::Report;
use crate::domain::agent::Usage;
use crate::domain::evidence::Evidence;
use crate::domain::id::TaskId;
use crate::domain::need::Need;
use crate::domain::status::{RunState, Status, TaskCounts};
use crate::domain::text::{counted, listed, shell_word};
use crate::domain::timeline::Timeline;

const MAX_LISTED: usize = 30;

/// What a person should know of the specs that have lately run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// What only a person can take further, the most pressing first.
    pub needs_you: Vec<Need>,
    /// The ticked tasks that deserve a look: the weakest evidence first, and then the highest risk.
    pub worth_a_look: Vec<FlaggedTask>,
    /// Each spec, with the rest of its tasks.
    pub specs: Vec<SpecOutcome>,
    /// When the first of the runs started that the time and the cost are of.
    pub since: Option<Timestamp>,
    /// Their time at work, in milliseconds.
    pub active_ms: u64,
    /// How often they called an agent.
    pub calls: usize,
    /// What those calls used.
    pub usage: Usage,
}

/// How far one spec has come.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SpecOutcome {
    /// The spec's name.
    pub name: String,
    /// Its state, in a word for people.
    pub standing: String,
    /// Its tasks, skipped ones among them.
    #[serde(flatten)]
    pub counts: TaskCounts,
    /// The ticked tasks that are not flagged, by their evidence.
    pub rest: BTreeMap<Evidence, Vec<TaskId>>,
    /// How many of all its ticked tasks have each kind of evidence.
    pub evidence: BTreeMap<Evidence, usize>,
    /// What else to know of it, in sentences.
    pub remarks: Vec<String>,
    /// Where its work is and what to do next, in sentences. A pull request leaves these out.
    pub directions: Vec<String>,
}

/// All that is known of one spec.
pub struct SpecFacts {
    pub report: Report,
    pub status: Status,
    pub needs: Vec<Need>,
    /// What those needs have kept its run from doing, in sentences.
    pub consequences: Vec<String>,
    /// The tasks that are done on its branch, and not in the user's checkout.
    pub unmerged: Vec<TaskId>,
}

impl Summary {
    pub(crate) fn new(specs: Vec<SpecFacts>, timeline: &Timeline) -> Self {
        let mut summary = Self { since: timeline.since(), ..Self::default() };
        for run in &timeline.runs {
            summary.active_ms += run.active_ms;
            summary.calls += run.calls;
            summary.usage += run.usage;
        }
        for mut facts in specs {
            facts.recall_skipped(timeline);
            let evidence = facts.report.evidence_counts();
            let mut rest = BTreeMap::<_, Vec<_>>::new();
            for task in &facts.report.tasks {
                match FlaggedTask::of(&facts.report.spec, task) {
                    Some(flagged) => summary.worth_a_look.push(flagged),
                    None => rest.entry(task.evidence).or_default().push(task.id.clone()),
                }
            }
            let (standing, counts) = (facts.status.standing(), facts.status.whole_spec);
            let (remarks, directions) = (facts.remarks(), facts.directions());
            summary.specs.push(SpecOutcome {
                name: facts.report.spec,
                standing,
                counts,
                rest,
                evidence,
                remarks,
                directions,
            });
            summary.needs_you.extend(facts.needs);
        }
        summary.needs_you.sort_by_key(|need| need.kind);
        summary.worth_a_look.sort_by_key(FlaggedTask::rank);
        summary
    }
}

impl SpecFacts {
    /// A run that is over leaves no state, but its log says what it has left out.
    fn recall_skipped(&mut self, timeline: &Timeline) {
        let Report { spec, open, .. } = &self.report;
        let runs = timeline.runs.iter().filter(|run| run.start.spec == *spec);
        let skipped: Vec<_> = runs.flat_map(|run| &run.skipped_tasks).collect();
        let has_run = self.status.run_command.is_some();
        for task in open.iter().filter(|task| !has_run && skipped.contains(&&task.id)) {
            if self.needs.iter().all(|need| need.task_id.as_ref() != Some(&task.id)) {
                self.needs.push(Need::skipped(spec, &task.id, &task.description));
            }
        }
    }

    fn remarks(&self) -> Vec<String> {
        let Self { report, status, needs, consequences, unmerged } = self;
        let mut remarks = Vec::new();
        let others = status.whole_spec.completed_count.saturating_sub(report.tasks.len());
        if others > 0 {
            let tasks = counted(others, "task");
            remarks.push(format!(
                "Ticked with no evidence of their own, as parents or by hand: {tasks}."
            ));
        }
        // With its worktree gone, the spec is read from the user's checkout.
        let branch =
            status.branch.as_ref().filter(|_| status.worktree.is_none() && !unmerged.is_empty());
        let elsewhere = if branch.is_some() { &unmerged[..] } else { &[] };
        remarks.extend(branch.map(|it| {
            format!("Done on {it}, and not counted here: {}.", listed(elsewhere, MAX_LISTED))
        }));
        let is_told = |id: &&TaskId| {
            elsewhere.contains(id) || needs.iter().any(|need| need.task_id.as_ref() == Some(id))
        };
        let open =
            listed(report.open.iter().map(|it| &it.id).filter(|id| !is_told(id)), MAX_LISTED);
        remarks.extend(
            (consequences.is_empty() && !open.is_empty()).then(|| format!("Open: {open}.")),
        );
        remarks.extend(consequences.iter().cloned());
        remarks.extend(report.criteria_tally().map(|tally| format!("Criteria: {tally}")));
        remarks
    }

    fn directions(&self) -> Vec<String> {
        let (status, mut lines) = (&self.status, Vec::new());
        if let (Some(branch), Some(folder)) = (&status.branch, &status.worktree) {
            lines.push(format!("Branch: {branch}, in {}", folder.display()));
        }
        lines.extend(status.pull_request.iter().map(|address| format!("Pull request: {address}")));
        lines.extend(self.next_step().map(|step| format!("Next: {step}")));
        lines
    }

    fn next_step(&self) -> Option<String> {
        let status = &self.status;
        let is_told = self.needs.iter().any(|need| need.options.is_some());
        match (&status.run_command, status.state) {
            (_, RunState::Running) => None,
            (Some(_), _) if is_told => None,
            (Some(command), RunState::Paused) => Some(format!("`{command}` continues it.")),
            (Some(command), _) => Some(format!("answer, then `{command}`.")),
            // The work of a finished run is not in the user's checkout until they bring it there.
            (None, _) => {
                let is_apart = !self.unmerged.is_empty() && status.pull_request.is_none();
                let branch = shell_word(status.branch.as_ref().filter(|_| is_apart)?);
                Some(format!("`git merge {branch}` brings the work into your checkout."))
            }
        }
    }
}
