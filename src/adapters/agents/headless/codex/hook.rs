//! The hook that denies commands. Codex reads command rules only from the user's own folders.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::adapters::agents::command_rules::CommandRules;

const REFUSAL: &str = "specorch does not allow this command: ";
/// What precedes a command in the JSON that the hook reads.
const COMMAND_START: &str = r#"("command":"|;|&&|[|][|]|\\n) *"#;
/// Codex's name for the first hook of its kind that the command line gives.
const HOOK_KEY: &str = "/<session-flags>/config.toml:pre_tool_use:0:0";
const TIMEOUT_SECONDS: u32 = 60;

/// The `--config` value that adds the hook.
pub fn setting(rules: &CommandRules) -> String {
    let script = script(rules);
    // Codex runs only hooks whose hash it is given. This trusts ours alone, unlike its flag, which
    // would trust the project's too. The keys are in the order that it hashes them in.
    let hook =
        json!({"async": false, "command": script, "timeout": TIMEOUT_SECONDS, "type": "command"});
    let identity = json!({"event_name": "pre_tool_use", "hooks": [hook], "matcher": "Bash"});
    let digest = Sha256::digest(identity.to_string());
    let hash: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    let hook = format!("{{type='command',timeout={TIMEOUT_SECONDS},command={}}}", json!(script));
    format!(
        "hooks={{PreToolUse=[{{matcher='Bash',hooks=[{hook}]}}],\
         state={{'{HOOK_KEY}'={{trusted_hash='sha256:{hash}'}}}}}}"
    )
}

/// Exits with 2, which blocks the command, if the request on stdin has a denied one.
fn script(rules: &CommandRules) -> String {
    let denied = rules.denied_pattern();
    format!(
        r#"found=$(grep -oE '{COMMAND_START}{denied}[^"\\;&|]*' | sed -E -e 's/^{COMMAND_START}//' -e 's/["\\;&|].*//' -e q); [ -z "$found" ] || {{ echo "{REFUSAL}$found" >&2; exit 2; }}"#
    )
}

/// The command that a line of Codex's log says the hook denied.
pub fn denied_command(log_line: &str) -> Option<&str> {
    Some(log_line.split_once(REFUSAL)?.1.trim())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::domain::settings::AgentSettings;

    #[test]
    fn the_script_blocks_and_names_a_denied_command_only() {
        let script = script(&CommandRules::new(&AgentSettings::default(), &[]));
        for (command, expected) in [
            ("git push", Some("git push")),
            (
                "npm test && CI=1 npm run deploy:prod -- x; ls",
                Some("CI=1 npm run deploy:prod -- x"),
            ),
            ("ls\ngit -C web push origin\nls", Some("git -C web push origin")),
            ("git stash push && echo \"git push\"", None),
        ] {
            let request = json!({"tool_input": {"command": command}, "cwd": "/git push"});
            let piped = format!(r#"printf %s "$0" | {{ {script}; }}"#);
            let ran =
                Command::new("sh").args(["-c", &piped, &request.to_string()]).output().unwrap();
            assert_eq!(denied_command(str::from_utf8(&ran.stderr).unwrap()), expected);
            assert_eq!(ran.status.code(), Some(if expected.is_some() { 2 } else { 0 }));
        }
    }
}
