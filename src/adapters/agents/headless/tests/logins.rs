//! What is found out about a login before a run.

use super::*;

const KEY: &str = "ANTHROPIC_API_KEY";

#[tokio::test]
async fn claude_is_refused_only_when_it_certainly_has_no_login() {
    let account = |token: &str, key: &str| json!({"apiProvider": "firstParty", "tokenSource": token, "apiKeySource": key});
    for (account, variables, expected) in [
        (account("none", ""), &[][..], "claude is not logged in"),
        (account("none", ""), &["ANTHROPIC_CUSTOM_HEADERS"], ""),
        (account("none", KEY), &[KEY], ""),
        (account("claude.ai", KEY), &[KEY], "claude will bill the API key from ANTHROPIC_API_KEY"),
        (json!({"apiProvider": "firstParty", "subscriptionType": "Claude Max"}), &[], ""),
        (json!({"apiProvider": "bedrock"}), &[KEY], ""),
    ] {
        let answer = json!({"response": {"response": {"account": account}}});
        let fixture = replaying(AgentKind::Claude, &[answer], "").installed_as("claude");
        let found = fixture.examine(variables).await;
        assert!(found.starts_with(expected) && found.is_empty() == expected.is_empty(), "{found}");
    }
}

#[tokio::test]
async fn a_program_that_cannot_tell_is_not_refused_and_a_wrapper_is_not_started() {
    for (kind, name) in
        [(AgentKind::Claude, "claude"), (AgentKind::Codex, "codex"), (AgentKind::Gemini, "gemini")]
    {
        let wrapper = AgentFixture::new(kind, Role::Review, "touch started; exit 2");
        assert_eq!(wrapper.examine(&[]).await, "");
        assert!(!wrapper.dir.path().join("started").exists());
        let program = wrapper.installed_as(name);
        assert_eq!(program.examine(&[]).await, "");
        assert!(program.dir.path().join("started").exists());
    }
}

#[tokio::test]
async fn codex_warns_of_a_billed_key_and_of_a_sandbox_that_does_not_start() {
    let script =
        "case $1 in login) echo 'Logged in using ChatGPT' >&2;; *) echo no >&2; exit 1;; esac";
    let mut fixture =
        AgentFixture::new(AgentKind::Codex, Role::Review, script).installed_as("codex");
    assert_starts(&fixture.examine(&[]).await, "codex's own sandbox does not start here");
    fixture.settings.sandbox = false;
    assert_eq!(fixture.examine(&[]).await, "");
    assert_starts(&fixture.examine(&["CODEX_API_KEY"]).await, "codex will bill the API key");
}
