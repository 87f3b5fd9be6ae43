//! A suite that is ready to be run: configured or detected, with its name and its command.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use super::arguments::{shell_line, text};
use super::detect;
use super::runners::{self, RunnerDriver};
use crate::domain::settings::SuiteSettings;
use crate::domain::suite::{Runner, SuiteRun};

#[derive(Debug, Clone)]
pub struct Suite {
    /// The runner, then any folder, as in `vitest:web`.
    pub name: String,
    pub runner: Runner,
    pub command: Vec<String>,
    /// Relative to the project's root, which is the empty path.
    pub dir: PathBuf,
    pub prepare: Vec<String>,
    pub network: bool,
    /// As configured.
    pub timeout: Option<Duration>,
}

impl Suite {
    pub fn all(settings: Vec<SuiteSettings>, project: &Path) -> Vec<Self> {
        let mut suites: Vec<Self> = Vec::new();
        for SuiteSettings { runner, command, dir, prepare, network, timeout, .. } in settings {
            let dir = normalised(dir.strip_prefix(project).unwrap_or(&dir));
            let mut name = runner.name().to_owned();
            if dir != Path::new("") {
                name = format!("{name}:{}", dir.display());
            }
            match suites.iter().filter(|other| other.runner == runner && other.dir == dir).count() {
                0 => {}
                earlier => name = format!("{name}#{}", earlier + 1),
            }
            let command = if command.is_empty() {
                detect::default_command(runner, project, &dir)
            } else {
                command
            };

            suites.push(Self { name, runner, command, dir, prepare, network, timeout });
        }
        suites
    }

    pub fn driver(&self) -> &'static dyn RunnerDriver {
        runners::driver(self.runner)
    }

    /// The shell command that runs the suite from the project root.
    pub fn display_command(&self) -> String {
        let is_installed_by_npm = [
            "c8",
            "jest",
            "mocha",
            "nyc",
            "playwright",
            "react-scripts",
            "ts-mocha",
            "tsx",
            "vitest",
        ];
        let needs_npx =
            self.command.first().is_some_and(|it| is_installed_by_npm.contains(&it.as_str()));
        let command =
            format!("{}{}", if needs_npx { "npx " } else { "" }, shell_line(&self.command));
        match text(&self.dir) {
            dir if dir.is_empty() => command,
            dir => format!("cd {} && {command}", shell_line(&[dir])),
        }
    }

    pub fn empty_run(&self) -> SuiteRun {
        let run = SuiteRun::new(&self.name, self.runner);
        SuiteRun { dir: or_dot(&self.dir), command: self.display_command(), ..run }
    }
}

/// Shows the empty path as `.`.
pub fn or_dot(dir: &Path) -> PathBuf {
    if dir == Path::new("") { ".".into() } else { dir.into() }
}

/// Removes `.` and `..` from `path`, without accessing the file system.
pub fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            part => normal.push(part),
        }
    }
    normal
}
