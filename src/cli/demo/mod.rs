//! `demo`: the bundled example, through the real tree, the real `cargo test` and real git.

mod script;

use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use self::script::ScriptedAgent;
use super::console::Console;
use super::session::Session;
use super::{ExitStatusCode, run};
use crate::adapters::files;
use crate::adapters::layout::{CONFIG_FILE, Layout};
use crate::adapters::process::{Launcher, ProcessSpec, ignore_lines};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::options::RunOptions;
use crate::domain::run::Mode;
use crate::domain::settings::AgentKind;
use crate::domain::text::plain;

const GIT_DEADLINE: Duration = Duration::from_secs(60);

/// The manifest has another name here, or `cargo package` would leave its folder out.
const EXAMPLE: [(&str, &str); 6] = [
    ("Cargo.toml", include_str!("../../../config/demo/manifest.toml")),
    (".gitignore", "/target\n/Cargo.lock\n"),
    ("src/lib.rs", script::LIBRARY_HEAD),
    (
        ".kiro/specs/word-count/requirements.md",
        include_str!("../../../config/demo/spec/requirements.md"),
    ),
    (".kiro/specs/word-count/design.md", include_str!("../../../config/demo/spec/design.md")),
    (".kiro/specs/word-count/tasks.md", include_str!("../../../config/demo/spec/tasks.md")),
];

/// A script's review would be no review, and must not mark commits as audited.
const SCRIPTED_CONFIGURATION: &str = "[gate]\nreview = \"off\"\n";
const SCRIPTED_NOTICE: &str = "\
No agent is called in this demo: its edits are scripted, one of them is wrong on mode, and
review is off. The actors, the tests and git are real. For a real agent: specorch demo --agent claude";

pub async fn demo(console: Console, agent: Option<AgentKind>) -> Result<ExitStatusCode> {
    let folder = tempfile::Builder::new().prefix("specorch-demo-").tempdir();
    let folder =
        folder.map_err(|cause| Error::io("create a folder in", &std::env::temp_dir(), cause))?;
    let session = Session { layout: Layout::open(folder.path())?, config_file: None, console };
    let root = session.layout.project_dir();
    for (path, text) in
        EXAMPLE.into_iter().chain(agent.is_none().then_some((CONFIG_FILE, SCRIPTED_CONFIGURATION)))
    {
        files::replace(&root.join(path), text.as_bytes())?;
    }
    make_repository(root).await?;
    let _ = folder.keep();

    let mut builder = session.builder(Mode::Foreground);
    if agent.is_none() {
        console.progress(&format!("{SCRIPTED_NOTICE}\n\n"));
        builder = builder.agent(ScriptedAgent);
    }
    let options = RunOptions { unattended: true, agent, ..RunOptions::default() };
    let exit = run::in_foreground(&session, builder, options).await;
    console.progress(&plain(&format!(
        "\nThe project is in {}: see its git log, DEVLOG.md and spec.",
        root.display()
    )));
    exit
}

/// With settings of its own, so that the user's identity, signing key and hooks play no part.
async fn make_repository(root: &Path) -> Result<()> {
    let steps: [&[&str]; 7] = [
        &["init", "--quiet"],
        &["config", "user.name", "specorch demo"],
        &["config", "user.email", "demo@example.invalid"],
        &["config", "commit.gpgsign", "false"],
        &["config", "core.hooksPath", ".git/hooks"],
        &["add", "--all", "--force"],
        &["commit", "--quiet", "--message", "Add the spec"],
    ];
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(
            ErrorCode::Git,
            format!("git failed: {cause}"),
            "The demo needs git on the PATH.",
        )
    };
    for step in steps {
        let git = ProcessSpec::new(["git"].iter().chain(step), root, GIT_DEADLINE);
        let finished = Launcher::default()
            .run(git, &CancellationToken::new(), &mut ignore_lines)
            .await
            .map_err(|cause| failed(&cause))?;
        if !finished.ending.is_success() {
            return Err(failed(&finished.stderr));
        }
    }
    Ok(())
}
