//! The files that are not a task's to change: ours, and the protected ones.

use std::path::{Path, PathBuf};

use globset::GlobSet;

use super::change::{Change, ChangeKind};
use super::error::Result;
use super::risk::glob_set;
use super::settings::Settings;
use super::spec::{KIRO_SPECS, SpecSource};

/// The gate writes this file beside a spec's task list.
pub const DATA_PLANE_CURRENT: &str = "data-plane-current.yaml";

/// The files in a checkout that specorch itself writes. They are no part of a task's work,
/// and a change to them does not call for another run of the tests.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ManagedFiles {
    pub registry: PathBuf,
    pub data_plane: PathBuf,
    /// `DEVLOG.md` and the memory files.
    pub records: Vec<PathBuf>,
    spec: Vec<PathBuf>,
}

impl ManagedFiles {
    pub fn new(settings: &Settings, spec: &SpecSource) -> Self {
        let memory = &settings.memory;
        let memory = [&memory.devlog, &memory.insight_graph, &memory.rationales, &memory.telemetry];
        Self {
            registry: settings.gate.registry.clone(),
            data_plane: spec.location.tasks_file.with_file_name(DATA_PLANE_CURRENT),
            records: memory.map(Clone::clone).into(),
            spec: spec.paths().collect(),
        }
    }

    /// Whether `path` is one of these files, or anything else under `.kiro`.
    pub fn contains(&self, path: &Path) -> bool {
        path.starts_with(".kiro") || self.is_never_work(path) || self.is_record(path)
    }

    /// The spec, the registry and the data plane do not count as work even if an attempt changes
    /// them. A record does: a task may be about `DEVLOG.md`.
    pub fn is_never_work(&self, path: &Path) -> bool {
        path == self.registry || path == self.data_plane || self.is_spec(path)
    }

    pub fn is_spec(&self, path: &Path) -> bool {
        self.spec.iter().any(|it| it == path)
    }

    pub fn is_record(&self, path: &Path) -> bool {
        self.records.iter().any(|it| it == path)
    }
}

/// The paths that an attempt may not change.
#[derive(Debug, Clone)]
pub struct ProtectedPaths {
    files: Vec<PathBuf>,
    globs: GlobSet,
}

impl ProtectedPaths {
    pub fn new(files: Vec<PathBuf>, globs: &[String]) -> Result<Self> {
        Ok(Self { files, globs: glob_set(globs)? })
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.files.iter().any(|file| file == path)
            || path.ancestors().any(|it| self.globs.is_match(it))
    }
}

/// Whether the change creates part of a spec. A person may write the next spec, or have one sent
/// in, while this one runs.
pub fn is_new_spec(change: &Change) -> bool {
    matches!(change.kind, ChangeKind::Added | ChangeKind::FolderAdded)
        && change.path.starts_with(KIRO_SPECS)
}
