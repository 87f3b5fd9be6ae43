//! How each effect ends in the simulated project.

use super::{FILE, Fault, World, broken, changes};
use crate::domain::agent::Usage;
use crate::domain::branch::{Branch, Head};
use crate::domain::change::{Change, ChangeKind};
use crate::domain::error::Error;
use crate::domain::evidence::Evidence;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::gate::{Assessment, Refusal, Review, ReviewVerdict, Verdict};
use crate::domain::id::{CommitId, Key};
use crate::domain::job::*;
use crate::domain::run::*;
use crate::domain::schedule::DependencyPlan;
use crate::domain::snapshot::{ObjectId, Snapshot};
use crate::domain::spec::{TaskId, TaskStatus};

impl World {
    pub(super) fn perform(&mut self, effect: RunEffect, fault: Option<Fault>) -> RunInput {
        let error = match fault {
            Some(Fault::Error) => Some(broken()),
            Some(Fault::Cancelled) => Some(Error::cancelled()),
            _ => None,
        };
        let outcome = match (effect, error) {
            (RunEffect::AdvanceJob(job), error) => return self.advance(*job, error, fault),
            (_, Some(error)) => Err(error),
            (RunEffect::Place(request), _) => {
                let name = if request.branch == Branch::Current { "main" } else { "own" };
                Ok(RunOutcome::Placed(Place {
                    head: Some(Head::Branch(name.into())),
                    worktree: None,
                    is_ours: request.branch == Branch::Own,
                }))
            }
            (RunEffect::Publish(..), _) => {
                self.published.push(self.commits.len());
                Ok(RunOutcome::Published(Some("address".into())))
            }
            (RunEffect::Preflight(_), _) => {
                let held = self.held_records(&self.spec_name());
                Ok(RunOutcome::Checked(Preflight { held, ..self.preflight.clone() }.into()))
            }
            (RunEffect::Plan(_), _) => {
                self.lanes.plans_made += 1;
                let answer = serde_json::from_str(self.lanes.plan).map_err(|it| it.to_string());
                Ok(RunOutcome::Planned(DependencyPlan::new(self.spec(), answer)))
            }
            (RunEffect::Sync(effect), _) => unreachable!("{effect:?} without --sync"),
            (RunEffect::LoadSpec, _) => Ok(RunOutcome::Done),
            (RunEffect::Land(landing), _) => Ok(self.land(&landing, fault)),
            (RunEffect::Finalize(finalization), _) => {
                self.mark(&Marker::cleared(self.spec()));
                self.finalizations.push(*finalization);
                Ok(RunOutcome::Done)
            }
        };
        RunInput::Done(outcome, Usage::default())
    }

    fn advance(&mut self, mut job: Job, error: Option<Error>, fault: Option<Fault>) -> RunInput {
        let (view, spec) = (self.run().view(), self.spec_name());
        let effect =
            job.effect(&self.context(&spec).for_job(&view)).expect("an active job has an effect");
        let usage = if matches!(effect, JobEffect::CallAgent(_)) {
            self.usage_per_call
        } else {
            Usage::default()
        };
        let swap_trees = |world: &mut Self| {
            if let Some(lane) = job.worktree() {
                let tree = world.lanes.trees.entry(lane).or_insert((lane.number() + 1) << 20);
                std::mem::swap(&mut world.tree, tree);
            }
        };
        swap_trees(self);
        let outcome = error.map_or_else(|| Ok(self.perform_for(&job, effect, fault)), Err);
        swap_trees(self);
        let output = job.apply(JobInput::Done(outcome, usage), &self.context(&spec).for_job(&view));
        RunInput::JobAdvanced(job.into(), output.unwrap())
    }

    fn perform_for(&mut self, job: &Job, effect: JobEffect, fault: Option<Fault>) -> JobOutcome {
        use JobEffect::*;
        match effect {
            OpenAttempt { .. } | Inspect { .. } | RunGate { .. }
                if fault == Some(Fault::ReferenceLost) =>
            {
                JobOutcome::ReferenceLost
            }
            TakeReference { .. } | OpenAttempt { .. } | Resume { .. } | Correct { .. }
                if !job.is_in_checkout() =>
            {
                JobOutcome::Done
            }
            EnterLane => JobOutcome::Entered("lane".into()),
            Merge(_) => {
                self.tree += 1;
                let conflicts = &mut self.lanes.conflicts;
                let met =
                    conflicts.iter().position(|it| *it == job.task.as_str() && job.is_landing());
                let conflicts =
                    met.map(|at| conflicts.remove(at)).iter().map(|_| FILE.into()).collect();
                let tree = job.is_landing().then(|| self.snapshot());
                JobOutcome::Merged(
                    MergeResult { paths: vec![FILE.into()], conflicts, tree, ..Default::default() }
                        .into(),
                )
            }
            Leave(request) => {
                let (work, paths) = (Some(request.keep_as), vec![FILE.into()]);
                JobOutcome::Left(Left { work, paths, is_whole: true, ..Left::default() }.into())
            }
            TakeReference { .. } | OpenAttempt { .. } | Resume { .. } => {
                Marker::writes_to_start(self.spec(), &job.task).iter().for_each(|it| self.mark(it));
                JobOutcome::Done
            }
            CallAgent(_) => {
                self.calls.push(job.task.to_string());
                self.tree += 1;
                let message = self.answers.pop_front().unwrap_or_default();
                JobOutcome::AgentCalled(AgentResult::Finished {
                    message,
                    denial: self.denial.take(),
                })
            }
            Inspect { .. } => JobOutcome::Inspected(self.inspection.clone()),
            RunGate { .. } => self.gate(job, fault == Some(Fault::EditDuringTests)),
            Review { .. } => {
                let passes = self.reviews.pop_front().unwrap_or(true);
                let verdict = if passes { ReviewVerdict::Pass } else { ReviewVerdict::Fail };
                let review = self::Review {
                    verdict,
                    findings: Vec::new(),
                    warrant: None,
                    covers: Vec::new(),
                };
                JobOutcome::Reviewed { review: Ok(review), user_spec_text: String::new() }
            }
            Analyze(_) => JobOutcome::Analyzed { analysis: Err("none".into()), remembered: vec![] },
            Research(_) => JobOutcome::Researched(Ok(ResearchFindings::default())),
            Correct { markers, .. } => {
                self.mark(&markers);
                JobOutcome::Done
            }
            Abandon { keep_as: work, .. } => {
                self.mark(&Marker::cleared(self.spec()));
                self.tree += 1;
                JobOutcome::Abandoned { undone: None, work, left_out: Vec::new() }
            }
            Restore(..) => {
                self.tree += 1;
                JobOutcome::Restored(Restored { paths: vec![FILE.into()], conflicts: Vec::new() })
            }
            Undo(_) | Withdraw { .. } => {
                self.mark(&Marker::cleared(self.spec()));
                self.tree += 1;
                JobOutcome::Undone(None)
            }
            Diff(_) => JobOutcome::Diff(String::new()),
            ReportTree { .. } => JobOutcome::Tree(self.report(Vec::new())),
            FreezeTests { changeset, .. } if changeset.tree == self.snapshot() => JobOutcome::Done,
            FreezeTests { .. } => JobOutcome::Stale(vec![FILE.into()]),
        }
    }

    fn gate(&mut self, job: &Job, is_edited_meanwhile: bool) -> JobOutcome {
        self.gate_runs += 1;
        let mut verdict =
            Verdict::Refused(Refusal::from(Failure::new(FailureSource::Test, "it failed", "")));
        let is_ticked =
            |id: &str| self.spec().task(&id.into()).unwrap().status == TaskStatus::Completed;
        let meets_its_rival = |pair: &[&str; 2]| {
            pair.contains(&job.task.as_str()) && pair.iter().any(|it| is_ticked(it))
        };
        let clashes =
            job.is_landing() && job.attempt == 1 && self.lanes.clashes.iter().any(meets_its_rival);
        let is_hopeless = self.lanes.hopeless.contains(&job.task.as_str());
        if !clashes && !is_hopeless && self.gates.pop_front().unwrap_or(true) {
            self.trees_that_passed.push(self.snapshot());
            verdict = Verdict::Assessed(Assessment {
                evidence: Some(Evidence::Tested),
                ..Assessment::default()
            });
        }
        self.tree += u32::from(is_edited_meanwhile);
        self.trees_after_passing
            .extend(matches!(verdict, Verdict::Assessed(_)).then(|| self.snapshot()));
        let edited = if is_edited_meanwhile { changes() } else { Vec::new() };
        let mut tree = self.report(edited);
        if self.deleting.contains(&job.task.as_str()) {
            tree.changes.push(Change { path: "old.rs".into(), kind: ChangeKind::Deleted });
        }
        JobOutcome::Gated { verdict: verdict.into(), tree, user_spec_text: String::new() }
    }

    fn report(&self, changed_by_tests: Vec<Change>) -> Box<TreeReport> {
        let (base, tree, head) = (Snapshot::Empty, self.snapshot(), self.head());
        TreeReport {
            base,
            tree,
            head,
            changes: changes(),
            all_changed: vec![],
            changed_by_tests,
            since_merge: Vec::new(),
            additions: Additions::default(),
        }
        .into()
    }

    /// As `actors::task_manager::landing` does it.
    fn land(&mut self, landing: &Landing, fault: Option<Fault>) -> RunOutcome {
        let key: Option<&Key> = landing.commit.as_ref().map(Commit::key);
        let is_committed = self.commits.iter().any(|commit| Some(commit.key()) == key);
        let is_stale = |it: &ExpectedTree| {
            (it.snapshot(), it.head()) != (self.snapshot(), self.head().as_ref())
        };
        let stored = self.evidence.iter().map(|(_, tick, _)| tick.clone()).collect();
        if let Some(evidence) = landing.find_evidence(stored) {
            return RunOutcome::Landed(landing.landed(Some(evidence)).into());
        }
        let hook = landing.commit.as_ref().filter(|it| it.runs_pre_commit_hook()).and(fault);
        let failure = match hook {
            _ if is_committed => None,
            _ if landing.expected.as_ref().is_some_and(is_stale) => {
                Some(LandingFailure::Stale(vec![FILE.into()]))
            }
            Some(Fault::HookChanges) => {
                self.tree += 1;
                Some(LandingFailure::HookChanged(vec![FILE.into()]))
            }
            Some(Fault::HookRefuses) => {
                Some(LandingFailure::HookRefused { output: "no".into(), changed: vec![] })
            }
            _ => None,
        };
        if let Some(failure) = failure {
            return RunOutcome::NotLanded(failure);
        }
        landing.ticks.tasks().for_each(|task| self.set_status(task, TaskStatus::Completed));
        self.mark(&Marker::cleared(self.spec()));
        self.commits.extend(landing.commit.clone().filter(|_| !is_committed));
        let evidence = landing.evidence(None);
        self.evidence
            .extend(evidence.clone().map(|tick| (self.spec_name(), tick, self.snapshot())));
        RunOutcome::Landed(landing.landed(evidence).into())
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::Tree(ObjectId::from_hex(&format!("{:040x}", self.tree)).unwrap())
    }

    fn head(&self) -> Option<CommitId> {
        self.commits.last().map(|commit| commit.key().as_str().into())
    }

    fn mark(&mut self, markers: &[(TaskId, Marker)]) {
        markers.iter().for_each(|(task, marker)| self.set_status(task, (*marker).into()));
    }
}
