//! Runs agents that read a prompt on stdin and print one JSON event per line.
//!
//! The differences between them are in [`HeadlessCli`], which does no I/O.

mod claude;
mod codex;
mod gemini;
mod opencode;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::Value;
use tempfile::NamedTempFile;

pub use self::claude::Claude;
pub use self::codex::Codex;
pub use self::gemini::Gemini;
pub use self::opencode::Opencode;
use super::access::AgentAccess;
use super::arguments::{FlagKind, KnownFlag, UserArguments};
use super::call::{Agent, AgentCall};
use super::program::{AgentProgram, with_real_root};
use super::reported_error::{ReportedError, ReportedErrorKind};
use super::tracker::{AgentHints, CallTracker};
use crate::adapters::process::{Ending, Finished, Launcher, Stream};
use crate::domain::agent::{AgentOutcome, AgentReply};
use crate::domain::error::{Error, Result};

/// Package manager caches. Each entry has the variable that overrides the folder, its default path
/// under the home folder, and the subfolders that hold no executables on `PATH`, settings or
/// credentials.
const PACKAGE_CACHES: [(&str, &str, &[&str]); 7] = [
    ("CARGO_HOME", ".cargo", &["registry", "git"]),
    ("GOPATH", "go", &["pkg"]),
    ("GRADLE_USER_HOME", ".gradle", &["caches", "daemon", "native", "wrapper"]),
    ("XDG_CACHE_HOME", ".cache", &["go-build", "pip", "pnpm", "pypoetry", "uv", "yarn"]),
    ("XDG_DATA_HOME", ".local/share", &["pnpm/store"]),
    ("HOME", "", &[".npm", ".bun/install/cache", ".yarn/berry"]),
    ("HOME", "", &[".m2/repository", ".nuget/packages", "Library/Caches"]),
];

/// One agent's command line and event format. A value holds the parser state for one call.
pub trait HeadlessCli: Default + Send + 'static {
    const REPORTS_COST: bool;
    const HINTS: AgentHints;
    /// The program's flags that interact with the ones we pass.
    const FLAGS: &[KnownFlag];

    fn invocation(params: &InvocationParams) -> AgentInvocation;

    /// Handles one event from stdout. Unknown events are ignored.
    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker);

    /// Handles one line from stderr.
    fn read_log(&mut self, _line: &str, _tracker: &mut CallTracker) {}

    fn read_exit(&mut self, _code: i32, _stderr: &str, _tracker: &mut CallTracker) {}
}

/// The inputs for building a command line.
pub struct InvocationParams<'a> {
    access: AgentAccess,
    user: &'a UserArguments,
    root: &'a Path,
    home: Option<&'a Path>,
    /// The package caches that exist.
    caches: &'a [PathBuf],
    test_commands: &'a [String],
}

/// What we add to the user's command.
#[derive(Debug, Default)]
pub struct AgentInvocation {
    args: Vec<String>,
    variable: Option<(&'static str, String)>,
    /// A flag that takes the path of a TOML file, and that file's contents.
    file: Option<(&'static str, String)>,
}

impl AgentInvocation {
    fn new(args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { args: args.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    fn push(&mut self, args: impl IntoIterator<Item = impl Into<String>>) {
        self.args.extend(args.into_iter().map(Into::into));
    }

    /// Writes the file, if any, and adds its flag. Dropping the returned value deletes the file.
    fn write_file(&mut self) -> Result<Option<NamedTempFile>> {
        let Some((flag, text)) = &self.file else { return Ok(None) };
        let file = NamedTempFile::with_suffix(".toml")
            .and_then(|mut file| file.write_all(text.as_bytes()).map(|()| file))
            .map_err(|cause| Error::io("write in", &tempfile::env::temp_dir(), cause))?;
        self.args.push(format!("{flag}={}", file.path().display()));
        Ok(Some(file))
    }
}

pub struct Headless<C> {
    program: AgentProgram,
    cli: PhantomData<fn() -> C>,
}

impl<C: HeadlessCli> Headless<C> {
    pub fn new(program: AgentProgram) -> Self {
        Self { program, cli: PhantomData }
    }

    fn invocation(&self, user: &UserArguments, call: &AgentCall) -> AgentInvocation {
        let AgentProgram { settings, launcher, .. } = &self.program;
        let mut invocation = C::invocation(&InvocationParams {
            access: call.role.into(),
            user,
            root: &call.root,
            home: launcher.variable("HOME").as_deref().map(Path::new),
            caches: &package_caches(launcher),
            test_commands: &call.test_commands,
        });
        if let Some(model) = settings.model.as_ref().filter(|_| !user.has(FlagKind::Model)) {
            invocation.push(["--model", model]);
        }
        invocation
    }
}

#[async_trait]
impl<C: HeadlessCli> Agent for Headless<C> {
    fn name(&self) -> &str {
        &self.program.name
    }

    fn reports_cost(&self) -> bool {
        C::REPORTS_COST
    }

    async fn call(&self, call: AgentCall) -> AgentReply {
        let call = with_real_root(call);
        let AgentProgram { settings, launcher, .. } = &self.program;
        let user =
            UserArguments::filter(&settings.command, &settings.args, C::FLAGS, call.role.into());
        let mut invocation = self.invocation(&user, &call);
        let _file = match invocation.write_file() {
            Ok(file) => file,
            Err(error) => return AgentOutcome::Unavailable(error).into(),
        };
        let argv = [user.command, invocation.args, user.args].concat();
        let mut spec = self.program.process(&argv, &call).stdin(call.prompt.as_str());
        if let Some((name, value)) = invocation.variable {
            spec = spec.env(name, value);
        }

        let (mut cli, mut tracker) = (C::default(), CallTracker::new(&call));
        let mut has_begun = false;
        let mut read = |stream, line: &str| {
            match stream {
                Stream::Stderr => cli.read_log(line, &mut tracker),
                Stream::Stdout => {
                    if let Ok(event @ Value::Object(_)) = serde_json::from_str(line) {
                        has_begun = true;
                        cli.read_event(&event, &mut tracker);
                    }
                }
            }
            if tracker.is_fatal() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let process = match launcher.run(spec, &call.cancel, &mut read).await {
            Ok(process) => process,
            Err(cause) => return cause.into(),
        };
        if let Ending::Exited(code) = process.ending {
            cli.read_exit(code, &process.stderr, &mut tracker);
        }
        if !has_begun && tracker.is_working() && refuses_a_flag(&process, &argv) {
            tracker.mark_failed(ReportedError::new(ReportedErrorKind::Setup, &process.stderr));
        }
        self.program.reply(tracker, &process, C::HINTS, &call).await
    }
}

/// Whether the program failed with an error about one of its flags, which a retry cannot fix.
fn refuses_a_flag(process: &Finished, argv: &[String]) -> bool {
    let mut flags = argv.iter().filter_map(|word| word.split('=').next());
    matches!(process.ending, Ending::Exited(1..))
        && flags
            .any(|flag| flag.len() > 2 && flag.starts_with("--") && process.stderr.contains(flag))
}

fn package_caches(launcher: &Launcher) -> Vec<PathBuf> {
    let folder = |variable| launcher.variable(variable).map(PathBuf::from);
    let mut caches = Vec::new();
    for (variable, usual, parts) in PACKAGE_CACHES {
        if let Some(base) = folder(variable).or_else(|| Some(folder("HOME")?.join(usual))) {
            caches.extend(parts.iter().map(|part| base.join(part)).filter(|path| path.is_dir()));
        }
    }
    caches
}
