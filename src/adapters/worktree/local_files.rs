//! Gives a worktree the files that git does not track, but that a run depends on.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Worktree;
use super::dependencies::is_dependency_folder;
use crate::adapters::files;
use crate::adapters::git::Git;
use crate::adapters::layout::{PROMPTS_DIR, STEERING_DIR};
use crate::domain::error::Result;
use crate::domain::settings::Settings;

/// Copies each file that the worktree lacks, or that the user has changed since.
pub fn copy(worktree: &Worktree, git: &Git, settings: &Settings) -> Result<()> {
    // A glob counts from the project's folder, and from the repository's.
    let globs = settings.worktree.copy.iter();
    let mut wanted: Vec<_> =
        globs.flat_map(|it| [format!(":(glob){it}"), format!(":(glob,top){it}")]).collect();
    let ours = [PROMPTS_DIR, STEERING_DIR].map(|name| git.root.join(name));
    // Husky keeps its hooks in an ignored folder, without which no hook would run.
    let others = [git.root.join(&settings.gate.registry), git.at_top()?.hooks_dir()?];
    let inside = ours.iter().chain(&others).filter_map(|it| it.strip_prefix(&worktree.origin).ok());
    wanted.extend(
        inside
            .filter(|it| !it.starts_with(".git") && !it.starts_with(".."))
            .map(|it| format!(":(literal,top){}", it.display())),
    );

    let list = |git: &Git, which: &[&str]| {
        let wanted: Vec<&str> = wanted.iter().map(String::as_str).collect();
        git.paths(&[&["ls-files", "-z", "--full-name"], which, &["--"], &wanted].concat())
    };
    let tracked: HashSet<PathBuf> = list(&git.at(&worktree.project), &[])?.into_iter().collect();
    for path in list(git, &["--others", "--exclude=node_modules", "--exclude=site-packages"])? {
        let (from, to) = (worktree.origin.join(&path), worktree.top.join(&path));
        let is_installed =
            path.ancestors().skip(1).any(|it| is_dependency_folder(&worktree.origin.join(it)));
        if from.is_file()
            && !is_installed
            && !tracked.contains(&path)
            && modified(&from) > modified(&to)
        {
            files::remove(&to)?;
            files::retrying("copy", &from, || files::with_parents(&to, || fs::copy(&from, &to)))?;
        }
    }
    Ok(())
}

fn modified(file: &Path) -> Option<std::time::SystemTime> {
    file.metadata().and_then(|found| found.modified()).ok()
}
