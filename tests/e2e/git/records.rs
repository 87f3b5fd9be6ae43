//! Our records get in the way of no merge, revert or review.

use super::*;
use crate::support::*;

const RECORDS: [&str; 2] = ["DEVLOG.md", ".kiro/memory/rationales.md"];

/// Runs each of two specs on its own branch, with one correction, and merges both.
fn merge_two_corrected_branches(project: &Project, option: &str) {
    project.write(".kiro/specs/second/tasks.md", "- [ ] 2. Build b\n");
    project.commit();
    project.agent(FAILS_ONCE);
    for spec in ["demo", "second"] {
        project.specorch(&["run", spec, option]).exits(0);
        project.git(&["switch", "-q", "main"]);
    }
    // A clone knows nothing of our settings in the user's repository, and neither does a forge.
    project.sh("git clone -q . $OUT/clone; cd $OUT/clone
         git merge -q origin/specorch/demo; git merge -q --no-edit origin/specorch/second
         git revert --no-edit origin/specorch/demo");
    assert_eq!(project.files_in(BRANCH), [TASKS, "src/part1.txt", "tests/part1_test.sh"]);
}

#[test]
fn branches_with_corrections_merge_and_revert() {
    for option in ["--branch", "--worktree"] {
        let project = Project::new(ONE);
        merge_two_corrected_branches(&project, option);
        project.assert_clean();
    }
}

#[test]
fn records_that_were_committed_before_are_still_read_and_conflict_no_more() {
    let project = Project::new(ONE);
    project.write(RECORDS[0], "# Mine\n");
    project.write(RECORDS[1], "# Rationales\n");
    let note = "Parts must say right";
    let graph = format!("## `test_failure: expected right`\n\n- {note}\n");
    project.write(".kiro/memory/insight-graph.md", &graph);
    merge_two_corrected_branches(&project, "--branch");
    assert!(project.prompt("analyze", "2", 1).contains(note));
    assert!(project.read(RECORDS[0]).contains("task 2 of second"));
    assert!(project.read(".kiro/state/memory/rationales.md").contains("task 2 of second"));
    assert_eq!(project.sh("git status --porcelain"), "M DEVLOG.md");
}

#[test]
fn a_correction_of_the_code_leaves_the_task_list_with_its_task() {
    let project = Project::new(ONE);
    let analysis =
        r#"echo '{"rootCause": "A slip", "cause": "code", "correction": "Write right"}'"#;
    let implement = format!("{FAILS_ONCE}; cp {TASKS} $OUT/tasks");
    project.agent_in_roles(&[("implement", &implement), ("analyze", analysis)]);
    project.specorch(&["run"]).exits(0);
    assert!(project.sh("cat $OUT/tasks").contains("Write right"));
    assert_eq!(project.read(TASKS), "- [x] 1. Build a\n");
    assert!(RECORDS.iter().all(|file| project.read(file).contains("Write right")));
}

#[test]
fn a_skipped_task_leaves_nothing_uncommitted() {
    for cause in ["code", "task"] {
        let mut project = Project::new(TWO);
        project.configure("ralph.max_attempts = 1");
        let analysis = format!(
            r#"echo '{{"rootCause": "Vague", "cause": "{cause}", "correction": "Say right"}}'"#
        );
        project.agent_in_roles(&[("implement", "botch_task"), ("analyze", &analysis)]);
        project.specorch(&["run"]).exits(1);
        project.specorch(&["skip", "1"]).exits(0);
        project.assert_clean();
    }
}
