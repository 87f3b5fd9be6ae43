//! Starts an undo, a clean or a verification, and answers those who wait for it.

use tokio_util::sync::CancellationToken;

use super::effects::EffectEnd;
use super::manager::Manager;
use crate::actors::call::{Reply, answer, without_panic};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::queue::{Chore, ChoreOutcome, QueueInput};

impl Manager {
    pub(super) fn start_chore(&self, chore: Chore, cancel: CancellationToken) {
        let executor = self.arguments.executor.clone();
        let unfinished: Vec<_> = self.queue.unfinished_runs().cloned().collect();
        self.in_worker(cancel, |cancel| async move {
            let work = async {
                match chore {
                    Chore::Undo { location, task } => {
                        executor.undo(&location, &task, &cancel).await.map(ChoreOutcome::Undone)
                    }
                    Chore::Verify { location } => {
                        executor.verify(&location, &cancel).await.map(ChoreOutcome::Verified)
                    }
                    Chore::Clean => executor.clean(&unfinished).await.map(ChoreOutcome::Cleaned),
                }
            };
            EffectEnd::Chore(without_panic(work).await)
        });
    }

    pub(super) fn on_chore_ended(&mut self, outcome: Result<ChoreOutcome>) -> Result<()> {
        self.last_chore = Some(outcome.clone());
        self.tell(QueueInput::ChoreEnded(outcome.ok()))
    }

    pub fn wait_for_chore(&mut self, reply: Reply<ChoreOutcome>) {
        self.waiting_for_chore.retain(|reply| !reply.is_closed());
        self.waiting_for_chore.push(reply);
        self.answer_those_waiting_for_chore();
    }

    pub(super) fn answer_those_waiting_for_chore(&mut self) {
        let lost = || {
            Err(Error::new(
                ErrorCode::Stopped,
                "the result was lost in a restart",
                "See `specorch status`.",
            ))
        };
        if self.queue.backlog.chore.is_none() {
            for reply in self.waiting_for_chore.drain(..) {
                answer(reply, self.last_chore.clone().unwrap_or_else(lost));
            }
        }
    }
}
