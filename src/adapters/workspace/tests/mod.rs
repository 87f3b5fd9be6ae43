mod changes;
mod commits;
mod restoring;
mod watching;

use std::ffi::OsString;
use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::*;
use crate::domain::change::ChangeKind;
use crate::domain::error::ErrorCode;

const INIT: &str = "git init -q -b main . && git config user.name A && git config user.email a@b.c";

/// A folder, and git with none of this machine's configuration.
struct Fixture {
    home: TempDir,
    root: PathBuf,
}

impl Fixture {
    fn without_git(script: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let fixture = Self { root: home.path().join("project"), home };
        fs::create_dir(&fixture.root).unwrap();
        fixture.sh(script);
        fixture
    }

    /// A repository in which all that `script` makes is committed.
    fn committed(script: &str) -> Self {
        Self::without_git(&format!("{INIT}\n{script}\ngit add -A; git commit -qm start"))
    }

    fn environment(&self) -> [(&str, OsString); 4] {
        [
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("HOME", self.home.path().into()),
            ("GIT_CEILING_DIRECTORIES", self.home.path().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ]
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.root).env_clear().envs(self.environment());
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    async fn open(&self) -> Workspace {
        self.open_with(self.environment()).await
    }

    async fn open_with(&self, variables: impl IntoIterator<Item = (&str, OsString)>) -> Workspace {
        let launcher = Launcher::default().with_environment(variables);
        Workspace::open(
            Layout::new(&self.root),
            CheckoutDir::new(&self.root),
            launcher,
            vec!["local/watched".into()],
        )
        .await
        .unwrap()
    }

    async fn start(&self) -> (Workspace, Snapshot) {
        let workspace = self.open().await;
        let snapshot = workspace.snapshot().await.unwrap();
        (workspace, snapshot)
    }

    /// What `script` changes, which a new process must see just the same.
    async fn changes_by(&self, script: &str) -> String {
        let (workspace, before) = self.start().await;
        self.sh(script);
        let changes = workspace.changes(&before).await.unwrap();
        let saved = serde_json::from_str(&serde_json::to_string(&before).unwrap()).unwrap();
        assert_eq!(self.open().await.changes(&saved).await.unwrap(), changes);
        summary(&changes)
    }
}

fn summary(changes: &[Change]) -> String {
    let show = |change: &Change| {
        let sign = match change.kind {
            ChangeKind::Added => "+",
            ChangeKind::Modified => "~",
            ChangeKind::Deleted => "-",
            ChangeKind::FolderAdded => "/",
        };
        format!("{sign}{}", change.path.display())
    };
    changes.iter().map(show).collect::<Vec<_>>().join(" ")
}

fn paths_of(changes: Vec<Change>) -> Vec<PathBuf> {
    changes.into_iter().map(|change| change.path).collect()
}
