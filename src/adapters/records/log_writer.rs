//! Appends to the execution log, rotates it and keeps it bounded.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;

use super::log_files::{self, FileTimestamp, LogPart};
use crate::adapters::files;
use crate::adapters::layout::Layout;
use crate::domain::error::{Error, Result};
use crate::domain::log::{LogEntry, LogType};
use crate::domain::secrets::Redactor;
use crate::domain::text::{head_and_tail, plain};

/// The maximum length of a line, which bounds a reader's memory.
pub const MAX_LINE_BYTES: usize = 256 * 1024;
/// Small enough that three such texts fit in a line, however JSON escapes them.
const MAX_TEXT_BYTES: usize = MAX_LINE_BYTES / 16;

#[derive(Debug, Clone, Copy)]
pub struct LogLimits {
    pub file_bytes: u64,
    pub total_bytes: u64,
    pub files: usize,
}

impl Default for LogLimits {
    fn default() -> Self {
        Self { file_bytes: 10_000_000, total_bytes: 100_000_000, files: 200 }
    }
}

/// The only writer of the log. It keeps no file open and does not sync, since recovery reads the
/// state file and not the log.
#[derive(Debug)]
pub struct LogWriter {
    dir: PathBuf,
    redactor: Redactor,
    pub(super) limits: LogLimits,
    current: Option<LogPart>,
}

impl LogWriter {
    pub fn new(layout: &Layout, redactor: Redactor) -> Self {
        Self { dir: layout.logs_dir(), redactor, limits: LogLimits::default(), current: None }
    }

    /// Appends an entry. The start of a run opens a new file, and other entries go to the newest
    /// one.
    pub fn append(&mut self, entry: &LogEntry) -> Result<()> {
        let line = self.encode(entry.clone())?;
        let part = match self.part_to_continue()? {
            Some(part) if entry.event_type != LogType::ExecutionStarted => {
                self.rotate_if_full(part, line.len() as u64)?
            }
            _ => self.new_run(entry.timestamp)?,
        };
        self.current = Some(part);
        let path = part.live_path(&self.dir);
        files::retrying("write", &path, || append_line(&path, &line))
    }

    fn encode(&self, mut entry: LogEntry) -> Result<Vec<u8>> {
        let to_line = |entry: &LogEntry| {
            serde_json::to_vec(entry)
                .map_err(|cause| Error::unexpected("encode a log entry", cause))
        };
        entry.message =
            head_and_tail(&self.redactor.redact(&plain(&entry.message)), MAX_TEXT_BYTES);
        self.redactor.redact_json(&mut entry.context);
        let mut line = to_line(&entry)?;
        if line.len() >= MAX_LINE_BYTES {
            entry.context =
                json!({ "cut": head_and_tail(&entry.context.to_string(), MAX_TEXT_BYTES) });
            line = to_line(&entry)?;
        }
        line.push(b'\n');
        Ok(line)
    }

    /// None if there is no log yet, or its file was deleted.
    fn part_to_continue(&mut self) -> Result<Option<LogPart>> {
        if self.current.is_none() {
            self.current = self.list()?.pop().map(|(part, _)| part);
        }
        Ok(self.current.filter(|part| part.live_path(&self.dir).exists()))
    }

    fn rotate_if_full(&self, part: LogPart, bytes: u64) -> Result<LogPart> {
        let live = part.live_path(&self.dir);
        // Count the line feed that a truncated last line needs.
        if size_of_file(&live) + 1 + bytes <= self.limits.file_bytes {
            return Ok(part);
        }
        files::retrying("rotate", &live, || fs::rename(&live, part.rotated_path(&self.dir)))?;
        self.remove_old_files()?;
        Ok(part.next())
    }

    fn new_run(&self, time: Timestamp) -> Result<LogPart> {
        files::ignored_dir(&self.dir)?;
        self.remove_old_files()?;
        Ok(LogPart::first_of(FileTimestamp::after(self.current.map(|part| part.run), time)))
    }

    fn remove_old_files(&self) -> Result<()> {
        let mut total = self.limits.file_bytes;
        for (newer, (_, path)) in self.list()?.iter().rev().enumerate() {
            total += size_of_file(path);
            if total > self.limits.total_bytes || newer + 1 >= self.limits.files {
                // One that cannot be removed is tried again with the next file.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    fn list(&self) -> Result<Vec<(LogPart, PathBuf)>> {
        files::retrying("read", &self.dir, || log_files::list(&self.dir))
    }
}

pub(super) fn size_of_file(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

/// Appends a line, starting a new one if a crash truncated the last. A failed write is rolled back.
fn append_line(path: &Path, line: &[u8]) -> io::Result<()> {
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    let length = file.metadata()?.len();
    let mut last = [b'\n'];
    if let Some(offset) = length.checked_sub(1) {
        file.read_exact_at(&mut last, offset)?;
    }
    let separator: &[u8] = if last == [b'\n'] { b"" } else { b"\n" };
    file.write_all(&[separator, line].concat()).inspect_err(|_| drop(file.set_len(length)))
}
