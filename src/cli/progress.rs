//! Shows a run's events: a live bar at a terminal, and plain lines otherwise.

use std::io::IsTerminal;
use std::time::Duration;

use futures_util::FutureExt;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::console::{BAD, CAUTION, Console, FAINT, GOOD, STRONG, paint};
use crate::actors::events::Subscription;
use crate::domain::event::{Event, EventType};
use crate::domain::text::{one_line, plain};

const BAR_STEPS: f64 = 1_000.0;

pub struct ProgressView {
    console: Console,
    bar: Option<ProgressBar>,
}

impl ProgressView {
    pub fn new(console: Console) -> Self {
        let is_live = std::io::stdout().is_terminal() && !ProgressDrawTarget::stderr().is_hidden();
        let template =
            "{spinner} [{wide_bar}] {percent:>3}% {elapsed_precise}  \n{prefix}{wide_msg}";
        let style = ProgressStyle::with_template(template).ok().filter(|_| is_live);
        let bar = style.map(|style| {
            ProgressBar::new(BAR_STEPS as u64).with_style(style.progress_chars("=> "))
        });
        Self { console, bar }
    }

    /// Lines alone, even at a terminal.
    pub fn plain(console: Console) -> Self {
        Self { console, bar: None }
    }

    /// Shows events until there will be no more.
    pub async fn show_all(&self, events: &mut Subscription) {
        while let Some(event) = events.next_event().await {
            self.show(&event);
        }
    }

    /// Shows the events that are there, and waits for none.
    pub fn show_ready(&self, events: &mut Subscription) {
        tokio::task::unconstrained(self.show_all(events)).now_or_never();
    }

    pub fn show(&self, event: &Event) {
        let Some(bar) = &self.bar else {
            return line(event).into_iter().for_each(|line| self.console.progress(&line));
        };
        bar.set_position((event.progress.percent() / 100.0 * BAR_STEPS) as u64);
        match event.kind {
            EventType::TaskProgress | EventType::TestStarted => {
                return bar.set_message(plain(&event.message));
            }
            EventType::ExecutionStarted => bar.enable_steady_tick(Duration::from_millis(120)),
            EventType::TaskStarted => {
                bar.enable_steady_tick(Duration::from_millis(120));
                bar.set_prefix(format!("task {}: ", one_line(&task_of(event), 16)));
                bar.set_message(plain(&event.message));
            }
            _ => {}
        }
        if let Some(line) = line(event) {
            bar.suspend(|| self.console.progress(&line));
        }
    }

    /// Takes the bar off the screen until the next event.
    pub fn clear(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
            self.bar = Some(
                ProgressBar::new(BAR_STEPS as u64)
                    .with_style(bar.style())
                    .with_elapsed(bar.elapsed()),
            );
        }
    }
}

fn task_of(event: &Event) -> String {
    event.task_id.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// The lasting line of an event, if it has one.
fn line(event: &Event) -> Option<String> {
    let (task, message) = (task_of(event), plain(&event.message));
    let labelled =
        |style, label: &str, text: &str| format!("{} {text}", paint(style, format!("{label:>9}")));
    Some(match event.kind {
        EventType::ExecutionStarted => paint(STRONG, message),
        EventType::TaskStarted => {
            let attempt = event.data["attempt"].as_u64().filter(|attempt| *attempt > 1);
            let attempt =
                attempt.map(|attempt| format!(" (attempt {attempt})")).unwrap_or_default();
            labelled(STRONG, "task", &plain(&format!("{task} {message}{attempt}")))
        }
        EventType::TaskProgress => labelled(FAINT, "agent", &message),
        EventType::TestCompleted => labelled(FAINT, "tests", &message),
        EventType::TaskCompleted => labelled(GOOD, "done", &plain(&format!("{task} {message}"))),
        EventType::TaskFailed => {
            labelled(BAD, "failed", &one_line(&format!("{task} {message}"), 300))
        }
        EventType::RalphLoopStarted => labelled(CAUTION, "ralph", &message),
        EventType::RalphLoopCompleted => labelled(CAUTION, "next try", &one_line(&message, 300)),
        EventType::DecisionNeeded => labelled(CAUTION, "decision", &message),
        EventType::Notice | EventType::Gap => labelled(FAINT, "note", &message),
        EventType::TaskQueued | EventType::TestStarted | EventType::ExecutionCompleted => {
            return None;
        }
    })
}
