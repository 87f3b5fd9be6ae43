//! TestRunnerActor: suites, the baseline, the test registry and the gates.
//!
//! The actor only remembers the results of each checkout's last gate, so that a passing task's one
//! full run is the next task's baseline. Workers gather the facts, and `domain::gate` decides.

mod check_commands;
mod checks;
mod commands;
mod copies;
mod gate;
mod gate_runner;
mod plan_checks;
mod verify;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

pub use self::gate::GateRequest;
pub use self::gate_runner::{GateRunner, GateServices, TestProgress};
use super::call::{Reply, answer, without_panic};
use super::reporter::Reporter;
use super::suite_turns::SuiteTurns;
use super::workers::{Owner, Workers};
use crate::adapters::checkout::Checkout;
use crate::adapters::run_files::TestedWork;
use crate::domain::error::Result;
use crate::domain::gate::{Baseline, RegistryChange, Verdict};
use crate::domain::id::CommitId;
use crate::domain::job::{BaselineRequest, Freshness};
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::Spec;
use crate::domain::verification::Verification;

/// Where tests run, and who is told about them.
#[derive(Clone)]
pub struct TestContext {
    pub checkout: Checkout,
    pub reporter: Reporter,
    pub cancel: CancellationToken,
    pub span: tracing::Span,
}

pub enum TestRunnerMessage {
    /// The test results before a task, in a checkout that is on this commit.
    Baseline(TestContext, BaselineRequest, Option<CommitId>, Reply<Baseline>),
    /// This baseline, with what these validation commands of a plan say.
    RecordChecks(TestContext, Vec<String>, Box<Baseline>, Reply<Baseline>),
    Gate(TestContext, Arc<GateRequest>, Reply<Verdict>),
    /// The attempt that passed the last gate has completed its task, or its half of one.
    Confirm(TestContext, RegistryChange, Reply<()>),
    /// Restores the tests in these files from the snapshot, and answers with the folder that keeps
    /// what was there. Other work in the same files stays.
    RestoreTests(TestContext, Snapshot, Vec<PathBuf>, Reply<PathBuf>),
    /// Runs the suites, and checks the ticks of this spec against their results.
    Verify(TestContext, Arc<Spec>, Reply<Verification>),
    /// The last confirmed results of this checkout are those of this commit, for lanes to start from.
    Landed(PathBuf, CommitId),
    /// This lane may lack dependencies, so that no other checkout's results stand for its own.
    Outdated(PathBuf),
    /// Ends the services that `prepare` started.
    EndRun(Checkout),
    /// From a worker, before it replies: the baseline that follows from a passing gate.
    Passed(PathBuf, Box<Baseline>),
}

#[derive(Clone)]
pub struct TestRunnerArguments {
    pub services: GateServices,
    pub workers: Workers,
    pub turns: SuiteTurns,
}

/// What is remembered of a checkout's gates. After a restart the tests are simply run again.
#[derive(Default)]
struct LastResults {
    /// Of the last gate, if it passed.
    passed: Option<Box<Baseline>>,
    /// Of the last gate whose work has stayed.
    confirmed: Option<Box<Baseline>>,
    /// The suite has run here, so that results from elsewhere would be the same.
    has_run: bool,
}

pub struct TestRunnerState {
    myself: ActorRef<TestRunnerMessage>,
    arguments: TestRunnerArguments,
    /// By checkout.
    last: HashMap<PathBuf, LastResults>,
    /// The results of the last landing.
    tip: Option<(CommitId, Box<Baseline>)>,
}

impl TestRunnerState {
    fn in_worker<T: Send + 'static, Work: Future<Output = Result<T>> + Send + 'static>(
        &self,
        TestContext { checkout, reporter, cancel, span }: TestContext,
        reply: Reply<T>,
        work: impl FnOnce(GateRunner, CancellationToken) -> Work,
    ) {
        let TestRunnerArguments { services, workers, .. } = &self.arguments;
        let runner = services.clone().in_checkout(checkout, move |it| reporter.announce(it.into()));
        workers.run(&self.myself, Owner::TestRunner, cancel, |cancel| {
            let work = without_panic(work(runner, cancel)).instrument(span);
            async move { answer(reply, work.await) }
        });
    }

    /// As [`Self::in_worker`], for work that runs suites. Its time limits start with its turn.
    fn in_turn<T: Send + 'static, Work: Future<Output = Result<T>> + Send + 'static>(
        &self,
        context: TestContext,
        reply: Reply<T>,
        work: impl FnOnce(GateRunner, CancellationToken) -> Work + Send + 'static,
    ) {
        let turns = self.arguments.turns.clone();
        self.in_worker(context, reply, |runner, cancel| async move {
            let _turn = turns.take(&runner.checkout, &cancel).await?;
            work(runner, cancel).await
        });
    }

    fn baseline(
        &mut self,
        context: TestContext,
        request: BaselineRequest,
        head: Option<CommitId>,
        reply: Reply<Baseline>,
    ) {
        let last = self.last.entry(context.checkout.path().to_owned()).or_default();
        let tip =
            self.tip.as_ref().filter(|(commit, _)| last.has_run && Some(commit) == head.as_ref());
        let known = match request.freshness {
            Freshness::Reuse | Freshness::ReuseIfStill(_) => last.confirmed.as_deref().cloned(),
            Freshness::OfTip => tip.map(|(_, baseline)| (**baseline).clone()),
            Freshness::Untested => Some(Baseline::default()),
            Freshness::Rerun => None,
        };
        if let Some(baseline) = known {
            return answer(reply, Ok(baseline));
        }
        let usual = last.passed.take().or(last.confirmed.take());
        let usual = usual.map(|baseline| baseline.durations()).unwrap_or_default();
        last.confirmed = None;
        self.in_turn(context, reply, move |mut runner, cancel| async move {
            runner.usual_durations = usual;
            let baseline = runner.baseline(request.red, &cancel).await?;
            if request.needs_registry {
                runner.update_registry(&RegistryChange::default()).await?;
            }
            Ok(baseline)
        });
    }

    fn gate(&mut self, context: TestContext, request: Arc<GateRequest>, reply: Reply<Verdict>) {
        let (myself, checkout) = (self.myself.clone(), context.checkout.path().to_owned());
        self.last.entry(checkout.clone()).or_default().passed = None;
        self.in_turn(context, reply, |mut runner, cancel| async move {
            runner.usual_durations = request.baseline.durations();
            runner.tested_work = TestedWork::Attempt;
            let (verdict, next) = runner.judge(&request, &cancel).await?;
            if let Some(next) = next {
                let _ = myself.send_message(TestRunnerMessage::Passed(checkout, next.into()));
            }
            Ok(verdict)
        });
    }

    fn confirm(&mut self, context: TestContext, change: RegistryChange, reply: Reply<()>) {
        if let Some(last) = self.last.get_mut(context.checkout.path()) {
            last.confirmed = last.passed.clone();
        }
        match change == RegistryChange::default() {
            true => answer(reply, Ok(())),
            false => self.in_worker(context, reply, |runner, _| async move {
                runner.update_registry(&change).await
            }),
        }
    }
}

pub struct TestRunnerActor;

impl Actor for TestRunnerActor {
    type Msg = TestRunnerMessage;
    type State = TestRunnerState;
    type Arguments = TestRunnerArguments;

    async fn pre_start(
        &self,
        myself: ActorRef<Self::Msg>,
        arguments: Self::Arguments,
    ) -> Result<Self::State, ActorProcessingErr> {
        arguments.workers.drain(Owner::TestRunner).await;
        Ok(TestRunnerState { myself, arguments, last: HashMap::new(), tip: None })
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        message: Self::Msg,
        state: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        use TestRunnerMessage::*;
        match message {
            Baseline(context, request, head, reply) => {
                state.baseline(context, request, head, reply)
            }
            RecordChecks(context, commands, mut baseline, reply) => {
                state.in_turn(context, reply, |runner, cancel| async move {
                    runner.record_plan_checks(&commands, &mut baseline, &cancel).await?;
                    Ok(*baseline)
                })
            }
            Gate(context, request, reply) => state.gate(context, request, reply),
            Confirm(context, change, reply) => state.confirm(context, change, reply),
            RestoreTests(context, before, paths, reply) => {
                state.in_worker(context, reply, |runner, _| async move {
                    runner.restore_tests(&before, &paths).await
                })
            }
            Verify(context, spec, reply) => {
                state.in_turn(context, reply, |runner, cancel| async move {
                    runner.verify(&spec, &cancel).await
                })
            }
            Passed(checkout, baseline) => {
                let last = state.last.entry(checkout).or_default();
                (last.passed, last.has_run) = (Some(baseline), true);
            }
            Landed(checkout, commit) => {
                state.tip =
                    Some(commit).zip(state.last.get(&checkout).and_then(|it| it.confirmed.clone()));
            }
            Outdated(checkout) => drop(state.last.remove(&checkout)),
            EndRun(checkout) => {
                state.last.remove(checkout.path());
                state.tip = None;
                checkout.suites.end_services();
            }
        }
        Ok(())
    }
}
