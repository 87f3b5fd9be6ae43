//! Finds the reports that one run has written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::{DirEntry, WalkBuilder};

use crate::domain::change::file_name;

/// The entries of `folder` that have this extension, in order.
pub fn in_folder(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
    paths.sort();
    paths
}

/// The `TEST-*.xml` files in a project, each with the time when it was written. Maven and Gradle
/// keep them among their build output, where those of earlier runs remain.
#[derive(Debug, Default)]
pub struct BuildReports(BTreeMap<PathBuf, SystemTime>);

impl BuildReports {
    pub fn find(dir: &Path) -> Self {
        let mut walk = WalkBuilder::new(dir);
        walk.standard_filters(false).hidden(true).filter_entry(may_hold_reports);
        let reports = walk.build().flatten().filter(|entry| {
            let name = file_name(entry.path());
            name.starts_with("TEST-") && name.ends_with(".xml")
        });
        let stamped = |entry: DirEntry| {
            let written = entry.metadata().ok()?.modified().ok()?;
            Some((entry.into_path(), written))
        };
        Self(reports.filter_map(stamped).collect())
    }

    /// The reports that are new or rewritten since `earlier`, in order.
    pub fn written_since(self, earlier: &Self) -> Vec<PathBuf> {
        let fresh = self.0.into_iter().filter(|(path, time)| earlier.0.get(path) != Some(time));
        fresh.map(|(path, _)| path).collect()
    }
}

/// A build copies the project's resources, which may be sample reports.
fn may_hold_reports(entry: &DirEntry) -> bool {
    let skipped = [
        "node_modules",
        "target/classes",
        "target/test-classes",
        "build/classes",
        "build/resources",
    ];
    !skipped.iter().any(|folder| entry.path().ends_with(folder))
}
