//! Shows a run's events: at a terminal a live bar with a line for each lane, and else plain lines.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::time::Duration;

use futures_util::FutureExt;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Deserialize;

use super::console::{BAD, CAUTION, Console, FAINT, GOOD, STRONG, paint};
use crate::actors::events::Subscription;
use crate::domain::event::{Event, EventType};
use crate::domain::id::TaskId;
use crate::domain::lane::Lane;
use crate::domain::status::Status;
use crate::domain::text::{one_line, plain};

const BAR_STEPS: f64 = 1_000.0;
const BAR: &str = "{spinner} [{wide_bar}] {percent:>3}% {elapsed_precise}  ";
const LINE: &str = "{prefix}{wide_msg}";
const MAX_LINE_CHARS: usize = 400;

pub struct ProgressView {
    console: Console,
    live: Option<LiveLines>,
    /// Once there are lanes, every line names its task.
    has_lanes: bool,
}

/// What is drawn again and again, below the lasting lines.
struct LiveLines {
    all: MultiProgress,
    bar: ProgressBar,
    lanes: BTreeMap<Lane, (TaskId, ProgressBar)>,
}

impl LiveLines {
    fn new(elapsed: Duration) -> Self {
        let bar = ProgressBar::new(BAR_STEPS as u64).with_elapsed(elapsed);
        let all = MultiProgress::new();
        let bar = all.add(bar.with_style(style(&format!("{BAR}\n{LINE}"))));
        Self { all, bar, lanes: BTreeMap::new() }
    }

    fn start(&mut self, lane: Lane, task: &TaskId, message: &str) {
        self.bar.set_style(style(BAR));
        self.end(task);
        let place = 1 + self.lanes.range(..lane).count();
        let line = self.all.insert(place, ProgressBar::no_length().with_style(style(LINE)));
        line.set_prefix(format!("lane {lane}, task {}: ", one_line(task.as_str(), 16)));
        line.set_message(one_line(message, MAX_LINE_CHARS));
        if let Some((_, replaced)) = self.lanes.insert(lane, (task.clone(), line)) {
            self.all.remove(&replaced);
        }
    }

    fn end(&mut self, task: &TaskId) {
        for (_, (_, line)) in self.lanes.extract_if(.., |_, (it, _)| it == task) {
            self.all.remove(&line);
        }
    }

    fn update(&mut self, event: &Event) {
        self.bar.set_position((event.progress.percent() / 100.0 * BAR_STEPS) as u64);
        let own = self.lanes.values().find(|(task, _)| Some(task) == event.task_id.as_ref());
        let message = one_line(&event.message, MAX_LINE_CHARS);
        match (event.kind, &event.task_id, own) {
            (EventType::TaskQueued | EventType::TaskStarted, Some(task), _)
                if let Some(lane) = lane_of(event) =>
            {
                self.start(lane, task, &message)
            }
            (EventType::TaskStarted, Some(task), _) => {
                self.bar.set_prefix(format!("task {}: ", one_line(task.as_str(), 16)));
                self.bar.set_message(message);
            }
            (EventType::TaskCompleted, Some(task), _) => self.end(task),
            (.., Some((_, line))) => line.set_message(message),
            (EventType::TaskProgress | EventType::TestStarted, ..) => self.bar.set_message(message),
            _ => {}
        }
        if matches!(event.kind, EventType::ExecutionStarted | EventType::TaskStarted) {
            self.bar.enable_steady_tick(Duration::from_millis(120));
        }
    }
}

impl ProgressView {
    pub fn new(console: Console) -> Self {
        let is_live = std::io::stdout().is_terminal() && !ProgressDrawTarget::stderr().is_hidden();
        Self { live: is_live.then(|| LiveLines::new(Duration::ZERO)), ..Self::plain(console) }
    }

    /// Lines alone, even at a terminal.
    pub fn plain(console: Console) -> Self {
        Self { console, live: None, has_lanes: false }
    }

    /// Starts with the lanes of a run that is under way.
    pub fn show_lanes(&mut self, status: &Status) {
        self.has_lanes = !status.lanes.is_empty();
        for it in &status.lanes {
            if let Some((live, lane)) = self.live.as_mut().zip(it.lane) {
                live.start(lane, &it.task_id, &format!("{} ({})", it.title, it.activity));
            }
        }
    }

    /// Shows events until there will be no more.
    pub async fn show_all(&mut self, events: &mut Subscription) {
        while let Some(event) = events.next_event().await {
            self.show(&event);
        }
    }

    /// Shows the events that are there, and waits for none.
    pub fn show_ready(&mut self, events: &mut Subscription) {
        tokio::task::unconstrained(self.show_all(events)).now_or_never();
    }

    pub fn show(&mut self, event: &Event) {
        self.has_lanes |= lane_of(event).is_some();
        let line = line(event, self.has_lanes);
        let Some(live) = &mut self.live else {
            return line.into_iter().for_each(|line| self.console.progress(&line));
        };
        live.update(event);
        if let Some(line) = line.filter(|_| event.kind != EventType::TaskProgress) {
            live.all.suspend(|| self.console.progress(&line));
        }
    }

    /// Takes the bar off the screen until the next event.
    pub fn clear(&mut self) {
        if let Some(LiveLines { bar, lanes, .. }) = self.live.take() {
            lanes.values().for_each(|(_, line)| line.finish_and_clear());
            bar.finish_and_clear();
            self.live = Some(LiveLines::new(bar.elapsed()));
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    let style = ProgressStyle::with_template(template);
    style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ")
}

fn lane_of(event: &Event) -> Option<Lane> {
    Lane::deserialize(event.data.get("lane")?).ok()
}

/// The lasting line of an event, if it has one.
fn line(event: &Event, has_lanes: bool) -> Option<String> {
    let task = event.task_id.as_ref().map(ToString::to_string).unwrap_or_default();
    let message = plain(&event.message);
    let named = match has_lanes && !task.is_empty() {
        true => format!("{}: {message}", plain(&task)),
        false => message.clone(),
    };
    let labelled =
        |style, label: &str, text: &str| format!("{} {text}", paint(style, format!("{label:>9}")));
    Some(match event.kind {
        EventType::ExecutionStarted => paint(STRONG, message),
        EventType::TaskStarted => {
            let attempt = event.data["attempt"].as_u64().filter(|attempt| *attempt > 1);
            let attempt =
                attempt.map(|attempt| format!(" (attempt {attempt})")).unwrap_or_default();
            let lane = lane_of(event).map(|lane| format!(" (lane {lane})")).unwrap_or_default();
            labelled(STRONG, "task", &plain(&format!("{task} {message}{attempt}{lane}")))
        }
        EventType::TaskProgress => labelled(FAINT, "agent", &named),
        EventType::TestCompleted => labelled(FAINT, "tests", &named),
        EventType::TaskCompleted => labelled(GOOD, "done", &plain(&format!("{task} {message}"))),
        EventType::TaskFailed => {
            labelled(BAD, "failed", &one_line(&format!("{task} {message}"), 300))
        }
        EventType::RalphLoopStarted => labelled(CAUTION, "ralph", &named),
        EventType::RalphLoopCompleted => labelled(CAUTION, "next try", &one_line(&named, 300)),
        EventType::DecisionNeeded if has_lanes => {
            let id = plain(event.data["id"].as_str().unwrap_or("ID"));
            labelled(
                CAUTION,
                "decision",
                &format!("{named} (`specorch decide {id} ...` answers at once)"),
            )
        }
        // The question itself comes next.
        EventType::DecisionNeeded => {
            labelled(CAUTION, "decision", &plain(&format!("task {task} waits for you")))
        }
        EventType::Notice | EventType::Gap => labelled(FAINT, "note", &named),
        EventType::TaskQueued | EventType::TestStarted | EventType::ExecutionCompleted => {
            return None;
        }
    })
}
