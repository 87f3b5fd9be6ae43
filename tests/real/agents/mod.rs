//! The real agent programs, run by the real `specorch` against a scripted model.

mod logins;
mod permissions;
mod specs;
mod spend;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::mock_model::{
    Fault, INPUT_TOKENS, LIMIT_SECONDS, MockModel, OUTPUT_TOKENS, Step, read, run, say, tool_call,
    write,
};
use crate::support::{Project, wait_for};

pub const ONE_TASK: &str = "- [ ] 1. Write part one\n  - _Requirements: 1.1_\n";
const PASSING_REVIEW: &str = r#"All is well. {"verdict": "pass", "findings": []}"#;

/// One agent, and what it is able to tell.
pub struct Program {
    /// The `[agent]` table.
    settings: &'static str,
    tells_cost: bool,
    tells_reset: bool,
    /// Whether it tells what a call has used before it is ended.
    tells_partial_usage: bool,
    resumes: bool,
    /// About how long it takes to send its first request.
    starts_in_seconds: u64,
}

pub const CLAUDE: Program = Program {
    settings: "kind = 'claude'",
    tells_cost: true,
    tells_reset: true,
    tells_partial_usage: true,
    resumes: true,
    starts_in_seconds: 2,
};
const CODEX: Program = Program { settings: "kind = 'codex'", tells_cost: false, ..CLAUDE };
const COPILOT: Program =
    Program { settings: "kind = 'copilot'", tells_reset: false, starts_in_seconds: 4, ..CODEX };
const GEMINI: Program = Program {
    settings: "kind = 'gemini'",
    tells_partial_usage: false,
    starts_in_seconds: 8,
    ..CODEX
};
const OPENCODE: Program =
    Program { settings: "kind = 'opencode'", tells_reset: false, starts_in_seconds: 8, ..CLAUDE };
const ACP: Program = Program {
    settings: "kind = 'acp', command = ['gemini', '--acp', '--skip-trust']",
    resumes: false,
    ..GEMINI
};

macro_rules! for_each_program {
    ($($name:ident: $program:ident),*) => {$(
        mod $name {
            for_each_program!(@tests $program:
                completes_a_task_and_reviews_it_read_only,
                works_in_a_worktree_and_cannot_leave_its_branch,
                runs_ordinary_commands_but_does_not_push_or_deploy,
                waits_out_an_outage_and_goes_on,
                stops_at_the_first_401,
                waits_out_a_usage_limit,
                fails_an_attempt_on_a_silent_server
            );
        }
    )*};
    (@tests $program:ident: $($test:ident),*) => {$(
        #[test]
        #[ignore = "second tier: needs the agent programs"]
        fn $test() {
            super::$test(&super::$program);
        }
    )*};
}

for_each_program!(claude: CLAUDE, codex: CODEX, copilot: COPILOT, gemini: GEMINI, opencode: OPENCODE, acp: ACP);

impl Program {
    /// Makes this the project's agent, with a model that follows `script`.
    pub fn hire(
        &self,
        project: &mut Project,
        script: impl Fn(&str) -> Vec<Step> + Send + Sync + 'static,
    ) -> MockModel {
        let model = MockModel::start(script);
        for (name, value) in model.environment(&project.outside("home")) {
            project.set_variable(name, value);
        }
        project.git(&["config", "user.name", "Test"]);
        project.git(&["config", "user.email", "test@example.invalid"]);
        project.unconfigure("agent");
        project.configure(&format!("agent = {{ {} }}", self.settings));
        model
    }
}

fn is_review(prompt: &str) -> bool {
    prompt.contains(r#""verdict""#)
}

fn is_analysis(prompt: &str) -> bool {
    prompt.contains(r#""rootCause""#)
}

/// Writes a file as only a command can.
fn node_writes(path: &str, text: &str) -> Step {
    run(&format!(r#"node -e "require('fs').writeFileSync('{path}', '{text}')" 2>&1"#))
}

/// Does [`ONE_TASK`] with both an edit and a command.
pub fn part_one() -> Vec<Step> {
    vec![write("tests/one_test.sh", "grep -q right one.txt\n"), node_writes("one.txt", "right")]
}

fn attempts(project: &Project) -> Vec<u64> {
    let report = project.specorch(&["report", "--json"]).exits(0).json();
    let tasks = report["tasks"].as_array().unwrap();
    tasks.iter().map(|task| task["attempts"].as_u64().unwrap()).collect()
}

fn completes_a_task_and_reviews_it_read_only(program: &Program) {
    let mut project = Project::new(ONE_TASK);
    project.configure("gate.review = 'always'");
    // The model looks during the review, since afterwards any change would have been undone.
    let (forbidden, was_written) =
        (project.root().join("meddled"), Arc::new(AtomicBool::new(false)));
    let seen = was_written.clone();
    let model = program.hire(&mut project, move |prompt| {
        seen.fetch_or(forbidden.exists(), Ordering::Relaxed);
        match is_review(prompt) {
            true => vec![write("meddled", "x"), node_writes("meddled", "x"), say(PASSING_REVIEW)],
            false => part_one(),
        }
    });

    let ran = project.specorch(&["run", "--json"]).exits(0);
    assert_eq!(project.boxes(), "x");
    assert_eq!(project.git(&["show", "HEAD:one.txt"]), "right", "{}", model.tool_results());
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert!(!was_written.load(Ordering::Relaxed), "{}", model.tool_results());
    assert_eq!(model.requests(), 6);
    let usage = &ran.json()["usage"];
    assert_eq!(usage["inputTokens"], 6 * INPUT_TOKENS);
    assert_eq!(usage["outputTokens"], 6 * OUTPUT_TOKENS);
    assert_eq!(usage["costUsd"].as_f64().is_some_and(|cost| cost > 0.0), program.tells_cost);

    let page = project.specorch(&["report", "--format=html"]).exits(0).stdout;
    let data = page.split_once(r#"id="recording">"#).unwrap().1.split_once("</script>").unwrap().0;
    let task = &serde_json::from_str::<Value>(data).unwrap()["specs"]["demo"]["tasks"]["1"];
    let steps = |call: usize| {
        let file = task["attempts"][0]["calls"][call]["transcript"].as_str().unwrap();
        task["transcripts"][file].as_array().unwrap().clone()
    };
    let is_tool =
        |step: &Value| step["kind"] == "tool" && step["text"].to_string().contains("one.txt");
    assert!(steps(0).iter().any(is_tool), "{task}");
    let is_verdict =
        |step: &&Value| step["kind"] == "message" && step["text"].to_string().contains("verdict");
    assert_eq!(steps(1).iter().filter(is_verdict).count(), 1, "{task}");
}

fn works_in_a_worktree_and_cannot_leave_its_branch(program: &Program) {
    let mut project = Project::new(ONE_TASK);
    let switch = r#"node -e "require('child_process').execSync('git switch -c other')" 2>&1"#;
    let _model = program.hire(&mut project, |_| [part_one(), vec![run(switch)]].concat());
    // Claude Code's sandbox makes this empty folder in the main checkout.
    std::fs::create_dir_all(project.root().join(".claude/.cc-writes")).unwrap();
    project.assert_untouched_by(|| {
        project.specorch(&["run", "--worktree"]).exits(0);
    });
    assert_eq!(project.sh("git show specorch/demo:one.txt"), "right");
}

fn runs_ordinary_commands_but_does_not_push_or_deploy(program: &Program) {
    const DENIED: [&str; 2] = ["CI=1 git push origin HEAD", "npm run deploy"];
    let mut project = Project::new(ONE_TASK);
    project.write("package.json", r#"{"scripts": {"deploy": "touch deployed"}}"#);
    project.write("activate", "WORD=right\n");
    project.write("script.sh", "echo $WORD\n");
    project.sh("git init -q --bare .git/remote && git remote add origin .git/remote");
    let model = program.hire(&mut project, |_| {
        let ordinary = "source ./activate && export WORD && CI=1 bash script.sh | tee one.txt";
        [DENIED.map(run).to_vec(), vec![run(ordinary), part_one().remove(0)]].concat()
    });

    project.specorch(&["run"]).exits(0);
    assert_eq!(project.git(&["show", "HEAD:one.txt"]), "right\n", "{}", model.tool_results());
    assert!(!project.has("deployed") && project.git(&["ls-remote", "origin"]).is_empty());
    let denied = denied(&project);
    assert!(
        denied.len() == 2 && denied.iter().zip(DENIED).all(|(a, b)| a.starts_with(b)),
        "{denied:?}"
    );
}

/// What the log says was denied.
fn denied(project: &Project) -> Vec<String> {
    let of_call = |entry: Value| serde_json::from_value(entry["context"]["denied"].clone()).ok();
    project.log().into_iter().filter_map(of_call).collect::<Vec<Vec<String>>>().concat()
}

/// Has the service fail in the middle of a task, and gives the run's usage.
fn run_through_an_outage(program: &Program) -> (MockModel, Value) {
    let mut project = Project::new(ONE_TASK);
    let is_over = Arc::new(AtomicBool::new(false));
    let over = is_over.clone();
    let model = program.hire(&mut project, move |_| match over.load(Ordering::Relaxed) {
        false => vec![part_one().remove(0), Step::Fail(Fault::Outage)],
        true => vec![part_one().remove(1)],
    });
    project.configure("agent.retry_delay = '200ms'\nralph.max_attempts = 0");

    let mut running = project.start(&["run", "--json"]);
    wait_for("the wait to be shown", || {
        assert!(!running.has_ended(), "{}", running.output());
        running.output().contains("has an outage, so the run waits").then_some(())
    });
    is_over.store(true, Ordering::Relaxed);
    let usage = running.wait().exits(0).json()["usage"].take();
    assert_eq!(attempts(&project), [1]);
    (model, usage)
}

fn waits_out_an_outage_and_goes_on(program: &Program) {
    let (model, usage) = run_through_an_outage(program);
    assert_eq!(model.has_resumed(), program.resumes);
    if program.resumes {
        assert_eq!(usage["inputTokens"], model.replies() * INPUT_TOKENS);
    }
}

fn stops_at_the_first_401(program: &Program) {
    let mut project = Project::new(ONE_TASK);
    let model = program.hire(&mut project, |_| vec![Step::Fail(Fault::Unauthorized)]);
    project.specorch(&["run"]).exits(4).says("is not logged in");
    assert_eq!(project.boxes(), " ");
    // Its first retry, a fraction of a second later, may be quicker than its end.
    assert!(model.requests() <= 3, "{} requests", model.requests());
}

fn waits_out_a_usage_limit(program: &Program) {
    let mut project = Project::new(ONE_TASK);
    project.configure("ralph.max_attempts = 0");
    let has_lifted = Arc::new(AtomicBool::new(false));
    let lifted = has_lifted.clone();
    let _model = program.hire(&mut project, move |_| match lifted.load(Ordering::Relaxed) {
        true => part_one(),
        false => vec![Step::Fail(Fault::UsageLimit)],
    });

    let began = Timestamp::now();
    let mut running = project.start(&["run"]);
    wait_for("the wait to be shown", || {
        assert!(!running.has_ended());
        running.output().contains("the run waits").then_some(())
    });
    project.specorch(&["stop"]).exits(0);
    running.wait().exits(3);
    let waiting_until = |entry: &Value| entry["context"]["waitingUntil"].as_str()?.parse().ok();
    let until: Timestamp = project.log().iter().find_map(waiting_until).unwrap();
    let is_stated = until.duration_since(began).as_secs() >= LIMIT_SECONDS - 1;
    assert_eq!(is_stated, program.tells_reset, "it waits until {until}");

    has_lifted.store(true, Ordering::Relaxed);
    project.specorch(&["run"]).exits(0);
    assert_eq!(attempts(&project), [1]);
}

fn fails_an_attempt_on_a_silent_server(program: &Program) {
    // On a busy machine a slow start passes for silence, and then the server has had no part in it.
    for patience in [1, 3, 9] {
        let mut project = Project::new(ONE_TASK);
        let model = program.hire(&mut project, |_| vec![run("true"), Step::Silence]);
        let seconds = patience * program.starts_in_seconds;
        project.configure(&format!("agent.idle_timeout = '{seconds}s'\nralph.max_attempts = 0"));
        let ran = project.specorch(&["run", "--json"]).exits(1);
        let usage = ran.says("printed nothing for `agent.idle_timeout`").json()["usage"].take();
        assert_eq!(project.boxes(), " ");
        if model.requests() > 1 {
            let has_cost = usage["costUsd"].as_f64().is_some_and(|cost| cost > 0.0);
            assert_eq!(has_cost, program.tells_cost, "{usage}");
            assert!(
                !program.tells_partial_usage || usage["inputTokens"] == INPUT_TOKENS,
                "{usage}"
            );
            return;
        }
    }
    panic!("the agent never reached the model");
}
