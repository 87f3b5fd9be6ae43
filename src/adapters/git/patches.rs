//! The patch of each file that a commit or a working tree changes.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Git, failed};
use crate::adapters::files::TempFolder;
use crate::adapters::process::{Ending, ProcessSpec};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::CommitId;

const MAX_PATCH_MIB: usize = 64;
/// Plumbing commands with these give the same output whatever the user has configured.
const FORMAT: [&str; 6] = ["--raw", "-z", "--patch", "--find-renames", "--relative", "--no-color"];
const FILE_START: &str = "diff --git ";

/// Each path, relative to git's folder, with its patch.
pub type Patches = Vec<(PathBuf, String)>;

impl Git {
    pub fn patches_of(&self, commit: &CommitId) -> Result<Patches> {
        let (command, commit) =
            (["diff-tree", "-r", "--root", "--no-commit-id"], commit.to_string());
        self.read_patches(self.command(&[&command[..], &FORMAT, &[&commit]].concat()))
    }

    /// What differs from the last commit, with the untracked files for which `is_wanted` holds.
    /// They are added to a copy of the index, so that the real one is never locked.
    pub fn uncommitted_patches(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Patches> {
        let scratch = TempFolder::new("index")?;
        let (index, copy) =
            (self.text(&["rev-parse", "--git-path", "index"])?, scratch.path().join("index"));
        let index = self.root.join(index);
        fs::copy(&index, &copy).map_err(|cause| Error::io("read", &index, cause))?;
        let mut new = self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        // A folder here is a repository of its own.
        new.retain(|path| is_wanted(path) && !self.root.join(path).is_dir());
        if !new.is_empty() {
            let add = self.on_paths(&["add", "--intent-to-add"], &new);
            self.output(add.env("GIT_INDEX_FILE", &copy))?;
        }
        self.output(
            self.command(&["update-index", "-q", "--refresh"]).env("GIT_INDEX_FILE", &copy),
        )
        .ok();
        let diff = self.command(&[&["diff-index"][..], &FORMAT, &["HEAD"]].concat());
        self.read_patches(diff.env("GIT_INDEX_FILE", &copy))
    }

    fn read_patches(&self, command: ProcessSpec) -> Result<Patches> {
        let output = self.try_output(command, MAX_PATCH_MIB << 20)?;
        match output.ending {
            ending if ending.is_success() => Ok(parse(&output.stdout)),
            Ending::StoppedByReader => {
                let message = format!("the change is past the limit of {MAX_PATCH_MIB} MiB");
                Err(Error::new(ErrorCode::TooLarge, message, "Look at it with git."))
            }
            ending => Err(failed("diff", ending, &output.stderr)),
        }
    }
}

/// Git lists the files, each as a status and its paths, and then prints their patches in that order.
fn parse(mut output: &[u8]) -> Patches {
    let mut paths = Vec::new();
    while output.starts_with(b":") {
        let status = output.split(|byte| *byte == 0).next().unwrap_or_default();
        let is_move = matches!(status.rsplit(|byte| *byte == b' ').next(), Some([b'R' | b'C', ..]));
        let mut fields = output.splitn(if is_move { 4 } else { 3 }, |byte| *byte == 0);
        paths.extend(
            fields
                .nth(if is_move { 2 } else { 1 })
                .map(|path| String::from_utf8_lossy(path).into_owned().into()),
        );
        output = fields.next().unwrap_or_default();
    }
    let mut patches: Vec<String> = Vec::new();
    for line in String::from_utf8_lossy(output).trim_start_matches('\0').split_inclusive('\n') {
        match patches.last_mut() {
            // A file that becomes a link has two patches, with the same first line.
            Some(patch) if !line.starts_with(FILE_START) || patch.starts_with(line) => {
                patch.push_str(line)
            }
            _ => patches.push(line.to_owned()),
        }
    }
    paths.into_iter().zip(patches).collect()
}
