//! A project's repository: its hooks, branches and worktree.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Project;

/// The branch that a run of the project's spec gets by default.
pub const BRANCH: &str = "specorch/demo";

pub fn write_script(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

impl Project {
    pub fn add_hook(&self, name: &str, script: &str) {
        write_script(&self.root().join(".git/hooks").join(name), script);
    }

    /// Runs a script that must succeed in the project's root, and gives its output, trimmed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = self.program("sh", &["-ec", script]).output().unwrap();
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert!(output.status.success(), "{script}:\n{stdout}{stderr}");
        stdout.trim().to_owned()
    }

    pub fn branch(&self) -> String {
        self.sh("git branch --show-current")
    }

    /// The subjects of the commits on `branch` that the test did not make, oldest first.
    pub fn commits_on(&self, branch: &str) -> Vec<String> {
        let subjects = self.git(&["log", "--reverse", "--format=%s", branch, "--"]);
        subjects.lines().filter(|subject| *subject != "Set up").map(str::to_owned).collect()
    }

    /// The paths that a commit changes.
    pub fn files_in(&self, commit: &str) -> Vec<String> {
        let names = self.git(&["show", "--name-only", "--format=", commit, "--"]);
        names.lines().map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.git(&["status", "--porcelain"]), "");
    }

    /// The project's folder in the worktree of the last run.
    #[track_caller]
    pub fn worktree(&self) -> PathBuf {
        self.status()["worktree"].as_str().unwrap().into()
    }

    /// Runs `work`, after which the user's files, index, branch and stash must be as they were.
    #[track_caller]
    pub fn assert_untouched_by(&self, work: impl FnOnce()) {
        let before = self.contents();
        work();
        let after = self.contents();
        let differs = |name: &&PathBuf| before.get(*name) != after.get(*name);
        let changed: Vec<_> = before.keys().chain(after.keys()).filter(differs).collect();
        assert!(changed.is_empty(), "{changed:?}");
    }

    fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let ours = [".git", ".kiro/state", ".kiro/logs"].map(|name| self.root().join(name));
        let mut walk = ignore::WalkBuilder::new(self.root());
        walk.standard_filters(false)
            .filter_entry(move |it| !ours.iter().any(|own| own == it.path()));
        let files = walk.build().map(|entry| entry.unwrap().into_path());
        let index = self.root().join(self.sh("git rev-parse --git-path index"));
        let read = |path: PathBuf| (path.clone(), fs::read(path).unwrap_or_default());
        let refs =
            self.sh("git branch --show-current; git rev-parse HEAD; git stash list --format=%H");
        files.chain([index]).map(read).chain([("HEAD and stash".into(), refs.into())]).collect()
    }
}
