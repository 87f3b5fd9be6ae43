//! Tasks that are sections under headings such as `### Task 2: Title`, with steps inside.

use super::commands;
use super::prose::{self, ACCEPTANCE, OPTIONAL_SECTIONS};
use super::status::{StatusWord, TICK};
use super::{ParsedPlan, Unit};
use crate::domain::spec::checkbox::Checkbox;
use crate::domain::spec::label::Label;
use crate::domain::spec::line::{LineRole, SpecLine, before, split_hashes, split_heading};
use crate::domain::spec::marks::{Mark, MarkKind};
use crate::domain::spec::outline::Outline;
use crate::domain::spec::problem::{Problem, Problems};
use crate::domain::spec::tasks::text_of;
use crate::domain::spec::words::{Phrases, STEP, from_first_word, split_last_number};

pub const EXPECTED: &str = "a task is a heading such as `### Task 1: Title`";

#[rustfmt::skip]
const ONE_TASK: Phrases = Phrases(&[
    "task", "iteration", "tâche", "tarea", "tarefa", "aufgabe", "задача", "タスク", "任务", "任務", "작업",
]);
const ALL_TASKS: Phrases = Phrases(&["tasks", "implementation steps", "implementation tasks"]);
const VALIDATION: Phrases = Phrases(&["validation commands", "verification commands"]);
const CONSTRAINTS: Phrases = Phrases(&["global constraints", "constraints"]);

/// What a heading of a task's own level, from 3 down, does to its section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SameLevel {
    StaysInside,
    /// Unless it is that of a step.
    EndsIt,
}

/// The parts of a task's heading.
struct TaskHeading {
    id: String,
    title: String,
    /// The inside of a box before or after its words, and whether that is ticked.
    mark: Option<(Mark, bool)>,
}

impl TaskHeading {
    /// With `is_implied`, a number is enough.
    fn of(line: &SpecLine<'_>, is_implied: bool) -> Option<Self> {
        let (_, title) = split_hashes(line.text.trim())?;
        let (text, place) = match (Checkbox::read(line), title.trim_start()) {
            (Some(checkbox), _) => (checkbox.text, Some(checkbox.place)),
            (None, text) => match ["[ ]", "[x]", "[X]"].iter().find_map(|it| text.strip_suffix(it))
            {
                Some(words) => {
                    let end = line.start + line.text.trim_end().len();
                    (words, Some(end - 2..end - 1))
                }
                None => (text, None),
            },
        };
        let words = from_first_word(text);
        let tail = ONE_TASK
            .strip(words)
            .or(is_implied.then_some(words))?
            .trim_start_matches(|c: char| c.is_whitespace() || c == '#');
        let rest =
            tail.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'));
        let id = before(tail, rest).trim_end_matches(['.', '-']);
        let is_letter = id.len() == 1 && rest.starts_with([':', '：']);
        let is_number = id
            .find(|c: char| c.is_ascii_digit())
            .is_some_and(|at| at <= if is_implied { 0 } else { 3 });
        let title =
            rest.trim_start_matches(['*', '_', ':', '：', '.', ')', '-', '–', '—', ' ']).trim();
        let is_struck = before(text, words).contains("~~");
        let title = title.trim_end_matches(['*', '#', ' ']);
        let mark = place.map(|place| {
            let is_ticked = line.text[place.start - line.start..place.end - line.start]
                .trim()
                .eq_ignore_ascii_case("x");
            (Mark { file: 0, place, kind: MarkKind::Step(String::new()) }, is_ticked)
        });
        let lead = if is_struck {
            "~~"
        } else if before(text, words).contains(TICK) {
            "✅ "
        } else {
            ""
        };
        (is_letter || is_number).then(|| Self {
            id: id.to_owned(),
            title: format!("{lead}{title}"),
            mark,
        })
    }
}

/// Markdown wants a plain space after the hashes, but a task's heading is meant as one without it.
fn level_of(line: &SpecLine<'_>) -> Option<u8> {
    match line.role {
        LineRole::Heading(level) => Some(level),
        LineRole::Prose
            if line.text.starts_with("##") && TaskHeading::of(line, false).is_some() =>
        {
            split_hashes(line.text).map(|(level, _)| level)
        }
        _ => None,
    }
}

/// The tasks among some lines, and the lines that are in none of them.
pub struct Sections<'a> {
    pub units: Vec<Unit<'a>>,
    pub outside: Vec<SpecLine<'a>>,
}

impl<'a> Sections<'a> {
    pub fn of(lines: &[SpecLine<'a>], same_level: SameLevel) -> Self {
        let is_heading = |line: &&SpecLine<'_>| level_of(line).is_some();
        let are_named =
            lines.iter().filter(is_heading).any(|it| TaskHeading::of(it, false).is_some());
        let mut found: Vec<(TaskHeading, Unit<'a>, Vec<SpecLine<'a>>)> = Vec::new();
        let (mut outside, mut headings) = (Vec::new(), Vec::<SpecLine<'a>>::new());
        // The tasks whose sections go on, with their levels.
        let mut open: Vec<(u8, usize)> = Vec::new();
        for line in lines {
            if let Some(level) = level_of(line) {
                headings.retain(|outer| matches!(outer.role, LineRole::Heading(it) if it < level));
                let is_among_tasks = headings.last().is_some_and(|it| {
                    it.role == LineRole::Heading(2)
                        && ALL_TASKS.begin(from_first_word(it.content()))
                });
                let heading = TaskHeading::of(line, !are_named && is_among_tasks && level == 3);
                let is_step = STEP.begin(from_first_word(line.content()));
                let ends_own = heading.is_some()
                    || (!is_step && (level <= 2 || same_level == SameLevel::EndsIt));
                open.retain(|(own, _)| *own < level || (*own == level && !ends_own));
                if let Some(heading) = heading {
                    let mut unit =
                        Unit::new(*line, line.range(), Some(heading.id.clone()), String::new());
                    (unit.parent, unit.headings) = (open.last().map(|it| it.1), headings.clone());
                    open.push((level, found.len()));
                    found.push((heading, unit, Vec::new()));
                    continue;
                }
                headings.extend(open.is_empty().then_some(*line));
            }
            open.last().map_or(&mut outside, |(_, at)| &mut found[*at].2).push(*line);
        }
        Self {
            units: found
                .into_iter()
                .map(|(heading, unit, body)| fill(unit, heading, &body))
                .collect(),
            outside,
        }
    }

    /// The plan that has these tasks, and whatever the rest of its `outline` says of them all.
    pub fn into_plan(self, outline: &Outline<'a>, problems: &mut Problems<'_>) -> ParsedPlan<'a> {
        let Self { units, outside } = self;
        let [validation, criteria] = [VALIDATION, ACCEPTANCE].map(|it| prose::part(&outside, it));
        let rest = prose::without(&outside, &[validation, criteria]);
        if !units.is_empty() {
            prose::report_boxes(&rest, EXPECTED, problems);
            report_headings(&units, &rest, outline, problems);
        }
        let first = units.first().map_or(0, |unit| unit.line.number);
        let (opening, closing) = rest.split_at(rest.partition_point(|line| line.number < first));
        let background = [opening, prose::part(closing, CONSTRAINTS)].concat();
        // A heading just above the first task has nothing under it.
        let has_words = |line: &SpecLine<'_>| {
            !(line.is_blank() || line.is_rule() || split_heading(line.text).is_some())
        };
        ParsedPlan {
            units,
            background: text_of(
                &background[..background.iter().rposition(has_words).map_or(0, |at| at + 1)],
            ),
            criteria: prose::list_items(criteria),
            commands: commands::listed_in(validation, problems),
            ..ParsedPlan::default()
        }
    }
}

fn fill<'a>(mut unit: Unit<'a>, heading: TaskHeading, body: &[SpecLine<'a>]) -> Unit<'a> {
    let body =
        &body[..body.iter().rposition(|it| !it.is_blank() && !it.is_rule()).map_or(0, |at| at + 1)];
    let is_step = |line: &&SpecLine<'_>| {
        let shows_box = |text: &str| ["[ ]", "[x]"].iter().any(|it| text.contains(it));
        !line.is_literal() && Checkbox::read(line).is_some_and(|it| !shows_box(it.text))
    };
    let steps: Vec<_> = body.iter().filter(is_step).filter_map(|it| Mark::step(0, it)).collect();
    let label = Label::unnumbered(&heading.title);
    let by_steps = StatusWord::of_boxes(steps.iter().map(|(_, is_ticked)| *is_ticked));
    let is_optional = label.is_optional
        || unit.headings.iter().any(|it| prose::is_titled(it, &OPTIONAL_SECTIONS));
    unit.status = match (&heading.mark, by_steps) {
        (Some((_, true)), _) | (None, StatusWord::Done) => StatusWord::Done,
        (None, _) if says_done(&heading.title) => StatusWord::Done,
        _ if label.is_struck => StatusWord::Cancelled,
        _ if is_optional => StatusWord::Deferred,
        (_, StatusWord::Open) => StatusWord::Open,
        _ => StatusWord::InProgress,
    };
    unit.has_own_work = !steps.is_empty();
    unit.marks = heading.mark.into_iter().chain(steps).map(|(mark, _)| mark).collect();
    unit.title = heading.title;
    unit.details = text_of(body);
    unit.criteria = prose::list_items(prose::part(body, ACCEPTANCE));
    let own =
        body.iter().zip(unit.line.number + 1..).take_while(|(it, number)| it.number == *number);
    unit.span.end = own.last().map_or(unit.span.end, |(line, _)| line.range().end);
    unit
}

/// Whether a person has added a tick or a `(done)` to `title`.
fn says_done(title: &str) -> bool {
    let remark = title.strip_suffix([')', ']']).and_then(|it| it.rsplit_once(['(', '[']));
    let is_done =
        |remark: &str| !remark.contains(' ') && StatusWord::read(remark) == Some(StatusWord::Done);
    title.contains(TICK) || remark.is_some_and(|(_, remark)| is_done(remark))
}

/// Warns of headings that are nearly those of tasks, and of tasks that a fence seems to hide.
fn report_headings(
    units: &[Unit<'_>],
    outside: &[SpecLine<'_>],
    outline: &Outline<'_>,
    problems: &mut Problems<'_>,
) {
    for line in outside.iter().filter(|line| matches!(line.role, LineRole::Heading(2..))) {
        let tail = ONE_TASK.strip(from_first_word(line.content()));
        if tail.is_some_and(|tail| tail.trim_start().starts_with([':', '：', '-', '–', '—'])) {
            problems.add(line, Problem::LeftOut("its heading has no number"));
        }
    }
    let number = |id: Option<&String>| split_last_number(id?).map(|(_, number)| number);
    for literal in &outline.literals {
        let lines = &outline.lines[literal.lines.clone()];
        let next = units.partition_point(|unit| unit.line.number < lines[0].number);
        let [before, after] =
            [next.wrapping_sub(1), next].map(|at| number(units.get(at)?.id.as_ref()));
        let is_missed = |line: &&SpecLine<'_>| {
            let own = split_heading(line.text).and_then(|_| TaskHeading::of(line, false));
            let own = own.and_then(|it| number(Some(&it.id)));
            own.is_some() && (!literal.is_closed || (before < own && own < after))
        };
        let missed: Vec<_> = lines.iter().filter(is_missed).collect();
        match (literal.is_closed, literal.role, missed.len()) {
            (_, _, 0) | (true, LineRole::Comment, _) => {}
            (true, ..) => problems.add(missed[0], Problem::LeftOut("it is inside a code fence")),
            (false, LineRole::Comment, boxes) => {
                problems.add(&lines[0], Problem::UnclosedComment { boxes })
            }
            (false, _, boxes) => problems.add(&lines[0], Problem::UnclosedFence { boxes }),
        }
    }
}
