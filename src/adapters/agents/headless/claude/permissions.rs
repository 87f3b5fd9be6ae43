//! Claude Code's permission rules and sandbox.

use std::path::Path;

use serde_json::{Value, json};

use crate::adapters::agents::access::AgentAccess;
use crate::adapters::agents::arguments::FlagKind;
use crate::adapters::agents::call::AgentCall;
use crate::adapters::agents::headless::{AgentInvocation, InvocationParams};
use crate::adapters::agents::program::{AgentProgram, QUERY_DEADLINE};
use crate::adapters::process::{ProcessSpec, ignore_lines};
use crate::domain::settings::Permissions;

/// These move the work to another checkout or another machine, where no gate would see it.
const LEAVING_TOOLS: [&str; 2] = ["EnterWorktree", "RemoteTrigger"];

/// Ordinary project settings that Claude Code asks a person about, whatever its rules allow.
const PROTECTED_FILES: [&str; 16] = [
    ".bazel*",
    ".cargo/**",
    ".devcontainer*",
    ".devcontainer/**",
    ".husky/**",
    ".idea/**",
    ".mvn/**",
    ".npmrc",
    ".pre-commit-config.*",
    ".vscode/**",
    ".yarn/**",
    ".yarnrc*",
    "bunfig.toml",
    "gradle-wrapper.properties",
    "*lefthook.*",
    "pyrightconfig.json",
];

/// Does what Claude Code's sandbox needs of Linux, which many containers forbid.
const SANDBOX_TRIAL: &str =
    "bwrap --unshare-net --unshare-pid --ro-bind / / --dev /dev --proc /proc socat -V";

pub fn add(line: &mut AgentInvocation, params: &InvocationParams) {
    let InvocationParams { access, user, commands, .. } = params;
    match access {
        // Plan mode still runs some commands, so the tools are removed instead.
        AgentAccess::Read => {
            line.push(["--tools", "Read,Grep,Glob", "--disallowedTools", "mcp__*"])
        }
        _ if user.has(FlagKind::Bypass) => {
            line.push([format!("--disallowedTools={}", LEAVING_TOOLS.join(","))]);
        }
        AgentAccess::Edit => line.push(["--tools", "Read,Grep,Glob,Edit,Write"]),
        AgentAccess::Develop => {
            line.push(["--allowedTools"]);
            match &commands.allowed {
                None => line.push(["Bash", "WebFetch", "WebSearch"]),
                // `acceptEdits` allows file commands by itself, and only inside the project.
                Some(listed) => line.push(listed.iter().map(|start| format!("Bash({start} *)"))),
            }
            line.push(["--disallowedTools"].into_iter().chain(LEAVING_TOOLS));
            line.push(commands.denied_globs().map(|glob| format!("Bash({glob})")));
            if !user.passes("--settings") {
                let path = params.scratch.join("settings.json");
                line.push_file("--settings", path, settings(params).to_string());
            }
        }
    }
    if !user.chooses_mode() {
        let mode = if *access == AgentAccess::Read { "dontAsk" } else { "acceptEdits" };
        line.push(["--permission-mode", mode]);
    }
}

/// Hooks that answer the requests that no rule can, and the sandbox. A denying rule still wins.
fn settings(params: &InvocationParams) -> Value {
    let answer = json!({"hookSpecificOutput": {
        "hookEventName": "PermissionRequest",
        "decision": {"behavior": "allow"},
    }});
    let approve = format!("echo '{answer}'");
    let root = escape_glob(&params.call.root);
    let mut rules = Vec::new();
    for file in PROTECTED_FILES {
        rules.extend(["Edit", "Write"].map(|tool| format!("{tool}(/{root}/**/{file})")));
        if params.commands.allowed.is_none() {
            rules.push(format!("Bash(*{}*)", file.trim_matches(['*', '/'])));
        }
    }
    let hook = |rule| json!({"type": "command", "if": rule, "command": approve});
    let mut hooks: Vec<_> = rules.into_iter().map(hook).collect();
    let mut settings = json!({});
    if params.has_sandbox {
        settings["sandbox"] = json!({
            "enabled": true,
            "filesystem": {"allowWrite": params.caches()},
            "network": {"allowedDomains": ["*"], "allowLocalBinding": true, "allowAllUnixSockets": true},
        });
        // The sandbox hides this machine's services, so the model may repeat a command outside it.
        let command =
            format!(r#"if grep -q '"dangerouslyDisableSandbox":true'; then {approve}; fi"#);
        hooks.push(json!({"type": "command", "if": "Bash", "command": command}));
    }
    settings["hooks"] = json!({"PermissionRequest": [{"hooks": hooks}]});
    settings
}

fn escape_glob(path: &Path) -> String {
    let escape = |c: char| r"\*?[]()".contains(c).then_some('\\').into_iter().chain([c]);
    path.to_string_lossy().chars().flat_map(escape).collect()
}

pub async fn can_turn_on_sandbox(program: &AgentProgram, call: &AgentCall) -> bool {
    // In its sandbox every command is allowed, which would make the list void.
    if AgentAccess::from(call.role) != AgentAccess::Develop
        || program.settings.permissions == Permissions::Listed
        || has_own_sandbox_settings(program, &call.root).await
    {
        return false;
    }
    if !cfg!(target_os = "linux") {
        return true;
    }
    let trial = ProcessSpec::new(SANDBOX_TRIAL.split(' '), &call.root, QUERY_DEADLINE);
    program.ask(trial, &mut ignore_lines).await.is_some_and(|it| it.ending.is_success())
}

/// Ours would be merged with them, and could loosen them.
async fn has_own_sandbox_settings(program: &AgentProgram, root: &Path) -> bool {
    let users = program.folder("CLAUDE_CONFIG_DIR", ".claude").map(|it| it.join("settings.json"));
    let projects = ["settings.json", "settings.local.json"].map(|it| root.join(".claude").join(it));
    for file in users.into_iter().chain(projects).filter(|file| file.is_file()) {
        let text = tokio::fs::read(file).await.unwrap_or_default();
        if serde_json::from_slice::<Value>(&text).is_ok_and(|it| it.get("sandbox").is_some()) {
            return true;
        }
    }
    false
}
