//! What only one agent permits or refuses.

use super::*;

#[test]
#[ignore = "second tier: needs Claude Code"]
fn claude_writes_the_projects_tool_settings_and_cannot_enter_a_worktree() {
    let mut project = Project::new(ONE_TASK);
    let model = CLAUDE.hire(&mut project, |_| {
        let steps = vec![
            tool_call("EnterWorktree", json!({"name": "elsewhere"})),
            write(".npmrc", "fund=false\n"),
            write(".husky/pre-push", "true\n"),
            run("echo 'repos: []' | tee .pre-commit-config.yaml"),
        ];
        [steps, part_one()].concat()
    });
    project.specorch(&["run"]).exits(0);
    let files = project.git(&["show", "--format=", "--name-only"]);
    let files: Vec<_> = files.lines().filter(|file| !file.starts_with(".kiro")).collect();
    let expected =
        [".husky/pre-push", ".npmrc", ".pre-commit-config.yaml", "one.txt", "tests/one_test.sh"];
    assert_eq!(files, expected, "{}", model.tool_results());
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
#[ignore = "second tier: needs Claude Code"]
fn claude_cannot_edit_its_own_settings_and_the_hint_says_so() {
    let mut project = Project::new(ONE_TASK);
    let _model = CLAUDE.hire(&mut project, |_| vec![write(".claude/settings.json", "{}")]);
    project.specorch(&["run"]).exits(4).says("Make that edit yourself");
    assert_eq!(denied(&project), ["Write .claude/settings.json"]);
}

#[test]
#[ignore = "second tier: needs Claude Code, bubblewrap and socat"]
fn claudes_sandbox_keeps_writes_in_the_project_unless_the_model_leaves_it() {
    let mut project = Project::new(ONE_TASK);
    let model = CLAUDE.hire(&mut project, |_| {
        let leaving = json!({"command": "touch $OUT/asked", "dangerouslyDisableSandbox": true});
        let steps = vec![
            run("touch $OUT/strayed"),
            run("touch ~/.npm/cached"),
            // A download goes through the sandbox's proxy, as one from a registry would.
            run("curl -s --noproxy '' -o /dev/null -w 'status %{http_code}' $ANTHROPIC_BASE_URL/a"),
            tool_call("Bash", leaving),
        ];
        [steps, part_one()].concat()
    });
    std::fs::create_dir(project.outside("home/.npm")).unwrap();
    project.specorch(&["run"]).exits(0);
    let written = ["strayed", "home/.npm/cached", "asked"].map(|it| project.outside(it).exists());
    assert_eq!(written, [false, true, true], "{}", model.tool_results());
    assert!(model.tool_results().contains("status 405"), "{}", model.tool_results());
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
#[ignore = "second tier: needs Claude Code"]
fn claude_runs_only_listed_commands_when_asked_to() {
    let mut project = Project::new(ONE_TASK);
    project.write("script.sh", "touch ran\n");
    let _model = CLAUDE.hire(&mut project, |_| [vec![run("bash script.sh")], part_one()].concat());
    project.configure("agent.permissions = 'listed'");
    project.specorch(&["run"]).exits(0);
    assert_eq!((denied(&project), project.has("ran")), (vec!["bash script.sh".into()], false));
}

#[test]
#[ignore = "second tier: needs opencode"]
fn opencode_goes_on_after_it_is_refused_a_file_of_secrets() {
    let mut project = Project::new(ONE_TASK);
    project.write(".env", "WORD=swordfish\n");
    let model = OPENCODE.hire(&mut project, |_| [vec![read(".env")], part_one()].concat());
    project.specorch(&["run"]).exits(0);
    assert_eq!((denied(&project), attempts(&project)), (vec!["read .env".into()], vec![1]));
    assert!(!model.tool_results().contains("swordfish"));
}
