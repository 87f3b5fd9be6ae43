//! Reads our commits on the current branch, and the files as they had them.

use std::path::Path;

use super::{Git, KEY_TRAILER, records};
use crate::domain::error::Result;
use crate::domain::id::CommitId;
use crate::domain::report::CommitMessage;
use crate::domain::verification::CloneDepth;

/// Ten times the tasks that a spec may have.
const MAX_COMMITS: &str = "--max-count=100000";

impl Git {
    /// The commits that change this folder and have our key in their message, oldest first.
    pub fn own_commits(&self) -> Result<Vec<CommitMessage>> {
        if self.commit_of("HEAD")?.is_none() {
            return Ok(Vec::new());
        }
        let grep = format!("--grep={KEY_TRAILER}");
        let log = self.output(self.command_with(
            &["log.follow=false"],
            &[
                "log",
                MAX_COMMITS,
                "--reverse",
                "--full-history",
                "--no-show-signature",
                "--encoding=UTF-8",
                "-z",
                "--format=%H %B",
                "--fixed-strings",
                &grep,
                "HEAD",
                "--",
                ".",
            ],
        ))?;
        let parse = |entry: &[u8]| {
            let entry = String::from_utf8_lossy(entry);
            let (hash, text) = entry.split_once(' ')?;
            Some(CommitMessage { hash: hash.into(), text: text.to_owned() })
        };
        Ok(records(&log).filter_map(parse).collect())
    }

    pub fn depth(&self) -> Result<CloneDepth> {
        let is_shallow = self.text(&["rev-parse", "--is-shallow-repository"])? == "true";
        Ok(if is_shallow { CloneDepth::Shallow } else { CloneDepth::Full })
    }

    /// The text of a file in a commit; `None` if this clone has no such file or commit.
    pub fn text_at(&self, commit: &CommitId, file: &Path) -> Option<String> {
        let entry = format!("{commit}:./{}", file.display());
        let bytes = self
            .output(self.command(&["cat-file", "--filters", "--end-of-options", &entry]))
            .ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}
