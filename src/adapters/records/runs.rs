//! Reads the execution log run by run. Each start of a run has files of its own.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use super::log_files::{self, LogPart};
use super::log_writer::LogLimits;
use crate::adapters::layout::Layout;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::log::LogEntry;
use crate::domain::text::one_line;
use crate::domain::timeline::{RunFold, RunStart, Timeline};

/// The runs that the log has.
pub struct LoggedRuns {
    dir: PathBuf,
    /// Each with its files. The one that was last started or resumed comes first.
    runs: Vec<(RunStart, Vec<LogPart>)>,
}

impl LoggedRuns {
    /// Reads only the first entry of each start.
    pub fn find(layout: &Layout) -> Result<Self> {
        let mut log = Self { dir: layout.logs_dir(), runs: Vec::new() };
        let parts = log_files::list(&log.dir).map_err(|cause| log.unreadable(cause))?;
        for files in parts.chunk_by(|(one, _), (next, _)| one.run == next.run) {
            let first = log.entries(files[0].0)?.next();
            let Some(start) = first.as_ref().and_then(RunStart::of) else { continue };
            let known = log.runs.extract_if(.., |(run, _)| run.id == start.id).next();
            let (start, mut parts) = known.unwrap_or((start, Vec::new()));
            parts.extend(files.iter().map(|(part, _)| *part));
            log.runs.insert(0, (start, parts));
        }
        Ok(log)
    }

    /// Only the runs of this spec.
    pub fn of_spec(mut self, name: &str) -> Self {
        self.runs.retain(|(run, _)| run.spec == name);
        self
    }

    /// The latest run, with those before it that make one sitting with it.
    pub fn latest(&self) -> Result<Timeline> {
        let mut timeline = Timeline::default();
        for run in &self.runs {
            let earlier = self.read(run)?;
            if !timeline.follows(&earlier) {
                break;
            }
            timeline.merge(earlier);
        }
        Ok(self.with_other_runs(timeline))
    }

    pub fn one(&self, id: &str) -> Result<Timeline> {
        let run = self.runs.iter().find(|(run, _)| run.id == id).ok_or_else(|| {
            let message = format!("the log has no run {}", one_line(id, 80));
            Error::new(ErrorCode::NotFound, message, "The latest timeline lists the runs.")
        })?;
        Ok(self.with_other_runs(self.read(run)?))
    }

    pub fn all(&self) -> Result<Timeline> {
        let mut timeline = Timeline::default();
        self.runs.iter().try_for_each(|run| self.read(run).map(|run| timeline.merge(run)))?;
        Ok(timeline)
    }

    fn with_other_runs(&self, mut timeline: Timeline) -> Timeline {
        let all = self.runs.iter().map(|(run, _)| run);
        let others = all.filter(|run| timeline.runs.iter().all(|it| it.start != **run));
        timeline.other_runs = others.cloned().collect();
        timeline.other_runs.sort_by_key(|run| run.started);
        timeline
    }

    fn read(&self, (start, parts): &(RunStart, Vec<LogPart>)) -> Result<Timeline> {
        let mut fold = RunFold::new(start.clone());
        for part in parts {
            self.entries(*part)?.for_each(|entry| fold.add(entry));
        }
        Ok(fold.finish())
    }

    /// A file that was removed meanwhile has none, and a torn line is none.
    fn entries(&self, part: LogPart) -> Result<impl Iterator<Item = LogEntry> + use<>> {
        let file = part.open(&self.dir).map_err(|cause| self.unreadable(cause))?;
        let lines =
            file.map(|it| BufReader::new(it.take(LogLimits::default().file_bytes)).split(b'\n'));
        let lines = lines.into_iter().flatten().map_while(io::Result::ok);
        Ok(lines.filter_map(|line| serde_json::from_slice(&line).ok()))
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        Error::io("read", &self.dir, cause)
    }
}
