//! Progress that is kept outside a plan's own file, and edits of a plan during a run.

use super::*;

const GSD: &str = ".planning/phases/02-shelves/02-01-PLAN.md";
const SUMMARY: &str = ".planning/phases/02-shelves/02-01-SUMMARY.md";
const STORY: &str = "_bmad-output/implementation-artifacts/2-1-shelves.md";

#[test]
fn a_task_with_no_mark_is_done_on_the_branches_that_have_its_commit() {
    let project = Project::with_plan("gsd");
    project.specorch(&["run", "--branch=first", "--task", "2"]).exits(0);
    assert_eq!(open_tasks(&project), ["3"]);
    assert_eq!(project.files_in("HEAD"), ["src/part2.txt", "tests/part2_test.sh"]);
    project.assert_clean();

    project.git(&["switch", "-q", "main"]);
    project.specorch(&["run", "--task", "2"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["2 1", "2 1"]);

    // As in a fresh clone.
    project.sh("rm -r .kiro");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["2 1", "2 1", "3 1"]);
    assert_eq!(project.files_in("HEAD"), [SUMMARY, "src/part3.txt", "tests/part3_test.sh"]);
}

#[test]
fn a_task_with_no_mark_stays_done_without_git() {
    let project = Project::with_plan("superpowers");
    project.sh("rm -rf .git");
    for _ in 0..2 {
        project.specorch(&["run"]).exits(0);
    }
    assert_eq!(project.calls_to("implement"), ["2 1", "3 1"]);
}

#[test]
fn plans_are_taken_in_turn_and_a_persons_check_finishes_one() {
    let project = Project::with_plan("gsd");
    let next = "---\nphase: 02-shelves\nplan: 02\ndepends_on: [02-01]\n---\n<tasks>\n\
                <task type=\"checkpoint:human-verify\">\n<what-built>The shelves</what-built>\n</task>\n</tasks>\n";
    project.write(&GSD.replace("02-01", "02-02"), next);
    project.commit();
    project.specorch(&["run", "02-02"]).exits(2).says("waits for the plan 02-01");
    project.specorch(&["run"]).exits(0);
    project.specorch(&["run"]).exits(3);
    project.specorch(&["accept", "1"]).exits(0);
    assert_eq!(project.files_in("HEAD"), [SUMMARY.replace("02-01", "02-02")]);
}

#[test]
fn a_refused_commit_leaves_the_plan_as_it_was() {
    for name in ["backlog", "gsd"] {
        let mut project = Project::with_plan(name);
        project.configure("ralph.max_attempts = 0");
        project.add_hook("pre-commit", "! git diff --cached --name-only | grep -q 'part.*3'");
        project.specorch(&["run"]).exits(1);
        assert_eq!(project.git(&["status", "--short", "backlog", ".planning"]), "");
        assert_eq!(open_tasks(&project).len(), 1);
    }
}

#[test]
fn an_agent_may_keep_its_tools_notes_but_not_change_what_is_ordered() {
    let project = Project::with_plan("bmad");
    project.agent(&format!(
        "do_task; case $TASK in 2) edit='s/{{{{agent_model.*/A model/' ;; 3) edit='s/is off its/is on its/' ;; esac
         sed -i.old \"$edit\" {STORY}; rm {STORY}.old"
    ));
    project.specorch(&["run", "--unattended"]).exits(3).says("Requirement 2");
    assert_eq!(project.task_commits().len(), 1);
    assert!(project.git(&["show", &format!("HEAD:{STORY}")]).contains("A model"));
}

#[test]
fn progress_marked_in_another_plan_needs_a_decision() {
    let project = Project::with_plan("bmad");
    let other = STORY.replace("2-1", "2-2");
    project.write(&other, &project.read(STORY));
    project.commit();
    project.agent(&format!("do_task; sed -i.old 's/\\[ \\]/[x]/' {other}; rm {other}.old"));
    project.specorch(&["run", "--unattended"]).exits(3).says("Another spec is changed");
}

#[test]
fn a_correction_that_rewrites_json_waits_for_a_person_and_earlier_ones_are_remembered() {
    let project = Project::with_plan("prd_json");
    let analyze = r#"case $ATTEMPT in
        1) echo '{"rootCause": "One", "cause": "code", "correction": "Mind the step."}' ;;
        2) echo '{"rootCause": "Two", "cause": "requirement", "correction": "Say which.",
                  "edit": {"file": "prd.json", "find": "off its shelf", "replace": "off its own shelf"}}' ;;
    esac"#;
    let implement = "if [ $TASK = US-2 ] && [ $ATTEMPT -lt 3 ]; then botch_task; else do_task; fi";
    project.agent_in_roles(&[("implement", implement), ("analyze", analyze)]);
    project.specorch(&["run"]).exits(3);
    project.decide(&["proceed"]).exits(0);
    project.specorch(&["run"]).exits(0);
    let prompt = project.prompt("implement", "US-2", 3);
    assert!(prompt.contains("off its own shelf") && prompt.contains("Mind the step."), "{prompt}");
    project.assert_clean();
}

#[test]
fn criteria_are_covered_by_the_tests_that_name_them() {
    let project = Project::with_plan("backlog");
    project.agent("do_task; [ $TASK != TASK-2 ] || echo '# Validates: Requirements TASK-2.2' >> tests/part${TASK}_test.sh");
    project.specorch(&["run"]).exits(0);
    let report = project.specorch(&["report", "--json"]).exits(0).json();
    let criterion = &report["requirements"][0]["criteria"][1];
    assert_eq!([&criterion["id"], &criterion["state"]], ["TASK-2.2", "passing"]);
}

#[test]
fn a_run_that_began_on_a_checklist_goes_on_as_one() {
    let project = Project::new("");
    project.write("plan.md", "## Setup\n\n- [ ] 1. Build a\n- [ ] 2. Deploy to production\n");
    project.commit();
    project.specorch(&["run", "plan.md"]).exits(3);
    let now = "## Task 1: Setup\n\n- [x] Build a\n- [ ] Deploy to production\n";
    project.write("plan.md", now);
    let spec = project.specorch(&["check", "plan.md", "--json"]).exits(0).json();
    assert_eq!(spec["dialect"], "checklist");
}
