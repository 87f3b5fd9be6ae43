//! Explicit dependencies: `_Depends:_` fields and `waves` blocks, and the cycles among them.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::fields::Mention;
use super::limits::MAX_DEPTH;
use super::line::{LineRole, SpecLine};
use super::model::Task;
use super::outline::Outline;
use super::problem::{Problem, Problems};
use super::words::enclosing_ids;

/// The limit on dependencies in one spec. Two waves of 5,000 tasks would make 25 million.
const MAX_EDGES: usize = 250_000;
/// The longest range of ids that is expanded.
const MAX_RANGE: usize = 256;

/// A task, with the index of its parent.
#[derive(Clone, Copy)]
pub struct Vertex<'a> {
    pub task: &'a Task,
    pub parent: Option<usize>,
}

/// The dependencies of each task, by index.
pub struct Graph<'a> {
    vertices: Vec<Vertex<'a>>,
    /// The tasks that each lower-case id names: one, or all of a group whose parent is a heading.
    named: HashMap<String, Vec<usize>>,
    edges: Vec<BTreeSet<usize>>,
    remaining_edges: usize,
}

impl<'a> Graph<'a> {
    pub fn new(vertices: Vec<Vertex<'a>>) -> Self {
        let ids =
            || vertices.iter().map(|parsed| parsed.task.id.as_str().to_lowercase()).enumerate();
        let mut named: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, id) in ids().filter(|(at, _)| vertices[*at].parent.is_none()) {
            enclosing_ids(&id).for_each(|group| named.entry(group.into()).or_default().push(at));
        }
        named.extend(ids().map(|(at, id)| (id, vec![at])));
        let edges = vec![BTreeSet::new(); vertices.len()];
        Self { vertices, named, edges, remaining_edges: MAX_EDGES }
    }

    /// Makes `task` depend on the tasks that its `line` mentions.
    pub fn add(
        &mut self,
        task: usize,
        mention: &Mention,
        line: &SpecLine<'_>,
        problems: &mut Problems<'_>,
    ) {
        if self.remaining_edges == 0 {
            return;
        }
        let ids = mention.expanded(MAX_RANGE).unwrap_or_else(|| mention.ends());
        for id in ids {
            match self.named.get(&id.to_lowercase()) {
                Some(tasks) => {
                    // A task that depends on its own group depends on the earlier tasks of that
                    // group.
                    let is_group = self.vertices[tasks[0]].task.id.as_str().len() != id.len();
                    let own = tasks.binary_search(&task).ok().filter(|_| is_group);
                    self.edges[task].extend(&tasks[..own.unwrap_or(tasks.len())]);
                    self.remaining_edges = self.remaining_edges.saturating_sub(tasks.len());
                }
                None if mention.is_field && mention.ends().contains(&id) => {
                    problems.add(line, Problem::UnknownDependency(id));
                }
                None => {}
            }
        }
        if self.remaining_edges == 0 {
            problems.add(line, Problem::TooManyDependencies(MAX_EDGES));
        }
    }

    /// Makes each wave of each `waves` block wait for the wave before it. Returns the tasks that
    /// the blocks list.
    pub fn add_waves(
        &mut self,
        outline: &Outline<'_>,
        problems: &mut Problems<'_>,
    ) -> BTreeSet<usize> {
        let mut listed = BTreeSet::new();
        for literal in outline.literals.iter().filter(|literal| literal.role == LineRole::Code) {
            let [opener, inside @ .., _] = &outline.lines[literal.lines.clone()] else { continue };
            let json: Vec<&str> = inside.iter().map(|line| line.text).collect();
            // A fence inside a task is an example, not a `waves` block.
            if opener.indent() > 0 || !json.iter().take(4).any(|line| line.contains("\"waves\"")) {
                continue;
            }
            match waves_of(&json.join("\n")) {
                Ok(waves) => listed.extend(self.chain(&waves, opener, problems)),
                Err(cause) => problems.add(opener, Problem::BadWaves(cause)),
            }
        }
        listed
    }

    fn chain(
        &mut self,
        waves: &[Vec<String>],
        line: &SpecLine<'_>,
        problems: &mut Problems<'_>,
    ) -> BTreeSet<usize> {
        let mut earlier: BTreeSet<usize> = BTreeSet::new();
        let mut placed = BTreeSet::new();
        for ids in waves {
            let mut wave: Vec<usize> = Vec::new();
            for id in ids {
                match self.named.get(&id.to_lowercase()) {
                    Some(tasks) if placed.contains(&tasks[0]) => {}
                    Some(tasks) => wave.extend(tasks.iter().filter(|task| placed.insert(**task))),
                    None => problems.add(line, Problem::UnknownDependency(id.clone())),
                }
            }
            let Some(remaining_edges) =
                self.remaining_edges.checked_sub(wave.len() * earlier.len())
            else {
                problems.add(line, Problem::TooManyDependencies(MAX_EDGES));
                break;
            };
            self.remaining_edges = remaining_edges;
            for task in wave.iter().copied() {
                let unrelated =
                    |other: &usize| !self.encloses(*other, task) && !self.encloses(task, *other);
                let awaited: Vec<usize> = earlier.iter().copied().filter(unrelated).collect();
                self.edges[task].extend(awaited);
            }
            // A wave whose tasks may all be skipped must not break the chain.
            let always_runs = |at: &usize| {
                !self.vertices[*at].task.is_optional && !self.vertices[*at].task.is_struck
            };
            if wave.iter().any(always_runs) {
                earlier.clear();
            }
            earlier.extend(wave);
        }
        placed
    }

    fn encloses(&self, outer: usize, task: usize) -> bool {
        let lineage = std::iter::successors(Some(task), |at| self.vertices[*at].parent);
        lineage.take(MAX_DEPTH).any(|at| at == outer)
    }

    /// Reports each cycle with its first task, and returns the dependencies of each task.
    pub fn finish(self, mut report: impl FnMut(usize, Problem)) -> Vec<BTreeSet<usize>> {
        for cycle in self.cycles() {
            let ids =
                cycle.iter().chain(cycle.first()).map(|at| self.vertices[*at].task.id.clone());
            report(cycle[0], Problem::Cycle(ids.collect()));
        }
        self.edges
    }

    /// Cycles that have no task in common.
    ///
    /// Each task is two nodes, its start and its end. A start waits for the parent's start and the
    /// dependencies' ends; an end waits for its own start and the children's ends.
    fn cycles(&self) -> Vec<Vec<usize>> {
        let (start, end) = (|task: usize| 2 * task, |task: usize| 2 * task + 1);
        let mut awaits: Vec<Vec<usize>> = vec![Vec::new(); 2 * self.vertices.len()];
        for (task, parsed) in self.vertices.iter().enumerate() {
            let outside =
                self.edges[task].iter().filter(|it| **it == task || !self.encloses(task, **it));
            awaits[start(task)].extend(outside.map(|other| end(*other)));
            awaits[end(task)].push(start(task));
            if let Some(parent) = parsed.parent {
                awaits[start(task)].push(start(parent));
                awaits[end(parent)].push(end(task));
            }
        }
        let mut cycles = Vec::new();
        let mut visits = vec![Visit::Never; awaits.len()];
        for root in 0..awaits.len() {
            let mut path = Vec::new();
            let mut next = Some(root);
            while let Some(node) = next.take().or_else(|| path.last().copied()) {
                if visits[node] == Visit::Never {
                    visits[node] = Visit::OnPath(path.len());
                    path.push(node);
                }
                match awaits[node].pop().map(|awaited| (awaited, visits[awaited])) {
                    _ if visits[node] == Visit::Done => {}
                    Some((awaited, Visit::Never)) => next = Some(awaited),
                    Some((_, Visit::OnPath(from))) => {
                        let nodes = path.split_off(from);
                        nodes.iter().for_each(|node| visits[*node] = Visit::Done);
                        cycles.push(tasks_of_cycle(&nodes));
                    }
                    Some((_, Visit::Done)) => {}
                    None => {
                        visits[node] = Visit::Done;
                        path.pop();
                    }
                }
            }
        }
        cycles
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    Never,
    OnPath(usize),
    Done,
}

/// The tasks that a cycle of nodes passes through, from the first in the file on.
fn tasks_of_cycle(nodes: &[usize]) -> Vec<usize> {
    let mut tasks: Vec<usize> = nodes.iter().map(|node| node / 2).collect();
    tasks.dedup();
    if tasks.len() > 1 && tasks.first() == tasks.last() {
        tasks.pop();
    }
    let first = (0..tasks.len()).min_by_key(|at| tasks[*at]);
    tasks.rotate_left(first.unwrap_or(0));
    tasks
}

/// The ids in each wave of `{"waves": [{"tasks": ["1.1"]}, ["1.2", 2]]}`.
fn waves_of(json: &str) -> Result<Vec<Vec<String>>, String> {
    let block: Value = serde_json::from_str(json).map_err(|error| format!("not JSON: {error}"))?;
    let waves = block.get("waves").and_then(Value::as_array).ok_or("`waves` is not a list")?;
    let id_of = |task: &Value| match task.get("id").unwrap_or(task) {
        Value::String(id) => Ok(id.trim().trim_end_matches(['.', '*']).to_owned()),
        Value::Number(id) => Ok(id.to_string()),
        _ => Err("a task in it is not an id".to_owned()),
    };
    let ids_of = |wave: &Value| {
        let tasks = wave.get("tasks").unwrap_or(wave).as_array();
        tasks.ok_or("a wave has no list of `tasks`")?.iter().map(id_of).collect()
    };
    waves.iter().map(ids_of).collect()
}
