//! Runs in repositories with the real husky, lint-staged and pre-commit.

use std::os::unix::fs::symlink;

use crate::support::*;
use crate::tools::tool;

const TWO: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n";

pub fn with_husky(mut project: Project) -> Project {
    project.prepend_path([tool("node/bin")]);
    symlink(tool("git/js/node_modules"), project.root().join("node_modules")).unwrap();
    project.write(".gitignore", "node_modules\n");
    project.write("package.json", r#"{"lint-staged": {"*.{js,md}": "prettier --write"}}"#);
    project.write(".husky/pre-commit", "lint-staged\n");
    project.commit();
    project.sh("node_modules/.bin/husky");
    project.agent("do_task; echo 'const  a=1' > src/code$TASK.js");
    project
}

fn with_pre_commit(hooks: &[&str]) -> Project {
    let mut project = Project::new(TWO);
    project.prepend_path([tool("git/venv/bin")]);
    let hook = |entry: &&str| {
        format!(
            "  - {{id: {entry}, name: {entry}, entry: {entry}, language: system, types: [text]}}\n"
        )
    };
    let hooks: String = hooks.iter().map(hook).collect();
    project.write(".pre-commit-config.yaml", &format!("repos:\n- repo: local\n  hooks:\n{hooks}"));
    project.commit();
    project.sh("pre-commit install");
    project
}

#[test]
#[ignore = "second tier: needs husky and lint-staged"]
fn what_lint_staged_formats_is_tested_and_committed() {
    for option in ["--branch", "--worktree"] {
        let project = with_husky(Project::new(TWO));
        project.specorch(&["run", option]).exits(0).says("so the tests run again");
        assert_eq!(project.calls(), ["implement 1 1", "implement 2 1"]);
        assert_eq!(project.commits_on(BRANCH).len(), 2);
        assert_eq!(project.sh("git show specorch/demo:src/code2.js"), "const a = 1;");
        assert_eq!(project.sh("git stash list; find .git -name '*.lock'"), "");
        project.assert_clean();
    }
}

#[test]
#[ignore = "second tier: needs husky and lint-staged"]
fn lint_staged_leaves_the_users_staged_and_unstaged_edits_as_they_are() {
    let project = with_husky(Project::new(TWO));
    project.sh("echo 'let  a' | tee a.js b.js; git add .; git commit -nqm 'Set up'");
    project.sh("echo 'let  b' | tee -a a.js b.js; git add a.js; echo 'let  c' >> a.js");
    let edits = "git diff; git diff --cached";
    let before = project.sh(edits);
    project.specorch(&["run", "--allow-dirty"]).exits(0);
    assert_eq!(project.sh(edits), before);
}

#[test]
#[ignore = "second tier: needs husky and lint-staged"]
fn code_that_lint_staged_cannot_format_goes_back_to_the_agent() {
    let project = with_husky(Project::new(TWO));
    project.agent("do_task; if [ $ATTEMPT = 1 ]; then echo 'const = ;'; fi > src/code$TASK.js");
    project.specorch(&["run", "--task", "1"]).exits(0).says("SyntaxError");
    assert!(project.prompt("implement", "1", 2).contains("SyntaxError"));
    assert_eq!(project.sh("git stash list"), "");
    project.assert_clean();
}

#[test]
#[ignore = "second tier: needs pre-commit"]
fn pre_commits_fixers_cost_no_correction() {
    for option in ["--branch", "--worktree"] {
        let project = with_pre_commit(&["trailing-whitespace-fixer", "end-of-file-fixer"]);
        project.write(TASKS, &TWO.replace('\n', " \n"));
        project.agent("write_test; mkdir -p src; printf 'right  ' > src/part$TASK.txt");
        project.specorch(&["run", option]).exits(0);
        assert_eq!(project.calls(), ["implement 1 1", "implement 2 1"]);
        assert_eq!(project.git(&["show", "specorch/demo:src/part2.txt"]), "right\n");
    }
}

#[test]
#[ignore = "second tier: needs pre-commit"]
fn pre_commits_ban_on_the_branch_stops_the_run_at_once() {
    let project = with_pre_commit(&["end-of-file-fixer"]);
    let ban = "  - {id: ban, name: no commits here, entry: no-commit-to-branch, language: system, \
               always_run: true, pass_filenames: false}\n";
    project.write(".pre-commit-config.yaml", &(project.read(".pre-commit-config.yaml") + ban));
    project.git(&["commit", "-anqm", "Set up"]);
    for command in ["doctor", "run"] {
        project.specorch(&[command]).exits(4).says("no commits here").says("--branch");
    }
    project.specorch(&["run", "--branch"]).exits(0);
    assert_eq!(project.calls(), ["implement 1 1", "implement 2 1"]);
}
