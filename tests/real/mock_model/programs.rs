//! Aims the pinned agent programs at a [`MockModel`].

use std::path::Path;
use std::{env, fs};

use serde_json::json;

use super::MockModel;
use crate::tools::tool;

const KEY: &str = "dummy";

impl MockModel {
    /// Sets up the empty folder `home`, and gives the whole environment that agents are to have.
    pub fn environment(&self, home: &Path) -> Vec<(&'static str, String)> {
        let agents = tool("agents/node_modules/.bin");
        for program in ["claude", "codex", "gemini", "opencode", "copilot"] {
            assert!(agents.join(program).exists(), "run .ci/install/agents.sh for {program}");
        }
        let path = [agents, tool("node/bin"), "/usr/bin".into(), "/bin".into()];
        let url = self.url();
        for (file, text) in [
            (".codex/config.toml", codex_settings(url)),
            (".gemini/settings.json", gemini_settings()),
        ] {
            let file = home.join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }

        fs::create_dir(home.join("tmp")).unwrap();

        let switches = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "OPENCODE_DISABLE_AUTOUPDATE",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS",
            "OPENCODE_DISABLE_LSP_DOWNLOAD",
            "OPENCODE_DISABLE_MODELS_FETCH",
        ];
        let mut variables = vec![
            ("PATH", env::join_paths(path).unwrap().into_string().unwrap()),
            ("HOME", home.display().to_string()),
            ("TMPDIR", home.join("tmp").display().to_string()),
            // Whatever an agent would fetch from elsewhere goes to the mock, which refuses it.
            ("HTTPS_PROXY", url.into()),
            ("NO_PROXY", "127.0.0.1".into()),
            ("ANTHROPIC_BASE_URL", url.into()),
            // Only under a subscription does Claude Code tell when a limit lifts.
            ("CLAUDE_CODE_OAUTH_TOKEN", KEY.into()),
            ("MOCK_API_KEY", KEY.into()),
            ("GOOGLE_GEMINI_BASE_URL", url.into()),
            ("GEMINI_API_KEY", KEY.into()),
            ("COPILOT_OFFLINE", "true".into()),
            ("COPILOT_MODEL", "small".into()),
            ("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1")),
            ("COPILOT_PROVIDER_API_KEY", KEY.into()),
            ("OPENCODE_CONFIG_CONTENT", opencode_settings(url)),
        ];
        variables.extend(switches.map(|name| (name, "1".into())));
        variables
    }
}

fn codex_settings(url: &str) -> String {
    format!(
        r#"check_for_update_on_startup = false
analytics.enabled = false
model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 1
"#
    )
}

fn gemini_settings() -> String {
    json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1},
        // With no model named, it first asks another model to choose one.
        "model": {"name": "gemini-2.5-pro"},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    })
    .to_string()
}

fn opencode_settings(url: &str) -> String {
    // Over ACP, it reports no cost for a model whose context size is unknown.
    let limit = json!({"context": 1_000_000, "output": 10_000});
    let model = json!({"cost": {"input": 1, "output": 5}, "limit": limit});
    json!({
        "enabled_providers": ["mock"],
        "model": "mock/small",
        "provider": {"mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"apiKey": KEY, "baseURL": format!("{url}/v1")},
            "models": {"small": model, "large": model},
        }},
        "share": "disabled",
    })
    .to_string()
}
