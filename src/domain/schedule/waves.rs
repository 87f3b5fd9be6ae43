//! Which tasks may be worked on side by side.
//!
//! The tasks are first put in an order in which they could run one at a time. A task then waits
//! only for tasks before it in that order, so no rule here can close a circle.

use std::collections::HashSet;
use std::path::Path;

use super::blocked::subjects;
use super::{Schedule, ScheduledTask};
use crate::domain::spec::{Task, TaskId, TaskKind};
use crate::domain::text::file_names;

/// How far ahead tasks are compared, since each is compared with every one before it.
const WINDOW: usize = 256;

/// What the comparison needs of one task, at the same index as in the spec.
#[derive(Debug, Clone, Copy, Default)]
struct Grouping {
    /// The first of the marked siblings that it stands in a row with; else itself.
    row: usize,
    /// The first task of its section, and that of the first marked section in a row with it.
    section: usize,
    section_row: usize,
    /// Its dependencies are all that it waits for, so the order of the document does not bind it.
    is_explicit: bool,
}

/// One task of the window.
struct Contender<'a> {
    at: usize,
    /// From its outermost parent down to itself.
    path: Vec<usize>,
    dependencies: HashSet<usize>,
    files: Vec<&'a Path>,
    subjects: HashSet<&'a str>,
}

impl<'a> Schedule<'a> {
    /// The tasks that wait for no other, with the head of the longest chain first.
    pub fn ready(&self) -> Vec<&'a Task> {
        let window: Vec<_> = self.clone().serial_order().take(WINDOW).collect();
        let awaited = self.awaited(&window, &self.groupings());
        let mut chain = vec![1; window.len()];
        for (later, earlier) in awaited.iter().enumerate().rev() {
            earlier.iter().for_each(|&it| chain[it] = chain[it].max(chain[later] + 1));
        }
        let mut ready: Vec<_> = (0..window.len()).filter(|&it| awaited[it].is_empty()).collect();
        ready.sort_by_key(|&it| std::cmp::Reverse(chain[it]));
        ready.into_iter().map(|it| &self.tasks[window[it]]).collect()
    }

    /// The open tasks, each in the first wave after all that it waits for.
    pub fn waves(&self) -> Vec<Vec<TaskId>> {
        let (order, groupings): (Vec<_>, _) =
            (self.clone().serial_order().collect(), self.groupings());
        let mut waves: Vec<Vec<TaskId>> = Vec::new();
        for window in order.chunks(WINDOW) {
            let (first, mut numbers) = (waves.len(), Vec::<usize>::new());
            for (&at, earlier) in window.iter().zip(self.awaited(window, &groupings)) {
                let number = earlier.iter().map(|&it| numbers[it] + 1).max().unwrap_or(first);
                waves.resize(waves.len().max(number + 1), Vec::new());
                waves[number].push(self.tasks[at].id.clone());
                numbers.push(number);
            }
        }
        waves
    }

    /// Whether the spec leaves it open which of these tasks may run together.
    pub fn needs_plan(&self) -> bool {
        let groupings = self.groupings();
        let work: Vec<_> =
            self.pending().filter(|&at| self.tasks[at].kind != TaskKind::Checkpoint).collect();
        let is_unsaid = |&at: &usize| !self.lineage(at).any(|it| groupings[it].is_explicit);
        !self.has_marks() && work.len() > 1 && work.iter().any(is_unsaid)
    }

    fn has_marks(&self) -> bool {
        self.tasks.iter().any(|task| task.parallel.says_anything())
    }

    /// As [`Self::order`], but a checkpoint does not overtake a task that waits for a later one.
    fn serial_order(mut self) -> impl Iterator<Item = usize> + use<'a> {
        std::iter::from_fn(move || {
            let first = self.pending().find(|&at| self.is_to_run(at))?;
            let is_due = |&at: &usize| at == first || self.tasks[at].kind != TaskKind::Checkpoint;
            let at = self.startable().find(is_due).or_else(|| self.startable().next())?;
            self.complete_at(at);
            Some(at)
        })
    }

    /// For each task of `window`, the places there of those that it waits for.
    fn awaited(&self, window: &[usize], groupings: &[Grouping]) -> Vec<Vec<usize>> {
        let contenders: Vec<_> = window.iter().map(|&at| self.contender(at)).collect();
        let of = |(place, later): (usize, &Contender<'_>)| {
            (0..place).filter(|&it| self.must_follow(later, &contenders[it], groupings)).collect()
        };
        contenders.iter().enumerate().map(of).collect()
    }

    fn contender(&self, at: usize) -> Contender<'a> {
        let task = &self.tasks[at];
        let mut path: Vec<_> = self.lineage(at).collect();
        path.reverse();
        // Every task may cite the design.
        let is_spec = |name: &&Path| self.spec.source.files().any(|file| file.path.ends_with(name));
        let named = file_names(&task.description).chain(file_names(&task.details)).map(Path::new);
        let files = named.filter(|name| !is_spec(name)).collect();
        let dependencies = self.unmet_dependencies(at).collect();
        Contender { at, path, dependencies, files, subjects: subjects(task) }
    }

    fn must_follow(
        &self,
        later: &Contender<'_>,
        earlier: &Contender<'_>,
        groupings: &[Grouping],
    ) -> bool {
        use TaskKind::*;
        let shared = later.path.iter().zip(&earlier.path).take_while(|(a, b)| a == b).count();
        let (own, other) = (&later.path[shared..], &earlier.path[shared..]);
        // One is part of the other.
        let (Some(&own_top), Some(&other_top)) = (own.first(), other.first()) else { return true };
        let [task, before] = [later, earlier].map(|it| &self.tasks[it.at]);
        let is_explicit =
            [own, other].iter().all(|path| path.iter().any(|&it| groupings[it].is_explicit));
        let is_in_a_row = match (groupings[own_top], groupings[other_top]) {
            (a, b) if shared > 0 || a.section == b.section => a.row == b.row,
            (a, b) => a.section_row == b.section_row,
        };
        let is_in_waves = [own, other]
            .iter()
            .all(|path| path.iter().any(|&it| self.tasks[it].parallel.is_in_wave));
        let are_sections_parallel = [task, before].iter().all(|it| it.parallel.is_section_marked);
        let is_later_phase =
            task.parallel.phase != before.parallel.phase && !is_in_waves && !are_sections_parallel;
        let is_ordered_by_kind = match (task.kind, before.kind) {
            (Checkpoint, _) | (_, Checkpoint) => true,
            // A mark alone does not say what the tests are about.
            (Verify, Code | Test | Red) | (Code, Red) if !is_explicit => true,
            (Test, Code) if !is_explicit && task.requirement_refs.is_empty() => true,
            (Test | Verify, Code) if earlier.at < later.at => {
                self.tests(later.at, earlier.at, || !later.subjects.is_disjoint(&earlier.subjects))
            }
            _ => false,
        };
        let is_same_file =
            |a: &&Path| earlier.files.iter().any(|b| a.ends_with(b) || b.ends_with(a));
        !(is_explicit || is_in_a_row)
            || is_later_phase
            || is_ordered_by_kind
            || earlier.path.iter().any(|it| later.dependencies.contains(it))
            || later.files.iter().any(is_same_file)
    }

    fn groupings(&self) -> Vec<Grouping> {
        let mut groupings = vec![Grouping::default(); self.tasks.len()];
        let top: Vec<_> =
            (0..self.nodes.len()).filter(|&it| self.nodes[it].parent.is_none()).collect();
        let mut marked_row = None;
        for section in top.chunk_by(|&a, &b| self.tasks[a].section == self.tasks[b].section) {
            let (first, is_marked) =
                (section[0], self.tasks[section[0]].parallel.is_section_marked);
            marked_row = is_marked.then(|| marked_row.unwrap_or(first));
            for &at in section {
                (groupings[at].section, groupings[at].section_row) =
                    (first, marked_row.unwrap_or(first));
            }
        }
        let depended_on: HashSet<_> = self.tasks.iter().flat_map(|task| &task.depends_on).collect();
        let is_declared = |at: &&usize| {
            !self.tasks[**at].depends_on.is_empty() || depended_on.contains(&self.tasks[**at].id)
        };
        let has_marks = self.has_marks();
        for siblings in self.nodes.iter().map(|node| &node.children).chain([&top]) {
            // Beside marks, or by itself, a dependency only adds to the order of the document.
            let is_a_graph =
                !has_marks && 2 * siblings.iter().filter(is_declared).count() >= siblings.len();
            let mut marked_row = None;
            for &at in siblings {
                let (marks, ScheduledTask { open_work, turn, .. }) =
                    (self.tasks[at].parallel, &self.nodes[at]);
                if *open_work > 0 || turn.is_some() {
                    marked_row = marks.is_marked.then(|| marked_row.unwrap_or(at));
                }
                groupings[at].row = marked_row.unwrap_or(at);
                groupings[at].is_explicit = self.is_planned || marks.is_in_wave || is_a_graph;
            }
        }
        groupings
    }
}
