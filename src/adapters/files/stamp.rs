//! Tells from metadata alone that a file has not changed.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

/// The kernel's file clock advances in ticks of up to 10 ms.
const FINE_TICK: Duration = Duration::from_millis(20);
/// Some file systems keep only whole seconds, or even ones.
const COARSE_TICK: Duration = Duration::from_secs(3);

/// A digest of a file's identity, size, mode and times. It includes the change time, which no
/// program can set. It means nothing outside this process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp(NonZeroU64);

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let mut hasher = DefaultHasher::new();
        // An array is hashed in one piece, which counts in a scan of many files.
        [metadata.ino(), metadata.len(), metadata.mode().into()].hash(&mut hasher);
        [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()]
            .hash(&mut hasher);
        Self(NonZeroU64::new(hasher.finish()).unwrap_or(NonZeroU64::MIN))
    }

    /// The stamp that vouches for content read after `now`, or `None` if the file changed so
    /// lately that another write could still get the same times.
    pub fn settled(metadata: &Metadata, now: SystemTime) -> Option<Self> {
        let tick = if metadata.ctime_nsec() == 0 { COARSE_TICK } else { FINE_TICK };
        let changed = Duration::new(
            metadata.ctime().try_into().ok()?,
            metadata.ctime_nsec().try_into().ok()?,
        );
        let now = now.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        (changed.saturating_add(tick) < now).then(|| Self::of(metadata))
    }
}
