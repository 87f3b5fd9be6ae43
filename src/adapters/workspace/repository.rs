//! The git repository that holds a checkout: where it is, and what its last commit has.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::ignores::{IGNORE_FILE, PathSet};
use super::store::lost;
use super::tree::{Blob, FileNode, FileTree, ObjectId};
use super::tree_builder::TreeIndex;
use crate::adapters::files;
use crate::adapters::git::{Git, MAX_BATCH_BYTES, as_path, failed, records};
use crate::adapters::process::{Ending, Launcher};
use crate::domain::branch::Head;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::id::TreeId;

/// Room for the line before a blob's content.
const BLOB_HEADER_BYTES: usize = 100;
const SUBMODULE_MODE: u32 = 0o160_000;

/// What the last commit holds of the project.
#[derive(Debug, Default)]
pub struct HeadListing {
    pub head: Option<String>,
    /// Its tree, if the commit is ours.
    pub tree: Option<TreeId>,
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
    /// The root of the working tree, without symlinks.
    pub top: PathBuf,
    /// The way from the repository's root to the project's.
    pub prefix: PathBuf,
    /// Each with the way from its folder to the project root.
    outer_ignore_files: Vec<(PathBuf, PathBuf)>,
    pub(super) listing: HeadListing,
    pub(super) tree_index: Option<TreeIndex>,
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
        if prefix != Path::new("") && git.query(&["check-ignore", "--quiet", "."])?.is_some() {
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
        let top = root.ancestors().nth(prefix.iter().count()).unwrap_or(&root).to_owned();
        Ok(Some(Self {
            git,
            git_dir,
            common_dir,
            top,
            prefix,
            outer_ignore_files,
            listing: HeadListing::default(),
            tree_index: None,
        }))
    }

    pub fn outer_ignore_files(&self) -> &[(PathBuf, PathBuf)] {
        &self.outer_ignore_files
    }

    pub fn listing(&self) -> &HeadListing {
        &self.listing
    }

    /// A place of ours in the git folder, where `git clean` does not reach. One repository can hold
    /// several projects, each with a run of its own.
    pub fn own_path(&self, name: &str) -> PathBuf {
        let project = ObjectId::of(self.prefix.as_os_str().as_bytes());
        self.git_dir.join(format!("specorch-{name}-{project}"))
    }

    /// The way from the project's root to a path that starts from the repository's.
    pub fn project_path(&self, path: &Path) -> PathBuf {
        let shared = self.prefix.iter().zip(path).take_while(|(a, b)| a == b).count();
        let up = self.prefix.iter().skip(shared).map(|_| "..".as_ref());
        up.chain(path.iter().skip(shared)).collect()
    }

    /// The branch that is checked out, read from git's files unless it keeps them as a table.
    pub fn branch(&self) -> Result<Head> {
        let head = fs::read_to_string(self.git_dir.join("HEAD")).unwrap_or_default();
        match head.trim_end().strip_prefix("ref: ") {
            Some(name) if name != "refs/heads/.invalid" => Ok(Head::of_ref(name)),
            None if ObjectId::from_hex(head.trim_end()).is_some() => Ok(Head::Detached),
            _ => self.git.current_head(),
        }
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
        let mut paths =
            self.status(&["--untracked-files=no", "--ignore-submodules=untracked", "."])?;
        for submodule in paths.extract_if(.., |path| self.is_repository(path)).collect::<Vec<_>>() {
            let inner = Self::discover(self.git.at(&submodule))?;
            let inner =
                inner.map(|inner| inner.modified_tracked()).transpose()?.unwrap_or_default();
            // With no file changed in it, it is on another commit.
            paths.extend(inner.is_empty().then(|| submodule.clone()));
            paths.extend(inner.iter().map(|path| submodule.join(path)));
        }
        Ok(paths)
    }

    /// The paths that `git status` lists with these arguments, from the project's root.
    pub fn status(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        let options = ["status", "--porcelain", "-z", "--no-renames"];
        let output = self.git.output(self.git.command(&[&options, arguments].concat()))?;
        let paths = records(&output).filter_map(|record| record.get(3..));
        Ok(paths.map(|path| self.project_path(as_path(path))).collect())
    }

    /// Whether `folder` is the root of a repository inside this one.
    pub fn is_repository(&self, folder: &Path) -> bool {
        folder.file_name().is_some() && self.git.root.join(folder).join(".git").exists()
    }

    /// The outermost repository inside this one that holds `path`.
    pub fn nested_root<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().filter(|folder| self.is_repository(folder)).last()
    }

    /// Adds `paths` to the clone's own ignore file.
    pub fn exclude(&self, paths: &[PathBuf]) -> Result<()> {
        let pattern = |path: &PathBuf| {
            let path = self
                .prefix
                .join(path)
                .components()
                .filter(|it| *it != Component::CurDir)
                .collect::<PathBuf>();
            let escape = |c: char| if r"\*?[ ".contains(c) { format!("\\{c}") } else { c.into() };
            format!("/{}", path.to_string_lossy().chars().map(escape).collect::<String>())
        };
        let file = self.common_dir.join("info/exclude");
        let known = files::read(&file)?.unwrap_or_default();
        let known = String::from_utf8_lossy(&known);
        let new = paths.iter().map(pattern).filter(|it| !known.lines().any(|line| line == it));
        let lines: String = new.map(|pattern| pattern + "\n").collect();
        if lines.is_empty() { Ok(()) } else { files::append(&file, lines.as_bytes()) }
    }

    pub fn check_identity(&self) -> Result<()> {
        if self.git.query(&["var", "GIT_AUTHOR_IDENT"])?.is_some()
            && self.git.query(&["var", "GIT_COMMITTER_IDENT"])?.is_some()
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

fn default_excludes_file(launcher: &Launcher) -> Option<PathBuf> {
    let folder =
        |name| launcher.variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let config = folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")))?;
    Some(config.join("git/ignore"))
}

fn one_a_line<'a>(ids: impl IntoIterator<Item = &'a ObjectId>) -> String {
    ids.into_iter().map(|id| format!("{id}\n")).collect()
}

/// Each record is `MODE TYPE HASH<tab>PATH`.
pub fn parse_listing(output: &[u8]) -> impl Iterator<Item = (&Path, FileNode)> {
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
