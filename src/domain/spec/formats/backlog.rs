//! Backlog.md: a folder with one markdown file for each task, whose status is in its front matter.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::{
    Match, ProjectFiles, Reading, SpecFormat, SpecParts, TaskFile, UsualPlace, is_markdown,
    lower_name, numbers_in,
};
use crate::domain::spec::line::{LineRole, SpecLine, lines};
use crate::domain::spec::marks::{Mark, MarkKind};
use crate::domain::spec::model::SpecLocation;
use crate::domain::spec::outline::Outline;
use crate::domain::spec::plan::front_matter::{FrontMatter, value_on};
use crate::domain::spec::plan::prose::{self, ACCEPTANCE};
use crate::domain::spec::plan::status::{StatusWord, USUAL_PRIORITY, priority};
use crate::domain::spec::plan::{ParsedPlan, Unit};
use crate::domain::spec::problem::{Problem, Problems};
use crate::domain::spec::source::{SpecFile, SpecSource};
use crate::domain::spec::tasks::text_of;
use crate::domain::spec::words::Phrases;

pub struct BacklogMd;

impl SpecFormat for BacklogMd {
    fn title(&self) -> &'static str {
        "Backlog.md"
    }

    fn expected(&self) -> &'static str {
        "a task is a file whose front matter has an `id`, a `title` and a `status`"
    }

    fn places(&self) -> &'static [UsualPlace] {
        const {
            &[
                UsualPlace::new("backlog/tasks", 0, is_markdown),
                UsualPlace::new(".backlog/tasks", 0, is_markdown),
            ]
        }
    }

    /// The folder is the plan; one of its files is a plan of that task alone.
    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        let TaskFile { path, text, files, .. } = *candidate;
        let is_task = |text: &str| {
            let front = FrontMatter::of(&lines(text).collect::<Vec<_>>());
            ["id", "status"].iter().all(|key| front.line(key).is_some())
        };
        let has_task = || {
            task_files(path, files).iter().any(|it| files.text(it).is_none_or(|it| is_task(&it)))
        };
        let is_in_place = path.ancestors().take(2).any(|it| it.ends_with("tasks"));
        (is_in_place && (is_task(text) || has_task())).then_some(Match::Possible)
    }

    fn names(&self, candidate: &TaskFile<'_>) -> Vec<String> {
        let name = candidate.name();
        vec![if is_markdown(&name) { id_in_name(&name).to_owned() } else { "backlog".into() }]
    }

    fn parts(&self, location: &SpecLocation, files: &dyn ProjectFiles) -> SpecParts {
        let (folder, is_one) = folder_of(location);
        let finished =
            ["completed", "archive/tasks"].map(|it| task_files(&folder.with_file_name(it), files));
        let mut outside: BTreeMap<_, _> = finished
            .concat()
            .iter()
            .map(|it| (key_of(id_in_name(&lower_name(it))), true))
            .collect();
        let mut tasks = task_files(folder, files);
        if is_one {
            let configuration = self.trackers(location).iter().find_map(|it| files.text(it));
            let statuses = Statuses::of(configuration.as_deref());
            for text in std::mem::replace(&mut tasks, vec![location.tasks_file.clone()])
                .iter()
                .filter_map(|it| files.text(it))
            {
                let front = FrontMatter::of(&lines(&text).collect::<Vec<_>>());
                outside.extend(
                    front
                        .text("id")
                        .map(|id| (key_of(&id), statuses.meaning(&front) == StatusWord::Done)),
                );
            }
        }
        SpecParts { tasks, outside, ..SpecParts::default() }
    }

    /// The configuration has the statuses.
    fn trackers(&self, location: &SpecLocation) -> Vec<PathBuf> {
        let own = folder_of(location).0.parent().unwrap_or(Path::new(""));
        vec![own.join("config.yml"), own.with_file_name("backlog.config.yml")]
    }

    fn read<'a>(&self, source: &'a SpecSource, problems: &mut Problems<'a>) -> Reading<'a> {
        let configuration =
            self.trackers(&source.location).iter().find_map(|it| source.text_of(it));
        let statuses = Statuses::of(configuration);
        let mut found = Vec::new();
        for (index, file) in source.task_files().enumerate() {
            problems.file = &file.path;
            found.extend(task(index, file, &statuses, problems));
        }
        let mut units = into_tree(found);
        let ids: HashMap<_, _> = units
            .iter()
            .rev()
            .filter_map(|it| Some((key_of(it.id.as_ref()?), it.id.clone()?)))
            .collect();
        for unit in &mut units {
            let mut awaited = Vec::new();
            for id in std::mem::take(&mut unit.depends_on) {
                match (ids.get(&key_of(&id)), source.outside.get(&key_of(&id))) {
                    (Some(own), _) => unit.depends_on.push(own.clone()),
                    (None, Some(is_done)) => awaited.extend((!is_done).then_some(id)),
                    (None, None) => unit.depends_on.push(id),
                }
            }
            if !awaited.is_empty() && unit.status != StatusWord::Done {
                let reason = format!("it depends on {}, which is not done", awaited.join(" and "));
                problems.add(
                    &unit.line,
                    Problem::NotReady {
                        reason,
                        remedy: "Run that first, or run the whole backlog.".into(),
                    },
                );
            }
        }
        Reading::Plan(ParsedPlan { units, ..ParsedPlan::default() })
    }
}

/// The statuses that a project has.
struct Statuses {
    open: String,
    done: String,
    /// With those two.
    all: Vec<String>,
}

impl Statuses {
    fn of(configuration: Option<&str>) -> Self {
        let keys =
            FrontMatter::of_yaml(&lines(configuration.unwrap_or_default()).collect::<Vec<_>>());
        let all = keys.list("statuses");
        // The last is the finished one, but people add "Won't Do" after it.
        let done = all.iter().rfind(|it| StatusWord::read(it).is_none_or(|it| !it.is_aside()));
        Self {
            open: keys
                .text("default_status")
                .or(all.first().cloned())
                .unwrap_or_else(|| "To Do".into()),
            done: done.filter(|_| all.len() > 1).cloned().unwrap_or_else(|| "Done".into()),
            all,
        }
    }

    fn meaning(&self, front: &FrontMatter<'_>) -> StatusWord {
        match front.text("status").unwrap_or_default() {
            status if status.eq_ignore_ascii_case(&self.done) => StatusWord::Done,
            status => StatusWord::read(&status).unwrap_or(StatusWord::Open),
        }
    }

    fn knows(&self, status: &str) -> bool {
        StatusWord::read(status).is_some()
            || self.all.iter().any(|it| it.eq_ignore_ascii_case(status))
    }
}

/// The folder of the tasks, and whether the spec is only one of them.
fn folder_of(location: &SpecLocation) -> (&Path, bool) {
    let folder =
        location.tasks_file.parent().filter(|_| is_markdown(&lower_name(&location.tasks_file)));
    (folder.unwrap_or(&location.tasks_file), folder.is_some())
}

/// In the order of their ids.
fn task_files(folder: &Path, files: &dyn ProjectFiles) -> Vec<PathBuf> {
    let mut paths = files.below(folder, 1);
    paths.retain(|path| is_markdown(&lower_name(path)) && lower_name(path) != "readme.md");
    paths.sort_by_cached_key(|path| numbers_in(id_in_name(&lower_name(path))));
    paths
}

/// `task-12` of `task-12 - Title.md`.
fn id_in_name(name: &str) -> &str {
    name.split(' ').next().unwrap_or(name).trim_end_matches(".md")
}

/// An id without its prefix and its padding, both of which a project may have changed.
fn key_of(id: &str) -> String {
    let numbers: Vec<_> = numbers_in(id).iter().map(i64::to_string).collect();
    if numbers.is_empty() { id.to_lowercase() } else { numbers.join(".") }
}

/// The task in `file`, and the id of its parent.
fn task<'a>(
    index: usize,
    file: &'a SpecFile,
    statuses: &Statuses,
    problems: &mut Problems<'_>,
) -> Option<(Unit<'a>, Option<String>)> {
    let lines = Outline::with_nested_fences(&file.text).lines;
    let front = FrontMatter::of(&lines);
    let (Some(id), Some(line)) = (front.text("id"), front.line("id")) else {
        problems.add_to_file(Problem::LeftOut("the file has no front matter with an `id`"));
        return None;
    };
    let body = &lines[front.length..];
    let span = body.first().map_or(file.text.len(), |line| line.start)..file.text.len();
    let title = front.text("title").unwrap_or_else(|| id.clone());
    let mut unit =
        Unit { file: index, has_own_work: true, ..Unit::new(line, span, Some(id), title) };
    unit.status = statuses.meaning(&front);
    unit.depends_on = front.list("dependencies");
    unit.documents = ["references", "documentation"]
        .iter()
        .flat_map(|it| front.list(it))
        .map(PathBuf::from)
        .collect();
    unit.priority = vec![
        i64::from(unit.status != StatusWord::InProgress),
        front.text("priority").and_then(|it| priority(&it)).unwrap_or(USUAL_PRIORITY),
        front
            .text("ordinal")
            .and_then(|it| it.parse::<f64>().ok())
            .map_or(i64::MAX, |it| it as i64),
    ];

    let (criteria, summary) =
        (prose::part(body, ACCEPTANCE), prose::part(body, Phrases(&["final summary"])));
    unit.criteria = prose::list_items(criteria);
    for criterion in &mut unit.criteria {
        let numbered = criterion.text.strip_prefix('#').and_then(|it| it.split_once(' '));
        if let Some((_, text)) = numbered.filter(|(number, _)| number.parse::<u32>().is_ok()) {
            criterion.text = text.to_owned();
        }
    }
    let mut rest =
        prose::without(body, &[if unit.criteria.is_empty() { &[] } else { criteria }, summary]);
    rest.retain(|line| line.role != LineRole::Comment);
    unit.details = text_of(&rest);

    if let Some(line) = front.line("status")
        && let (place, status) = value_on(&line)
        && !status.is_empty()
    {
        if !statuses.knows(status) {
            problems.add(&line, Problem::UnknownStatus(status.into()));
        }
        unit.marks.push(Mark::status(index, place, &statuses.open, &statuses.done));
        unit.marks.extend(date_mark(index, &front, &file.text));
        let boxes = criteria.iter().filter(|line| !line.is_literal());
        unit.marks.extend(boxes.filter_map(|line| Some(Mark::step(index, line)?.0)));
    }
    Some((unit, front.text("parent_task_id")))
}

/// The line `updated_date`, or the place for it after `created_date`, with the line end before it.
fn date_mark(file: usize, front: &FrontMatter<'_>, text: &str) -> Option<Mark> {
    let end_before = |line: &SpecLine<'_>| text[..line.start].trim_end_matches(['\r', '\n']).len();
    let (line, place) = match (front.line("updated_date"), front.line("created_date")) {
        (Some(line), _) => (line, end_before(&line)..line.range().end),
        (None, line) => line.map(|line| (line, line.range().end..line.range().end))?,
    };
    let before = format!("{}updated_date: '", &text[end_before(&line)..line.start]);
    Some(Mark { file, place, kind: MarkKind::Date { before, after: "'".into() } })
}

/// The units with each parent before its children.
fn into_tree(found: Vec<(Unit<'_>, Option<String>)>) -> Vec<Unit<'_>> {
    let key = |unit: &Unit<'_>| key_of(unit.id.as_deref().unwrap_or_default());
    let index: HashMap<_, _> =
        found.iter().enumerate().rev().map(|(at, it)| (key(&it.0), at)).collect();
    let parent_of = |(unit, parent): &(Unit<'_>, Option<String>)| {
        let by_id = || key(unit).rsplit_once('.').map(|(parent, _)| parent.to_owned());
        index.get(&parent.as_deref().map(key_of).or_else(by_id)?).copied()
    };
    let parents: Vec<_> = found.iter().map(parent_of).collect();
    let mut children = vec![Vec::new(); found.len()];
    parents.iter().enumerate().for_each(|(at, it)| it.iter().for_each(|it| children[*it].push(at)));
    let mut left: Vec<_> = found.into_iter().map(|(unit, _)| Some(unit)).collect();
    // Tasks that are one another's parents are left for the second round.
    let (roots, mut units) = ((0..left.len()).filter(|at| parents[*at].is_none()), Vec::new());
    for root in roots.chain(0..parents.len()) {
        let mut stack = vec![(root, None)];
        while let Some((at, parent)) = stack.pop() {
            let Some(unit) = left[at].take() else { continue };
            stack.extend(children[at].iter().rev().map(|child| (*child, Some(units.len()))));
            units.push(Unit { parent, ..unit });
        }
    }
    units
}
