//! Makes the tasks and the requirements of a plan from its units.

use std::collections::{BTreeSet, HashSet};

use super::status::StatusWord;
use super::{ParsedPlan, Passage, Unit};
use crate::domain::spec::checkbox::Checkbox;
use crate::domain::spec::dependencies::{Graph, Vertex};
use crate::domain::spec::fields::{LineFields, Mention};
use crate::domain::spec::kinds;
use crate::domain::spec::limits::{MAX_DEPTH, MAX_TASKS};
use crate::domain::spec::line::SpecLine;
use crate::domain::spec::model::{
    ChecklistItem, Criterion, OwnWork, Requirement, Spec, Task, TaskKind, TaskStatus,
};
use crate::domain::spec::outline::Outline;
use crate::domain::spec::parallel::ParallelMarks;
use crate::domain::spec::problem::{Problem, Problems};
use crate::domain::spec::progress::KeptTicks;
use crate::domain::spec::references::Catalogue;
use crate::domain::spec::source::{SpecFile, SpecSource};
use crate::domain::spec::tasks::{UniqueIds, section_of};
use crate::domain::spec::words::{STEP, after_colon, from_first_word, split_id};
use crate::domain::text::{one_line, plain};

const MAX_ID_CHARS: usize = 200;
const MAX_TITLE_CHARS: usize = 500;
/// The id of the requirement that has the criteria of the whole plan.
const WHOLE_PLAN: &str = "PLAN-1";

/// The tasks of a plan while they are worked out. Each is at the index of its unit.
struct PlanTasks<'a, 'p> {
    units: Vec<Unit<'a>>,
    tasks: Vec<Task>,
    files: Vec<&'a SpecFile>,
    problems: &'p mut Problems<'a>,
}

impl Spec {
    pub(in crate::domain::spec) fn read_plan<'a>(
        &mut self,
        plan: ParsedPlan<'a>,
        source: &'a SpecSource,
        mut catalogue: Catalogue,
        problems: &mut Problems<'a>,
    ) {
        let (units, files) = (plan.units, source.task_files().collect());
        let mut read = PlanTasks { units, tasks: Vec::new(), files, problems };
        if read.units.len() > MAX_TASKS {
            return read.report(MAX_TASKS, Problem::TooManyTasks);
        }
        if !read.name_tasks() {
            return;
        }
        if !plan.requirements.is_empty() {
            catalogue.learn_requirements(&plan.requirements);
        }
        read.add_kept_ticks(source);
        let mentions = read.read_fields(&catalogue, plan.has_fields);
        read.link(&mentions);
        read.rank();
        self.requirements.extend(plan.requirements);
        self.requirements.extend(read.own_requirements(plan.criteria));
        if source.more_tasks.is_empty() {
            self.checklist = read.boxes_besides_tasks();
        }
        if source.tasks.path != source.location.tasks_file {
            let file_of = |task: &Task| read.files[task.file_index].path.clone();
            read.tasks.iter_mut().for_each(|task| task.file = Some(file_of(task)));
        }
        self.tasks = read.tasks;
        (self.background, self.documents) = (plain(plan.background.trim()), plan.documents);
        (self.marks, self.foreign_marks) = (plan.marks, plan.foreign_marks);
        self.validation_commands = plan.commands;
    }
}

impl<'a> PlanTasks<'a, '_> {
    /// Makes the next problems those of this unit's file, and gives its line.
    fn enter(&mut self, at: usize) -> SpecLine<'a> {
        self.problems.file = &self.files[self.units[at].file].path;
        self.units[at].line
    }

    fn report(&mut self, at: usize, problem: Problem) {
        let line = self.enter(at);
        self.problems.add(&line, problem);
    }

    fn lineage(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(at), |at| self.units[*at].parent)
    }

    /// Fails if they nest too deep.
    fn name_tasks(&mut self) -> bool {
        let mut ids = UniqueIds::default();
        for at in 0..self.units.len() {
            if self.lineage(at).count() > MAX_DEPTH {
                self.report(at, Problem::TooDeep);
                return false;
            }
            let line = self.enter(at);
            // A parent that is put off or dropped takes its open children along.
            let inherited = self.units[at].parent.map(|parent| self.units[parent].status);
            let unit = &mut self.units[at];
            if let Some(status) = inherited.filter(|it| it.is_aside() && unit.status.is_due()) {
                unit.status = status;
            }
            let parent = unit.parent.map(|parent| &self.tasks[parent]);
            let title = one_line(&unit.title, MAX_TITLE_CHARS);
            let written = unit.id.as_deref().map(|id| one_line(id, MAX_ID_CHARS).replace(' ', "-"));
            let written = written.filter(|id| id.contains(char::is_alphanumeric));
            let parent_id = parent.map_or("", |it| it.id.as_str());
            let id = ids.claim(written.as_deref(), parent_id, &title, &line, self.problems);
            self.tasks.push(Task {
                status: unit.status.into(),
                is_optional: unit.status == StatusWord::Deferred,
                is_struck: unit.status == StatusWord::Cancelled,
                parent_id: parent.map(|it| it.id.clone()),
                validation_commands: std::mem::take(&mut unit.commands),
                documents: std::mem::take(&mut unit.documents),
                details: plain(&unit.details.replace("\r\n", "\n").replace('\r', "\n"))
                    .trim()
                    .to_owned(),
                section: unit.headings.last().map(section_of),
                blocked_note: unit.status.reason_to_wait().map(str::to_owned),
                parallel: ParallelMarks::read(&title, &unit.headings, parent.is_some()),
                marks: std::mem::take(&mut unit.marks),
                file_index: unit.file,
                span: unit.span.clone(),
                ..Task::new(id, line.number, title)
            });
        }
        true
    }

    /// Completes the tasks with no mark that we have ticked, and the parents of such.
    fn add_kept_ticks(&mut self, source: &SpecSource) {
        let kept = KeptTicks::read(source).into_ticks_of(&self.tasks);
        // For each parent, whether its children let it close.
        let mut are_children_done: Vec<Option<bool>> = vec![None; self.tasks.len()];
        for (at, task) in self.tasks.iter_mut().enumerate().rev() {
            if task.marks.is_empty() && are_children_done[at].unwrap_or(kept[at].is_some()) {
                task.status = TaskStatus::Completed;
            }
            if are_children_done[at].is_some()
                && self.units[at].has_own_work
                && !task.marks.is_empty()
            {
                task.own_work = OwnWork::Unclear;
            }
            if let Some(parent) = self.units[at].parent.filter(|_| task.is_required()) {
                *are_children_done[parent].get_or_insert(true) &= task.is_completed();
            }
        }
    }

    /// Gives each task its kind and its references, and returns the dependencies that it names.
    fn read_fields(&mut self, catalogue: &Catalogue, has_fields: bool) -> Vec<Vec<Mention>> {
        let mention = |id: &String| Mention { first: id.clone(), last: None, is_field: true };
        let mut all_mentions = Vec::new();
        for at in 0..self.tasks.len() {
            let (line, unit, task) = (self.enter(at), &self.units[at], &mut self.tasks[at]);
            let details = Outline::with_nested_fences(&task.details).lines;
            let steps: Vec<_> =
                details.iter().filter(|it| !it.is_literal()).map(words_of).collect();
            let mut mentions: Vec<_> = unit.depends_on.iter().map(mention).collect();
            let cited = unit.cites.iter().map(mention).collect();
            let own = LineFields { requirements: cited, ..LineFields::default() };
            catalogue.cite_requirements(&own, &mut task.requirement_refs, &line, self.problems);
            let mut kind = unit.kind.or(task.blocked_note.as_ref().map(|_| TaskKind::Manual));
            for fields in steps.iter().map(|step| LineFields::read(step)) {
                kind = kind.or(fields.kind.as_deref().and_then(kinds::named));
                if has_fields {
                    catalogue.cite_requirements(
                        &fields,
                        &mut task.requirement_refs,
                        &line,
                        self.problems,
                    );
                    catalogue.cite_properties(
                        &fields,
                        &mut task.property_refs,
                        &line,
                        self.problems,
                    );
                    mentions.extend(fields.dependencies);
                }
            }
            task.kind = kind.unwrap_or_else(|| kinds::of_steps(&task.description, steps));
            all_mentions.push(mentions);
        }
        all_mentions
    }

    /// What a finished task depended on no longer matters, so nothing is said against it.
    fn link(&mut self, mentions: &[Vec<Mention>]) {
        let Self { units, tasks, files, problems } = self;
        let graph = |problems: &mut Problems<'a>, is_wanted: fn(&Task) -> bool| {
            let vertices =
                tasks.iter().zip(&*units).map(|(task, it)| Vertex { task, parent: it.parent });
            let mut graph = Graph::new(vertices.collect());
            for (at, unit) in units.iter().enumerate().filter(|(at, _)| is_wanted(&tasks[*at])) {
                problems.file = &files[unit.file].path;
                mentions[at].iter().for_each(|it| graph.add(at, it, &unit.line, problems));
            }
            graph.finish(|at, cycle| {
                problems.file = &files[units[at].file].path;
                problems.add(&units[at].line, cycle);
            })
        };
        graph(problems, |task| !task.is_completed() && !task.is_struck);
        let awaited = graph(&mut Problems::new(problems.file), |_| true);
        for (at, awaited) in awaited.iter().enumerate() {
            tasks[at].depends_on = awaited.iter().map(|other| tasks[*other].id.clone()).collect();
        }
        self.defer_dependents(&awaited);
    }

    /// A task that needs one which does not run cannot run either.
    fn defer_dependents(&mut self, awaited: &[BTreeSet<usize>]) {
        let mut followers: Vec<Vec<usize>> = vec![Vec::new(); self.tasks.len()];
        for (at, awaited) in awaited.iter().enumerate() {
            awaited.iter().chain(&self.units[at].parent).for_each(|it| followers[*it].push(at));
        }
        let is_unrun = |task: &Task| !task.is_completed() && !task.is_required();
        let mut unrun: Vec<_> =
            (0..self.tasks.len()).filter(|at| is_unrun(&self.tasks[*at])).collect();
        while let Some(cause) = unrun.pop() {
            for &at in &followers[cause] {
                if self.tasks[at].is_required() && !self.tasks[at].is_completed() {
                    self.tasks[at].is_optional = true;
                    unrun.push(at);
                    if self.units[at].parent != Some(cause) {
                        self.report(at, Problem::WaitsForUnrun(self.tasks[cause].id.clone()));
                    }
                }
            }
        }
    }

    /// Whatever waits for a person comes last, so that it holds up only what depends on it.
    fn rank(&mut self) {
        let key = |at: usize| {
            let mut path: Vec<_> =
                self.lineage(at).map(|it| (&self.units[it].priority, it)).collect();
            path.reverse();
            (self.tasks[at].blocked_note.is_some(), path)
        };
        let mut order: Vec<usize> = (0..self.tasks.len()).collect();
        order.sort_by_cached_key(|at| key(*at));
        order.into_iter().enumerate().for_each(|(rank, at)| self.tasks[at].rank = rank);
    }

    /// A requirement for each task that has criteria, and one for the plan's, which its last task cites.
    fn own_requirements(&mut self, of_plan: Vec<Passage>) -> Vec<Requirement> {
        let ids: HashSet<String> = self.tasks.iter().map(|it| it.id.as_str().to_owned()).collect();
        let stems: HashSet<&str> =
            ids.iter().filter_map(|id| Some(id.rsplit_once('.')?.0)).collect();
        let mut requirements = Vec::new();
        for (task, unit) in self.tasks.iter_mut().zip(&mut self.units) {
            // Its subtask `2.1` has that id already.
            let id = task.id.as_str();
            let stem = if stems.contains(id) { format!("{id}.0") } else { id.to_owned() };
            let criteria = std::mem::take(&mut unit.criteria);
            requirements.extend(require(task, &stem, task.description.clone(), criteria));
        }
        let is_agents = |it: &&mut Task| it.is_required() && it.kind != TaskKind::Manual;
        if let Some(last) = self.tasks.iter_mut().filter(is_agents).max_by_key(|it| it.rank) {
            requirements.extend(require(last, WHOLE_PLAN, "The whole plan".into(), of_plan));
        }
        requirements
    }

    fn boxes_besides_tasks(&self) -> Vec<ChecklistItem> {
        let tasks: HashSet<_> = self.tasks.iter().map(|task| task.line).collect();
        let lines = Outline::with_nested_fences(&self.files[0].text).lines.into_iter();
        let boxes = lines.filter(|it| !it.is_literal() && Checkbox::read(it).is_some());
        boxes
            .map(|it| it.number)
            .filter(|it| !tasks.contains(it))
            .map(|line| ChecklistItem { line })
            .collect()
    }
}

/// The requirement `id`, if it has `criteria`, which `task` then cites.
fn require(
    task: &mut Task,
    id: &str,
    user_story: String,
    criteria: Vec<Passage>,
) -> Option<Requirement> {
    let span = criteria.first()?.span.start..criteria.iter().map(|it| it.span.end).max()?;
    let criterion = |(number, Passage { text, span }): (usize, Passage)| Criterion {
        id: format!("{id}.{number}"),
        text: one_line(&text, usize::MAX),
        span,
    };
    let acceptance_criteria: Vec<_> = (1..).zip(criteria).map(criterion).collect();
    task.requirement_refs.extend(acceptance_criteria.iter().map(|it| it.id.clone()));
    Some(Requirement {
        id: id.into(),
        user_story,
        acceptance_criteria,
        file: task.file_index,
        span,
    })
}

/// A line without its bullet, its box and any `Step 2:`.
fn words_of<'a>(line: &SpecLine<'a>) -> &'a str {
    let text = Checkbox::read(line).map_or(line.content(), |checkbox| checkbox.text);
    let step = STEP.strip(from_first_word(text)).and_then(|it| split_id(it.trim_start()));
    step.and_then(|(_, rest)| after_colon(rest)).unwrap_or(text)
}
