//! The git commands that an agent ran, from the trace that git itself writes.
//!
//! An agent and a person share the checkout, so only this tells whose doing a switch or a reset is.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::adapters::files;
use crate::domain::branch::Head;

const MAX_TRACE_BYTES: u64 = 256 << 20;

/// The commands that ran in one working tree.
#[derive(Debug, Default)]
pub struct GitTrace(Vec<TracedCommand>);

#[derive(Debug, Default)]
struct TracedCommand {
    name: String,
    arguments: Vec<String>,
    working_tree: PathBuf,
}

/// One line of git's `trace2` event format.
#[derive(Deserialize)]
struct TraceEvent {
    sid: String,
    #[serde(flatten)]
    kind: TraceEventKind,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum TraceEventKind {
    Start { argv: Vec<String> },
    DefRepo { worktree: PathBuf },
    CmdName { name: String },
}

impl GitTrace {
    /// The variables that make git write its trace to `file`.
    pub fn variables(file: &Path) -> [(OsString, OsString); 3] {
        [
            ("GIT_TRACE2_EVENT".into(), file.into()),
            ("GIT_TRACE2_EVENT_BRIEF".into(), "1".into()),
            ("GIT_TRACE2_EVENT_NESTING".into(), "1".into()),
        ]
    }

    /// Reads `file`, and keeps what ran in the working tree at `top`. Tests run git elsewhere too.
    pub fn read(file: &Path, top: &Path) -> Self {
        let Ok(file) = files::open_regular(file) else { return Self::default() };
        let lines = BufReader::new(file.take(MAX_TRACE_BYTES)).split(b'\n').map_while(Result::ok);
        let mut commands: HashMap<String, TracedCommand> = HashMap::new();
        for TraceEvent { sid, kind } in lines.filter_map(|line| serde_json::from_slice(&line).ok())
        {
            let command = commands.entry(sid).or_default();
            match kind {
                TraceEventKind::Start { argv } => command.arguments = argv,
                TraceEventKind::CmdName { name } => command.name = name,
                // Later ones are its submodules.
                TraceEventKind::DefRepo { .. } if command.working_tree.is_absolute() => {}
                TraceEventKind::DefRepo { worktree } => command.working_tree = worktree,
            }
        }
        Self(commands.into_values().filter(|command| command.working_tree == top).collect())
    }

    /// Whether a command could have left the checkout on `head`.
    pub fn switched_to(&self, head: &Head) -> bool {
        let switches =
            ["checkout", "switch", "symbolic-ref", "branch", "stash", "rebase", "bisect"];
        let mut commands = self.named(&switches);
        match head {
            Head::Detached => commands.any(|it| !["branch", "stash"].contains(&&*it.name)),
            Head::Branch(branch) => commands.flat_map(|it| &it.arguments).any(|word| {
                word.ends_with(&branch.to_string()) || word == "-" || word.starts_with("@{-")
            }),
        }
    }

    /// How many commands could each have added a commit to the branch, or moved it back.
    pub fn branch_moves(&self) -> usize {
        self.named(&["commit", "reset", "revert", "cherry-pick"]).count()
    }

    /// Whether a command could have thrown uncommitted work away.
    pub fn discards_work(&self) -> bool {
        self.0.iter().any(|command| match &*command.name {
            "clean" | "checkout" | "switch" | "restore" | "checkout-index" => true,
            "reset" => command.has(&["--hard", "--merge"]),
            "stash" => !command.has(&["list", "show"]),
            _ => false,
        })
    }

    /// Whether a command could have changed the user's stash, and not just a worktree's own.
    pub fn changes_stash(&self) -> bool {
        self.named(&["stash"]).any(|it| !it.has(&["list", "show", "specorch.stash=own"]))
    }

    fn named(&self, names: &[&str]) -> impl Iterator<Item = &TracedCommand> {
        self.0.iter().filter(|command| names.contains(&&*command.name))
    }
}

impl TracedCommand {
    fn has(&self, words: &[&str]) -> bool {
        self.arguments.iter().any(|word| words.contains(&word.as_str()))
    }
}
