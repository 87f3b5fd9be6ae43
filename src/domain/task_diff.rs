//! A task's change, file by file, in the order in which a person should read it.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::change::is_env_file;
use super::id::TaskId;
use super::managed::ManagedFiles;
use super::test_source::is_test_file;
use super::text::counted;

/// What a task has changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskDiff {
    /// The spec's name.
    pub spec: String,
    /// The task.
    pub task_id: TaskId,
    /// Where the change is.
    pub state: WorkState,
    /// The commit or the ref that has it, unless it is in a working tree.
    pub commit: Option<String>,
    /// Tests that were there before come first, then new tests, other files, and our records.
    pub files: Vec<FilePatch>,
}

/// Where a task's work is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WorkState {
    /// It is committed and ticked.
    Landed,
    /// It is committed, and waits for a yes.
    Held,
    /// It is on a ref, and on no branch.
    SetAside,
    /// Its job has not ended.
    UnderWay,
}

impl fmt::Display for WorkState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Landed => "landed",
            Self::Held => "held",
            Self::SetAside => "set aside",
            Self::UnderWay => "under way",
        })
    }
}

/// The change to one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FilePatch {
    /// The file, relative to the project.
    pub path: PathBuf,
    /// What the file is to the task.
    pub kind: PatchKind,
    /// How many lines it gained.
    pub added: usize,
    /// How many lines it lost.
    pub removed: usize,
    /// The change as git prints it. A long one is cut, and then its last line says so.
    pub patch: String,
}

/// What a changed file is to its task.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PatchKind {
    /// A test file that was there before.
    ChangedTest,
    /// A new test file.
    NewTest,
    /// Any other file of the project.
    Code,
    /// The spec, or a file that specorch writes.
    Record,
}

impl FilePatch {
    /// Sorts each file's patch into its place, and cuts them to about `max_bytes` in all. Long ones
    /// are cut first, so that one large file cannot hide the others.
    pub(crate) fn arranged(
        patches: Vec<(PathBuf, String)>,
        managed: &ManagedFiles,
        max_bytes: usize,
    ) -> Vec<Self> {
        let mut files: Vec<_> = patches.into_iter().map(|it| Self::new(it, managed)).collect();
        files.sort_by_key(|file| file.patch.len());
        let mut room = max_bytes;
        for (waiting, file) in (1..=files.len()).rev().zip(&mut files) {
            file.cut(if is_env_file(&file.path) { 0 } else { room / waiting });
            room = room.saturating_sub(file.patch.len());
        }
        files.sort_by(|one, other| (one.kind, &one.path).cmp(&(other.kind, &other.path)));
        files
    }

    fn new((path, patch): (PathBuf, String), managed: &ManagedFiles) -> Self {
        let (header, hunks) = patch.split_once("\n@@").unwrap_or((&patch, ""));
        let count = |sign| hunks.lines().filter(|line| line.starts_with(sign)).count();
        let kind = match is_test_file(&path) {
            _ if managed.contains(&path) => PatchKind::Record,
            true if header.contains("\nnew file mode ") => PatchKind::NewTest,
            true => PatchKind::ChangedTest,
            false => PatchKind::Code,
        };
        Self { path, kind, added: count('+'), removed: count('-'), patch }
    }

    fn cut(&mut self, max_bytes: usize) {
        if self.patch.len() > max_bytes {
            let room = &self.patch[..self.patch.floor_char_boundary(max_bytes)];
            let end = room.rfind('\n').map_or(0, |at| at + 1);
            let left_out = counted(self.patch[end..].lines().count(), "line");
            self.patch.replace_range(end.., &format!("[{left_out} left out]\n"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_tests_come_first_and_a_long_file_hides_no_other() {
        let patch = |header: &str, lines: usize| {
            format!("diff\n{header}--- a\n+++ b\n@@ @@\n-x\n{}", "+y\n".repeat(lines))
        };
        let patches = [
            (".kiro/specs/a/tasks.md", patch("", 1)),
            ("a.py", patch("", 1_000)),
            (".env", patch("", 1)),
            ("tests/test_a.py", patch("new file mode 100644\n", 2)),
            ("tests/test_z.py", patch("", 3)),
        ];
        let patches = patches.map(|(path, patch)| (path.into(), patch)).into();
        let files = FilePatch::arranged(patches, &ManagedFiles::default(), 400);
        let seen = files.iter().map(|it| {
            (it.path.to_str().unwrap(), it.added, it.removed, it.patch.ends_with("out]\n"))
        });
        assert_eq!(
            seen.collect::<Vec<_>>(),
            [
                ("tests/test_z.py", 3, 1, false),
                ("tests/test_a.py", 2, 1, false),
                (".env", 1, 1, true),
                ("a.py", 1_000, 1, true),
                (".kiro/specs/a/tasks.md", 1, 1, false),
            ]
        );
    }
}
