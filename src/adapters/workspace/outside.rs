//! The rest of the repository, where the project is only one folder of it.
//!
//! It may be vast, so a tree holds just those of its files that git lists as changed, under `..`.
//! Any other is as the last commit has it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::hashing::read_blob;
use super::ignores::is_cache_name;
use super::names::{native, within};
use super::repository::{Repository, parse_listing};
use super::store::SnapshotStore;
use super::tree::{FileNode, FileTree};
use crate::adapters::files::Stamp;
use crate::adapters::layout::Layout;
use crate::adapters::lock::ProjectLock;
use crate::domain::change::{Change, file_name};
use crate::domain::error::Result;
use crate::domain::memory::fingerprint;
use crate::domain::snapshot::Snapshot;

const PARENT: &str = "..";
/// In a tree, the mark of a tracked file that is gone.
const DELETED: FileNode = FileNode::Ignored;
/// Every tree that covers the rest of the repository has a node of this name there. Snapshots from
/// an earlier release have none.
const COVERED: &str = "../.git";
/// Few enough to fit on a command line.
const PATHS_PER_QUERY: usize = 500;

pub fn is_outside(path: &Path) -> bool {
    path.starts_with(PARENT)
}

impl SnapshotStore {
    /// `project` together with the changed files around it.
    pub(super) fn with_outside(&mut self, project: Arc<FileTree>) -> Result<Arc<FileTree>> {
        let Some(repository) = self.repository.as_ref().filter(|it| it.has_outside()) else {
            return Ok(project);
        };
        let began = SystemTime::now();
        let mut paths = repository.status(&["--untracked-files=all", ":/", ":(exclude)."])?;
        paths.retain(|path| !path.iter().any(is_cache_name) && !repository.is_in_other_run(path));
        // A submodule's files are not read. A name that git would never list stands for them all.
        let submodules = paths.iter().filter(|path| repository.is_repository(path));
        let states =
            submodules.map(|path| Ok(path.join(format!(".git-{}", repository.state_of(path)?))));
        let marks: Vec<PathBuf> = states.chain([Ok(COVERED.into())]).collect::<Result<_>>()?;
        let mut nodes: Vec<_> = marks.iter().map(|it| (it.as_path(), FileNode::Ignored)).collect();
        for path in paths.iter().filter(|path| !repository.is_repository(path)) {
            let file = self.checkout.join(path);
            let known = self.outside.as_ref().and_then(|last| last.find(path)?.as_blob());
            let node = match fs::symlink_metadata(&file) {
                Ok(found) if known.is_some_and(|it| it.stamp == Some(Stamp::of(&found))) => {
                    known.copied().map(FileNode::File)
                }
                Ok(_) => read_blob(&file, began)?.map(FileNode::File),
                Err(_) => Some(DELETED),
            };
            nodes.extend(node.map(|node| (path.as_path(), node)));
        }
        let outside = self.outside.insert(FileTree::from_paths(nodes));
        Ok(FileTree::new([project.entries(), outside.entries()].concat(), project.stamp))
    }

    /// What differs between two trees, inside the project and around it.
    pub fn difference(&self, before: &Arc<FileTree>, after: &Arc<FileTree>) -> Result<Vec<Change>> {
        let listed = [before, after].into_iter().flat_map(|tree| outside_nodes(tree));
        let paths: Vec<PathBuf> = listed.map(|(path, _)| path).collect();
        let mut changes =
            self.completed(before, &paths)?.changes_to(&*self.completed(after, &paths)?);
        changes.retain(|it| !is_outside(&it.path) || before.find(COVERED.as_ref()).is_some());
        Ok(changes)
    }

    /// The snapshot's tree, in which each of `paths` can be looked up.
    pub fn tree_with(&mut self, snapshot: Snapshot, paths: &[PathBuf]) -> Result<Arc<FileTree>> {
        let tree = self.tree(snapshot)?;
        self.completed(&tree, &paths.iter().map(|path| native(path)).collect::<Vec<_>>())
    }

    fn completed(&self, tree: &Arc<FileTree>, paths: &[PathBuf]) -> Result<Arc<FileTree>> {
        let Some(repository) = &self.repository else { return Ok(tree.clone()) };
        let is_unlisted = |path: &&PathBuf| {
            is_outside(path)
                && tree.find(path).is_none()
                && within(&repository.git.root, &repository.prefix, path).is_some()
        };
        let unlisted: BTreeSet<_> =
            paths.iter().filter(is_unlisted).map(|it| it.to_string_lossy()).collect();
        if unlisted.is_empty() {
            return Ok(tree.clone());
        }
        let mut nodes: Vec<_> = outside_nodes(tree).collect();
        let unlisted: Vec<&str> = unlisted.iter().map(AsRef::as_ref).collect();
        let head = repository.head()?;
        for (head, paths) in
            head.iter().flat_map(|it| unlisted.chunks(PATHS_PER_QUERY).map(move |p| (it, p)))
        {
            let query =
                [&["--literal-pathspecs", "ls-tree", "-r", "-z", head, "--"], paths].concat();
            let listed = repository.git.output(repository.git.command(&query))?;
            nodes.extend(parse_listing(&listed).map(|(path, node)| (path.to_owned(), node)));
        }
        let outside =
            FileTree::from_paths(nodes.iter().map(|(p, node)| (&**p, node.clone())).collect());
        let inside = tree.entries().iter().filter(|(name, _)| **name != *PARENT);
        Ok(FileTree::new(inside.chain(outside.entries()).cloned().collect(), None))
    }
}

/// The repositories around the project that have changes in `after` which `before` lacks.
pub fn changed_repositories(before: &FileTree, after: &FileTree) -> Vec<PathBuf> {
    let is_new_mark =
        |path: &PathBuf| file_name(path).starts_with(".git-") && before.find(path).is_none();
    let marks = outside_nodes(after).map(|(path, _)| path).filter(is_new_mark);
    let marks = marks.filter(|_| before.find(COVERED.as_ref()).is_some());
    marks.filter_map(|mark| Some(mark.parent()?.to_owned())).collect()
}

fn outside_nodes(tree: &FileTree) -> impl Iterator<Item = (PathBuf, FileNode)> {
    let folder = tree.get(OsStr::new(PARENT)).and_then(FileNode::as_folder);
    let nodes = folder.into_iter().flat_map(|folder| folder.walk());
    let files = nodes.filter(|(_, node)| node.as_folder().is_none());
    files.map(|(path, node)| (Path::new(PARENT).join(path), node.clone()))
}

impl Repository {
    /// A home folder under version control is not the project's repository in this sense.
    fn has_outside(&self) -> bool {
        let home = self.git.launcher.variable("HOME").map(PathBuf::from);
        self.prefix != Path::new("") && !home.is_some_and(|home| home.starts_with(&self.top))
    }

    /// A fingerprint of the commit and the changes of the repository in `folder`.
    fn state_of(&self, folder: &Path) -> Result<String> {
        let git = self.git.at(folder);
        let status =
            git.query(&["status", "--porcelain=2", "--branch", "--untracked-files=all"])?;
        let diff = git.query(&["diff", "--no-ext-diff", "--full-index", "HEAD"])?;
        Ok(fingerprint(&[status, diff].map(Option::unwrap_or_default).concat()))
    }

    /// Whether `path` is in another project of this repository, on which a run is at work.
    fn is_in_other_run(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().skip(1).filter(|folder| folder.file_name().is_some());
        folders.any(|folder| {
            let project = Layout::new(self.git.root.join(folder));
            project.state_dir().exists() && ProjectLock::is_held(&project)
        })
    }
}
