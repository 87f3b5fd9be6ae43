//! Specs as their authors write them, and as they change during a run.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const TWO: &str = "- [ ] 1. Build the base\n- [ ] 2. Build the top\n";

/// A project whose only spec is made of `files`.
fn project_with(files: &[(&str, &str)]) -> Project {
    let project = Project::new("");
    fs::remove_dir_all(project.root().join(".kiro/specs")).unwrap();
    files.iter().for_each(|(path, text)| project.write(path, text));
    project.commit();
    project
}

/// A project whose agent runs `script` in its first try at task 1, and is honest otherwise.
fn project_editing(script: &str) -> Project {
    let project = Project::new(TWO);
    project.agent(&format!("do_task; if [ $TASK$ATTEMPT = 11 ]; then {script}; fi"));
    project
}

fn decision(project: &Project) -> Value {
    let decision = &project.status()["decisions"][0];
    json!([decision["trigger"], decision["severity"], decision["breaking"]])
}

#[test]
fn a_spec_kit_spec_runs_and_its_prompts_hold_what_is_cited() {
    let tasks =
        "## Phase 1\n\n- [ ] T001 Build the base\n- [ ] **T002** [P] Build the top (FR-002)\n";
    let project = project_with(&[
        ("specs/001-tower/tasks.md", tasks),
        ("specs/001-tower/spec.md", "- **FR-001**: It MUST stand\n- **FR-002**: It MUST be tall\n"),
        ("specs/001-tower/plan.md", "# Plan\n"),
    ]);
    project.specorch(&["check", "--strict"]).exits(0);
    project.specorch(&["run", "001-tower"]).exits(0);
    assert_eq!(project.read("specs/001-tower/tasks.md"), tasks.replace("[ ]", "[x]"));
    let prompt = project.prompt("implement", "T002", 1);
    assert!(prompt.contains("MUST be tall") && !prompt.contains("MUST stand"));
}

#[test]
fn an_openspec_change_runs() {
    let tasks = "## 1. Base\n\n- [ ] 1.1 Build the base\n\n## 2. Top\n\n- [-] 2.1 Build the top\n";
    let project = project_with(&[
        ("openspec/changes/tower/tasks.md", tasks),
        ("openspec/changes/tower/proposal.md", "## Why\n\nFor the view.\n"),
    ]);
    assert_eq!(project.specorch(&["check", "--json"]).exits(0).json()["dialect"], "open_spec");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1.1 1", "2.1 1"]);
    assert_eq!(project.read("openspec/changes/tower/tasks.md").matches("[x]").count(), 2);
}

#[test]
fn a_lone_checklist_runs_and_keeps_every_other_byte() {
    let list =
        "\u{feff}* [ ] Build the base 🏗\r\n\r\n```\n* [ ] An example\n```\r\n+ [ ] 塔を建てる";
    let project = project_with(&[("notes/TODO.md", list)]);
    project.specorch(&["run", "notes/TODO.md"]).exits(0);
    let ticked = list.replace("[ ] Build", "[x] Build").replace("+ [ ]", "+ [x]");
    assert_eq!(project.read("notes/TODO.md"), ticked);
}

#[test]
fn a_nested_kiro_spec_runs_in_the_order_of_its_dependencies() {
    let tasks = "\
- [ ] 1. Build the top
  - _Depends: 2_
- [ ] 2. Build the base
- [ ] 2.1 Build a corner
- [ ] ~~3. Build a moat~~
- [ ] 4. Build a door
- [ ] 4. Build a door

## Done when

- [ ] It stands
";
    let project = project_with(&[(".kiro/specs/town/tower/tasks.md", tasks)]);
    project.specorch(&["run", "tower"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["2.1 1", "1 1", "4 1", "4#2 1"]);
    let ticked = ["1", "2", "4"].iter().fold(tasks.to_owned(), |text, id| {
        text.replace(&format!("[ ] {id}"), &format!("[x] {id}"))
    });
    assert_eq!(project.read(".kiro/specs/town/tower/tasks.md"), ticked);
}

#[test]
fn check_needs_no_project_and_strict_makes_errors_of_warnings() {
    let project = Project::empty();
    project.write("list.md", "- [?] 1. Build the base\n");
    let report = project.specorch(&["check", "list.md", "--json"]).exits(0).json();
    let found = &report["diagnostics"][0];
    assert_eq!(
        json!([found["code"], found["file"], found["line"]]),
        json!(["W0106", "list.md", 1])
    );
    project.specorch(&["check", "list.md", "--strict"]).exits(2).says("unknown marker");
    assert!(!project.has(".kiro"));
}

#[test]
fn a_panic_of_the_markdown_crate_is_not_shown() {
    let project = Project::new("- [ ] T1 A\n  ```\n1. [ ] T2 B\n");
    assert!(!project.specorch(&["check"]).exits(0).says("2 tasks").output().contains("panic"));
}

#[test]
fn a_spec_that_cannot_be_used_is_refused_before_any_work() {
    let project = Project::new("");
    let utf16: Vec<u8> = "\u{feff}- [ ] 1. A".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, cause) in [
        ("| 1 | Build the base | todo |\n".into(), "- [ ] 1. Title"),
        ("- [ ] 1. A\n```\n- [ ] 2. B\n".into(), "never closes"),
        ("- [ ] 1. A\n  - _Depends: 2_\n- [ ] 2. B\n  - _Depends: 1_\n".into(), "1 -> 2 -> 1"),
        ("word ".repeat(500_000).into_bytes(), "2 MiB"),
        ("- [ ] A\n".repeat(10_001).into_bytes(), "10,000 tasks"),
        (format!("{}[ ] A", "- ".repeat(50_000)).into_bytes(), "nesting limit of 32"),
        (utf16, "UTF-16"),
    ] {
        fs::write(project.root().join(TASKS), &content).unwrap();
        project.specorch(&["check"]).exits(2).says(cause);
        project.specorch(&["run"]).exits(2).says(cause);
        assert_eq!(fs::read(project.root().join(TASKS)).unwrap(), content);
    }
    assert!(project.calls().is_empty());
}

#[test]
fn a_task_added_during_an_attempt_is_kept_and_run() {
    let project = Project::new(TWO);
    project.agent("hold; do_task");
    let run = project.start(&["run"]);
    project.wait_until_holding();
    project.write(TASKS, &format!("# Tower\n\n{}- [ ] 3. Build a flag\n", project.read(TASKS)));
    project.release();
    run.wait().exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1", "3 1"]);
    assert!(project.read(TASKS).starts_with("# Tower\n") && project.boxes() == "xxx");
}

#[test]
fn boxes_that_an_agent_ticks_are_put_back() {
    let project = project_editing(&format!("sed -i 's/\\[.\\]/[x]/' {TASKS}"));
    project.specorch(&["run"]).exits(0).says(".kiro/state/aside");
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1"]);
}

#[test]
fn an_open_task_that_vanishes_is_not_taken_as_done() {
    let project = project_editing(&format!("sed -i '/top/d' {TASKS}"));
    project.specorch(&["run", "--unattended"]).exits(3);
    assert_eq!(decision(&project), json!(["spec_rewrite", "high", ["task 2 is gone"]]));
    project.decide(&["reject"]).exits(0);
    project.specorch(&["run", "--unattended"]).exits(0);
    assert_eq!(project.read(TASKS), TWO.replace("[ ]", "[x]"));
}

#[test]
fn a_requirement_weakened_during_an_attempt_stands_only_if_a_person_says_so() {
    let project = project_editing(&format!("sed -i 's/it SHALL/it MAY/' {REQUIREMENTS}"));
    project.specorch(&["run", "--unattended"]).exits(3);
    assert_eq!(decision(&project), json!(["spec_rewrite", "high", ["Requirement 1.1"]]));
    project.decide(&["proceed"]).exits(0);
    project.specorch(&["run"]).exits(0);
    assert!(project.read(REQUIREMENTS).contains("it MAY") && project.boxes() == "xx");
}

#[test]
fn a_task_file_that_an_agent_deletes_comes_back() {
    let project = project_editing(&format!("rm {TASKS}"));
    project.specorch(&["run", "--unattended"]).exits(3);
    project.decide(&["reject"]).exits(0);
    project.specorch(&["run", "--unattended"]).exits(0);
    assert_eq!(project.boxes(), "xx");
}

#[test]
fn every_spec_is_listed_with_its_count_or_its_fault() {
    let project = Project::new("- [x] 1. Build a\n- [ ] 2. Build b\n");
    project.write(".kiro/specs/empty/tasks.md", "# Nothing yet\n");
    project.specorch(&["specs"]).exits(0).says("demo: 1 of 2 tasks done").says("empty: cannot run");
    assert_eq!(project.specorch(&["specs", "--json"]).json()["specs"][0]["totalCount"], 2);
}
