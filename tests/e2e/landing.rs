//! What is committed is exactly what was tested, whatever git and its hooks do meanwhile.

use std::fs;

use crate::support::*;

const ONE: &str = "- [ ] 1. Build a\n";
const PART: &str = "src/part1.txt";

fn committed(project: &Project, path: &str) -> String {
    project.git(&["show", &format!("HEAD:{path}")])
}

fn test_runs(project: &Project) -> usize {
    project.log().iter().filter(|entry| entry["eventType"] == "test_run").count()
}

/// The one task is committed, its report names that commit and its tree, and nothing is left over.
#[track_caller]
fn assert_landed(project: &Project) -> String {
    let task = project.specorch(&["report", "--json"]).json()["tasks"][0].take();
    assert_eq!(task["commit"], project.git(&["rev-parse", "HEAD"]).trim());
    assert_eq!(task["tree"], project.git(&["rev-parse", "HEAD:"]).trim());
    assert_eq!((project.boxes().as_str(), project.task_commits().len()), ("x", 1));
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    task["notes"].to_string()
}

/// A run that git's lock has stopped between the review and the commit.
fn stopped_by_a_lock() -> Project {
    let mut project = Project::new(ONE);
    project.configure("gate.review = 'always'\nralph.max_attempts = 0");
    let lock_once = format!("[ -e $OUT/locked ] || touch $OUT/locked .git/index.lock; {PASS}");
    project.agent_in_roles(&[("implement", HONEST), ("review", &lock_once)]);
    project.specorch(&["run"]).exits(4).says("index.lock");
    assert_eq!(project.boxes(), " ");
    fs::remove_file(project.root().join(".git/index.lock")).unwrap();
    project
}

#[test]
fn code_that_breaks_between_the_review_and_the_commit_is_not_ticked() {
    let project = stopped_by_a_lock();
    project.write(PART, "broken\n");
    project.specorch(&["run"]).exits(1).says("src/part1.txt changed since the tests ran");
    assert_eq!((project.boxes().as_str(), project.task_commits().len()), (" ", 0));
}

#[test]
fn code_that_stays_as_it_was_tested_lands_with_no_second_gate() {
    let project = stopped_by_a_lock();
    let before = test_runs(&project);
    project.specorch(&["run"]).exits(0);
    assert_landed(&project);
    assert_eq!((test_runs(&project), project.calls_to("review").len()), (before, 1));
}

#[test]
fn a_hook_that_breaks_the_code_gets_no_commit() {
    let amend = "[ -n \"$AMENDING\" ] || AMENDING=1 git commit -q --amend --no-edit";
    for (hook, then) in [("pre-commit", "true"), ("post-commit", amend)] {
        let mut project = Project::new(ONE);
        project.configure("ralph.max_attempts = 0");
        project.add_hook(hook, &format!("echo broken > {PART}; git add {PART}; {then}"));
        project.specorch(&["run"]).exits(1).says("After a git hook changed src/part1.txt");
        assert_eq!((project.boxes().as_str(), project.task_commits().len()), (" ", 0), "{hook}");
        assert_eq!(project.git(&["diff", "--cached", "--name-only"]), "");
    }
}

#[test]
fn what_a_formatting_hook_makes_of_the_code_is_tested_and_then_committed() {
    let format = format!("echo 'right, formatted' > {PART}");
    let stages = format!("{format}; git add {PART}");
    let refuses = format!("grep -q formatted {PART} || {{ {format}; exit 1; }}");
    for hook in [stages, refuses] {
        let project = Project::new(ONE);
        project.add_hook("pre-commit", &hook);
        project.specorch(&["run"]).exits(0).says("so the tests run again");
        assert_landed(&project);
        assert_eq!(committed(&project, PART), "right, formatted\n");
        assert_eq!(project.calls_to("implement"), ["1 1"]);
    }
}

#[test]
fn a_hook_that_stamps_every_commit_does_not_stop_the_run() {
    let project = Project::new(ONE);
    project.add_hook("pre-commit", &format!("echo stamp >> {PART}; git add {PART}"));
    project.add_hook("commit-msg", "echo 'Checked: yes' >> \"$1\"");
    project.specorch(&["run"]).exits(0);
    assert!(assert_landed(&project).contains("without the pre-commit hook"));
    assert_eq!(committed(&project, PART), "right\nstamp\nstamp\n");
    assert!(project.git(&["log", "-1"]).contains("Checked: yes"));
}

#[test]
fn a_hook_that_formats_only_the_task_list_costs_no_test_run() {
    let project = Project::new(ONE);
    let format =
        format!("grep -q Tasks {TASKS} || printf '\\n# Tasks\\n' >> {TASKS}; git add {TASKS}");
    project.add_hook("pre-commit", &format);
    project.specorch(&["run"]).exits(0);
    assert_landed(&project);
    assert_eq!((test_runs(&project), committed(&project, TASKS).contains("# Tasks")), (2, true));
}

#[test]
fn a_lock_just_after_the_commit_leaves_the_index_current() {
    let project = Project::new(ONE);
    project.add_hook("post-commit", "rm $0; touch .git/index.lock");
    project.specorch(&["run"]).exits(0);
    fs::remove_file(project.root().join(".git/index.lock")).unwrap();
    assert_landed(&project);
    project.write("mine.txt", "mine\n");
    project.git(&["add", "mine.txt"]);
    project.git(&["commit", "-qm", "Mine"]);
    assert_eq!(committed(&project, PART), "right\n");
}

#[test]
fn a_crash_before_the_commit_and_then_an_edit_leave_no_tick() {
    for boundary in ["commit:before", "commit:staged"] {
        let mut project = Project::new("- [ ] 1. Build the parts\n  - [ ] 1.1 Build a\n");
        project.configure("ralph.max_attempts = 0");
        let mut run = project.command(&["run"]);
        run.env("FAILPOINTS", format!("{boundary}=return"));
        Running::start(run).wait();
        assert_eq!(project.boxes(), "xx");
        project.write("src/part1.1.txt", "broken\n");
        project.specorch(&["run"]).exits(1);
        assert_eq!((project.boxes().as_str(), project.task_commits().len()), ("  ", 0));
        assert_eq!(project.git(&["diff", "--cached", "--name-only"]), "");
    }
}

#[test]
fn code_that_changes_while_its_tests_run_is_tested_again() {
    let mut project = Project::new(ONE);
    project.configure("ralph.max_attempts = 0");
    project.agent(&format!("do_task; echo 'echo broken > {PART}' >> tests/part1_test.sh"));
    project.specorch(&["run"]).exits(1).says("changed while the tests ran");
    assert_eq!(project.boxes(), " ");
}

#[test]
fn the_tests_own_output_is_committed_but_a_persons_edit_to_it_is_tested_first() {
    let mut project = Project::new(ONE);
    project.configure("ralph.max_attempts = 0");
    let append = format!("echo 'echo again >> {PART}' >> tests/part1_test.sh");
    project.agent(&format!("do_task; {append}; echo 'FROM scratch' > Dockerfile"));
    project.specorch(&["run"]).exits(3);
    project.write(PART, "broken\n");
    project.decide(&["proceed"]).exits(0);
    project.specorch(&["run"]).exits(1);

    project.specorch(&["retry", "1"]).exits(0);
    project.specorch(&["run", "--unattended"]).exits(0);
    assert!(assert_landed(&project).contains("Every run of the tests rewrites src/part1.txt"));
}

#[test]
fn in_a_project_large_enough_to_be_watched_the_tests_output_is_known_behind_a_hard_link() {
    let project = Project::new(ONE);
    (0..300).for_each(|number| project.write(&format!("data/{number}"), ""));
    project.commit();
    let append = r#"echo "echo again >> $OUT/link" >> tests/part1_test.sh"#;
    project.agent(&format!("do_task; ln {PART} $OUT/link; {append}"));
    project.specorch(&["run"]).exits(0);
    assert!(assert_landed(&project).contains("Every run of the tests rewrites src/part1.txt"));
}

#[test]
fn the_evidence_names_another_file_that_changed_while_the_tests_ran() {
    let project = Project::new(ONE);
    project.write("notes.txt", "mine\n");
    project.commit();
    project.agent("do_task; echo 'echo more >> notes.txt' >> tests/part1_test.sh");
    project.specorch(&["run"]).exits(0);
    project.specorch(&["report"]).says("Changed while the tests ran, and not committed: notes.txt");
}

#[test]
fn a_stop_does_not_wait_for_a_hung_hook() {
    let project = Project::new(ONE);
    project.add_hook("pre-commit", r#"[ -e "$OUT/go" ] || { : > "$OUT/holding"; sleep 600; }"#);
    let run = project.start(&["run"]);
    project.wait_until_holding();
    project.specorch(&["stop"]).exits(0);
    run.wait().exits(3);
    assert_eq!(project.boxes(), " ");
    project.release();
    project.specorch(&["run"]).exits(0);
    assert_landed(&project);
}
