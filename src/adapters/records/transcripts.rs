//! Allocates the files for the output of agents and suites, and removes the oldest.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;

use super::log_files::FileTimestamp;
use super::log_writer::size_of_file;
use crate::adapters::files;
use crate::adapters::layout::Layout;
use crate::domain::error::Result;

pub(super) const MAX_FILES: usize = 3_000;
pub(super) const MAX_BYTES: u64 = 200_000_000;
/// How many of the newest files may still be in use. They are measured again and never removed.
const IN_USE: usize = 4;
/// One lane's call may last while the others begin many more.
const MAY_GROW: usize = 128;
const MAX_LABEL_CHARS: usize = 60;
const PREFIX: &str = "transcript-";

/// Clones share one list, which is read from the folder once.
#[derive(Debug, Clone)]
pub struct Transcripts {
    dir: PathBuf,
    known: Arc<Mutex<Option<VecDeque<TranscriptFile>>>>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct TranscriptFile {
    stamp: FileTimestamp,
    path: PathBuf,
    bytes: u64,
}

impl Transcripts {
    pub fn new(layout: Layout) -> Self {
        Self { dir: layout.logs_dir(), known: Arc::default() }
    }

    /// A new path in a folder that exists. `label` says what it is for, as in `2.1-implement`.
    pub fn path(&self, label: &str) -> Result<PathBuf> {
        files::ignored_dir(&self.dir)?;
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let known = known.get_or_insert_with(|| scan(&self.dir));
        remove_oldest(known);

        let stamp = FileTimestamp::after(known.back().map(|latest| latest.stamp), Timestamp::now());
        let is_safe = |c: char| c.is_ascii_alphanumeric() || c == '.';
        let label: String =
            label.chars().take(MAX_LABEL_CHARS).map(|c| if is_safe(c) { c } else { '-' }).collect();
        let path = self.dir.join(format!("{PREFIX}{stamp}-{label}.txt"));
        known.push_back(TranscriptFile { stamp, path: path.clone(), bytes: 0 });
        Ok(path)
    }
}

/// Opens the transcript that a log entry names, unless it is gone. No other file is ever opened.
pub fn open_transcript(layout: &Layout, named: &Path) -> Option<fs::File> {
    let name = named.file_name()?.to_str().filter(|name| name.starts_with(PREFIX))?;
    let path = layout.logs_dir().join(name);
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    files::open_regular(&path).ok()
}

fn scan(dir: &Path) -> VecDeque<TranscriptFile> {
    let transcript = |entry: fs::DirEntry| {
        let (stamp, _) = FileTimestamp::split(entry.file_name().to_str()?.strip_prefix(PREFIX)?)?;
        Some(TranscriptFile { stamp, bytes: size_of_file(&entry.path()), path: entry.path() })
    };
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries.filter_map(transcript).collect();
    found.sort();
    found.into()
}

fn remove_oldest(known: &mut VecDeque<TranscriptFile>) {
    for transcript in known.iter_mut().rev().take(MAY_GROW) {
        transcript.bytes = size_of_file(&transcript.path);
    }
    let mut total: u64 = known.iter().map(|transcript| transcript.bytes).sum();
    while (known.len() >= MAX_FILES || (total > MAX_BYTES && known.len() > IN_USE))
        && let Some(oldest) = known.pop_front()
    {
        total -= oldest.bytes;
        // It may never have been written, or be gone already.
        let _ = fs::remove_file(oldest.path);
    }
}
