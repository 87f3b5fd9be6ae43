//! What a task costs when the agent and the tests cost nothing.

use jiff::Timestamp;

use crate::measure::*;

const ROUNDS: usize = 5;

/// The least that does the same: call the agent, run the tests, tick the box and commit.
fn shell_loop(scratch: &Scratch, tasks: usize) -> f64 {
    let script = format!(
        r#"set -e; for task in $(seq {tasks}); do
          echo "Do task $task" | SPECORCH_TASK_ID=$task sh agent.sh
          sh test.sh
          sed -i "s/^- \[ \] $task\./- [x] $task./" {TASKS}
          git add -A
          git commit -qm "Task $task"
        done"#
    );
    time(&mut scratch.shell(&script)) / tasks as f64
}

/// The time for each task, start-up included, and the peak memory.
fn specorch(tasks: usize) -> (f64, f64) {
    let (time, memory) =
        time_and_memory(&mut Scratch::with_tasks(tasks, INSTANT_AGENT, |_| ()).specorch(&["run"]));
    (time / tasks as f64, memory)
}

pub fn against_a_shell_loop() {
    let shell = |tasks| shell_loop(&Scratch::with_tasks(tasks, INSTANT_AGENT, |_| ()), tasks);
    let rounds: Vec<_> = (0..ROUNDS).map(|_| (shell(100), specorch(100))).collect();
    let (baseline, ours) =
        (median(rounds.iter().map(|it| it.0)), median(rounds.iter().map(|it| it.1.0)));
    let memory = percentile(100, rounds.iter().map(|it| it.1.1));
    println!(
        "  100 tasks: {ours:.1} ms a task, {:.2} times the shell loop's {baseline:.1} ms; {memory:.1} MiB",
        ours / baseline
    );
    for _ in 0..3 {
        let few = mean_at_100(|tasks| specorch(tasks).0);
        let (many, memory) = specorch(1_000);
        println!("  1,000 tasks: {}; {memory:.1} MiB", growth(few, many));
    }
    println!("  the shell loop at 1,000 tasks: {}", growth(mean_at_100(shell), shell(1_000)));
}

/// Over as many tasks as one run of 1,000, since a machine may slow down under a long load.
fn mean_at_100(cost: impl Fn(usize) -> f64) -> f64 {
    (0..10).map(|_| cost(100)).sum::<f64>() / 10.0
}

fn growth(few: f64, many: f64) -> String {
    format!("{many:.1} ms a task, {:.2} times the {few:.1} ms at 100", many / few)
}

pub fn in_a_large_repository() {
    let hook = "printf '#!/bin/sh\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit";
    let writes_code = format!(r#"{INSTANT_AGENT}; echo 'x = 1' > "part$SPECORCH_TASK_ID.py""#);
    for (case, agent, setup) in [
        ("the usual task", INSTANT_AGENT, ":"),
        ("with a pre-commit hook", INSTANT_AGENT, hook),
        ("a task that adds code", &writes_code, ":"),
    ] {
        println!("  {case}");
        among_50_000_files(agent, setup);
    }
}

fn among_50_000_files(agent: &str, setup: &str) {
    const TASK_COUNT: usize = 12;
    let scratch = Scratch::with_tasks(TASK_COUNT, agent, |scratch| {
        (0..50_000).for_each(|file| {
            scratch.write(
                format!("src/{}/{}/{file}.txt", file / 2_500, file / 50),
                &format!("{file}\n"),
            )
        });
    });
    time(&mut scratch.shell(setup));
    let status = median((0..9).map(|_| time(&mut scratch.shell("git status --porcelain"))));
    let (_, memory) = time_and_memory(&mut scratch.specorch(&["run"]));

    let log = scratch.json(&["logs"]);
    let times_of = |kind: &str| -> Vec<f64> {
        let entries = log.as_array().unwrap().iter().filter(|entry| entry["eventType"] == kind);
        entries
            .map(|entry| {
                entry["timestamp"].as_str().unwrap().parse::<Timestamp>().unwrap().as_microsecond()
                    as f64
                    / 1e3
            })
            .collect()
    };
    let task = median(times_of("task_completed").windows(2).map(|pair| pair[1] - pair[0]));
    let start_up = times_of("task_started")[0] - times_of("execution_started")[0];
    let commit = median((0..9).map(|round| {
        time(
            &mut scratch
                .shell(&format!("echo {round} > part1.txt; git commit -qm again part1.txt")),
        )
    }));
    println!("    git status: {status:.0} ms; git commit of one file: {commit:.0} ms");
    println!("    a task, with its commit: {task:.0} ms, {:.2} times git status", task / status);
    println!("    start-up: {start_up:.0} ms; {memory:.1} MiB");
}

pub fn with_a_flood_of_output() {
    let line = "x".repeat(100);
    for (what, flood) in
        [("1 GB of lines", &*format!("yes {line}")), ("one line of 1 GB", r"tr '\0' x < /dev/zero")]
    {
        let agent = format!("{INSTANT_AGENT}; {flood} | head -c 1000000000");
        let (time, memory) =
            time_and_memory(&mut Scratch::with_tasks(1, &agent, |_| ()).specorch(&["run"]));
        println!("  {what}: {memory:.1} MiB, {:.1} s", time / 1e3);
    }
}
