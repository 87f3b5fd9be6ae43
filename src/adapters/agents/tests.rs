//! Choosing an agent, and the `command` agent, against shell scripts.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tempfile::TempDir;

use super::selection::select;
use super::*;
use crate::adapters::process::Launcher;
use crate::domain::agent::{AgentFault, AgentOutcome, AgentReply, Role, last_json_object};
use crate::domain::error::{ErrorCode, Result};
use crate::domain::settings::{AgentKind, AgentSettings};

/// A project whose agent is a shell script.
pub struct AgentFixture {
    pub dir: TempDir,
    pub settings: AgentSettings,
    pub call: AgentCall,
    activity: Arc<Mutex<Vec<String>>>,
}

impl AgentFixture {
    pub fn new(kind: AgentKind, role: Role, script: &str) -> Self {
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join("agent.sh"), script).unwrap();
        let command = vec!["sh".into(), "agent.sh".into()];
        let settings = AgentSettings { kind, command, ..AgentSettings::default() };
        let activity = Arc::new(Mutex::new(Vec::new()));
        let lines = activity.clone();
        let mut call = AgentCall::new(role, "the prompt", dir.path());
        call.activity = Activity::new(move |line| lines.lock().unwrap().push(line.to_owned()));
        Self { dir, settings, call, activity }
    }

    /// Installs the script as the program `name`, in place of a wrapper.
    pub fn installed_as(mut self, name: &str) -> Self {
        let path = self.dir.path().join(name);
        fs::write(&path, "#!/bin/sh\n. ./agent.sh\n").unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        self.settings.command = vec![format!("./{name}")];
        self
    }

    pub async fn reply(&self) -> AgentReply {
        self.agent(&[]).call(self.call.clone()).await
    }

    /// The warnings or the error, with these variables set.
    pub async fn examine(&self, variables: &[&str]) -> String {
        match self.agent(variables).examine(self.dir.path()).await {
            Ok(warnings) => warnings.concat(),
            Err(error) => error.to_string(),
        }
    }

    fn agent(&self, more_variables: &[&str]) -> Arc<dyn Agent> {
        let path = std::env::var("PATH").unwrap();
        let home = self.dir.path().display().to_string();
        let variables = [("PATH", &*path), ("HOME", &home), ("CLAUDECODE", "1"), ("TZ", "XXX-2")];
        let more = more_variables.iter().map(|name| (*name, "dummy"));
        let launcher = Launcher::default().with_environment(variables.into_iter().chain(more));
        select(&self.settings, &launcher, self.dir.path()).unwrap()
    }

    pub fn activity(&self) -> Vec<String> {
        self.activity.lock().unwrap().clone()
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.dir.path().join(file)).unwrap()
    }
}

/// Formats an outcome as text, for assertions.
pub fn summarize(outcome: &AgentOutcome) -> String {
    match outcome {
        AgentOutcome::Finished(message) => format!("finished: {message}"),
        AgentOutcome::Denied(message, _) => format!("denied: {message}"),
        AgentOutcome::Failed(fault, details) => format!("{fault:?}: {details}"),
        AgentOutcome::Limited(Some(reset), _) => format!("limited until {reset}"),
        AgentOutcome::Limited(None, message) => format!("limited: {message}"),
        AgentOutcome::Outage(message) => format!("outage: {message}"),
        AgentOutcome::Unavailable(error) => error.to_string(),
        AgentOutcome::Cancelled => "cancelled".into(),
    }
}

fn command(script: &str) -> AgentFixture {
    AgentFixture::new(AgentKind::Command, Role::Review, script)
}

#[tokio::test]
async fn a_command_gets_its_prompt_and_variables_but_not_an_outer_agents() {
    let mut fixture = command(
        r#"echo "$(cat)|$1|$SPECORCH_ROLE|$SPECORCH_SPEC|$SPECORCH_TASK_ID|$SPECORCH_ATTEMPT|$SPECORCH_MODEL|$CLAUDECODE""#,
    );
    (fixture.settings.args, fixture.settings.model) = (vec!["--yolo".into()], Some("big".into()));
    (fixture.call.spec, fixture.call.task_id, fixture.call.attempt) =
        ("s".into(), Some("2.1".into()), 3);
    let expected = "the prompt|--yolo|review|s|2.1|3|big|";
    assert_eq!(fixture.reply().await.outcome, AgentOutcome::Finished(format!("{expected}\n")));
    assert_eq!(fixture.activity(), [expected]);
}

#[tokio::test]
async fn a_commands_outcome_depends_on_its_exit_code_and_not_its_output() {
    for (script, expected) in [
        ("printf 'HTTP 401: usage limit'", "finished: HTTP 401: usage limit"),
        ("echo 'usage limit'; exit 3", "Crashed: command (sh) exited with code 3\nusage limit"),
        ("echo oh >&2; kill -9 $$", "Crashed: command (sh) was killed by signal 9\noh"),
        ("echo later >&2; exit 75", "limited: later"),
        ("echo who >&2; exit 77", "command (sh) is not logged in: who"),
    ] {
        assert_eq!(summarize(&command(script).reply().await.outcome), expected);
    }
}

#[tokio::test]
async fn an_answer_after_very_long_output_is_kept() {
    let fixture = command(r#"yes '{"noise": 1}' | head -n 100000; echo '{"verdict": "pass"}'"#);
    let AgentOutcome::Finished(message) = fixture.reply().await.outcome else { panic!() };
    assert_eq!(last_json_object(&message).unwrap()["verdict"], "pass");
    assert!(fixture.activity().len() < 10_000);
}

#[tokio::test]
async fn each_timeout_names_its_setting() {
    let moment = Duration::from_millis(50);
    let mut silent = command("exec sleep 600");
    silent.settings.idle_timeout = moment;
    let mut slow = command("exec sleep 600");
    slow.settings.timeout = moment;
    for (fixture, expected, setting) in [
        (silent, AgentFault::Silent, "`agent.idle_timeout`, 50ms"),
        (slow, AgentFault::TimedOut, "`agent.timeout`, 50ms"),
    ] {
        let AgentOutcome::Failed(fault, details) = fixture.reply().await.outcome else { panic!() };
        assert!(fault == expected && details.contains(setting), "{fault}: {details}");
    }
}

#[tokio::test]
async fn a_cancelled_call_says_so() {
    let mut fixture = command("echo working; exec sleep 600");
    let cancel = fixture.call.cancel.clone();
    fixture.call.activity = Activity::new(move |_| cancel.cancel());
    assert_eq!(fixture.reply().await.outcome, AgentOutcome::Cancelled);
}

/// A folder of fake agents that print a version, and a launcher with only that folder on `PATH`.
fn with_installed(programs: &[&str]) -> (TempDir, Launcher) {
    let dir = TempDir::new().unwrap();
    for program in programs {
        let path = dir.path().join(program);
        fs::write(&path, format!("#!/bin/sh\necho {program} 1.2\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let launcher = Launcher::default().with_environment([("PATH", dir.path())]);
    (dir, launcher)
}

fn chosen(installed: &[&str], kind: AgentKind, command: &[&str]) -> Result<String, ErrorCode> {
    let (dir, launcher) = with_installed(installed);
    let command = command.iter().map(|word| word.to_string()).collect();
    let settings = AgentSettings { kind, command, ..AgentSettings::default() };
    let agent = select(&settings, &launcher, dir.path()).map_err(|error| error.code)?;
    Ok(agent.name().to_owned())
}

#[test]
fn the_settings_and_what_is_installed_choose_the_agent() {
    use AgentKind::*;
    assert_eq!(chosen(&["opencode", "codex"], Auto, &[]), Ok("codex".into()));
    assert_eq!(chosen(&["kiro-cli"], Auto, &[]), Ok("acp (kiro-cli)".into()));
    assert_eq!(chosen(&["cursor-agent"], Auto, &[]), Ok("cursor".into()));
    assert_eq!(chosen(&["claude", "gemini"], Auto, &["./gemini"]), Ok("gemini".into()));
    assert_eq!(chosen(&["wrapper"], Claude, &["wrapper"]), Ok("claude".into()));
    assert_eq!(chosen(&[], Auto, &[]), Err(ErrorCode::AgentUnavailable));
    assert_eq!(chosen(&["codex"], Claude, &[]), Err(ErrorCode::AgentUnavailable));
    assert_eq!(chosen(&[], Command, &["./gone"]), Err(ErrorCode::AgentUnavailable));
    assert_eq!(chosen(&["wrapper"], Auto, &["wrapper"]), Err(ErrorCode::InvalidConfig));
    assert_eq!(chosen(&["kiro-cli"], Acp, &[]), Err(ErrorCode::InvalidConfig));
    assert_eq!(chosen(&[], Command, &[]), Err(ErrorCode::InvalidConfig));
}

#[tokio::test]
async fn a_survey_gives_versions_and_what_is_missing() {
    let (dir, launcher) = with_installed(&["gemini", "opencode"]);
    let found = list_installations(&AgentSettings::default(), &launcher, dir.path()).await;
    let seen: Vec<_> =
        found.iter().map(|it| (it.path.is_some(), it.version.as_deref(), it.is_selected)).collect();
    let missing = (false, None, false);
    let (gemini, opencode) =
        ((true, Some("gemini 1.2"), true), (true, Some("opencode 1.2"), false));
    assert_eq!(seen, [missing, missing, gemini, opencode, missing, missing, missing]);
}

#[tokio::test]
async fn a_survey_does_not_start_a_command_agent() {
    let fixture = command("touch started; echo 1.0");
    let found =
        list_installations(&fixture.settings, &Launcher::default(), fixture.dir.path()).await;
    assert!(matches!(found[..], [Installation { path: Some(_), version: None, .. }]));
    assert!(!fixture.dir.path().join("started").exists());
}
