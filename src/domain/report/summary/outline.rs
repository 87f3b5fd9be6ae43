//! A summary in words, for the terminal, a pull request and a notification to lay out.

use std::time::Duration;

use super::{FlaggedTask, MAX_LISTED, SpecOutcome, Summary};
use crate::domain::id::TaskId;
use crate::domain::need::{Need, NeedKind};
use crate::domain::text::{counted, listed, one_line};

const MAX_TITLE_CHARS: usize = 100;

/// The parts of a summary, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PartKind {
    NeedsYou,
    WorthALook,
    Rest,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    pub kind: PartKind,
    pub title: String,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Entry {
    pub head: String,
    pub lines: Vec<String>,
    /// One of them is to be chosen.
    pub commands: Vec<String>,
}

impl Summary {
    /// Its parts that have entries. Each shows at most `most` of them.
    pub(crate) fn parts(&self, most: usize) -> Vec<Part> {
        let counted_part = |kind, title: &str, mut entries: Vec<Entry>| {
            let title = format!("{title} ({})", entries.len());
            if entries.len() > most {
                let head =
                    format!("and {} more, which `specorch report` lists", entries.len() - most);
                entries.splice(most.., [Entry { head, ..Entry::default() }]);
            }
            Part { kind, title, entries }
        };
        let needs = self.needs_you.iter().map(|need| self.of_need(need)).collect();
        let flagged = self.worth_a_look.iter().map(|task| self.of_flagged(task)).collect();
        let mut parts = vec![
            counted_part(PartKind::NeedsYou, "Needs you", needs),
            counted_part(PartKind::WorthALook, "Worth a look", flagged),
        ];
        parts.retain(|part| !part.entries.is_empty());
        let title = if parts.is_empty() { "Nothing needs you" } else { "The rest" };
        let entries: Vec<_> = self.specs.iter().map(of_spec).collect();
        parts.extend((!entries.is_empty()).then(|| Part {
            kind: PartKind::Rest,
            title: title.into(),
            entries,
        }));
        parts
    }

    /// The time and the cost in a sentence, if a run is on record.
    pub(crate) fn spending(&self) -> Option<String> {
        let since = self.since?.strftime("%Y-%m-%d %H:%M UTC");
        let mut figures = vec![duration(self.active_ms), counted(self.calls, "agent call")];
        figures
            .extend((self.usage.tokens() > 0).then(|| format!("{} tokens", self.usage.tokens())));
        figures.extend(match self.usage.cost_usd {
            Some(cost) => Some(dollars(cost)),
            None => (self.calls > 0).then(|| "no cost reported".to_owned()),
        });
        Some(format!("Since {since}: {}", figures.join(", ")))
    }

    fn head(
        &self,
        spec: &str,
        task: &TaskId,
        title: &str,
        label: &dyn std::fmt::Display,
    ) -> String {
        let spec = if self.specs.len() > 1 { format!("{spec}: ") } else { String::new() };
        format!("{spec}{task} {} ({label})", one_line(title, MAX_TITLE_CHARS))
    }

    fn of_need(&self, need: &Need) -> Entry {
        let head = match (&need.task_id, need.kind) {
            (Some(task), kind) => self.head(&need.spec, task, &need.title, &kind),
            (None, NeedKind::Unstarted) => format!("{} could not start", need.spec),
            (None, _) => format!("{} has halted", need.spec),
        };
        let texts = [&need.reason].into_iter().chain(&need.instructions);
        let mut lines: Vec<_> = texts.flat_map(|text| text.lines()).map(str::to_owned).collect();
        let facts = need.decision.iter().flat_map(|decision| decision.facts());
        lines.extend(facts.map(|(label, text)| format!("{label}: {text}")));
        Entry { head, lines, commands: need.commands.clone() }
    }

    fn of_flagged(&self, task: &FlaggedTask) -> Entry {
        let head = self.head(&task.spec, &task.task_id, &task.title, &task.evidence);
        Entry { head, lines: task.reasons.clone(), commands: Vec::new() }
    }
}

fn of_spec(spec: &SpecOutcome) -> Entry {
    let kinds =
        listed(spec.evidence.iter().map(|(kind, count)| format!("{count} {kind}")), usize::MAX);
    let kinds = if kinds.is_empty() { kinds } else { format!(" ({kinds})") };
    let rest = spec
        .rest
        .iter()
        .map(|(kind, tasks)| format!("Nothing to note, {kind}: {}.", listed(tasks, MAX_LISTED)));
    Entry {
        head: format!("{}: {}, {}{kinds}", spec.name, spec.standing, spec.counts),
        lines: rest.chain(spec.remarks.iter().chain(&spec.directions).cloned()).collect(),
        commands: Vec::new(),
    }
}

pub fn duration(milliseconds: u64) -> String {
    let shown = if milliseconds < 1_000 { milliseconds } else { milliseconds / 1_000 * 1_000 };
    humantime::format_duration(Duration::from_millis(shown)).to_string()
}

pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.01 { "under $0.01".to_owned() } else { format!("${cost:.2}") }
}
