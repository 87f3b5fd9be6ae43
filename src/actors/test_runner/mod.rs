//! TestRunnerActor: suites, the baseline, the test registry and the gates.
//!
//! The actor only remembers the results of the last attempt, so that a passing task's one full run
//! is the next task's baseline. Workers gather the facts, and `domain::gate` judges them.

mod checks;
mod commands;
mod copies;
mod gate;
mod gate_runner;

use std::path::PathBuf;
use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use tokio_util::sync::CancellationToken;

pub use self::gate::GateRequest;
pub use self::gate_runner::{GateRunner, TestProgress};
use super::workers::{Owner, Workers};
use crate::adapters::workspace::Snapshot;
use crate::domain::error::Result;
use crate::domain::gate::{Baseline, RedPolicy, RegistryChange, Verdict};

type Reply<T> = RpcReplyPort<Result<T>>;

/// Whether the project may have changed since the last task was settled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// It has not: that task's results serve, if they are still at hand.
    Reuse,
    Rerun,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BaselineRequest {
    pub freshness: Freshness,
    pub tolerate_red: bool,
    /// Test-first work creates the registry if it is missing.
    pub tdd: bool,
}

pub enum TestRunnerMessage {
    /// How the tests stand before a task.
    Baseline(BaselineRequest, CancellationToken, Reply<Baseline>),
    Judge(Arc<GateRequest>, CancellationToken, Reply<Verdict>),
    /// The attempt that was judged last has completed its task, or its half of one.
    Settle(RegistryChange, Reply<()>),
    /// Puts the tests in `paths` back as they were, and answers with the folder that keeps what
    /// was there. Other work in the same files stays.
    PutBack {
        before: Snapshot,
        paths: Vec<PathBuf>,
        reply: Reply<PathBuf>,
    },
    /// Ends the services that `prepare` started.
    EndRun,
    /// From a worker, before it replies: the baseline that follows from the attempt it judged.
    Judged(Box<Baseline>),
}

#[derive(Clone)]
pub struct TestRunnerArguments {
    pub gate_runner: GateRunner,
    pub workers: Workers,
}

/// What is remembered of the last attempt. After a restart the tests are simply run again.
#[derive(Default)]
enum LastResults {
    #[default]
    None,
    Judged(Box<Baseline>),
    Settled(Box<Baseline>),
}

pub struct TestRunnerState {
    arguments: TestRunnerArguments,
    last: LastResults,
}

impl TestRunnerState {
    fn in_worker<T: Send + 'static, Job: Future<Output = Result<T>> + Send + 'static>(
        &self,
        myself: &ActorRef<TestRunnerMessage>,
        cancel: CancellationToken,
        reply: Reply<T>,
        job: impl FnOnce(GateRunner, CancellationToken) -> Job,
    ) {
        let TestRunnerArguments { gate_runner, workers } = &self.arguments;
        workers.run(&myself.get_cell(), Owner::TestRunner, cancel, |cancel| {
            let job = job(gate_runner.clone(), cancel);
            async move { drop(reply.send(job.await)) }
        });
    }
}

pub struct TestRunnerActor;

impl Actor for TestRunnerActor {
    type Msg = TestRunnerMessage;
    type State = TestRunnerState;
    type Arguments = TestRunnerArguments;

    async fn pre_start(
        &self,
        _: ActorRef<Self::Msg>,
        arguments: Self::Arguments,
    ) -> Result<Self::State, ActorProcessingErr> {
        arguments.workers.drain(Owner::TestRunner).await;
        Ok(TestRunnerState { arguments, last: LastResults::None })
    }

    async fn handle(
        &self,
        myself: ActorRef<Self::Msg>,
        message: Self::Msg,
        state: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            TestRunnerMessage::Baseline(request, cancel, reply) => {
                match (std::mem::take(&mut state.last), request.freshness) {
                    (LastResults::Settled(baseline), Freshness::Reuse) => {
                        drop(reply.send(Ok(*baseline)))
                    }
                    _ => {
                        state.in_worker(&myself, cancel, reply, |gate_runner, cancel| async move {
                            let policy = if request.tolerate_red {
                                RedPolicy::Tolerate
                            } else {
                                RedPolicy::Stop
                            };
                            let baseline = gate_runner.baseline(policy, &cancel).await?;
                            if request.tdd {
                                gate_runner.update_registry(&RegistryChange::default()).await?;
                            }
                            Ok(baseline)
                        })
                    }
                }
            }
            TestRunnerMessage::Judge(request, cancel, reply) => {
                state.last = LastResults::None;
                let actor = myself.clone();
                state.in_worker(&myself, cancel, reply, |gate_runner, cancel| async move {
                    let (verdict, next) = gate_runner.judge(&request, &cancel).await?;
                    if let Some(next) = next {
                        drop(actor.send_message(TestRunnerMessage::Judged(next.into())));
                    }
                    Ok(verdict)
                });
            }
            TestRunnerMessage::Judged(baseline) => state.last = LastResults::Judged(baseline),
            TestRunnerMessage::Settle(change, reply) => {
                state.last = match std::mem::take(&mut state.last) {
                    LastResults::Judged(baseline) => LastResults::Settled(baseline),
                    other => other,
                };
                if change == RegistryChange::default() {
                    drop(reply.send(Ok(())));
                } else {
                    state.in_worker(
                        &myself,
                        CancellationToken::new(),
                        reply,
                        |gate_runner, _| async move { gate_runner.update_registry(&change).await },
                    );
                }
            }
            TestRunnerMessage::PutBack { before, paths, reply } => {
                state.in_worker(
                    &myself,
                    CancellationToken::new(),
                    reply,
                    |gate_runner, _| async move { gate_runner.put_back(&before, &paths).await },
                );
            }
            TestRunnerMessage::EndRun => {
                state.last = LastResults::None;
                state.arguments.gate_runner.runner.end_services();
            }
        }
        Ok(())
    }
}
