//! What differs between two states of a project's files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use diffy::{DiffOptions, PatchFormatter};
use serde::{Deserialize, Serialize};

use super::text::{head_and_tail, listed, one_line};

/// Past this many lines a diff could take seconds, so lines are compared as sets.
const MAX_DIFFED_LINES: usize = 10_000;
/// With less room than this for each file, some files are only named.
const MIN_SECTION_BYTES: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    /// A new folder with no file in it.
    FolderAdded,
}

/// One changed path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Relative to the project root.
    pub path: PathBuf,
    pub kind: ChangeKind,
}

/// One changed path with its text. A side that is absent, binary or too large is `None`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    pub path: PathBuf,
    pub kind: ChangeKind,
    pub before: Option<Arc<str>>,
    pub after: Option<Arc<str>>,
}

impl FileDiff {
    /// The lines that the file did not have before, each with its number. A line that only moved
    /// or changed its indentation is not new.
    pub fn added_lines(&self) -> Vec<(usize, &str)> {
        let (before, after) = self.sides();
        if before.lines().count() + after.lines().count() > MAX_DIFFED_LINES || before.is_empty() {
            return surplus(numbered(after), before.lines());
        }
        // A line is the same whatever its ending.
        let [old, new] =
            [before, after].map(|it| it.lines().flat_map(|line| [line, "\n"]).collect::<String>());
        let (old_lines, new_lines): (Vec<_>, Vec<_>) =
            (before.lines().collect(), after.lines().collect());
        let (mut inserted, mut deleted) = (Vec::new(), Vec::new());
        for hunk in DiffOptions::new().set_context_len(0).create_patch(&old, &new).hunks() {
            deleted.extend(hunk.old_range().range().map(|number| old_lines[number - 1]));
            inserted.extend(hunk.new_range().range().map(|number| (number, new_lines[number - 1])));
        }
        surplus(inserted.into_iter(), deleted.into_iter())
    }

    fn sides(&self) -> (&str, &str) {
        (self.before.as_deref().unwrap_or_default(), self.after.as_deref().unwrap_or_default())
    }

    fn section(&self) -> String {
        let path = one_line(&self.path.to_string_lossy(), usize::MAX);
        let (verb, is_text) = match self.kind {
            ChangeKind::FolderAdded => return format!("{path}/: new empty folder\n"),
            ChangeKind::Added => ("added", self.after.is_some()),
            ChangeKind::Deleted => ("deleted", self.before.is_some()),
            ChangeKind::Modified => ("changed", self.before.is_some() && self.after.is_some()),
        };
        let (before, after) = self.sides();
        let is_long = before.lines().count().min(after.lines().count()) > MAX_DIFFED_LINES;
        let left_out = match () {
            () if is_lockfile(&self.path) => "a lock file",
            () if is_env_file(&self.path) => "local settings, which may be secret",
            () if !is_text || is_long => "binary or too large to show",
            () if before == after && self.kind == ChangeKind::Modified => "only its mode",
            () if before == after => "empty",
            () => {
                let side = |prefix, absent| match self.kind == absent {
                    true => "/dev/null".to_owned(),
                    false => format!("{prefix}/{path}"),
                };
                let (old, new) = (side("a", ChangeKind::Added), side("b", ChangeKind::Deleted));
                let (patch, format) = (diffy::create_patch(before, after), PatchFormatter::new());
                let patch = format.suppress_blank_empty(false).fmt_patch(&patch).to_string();
                let hunks = patch.find("@@").map(|start| &patch[start..]);
                return hunks
                    .map(|hunks| format!("--- {old}\n+++ {new}\n{hunks}"))
                    .unwrap_or_default();
            }
        };
        format!("{path}: {verb} ({left_out})\n")
    }
}

fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines())
}

/// `lines` without one occurrence of each of `old`.
fn surplus<'a, 'b>(
    lines: impl Iterator<Item = (usize, &'a str)>,
    old: impl Iterator<Item = &'b str>,
) -> Vec<(usize, &'a str)> {
    let mut spare: HashMap<&str, usize> = HashMap::new();
    old.for_each(|line| *spare.entry(line.trim()).or_default() += 1);
    let is_new = |(_, line): &(usize, &str)| match spare.get_mut(line.trim()) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    lines.filter(is_new).collect()
}

/// A unified diff of about `max_bytes` at most. Long files are cut before short ones are, so that
/// one large file cannot hide the others.
pub fn unified(diffs: &[FileDiff], max_bytes: usize) -> String {
    let mut sections: Vec<String> = diffs.iter().map(FileDiff::section).collect();
    if sections.iter().map(String::len).sum::<usize>() > max_bytes {
        sections.truncate((max_bytes / MIN_SECTION_BYTES).max(1));
    }
    let left_out = diffs.iter().skip(sections.len());
    let left_out = listed(left_out.map(|diff| one_line(&diff.path.to_string_lossy(), 120)), 20);

    let mut shortest_first: Vec<&mut String> = sections.iter_mut().collect();
    shortest_first.sort_by_key(|section| section.len());
    let mut room = max_bytes;
    for (waiting, section) in (1..=shortest_first.len()).rev().zip(shortest_first) {
        *section = head_and_tail(section, room / waiting);
        room = room.saturating_sub(section.len());
    }
    if !left_out.is_empty() {
        sections.push(format!("Also changed: {left_out}\n"));
    }
    sections.concat()
}

/// Whether a package manager writes this file.
pub fn is_lockfile(path: &Path) -> bool {
    let name = file_name(path);
    name.ends_with(".lock")
        || matches!(
            name,
            "package-lock.json"
                | "npm-shrinkwrap.json"
                | "pnpm-lock.yaml"
                | "bun.lockb"
                | "go.sum"
                | "go.work.sum"
        )
}

/// Whether this file holds one machine's settings, as `.env.local` does and `.env.example` does not.
pub fn is_env_file(path: &Path) -> bool {
    const SHARED: [&str; 7] =
        ["example", "sample", "template", "dist", "defaults", "schema", "tpl"];
    let name = file_name(path).to_lowercase();
    (name == ".env" || name.starts_with(".env.")) && !name.split('.').any(|it| SHARED.contains(&it))
}

/// Whether this file declares a project's dependencies.
pub fn is_manifest(path: &Path) -> bool {
    let name = file_name(path);
    let is_requirements = name.starts_with("requirements")
        || path.parent().is_some_and(|folder| folder.ends_with("requirements"));
    (is_requirements && name.ends_with(".txt"))
        || matches!(
            name,
            "Cargo.toml"
                | "package.json"
                | "pyproject.toml"
                | "setup.py"
                | "setup.cfg"
                | "Pipfile"
                | "go.mod"
        )
}

/// Whether this file declares the dependencies of a JVM, .NET, Ruby or PHP project. Unlike a
/// manifest, it is only ever passed to its own tool.
pub fn is_build_file(path: &Path) -> bool {
    let name = file_name(path);
    matches!(name, "pom.xml" | "Gemfile" | "composer.json")
        || [".gradle", ".gradle.kts", ".versions.toml"].iter().any(|ending| name.ends_with(ending))
        || is_dotnet_project(path)
        || is_dotnet_solution(path)
}

pub fn declares_dependencies(path: &Path) -> bool {
    is_manifest(path) || is_build_file(path)
}

pub fn is_dotnet_project(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "csproj" || it == "fsproj" || it == "vbproj")
}

pub fn is_dotnet_solution(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "sln" || it == "slnx")
}

/// The last part of `path`; empty if it has none, or it is not UTF-8.
pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(path: &str, before: Option<&str>, after: Option<&str>) -> FileDiff {
        let kind = match (before, after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        FileDiff {
            path: path.into(),
            kind,
            before: before.map(Arc::from),
            after: after.map(Arc::from),
        }
    }

    #[test]
    fn moved_and_indented_lines_are_not_added() {
        let edit = diff("a", Some("one\ntwo\nthree\n"), Some("three\n  one\nnew\ntwo\ntwo"));
        let added: Vec<&str> = edit.added_lines().into_iter().map(|(_, line)| line).collect();
        assert_eq!(added, ["new", "two"]);
        assert_eq!(diff("a", None, Some("x\ny\n")).added_lines(), [(1, "x"), (2, "y")]);
    }

    #[test]
    fn each_kind_of_change_is_shown() {
        let diffs = [
            diff("a", Some("1\n"), Some("2\n")),
            diff("b", Some("1\n"), None),
            diff("c.png", None, None),
            diff("Cargo.lock", None, Some("noise\n")),
        ];
        insta::assert_snapshot!(unified(&diffs, 1000), @r"
        --- a/a
        +++ b/a
        @@ -1 +1 @@
        -1
        +2
        --- a/b
        +++ /dev/null
        @@ -1 +0,0 @@
        -1
        c.png: added (binary or too large to show)
        Cargo.lock: added (a lock file)
        ");
    }

    #[test]
    fn a_large_file_does_not_hide_a_small_one_and_many_files_stay_bounded() {
        let large = diff("large", None, Some(&"filler\n".repeat(5000)));
        let text = unified(&[large.clone(), diff("small", None, Some("needle\n"))], 2000);
        assert!(text.contains("+needle") && text.contains("bytes cut") && text.len() < 2100);
        let text = unified(&vec![large; 50], 2000);
        assert!(text.ends_with("and 25 more\n") && text.len() < 2400);
    }
}
