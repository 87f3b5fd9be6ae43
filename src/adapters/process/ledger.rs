//! Records each launch on disk while it runs, so that the next start can clean up after a crash.
//!
//! Each launch has one file of JSON lines, named after its launch id: first the owner, then the
//! command. Nothing is synced, because a crash that loses the file also ends the processes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::os::{self, ProcessIdentity};
use super::process_set::ProcessSet;

const IGNORE_FILE: &str = ".gitignore";

/// The process that made a launch.
#[derive(Debug, Serialize, Deserialize)]
struct LedgerOwner {
    boot: String,
    process: Option<ProcessIdentity>,
}

static THIS_PROCESS: LazyLock<LedgerOwner> = LazyLock::new(|| LedgerOwner {
    boot: os::boot_id(),
    process: os::current_process().map(|process| process.id),
});

/// Generates a unique launch id.
pub fn new_launch_id() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// One launch's file. Dropping it leaves the file for [`sweep`] to find.
#[derive(Debug)]
pub struct LedgerEntry {
    path: PathBuf,
    file: File,
}

impl LedgerEntry {
    pub fn open(dir: &Path, launch_id: &str) -> io::Result<Self> {
        let path = dir.join(launch_id);
        let file = File::create_new(&path).or_else(|_| {
            // A command such as `doctor` makes no other state, and a hook may look for new files.
            fs::create_dir_all(dir)?;
            fs::write(dir.join(IGNORE_FILE), "*\n")?;
            File::create_new(&path)
        })?;
        let mut entry = Self { path, file };
        entry.append(&*THIS_PROCESS)?;
        Ok(entry)
    }

    /// Records the command's process, since it may clear the launch id from its environment.
    pub fn record_command(&mut self, command: ProcessIdentity) {
        let _ = self.append(&command);
    }

    /// Removes the entry, once all processes of the launch have exited.
    pub fn close(self) {
        let _ = fs::remove_file(self.path);
    }

    fn append(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.file.write_all((serde_json::to_string(value)? + "\n").as_bytes())
    }
}

/// Kills the processes of launches whose owner is dead, and returns their number.
pub async fn sweep(dir: &Path, skip_grace: &CancellationToken) -> usize {
    let paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let paths = paths.filter(|path| !path.ends_with(IGNORE_FILE));
    join_all(paths.map(|path| sweep_entry(path, skip_grace))).await.into_iter().sum()
}

async fn sweep_entry(path: PathBuf, skip_grace: &CancellationToken) -> usize {
    let text = fs::read_to_string(&path).unwrap_or_default();
    let mut lines = text.lines();
    let owner = lines.next().and_then(|line| serde_json::from_str::<LedgerOwner>(line).ok());
    let owner =
        owner.filter(|owner| owner.boot == THIS_PROCESS.boot).and_then(|owner| owner.process);
    let mut count = 0;
    if let (Some(owner), Some(launch_id)) = (owner, path.file_name()) {
        if os::process(owner.pid).is_some_and(|now| now.id == owner && !now.is_zombie) {
            return 0;
        }
        let mut process_set = ProcessSet::with_launch_id(launch_id);
        lines.filter_map(|line| serde_json::from_str(line).ok()).for_each(|id| process_set.add(id));
        count = process_set.shut_down(skip_grace).await;
    }
    let _ = fs::remove_file(path);
    count
}
