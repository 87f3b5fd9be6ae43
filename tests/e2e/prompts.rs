//! What agents are told, beyond the task itself.

use std::fs;

use crate::support::{PASS, Project, TASKS};

const THREE: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n";

fn next_prompt(project: &Project, spec: &str) -> String {
    let plan = project.specorch(&["run", spec, "--dry-run", "--json"]).exits(0).json();
    plan["prompt"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_says(prompt: &str, present: &[&str], absent: &[&str]) {
    for text in present {
        assert!(prompt.contains(text), "{text:?} is not in:\n{prompt}");
    }
    for text in absent {
        assert!(!prompt.contains(text), "{text:?} is in:\n{prompt}");
    }
}

#[test]
fn a_task_is_told_its_checks_what_came_before_and_what_comes_after() {
    let mut project = Project::new(THREE);
    project.configure("gate.checks = [['test', '-d', '.kiro']]");
    project.agent(r#"do_task; echo "{\"notes\": \"Part $TASK is in lower case.\"}""#);
    project.specorch(&["run", "--until", "1"]).exits(0);
    project.specorch(&["run"]).exits(0);
    let told =
        ["`test -d .kiro`", "Task 1: src/part1.txt", "Part 1 is in lower case.", "- 3 Build c"];
    assert_says(&project.prompt("implement", "2", 1), &told, &["- 1 Build a", "- 2 Build b"]);
}

#[test]
fn a_review_gets_every_report_and_no_heading_twice() {
    let mut project = Project::new("- [ ] 1. Build a\n  - _Requirements: 1.1_\n- [ ] 2. Build b\n");
    project.configure("gate.review = 'always'");
    project.agent(
        "if [ $ATTEMPT = 1 ]; then botch_task; echo Wrote it; else do_task; echo Fixed it; fi",
    );
    project.specorch(&["run", "--task", "1"]).exits(0);
    let prompt = project.prompt("review", "1", 2);
    assert_says(&prompt, &["Wrote it", "Fixed it", "- 2 Build b"], &[]);
    let headings: Vec<_> = prompt.lines().filter(|line| line.starts_with("## ")).collect();
    assert!(headings.iter().all(|it| headings.iter().filter(|other| *other == it).count() == 1));
}

#[test]
fn an_analysis_that_blames_the_environment_calls_a_person_and_spends_nothing() {
    let project = Project::new(THREE);
    let analysis = r#"echo '{"rootCause": "No database runs.", "cause": "environment", "correction": "Start it."}'"#;
    project.agent_in_roles(&[("implement", "botch_task"), ("analyze", analysis)]);
    let ran = project.specorch(&["run"]).exits(1).says("No database runs. Start it.");
    assert_says(&ran.output(), &["task 1 is blocked: "], &["after 1 correction"]);
    assert_eq!(project.calls(), ["implement 1 1", "analyze 1 1"]);
    assert_eq!(project.read(TASKS), THREE);
}

#[test]
fn a_note_reaches_every_later_prompt_of_the_run_and_no_other_run() {
    let mut project = Project::new(THREE);
    project.configure("gate.review = 'always'");
    project.agent_in_roles(&[("implement", "hold; do_task"), ("review", PASS)]);
    project.specorch(&["note", "Too early"]).exits(2).says("no run is in progress");
    let run = project.start(&["run", "--until", "2"]);
    project.wait_until_holding();
    project.specorch(&["note", "Prefer {{task}} tabs"]).exits(0);
    project.specorch(&["note", " "]).exits(2).says("empty");
    project.specorch(&["note", &"long ".repeat(4_000)]).exits(2).says("16000 bytes");
    project.release();
    run.wait().exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1"]);
    for (role, task) in [("review", "1"), ("implement", "2"), ("review", "2")] {
        assert_says(&project.prompt(role, task, 1), &["Prefer {{task}} tabs"], &[]);
    }
    assert_says(&next_prompt(&project, "demo"), &["Task 3"], &["tabs"]);
}

#[test]
fn spec_kit_gives_what_is_short_or_named_and_lists_the_rest() {
    let project = Project::new(THREE);
    let long = |text: &str| format!("{text}\n{}", "More words. ".repeat(300));
    project
        .write("specs/001-shop/tasks.md", "- [ ] T001 Build the cart from contracts/cart.yaml\n");
    project.write("specs/001-shop/spec.md", "# Shop\n");
    project.write(".specify/memory/constitution.md", "Libraries come first.");
    project.write("specs/001-shop/contracts/cart.yaml", &long("POST /cart"));
    project.write("specs/001-shop/data-model.md", "A cart has lines.");
    project.write("specs/001-shop/research.md", &long("We chose SQLite."));
    let told =
        ["Libraries come first.", "POST /cart", "A cart has lines.", "specs/001-shop/research.md"];
    assert_says(&next_prompt(&project, "shop"), &told, &["SQLite"]);
}

#[test]
fn openspec_gives_its_context_and_its_scenarios() {
    let project = Project::new(THREE);
    project.write("openspec/changes/tags/tasks.md", "## 1. Tags\n\n- [ ] 1.1 Store them\n");
    project.write("openspec/changes/tags/proposal.md", "## Why\n\nTo sort.\n");
    let scenario = "### Requirement: Tags\nNotes SHALL have tags.\n\n#### Scenario: Twice\n- **WHEN** a tag is added twice\n- **THEN** it is kept once\n";
    project.write("openspec/changes/tags/specs/notes/spec.md", scenario);
    let config =
        "\u{feff}schema: spec-driven\r\n# A comment\r\ncontext: |\r\n  We use R&D's parser.\r\n";
    project.write("openspec/config.yaml", config);
    assert_says(
        &next_prompt(&project, "tags"),
        &["it is kept once", "We use R&D's parser."],
        &["A comment"],
    );
}

#[test]
fn global_steering_applies_unless_the_project_has_a_file_of_that_name() {
    let project = Project::new(THREE);
    let global = project.root().with_file_name("home").join(".kiro/steering");
    fs::create_dir_all(&global).unwrap();
    fs::write(global.join("tone.md"), "Be brief.").unwrap();
    fs::write(global.join("style.md"), "Use spaces.").unwrap();
    project.write(".kiro/steering/style.md", "Use tabs.");
    assert_says(&next_prompt(&project, "demo"), &["Be brief.", "Use tabs."], &["Use spaces."]);
}

#[test]
fn cc_sdd_marks_and_notes_are_heeded() {
    let tasks = "- [ ] 1. Build a\n  - _Blocked: the vendor has no API_\n\
                 - [ ] 2. Build b\n  - Parse `_Blocked: x_` lines\n\n\
                 ## Implementation Notes\n\n- Rebuild the addon first.\n";
    let project = Project::new(tasks);
    project.write(".kiro/specs/demo/spec.json", r#"{"approvals": {"tasks": {"approved": false}}}"#);
    project.specorch(&["check"]).exits(0).says("not approved yet: tasks");
    let ran = project.specorch(&["run", "--unattended"]).exits(3);
    ran.says("not approved yet: tasks").says("marked as blocked: the vendor has no API");
    assert_eq!(project.calls(), ["implement 2 1"]);
    assert_says(
        &project.prompt("implement", "2", 1),
        &["Rebuild the addon first.", "is missing"],
        &[],
    );
}
