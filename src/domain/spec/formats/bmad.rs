//! BMAD: one story, whose tasks are the top-level boxes of one section, with subtasks as their steps.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{
    Match, Precedence, ProjectFiles, Reading, SpecFormat, TaskFile, UsualPlace, is_markdown,
    numbers_in, usual_name,
};
use crate::domain::spec::fields::Mention;
use crate::domain::spec::line::{LineRole, SpecLine, before, lines, ordinal, split_bullet};
use crate::domain::spec::marks::Mark;
use crate::domain::spec::model::{Requirement, SpecLocation, TaskStatus};
use crate::domain::spec::outline::Outline;
use crate::domain::spec::plan::front_matter::{FrontMatter, value_on};
use crate::domain::spec::plan::headings::{SameLevel, Sections};
use crate::domain::spec::plan::prose::{self, ACCEPTANCE};
use crate::domain::spec::plan::status::StatusWord;
use crate::domain::spec::plan::{ParsedPlan, Passage, Unit, commands};
use crate::domain::spec::problem::{Problem, Problems};
use crate::domain::spec::source::SpecSource;
use crate::domain::spec::tasks::text_of;
use crate::domain::spec::tree;
use crate::domain::spec::words::{
    ALL, Phrases, after_colon, folded, from_first_word, is_decoration, split_id,
};
use crate::domain::text::plain;

const STORY: Phrases = Phrases(&["story", "user story", "história", "historia", "intent"]);
const TASKS: Phrases = Phrases(&["tasks", "implementation tasks", "tarefas", "tareas", "tâches"]);
const NOTES: Phrases = Phrases(&["dev notes", "notas", "boundaries"]);
const AC: Phrases = Phrases(&["acs", "ac"]);
const STATUS: Phrases = Phrases(&["status"]);
const SPRINT_STATUS: &str = "sprint-status.yaml";
const MAX_RANGE: usize = 64;

pub struct Bmad;

impl SpecFormat for Bmad {
    fn title(&self) -> &'static str {
        "BMAD"
    }

    fn expected(&self) -> &'static str {
        "a task is a top-level box under `## Tasks / Subtasks`"
    }

    fn places(&self) -> &'static [UsualPlace] {
        const {
            &[
                UsualPlace::new("docs/stories", 2, is_markdown),
                UsualPlace::new("docs/sprint-artifacts", 2, is_markdown),
                UsualPlace::new("_bmad-output/implementation-artifacts", 2, is_markdown),
            ]
        }
    }

    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        let lines = candidate.lines();
        let is_numbered =
            |title: &str| numbers_in(title.split_whitespace().next().unwrap_or_default()).len() > 1;
        let titles = lines.iter().filter(|line| line.role == LineRole::Heading(1));
        let mut stories = titles.filter_map(|it| STORY.strip(from_first_word(it.content())));
        let is_story = stories.any(|title| is_numbered(from_first_word(title)));
        let tasks = prose::part(lines, TASKS).first().map(|it| folded(it.text)).unwrap_or_default();
        let signs = [
            is_story,
            !prose::part(lines, ACCEPTANCE).is_empty(),
            tasks.contains("subtask")
                || tasks.contains("& acceptance")
                || (is_story && !tasks.is_empty()),
        ];
        (signs.into_iter().filter(|it| *it).count() > 1).then_some(Match::Possible)
    }

    fn names(&self, candidate: &TaskFile<'_>) -> Vec<String> {
        vec![usual_name(candidate.path).trim_end_matches(".story").to_owned()]
    }

    fn precedence(&self, _: &SpecLocation, _: &dyn ProjectFiles) -> Precedence {
        Precedence::InSeries
    }

    fn trackers(&self, location: &SpecLocation) -> Vec<PathBuf> {
        location.tasks_file.ancestors().skip(1).take(2).map(|it| it.join(SPRINT_STATUS)).collect()
    }

    fn written_trackers(&self, location: &SpecLocation) -> Vec<PathBuf> {
        self.trackers(location)
    }

    fn documents(&self, _: &SpecLocation, files: &dyn ProjectFiles) -> Vec<PathBuf> {
        let configuration =
            files.text(Path::new(".bmad-core/core-config.yaml")).unwrap_or_default();
        let always = FrontMatter::of_yaml(&lines(&configuration).collect::<Vec<_>>())
            .list("devLoadAlwaysFiles");
        let contexts =
            ["_bmad-output", "docs", ""].map(|it| Path::new(it).join("project-context.md"));
        contexts.into_iter().chain(always.into_iter().map(PathBuf::from)).collect()
    }

    fn read<'a>(&self, source: &'a SpecSource, problems: &mut Problems<'a>) -> Reading<'a> {
        let lines = Outline::with_nested_fences(&source.tasks.text).lines;
        let (section, criteria) = (prose::part(&lines, TASKS), prose::part(&lines, ACCEPTANCE));
        let [story, notes, verification] =
            [STORY, NOTES, Phrases(&["verification"])].map(|it| prose::part(&lines, it));
        let requirements = requirements(criteria);
        let mut plan = ParsedPlan {
            units: units(&prose::without(section, &[criteria]), &requirements),
            requirements,
            background: format!("{}\n\n{}", text_of(story), text_of(notes)),
            documents: notes
                .iter()
                .filter_map(|it| it.text.split_once("[Source:"))
                .flat_map(|(_, it)| prose::paths_in(it))
                .collect(),
            ..ParsedPlan::default()
        };
        if FrontMatter::of(&lines).line("status").is_some() {
            plan.commands =
                commands::listed_in(prose::part(verification, Phrases(&["commands"])), problems);
        }
        if !plan.units.is_empty() {
            prose::report_boxes(
                &prose::without(&lines, &[section, criteria]),
                self.expected(),
                problems,
            );
        }
        add_status(&mut plan, &lines, source, problems);
        Reading::Plan(plan)
    }
}

/// Some stories have a heading for each task, and then the boxes under it are its steps.
fn units<'a>(section: &[SpecLine<'a>], requirements: &[Requirement]) -> Vec<Unit<'a>> {
    let Sections { mut units, outside } = Sections::of(section, SameLevel::EndsIt);
    let items = tree::items(&outside);
    for inside in items.chunk_by(|_, next| next.outer.is_some()) {
        let top = &inside[0];
        let mut body: Vec<_> =
            inside.iter().flat_map(|it| it.body.iter().chain([&it.line])).copied().collect();
        body.sort_by_key(|line| line.number);
        let end = body.iter().rfind(|line| !line.is_blank()).map_or(0, |line| line.range().end);
        let id = top.label.id.map(|id| id.text.to_owned());
        let mut unit =
            Unit::new(top.line, top.checkbox.place.end + 1..end, id, top.label.title.clone());
        let steps: Vec<_> = inside.iter().filter_map(|item| Mark::step(0, &item.line)).collect();
        let tags = folded(top.checkbox.text);
        unit.status = match top.checkbox.status() {
            Some(TaskStatus::Completed) => StatusWord::Done,
            _ if top.label.is_struck || top.checkbox.is_struck => StatusWord::Cancelled,
            _ if top.label.is_optional || tags.contains("[defer]") => StatusWord::Deferred,
            _ if tags.contains("[review][decision]") => StatusWord::Blocked,
            _ => StatusWord::of_boxes(steps.iter().map(|(_, is_ticked)| *is_ticked)),
        };
        unit.priority =
            vec![i64::from(!tags.contains("[ai-review]") && !tags.contains("[review]"))];
        unit.marks = steps.into_iter().map(|(mark, _)| mark).collect();
        unit.details = text_of(&body[1..]);
        unit.headings.clone_from(&top.headings);
        units.push(unit);
    }
    for unit in &mut units {
        unit.cites = [&unit.title, &unit.details]
            .into_iter()
            .flat_map(|it| cited_in(it, requirements))
            .collect();
        unit.criteria.clear();
        unit.priority.resize(1, 1);
    }
    units
}

/// The ids in `(AC: 1, 3)`, `(AC: #1-#3)`, `(AC1, AC2)` and `(AC: all)`.
fn cited_in(text: &str, requirements: &[Requirement]) -> Vec<String> {
    let remarks = text.split(['(', '[']).skip(1).filter_map(|it| AC.strip(it));
    let lists = remarks.filter_map(|it| it.split([')', ']']).next());
    let of_part = |part: &str| -> Vec<String> {
        if ALL.begin(from_first_word(part)) {
            return requirements.iter().map(|it| it.id.clone()).collect();
        }
        let Some((first, rest)) = criterion_id(part) else { return Vec::new() };
        let last = rest.trim_start().strip_prefix(['-', '–']).and_then(criterion_id);
        let mention =
            Mention { first: first.into(), last: last.map(|it| it.0.into()), is_field: true };
        mention.expanded(MAX_RANGE).unwrap_or_else(|| mention.ends())
    };
    lists.flat_map(|list| list.split([',', ';', '&'])).flat_map(of_part).collect()
}

/// The id that `text` begins with, without any `AC`, and what follows it.
fn criterion_id(text: &str) -> Option<(&str, &str)> {
    let text = from_first_word(text);
    split_id(AC.strip(text).map_or(text, from_first_word))
}

/// Each criterion is a requirement, under the id by which tasks cite it. With no ids, or with some
/// that repeat, they are counted.
fn requirements(part: &[SpecLine<'_>]) -> Vec<Requirement> {
    let lines = part.get(1..).unwrap_or_default();
    let id_of = |line: &SpecLine<'_>| {
        let is_named = AC.begin(from_first_word(line.content()));
        let own = criterion_id(line.content())
            .filter(|(_, rest)| is_named || after_colon(rest).is_some());
        let id = own.map(|(id, _)| id).or(split_bullet(line.text).and_then(|it| ordinal(it.0)));
        id.filter(|_| !line.is_literal() && line.indent() == 0).map(str::to_owned)
    };
    let passage = |lines: &[SpecLine<'_>]| {
        let shown: Vec<_> = lines.iter().filter(|it| !it.is_blank() && !it.is_rule()).collect();
        let text = shown.iter().map(|it| it.content()).collect::<Vec<_>>().join(" ");
        Some(Passage { text, span: shown.first()?.start..shown.last()?.range().end })
    };
    let numbered = lines.chunk_by(|_, next| id_of(next).is_none());
    let (mut ids, mut passages): (Vec<_>, Vec<_>) =
        numbered.filter_map(|it| id_of(&it[0]).zip(passage(it))).unzip();
    if passages.is_empty() {
        passages = prose::list_items(lines);
    }
    if passages.is_empty() {
        passages = lines.split(SpecLine::is_blank).filter_map(passage).collect();
    }
    if ids.iter().collect::<HashSet<_>>().len() < passages.len() {
        ids = (1..=passages.len()).map(|number| number.to_string()).collect();
    }
    let requirement = |(id, Passage { text, span }): (String, Passage)| Requirement {
        id,
        user_story: plain(&text),
        acceptance_criteria: Vec::new(),
        file: 0,
        span,
    };
    ids.into_iter().zip(passages).map(requirement).collect()
}

/// The line with the story's status, and the bytes of that status. It is above the criteria and
/// the tasks, or has a section of its own: any other is that of a review, a task or a response.
fn status_of<'a>(lines: &[SpecLine<'a>]) -> Option<(SpecLine<'a>, Range<usize>)> {
    let body = [ACCEPTANCE, TASKS].map(|titles| prose::part(lines, titles).first());
    let is_own = |line: &SpecLine<'_>| {
        line.role == LineRole::Heading(2) || body.iter().flatten().all(|it| line.number < it.number)
    };
    let mut shown = lines.iter().filter(|line| !line.is_literal() && !line.is_blank());
    let (line, tail) = shown.find_map(|line| {
        let tail = STATUS.strip(from_first_word(line.content())).filter(|_| is_own(line))?;
        after_colon(tail)
            .or(from_first_word(tail).is_empty().then_some(""))
            .map(|tail| (line, tail))
    })?;
    let (line, tail) = if tail.is_empty() {
        shown.next().filter(|it| it.role == LineRole::Prose).map(|it| (it, it.content()))?
    } else {
        (line, tail)
    };
    let words = from_first_word(tail);
    let start = line.start + before(line.text.trim_end(), words).len();
    let value = words
        .split(['#', '<', '(', '\'', '"'])
        .next()
        .unwrap_or(words)
        .trim_end_matches(is_decoration);
    (!value.is_empty()).then(|| (*line, start..start + value.len()))
}

/// After its last task a story is up for review, and only a review makes it done.
fn add_status(
    plan: &mut ParsedPlan<'_>,
    lines: &[SpecLine<'_>],
    source: &SpecSource,
    problems: &mut Problems<'_>,
) {
    let (line, own) = status_of(lines).unzip();
    let sprint = in_sprint(source);
    let places: Vec<_> = own.map(|place| (0, place)).into_iter().chain(sprint.clone()).collect();
    let Some((file, place)) = places.first() else { return };
    let written = &source.file(*file).text[place.clone()];
    let status = StatusWord::read(written).unwrap_or(StatusWord::Open);
    let [open, done] = match () {
        () if FrontMatter::of(lines).line("status").is_some() => ["in-progress", "in-review"],
        () if written.starts_with(char::is_lowercase) || sprint.is_some() => {
            ["in-progress", "review"]
        }
        () => ["InProgress", "Ready for Review"],
    };
    let mark = |file: usize, place: Range<usize>| match &source.file(file).text[place.clone()] {
        now if matches!(StatusWord::read(now), Some(StatusWord::Done | StatusWord::InReview)) => {
            Mark::status(file, place, open, now)
        }
        now => Mark::status(file, place, now, done),
    };
    plan.marks.extend(places.into_iter().map(|(file, place)| mark(file, place)));

    if matches!(status, StatusWord::Done | StatusWord::InReview) {
        plan.units
            .iter_mut()
            .filter(|it| it.marks.is_empty())
            .for_each(|it| it.status = StatusWord::Done);
    }
    let is_startable = status.is_due() || status == StatusWord::InReview;
    if !is_startable && let Some(due) = plan.units.iter().find(|unit| unit.status.is_due()) {
        let ready = if done == "Ready for Review" { "Approved" } else { "ready-for-dev" };
        let elsewhere = if line.is_some() { String::new() } else { format!(" in {SPRINT_STATUS}") };
        let (reason, remedy) = (
            format!("its status{elsewhere} is {written}"),
            format!("Set it to {ready} once the story is to be worked on."),
        );
        problems.add(&line.unwrap_or(due.line), Problem::NotReady { reason, remedy });
    }
}

/// The index of the sprint's file, and the bytes of the story's status in it.
fn in_sprint(source: &SpecSource) -> Option<(usize, Range<usize>)> {
    let (index, file) =
        source.files().enumerate().find(|(_, it)| it.path.ends_with(SPRINT_STATUS))?;
    let is_its = |line: &SpecLine<'_>| {
        line.text
            .split_once(':')
            .is_some_and(|(key, _)| key.trim().trim_matches(['"', '\'']) == source.location.name)
    };
    let (place, status) = value_on(&lines(&file.text).find(is_its)?);
    (!status.is_empty()).then_some((index, place))
}
