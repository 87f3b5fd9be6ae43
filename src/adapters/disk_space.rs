//! Whether there is room to work.

use std::path::Path;

use crate::domain::error::{Error, ErrorCode, Result};

/// With less, not even the logs of one task are sure to fit.
const LEAST_BYTES: u64 = 32 << 20;
/// Builds and installs often take this much.
const COMFORTABLE_BYTES: u64 = 1 << 30;

/// The room on the disk that has `folder`, or would have it.
pub fn free_bytes(folder: &Path) -> Option<u64> {
    let found = folder.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    // Some network and FUSE file systems report no size at all.
    (found.f_blocks > 0).then(|| found.f_bavail.saturating_mul(found.f_frsize))
}

/// Fails if the disk of `folder` is as good as full, and warns if it may fill up.
pub fn check(folder: &Path) -> Result<Option<String>> {
    free_bytes(folder).map_or(Ok(None), |free| judge(folder, free))
}

fn judge(folder: &Path, free: u64) -> Result<Option<String>> {
    let fact = format!("the disk of {} has only {} MiB free", folder.display(), free >> 20);
    match free {
        ..LEAST_BYTES => {
            Err(Error::new(ErrorCode::Io, fact, "Free some disk space, then run again."))
        }
        LEAST_BYTES..COMFORTABLE_BYTES => Ok(Some(fact)),
        COMFORTABLE_BYTES.. => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_is_refused_and_a_tight_one_is_warned_of() {
        let with = |mebibytes: u64| judge(Path::new("/project"), mebibytes << 20);
        assert_eq!(with(5).unwrap_err().message, "the disk of /project has only 5 MiB free");
        assert!(with(500).unwrap().is_some_and(|warning| warning.contains("500 MiB")));
        assert_eq!(with(5_000), Ok(None));
    }
}
