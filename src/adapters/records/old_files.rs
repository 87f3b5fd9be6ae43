//! Removes logs, transcripts and backups that are too old to be of use.

use std::fs;
use std::time::Duration;

use ignore::{DirEntry, WalkBuilder};

use crate::adapters::layout::Layout;

const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Returns how many it removed. Evidence and set-aside work are never among them.
pub fn remove_old_files(layout: &Layout) -> usize {
    let is_old = |entry: &DirEntry| {
        let found = entry.metadata().ok().filter(|found| found.is_file());
        found
            .and_then(|found| found.modified().ok()?.elapsed().ok())
            .is_some_and(|age| age > MAX_AGE)
    };
    let mut walk = WalkBuilder::new(layout.logs_dir());
    walk.add(layout.state_dir().join("backups")).standard_filters(false).hidden(true);
    walk.build().flatten().filter(is_old).filter(|it| fs::remove_file(it.path()).is_ok()).count()
}
