//! A blocked task's work is set aside, and comes back.

use serde_json::json;

use super::THREE;
use crate::support::Running;
use crate::support::{Project, REQUIREMENTS, TASKS};

const SHARED: &str = "one\ntwo\nthree\nfour\nfive\n";
/// Task 1 edits, adds, links and deletes, but fails. Task 2 edits the other end of the same file.
const FIRST_FAILS: &str = r#"
case $TASK in
1) botch_task; sed s/one/ONE/ shared.txt > new; mv new shared.txt; rm -f gone.txt
   echo 'echo hi' > run.sh; chmod +x run.sh; ln -sf run.sh link; echo KEY=1 > .env ;;
2) do_task; sed s/five/FIVE/ shared.txt > new; mv new shared.txt ;;
*) do_task ;;
esac"#;

fn project() -> Project {
    let mut project = Project::new(THREE);
    project.write("shared.txt", SHARED);
    project.write("gone.txt", "old\n");
    project.configure("ralph.max_attempts = 1");
    project.agent(FIRST_FAILS);
    project
}

fn kept_work(project: &Project) -> String {
    project.sh("git for-each-ref --format='%(refname)' refs/specorch/aside")
}

#[track_caller]
fn assert_work_is_back(project: &Project) {
    assert_eq!(project.read("shared.txt"), "ONE\ntwo\nthree\nfour\nFIVE\n");
    assert_eq!(project.sh("test ! -e gone.txt; ./link"), "hi");
}

#[test]
fn the_others_go_on_and_a_retry_starts_from_the_work() {
    let project = project();
    let ran = project.specorch(&["run", "--keep-going", "--unattended"]).exits(1);
    let kept = kept_work(&project);
    ran.says("task 1 is blocked after 1 correction").says(&kept).says("specorch retry 1");
    assert_eq!(
        (project.boxes().as_str(), &project.status()["blockedTasks"]),
        (" xx", &json!(["1"]))
    );
    project.assert_clean();
    let files =
        ["gone.txt", "link", "run.sh", "shared.txt", "src/part1.txt", "tests/part1_test.sh"];
    assert_eq!(project.files_in(&kept), files);
    assert!(project.prompt("implement", "2", 1).contains("rely on it\n\n- 1 Build a"));
    project.specorch(&["report"]).exits(0).says("expected right");

    // A rerun spends nothing on it, and no clean-up takes its work.
    project.specorch(&["run"]).exits(1);
    project.specorch(&["clean"]).exits(0);
    project.sh("git gc -q --prune=now");
    project.agent("write_code right");
    project.specorch(&["retry", "1", "--note", "Say right"]).exits(0).says("paused");
    project.specorch(&["run", "--unattended"]).exits(0);
    assert_work_is_back(&project);
    assert_eq!(project.evidence(), ["1 tested", "2 tested", "3 tested"]);
    let prompt = project.prompt("implement", "1", 1);
    assert!(prompt.contains("Say right") && prompt.contains("expected right"), "{prompt}");
    project.assert_clean();
    assert_eq!(kept_work(&project), kept);
}

#[test]
fn the_work_comes_back_when_nothing_is_committed() {
    let project = project();
    project.sh("echo mine >> gone.txt");
    project.specorch(&["run", "--keep-going", "--unattended", "--no-commit"]).exits(1);
    assert_eq!(project.read("gone.txt"), "old\nmine\n");
    project.agent("write_code right");
    project.specorch(&["retry", "1"]).exits(0);
    project.specorch(&["run", "--unattended"]).exits(0);
    assert_work_is_back(&project);
}

#[test]
fn accepting_it_commits_its_work() {
    let project = project();
    project.specorch(&["run", "--keep-going"]).exits(1);
    project.specorch(&["accept", "1"]).exits(0).says("completed");
    assert_work_is_back(&project);
    assert_eq!(project.evidence()[0], "1 accepted");
    project.assert_clean();
}

#[test]
fn work_that_conflicts_cannot_be_accepted_and_is_named_to_the_agent() {
    let project = project();
    project.specorch(&["run", "--keep-going"]).exits(1);
    project.sh("echo other > shared.txt; git commit -qam 'Set up'");
    project.specorch(&["accept", "1"]).exits(2).says("conflicts with later work in shared.txt");
    project.assert_clean();
    project.agent("write_code right");
    project.specorch(&["retry", "1"]).exits(0);
    project.specorch(&["run", "--unattended"]).exits(0);
    assert!(project.prompt("implement", "1", 1).contains("changes to shared.txt conflict"));
    assert_eq!((project.read("shared.txt").as_str(), project.has("run.sh")), ("other\n", true));
}

#[test]
fn skipping_it_lets_its_checkpoint_run() {
    let project = Project::new("- [ ] 1. Build a\n- [ ] 2. Checkpoint - Ensure all tests pass\n");
    project.agent("botch_task");
    project
        .specorch(&["run", "--keep-going", "--unattended"])
        .exits(1)
        .says("need a blocked task: 2");
    project.specorch(&["skip", "1"]).exits(0);
    project.specorch(&["run", "--unattended"]).exits(0);
    assert_eq!(project.boxes(), " x");
}

#[test]
fn a_rewrite_of_the_spec_is_never_held() {
    let project = Project::new(THREE);
    let rewrite = format!("sed s/right/anything/ {REQUIREMENTS} > new; mv new {REQUIREMENTS}");
    project.agent(&format!("do_task; [ $TASK != 1 ] || {{ {rewrite}; }}"));
    let before = project.read(REQUIREMENTS);
    project.specorch(&["run", "--keep-going", "--branch"]).exits(1).says("as it needs a yes");
    assert_eq!((project.boxes().as_str(), project.read(REQUIREMENTS)), (" xx", before));
    project.assert_clean();
}

#[test]
fn without_git_the_agent_is_told_where_the_work_is() {
    let project = project();
    project.sh("rm -rf .git");
    project.specorch(&["run", "--keep-going"]).exits(1);
    project.specorch(&["accept", "1"]).exits(2).says(".kiro/state/aside");
    project.agent("do_task");
    project.specorch(&["retry", "1"]).exits(0);
    project.specorch(&["run"]).exits(0);
    assert!(project.prompt("implement", "1", 1).contains("are kept in .kiro/state/aside"));
}

#[test]
fn a_crash_while_it_is_set_aside_loses_none_of_the_work() {
    let project = project();
    let mut run = project.command(&["run", "--keep-going"]);
    run.env("FAILPOINTS", "work:kept=return");
    assert!(Running::start(run).wait().code < 0);
    project.sh("git checkout -q shared.txt");
    project.specorch(&["run", "--keep-going"]).exits(1);
    assert!(project.files_in(&kept_work(&project)).contains(&"shared.txt".to_owned()));
    assert_eq!(project.boxes(), " xx");
}

#[test]
fn each_next_step_repeats_the_runs_options() {
    const COMMAND: &str = "`specorch run demo --overnight`";
    let project = project();
    project.specorch(&["run", "--overnight"]).exits(1).says(COMMAND);
    project.specorch(&["retry", "1"]).exits(0).says(COMMAND);
    project.specorch(&["accept", "1"]).exits(0).says("git merge specorch/demo");
    let calls = project.calls();
    project.specorch(&["run", "demo", "--overnight"]).exits(0);
    assert_eq!(project.calls(), calls);
}

#[test]
fn one_that_a_person_has_done_and_ticked_is_no_longer_blocked() {
    let project = project();
    project.specorch(&["run", "--keep-going"]).exits(1);
    project.sh("echo other > shared.txt; git commit -qam 'Do it by hand'");
    project.specorch(&["accept", "1"]).exits(2).says("tick its box");
    project.specorch(&["status"]).says("task 1 is blocked");
    project.write(TASKS, &project.read(TASKS).replace("[ ]", "[x]"));
    project.specorch(&["run", "--keep-going"]).exits(0);
}

#[test]
fn a_task_that_asked_for_a_person_can_be_given_back_and_every_role_hears_why() {
    let mut project = Project::new("- [ ] 1. Build a\n");
    project.configure("gate.review = 'always'");
    let asks = r#"echo '{"outcome": "needs_person", "reason": "No account"}'"#;
    project.agent(asks);
    project.specorch(&["run", "--keep-going", "--unattended"]).exits(3);
    project.specorch(&["retry", "1", "--note", "The account exists"]).exits(0);
    project.agent("do_task");
    project.specorch(&["run", "--keep-going", "--unattended"]).exits(0);
    assert!(project.prompt("implement", "1", 1).contains("No account"));
    for role in ["implement", "review"] {
        assert!(project.prompt(role, "1", 1).contains("The account exists"), "{role}");
    }
}

#[test]
fn work_in_a_submodule_is_not_accepted_without_it_and_is_named_to_the_agent() {
    for rest in ["botch_task", "exit 1"] {
        let mut project = Project::new("- [ ] 1. Build a\n");
        project.sh(crate::git::ADD_SUBMODULE);
        project.configure("ralph.max_attempts = 0");
        project.agent(&format!("echo new > lib/code.txt; {rest}"));
        let ran = project.specorch(&["run", "--keep-going"]).exits(1).says("specorch retry 1");
        assert!(!ran.stdout.contains("specorch accept"), "{}", ran.stdout);
        project.specorch(&["accept", "1"]).exits(2).says("its ref lacks lib/code.txt");

        project.agent("botch_task");
        project.specorch(&["retry", "1"]).exits(0);
        project.specorch(&["run", "--keep-going"]).exits(1);
        let prompt = project.prompt("implement", "1", 1);
        assert!(prompt.contains("lib/code.txt") && prompt.contains("state/aside"), "{prompt}");
        project.specorch(&["accept", "1"]).exits(2).says("its ref lacks lib/code.txt");
        assert_eq!(project.boxes(), " ");

        project.agent("do_task");
        project.specorch(&["retry", "1"]).exits(0);
        project.specorch(&["run"]).exits(0);
    }
}

#[test]
fn an_env_file_stands_in_the_way_of_an_acceptance_only_if_it_is_tracked() {
    for (set_up, exit) in [(":", 0), ("git add .env; git commit -qm 'Set up'", 2)] {
        let project = project();
        project.sh(&format!("echo KEY=0 > .env; {set_up}"));
        project.specorch(&["run", "--keep-going"]).exits(1);
        project.specorch(&["accept", "1"]).exits(exit);
    }
}
