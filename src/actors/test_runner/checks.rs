//! The checks beside the tests: static ones and the data plane.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::GateRunner;
use crate::adapters::files;
use crate::adapters::process::{Ending, ignore_lines};
use crate::adapters::sandbox::SandboxAccess;
use crate::domain::change::{ChangeKind, FileDiff, is_manifest};
use crate::domain::checks::{self, CheckFinding, CheckInput};
use crate::domain::error::{Error, Result};
use crate::domain::gate::GateInput;
use crate::domain::managed::DATA_PLANE_CURRENT;
use crate::domain::spec::SpecLocation;
use crate::domain::suite::SuiteRun;
use crate::domain::test_source::Language;
use crate::domain::text::one_line;

const DATA_PLANE_TARGET: &str = "data-plane-target.yaml";

/// The text that a change is compared with, and the files that stay out of its commit.
#[derive(Clone, Copy)]
pub struct CheckContext<'a> {
    pub task_text: &'a str,
    pub spec_text: &'a str,
    pub left_out: &'a [PathBuf],
}

impl GateRunner {
    pub(super) async fn static_checks(
        &self,
        input: &GateInput<'_>,
        context: CheckContext<'_>,
        runs: &[SuiteRun],
    ) -> Result<Vec<CheckFinding>> {
        let is_code = |diff: &FileDiff| {
            Language::of(&diff.path) != Language::Other || is_manifest(&diff.path)
        };
        let has_code = input.diffs.iter().any(is_code);
        let (mut files, mut ignored, mut manifests) = (Vec::new(), Vec::new(), Vec::new());
        // No check asks where prose lies.
        let is_new =
            |diff: &FileDiff| diff.kind == ChangeKind::Added && !checks::is_prose(&diff.path);
        if has_code || input.diffs.iter().any(is_new) {
            files = self.checkout.files.files().await?;
        }
        if has_code {
            ignored = self.checkout.files.ignored().await?;
            let read = |path: &PathBuf| Some((path.clone(), self.read_text(path).ok()??));
            manifests = files.iter().filter(|path| is_manifest(path)).filter_map(read).collect();
        }
        let input = CheckInput {
            diffs: input.diffs,
            files: &files,
            ignored: &ignored,
            left_out: context.left_out,
            redactor: self.launcher.redactor(),
            manifests: &manifests,
            task_text: context.task_text,
            spec_text: context.spec_text,
            phase: input.expectations.phase,
            runs,
        };
        Ok(checks::run(&input, &self.settings.severity))
    }

    /// How the spec's data plane differs from its target, if it has one.
    pub(super) async fn data_plane(
        &self,
        spec: &SpecLocation,
        cancel: &CancellationToken,
    ) -> Result<Vec<String>> {
        let folder = self.checkout.join(spec.tasks_file.parent().unwrap_or(Path::new("")));
        let Some(target) = self.read_text(&folder.join(DATA_PLANE_TARGET))? else {
            return Ok(Vec::new());
        };
        let (current, argv) = (folder.join(DATA_PLANE_CURRENT), &self.settings.data_plane_command);
        let mut differences = Vec::new();
        if !argv.is_empty() {
            let access = SandboxAccess {
                project: self.checkout.path().to_owned(),
                writable: vec![if current.exists() { current.clone() } else { folder }],
                network: true,
                ..SandboxAccess::default()
            };
            let problem = match self.run_command(argv, &access, cancel, &mut ignore_lines).await {
                Ok(finished) if finished.ending == Ending::Cancelled => {
                    return Err(Error::cancelled());
                }
                Ok(finished) if finished.ending.is_success() => None,
                Ok(finished) => {
                    Some(format!("{}: {}", finished.ending, one_line(&finished.stderr, 200)))
                }
                Err(cause) => Some(cause.to_string()),
            };
            differences.extend(problem.map(|cause| format!("it could not be refreshed ({cause})")));
        }
        match self.read_text(&current)? {
            Some(current) => differences.extend(checks::data_plane(&target, &current)),
            None => differences.push(format!("{DATA_PLANE_CURRENT} is missing")),
        }
        Ok(differences.iter().map(|it| format!("The data plane of {}: {it}", spec.name)).collect())
    }

    pub(super) fn read_text(&self, path: &Path) -> Result<Option<String>> {
        let bytes = files::read(&self.checkout.join(path))?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }
}
