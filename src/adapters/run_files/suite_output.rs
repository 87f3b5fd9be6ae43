//! The tracked files that the suite itself has rewritten. They are no uncommitted work of anyone's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::adapters::state_dir::StateDir;
use crate::domain::error::Result;

const OUTPUT_FILE: &str = "suite-output.json";
const MAX_FILES: usize = 5_000;

/// Each file's absolute path, with its size and time as the suite left it.
pub struct SuiteOutput(BTreeMap<PathBuf, (u64, SystemTime)>);

impl SuiteOutput {
    pub fn read(state: &StateDir) -> Result<Self> {
        Ok(Self(state.peek_json(OUTPUT_FILE)?.found().unwrap_or_default()))
    }

    /// Notes `files` as they are now.
    pub fn record(state: &StateDir, files: Vec<PathBuf>) -> Result<()> {
        let Self(mut known) = Self::read(state)?;
        known.retain(|file, seen| size_and_time(file) == Some(*seen));
        let files = files.into_iter().filter(|file| file.to_str().is_some());
        let room = MAX_FILES.saturating_sub(known.len());
        known.extend(files.filter_map(|file| size_and_time(&file).map(|it| (file, it))).take(room));
        state.write_json(OUTPUT_FILE, &known)
    }

    /// Whether the file is still as the suite left it.
    pub fn contains(&self, file: &Path) -> bool {
        self.0.get(file).is_some_and(|seen| size_and_time(file) == Some(*seen))
    }
}

fn size_and_time(file: &Path) -> Option<(u64, SystemTime)> {
    let found = file.symlink_metadata().ok()?;
    Some((found.len(), found.modified().ok().filter(|time| *time >= SystemTime::UNIX_EPOCH)?))
}
