//! Turns the items of a task file into tasks: their ids, parents, marks and text.

use std::collections::HashMap;

use super::limits::MAX_DEPTH;
use super::line::{SpecLine, before, width};
use super::marks::Mark;
use super::model::{ChecklistItem, Task, TaskId, TaskStatus, TddPart};
use super::parallel::ParallelMarks;
use super::problem::{Problem, Problems};
use super::tree::{CheckboxItem, ItemKind};
use super::words::{enclosing_ids, prefix_of};
use crate::domain::text::{one_line, plain};

/// A task, with the lines that its references, dependencies and kind are read from.
pub struct ParsedTask<'a> {
    pub task: Task,
    pub item: CheckboxItem<'a>,
    /// The index of its parent, which always comes earlier.
    pub parent: Option<usize>,
    depth: usize,
}

/// Splits `items` into tasks and checklist items.
pub fn assemble<'a>(
    mut items: Vec<CheckboxItem<'a>>,
    problems: &mut Problems<'_>,
) -> (Vec<ParsedTask<'a>>, Vec<ChecklistItem>) {
    let checklist = extract_checklists(&mut items, problems);
    let mut builder = TaskBuilder::default();
    for item in items {
        let outer = item.outer.and_then(|outer| builder.task_at[outer]);
        if item.item_kind == ItemKind::Task {
            builder.task_at.push(Some(builder.parsed_tasks.len()));
            builder.add(item, outer, problems);
        } else {
            builder.task_at.push(outer);
        }
    }
    (builder.parsed_tasks, checklist)
}

/// Lists the items that are not tasks, and makes each a detail of the task that contains it.
fn extract_checklists(
    items: &mut [CheckboxItem<'_>],
    problems: &mut Problems<'_>,
) -> Vec<ChecklistItem> {
    for at in (0..items.len()).rev() {
        if let Some(outer) = items[at].outer.filter(|_| items[at].item_kind != ItemKind::Task) {
            let (line, body) = (items[at].line, std::mem::take(&mut items[at].body));
            items[outer].body.extend([line].into_iter().chain(body));
        }
    }
    items.iter_mut().for_each(|item| item.body.sort_by_key(|line| line.number));

    for item in items.iter().filter(|item| item.item_kind == ItemKind::Empty) {
        problems.add(&item.line, Problem::NoTitle);
    }
    let is_open = |item: &&CheckboxItem<'_>| item.checkbox.status() != Some(TaskStatus::Completed);
    let unrun: Vec<&CheckboxItem<'_>> = items
        .iter()
        .filter(|item| item.item_kind == ItemKind::Unnumbered)
        .filter(is_open)
        .collect();
    for list in unrun.chunk_by(|one, next| one.list == next.list) {
        problems.add(&list[0].line, Problem::UnrunChecklist { boxes: list.len() });
    }
    let others = items.iter().filter(|item| item.item_kind != ItemKind::Task);
    others.map(|item| ChecklistItem { line: item.line.number }).collect()
}

#[derive(Default)]
struct TaskBuilder<'a> {
    parsed_tasks: Vec<ParsedTask<'a>>,
    /// For each item so far, the index of its task, or of the task that contains it.
    task_at: Vec<Option<usize>>,
    /// The tasks that have had each id.
    holders: HashMap<String, Vec<usize>>,
    ids: UniqueIds,
}

impl<'a> TaskBuilder<'a> {
    fn add(&mut self, item: CheckboxItem<'a>, outer: Option<usize>, problems: &mut Problems<'_>) {
        let parent_at = self.parent_of(&item, outer);
        let id = self.claim_id(&item, parent_at, problems);
        let parent = parent_at.map(|at| &self.parsed_tasks[at]);
        let depth = parent.map_or(1, |parent| parent.depth + 1);
        if depth == MAX_DEPTH + 1 {
            problems.add(&item.line, Problem::TooDeep);
        }
        let parent = parent.map(|parent| &parent.task);
        let status = item.checkbox.status().unwrap_or_else(|| {
            problems.add(&item.line, Problem::UnknownMarker(item.checkbox.marker.to_owned()));
            TaskStatus::NotStarted
        });
        let task = Task {
            status,
            is_optional: item.checkbox.is_starred
                || item.label.is_optional
                || parent.is_some_and(|parent| parent.is_optional),
            is_struck: item.checkbox.is_struck
                || item.label.is_struck
                || parent.is_some_and(|parent| parent.is_struck),
            parent_id: parent.map(|parent| parent.id.clone()),
            details: text_of(&item.body),
            section: item.headings.last().map(|heading| section_of(heading)),
            parallel: ParallelMarks::read(&item.label.title, &item.headings, parent.is_some()),
            rank: parent.map_or(item.rank, |parent| parent.rank),
            tdd_part: tdd_part_of(&id),
            marks: vec![Mark::checkbox(&item.checkbox)],
            span: item.line.start..end_of(&item),
            ..Task::new(id, item.line.number, plain(&item.label.title).trim().to_owned())
        };
        let is_due = status != TaskStatus::Completed && !task.is_optional && !task.is_struck;
        if let Some(parent) = parent.filter(|it| is_due && it.status == TaskStatus::Completed) {
            problems.add(&item.line, Problem::OpenUnderDone { parent: parent.id.clone() });
        }
        self.parsed_tasks.push(ParsedTask { task, item, parent: parent_at, depth });
    }

    /// The parent by dotted id if there is one, and else the task that `item` is indented under.
    fn parent_of(&self, item: &CheckboxItem<'_>, outer: Option<usize>) -> Option<usize> {
        let Some(id) = item.label.id.map(|id| id.text) else { return outer };
        let outer_id = outer.and_then(|at| self.parsed_tasks[at].item.label.id).map(|id| id.text);
        let unlettered = id.trim_end_matches(|c: char| c.is_ascii_lowercase());
        if unlettered != id && outer_id == Some(unlettered) {
            return outer;
        }
        // `3.` after `2.4` begins a new task, however far it is indented.
        let last_id = self.parsed_tasks.last().and_then(|last| last.item.label.id);
        let follows_dotted = last_id.is_some_and(|last| last.text.contains('.'));
        if follows_dotted
            && id.parse::<u32>().is_ok()
            && id != "1"
            && !self.holders.contains_key(id)
        {
            return None;
        }
        let by_id = enclosing_ids(id).find_map(|id| self.holders.get(id)?.last().copied());
        let group = enclosing_ids(id).next();
        let is_sibling =
            group.is_some() && group == outer_id.and_then(|it| enclosing_ids(it).next());
        by_id.or(if is_sibling { outer.and_then(|at| self.parsed_tasks[at].parent) } else { outer })
    }

    fn claim_id(
        &mut self,
        item: &CheckboxItem<'_>,
        parent: Option<usize>,
        problems: &mut Problems<'_>,
    ) -> TaskId {
        let parent_id = parent.map_or("", |at| self.parsed_tasks[at].task.id.as_str());
        let id = self.ids.claim(
            item.label.id.map(|id| id.text),
            parent_id,
            &item.label.title,
            &item.line,
            problems,
        );
        let wanted = id.as_str().split('#').next().unwrap_or_default().to_owned();
        self.holders.entry(wanted).or_default().push(self.parsed_tasks.len());
        id
    }
}

/// Gives each task an id of its own. For each id that is taken: its first line, and how often.
#[derive(Default)]
pub struct UniqueIds(HashMap<String, (usize, usize)>);

impl UniqueIds {
    pub fn claim(
        &mut self,
        written: Option<&str>,
        parent_id: &str,
        title: &str,
        line: &SpecLine<'_>,
        problems: &mut Problems<'_>,
    ) -> TaskId {
        // A `#` is how a repeat is told apart.
        let wanted = written.map_or_else(|| derived_id(parent_id, title), |id| id.replace('#', ""));
        let (first_line, count) = self.0.entry(wanted.clone()).or_insert((line.number, 0));
        *count += 1;
        if *count == 1 {
            return wanted.as_str().into();
        }
        let given = TaskId::from(format!("{wanted}#{count}").as_str());
        if written.is_some() {
            let (first_line, given) = (*first_line, given.clone());
            problems.add(line, Problem::RepeatedId { written: wanted, first_line, given });
        }
        given
    }
}

/// An id made of a title's first words and a hash, so that it does not depend on the task's place.
fn derived_id(parent_id: &str, title: &str) -> String {
    let title = title.to_lowercase();
    let words = || title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    // FNV-1a: ids are stored, so the hash must be the same in every release.
    let hash = [parent_id].into_iter().chain(words()).flat_map(|word| word.bytes().chain([b' ']));
    let hash =
        hash.fold(0x811c_9dc5_u32, |hash, it| (hash ^ u32::from(it)).wrapping_mul(0x0100_0193));
    let slug: Vec<&str> = words().filter(|it| it.is_ascii() && it.len() <= 16).take(3).collect();
    let slug = if slug.is_empty() { "task".to_owned() } else { slug.join("-") };
    format!("{slug}-{:05x}", hash >> 12)
}

pub fn section_of(heading: &SpecLine<'_>) -> String {
    let title = &heading.text[..heading.text.floor_char_boundary(400)];
    one_line(title.trim().trim_matches('#'), 200)
}

/// `lines`, moved left by their common indentation.
pub fn text_of(lines: &[SpecLine<'_>]) -> String {
    let shown = || lines.iter().filter(|line| !line.is_blank());
    let margin = shown().map(SpecLine::indent).min().unwrap_or(0);
    let mut details = String::new();
    let mut previous = None;
    for line in shown() {
        match previous.replace(line.number) {
            Some(previous) if previous + 1 < line.number => details.push_str("\n\n"),
            Some(_) => details.push('\n'),
            None => {}
        }
        let text = line.text.trim_start();
        details.extend(std::iter::repeat_n(' ', width(before(line.text, text)) - margin));
        details.push_str(text.trim_end());
    }
    details
}

/// Where the text of `item` ends that comes before any task inside it.
fn end_of(item: &CheckboxItem<'_>) -> usize {
    let unbroken = item.body.iter().zip(item.line.number + 1..);
    let unbroken = unbroken.take_while(|(line, number)| line.number == *number);
    let last = unbroken.map(|(line, _)| line).filter(|it| !it.is_blank() && !it.is_rule()).last();
    last.unwrap_or(&item.line).range().end
}

fn tdd_part_of(id: &TaskId) -> Option<TddPart> {
    match prefix_of(id.as_str()).split('-').next()? {
        "RED" => Some(TddPart::Red),
        "GREEN" => Some(TddPart::Green),
        "SETUP" | "INT" | "CONFIG" => Some(TddPart::Support),
        _ => None,
    }
}
