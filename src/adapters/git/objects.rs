//! Writes and reads commits directly, with no hook, no filter and no change to the index.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{Git, as_path, records};
use crate::adapters::files::TempFolder;
use crate::domain::error::Result;
use crate::domain::id::{CommitId, Revision};

const MAX_SHOWN_PATHS: usize = 200;
const ABSENT: &str = "000000";
const FILE: u32 = 0o100_644;
const EXECUTABLE: u32 = 0o100_755;
const SYMLINK: u32 = 0o120_000;

/// What a path holds in some commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct GitEntry {
    pub mode: String,
    pub id: String,
}

/// A file's bytes or a symlink's target, with one of git's three modes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileVersion {
    mode: u32,
    pub content: Vec<u8>,
}

/// A path with what it holds before a commit and after it.
pub type FileChange = (PathBuf, Option<FileVersion>, Option<FileVersion>);

impl FileVersion {
    pub fn new(mode: u32, content: Vec<u8>) -> Self {
        let mode = match mode {
            _ if mode & 0o170_000 == SYMLINK => SYMLINK,
            _ if mode & 0o100 != 0 => EXECUTABLE,
            _ => FILE,
        };
        Self { mode, content }
    }

    pub fn is_symlink(&self) -> bool {
        self.mode == SYMLINK
    }

    pub fn is_executable(&self) -> bool {
        self.mode == EXECUTABLE
    }

    /// A change from `before` to `after`, with the line ends of `now`. Git may check one text out
    /// with different line ends in two working trees.
    pub fn in_line_ends_of(
        now: Option<&Self>,
        before: Option<Self>,
        after: Option<Self>,
    ) -> (Option<Self>, Option<Self>) {
        let has_crlf =
            |it: &Self| str::from_utf8(&it.content).ok().map(|text| text.contains("\r\n"));
        let wanted = now.and_then(has_crlf).zip(before.as_ref().and_then(has_crlf));
        let Some((wants_crlf, _)) = wanted.filter(|(now, before)| now != before) else {
            return (before, after);
        };
        let convert = |mut version: Self| {
            if let Ok(text) = str::from_utf8(&version.content) {
                let text = text.replace("\r\n", "\n");
                version.content = if wants_crlf { text.replace('\n', "\r\n") } else { text }.into();
            }
            version
        };
        (before.map(convert), after.map(convert))
    }

    /// The file, if any, that has both sides' changes to `base`; `None` if they conflict.
    pub fn merge(
        base: Option<Self>,
        ours: Option<Self>,
        theirs: Option<Self>,
    ) -> Option<Option<Self>> {
        if ours == base || ours == theirs {
            return Some(theirs);
        }
        let (base, ours, theirs) = (base?, ours?, theirs?);
        let is_text =
            [&base, &ours, &theirs].iter().all(|it| !it.is_symlink() && !it.content.contains(&0));
        let merged =
            is_text.then(|| diffy::merge_bytes(&base.content, &ours.content, &theirs.content));
        let mode = if base.mode == ours.mode { theirs.mode } else { ours.mode };
        Some(Some(Self { mode, content: merged?.ok()? }))
    }
}

impl Git {
    /// Makes the ref `name`, with one commit for each of `commits` on top of `parent`. Each has a
    /// message, and files in place of those of the commit before it.
    pub fn commit_files<'a>(
        &self,
        name: &Revision,
        parent: Option<CommitId>,
        commits: impl IntoIterator<Item = (&'a str, Vec<(PathBuf, Option<FileVersion>)>)>,
    ) -> Result<()> {
        let (mut stream, mut from) = (Vec::new(), parent.map(|it| format!("from {it}\n")));
        for (message, mut files) in commits {
            stream.extend(commit_header(&name.to_string(), message));
            stream.extend(from.take().unwrap_or_default().bytes());
            // Removals come first, in case a file takes the place of a folder.
            files.sort_by_key(|(_, version)| version.is_some());
            for (path, version) in files {
                let path: String = path
                    .as_os_str()
                    .as_bytes()
                    .iter()
                    .map(|byte| format!("\\{byte:03o}"))
                    .collect();
                match version {
                    Some(FileVersion { mode, content }) => {
                        stream.extend(format!("M {mode:o} inline \"{path}\"\n").bytes());
                        stream.extend(data(&content));
                    }
                    None => stream.extend(format!("D \"{path}\"\n").bytes()),
                }
            }
        }
        self.import(stream, &[]).map(drop)
    }

    /// Points the ref `name` at a new commit that has only these files.
    pub fn commit_texts(
        &self,
        name: &str,
        message: &str,
        parents: &[&CommitId],
        files: &[(&str, &str)],
    ) -> Result<CommitId> {
        let mut stream = commit_header(name, message);
        for (place, parent) in parents.iter().enumerate() {
            stream.extend(
                format!("{} {parent}\n", if place == 0 { "from" } else { "merge" }).bytes(),
            );
        }
        stream.extend(b"deleteall\n");
        for (path, text) in files {
            stream.extend(format!("M {FILE:o} inline {path}\n").bytes());
            stream.extend(data(text.as_bytes()));
        }
        stream.extend(b"\nget-mark :1\n");
        Ok(self.import(stream, &["--force"])?.as_str().into())
    }

    fn import(&self, mut stream: Vec<u8>, options: &[&str]) -> Result<String> {
        stream.extend(b"done\n");
        let import = [&["fast-import", "--quiet", "--done", "--date-format=now"], options].concat();
        Ok(super::trimmed(&self.output(self.command(&import).stdin(stream))?))
    }

    /// The files that a commit changes. A ref that a person has deleted changes none.
    pub fn changes_in(&self, commit: &Revision) -> Result<Vec<FileChange>> {
        let Some(commit) = self.commit_of(&commit.to_string())? else { return Ok(Vec::new()) };
        let changed = self.raw_diff(&["--root", &commit.to_string()])?.into_iter();
        let files =
            changed.filter(|(_, (before, after))| !before.is_submodule() && !after.is_submodule());
        files
            .map(|(path, (before, after))| Ok((path, self.load(&before)?, self.load(&after)?)))
            .collect()
    }

    /// The commits of `range` that change `paths`, each with its subject and its diff of them.
    pub fn patches<'a>(
        &self,
        range: &str,
        paths: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<String> {
        let paths = paths.into_iter().take(MAX_SHOWN_PATHS);
        let paths: Vec<_> = paths.map(|path| format!(":(literal){}", path.display())).collect();
        if paths.is_empty() {
            return Ok(String::new());
        }
        let mut arguments = vec!["log", "--patch", "--reverse", "--format=%n%s", "--no-color"];
        arguments.extend(["--no-ext-diff", "--no-show-signature", "--relative", range, "--"]);
        arguments.extend(paths.iter().map(String::as_str));
        Ok(self.text(&arguments)?.trim().to_owned())
    }

    pub fn delete_refs(&self, names: &[Revision]) -> Result<()> {
        let lines: String = names.iter().map(|name| format!("delete {name}\n")).collect();
        self.output(self.command(&["update-ref", "--stdin"]).stdin(lines)).map(drop)
    }

    pub(super) fn load(&self, entry: &GitEntry) -> Result<Option<FileVersion>> {
        let Some(mode) = u32::from_str_radix(&entry.mode, 8).ok().filter(|mode| *mode != 0) else {
            return Ok(None);
        };
        Ok(Some(FileVersion::new(
            mode,
            self.output(self.command(&["cat-file", "blob", &entry.id]))?,
        )))
    }

    pub(super) fn store(&self, version: Option<&FileVersion>) -> Result<GitEntry> {
        let content = version.map(|it| it.content.clone()).unwrap_or_default();
        let id = self.output(self.command(&["hash-object", "-w", "--stdin"]).stdin(content))?;
        let mode = format!("{:06o}", version.map_or(0, |it| it.mode));
        Ok(GitEntry { mode, id: super::trimmed(&id) })
    }

    /// The tree of the commit `base`, with `entries` in place of its own.
    pub(super) fn write_tree(
        &self,
        base: &str,
        entries: &BTreeMap<PathBuf, GitEntry>,
    ) -> Result<String> {
        let scratch = TempFolder::new("index")?;
        let index = scratch.path().join("index");
        let command = |arguments| self.command(arguments).env("GIT_INDEX_FILE", &index);
        // Removals come first, in case a file takes the place of a folder.
        let mut entries: Vec<_> = entries.iter().collect();
        entries.sort_by_key(|(_, entry)| entry.mode != ABSENT);
        let record = |(path, GitEntry { mode, id }): (&PathBuf, &GitEntry)| {
            [format!("{mode} {id}\t").as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
        };
        let listed: Vec<u8> = entries.into_iter().flat_map(record).collect();
        let read_tree = ["read-tree", base];
        self.output(command(&read_tree))?;
        self.output(command(&["update-index", "-z", "--index-info"]).stdin(listed))?;
        Ok(super::trimmed(&self.output(command(&["write-tree"]))?))
    }

    /// Each changed path, with what it holds before and after.
    pub(super) fn raw_diff(
        &self,
        revisions: &[&str],
    ) -> Result<BTreeMap<PathBuf, (GitEntry, GitEntry)>> {
        let options = ["diff-tree", "-r", "-z", "--no-commit-id", "--no-renames", "--no-abbrev"];
        let listed = self.output(self.command(&[&options, revisions].concat()))?;
        let records: Vec<&[u8]> = records(&listed).collect();
        let parse = |&[fields, path]: &[&[u8]; 2]| {
            let fields: Vec<&str> =
                str::from_utf8(fields).ok()?.strip_prefix(':')?.split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, _] = fields[..] else { return None };
            let entry = |mode: &str, id: &str| GitEntry { mode: mode.into(), id: id.into() };
            Some((as_path(path).to_owned(), (entry(old_mode, old_id), entry(new_mode, new_id))))
        };
        Ok(records.as_chunks().0.iter().filter_map(parse).collect())
    }
}

impl GitEntry {
    pub(super) fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// With --no-commit the user need not have told git who they are.
fn commit_header(name: &str, message: &str) -> Vec<u8> {
    let header = format!("commit {name}\nmark :1\ncommitter specorch <specorch@localhost> now\n");
    [header.into_bytes(), data(message.as_bytes())].concat()
}

fn data(content: &[u8]) -> Vec<u8> {
    [format!("data {}\n", content.len()).as_bytes(), content, b"\n"].concat()
}
