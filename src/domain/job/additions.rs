//! What a task's commit would add to the repository, and what of that does not belong there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::domain::change::is_env_file;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::settings::GitSettings;
use crate::domain::text::listed;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Additions {
    /// The task's files that git neither tracks nor ignores.
    pub new_files: Vec<PathBuf>,
    /// Those of them that were there before the task.
    pub users_files: Vec<PathBuf>,
    /// The files, new or not, that the task took past `git.max_file_size`, each with its size.
    pub large_files: Vec<(PathBuf, u64)>,
    /// New repositories that are no submodules. Git cannot commit their files.
    pub new_repositories: Vec<PathBuf>,
    /// Submodules that the task changed, but that are not checked out or lie outside the project.
    pub unreachable_submodules: BTreeSet<PathBuf>,
}

impl Additions {
    /// The files that stay out of the commit.
    pub fn left_out(&self) -> Vec<PathBuf> {
        self.new_files.iter().filter(|path| is_env_file(path)).cloned().collect()
    }

    /// Why the work goes back to the agent, if it does.
    pub fn failure(&self, settings: &GitSettings) -> Option<Failure> {
        let ignore = "If it is generated, add it to .gitignore or delete it";
        let mut faults = Vec::new();
        if !self.large_files.is_empty() {
            let size = |(path, bytes): &(PathBuf, u64)| {
                format!("{} ({} MiB)", path.display(), bytes >> 20)
            };
            let files = listed(self.large_files.iter().map(size), 5);
            faults.push(format!("Too large to commit, past git.max_file_size: {files}. {ignore}."));
        }
        if let Some((folder, count)) =
            self.fullest_folder().filter(|_| self.new_files.len() > settings.max_new_files)
        {
            faults.push(format!(
                "{} new files are too many to commit, past git.max_new_files; {count} are in {}/. {ignore}.",
                self.new_files.len(),
                folder.display()
            ));
        }
        if !self.new_repositories.is_empty() {
            let folders = listed(
                self.new_repositories.iter().map(|it| it.join(".git").display().to_string()),
                5,
            );
            faults.push(format!("Git cannot commit the files of a repository inside this one: delete {folders}, or ignore its folder."));
        }
        if !self.unreachable_submodules.is_empty() {
            let folders = listed(self.unreachable_submodules.iter().map(|it| it.display()), 5);
            faults.push(format!(
                "Changes to {folders} cannot be committed, as a submodule must be checked out and \
                 inside the project's folder for that. Take them back, or ask for a person."
            ));
        }
        (!faults.is_empty()).then(|| Failure::new(FailureSource::Check, &faults.join(" "), ""))
    }

    /// The deepest folder that holds most of the new files.
    fn fullest_folder(&self) -> Option<(&Path, usize)> {
        let mut counts: BTreeMap<&Path, usize> = BTreeMap::new();
        for folder in self.new_files.iter().flat_map(|path| path.ancestors().skip(1)) {
            *counts.entry(folder).or_default() += 1;
        }
        let holds_most = |(_, count): &(&Path, usize)| *count * 10 >= self.new_files.len() * 9;
        let (folder, count) =
            counts.into_iter().filter(holds_most).max_by_key(|(it, _)| it.iter().count())?;
        Some((if folder == Path::new("") { Path::new(".") } else { folder }, count))
    }
}
