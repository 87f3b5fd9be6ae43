//! A file of a command's output, under a size cap.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::excerpt::Tail;

/// Output is written as it arrives up to this size. After that, only the tail is written, on drop.
pub const HEAD_BYTES: usize = 16 << 20;
pub const TAIL_BYTES: usize = 256 << 10;

/// Writes a transcript. Write errors are ignored, so that they never fail the command.
pub struct TranscriptWriter {
    file: File,
    room: usize,
    tail: Tail,
}

impl TranscriptWriter {
    pub fn open(path: &Path) -> Option<Self> {
        let warn = |cause: &io::Error| tracing::warn!("cannot write {}: {cause}", path.display());
        Self::try_open(path).inspect_err(warn).ok()
    }

    fn try_open(path: &Path) -> io::Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::options().create(true).append(true).mode(0o600).open(path)?;
        let length = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        Ok(Self { file, room: HEAD_BYTES.saturating_sub(length), tail: Tail::new(TAIL_BYTES) })
    }

    pub fn push(&mut self, text: &str) {
        let (head, rest) = text.split_at(text.floor_char_boundary(self.room));
        let is_whole = self.file.write_all(head.as_bytes()).is_ok() && rest.is_empty();
        self.room = if is_whole { self.room - head.len() } else { 0 };
        self.tail.push(rest);
    }
}

impl Drop for TranscriptWriter {
    fn drop(&mut self) {
        let _ = self.file.write_all(self.tail.take().as_bytes());
    }
}
