//! Turns output of any size into bounded lines, a head and a tail, and a transcript.

mod excerpt;
mod keys;
mod lines;
#[cfg(test)]
mod tests;
mod transcript;

use std::path::Path;

use self::excerpt::HeadAndTail;
use self::keys::PrivateKeyFilter;
use self::lines::LineBuffer;
use self::transcript::TranscriptWriter;
use super::spec::{Ending, Finished, Stream};
use crate::domain::secrets::Redactor;

/// Agents print a whole file or image as one line of JSON.
const MAX_STDOUT_LINE: usize = 8 << 20;
const MAX_STDERR_LINE: usize = 1 << 20;
/// The size of a stream's head, and of its tail.
const EXCERPT_HALF: usize = 128 << 10;

/// One or more whole lines. Only the last line of a stream may lack a line feed.
pub struct OutputBlock<'a> {
    pub stream: Stream,
    pub raw: &'a str,
    pub redacted: &'a str,
}

/// The captured part of one stream.
struct StreamCapture {
    lines: LineBuffer,
    keys: PrivateKeyFilter,
    excerpt: HeadAndTail,
}

impl StreamCapture {
    fn new(max_line: usize) -> Self {
        let (lines, excerpt) = (LineBuffer::new(max_line), HeadAndTail::new(EXCERPT_HALF));
        Self { lines, keys: PrivateKeyFilter::default(), excerpt }
    }
}

/// The captured output of one command.
pub struct Capture {
    redactor: Redactor,
    transcript: Option<TranscriptWriter>,
    stdout: StreamCapture,
    stderr: StreamCapture,
}

impl Capture {
    pub fn new(redactor: Redactor, transcript: Option<&Path>) -> Self {
        Self {
            redactor,
            transcript: transcript.and_then(TranscriptWriter::open),
            stdout: StreamCapture::new(MAX_STDOUT_LINE),
            stderr: StreamCapture::new(MAX_STDERR_LINE),
        }
    }

    /// Adds a chunk and emits the lines that it completes.
    pub fn push(&mut self, stream: Stream, chunk: &[u8], on_block: impl FnMut(OutputBlock)) {
        self.record(stream, on_block, |lines, emit| lines.push(chunk, emit));
    }

    /// Emits each stream's last line, if it had no line feed.
    pub fn flush(&mut self, mut on_block: impl FnMut(OutputBlock)) {
        for stream in [Stream::Stdout, Stream::Stderr] {
            self.record(stream, &mut on_block, |lines, emit| lines.flush(emit));
        }
    }

    pub fn finish(mut self, ending: Ending) -> Finished {
        self.flush(|_| {});
        let (stdout, stderr) = (self.stdout.excerpt.into_text(), self.stderr.excerpt.into_text());
        Finished { ending, stdout, stderr }
    }

    /// Redacts whole lines only, since a secret can straddle two chunks.
    fn record(
        &mut self,
        stream: Stream,
        mut on_block: impl FnMut(OutputBlock),
        feed: impl FnOnce(&mut LineBuffer, &mut dyn FnMut(&str)),
    ) {
        let StreamCapture { lines, keys, excerpt } = match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        };
        feed(lines, &mut |raw| {
            let redacted = self.redactor.redact(keys.skip_rest_of_key(raw));
            excerpt.push(&redacted);
            if let Some(transcript) = &mut self.transcript {
                transcript.push(&redacted);
            }
            on_block(OutputBlock { stream, raw, redacted: &redacted });
        });
    }
}
