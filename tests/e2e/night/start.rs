//! What can fail at the start does so while the person is still there.

use super::THREE;
use crate::support::Project;
use crate::support::wait_until;
use crate::support::write_script;

#[test]
fn detach_returns_a_red_baseline_and_leaves_no_service() {
    let project = Project::new(THREE);
    project.write("tests/old_test.sh", "exit 1");
    project.commit();
    project.specorch(&["run", "--detach"]).exits(4).says("--allow-red-baseline");
    project.specorch(&["tree"]).exits(4).says("nothing is running");
    assert_eq!(project.calls(), [""; 0]);
}

#[test]
fn hooks_that_would_refuse_every_commit_are_met_before_the_first_call() {
    let project = Project::new(THREE);
    project.add_hook("commit-msg", "grep -q '^PROJ-' \"$1\"");
    project.specorch(&["run"]).exits(4).says("git.message");
    project.add_hook("commit-msg", "true");
    project.add_hook("pre-commit", "[ \"$(git branch --show-current)\" != main ]");
    project.specorch(&["run", "--detach"]).exits(4).says("--branch");
    assert_eq!(project.calls(), [""; 0]);
    project.specorch(&["run", "--overnight"]).exits(0);
}

#[test]
fn until_ends_after_its_task_and_refuses_one_that_is_not_there() {
    let project = Project::new(
        "- [ ] 1. Parts\n  - [ ] 1.1 Build a\n  - [ ] 1.2 Build b\n- [ ] 2. Build c\n",
    );
    project.specorch(&["run", "--until", "7"]).exits(2).says("no task 7");
    project.specorch(&["run", "--until", "1.1"]).exits(0).says("ended, 1 of 4 tasks");
    assert_eq!(project.boxes(), " x  ");
    project.specorch(&["run", "--until", "1"]).exits(0);
    assert_eq!((project.boxes().as_str(), &project.status()["state"]), ("xxx ", &"idle".into()));
}

#[test]
fn the_machine_is_kept_awake_for_as_long_as_the_run_works() {
    let mut project = Project::new(THREE);
    for program in ["systemd-inhibit", "caffeinate"] {
        write_script(
            &project.outside("bin").join(program),
            "echo $$ > \"$OUT/awake\"; exec sleep 600",
        );
    }
    project.prepend_path([project.outside("bin")]);
    project.agent("hold; do_task");
    let is_awake =
        || project.sh("kill -0 $(cat \"$OUT/awake\") 2>/dev/null && echo yes || true") == "yes";
    project.specorch(&["run", "--detach"]).exits(0);
    wait_until("the inhibitor", is_awake);
    project.release();
    wait_until("its end", || !is_awake());
    project.specorch(&["shutdown"]).exits(0);
    assert_eq!(project.boxes(), "xxx");
}
