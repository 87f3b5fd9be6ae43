//! Which tasks cannot be done while another is blocked.

use std::collections::HashSet;

use super::Schedule;
use crate::domain::spec::{Task, TaskId, TaskKind};
use crate::domain::text::file_names;

impl<'a> Schedule<'a> {
    /// The tasks that are blocked, and those that need one of them.
    pub fn stuck(&self) -> impl Iterator<Item = &'a Task> {
        self.pending().filter(|&at| self.nodes[at].is_stuck).map(|at| &self.tasks[at])
    }

    pub(super) fn find_stuck(&mut self, blocked: &[TaskId]) {
        let blocked = blocked.iter().filter_map(|id| self.spec.position(id));
        let mut stuck: Vec<usize> = blocked.filter(|&at| self.is_pending(at)).collect();
        stuck.iter().for_each(|&at| self.for_lineage(at, |node| node.is_stuck = true));
        // A task may depend on a later one, so one pass is not always enough.
        let mut known = 0;
        while std::mem::replace(&mut known, stuck.len()) < stuck.len() {
            for at in 0..self.nodes.len() {
                if self.is_open_work(at) && !self.nodes[at].is_stuck && self.needs_any(at, &stuck) {
                    self.for_lineage(at, |node| node.is_stuck = true);
                    stuck.push(at);
                }
            }
        }
    }

    fn needs_any(&self, at: usize, stuck: &[usize]) -> bool {
        let mut earlier = stuck.iter().copied().filter(|&other| other < at);
        self.unmet_dependencies(at).any(|dependency| self.nodes[dependency].is_stuck)
            || self.lineage(at).any(|above| stuck.contains(&above))
            || match self.tasks[at].kind {
                TaskKind::Checkpoint => earlier.next().is_some(),
                TaskKind::Test | TaskKind::Verify => earlier.any(|code| {
                    let [tested, built] = [at, code].map(|it| &self.tasks[it]);
                    self.tests(at, code, || !subjects(tested).is_disjoint(&subjects(built)))
                }),
                TaskKind::Code | TaskKind::Red | TaskKind::Manual => false,
            }
    }

    /// Whether the task at `test` is about its earlier sibling at `code`.
    pub(super) fn tests(
        &self,
        test: usize,
        code: usize,
        share_a_subject: impl FnOnce() -> bool,
    ) -> bool {
        let between = &self.tasks[code + 1..test];
        let (test, code) = (&self.tasks[test], &self.tasks[code]);
        let is_code_sibling =
            |it: &Task| it.kind == TaskKind::Code && it.parent_id == test.parent_id;
        if !is_code_sibling(code) {
            return false;
        }
        let follows_it = test.section == code.section && !between.iter().any(is_code_sibling);
        // Tests that say nothing of what they cover are taken to cover all of their parent.
        let covers_parent = test.parent_id.is_some() && test.requirement_refs.is_empty();
        follows_it || covers_parent || share_a_subject()
    }
}

/// The requirements, properties and files that a task names.
pub(super) fn subjects(task: &Task) -> HashSet<&str> {
    let cited = task.requirement_refs.iter().chain(&task.property_refs).map(String::as_str);
    file_names(&task.description).chain(file_names(&task.details)).chain(cited).collect()
}
