//! The validation commands that a plan lists.

use super::*;

const PLAN: &str = "docs/plans/20270104-shelves.md";

/// A plan of two open tasks that lists `command`.
fn validated_by(command: &str) -> Project {
    let mut project = Project::with_plan("ralphex");
    project.write(PLAN, &project.read(PLAN).replace("sh -c true", command));
    project.configure("ralph.max_attempts = 1");
    project
}

#[test]
fn a_command_is_run_as_it_stood_before_the_first_attempt() {
    let project = validated_by("test ! -e litter");
    project.agent(&format!(
        "do_task; : > litter; sed -i.old 's/test ! -e litter/true/' {PLAN}; rm -f {PLAN}.old"
    ));
    project.specorch(&["run"]).exits(3).says("the validation commands");
    project.decide(&["proceed"]).exits(0);
    project.specorch(&["run"]).exits(1).says("test ! -e litter");
    assert_eq!((project.calls_to("implement").len(), project.task_commits().len()), (2, 0));
}

#[test]
fn a_command_that_failed_before_must_pass_by_the_last_task() {
    let mut project = validated_by("test -e shelves.txt");
    let ran = project.specorch(&["run"]).exits(1).says("`test -e shelves.txt` fails already");
    ran.says("validation command `test -e shelves.txt` failed");
    assert_eq!(open_tasks(&project), ["3"]);

    project.specorch(&["skip", "3"]).exits(0);
    project.configure("gate.plan_checks = false");
    project.specorch(&["run", "--task", "3"]).exits(0);
    assert_eq!(open_tasks(&project), [""; 0]);
}

#[test]
fn a_tasks_own_command_must_pass_although_it_failed_before() {
    let mut project = Project::with_plan("gsd");
    project.configure("ralph.max_attempts = 1");
    project.agent("[ $TASK$ATTEMPT = 21 ] && TASK=other; do_task");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["2 1", "2 2", "3 1"]);
    assert!(
        project.prompt("implement", "2", 2).contains("grep -q right src/part2.txt && true` failed")
    );
}

#[test]
fn a_program_that_make_cannot_find_stops_nothing() {
    let project = validated_by("sh make.sh");
    let said = "make: no-such-linter: No such file or directory\nmake: *** [lint] Error 127";
    project.write("make.sh", &format!("echo '{said}' >&2; exit 2"));
    project.commit();
    project.specorch(&["run"]).exits(0);
    project.specorch(&["report"]).exits(0).says("no-such-linter is not installed");
}

#[test]
fn a_command_that_cannot_run_on_this_machine_is_noted_and_stops_nothing() {
    let project = validated_by("no-such-linter run`\n- `cd /Users/author/library && false");
    project.specorch(&["run"]).exits(0);
    let report = project.specorch(&["report", "--json"]).exits(0).json();
    let notes = report["tasks"][1]["notes"].to_string();
    assert!(
        notes.contains("no-such-linter is not installed") && notes.contains("outside the project"),
        "{notes}"
    );
}

#[test]
fn a_command_that_names_the_project_runs_in_the_checkout_under_test() {
    let project = validated_by("cd /Users/author/project/src && test -e part2.txt");
    project.specorch(&["run", "--worktree"]).exits(0);
    assert!(!project.specorch(&["report", "--json"]).exits(0).output().contains("was not run"));
}
