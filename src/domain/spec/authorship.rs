//! Tracks which lines of a spec an agent wrote, since those cannot be quoted as a warrant.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::line::{SpecLine, lines};
use super::normalise;
use super::source::SpecSource;
use super::words::CLARIFICATION;

/// Beyond this many agent-written lines, the whole spec counts as agent-written.
const MAX_LINES: usize = 4096;
/// Beyond this many specs, the least recently written are dropped.
const MAX_SPECS: usize = 64;

/// Who wrote a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Person,
    Agent,
}

/// The lines that agents wrote, as digests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authorship {
    version: u32,
    specs: Vec<AgentLines>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct AgentLines {
    tasks_file: PathBuf,
    digests: BTreeSet<u64>,
    has_overflowed: bool,
}

impl Default for Authorship {
    fn default() -> Self {
        Self { version: 1, specs: Vec::new() }
    }
}

impl Authorship {
    /// The text of `source` without any line that an agent wrote.
    pub fn user_text(&self, source: &SpecSource) -> String {
        let known = self.specs.iter().find(|it| it.tasks_file == source.location.tasks_file);
        let is_agents = |line: &SpecLine<'_>| {
            line.content().starts_with(CLARIFICATION)
                || known.is_some_and(|it| {
                    it.has_overflowed || it.digests.contains(&digest(&normalise::of_line(line)))
                })
        };
        let written = source.files().filter(|file| !source.trackers.contains(file));
        let kept = written.flat_map(|file| lines(&file.text)).filter(|it| !is_agents(it));
        kept.flat_map(|line| [line.text, "\n"]).collect()
    }

    /// Records as agent-written every line of `after` that is not the user's text in `before`.
    pub fn note(&mut self, before: &SpecSource, after: &SpecSource) {
        let old: BTreeSet<String> =
            before.files().flat_map(|it| normalise::of_lines(&it.text)).collect();
        let new = after.files().flat_map(|file| normalise::of_lines(&file.text));
        let new: Vec<String> = new.filter(|it| !old.contains(it)).take(MAX_LINES + 1).collect();
        // A user's paragraph that was only rewrapped is still the user's.
        let user_content: String = normalise::of_lines(&self.user_text(before)).collect();
        let digests: Vec<u64> =
            new.iter().filter(|it| !user_content.contains(*it)).map(|it| digest(it)).collect();
        if digests.is_empty() && new.len() <= MAX_LINES {
            return;
        }
        let mut record = self.take(after).unwrap_or_default();
        record.tasks_file.clone_from(&after.location.tasks_file);
        record.digests.extend(digests);
        record.has_overflowed |= new.len().max(record.digests.len()) > MAX_LINES;
        if record.has_overflowed {
            record.digests.clear();
        }
        self.specs.push(record);
        self.specs.drain(..self.specs.len().saturating_sub(MAX_SPECS));
    }

    /// Starts the record of a new spec, replacing that of any earlier spec with the same name.
    pub fn note_new(&mut self, source: &SpecSource, author: Author) {
        self.take(source);
        if author == Author::Agent {
            self.note(&SpecSource::default(), source);
        }
    }

    fn take(&mut self, source: &SpecSource) -> Option<AgentLines> {
        let at = self.specs.iter().position(|it| it.tasks_file == source.location.tasks_file)?;
        Some(self.specs.remove(at))
    }
}

fn digest(normalise: &str) -> u64 {
    Sha256::digest(normalise).iter().take(6).fold(0, |digest, byte| digest << 8 | u64::from(*byte))
}
