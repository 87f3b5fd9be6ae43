//! Regroups chunks of bytes into whole lines of text, of bounded length.

use std::io::BufRead;

/// How much of each end of an overlong line is kept.
const KEPT_END_BYTES: usize = 16 << 10;
/// A word of up to this length is dropped at a cut, since the redactor misses half a secret.
const MAX_WORD_BYTES: usize = 512;

/// Buffers the current incomplete line.
pub struct LineBuffer {
    max_line: usize,
    partial: Vec<u8>,
    /// The bytes that were dropped from the middle of `partial`.
    cut: usize,
}

impl LineBuffer {
    pub fn new(max_line: usize) -> Self {
        Self { max_line: max_line.max(4 * KEPT_END_BYTES), partial: Vec::new(), cut: 0 }
    }

    /// Calls `emit` with runs of whole lines.
    pub fn push(&mut self, chunk: &[u8], emit: &mut dyn FnMut(&str)) {
        let mut rest = chunk;
        if !self.partial.is_empty() || !chunk.contains(&b'\n') {
            let _ = rest.read_until(b'\n', &mut self.partial);
            if self.partial.len() > self.max_line || self.cut > 0 {
                self.cut_middle();
            }
            if self.partial.ends_with(b"\n") {
                self.flush(emit);
            }
        }
        let whole = rest.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let (lines, partial) = rest.split_at(whole);
        if !lines.is_empty() {
            emit_lossy(lines, emit);
        }
        self.partial.extend_from_slice(partial);
    }

    /// Calls `emit` with the buffered line, if any.
    pub fn flush(&mut self, emit: &mut dyn FnMut(&str)) {
        // Replacing bytes that are not UTF-8 can triple the size.
        if self.partial.len() > self.max_line / 3 && str::from_utf8(&self.partial).is_err() {
            self.cut_middle();
        }
        let mut line = std::mem::take(&mut self.partial);
        if self.cut > 0 {
            let (head, tail) = line.split_at(KEPT_END_BYTES);
            let start = KEPT_END_BYTES - word_length(head.iter().rev());
            let end = KEPT_END_BYTES + word_length(tail.iter());
            let cut = std::mem::take(&mut self.cut) + end - start;
            line.splice(start..end, format!(" [{cut} bytes cut] ").into_bytes());
        }
        if !line.is_empty() {
            emit_lossy(&line, emit);
        }
    }

    fn cut_middle(&mut self) {
        let tail_start = self.partial.len().saturating_sub(KEPT_END_BYTES);
        if tail_start > KEPT_END_BYTES {
            self.cut += self.partial.drain(KEPT_END_BYTES..tail_start).len();
        }
    }
}

fn word_length<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    bytes.take(MAX_WORD_BYTES).take_while(|byte| !byte.is_ascii_whitespace()).count()
}

/// Checking for valid text first is several times faster than the lossy conversion.
fn emit_lossy(bytes: &[u8], emit: &mut dyn FnMut(&str)) {
    match str::from_utf8(bytes) {
        Ok(text) => emit(text),
        Err(_) => emit(&String::from_utf8_lossy(bytes)),
    }
}
