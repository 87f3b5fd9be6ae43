//! Asks the `git` program. Every call here blocks, so it belongs on a blocking thread.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::ignores::{IGNORE_FILE, PathSet};
use super::store::lost;
use super::tree::{Blob, FileNode, FileTree, ObjectId};
use crate::adapters::process::{Ending, Guard, LaunchError, Launcher, Output, ProcessSpec};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::text::one_line;

const DEADLINE: Duration = Duration::from_secs(120);
const MAX_LISTING_BYTES: usize = 512 << 20;
const MAX_BATCH_BYTES: usize = 2 << 20;
/// Room for the line before a blob's content.
const BLOB_HEADER_BYTES: usize = 100;
const SUBMODULE_MODE: u32 = 0o160_000;
/// Set when we are called from a hook. They would point git away from what the project root says.
const INHERITED: [&str; 4] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"];

/// Runs git in the project root.
pub struct Git {
    pub launcher: Launcher,
    pub root: PathBuf,
    pub runtime: Handle,
}

impl Git {
    pub fn new(launcher: Launcher, root: &Path) -> Self {
        Self { launcher, root: root.to_owned(), runtime: Handle::current() }
    }

    pub fn command(&self, arguments: &[&str]) -> ProcessSpec {
        let spec = ProcessSpec::new(["git"].iter().chain(arguments), &self.root, DEADLINE);
        INHERITED.iter().fold(spec, ProcessSpec::unset)
    }

    /// Runs a command that starts no hook, whatever its exit code.
    pub fn try_output(&self, spec: ProcessSpec, max_bytes: usize) -> Result<Output> {
        let spec = spec.env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0");
        let (spec, never) = (spec.env("GIT_NO_REPLACE_OBJECTS", "1"), CancellationToken::new());
        let output = self.launcher.output(spec, max_bytes, Guard::GroupOnly, &never);
        self.runtime.block_on(output).map_err(not_started)
    }

    pub fn output(&self, spec: ProcessSpec) -> Result<Vec<u8>> {
        let action = spec.argv.get(1).map(|name| name.to_string_lossy().into_owned());
        let output = self.try_output(spec, MAX_LISTING_BYTES)?;
        match output.ending.is_success() {
            true => Ok(output.stdout),
            false => Err(failed(&action.unwrap_or_default(), output.ending, &output.stderr)),
        }
    }

    fn succeeds(&self, arguments: &[&str]) -> Result<bool> {
        Ok(self.try_output(self.command(arguments), MAX_BATCH_BYTES)?.ending.is_success())
    }
}

/// What the last commit holds of the project.
#[derive(Debug, Default)]
pub struct HeadListing {
    pub head: Option<String>,
    pub paths: PathSet,
    /// Sorted. Our own commits do not add to them: the pack has those contents.
    blobs: Vec<ObjectId>,
    /// Goes up whenever `blobs` is read again.
    pub number: u64,
}

impl HeadListing {
    pub fn has_blob(&self, id: ObjectId) -> bool {
        self.blobs.binary_search(&id).is_ok()
    }
}

/// The repository that holds the project, at its root or below.
pub struct Repository {
    pub git: Git,
    /// This working tree's own git folder.
    pub git_dir: PathBuf,
    /// The folder that all working trees share.
    pub common_dir: PathBuf,
    /// The way from the repository's root to the project's.
    pub prefix: PathBuf,
    /// Each with the way from its folder to the project root.
    outer_ignore_files: Vec<(PathBuf, PathBuf)>,
    pub(super) listing: HeadListing,
}

impl Repository {
    pub fn discover(git: Git) -> Result<Option<Self>> {
        let root =
            fs::canonicalize(&git.root).map_err(|cause| Error::io("open", &git.root, cause))?;
        if !root.ancestors().any(|folder| folder.join(".git").exists()) {
            return Ok(None);
        }
        let query = ["rev-parse", "--git-dir", "--git-common-dir", "--show-prefix"];
        let output = git.try_output(git.command(&query), MAX_BATCH_BYTES)?;
        if output.stderr.contains("not a git repository (or any") {
            return Ok(None);
        }
        let lines: Vec<&Path> = output.stdout.split(|byte| *byte == b'\n').map(as_path).collect();
        let (true, &[git_dir, common_dir, prefix, ..]) = (output.ending.is_success(), &lines[..])
        else {
            return Err(failed("rev-parse", output.ending, &output.stderr));
        };
        let (git_dir, common_dir) = (root.join(git_dir), root.join(common_dir));
        let prefix: PathBuf = prefix.iter().collect();
        // A repository that ignores the whole project, such as a home folder's, is not its own.
        if prefix != Path::new("") && git.succeeds(&["check-ignore", "--quiet", "."])? {
            return Ok(None);
        }
        let above = root.ancestors().skip(1).take(prefix.iter().count());
        let above = above.filter_map(|folder| {
            Some((folder.join(IGNORE_FILE), root.strip_prefix(folder).ok()?.to_owned()))
        });
        let configured = git.command(&["config", "--null", "--path", "core.excludesFile"]);
        let configured = git.try_output(configured, MAX_BATCH_BYTES)?.stdout;
        let personal = records(&configured).next().map(|path| root.join(as_path(path)));
        let personal = personal.or_else(|| default_excludes_file(&git.launcher));
        let general = [common_dir.join("info/exclude")].into_iter().chain(personal);
        let outer_ignore_files = above.chain(general.map(|path| (path, prefix.clone()))).collect();
        let listing = HeadListing::default();
        Ok(Some(Self { git, git_dir, common_dir, prefix, outer_ignore_files, listing }))
    }

    pub fn outer_ignore_files(&self) -> &[(PathBuf, PathBuf)] {
        &self.outer_ignore_files
    }

    pub fn listing(&self) -> &HeadListing {
        &self.listing
    }

    /// The current commit, read from git's files where that is simple, as it is after a commit.
    pub fn head(&self) -> Result<Option<String>> {
        let read = |path: PathBuf| Some(fs::read_to_string(path).ok()?.trim_end().to_owned());
        let from_files = read(self.git_dir.join("HEAD")).and_then(|head| {
            head.strip_prefix("ref: ")
                .map_or(Some(head.clone()), |name| read(self.common_dir.join(name)))
        });
        let is_hash =
            |text: &String| text.len() >= 40 && text.bytes().all(|b| b.is_ascii_hexdigit());
        if let Some(hash) = from_files.filter(is_hash) {
            return Ok(Some(hash));
        }
        let query = self.git.command(&["rev-parse", "--quiet", "--verify", "HEAD"]);
        let output = self.git.try_output(query, MAX_BATCH_BYTES)?;
        Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned()).filter(is_hash))
    }

    /// Reads the listing again if someone else has moved HEAD.
    pub fn refresh(&mut self) -> Result<()> {
        let head = self.head()?;
        if head == self.listing.head {
            return Ok(());
        }
        let listed = head.as_deref().map(|head| self.list(head)).transpose()?.unwrap_or_default();
        self.listing =
            HeadListing { head, number: self.listing.number + 1, ..HeadListing::default() };
        for (path, node) in parse_listing(&listed) {
            self.listing.paths.insert(path);
            self.listing.blobs.extend(node.as_blob().map(|blob| blob.id));
        }
        self.listing.blobs.sort_unstable();
        self.listing.blobs.shrink_to_fit();
        Ok(())
    }

    pub fn tree_of(&self, commit: ObjectId) -> Result<Arc<FileTree>> {
        Ok(FileTree::from_paths(parse_listing(&self.list(&commit.to_string())?).collect()))
    }

    /// Hands each blob of at most `limit` bytes to `take`, with few of them in memory at once.
    pub fn read_blobs(
        &self,
        ids: &[ObjectId],
        limit: u64,
        take: &mut dyn FnMut(ObjectId, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let max_bytes =
            if ids.len() > 1 { MAX_BATCH_BYTES } else { limit as usize + BLOB_HEADER_BYTES };
        let query = self.git.command(&["cat-file", "--batch"]).stdin(one_a_line(ids));
        let output = self.git.try_output(query, max_bytes)?;
        match output.ending {
            Ending::Exited(0) => {}
            Ending::StoppedByReader if ids.len() == 1 => return Ok(()),
            Ending::StoppedByReader => {
                drop(output);
                let mut halves = ids.chunks(ids.len().div_ceil(2));
                return halves.try_for_each(|half| self.read_blobs(half, limit, take));
            }
            ending => return Err(failed("cat-file", ending, &output.stderr)),
        }
        let mut rest = output.stdout.as_slice();
        for id in ids {
            let content;
            (content, rest) = split_blob(rest).ok_or_else(|| lost("a file's content"))?;
            if content.len() as u64 <= limit {
                take(*id, content)?;
            }
        }
        Ok(())
    }

    /// Those of `ids` that git does not have.
    pub fn missing(&self, mut ids: HashSet<ObjectId>) -> Result<HashSet<ObjectId>> {
        if !ids.is_empty() {
            let query = self.git.command(&["cat-file", "--batch-check=%(objectname)"]);
            let found = self.git.output(query.stdin(one_a_line(&ids)))?;
            for id in String::from_utf8_lossy(&found).lines().filter_map(ObjectId::from_hex) {
                ids.remove(&id);
            }
        }
        Ok(ids)
    }

    pub fn modified_tracked(&self) -> Result<Vec<PathBuf>> {
        Ok(self.status("--untracked-files=no")?.into_iter().map(|(_, path)| path).collect())
    }

    /// Each changed path in the project, with git's two letters for it.
    pub fn status(&self, untracked: &str) -> Result<Vec<([u8; 2], PathBuf)>> {
        // We cannot commit inside a submodule, so work there must not count as a dirty tree.
        let options = ["--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", untracked];
        let output =
            self.git.output(self.git.command(&[&["status"], &options[..], &["."]].concat()))?;
        let parse = |record: &[u8]| {
            let (&[staged, unstaged, _], path) = record.split_first_chunk()?;
            Some(([staged, unstaged], as_path(path).strip_prefix(&self.prefix).ok()?.to_owned()))
        };
        Ok(records(&output).filter_map(parse).collect())
    }

    pub fn check_identity(&self) -> Result<()> {
        if self.git.succeeds(&["var", "GIT_AUTHOR_IDENT"])?
            && self.git.succeeds(&["var", "GIT_COMMITTER_IDENT"])?
        {
            return Ok(());
        }
        Err(Error::new(
            ErrorCode::Git,
            "git has no name and email address to put on commits",
            "Run `git config user.name \"Your Name\"` and `git config user.email you@example.com`, \
             or pass `--no-commit`.",
        ))
    }

    fn list(&self, commit: &str) -> Result<Vec<u8>> {
        self.git.output(self.git.command(&["ls-tree", "-r", "-z", commit]))
    }
}

pub fn failed(action: &str, ending: Ending, stderr: &str) -> Error {
    Error::new(
        ErrorCode::Git,
        format!("`git {action}` {ending}: {}", one_line(stderr, 800)),
        "Fix what git reports, then run the command again.",
    )
}

pub fn not_started(cause: LaunchError) -> Error {
    let hint = "The project is in a git repository. Install git, then run the command again.";
    Error::new(ErrorCode::Git, cause.to_string(), hint).with_source(cause)
}

/// The parts of output that NULs separate.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

fn default_excludes_file(launcher: &Launcher) -> Option<PathBuf> {
    let folder =
        |name| launcher.variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let config = folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")))?;
    Some(config.join("git/ignore"))
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn one_a_line<'a>(ids: impl IntoIterator<Item = &'a ObjectId>) -> String {
    ids.into_iter().map(|id| format!("{id}\n")).collect()
}

/// Each record is `MODE TYPE HASH<tab>PATH`.
fn parse_listing(output: &[u8]) -> impl Iterator<Item = (&Path, FileNode)> {
    records(output).filter_map(|record| {
        let (fields, path) = record.split_at(record.iter().position(|byte| *byte == b'\t')?);
        let mut fields = str::from_utf8(fields).ok()?.split(' ');
        let mode = u32::from_str_radix(fields.next()?, 8).ok()?;
        let id = ObjectId::from_hex(fields.nth(1)?).filter(|_| mode != SUBMODULE_MODE);
        let node =
            id.map_or(FileNode::Ignored, |id| FileNode::File(Blob { id, mode, stamp: None }));
        Some((as_path(path.get(1..)?), node))
    })
}

/// Splits `HASH blob SIZE\nCONTENT\n` off the front.
fn split_blob(output: &[u8]) -> Option<(&[u8], &[u8])> {
    let (header, rest) = output.split_at(output.iter().position(|byte| *byte == b'\n')?);
    let size = str::from_utf8(header).ok()?.rsplit(' ').next()?.parse().ok()?;
    let (content, rest) = rest.get(1..)?.split_at_checked(size)?;
    Some((content, rest.get(1..)?))
}
