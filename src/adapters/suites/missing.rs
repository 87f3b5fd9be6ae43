//! Tells a suite that fails from one whose folder, script or manifest has not been written.

use std::path::{Path, PathBuf};

use super::read_json;
use super::reports::RunnerReport;
use super::suite::{Suite, normalised};
use crate::domain::change::is_manifest;
use crate::domain::suite::{FaultKind, Runner, script_of};

/// Programs, and the files of which they need one, in their folder or above it.
const MANIFESTS: &[(&[&str], &[&str])] = &[
    (&["npm", "pnpm", "yarn"], &["package.json"]),
    (&["cargo"], &["Cargo.toml"]),
    (&["go"], &["go.mod", "go.work"]),
    (&["uv", "poetry", "pdm", "hatch"], &["pyproject.toml"]),
    (&["make"], &["Makefile", "makefile", "GNUmakefile"]),
    (&["just"], &["justfile", "Justfile", ".justfile"]),
    (&["mvn"], &["pom.xml"]),
    (&["gradle"], &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]),
    (&["bundle"], &["Gemfile"]),
    (&["composer"], &["composer.json"]),
    (&["mix"], &["mix.exs"]),
];

/// A file that a suite needs.
pub struct NeededFile {
    /// Relative to the project's root.
    pub path: PathBuf,
    /// What is wrong with it, as in "does not exist".
    pub problem: String,
}

impl NeededFile {
    fn absent(path: PathBuf) -> Self {
        Self { path, problem: "does not exist".into() }
    }
}

/// The file for lack of which `suite` failed with `report`, if there is one.
pub fn needed_file(project: &Path, suite: &Suite, report: &RunnerReport) -> Option<NeededFile> {
    let fault = report.faults.first().filter(|_| report.cases.is_empty())?;
    if !project.join(&suite.dir).is_dir() {
        return Some(NeededFile::absent(suite.dir.clone()));
    }
    let needs = |command: &[String]| {
        absent_argument(project, &suite.dir, command)
            .or_else(|| absent_manifest(project, &suite.dir, command))
    };
    match fault.kind {
        FaultKind::Timeout => None,
        FaultKind::Prepare => needs(&suite.prepare),
        _ if suite.runner == Runner::Command => needs(&suite.command),
        _ => absent_manifest(project, &suite.dir, &suite.command),
    }
}

/// A script or manifest of the project that `command` names, as in `pip install -r
/// requirements.txt`.
fn absent_argument(project: &Path, dir: &Path, command: &[String]) -> Option<NeededFile> {
    let is_path = |word: &&String| !word.contains([' ', '=']) && Path::new(word).is_relative();
    let manifests = command.iter().filter(|word| is_manifest(Path::new(word)));
    let named = script_of(command).into_iter().chain(manifests).filter(is_path);
    let mut paths = named.map(|word| normalised(&dir.join(word)));
    paths.find(|path| !project.join(path).exists()).map(NeededFile::absent)
}

/// The manifest that the program of `command` looks for by itself.
fn absent_manifest(project: &Path, dir: &Path, command: &[String]) -> Option<NeededFile> {
    let (program, arguments) = command.split_first()?;
    let (_, names) = MANIFESTS.iter().find(|(programs, _)| programs.contains(&program.as_str()))?;
    // An option may lead it elsewhere, as in `make -C web`.
    let names_path = |pair: &[String]| matches!(pair, [flag, value] if flag.starts_with('-') && project.join(dir).join(value).exists());
    if arguments.windows(2).any(names_path) || arguments.iter().any(|word| word.contains('=')) {
        return None;
    }
    let mut places = dir.ancestors().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    let Some(path) = places.find(|path| project.join(path).exists()) else {
        return Some(NeededFile::absent(dir.join(names.first()?)));
    };
    let script = match arguments {
        _ if !path.ends_with("package.json") => return None,
        [script] if script == "test" => script,
        [run, script] if run == "run" => script,
        _ => return None,
    };
    let manifest = read_json(&project.join(&path));
    let lacks_script = manifest.is_object() && manifest["scripts"].get(script).is_none();
    lacks_script.then(|| NeededFile { path, problem: format!("has no script `{script}`") })
}
