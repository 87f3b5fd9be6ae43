//! Which task is next, which parents close, and how far a run has come.

mod blocked;
mod plan;
mod progress;
#[cfg(test)]
mod tests;
mod waves;

use std::collections::HashSet;

pub use self::plan::DependencyPlan;
pub use self::progress::Progress;
use super::spec::{OwnWork, Spec, Task, TaskId, TaskKind, TaskStatus};

/// Which of a spec's tasks a run is about.
#[derive(Debug, Clone, Copy, Default)]
pub struct Selection<'a> {
    /// Only this task and its children.
    pub only: Option<&'a TaskId>,
    /// Only the tasks up to this one, and those that it depends on.
    pub until: Option<&'a TaskId>,
    pub include_optional: bool,
    /// Skipped by a person: they stay open and hold nothing up.
    pub skipped: &'a [TaskId],
    /// Left for a person: they hold up only what explicitly depends on them.
    pub deferred: &'a [TaskId],
    /// Committed but not ticked: they hold up nothing but their parents.
    pub held: &'a [TaskId],
    /// Set aside: they hold up what needs them.
    pub blocked: &'a [TaskId],
    /// Parents whose own work is settled, so that they close with their children.
    pub settled_parents: &'a [TaskId],
    /// Dependencies besides those that the spec gives.
    pub plan: Option<&'a DependencyPlan>,
}

/// When a parent that may have work of its own gets a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParentTurn {
    /// It goes to the agent before its children.
    First,
    /// After its children, a review says whether anything is left.
    Last,
}

/// What the schedule knows of one task, at the same index as in the spec.
#[derive(Debug, Clone, Default)]
struct ScheduledTask {
    parent: Option<usize>,
    children: Vec<usize>,
    is_completed: bool,
    /// Neither struck through, skipped, nor optional and not asked for.
    is_wanted: bool,
    is_in_scope: bool,
    is_deferred: bool,
    is_held: bool,
    /// It is blocked, or needs a task that is.
    is_stuck: bool,
    /// It goes to the agent, and does not close with its children.
    is_work: bool,
    turn: Option<ParentTurn>,
    /// A task below it is completed.
    has_begun: bool,
    /// The open work at and below it.
    open_work: usize,
    /// What the plan has it depend on.
    planned: Vec<usize>,
}

/// A spec's tasks as one selection sees them.
#[derive(Debug, Clone)]
pub struct Schedule<'a> {
    spec: &'a Spec,
    tasks: &'a [Task],
    nodes: Vec<ScheduledTask>,
    /// Every task, by priority and then as in the document.
    by_rank: Vec<usize>,
    is_planned: bool,
}

impl<'a> Schedule<'a> {
    pub fn new(spec: &'a Spec, selection: Selection<'_>) -> Self {
        let tasks = spec.tasks.as_slice();
        let nodes = tasks.iter().map(|_| ScheduledTask::default()).collect();
        let mut by_rank: Vec<usize> = (0..tasks.len()).collect();
        by_rank.sort_by_key(|&at| tasks[at].rank);
        let mut schedule = Self { spec, tasks, nodes, by_rank, is_planned: false };
        schedule.link();
        schedule.select(selection);
        schedule.find_work(selection.settled_parents);
        schedule.end_at(selection.until);
        schedule.add_plan(selection.plan);
        schedule.find_stuck(selection.blocked);
        schedule
    }

    fn link(&mut self) {
        for (at, task) in self.tasks.iter().enumerate() {
            let parent = task.parent_id.as_ref().and_then(|id| self.spec.position(id));
            self.nodes[at].parent = parent;
            self.nodes[at].is_completed = task.status == TaskStatus::Completed;
            if let Some(parent) = parent {
                self.nodes[parent].children.push(at);
            }
        }
    }

    fn select(&mut self, selection: Selection<'_>) {
        let only = selection.only.and_then(|id| self.spec.position(id));
        for (at, task) in self.tasks.iter().enumerate() {
            let is_named = only.is_some_and(|only| self.lineage(at).any(|above| above == only));
            let is_asked_for = selection.include_optional
                || (is_named && only.is_some_and(|only| self.tasks[only].is_optional));
            let is_skipped =
                self.lineage(at).any(|above| selection.skipped.contains(&self.tasks[above].id));
            let node = &mut self.nodes[at];
            node.is_wanted = !task.is_struck && !is_skipped && (!task.is_optional || is_asked_for);
            node.is_in_scope = selection.only.is_none() || is_named;
            node.is_deferred = selection.deferred.contains(&task.id);
            node.is_held = selection.held.contains(&task.id);
        }
    }

    /// A task whose children are all optional and left out holds its own work: to close it with
    /// none of them done would tick what nobody did.
    fn find_work(&mut self, settled_parents: &[TaskId]) {
        for at in 0..self.nodes.len() {
            if let ScheduledTask { is_completed: true, parent: Some(parent), .. } = self.nodes[at] {
                self.for_lineage(parent, |node| node.has_begun = true);
            }
        }
        for at in 0..self.nodes.len() {
            let carries_it = |&child: &usize| {
                let node = &self.nodes[child];
                self.is_required(child)
                    || node.is_wanted
                    || (node.is_completed && !self.tasks[child].is_struck)
            };
            let is_parent = self.nodes[at].children.iter().any(carries_it);
            let (task, node) = (&self.tasks[at], &mut self.nodes[at]);
            node.turn = match task.own_work {
                OwnWork::None => None,
                _ if !is_parent || node.is_completed || settled_parents.contains(&task.id) => None,
                // Once a child is done, the parent's own work may be too.
                OwnWork::Ordered if !node.has_begun => Some(ParentTurn::First),
                OwnWork::Ordered | OwnWork::Unclear => Some(ParentTurn::Last),
            };
            node.is_work = !is_parent || node.turn == Some(ParentTurn::First);
            if self.is_open_work(at) {
                self.for_lineage(at, |node| node.open_work += 1);
            }
        }
    }

    /// Takes what comes after `last` out of the scope, and with it whatever cannot end sooner.
    fn end_at(&mut self, last: Option<&TaskId>) {
        let Some(last) = last.and_then(|id| self.spec.position(id)) else { return };
        let is_earlier = |at: usize| (self.tasks[at].rank, at) < (self.tasks[last].rank, last);
        let mut is_kept: Vec<bool> = (0..self.nodes.len()).map(is_earlier).collect();
        let (mut needed, mut seen) = (vec![last], HashSet::from([last]));
        while let Some(at) = needed.pop() {
            is_kept[at] = true;
            let parts = self.nodes[at].children.iter().copied().chain(self.unmet_dependencies(at));
            needed.extend(parts.filter(|part| seen.insert(*part)));
        }
        let waits_for_the_rest = |at: usize, is_kept: &[bool]| {
            let ScheduledTask { children, is_work, .. } = &self.nodes[at];
            let open = children.iter().filter(|it| !is_work && self.nodes[**it].open_work > 0);
            let is_left_out = |other: usize| !is_kept[other];
            self.nodes[at].open_work > 0
                && open.copied().chain(self.unmet_dependencies(at)).any(is_left_out)
        };
        while let Some(at) = (0..self.nodes.len())
            .find(|&at| is_earlier(at) && is_kept[at] && waits_for_the_rest(at, &is_kept))
        {
            is_kept[at] = false;
        }
        self.nodes.iter_mut().zip(is_kept).for_each(|(node, is_kept)| node.is_in_scope &= is_kept);
    }

    /// A plan orders the selected tasks, and adds none to them. Parents keep their own rules.
    fn add_plan(&mut self, plan: Option<&DependencyPlan>) {
        let Some(dependencies) = plan.and_then(DependencyPlan::dependencies) else { return };
        self.is_planned = true;
        for (task, needed) in dependencies {
            let Some(at) = self.spec.position(task) else { continue };
            let encloses = |outer: usize, inner: usize| self.lineage(inner).any(|it| it == outer);
            let applies =
                |&it: &usize| self.nodes[it].is_in_scope && !encloses(it, at) && !encloses(at, it);
            let needed = needed.iter().filter_map(|id| self.spec.position(id));
            self.nodes[at].planned = needed.filter(applies).collect();
        }
    }

    /// The task and then its ancestors.
    fn lineage(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(at), |&at| self.nodes[at].parent)
    }

    fn for_lineage(&mut self, at: usize, change: impl Fn(&mut ScheduledTask)) {
        let mut next = Some(at);
        while let Some(at) = next {
            change(&mut self.nodes[at]);
            next = self.nodes[at].parent;
        }
    }

    /// Whether its parent needs it. The children of an optional parent are all marked optional,
    /// yet that parent needs them.
    fn is_required(&self, at: usize) -> bool {
        let parent_is_optional = self.nodes[at].parent.is_some_and(|p| self.tasks[p].is_optional);
        !self.tasks[at].is_struck && (!self.tasks[at].is_optional || parent_is_optional)
    }

    fn is_open_work(&self, at: usize) -> bool {
        let node = &self.nodes[at];
        node.is_work && node.is_wanted && !node.is_completed && !node.is_held
    }

    /// A parent's last turn is pending but no open work: what depends on it need not wait for it.
    fn is_pending(&self, at: usize) -> bool {
        let node = &self.nodes[at];
        let is_open = node.is_wanted && !node.is_completed && !node.is_held;
        is_open && (node.is_work || node.turn.is_some())
    }

    fn unmet_dependencies(&self, at: usize) -> impl Iterator<Item = usize> {
        self.lineage(at)
            .flat_map(|above| &self.tasks[above].depends_on)
            .filter_map(|id| self.spec.position(id))
            .chain(self.lineage(at).flat_map(|above| self.nodes[above].planned.iter().copied()))
            .filter(|&dependency| self.nodes[dependency].open_work > 0)
    }

    fn pending(&self) -> impl Iterator<Item = usize> {
        let is_in_scope = |at: usize| match self.nodes[at].turn {
            Some(ParentTurn::Last) => self.reaches_scope(at),
            _ => self.nodes[at].is_in_scope,
        };
        self.by_rank.iter().copied().filter(move |&at| self.is_pending(at) && is_in_scope(at))
    }

    fn is_to_run(&self, at: usize) -> bool {
        !self.nodes[at].is_deferred && !self.nodes[at].is_stuck
    }

    fn startable(&self) -> impl Iterator<Item = usize> {
        self.pending().filter(|&at| {
            self.is_to_run(at)
                && (self.nodes[at].is_work || self.are_children_settled(at))
                && self.unmet_dependencies(at).next().is_none()
        })
    }

    /// The first open task, by priority and then in document order, whose dependencies are met.
    pub fn next(&self) -> Option<&'a Task> {
        self.startable().next().map(|at| &self.tasks[at])
    }

    /// The tasks that are still to be done, in that order.
    pub fn open(&self) -> impl Iterator<Item = &'a Task> {
        self.pending().map(|at| &self.tasks[at])
    }

    /// The tasks in the order in which they would run.
    pub fn order(mut self) -> Vec<&'a Task> {
        std::iter::from_fn(|| {
            let at = self.startable().next()?;
            self.complete_at(at);
            Some(&self.tasks[at])
        })
        .collect()
    }

    /// The first selected task that waits for an open one outside the selection, and that one.
    pub fn first_unreachable(&self) -> Option<(&'a Task, &'a Task)> {
        self.pending().find_map(|at| {
            let outside = self.unmet_dependencies(at).find(|&d| !self.nodes[d].is_in_scope)?;
            Some((&self.tasks[at], &self.tasks[outside]))
        })
    }

    fn complete_at(&mut self, at: usize) {
        if self.is_open_work(at) {
            self.for_lineage(at, |node| node.open_work -= 1);
        }
        self.nodes[at].is_completed = true;
    }

    /// The schedule as it will be once `task` is ticked.
    pub fn after(mut self, task: &TaskId) -> Self {
        if let Some(at) = self.spec.position(task) {
            self.complete_at(at);
        }
        self
    }

    /// The open parents whose required children are all done, children first.
    pub fn closing(mut self) -> Vec<TaskId> {
        let mut parents: Vec<usize> =
            (0..self.nodes.len()).filter(|&at| self.closes_by_itself(at)).collect();
        parents.sort_by_cached_key(|&at| std::cmp::Reverse(self.lineage(at).count()));
        let mut closing = Vec::new();
        for at in parents {
            if self.can_close(at) {
                self.nodes[at].is_completed = true;
                closing.push(self.tasks[at].id.clone());
            }
        }
        closing
    }

    fn closes_by_itself(&self, at: usize) -> bool {
        let node = &self.nodes[at];
        !node.is_work && !node.is_completed && !node.is_held && node.turn.is_none()
    }

    fn can_close(&self, at: usize) -> bool {
        !self.tasks[at].is_struck && self.are_children_settled(at) && self.reaches_scope(at)
    }

    fn are_children_settled(&self, at: usize) -> bool {
        self.nodes[at].children.iter().all(|&child| {
            let node = &self.nodes[child];
            let is_needed = self.is_required(child) || node.is_held;
            node.open_work == 0
                && (node.is_completed
                    || !is_needed
                    || (self.closes_by_itself(child) && self.can_close(child)))
        })
    }

    fn reaches_scope(&self, at: usize) -> bool {
        let node = &self.nodes[at];
        node.is_in_scope || node.children.iter().any(|&child| self.reaches_scope(child))
    }

    /// Whether the agent has work left anywhere in the spec, in the selected task or not.
    pub fn has_agent_work(&self) -> bool {
        (0..self.nodes.len()).any(|at| {
            self.is_open_work(at)
                && !self.nodes[at].is_deferred
                && self.tasks[at].kind != TaskKind::Manual
        })
    }

    /// Whether `task` has children that are still to be done.
    pub fn has_open_children(&self, task: &TaskId) -> bool {
        let children = self.spec.position(task).into_iter().flat_map(|at| &self.nodes[at].children);
        children.copied().any(|child| self.nodes[child].open_work > 0)
    }

    /// Whether `task` must stay open for its children, even once its own work is done.
    pub fn waits_for_children(&self, task: &TaskId) -> bool {
        let is_unsettled =
            |&at: &usize| self.nodes[at].turn.is_some() && !self.are_children_settled(at);
        self.has_open_children(task) || self.spec.position(task).as_ref().is_some_and(is_unsettled)
    }

    pub fn turn_of(&self, task: &TaskId) -> Option<ParentTurn> {
        self.nodes[self.spec.position(task)?].turn
    }

    /// The tasks that count towards progress, each with whether it is completed. A parent that a
    /// skipped child keeps open is left out with that child.
    pub fn counted(&self) -> impl Iterator<Item = (&'a Task, bool)> {
        (0..self.nodes.len())
            .filter(|&at| self.nodes[at].is_in_scope && self.can_complete(at))
            .map(|at| (&self.tasks[at], self.nodes[at].is_completed))
    }

    fn can_complete(&self, at: usize) -> bool {
        let node = &self.nodes[at];
        let lets_it_close = |&child: &usize| {
            self.nodes[child].is_completed || !self.is_required(child) || self.can_complete(child)
        };
        node.is_wanted && (node.is_completed || node.children.iter().all(lets_it_close))
    }

    pub fn progress(&self) -> Progress {
        let (completed, total) = self.counted().fold((0, 0), |(completed, total), (_, done)| {
            (completed + usize::from(done), total + 1)
        });
        Progress::of(completed, total)
    }
}
