//! Reads the project's source files, to see who uses a changed file and what tests may call.

use super::GateRunner;
use crate::adapters::{blocking, files};
use crate::domain::change::{ChangeKind, FileDiff};
use crate::domain::error::Result;
use crate::domain::test_source::{FileOwners, ProjectFile, is_source};

/// A larger file is generated or vendored.
const MAX_FILE_BYTES: u64 = 512 << 10;
const MAX_TOTAL_BYTES: usize = 64 << 20;

impl GateRunner {
    /// The files that may use others. None is needed if the change only adds data.
    pub(in super::super) async fn sources(&self, diffs: &[FileDiff]) -> Result<Vec<ProjectFile>> {
        if diffs.iter().all(|diff| diff.kind == ChangeKind::Added && !is_source(&diff.path)) {
            return Ok(Vec::new());
        }
        let mut paths = self.checkout.files.files().await?;
        paths.retain(|path| FileOwners::may_use_others(path));
        let root = self.checkout.path().to_owned();
        blocking(move || {
            let mut room = MAX_TOTAL_BYTES;
            let texts = paths.into_iter().filter_map(|path| {
                let file = root.join(&path);
                file.metadata().ok().filter(|found| found.len() <= MAX_FILE_BYTES)?;
                let text = String::from_utf8(files::read(&file).ok()??).ok()?;
                Some(ProjectFile { path, text: text.into() })
            });
            let within_bounds = texts.map_while(|file| {
                room = room.checked_sub(file.text.len())?;
                Some(file)
            });
            Ok(within_bounds.collect())
        })
        .await
    }
}
