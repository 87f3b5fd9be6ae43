//! What each program is told that it may do.

use super::*;
use crate::domain::settings::{AgentSettings, Permissions};

/// The program's input: its arguments, opencode's rules, the files that it is given and the prompt.
async fn input_with(
    kind: AgentKind,
    role: Role,
    change: impl FnOnce(&mut AgentSettings),
) -> String {
    let script = r#"exec >input; printf '%s ' "$@" "$OPENCODE_PERMISSION"
        for arg; do case $arg in --policy=*.toml | --settings=*) cat "${arg#*=}";; esac; done; cat"#;
    let mut fixture = AgentFixture::new(kind, role, script);
    std::fs::create_dir(fixture.dir.path().join(".npm")).unwrap();
    fixture.settings.model = Some("ours".into());
    change(&mut fixture.settings);
    fixture.call.test_commands = vec!["./check all".into()];
    fixture.reply().await;
    fixture.read("input")
}

async fn recorded_input(kind: AgentKind, role: Role, args: &[&str]) -> String {
    input_with(kind, role, |it| it.args = args.iter().map(|arg| arg.to_string()).collect()).await
}

#[tokio::test]
async fn no_role_bypasses_permissions_unasked() {
    for kind in KINDS {
        for role in [Role::Implement, Role::WriteSpec, Role::Review] {
            let recorded_input = recorded_input(kind, role, &[]).await;
            assert!(
                recorded_input.contains("--model ours") && recorded_input.ends_with("the prompt"),
                "{recorded_input}"
            );
            for word in ["danger-", "dangerously-", "bypass", "yolo", "--auto"] {
                assert!(!recorded_input.contains(word), "{recorded_input}");
            }
        }
    }
}

#[tokio::test]
async fn only_a_task_may_run_the_toolchains_and_the_suite() {
    for (kind, allowance) in [
        (AgentKind::Claude, "Bash(./check all *)"),
        (AgentKind::Codex, "network_access=true"),
        (AgentKind::Codex, "/.npm "),
        (AgentKind::Gemini, r#""./check all""#),
        (AgentKind::Copilot, "--allow-tool=shell(./check all:*)"),
        (AgentKind::Opencode, r#""./check all *":"allow""#),
    ] {
        for (role, is_allowed) in
            [(Role::WriteTests, true), (Role::WriteSpec, false), (Role::Analyze, false)]
        {
            let input = input_with(kind, role, |it| it.permissions = Permissions::Listed).await;
            assert_eq!(input.contains(allowance), is_allowed, "{role:?}: {input}");
        }
    }
}

#[tokio::test]
async fn a_users_bypass_replaces_our_rules_but_not_in_a_read_only_role() {
    for (kind, bypass, our_rules, read_only) in [
        (AgentKind::Claude, "--dangerously-skip-permissions", "--permission-mode", "Grep,Glob "),
        (AgentKind::Codex, "--yolo", "--sandbox", "--sandbox read-only"),
        (AgentKind::Gemini, "--yolo", "--approval-mode", r#""write_file","replace","run_shell"#),
        (AgentKind::Copilot, "--yolo", "--deny-tool", "--deny-tool=write --deny-tool=shell"),
        (AgentKind::Opencode, "--auto", "deny", r#""edit":"deny","bash":"deny""#),
    ] {
        let task = recorded_input(kind, Role::Implement, &[bypass, "--model=theirs"]).await;
        assert!(task.contains(bypass) && !task.contains(our_rules), "{task}");
        assert!(task.contains("--model=theirs") && !task.contains("ours"), "{task}");
        let review = recorded_input(kind, Role::Review, &[bypass]).await;
        assert!(review.contains(read_only) && !review.contains(bypass), "{review}");
    }
}

#[tokio::test]
async fn the_shell_is_allowed_unless_the_list_is_asked_for_and_denials_hold_in_both() {
    for (kind, any_command) in [
        (AgentKind::Claude, "--allowedTools Bash "),
        (AgentKind::Gemini, "\"run_shell_command\"\nallowRedirection"),
        (AgentKind::Opencode, r#""bash":{"*":"allow""#),
        (AgentKind::Copilot, "--allow-all-tools"),
    ] {
        for permissions in [Permissions::Shell, Permissions::Listed] {
            let change = |it: &mut AgentSettings| {
                (it.permissions, it.deny) = (permissions, vec!["ship it".into()]);
            };
            let input = input_with(kind, Role::Implement, change).await;
            assert_eq!(input.contains(any_command), permissions == Permissions::Shell, "{input}");
            assert!(input.contains("ship it") && input.contains("npm run deploy"), "{input}");
        }
    }
}

#[tokio::test]
async fn codex_does_without_its_sandbox_only_where_it_may_edit() {
    for (role, mode) in [(Role::Implement, "danger-full-access"), (Role::Review, "read-only")] {
        let input = input_with(AgentKind::Codex, role, |it| it.sandbox = false).await;
        assert!(input.contains(&format!("--sandbox {mode}")), "{input}");
    }
}
