//! The owner of the execution log, `DEVLOG.md` and the telemetry.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use serde_json::json;
use tokio::sync::Semaphore;

use super::reliable::{Acknowledgements, Batch, Deliverable};
use super::serial::Serial;
use crate::adapters::layout::Layout;
use crate::adapters::records::{self, HealingRecords, LogWriter};
use crate::domain::error::Result;
use crate::domain::healing::Healing;
use crate::domain::log::{LogEntry, LogQuery, LogType};
use crate::domain::secrets::Redactor;
use crate::domain::settings::MemorySettings;
use tokio_util::task::TaskTracker;

/// Each holds a thread, and an answer of some megabytes.
const MAX_QUERIES_AT_ONCE: usize = 2;

pub struct LogActor;

pub enum LogMessage {
    /// From the actor's [`ReliableSender`](super::reliable::ReliableSender).
    Append(Batch<LogEntry>, RpcReplyPort<Result<()>>),
    /// Writes each to `DEVLOG.md` and the telemetry, once.
    Healings(Vec<Healing>, MemorySettings, RpcReplyPort<Result<()>>),
    Query(LogQuery, RpcReplyPort<Result<Vec<LogEntry>>>),
}

/// Give each incarnation a clone of the same arguments.
#[derive(Debug, Clone)]
pub struct LogArguments {
    layout: Layout,
    redactor: Redactor,
    acknowledged: Acknowledgements,
    query_turns: Arc<Semaphore>,
    writes: TaskTracker,
}

impl LogArguments {
    pub fn new(layout: Layout, redactor: Redactor) -> Self {
        Self {
            layout,
            redactor,
            acknowledged: Acknowledgements::default(),
            query_turns: Arc::new(Semaphore::new(MAX_QUERIES_AT_ONCE)),
            writes: TaskTracker::new(),
        }
    }
}

pub struct LogState {
    arguments: LogArguments,
    writer: Serial<LogWriter>,
}

impl Actor for LogActor {
    type Msg = LogMessage;
    type State = LogState;
    type Arguments = LogArguments;

    async fn pre_start(
        &self,
        _: ActorRef<LogMessage>,
        arguments: LogArguments,
    ) -> Result<LogState, ActorProcessingErr> {
        let open = || LogWriter::new(&arguments.layout, arguments.redactor.clone());
        let writer = Serial::start(&arguments.writes, open).await;
        Ok(LogState { arguments, writer })
    }

    async fn handle(
        &self,
        _: ActorRef<LogMessage>,
        message: LogMessage,
        LogState { arguments, writer }: &mut LogState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            LogMessage::Append(batch, reply) => {
                let acknowledged = arguments.acknowledged.clone();
                writer.answer(reply, move |writer| {
                    let appended = acknowledged.take(&batch).map(|entry| writer.append(entry));
                    appended.reduce(Result::and).unwrap_or(Ok(()))
                });
            }
            LogMessage::Healings(healings, files, reply) => {
                let LogArguments { layout, redactor, .. } = &*arguments;
                let records =
                    HealingRecords::new(layout, &layout.main_checkout(), &files, redactor.clone());
                writer.answer(reply, move |_| records.record(&healings));
            }
            LogMessage::Query(query, reply) => {
                let turns = Arc::clone(&arguments.query_turns);
                tokio::spawn(answer(arguments.layout.clone(), query, turns, reply));
            }
        }
        Ok(())
    }
}

/// A query may read 100 MB, for which no entry should wait. It only reads, so it needs no
/// supervision.
async fn answer(
    layout: Layout,
    query: LogQuery,
    turns: Arc<Semaphore>,
    reply: RpcReplyPort<Result<Vec<LogEntry>>>,
) {
    let turn = turns.acquire_owned().await;
    if !reply.is_closed() {
        tokio::task::spawn_blocking(move || {
            let _ = reply.send(records::query(&layout, &query));
            drop(turn);
        });
    }
}

impl Deliverable for LogEntry {
    fn loss_notice(&self, count: u64) -> Self {
        Self {
            timestamp: self.timestamp,
            event_type: LogType::Notice,
            task_id: None,
            message: format!("{count} entries came faster than the log could be written"),
            context: json!({ "missed": count }),
            run_id: None,
        }
    }
}

#[cfg(test)]
mod tests;
