//! The names and order of the execution log's files.
//!
//! A run writes to `execution-STAMP.log`. Rotation renames that file to the next free number, so
//! `.log.1` is the oldest part. The rename is atomic, so a crash or a reader sees no partial state.

use std::fmt;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use jiff::{Timestamp, civil::DateTime, tz::Offset};

use crate::adapters::files::{if_present, open_regular};

/// A time in a file's name, to the millisecond.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileTimestamp(i64);

impl FileTimestamp {
    const FORMAT: &str = "%Y-%m-%dT%H-%M-%S%.3fZ";

    /// `time`, or just after `previous` if that is later, so that names stay ordered if the clock
    /// is set back.
    pub fn after(previous: Option<Self>, time: Timestamp) -> Self {
        Self(time.as_millisecond().max(previous.map_or(0, |previous| previous.0 + 1)))
    }

    /// Splits `text` into its leading timestamp and the remainder.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        let (stamp, rest) = text.split_at(text.find('Z')? + 1);
        let time = DateTime::strptime(Self::FORMAT, stamp).ok()?;
        let parsed = Self(Offset::UTC.to_timestamp(time).ok()?.as_millisecond());
        (parsed.to_string() == stamp).then_some((parsed, rest))
    }
}

impl fmt::Display for FileTimestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX).strftime(Self::FORMAT).fmt(f)
    }
}

/// One file of the log. The live file has the number that rotation will give it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogPart {
    pub run: FileTimestamp,
    pub number: u32,
}

impl LogPart {
    pub fn first_of(run: FileTimestamp) -> Self {
        Self { run, number: 1 }
    }

    pub fn next(self) -> Self {
        Self { number: self.number.saturating_add(1), ..self }
    }

    pub fn live_path(self, dir: &Path) -> PathBuf {
        dir.join(format!("execution-{}.log", self.run))
    }

    pub fn rotated_path(self, dir: &Path) -> PathBuf {
        dir.join(format!("execution-{}.log.{}", self.run, self.number))
    }

    /// Opens this part under the name that it has now.
    pub fn open(self, dir: &Path) -> io::Result<Option<File>> {
        // The order matters: if the part is still not rotated afterwards, the live file was this
        // part.
        let live = if_present(open_regular(&self.live_path(dir)))?;
        Ok(if_present(open_regular(&self.rotated_path(dir)))?.or(live))
    }
}

/// The log's files in `dir`, oldest first.
pub fn list(dir: &Path) -> io::Result<Vec<(LogPart, PathBuf)>> {
    const LIVE: u32 = u32::MAX;
    let part_named = |name: &str| {
        let (run, rest) = FileTimestamp::split(name.strip_prefix("execution-")?)?;
        let number =
            if rest == ".log" { LIVE } else { rest.strip_prefix(".log.")?.parse().ok()? };
        Some(LogPart { run, number })
    };
    let mut parts = Vec::new();
    for entry in if_present(fs::read_dir(dir))?.into_iter().flatten() {
        let entry = entry?;
        parts.extend(
            entry.file_name().to_str().and_then(part_named).map(|part| (part, entry.path())),
        );
    }
    parts.sort();

    let mut previous: Option<LogPart> = None;
    for (part, _) in &mut parts {
        if part.number == LIVE {
            let rotated = previous.filter(|previous| previous.run == part.run);
            *part = rotated.map_or(LogPart::first_of(part.run), LogPart::next);
        }
        previous = Some(*part);
    }
    Ok(parts)
}
