//! What cargo prints while it builds, under `--message-format=json-render-diagnostics`.

use std::path::PathBuf;

use serde::Deserialize;

use crate::adapters::suites::reports::{OutputExcerpt, RunnerReport};
use crate::domain::suite::FaultKind;

const MAX_ERRORS: usize = 200;

#[derive(Debug, Clone, Deserialize)]
pub struct CargoTarget {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: PathBuf,
    #[serde(default)]
    pub doctest: bool,
}

#[derive(Debug, Clone, Deserialize)]
pub struct CargoProfile {
    pub test: bool,
}

/// A target that compiled.
#[derive(Debug, Clone, Deserialize)]
pub struct CargoArtifact {
    pub package_id: String,
    pub target: CargoTarget,
    pub profile: CargoProfile,
    pub executable: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum CargoMessage {
    CompilerArtifact(CargoArtifact),
    BuildFinished { success: bool },
}

#[derive(Default)]
pub struct CargoBuild {
    /// Those of local packages only.
    pub artifacts: Vec<CargoArtifact>,
    /// None when cargo stopped before it built anything, as for a bad manifest.
    pub succeeded: Option<bool>,
    errors: Vec<OutputExcerpt>,
    is_in_error: bool,
}

impl CargoBuild {
    /// Whether the lines that follow come from tests.
    pub(super) fn is_finished(&self) -> bool {
        self.succeeded == Some(true)
    }

    pub(super) fn line(&mut self, line: &str) {
        if line.starts_with("{\"reason\"") {
            match serde_json::from_str(line) {
                Ok(CargoMessage::CompilerArtifact(built)) if built.package_id.contains("path+") => {
                    self.artifacts.push(built);
                }
                Ok(CargoMessage::BuildFinished { success }) => self.succeeded = Some(success),
                _ => {}
            }
            return;
        }
        if line.starts_with("error") {
            self.is_in_error =
                !line.starts_with("error: could not compile") && self.errors.len() < MAX_ERRORS;
            self.errors.extend(self.is_in_error.then(OutputExcerpt::default));
        } else if ["warning", "   Compiling ", "For more information"]
            .iter()
            .any(|it| line.starts_with(it))
        {
            self.is_in_error = false;
        }
        if let Some(error) = self.errors.last_mut().filter(|_| self.is_in_error) {
            error.push_line(line);
        }
    }

    /// One fault for each file with errors. Paths are from the workspace's root.
    pub(super) fn errors(&self) -> RunnerReport {
        let mut by_file: Vec<(Option<PathBuf>, String)> = Vec::new();
        for text in self.errors.iter().filter(|_| !self.is_finished()).map(OutputExcerpt::text) {
            let place = text.lines().find_map(|line| line.trim_start().strip_prefix("--> "));
            let file = place.and_then(|place| place.rsplitn(3, ':').last()).map(PathBuf::from);
            match by_file.iter_mut().find(|(known, _)| *known == file) {
                // A library is compiled twice, with and without its tests.
                Some((_, known)) if known.contains(text.trim()) => {}
                Some((_, known)) => known.push_str(&text),
                None => by_file.push((file, text)),
            }
        }
        let mut report = RunnerReport::default();
        for (file, text) in by_file {
            report.fault(FaultKind::Build, file, &text);
        }
        report
    }
}
