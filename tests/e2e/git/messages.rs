//! Commit messages, and hooks that judge them.

use super::*;
use crate::support::*;

const WANTS_A_TICKET: &str = r#"grep -q '^PROJ-[0-9]*: ' "$1" || { echo Name a ticket; exit 1; }"#;

#[test]
fn a_refused_message_stops_the_run_at_once_and_the_setting_mends_it() {
    let project = Project::new(ONE);
    project.add_hook("commit-msg", WANTS_A_TICKET);
    for command in ["doctor", "run"] {
        project.specorch(&[command]).exits(4).says("Name a ticket").says("git.message");
    }
    assert_eq!(project.boxes(), " ");

    let setting = "[git]\nmessage = 'PROJ-7: {type}({spec}) {id} {title}'\n";
    project.write("specorch.toml", &(project.read("specorch.toml") + setting));
    project.specorch(&["doctor"]).exits(0).says("PROJ-7: feat(demo)");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.task_commits(), ["PROJ-7: feat(demo) 1 Build a"]);
    assert_eq!(project.calls(), ["implement 1 1"]);
}

#[test]
fn a_hook_that_refuses_the_code_is_heard_by_the_agent_and_by_the_person() {
    let project = Project::new(ONE);
    project.add_hook("pre-commit", "! grep -qs untidy src/* || { echo Tidy this up; exit 1; }");
    project.agent("do_task; [ $ATTEMPT != 1 ] || write_code 'right but untidy'");
    project.specorch(&["run"]).exits(0).says("Tidy this up");
    assert!(project.prompt("implement", "1", 2).contains("Tidy this up"));
}

#[test]
fn a_subject_has_the_type_of_its_work_and_at_most_72_characters() {
    let long = "very ".repeat(30);
    let project = Project::new(&format!(
        "- [ ] 1. Build a {long}long thing\n- [ ] 2. Refactor it\n- [ ] 3. Explain it\n- [ ] 4. Fix it\n"
    ));
    project.agent("if [ $TASK = 3 ]; then echo How > README.md; else do_task; fi");
    project.specorch(&["run"]).exits(0);
    let subjects = project.task_commits();
    assert!(
        subjects[0].starts_with("feat: task 1 Build a very") && subjects[0].chars().count() <= 72
    );
    assert_eq!(
        subjects[1..],
        ["refactor: task 2 Refactor it", "docs: task 3 Explain it", "fix: task 4 Fix it"]
    );
}

#[test]
fn an_unknown_placeholder_is_an_error_in_the_configuration() {
    let mut project = Project::new(ONE);
    project.configure("git.message = '{ticket}: {title}'");
    project.specorch(&["run"]).exits(2).says("git.message").says("{ticket}");
}
