//! A run from its start to its end, and what stops one from starting.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

const NESTED: &str = "\
- [ ] 1. Build the base
- [ ] 2. Build the parts
  - [ ] 2.1 Build the first part
    - _Requirements: 1.1_
  - [ ]* 2.2 Build a nicety
  - [ ] 2.3 Build the last part
";

#[test]
fn a_spec_is_worked_through_in_order_with_a_commit_for_each_task() {
    let project = Project::new(NESTED);
    let status = project.specorch(&["run", "--json"]).exits(0).json();
    assert_eq!(
        (&status["state"], &status["progress"], &status["totalCount"]),
        (&json!("completed"), &json!(100), &json!(4))
    );
    assert_eq!(project.calls(), ["implement 1 1", "implement 2.1 1", "implement 2.3 1"]);
    assert_eq!(project.boxes(), "xxx x");
    assert_eq!(project.evidence(), ["1 tested", "2.1 tested", "2.3 tested"]);
    assert_eq!(project.task_commits().len(), 3);
    assert_eq!(
        project.git(&["show", "--name-only", "--format="]),
        format!("{TASKS}\nsrc/part2.3.txt\ntests/part2.3_test.sh\n")
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert!(!project.has(STATE) && !project.has("DEVLOG.md") && !project.has(".kiro/memory"));

    project.specorch(&["run"]).exits(0).says("completed");
    assert_eq!(project.calls().len(), 3, "nothing is done twice");
}

#[test]
fn the_prompt_holds_the_task_its_parent_and_what_it_cites_and_no_more() {
    let project = Project::new(NESTED);
    project.write(".kiro/steering/style.md", "Prefer short names.");
    project.specorch(&["run", "--task", "2.1"]).exits(0);
    let prompt = project.prompt("implement", "2.1", 1);
    for expected in [
        "Build the first part",
        "Build the parts",
        "it SHALL say right",
        "Prefer short names.",
        TASKS,
        "runner.sh",
    ] {
        assert!(prompt.contains(expected), "{expected} is not in:\n{prompt}");
    }
    assert!(!prompt.contains("SHALL say so") && !prompt.contains("Build the base"));
    assert_eq!(project.boxes(), "  x  ");
}

#[test]
fn a_project_can_bring_its_own_template() {
    let project = Project::new("- [ ] 1. Build it\n");
    project.write(".kiro/prompts/implement.md", "Please: {{tsak}}");
    project.specorch(&["run"]).exits(2).says("implement.md:1");
    project.write(".kiro/prompts/implement.md", "Please: {{task}}");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.prompt("implement", "1", 1), "Please: Task 1: Build it");
}

#[test]
fn a_dry_run_shows_the_order_and_the_prompt_and_changes_nothing() {
    let project = Project::new(NESTED);
    let plan =
        project.specorch(&["run", "--dry-run", "--include-optional", "--json"]).exits(0).json();
    let order: Vec<_> = plan["order"].as_array().unwrap().iter().map(|task| &task["id"]).collect();
    assert_eq!(order, ["1", "2.1", "2.2", "2.3"]);
    assert!(plan["prompt"].as_str().unwrap().contains("Build the base"));
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
    assert!(project.calls().is_empty());
}

#[test]
fn p07_p12_the_task_file_shows_the_one_task_in_progress() {
    let project = Project::new("- [ ] 1. Build a\n- [-] 2. Build b\n");
    project.agent(&format!("cp {TASKS} \"$OUT/seen-$TASK\"; do_task"));
    project.specorch(&["run"]).exits(0);
    let seen = |task| fs::read_to_string(project.outside(task)).unwrap();
    assert_eq!(seen("seen-1"), "- [>] 1. Build a\n- [ ] 2. Build b\n");
    assert_eq!(seen("seen-2"), "- [x] 1. Build a\n- [>] 2. Build b\n");
}

#[test]
fn an_agent_that_only_says_done_ticks_nothing() {
    let project = Project::new("- [ ] 1. Build a\n- [ ] 2. Build b\n");
    project.agent("echo done");
    project.specorch(&["run"]).exits(1).says("specorch retry 1");
    assert_eq!(project.boxes(), "  ");
    assert_eq!(project.calls_to("implement"), ["1 1", "1 2", "1 3", "1 4"]);
    assert!(project.task_commits().is_empty());
}

#[test]
fn an_agent_that_fails_or_hangs_has_not_done_its_task() {
    for (script, reason) in
        [("do_task; exit 3", "the agent failed"), ("do_task; hold", "timed out")]
    {
        let mut project = Project::new("- [ ] 1. Build a\n");
        project.configure(&format!(
            "ralph.max_attempts = 0\nagent.timeout = '{}'",
            if reason == "timed out" { "1s" } else { "5m" }
        ));
        project.agent(script);
        project.specorch(&["run"]).exits(1).says(reason);
        assert_eq!(project.boxes(), " ");
    }
}

#[test]
fn a_mistyped_agent_script_stops_the_run_and_uses_no_correction() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.agent("./no-such-script.sh");
    project.specorch(&["run"]).exits(4).says("no-such-script.sh");
    assert_eq!(project.calls().len(), 1);
}

#[test]
fn a_parent_whose_children_are_done_closes_with_no_call() {
    let project = Project::new("- [ ] 1. Build a\n  - [x] 1.1 Build b\n");
    project.specorch(&["run"]).exits(0);
    assert_eq!((project.boxes().as_str(), project.calls().len()), ("xx", 0));
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn what_stops_a_run_from_starting_changes_nothing() {
    type Spoil = fn(&mut Project);
    let cases: [(Spoil, &[&str], i32, &str); 7] = [
        (|_| {}, &["nonesuch"], 2, "nonesuch"),
        (|_| {}, &["--task", "9"], 2, "no task 9"),
        (|it| it.write(TASKS, "# Nothing here\n"), &[], 2, "tasks.md"),
        (|it| it.configure("agent.timeuot = '1m'"), &[], 2, "timeout"),
        (|it| it.configure("agent.command = ['no-such-agent']"), &[], 4, "no-such-agent"),
        (|it| it.write("tests/old_test.sh", "exit 1"), &[], 4, "old_test"),
        (|it| it.write("notes.txt", "edited"), &[], 4, "notes.txt"),
    ];
    for (spoil, args, code, named) in cases {
        let mut project = Project::new("- [-] 1. Build a\n");
        project.write("notes.txt", "");
        project.commit();
        spoil(&mut project);
        let before = (project.git(&["status", "--porcelain"]), project.read(TASKS));
        let error =
            project.specorch(&[&["run", "--json"], args].concat()).exits(code).says(named).json();
        assert!(error["error"]["hint"].as_str().is_some_and(|hint| !hint.is_empty()), "{error}");
        assert_eq!((project.git(&["status", "--porcelain"]), project.read(TASKS)), before);
        assert!(project.calls().is_empty() && !project.has(STATE), "{named}");
    }
}

#[test]
fn the_users_own_changes_and_the_suites_litter_stay_out_of_commits() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.write("notes.txt", "");
    project.write("tests/litter_test.sh", "date +%N > litter-$$.out");
    project.commit();
    project.write("notes.txt", "mine");
    project.write("untracked.txt", "mine");
    project.agent("if [ $ATTEMPT = 1 ]; then botch_task; else do_task; fi");
    project.specorch(&["run", "--allow-dirty"]).exits(0);
    let committed = project.git(&["show", "--name-only", "--format="]);
    assert_eq!(committed, format!("{TASKS}\nsrc/part1.txt\ntests/part1_test.sh\n"));
    assert_eq!(project.read("notes.txt"), "mine");
}

#[test]
fn without_git_or_with_no_commit_everything_but_the_commits_works() {
    let project = Project::new(NESTED);
    project.specorch(&["run", "--no-commit", "--task", "1"]).exits(0);
    assert!(project.task_commits().is_empty());
    fs::remove_dir_all(project.root().join(".git")).unwrap();
    project.specorch(&["run"]).exits(0).says("not a git repository");
    assert_eq!(project.boxes(), "xxx x");
}

#[test]
fn a_hooks_refusal_is_a_failed_check() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.write(
        ".git/hooks/pre-commit",
        "#!/bin/sh\n[ -e signed ] || { echo 'sign it first'; exit 1; }\n",
    );
    fs::set_permissions(
        project.root().join(".git/hooks/pre-commit"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    project.agent(&format!("cp {TASKS} \"$OUT/seen\"; do_task; [ $ATTEMPT = 1 ] || touch signed"));
    project.specorch(&["run"]).exits(0);
    assert!(project.prompt("implement", "1", 2).contains("sign it first"));
    assert_eq!(fs::read_to_string(project.outside("seen")).unwrap(), "- [>] 1. Build a\n");
    assert_eq!(project.task_commits().len(), 1);
}

#[test]
fn one_run_holds_the_project_and_its_lock_dies_with_it() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.agent("hold; do_task");
    let first = project.start(&["run"]);
    project.wait_until_holding();
    project.specorch(&["run"]).exits(4);
    first.kill();
    project.release();
    project.specorch(&["run"]).exits(0);
}

#[test]
fn p28_every_action_is_logged_and_no_secret_is() {
    let mut project = Project::new("- [ ] 1. Build a\n");
    project.set_variable("MY_API_KEY", "swordfish-0123456789");
    project.agent("echo $MY_API_KEY; write_code right; mkdir -p tests; echo \"[ $ATTEMPT = 2 ] || { echo \\$MY_API_KEY; exit 1; }\" > tests/a_test.sh");
    let ran = project.specorch(&["run"]).exits(0);
    let log = project.log();
    let types: Vec<_> = log
        .iter()
        .map(|entry| entry["eventType"].as_str().unwrap())
        .filter(|kind| *kind != "notice" && *kind != "agent_called" && *kind != "test_run")
        .collect();
    let expected = "execution_started task_queued task_started task_failed ralph_loop_activated ralph_loop_completed task_started task_completed execution_completed";
    assert_eq!(types.join(" "), expected);
    assert!(
        ["agent_called", "test_run"]
            .iter()
            .all(|kind| log.iter().any(|entry| entry["eventType"] == *kind))
    );
    let found = project.program("grep", &["-r", "swordfish", ".", "../out"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
    assert!(!ran.output().contains("swordfish") && !ran.output().contains('\x1b'));
}

#[test]
fn traces_name_the_run_the_job_the_attempt_and_the_call() {
    let mut project = Project::new("- [ ] 1. Build a\n");
    project.set_variable("RUST_LOG", "spec_orchestrator=debug");
    let traces = project.specorch(&["run"]).exits(0).stderr;
    let spans = r#"run\{id=\w+ spec="demo"\}:job\{id=\S+ task=1\}:attempt\{number=1\}:call\{role="implement"\}"#;
    assert!(regex::Regex::new(spans).unwrap().is_match(&traces), "{traces}");
}
