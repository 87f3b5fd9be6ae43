//! Runs tests in disposable copies of the project, and restores tampered tests in the project.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::GateRunner;
use crate::adapters::blocking;
use crate::adapters::files::{self, Aside, AsideKind, TempFolder};
use crate::adapters::suites::Scope;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::gate::{CopyKind, GateInput, Patch, TestCopy};
use crate::domain::snapshot::Snapshot;
use crate::domain::suite::{SuiteRun, TestId};

/// A copy of the project, deleted when dropped.
pub struct ProjectCopy {
    _folder: TempFolder,
    root: PathBuf,
}

impl ProjectCopy {
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Gives a file this content, or removes it. No symlink is followed out of the copy.
    pub fn set(&self, path: &Path, content: Option<&[u8]>) -> Result<()> {
        // A copy holds the project alone, and no sibling package.
        if path.starts_with("..") {
            return Ok(());
        }
        let file = self.root.join(path);
        let write = || -> io::Result<()> {
            let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.root);
            if let Some(link) = folders.find(|folder| folder.is_symlink() || folder.is_file()) {
                fs::remove_file(link)?;
            }
            let was = files::if_present(fs::symlink_metadata(&file))?;
            match &was {
                Some(was) if was.is_dir() => fs::remove_dir_all(&file)?,
                Some(_) => fs::remove_file(&file)?,
                None => {}
            }
            let Some(content) = content else { return Ok(()) };
            files::with_parents(&file, || fs::write(&file, content))?;
            let was_executable = was.is_some_and(|was| was.permissions().mode() & 0o100 != 0);
            if was_executable || content.starts_with(b"#!") {
                fs::set_permissions(&file, Permissions::from_mode(0o755))?;
            }
            Ok(())
        };
        write().map_err(|cause| Error::io("write", &file, cause))
    }

    fn leave_out(&self, test_files: &[PathBuf]) -> Result<()> {
        for path in test_files {
            let Some(bytes) = files::read(&self.root.join(path))? else { continue };
            match Patch::without_tests(path, &String::from_utf8_lossy(&bytes)) {
                Patch::Write(text) => self.set(path, Some(text.as_bytes()))?,
                _ => self.set(path, None)?,
            }
        }
        Ok(())
    }
}

impl GateRunner {
    /// A copy of the project as `source` has it, or else as it is.
    pub(super) async fn copy(&self, source: Option<&Snapshot>) -> Result<ProjectCopy> {
        let folder = TempFolder::new("copy")?;
        // Some tools name a package after its folder.
        let name = self.checkout.path().file_name().unwrap_or("project".as_ref());
        let root = folder.path().join(name);
        self.checkout.files.export(source, &root).await?;
        Ok(ProjectCopy { _folder: folder, root })
    }

    pub(super) async fn run_without(
        &self,
        source: Option<&Snapshot>,
        test_files: &[PathBuf],
        cancel: &CancellationToken,
    ) -> Result<Vec<SuiteRun>> {
        let copy = self.copy(source).await?;
        copy.leave_out(test_files)?;
        no_suite_is_no_run(
            self.run("the tests without the red ones", copy.root(), Scope::All, cancel).await,
        )
    }

    pub(super) async fn run_in_copy(
        &self,
        test_copy: &TestCopy,
        input: &GateInput<'_>,
        before: &Snapshot,
        cancel: &CancellationToken,
    ) -> Result<Vec<SuiteRun>> {
        let copy = self.copy((test_copy.kind == CopyKind::OldCode).then_some(before)).await?;
        for (path, patch) in test_copy.patches(&input.edits) {
            let content = match patch {
                Patch::Before => self.checkout.files.read(before, path).await?,
                Patch::Now => files::read(&self.checkout.join(path))?,
                Patch::Write(text) => Some(text.into_bytes()),
                Patch::Remove => None,
            };
            copy.set(path, content.as_deref())?;
        }
        copy.leave_out(&test_copy.without)?;
        let what = match test_copy.kind {
            CopyKind::Current if test_copy.without.is_empty() => "the tests in a copy",
            CopyKind::Current => "the tests without the red ones",
            CopyKind::OldTests => "the old tests on the new code",
            CopyKind::OldCode => "the new tests on the old code",
        };
        let is_expected =
            |id: &TestId| test_copy.kind == CopyKind::OldCode || !input.baseline.saw_pass(id);
        let gate_runs =
            self.run_with_retry(what, copy.root(), Scope::All, is_expected, cancel).await;
        no_suite_is_no_run(gate_runs.map(|gate_runs| gate_runs.runs))
    }

    pub(super) async fn restore_tests(
        &self,
        before: &Snapshot,
        paths: &[PathBuf],
    ) -> Result<PathBuf> {
        let mut changes = self.checkout.files.changes(before).await?;
        changes.retain(|change| paths.contains(&change.path));
        let diffs = self.checkout.files.diffs(before, &changes).await?;
        let mut whole_files = paths.to_vec();
        let mut patched = Vec::new();
        for diff in &diffs {
            if let (Some(text), Some(now)) = (Patch::old_tests_in(diff), &diff.after) {
                whole_files.retain(|path| *path != diff.path);
                patched.push((&diff.path, text, now));
            }
        }
        let aside = match whole_files.is_empty() {
            true => Aside::create(&self.layout, &AsideKind::Tests)?,
            false => self.checkout.files.undo(before, &whole_files, AsideKind::Tests).await?,
        };
        for (path, text, now) in patched {
            let (kept, file, now) = (aside.join(path), self.checkout.join(path), now.clone());
            let write = move || {
                files::replace(&kept, now.as_bytes())?;
                files::replace(&file, text.as_bytes())
            };
            blocking(write).await?;
        }
        Ok(aside.name)
    }
}

/// A copy may lack the manifest by which its suite would be found.
pub(super) fn no_suite_is_no_run(runs: Result<Vec<SuiteRun>>) -> Result<Vec<SuiteRun>> {
    runs.or_else(|error| if error.code == ErrorCode::NoSuite { Ok(Vec::new()) } else { Err(error) })
}
