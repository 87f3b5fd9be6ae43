//! Reads the execution log from disk, in order, while it may be written and rotated.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::time::Duration;

use super::log_files::{self, LogPart};
use super::log_writer::MAX_LINE_BYTES;
use crate::adapters::layout::Layout;
use crate::domain::error::{Error, Result};
use crate::domain::log::{LogEntry, LogQuery};

/// The size limit of a query result, which must fit in memory and in one line on the socket.
pub(super) const MAX_QUERY_BYTES: usize = 2 * 1024 * 1024;
const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

/// The latest entries that match, oldest first: at most the query's limit, and 2 MiB.
pub fn query(layout: &Layout, query: &LogQuery) -> Result<Vec<LogEntry>> {
    LogReader::new(layout, query).latest()
}

/// Every entry that matches, oldest first, one at a time and whatever the query's limit.
pub fn entries(
    layout: &Layout,
    query: &LogQuery,
) -> impl Iterator<Item = Result<LogEntry>> + use<> {
    let mut reader = LogReader::new(layout, query);
    std::iter::from_fn(move || reader.next_match().transpose())
}

/// Yields matching entries as they are written, across rotations and runs.
#[derive(Debug)]
pub struct LogFollower {
    reader: LogReader,
    backlog: VecDeque<LogEntry>,
}

impl LogFollower {
    /// Starts with what [`query`] would give.
    pub fn new(layout: &Layout, query: &LogQuery) -> Result<Self> {
        let mut reader = LogReader::new(layout, query);
        Ok(Self { backlog: reader.latest()?.into(), reader })
    }

    /// Waits for the next entry. Cancel-safe.
    pub async fn next(&mut self) -> Result<LogEntry> {
        if let Some(entry) = self.backlog.pop_front() {
            return Ok(entry);
        }
        loop {
            match self.reader.next_match()? {
                Some(entry) => return Ok(entry),
                None => tokio::time::sleep(FOLLOW_INTERVAL).await,
            }
        }
    }
}

#[derive(Debug)]
struct LogReader {
    dir: PathBuf,
    query: LogQuery,
    current: Option<(LogPart, BufReader<File>)>,
    /// Later files. Once one exists, the current one gets no more lines.
    later_parts: VecDeque<LogPart>,
    /// The line being read, which may still be incomplete.
    partial: Vec<u8>,
}

impl LogReader {
    fn new(layout: &Layout, query: &LogQuery) -> Self {
        Self {
            dir: layout.logs_dir(),
            query: query.clone(),
            current: None,
            later_parts: VecDeque::new(),
            partial: Vec::new(),
        }
    }

    /// Reads the latest matches. It buffers lines, which use far less memory than parsed entries.
    fn latest(&mut self) -> Result<Vec<LogEntry>> {
        let (mut lines, mut bytes) = (VecDeque::new(), 0);
        while let Some(line) = self.next_line()? {
            if self.parse_match(&line).is_some() {
                bytes += line.len();
                lines.push_back(line);
            }
            while bytes > MAX_QUERY_BYTES
                || self.query.limit.is_some_and(|limit| lines.len() > limit)
            {
                bytes -= lines.pop_front().map_or(0, |line| line.len());
            }
        }
        Ok(lines.into_iter().filter_map(|line| self.parse_match(&line)).collect())
    }

    fn next_match(&mut self) -> Result<Option<LogEntry>> {
        while let Some(line) = self.next_line()? {
            if let Some(entry) = self.parse_match(&line) {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Parses a line if it matches. A truncated or invalid line never does.
    fn parse_match(&self, line: &[u8]) -> Option<LogEntry> {
        let LogQuery { task, event_type, since, until, limit: _ } = &self.query;
        serde_json::from_slice(line).ok().filter(|entry: &LogEntry| {
            (task.is_none() || *task == entry.task_id)
                && event_type.is_none_or(|wanted| wanted == entry.event_type)
                && since.is_none_or(|since| since <= entry.timestamp)
                && until.is_none_or(|until| entry.timestamp <= until)
        })
    }

    /// Returns `None` at the current end of the log. A later call continues from there.
    fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        self.read_line().map_err(|cause| Error::io("read", &self.dir, cause))
    }

    fn read_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            if let Some((_, file)) = &mut self.current {
                let room = MAX_LINE_BYTES - self.partial.len();
                file.by_ref().take(room as u64).read_until(b'\n', &mut self.partial)?;
                if self.partial.ends_with(b"\n") || self.partial.len() == MAX_LINE_BYTES {
                    return Ok(Some(std::mem::take(&mut self.partial)));
                }
            }
            match self.later_parts.pop_front() {
                Some(part) => {
                    if let Some(file) = part.open(&self.dir)? {
                        self.current = Some((part, BufReader::new(file)));
                        self.partial.clear();
                    } else if self.later_parts.is_empty() {
                        return Ok(None);
                    }
                }
                // The loop then reads the current file once more, for what was written meanwhile.
                None => {
                    let here = self.current.as_ref().map(|(part, _)| *part);
                    let parts = log_files::list(&self.dir)?.into_iter().map(|(part, _)| part);
                    self.later_parts = parts.filter(|&part| Some(part) > here).collect();
                    if self.later_parts.is_empty() {
                        return Ok(None);
                    }
                }
            }
        }
    }
}
