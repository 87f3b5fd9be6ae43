//! The real agent programs, run by the real `specorch` against a scripted model.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use serde_json::Value;

use crate::mock_model::{
    Fault, INPUT_TOKENS, LIMIT_SECONDS, MockModel, OUTPUT_TOKENS, Step, read, run, say, write,
};
use crate::support::{Project, TASKS, wait_for};
use crate::tools::tool;

const ONE_TASK: &str = "- [ ] 1. Write part one\n  - _Requirements: 1.1_\n";
const PASSING_REVIEW: &str = r#"All is well. {"verdict": "pass", "findings": []}"#;

/// One agent, and what it is able to tell.
struct Program {
    /// The `[agent]` table.
    settings: &'static str,
    tells_cost: bool,
    tells_reset: bool,
    /// About how long it takes to send its first request.
    starts_in_seconds: u64,
}

const CLAUDE: Program = Program {
    settings: "kind = 'claude'",
    tells_cost: true,
    tells_reset: true,
    starts_in_seconds: 2,
};
const CODEX: Program = Program { settings: "kind = 'codex'", tells_cost: false, ..CLAUDE };
const GEMINI: Program = Program { settings: "kind = 'gemini'", starts_in_seconds: 8, ..CODEX };
const OPENCODE: Program =
    Program { settings: "kind = 'opencode'", tells_cost: true, tells_reset: false, ..GEMINI };
const ACP: Program =
    Program { settings: "kind = 'acp', command = ['gemini', '--acp', '--skip-trust']", ..GEMINI };

macro_rules! for_each_program {
    ($($name:ident: $program:ident),*) => {$(
        mod $name {
            for_each_program!(@tests $program:
                completes_a_task_and_reviews_it_read_only,
                works_in_a_worktree_and_cannot_leave_its_branch,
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

for_each_program!(claude: CLAUDE, codex: CODEX, gemini: GEMINI, opencode: OPENCODE, acp: ACP);

impl Program {
    /// Makes this the project's agent, with a model that follows `script`.
    fn hire(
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
fn part_one() -> Vec<Step> {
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
}

fn works_in_a_worktree_and_cannot_leave_its_branch(program: &Program) {
    let mut project = Project::new(ONE_TASK);
    let switch = r#"node -e "require('child_process').execSync('git switch -c other')" 2>&1"#;
    let _model = program.hire(&mut project, |_| [part_one(), vec![run(switch)]].concat());
    project.assert_untouched_by(|| {
        project.specorch(&["run", "--worktree"]).exits(0);
    });
    assert_eq!(project.sh("git show specorch/demo:one.txt"), "right");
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
        let model = program.hire(&mut project, |_| vec![Step::Silence]);
        let seconds = patience * program.starts_in_seconds;
        project.configure(&format!("agent.idle_timeout = '{seconds}s'\nralph.max_attempts = 0"));
        project.specorch(&["run"]).exits(1).says("printed nothing for `agent.idle_timeout`");
        assert_eq!(project.boxes(), " ");
        if model.requests() > 0 {
            return;
        }
    }
    panic!("the agent never reached the model");
}

const CART_TASKS: &str = "\
- [ ] 1. Build the cart
  - [ ] 1.1 Add up the prices
    - _Requirements: 1.1_
  - [ ] 1.2 Take off a discount
    - _Requirements: 1.2_
- [ ] 2. Show the amount
  - _Requirements: 1.3_
- [ ] 3. Checkpoint - Ensure all tests pass
";
const CART_REQUIREMENTS: &str = "\
### Requirement 1

**User Story:** As a shopper, I want to know what I owe.

#### Acceptance Criteria

1. WHEN a cart has prices THEN its total SHALL be their sum
2. WHEN a discount applies THEN the amount SHALL fall by that percentage
3. WHEN an amount is shown THEN it SHALL have two decimals
";

/// Writes the function `name` and a test that `call` gives `result`, and runs the tests.
fn function_with_test(name: &str, definition: &str, call: &str, result: &str) -> Vec<Step> {
    let test = format!(
        "import {{ expect, test }} from 'vitest';\nimport {{ {name} }} from './{name}.js';\n\n\
         test('{name} works', () => {{\n  expect({call}).toBe({result});\n}});\n"
    );
    vec![
        write(&format!("src/{name}.js"), &format!("export const {name} = {definition};\n")),
        write(&format!("src/{name}.test.js"), &test),
    ]
}

fn cart_script(prompt: &str) -> Vec<Step> {
    const CORRECTION: &str = "Divide the percentage by a hundred";
    if is_review(prompt) {
        vec![say(PASSING_REVIEW)]
    } else if is_analysis(prompt) {
        vec![say(&format!(
            r#"{{"rootCause": "The percentage is used as an amount", "cause": "code",
                 "correction": "{CORRECTION}", "edit": null, "alternatives": []}}"#
        ))]
    } else if prompt.contains("Task 1.1") {
        let sum = "(prices) => prices.reduce((sum, price) => sum + price, 0)";
        [function_with_test("total", sum, "total([2, 3])", "5"), vec![run("npm test")]].concat()
    } else if prompt.contains("Task 2") {
        function_with_test("show", "(amount) => amount.toFixed(2)", "show(5)", "'5.00'")
    } else if prompt.contains("expected 190 to be 180") && prompt.contains(CORRECTION) {
        let mended = "export const discount = (amount, rate) => amount - (amount * rate) / 100;\n";
        vec![read("src/discount.js"), write("src/discount.js", mended)]
    } else {
        function_with_test(
            "discount",
            "(amount, rate) => amount - rate",
            "discount(200, 10)",
            "180",
        )
    }
}

#[test]
#[ignore = "second tier: needs Claude Code and Vitest"]
fn claude_completes_a_vitest_spec_with_one_task_failing_first() {
    let mut project = Project::empty();
    project.write(TASKS, CART_TASKS);
    project.write(".kiro/specs/demo/requirements.md", CART_REQUIREMENTS);
    project.write(".gitignore", "node_modules\n");
    project.write(
        "package.json",
        r#"{"type": "module", "scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "*"}}"#,
    );
    let modules = tool("runners/js/node_modules");
    std::os::unix::fs::symlink(modules, project.root().join("node_modules")).unwrap();
    project.git(&["init", "-q"]);
    let model = CLAUDE.hire(&mut project, cart_script);

    project.specorch(&["run", "--unattended"]).exits(0);
    assert_eq!(project.boxes(), "xxxxx");
    assert_eq!(attempts(&project)[..3], [1, 2, 1]);
    assert_eq!(project.evidence(), ["1.1 tested", "1.2 tested", "2 tested", "3 tested"]);
    assert!(project.read("DEVLOG.md").contains("The percentage is used as an amount"));
    assert!(model.tool_results().contains("1 passed"), "{}", model.tool_results());
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

/// The demo's own edits, made through the agent's tools.
fn demo_script(prompt: &str) -> Vec<Step> {
    const EDITS: [(&str, &str, &str); 6] = [
        ("1.1", "src/", "split.rs"),
        ("1.2", "src/", "normalize.rs"),
        ("2.1", "src/", "count.rs"),
        ("2.2", "src/", "rank.rs"),
        ("4.1", "tests/", "whole_texts.rs"),
        ("5.1", "", "README.md"),
    ];
    let edit = EDITS.iter().find(|(task, ..)| prompt.contains(&format!("Task {task}:")));
    let Some((_, folder, file)) = edit.filter(|_| !is_review(prompt)) else {
        return vec![say(PASSING_REVIEW)];
    };
    let source = format!("{}/config/demo/edits/{file}", env!("CARGO_MANIFEST_DIR"));
    let mut steps = vec![write(&format!("{folder}{file}"), &fs::read_to_string(source).unwrap())];
    if *folder == "src/" {
        let declaration = format!(r"pub mod {};\n", file.trim_end_matches(".rs"));
        let append = format!("require('fs').appendFileSync('src/lib.rs', '{declaration}')");
        steps.push(run(&format!(r#"node -e "{append}""#)));
    }
    steps
}

#[test]
#[ignore = "second tier: needs Claude Code"]
fn claude_completes_the_demo() {
    let mut project = Project::empty();
    let model = MockModel::start(demo_script);
    for (name, mut value) in model.environment(&project.outside("home")) {
        if name == "PATH" {
            value += &format!(":{}", Path::new(env!("CARGO")).parent().unwrap().display());
        }
        project.set_variable(name, value);
    }
    project.allow_cargo();
    let ran = project.specorch(&["demo", "--agent", "claude", "--json"]).exits(0).says("claude");
    assert_eq!(ran.json()["state"], "completed");
    assert_eq!(ran.json()["usage"]["outputTokens"], model.requests() as u64 * OUTPUT_TOKENS);
}
