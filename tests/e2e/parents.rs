//! A parent is not ticked while work of its own is undone.

use serde_json::json;

use crate::support::{Project, Running};

const ORDERING: &str = "- [ ] 1. Create src/part1.txt\n  - [ ] 1.1 Write unit tests\n";
const UNCLEAR: &str = "- [ ] 1. Storage\n  - Add src/part1.txt\n  - [ ] 1.1 Build a\n";
const MISSES_IT: &str = r#"echo '{"verdict": "fail", "findings":
    [{"area": "completeness", "severity": "high", "message": "part1.txt is missing"}]}'"#;

#[test]
fn its_own_work_is_done_first_and_it_closes_with_its_last_child() {
    let project = Project::new(ORDERING);
    project.specorch(&["run"]).exits(0).says("Its own work is done (tested)");
    assert_eq!(project.calls_to("implement").len(), 2);
    assert!(project.prompt("implement", "1", 1).contains("Its subtasks come afterwards"));
    assert!(project.prompt("implement", "1.1", 1).contains("Task 1: src/part1.txt"));
    assert_eq!(
        (project.boxes(), project.evidence().join(", ")),
        ("xx".into(), "1 tested, 1.1 tested".into())
    );
    assert!(project.sh("git show HEAD~:.kiro/specs/demo/tasks.md").starts_with("- [ ] 1."));
    project.assert_clean();
}

#[test]
fn a_crash_during_its_commit_has_it_done_once() {
    for boundary in ["commit:before", "commit:staged", "commit:made"] {
        let project = Project::new(ORDERING);
        let mut run = project.command(&["run"]);
        run.env("FAILPOINTS", format!("{boundary}=return"));
        assert!(Running::start(run).wait().code < 0, "{boundary}");
        project.specorch(&["run"]).exits(0);
        assert_eq!(project.calls_to("implement").len(), 2, "{boundary}");
        assert_eq!((project.boxes().as_str(), project.task_commits().len()), ("xx", 2));
        project.assert_clean();
    }
}

#[test]
fn its_children_wait_while_it_is_blocked_and_run_once_it_is_accepted() {
    let project = Project::new(ORDERING);
    project.agent("if [ $TASK = 1 ]; then botch_task; else do_task; fi");
    project.specorch(&["run", "--keep-going"]).exits(1).says("need a blocked task: 1.1");
    project.specorch(&["accept", "1"]).exits(0);
    assert_eq!(project.boxes(), "  ");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ["1 accepted", "1.1 tested"]);
}

#[test]
fn where_words_cannot_tell_a_review_decides() {
    let reviewed = || {
        let mut project = Project::new(UNCLEAR);
        project.configure("gate.review = 'auto'");
        project
    };
    let project = reviewed();
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.calls(), ["implement 1.1 1", "review 1 1"]);
    assert!(project.prompt("review", "1", 1).contains("Its subtasks are done"));
    assert_eq!(project.evidence(), ["1 reviewed", "1.1 tested"]);

    let project = reviewed();
    project.agent_in_roles(&[("implement", "do_task"), ("review", MISSES_IT)]);
    project.specorch(&["run"]).exits(0);
    assert!(project.prompt("implement", "1", 2).contains("part1.txt is missing"));
    assert_eq!(project.evidence(), ["1 tested", "1.1 tested"]);
}

#[test]
fn with_no_review_it_closes_with_its_children_and_the_report_says_so() {
    let project = Project::new(UNCLEAR);
    project.specorch(&["run"]).exits(0);
    assert_eq!((project.boxes().as_str(), project.calls().len()), ("xx", 1));
    let parents = project.specorch(&["report", "--json"]).json()["parents"].take();
    assert_eq!(parents, json!([{"id": "1", "description": "Storage", "children": ["1.1"]}]));
}
