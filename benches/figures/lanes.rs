//! What `--jobs` gains, and what a lane costs, with an agent that takes two seconds.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::measure::*;
use crate::specs::corpus;

const AGENT_MS: f64 = 2_000.0;
const JOBS: usize = 4;
/// Every so-many-th of the corpus's graphs is run, since each takes half a minute.
const STRIDE: usize = 4;

/// For each task, the earlier ones that it depends on.
type Graph = Vec<Vec<usize>>;

/// The time and the peak memory of a run of `tasks`.
fn run(tasks: &str, jobs: usize) -> (f64, f64) {
    let agent = format!("sleep {}; {INSTANT_AGENT}", AGENT_MS / 1e3);
    let scratch = Scratch::with_tasks(0, &agent, |scratch| scratch.write(TASKS, tasks));
    let (home, jobs) = (Scratch::empty(), format!("--jobs={jobs}"));
    time_and_memory(scratch.specorch(&["run", &jobs]).env("XDG_DATA_HOME", home.path("")))
}

fn independent(count: usize) -> String {
    (1..=count).map(|task| format!("- [ ] {task}. [P] Build part {task}\n")).collect()
}

pub fn of_independent_tasks() {
    let (serial, memory) = run(&independent(16), 1);
    let lanes = median((0..3).map(|_| run(&independent(16), JOBS).0));
    println!(
        "  16 tasks: {:.1} s, and {:.1} s with {JOBS} lanes: {:.2} times as fast",
        serial / 1e3,
        lanes / 1e3,
        serial / lanes
    );
    for jobs in [JOBS, 16] {
        let (_, with_lanes) = run(&independent(16), jobs);
        let each = (with_lanes - memory) / jobs as f64;
        println!("  {jobs} lanes: {with_lanes:.1} MiB, against {memory:.1}: {each:.2} MiB a lane");
    }
}

pub fn of_real_graphs() {
    let (scratch, Some(mut specs)) = (Scratch::empty(), corpus()) else { return };
    specs.sort();
    let graph = |spec: &PathBuf| {
        let graph = graph_of(&scratch.json(&["check", spec.to_str()?]))?;
        Some((spec.file_name()?.to_str()?.to_owned(), graph))
    };
    let graphs: Vec<_> = specs.iter().filter_map(graph).collect();
    println!("  {} specs give dependencies for most of their tasks", graphs.len());
    for (name, graph) in graphs.iter().step_by(STRIDE) {
        let task = |(at, needed): (usize, &Vec<usize>)| {
            let ids: Vec<_> = needed.iter().map(|it| (it + 1).to_string()).collect();
            let field = if ids.is_empty() { "none".to_owned() } else { ids.join(", ") };
            format!("- [ ] {}. Build a part\n  - _Depends: {field}_\n", at + 1)
        };
        let (time, _) = run(&graph.iter().enumerate().map(task).collect::<String>(), JOBS);
        let best = fewest_rounds(graph) as f64 * AGENT_MS;
        println!(
            "  {name}: {} tasks in {:.1} s, {:.2} times the bound of {:.0} s",
            graph.len(),
            time / 1e3,
            time / best,
            best / 1e3
        );
    }
}

/// The tasks of a spec that take part in its dependencies, if most do and none is a parent.
fn graph_of(spec: &Value) -> Option<Graph> {
    let tasks = spec["tasks"].as_array()?;
    let needs = |task: &Value| task["dependsOn"].as_array().cloned().unwrap_or_default();
    let is_parent = |task: &Value| tasks.iter().any(|it| it["parentId"] == task["id"]);
    let takes_part = |task: &&Value| {
        !needs(task).is_empty() || tasks.iter().any(|it| needs(it).contains(&task["id"]))
    };
    let mut left: Vec<_> = tasks.iter().filter(takes_part).collect();
    if left.iter().any(|it| is_parent(it)) || 2 * left.len() < tasks.len().max(1) {
        return None;
    }
    let (mut places, mut graph) = (HashMap::new(), Graph::new());
    while !left.is_empty() {
        let at = left.iter().position(|it| needs(it).iter().all(|id| places.contains_key(id)))?;
        let task = left.remove(at);
        graph.push(needs(task).iter().map(|id| places[id]).collect());
        places.insert(task["id"].clone(), graph.len() - 1);
    }
    Some(graph)
}

/// No schedule takes fewer rounds, since a task starts only once all those above it have had a lane.
fn fewest_rounds(graph: &Graph) -> usize {
    let mut above: Vec<Vec<bool>> = Vec::new();
    let mut start = vec![0; graph.len()];
    for at in 0..graph.len() {
        let is_above =
            |other| graph[at].iter().any(|&it| it == other || above[it].get(other) == Some(&true));
        above.push((0..at).map(is_above).collect());
        start[at] = end_of((0..at).filter(|&it| above[at][it]).map(|it| start[it]));
    }
    end_of(start.into_iter())
}

/// The earliest end of tasks that can start no sooner than this.
fn end_of(starts: impl Iterator<Item = usize>) -> usize {
    let mut starts: Vec<_> = starts.collect();
    starts.sort_unstable();
    let ends =
        starts.iter().enumerate().map(|(at, start)| start + (starts.len() - at).div_ceil(JOBS));
    ends.max().unwrap_or(0)
}
