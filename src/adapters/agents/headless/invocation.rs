//! The inputs and the result of building a headless agent's command line.

use std::path::{Path, PathBuf};

use crate::adapters::agents::access::AgentAccess;
use crate::adapters::agents::arguments::UserArguments;
use crate::adapters::agents::call::AgentCall;
use crate::adapters::agents::command_rules::CommandRules;
use crate::adapters::agents::program::AgentProgram;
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

pub struct InvocationParams<'a> {
    pub program: &'a AgentProgram,
    pub call: &'a AgentCall,
    pub access: AgentAccess,
    pub user: &'a UserArguments,
    pub commands: &'a CommandRules,
    /// Whether the agent's own sandbox is to be turned on.
    pub has_sandbox: bool,
    /// A private folder that lives as long as the call.
    pub scratch: &'a Path,
}

impl InvocationParams<'_> {
    /// The package caches that exist.
    pub fn caches(&self) -> Vec<PathBuf> {
        let mut caches = Vec::new();
        for (variable, usual, parts) in PACKAGE_CACHES {
            if let Some(base) = self.program.folder(variable, usual) {
                caches.extend(parts.iter().map(|part| base.join(part)).filter(|it| it.is_dir()));
            }
        }
        caches
    }
}

/// What we add to the user's command.
#[derive(Debug, Default)]
pub struct AgentInvocation {
    pub args: Vec<String>,
    /// These follow the user's arguments.
    pub last_args: Vec<String>,
    pub variable: Option<(&'static str, String)>,
    files: Vec<(PathBuf, String)>,
}

impl AgentInvocation {
    pub fn new(args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { args: args.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub fn push(&mut self, args: impl IntoIterator<Item = impl Into<String>>) {
        self.args.extend(args.into_iter().map(Into::into));
    }

    /// Adds a flag that takes the path of a file with this text.
    pub fn push_file(&mut self, flag: &str, path: PathBuf, text: String) {
        self.args.push(format!("{flag}={}", path.display()));
        self.files.push((path, text));
    }

    pub fn write_files(&self) -> Result<()> {
        self.files.iter().try_for_each(|(path, text)| {
            std::fs::write(path, text).map_err(|cause| Error::io("write", path, cause))
        })
    }
}
