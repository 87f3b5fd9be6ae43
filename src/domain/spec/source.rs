//! The text of a spec's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::model::SpecLocation;

/// One file of a spec, byte for byte.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpecFile {
    pub path: PathBuf,
    pub text: String,
}

/// All the text of a spec at one moment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpecSource {
    pub location: SpecLocation,
    pub tasks: SpecFile,
    /// The other task files, where each task has its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_tasks: Vec<SpecFile>,
    /// Usually one file; OpenSpec has one for each capability.
    pub requirements: Vec<SpecFile>,
    pub design: Option<SpecFile>,
    /// The files that order no work, and only decide what counts as done. In the order of their
    /// paths.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trackers: Vec<SpecFile>,
    /// The work outside the spec that it may wait for, and whether that is done.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outside: BTreeMap<String, bool>,
}

/// How one file differs between two versions of a spec. A side that lacks the file has `None`.
#[derive(Debug, Clone, Copy)]
pub struct ChangedFile<'a> {
    pub path: &'a Path,
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
}

impl SpecSource {
    /// A file's index is its place in this order.
    pub fn files(&self) -> impl Iterator<Item = &SpecFile> {
        self.task_files().chain(&self.requirements).chain(&self.design).chain(&self.trackers)
    }

    pub fn task_files(&self) -> impl Iterator<Item = &SpecFile> {
        std::iter::once(&self.tasks).chain(&self.more_tasks)
    }

    pub(super) fn files_mut(&mut self) -> impl Iterator<Item = &mut SpecFile> {
        let tasks = std::iter::once(&mut self.tasks).chain(&mut self.more_tasks);
        tasks.chain(&mut self.requirements).chain(&mut self.design).chain(&mut self.trackers)
    }

    /// The file with this index, which a task, a mark or a requirement of this very source gave.
    pub fn file(&self, index: usize) -> &SpecFile {
        self.files().nth(index).unwrap_or(&self.tasks)
    }

    /// The paths of its files, with those of the trackers that it does not have yet.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files().map(|file| file.path.clone()).chain(self.location.trackers())
    }

    /// The text of the file at `path`, if the spec has it.
    pub fn text_of(&self, path: &Path) -> Option<&str> {
        self.files().find(|file| file.path == path).map(|file| file.text.as_str())
    }

    /// The same spec with `text` in its file at `path`.
    pub(super) fn with_text(&self, path: &Path, text: &str) -> Self {
        let mut source = self.clone();
        source.files_mut().filter(|it| it.path == path).for_each(|file| file.text = text.into());
        source
    }

    /// Creates or replaces a tracker; with no `text`, removes it.
    pub(super) fn set_tracker(&mut self, path: PathBuf, text: Option<String>) {
        self.trackers.retain(|file| file.path != path);
        self.trackers.extend(text.map(|text| SpecFile { path, text }));
        self.trackers.sort_by(|one, other| one.path.cmp(&other.path));
    }

    /// The files that are not as they were `before`, in the order of their paths.
    pub fn changed_since<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = ChangedFile<'a>> {
        let mut files: BTreeMap<&Path, ChangedFile<'_>> = BTreeMap::new();
        for SpecFile { path, text } in before.files() {
            files.insert(path, ChangedFile { path, old: Some(text), new: None });
        }
        for SpecFile { path, text } in self.files() {
            files.entry(path).or_insert(ChangedFile { path, old: None, new: None }).new =
                Some(text);
        }
        files.into_values().filter(|file| file.old != file.new)
    }
}
