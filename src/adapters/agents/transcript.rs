//! Makes an agent's output readable, with the readers that followed it while it ran.

use std::io::{BufRead, Result};
use std::path::Path;

use serde_json::Value;

use super::call::AgentCall;
use super::headless::{Claude, Codex, Copilot, Gemini, HeadlessCli, Opencode};
use super::tracker::CallTracker;
use crate::domain::timeline::CallSummary;
use crate::domain::transcript::{StepKind, Steps, TranscriptStep};

type EventReader = Box<dyn FnMut(&Value, &mut CallTracker)>;

/// The steps of `call`, of about `max_bytes` in all. Paths are given from `root`.
pub fn read_transcript(
    call: &CallSummary,
    output: impl BufRead,
    root: &Path,
    max_bytes: usize,
) -> Vec<TranscriptStep> {
    let mut tracker = CallTracker::new(&AgentCall::new(call.role, "", root));
    tracker.steps = Some(Steps::new(max_bytes));
    let mut reader = reader_of(&call.agent);
    for line in output.split(b'\n').map_while(Result::ok) {
        match (&mut reader, &mut tracker.steps) {
            (Some(read), _) if let Ok(event @ Value::Object(_)) = serde_json::from_slice(&line) => {
                read(&event, &mut tracker);
            }
            (_, Some(steps)) => {
                steps.append(StepKind::Output, &(String::from_utf8_lossy(&line) + "\n"))
            }
            (_, None) => {}
        }
    }
    tracker.steps.map(Steps::finish).unwrap_or_default()
}

/// `None` for an agent whose output is text.
fn reader_of(agent: &str) -> Option<EventReader> {
    fn of<C: HeadlessCli>() -> EventReader {
        let mut cli = C::default();
        Box::new(move |event, tracker| cli.read_event(event, tracker))
    }
    Some(match agent.split(' ').next()? {
        "claude" => of::<Claude>(),
        "codex" => of::<Codex>(),
        "gemini" => of::<Gemini>(),
        "opencode" => of::<Opencode>(),
        "copilot" => of::<Copilot>(),
        #[cfg(feature = "acp")]
        "acp" | "cursor" => Box::new(super::acp::read_message),
        _ => return None,
    })
}
