//! Notes each launch on disk while it runs, so that the next start can end what a crash left.
//!
//! A launch has one file of JSON lines, named after its mark: first the owner, then the command.
//! Nothing is synced, because no process survives what would lose the file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::family::Family;
use super::os::{self, Identity};

/// The process that made a launch.
#[derive(Debug, Serialize, Deserialize)]
struct Owner {
    boot: String,
    process: Option<Identity>,
}

static MYSELF: LazyLock<Owner> =
    LazyLock::new(|| Owner { boot: os::boot_id(), process: os::myself().map(|myself| myself.id) });

/// A value that no other launch has had.
pub fn new_mark() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// One launch's file. Dropping it leaves the file, for the sweep.
#[derive(Debug)]
pub struct Entry {
    path: PathBuf,
    file: File,
}

impl Entry {
    pub fn open(dir: &Path, mark: &str) -> io::Result<Self> {
        let path = dir.join(mark);
        let file = File::create_new(&path).or_else(|_| {
            fs::create_dir_all(dir)?;
            File::create_new(&path)
        })?;
        let mut entry = Self { path, file };
        entry.append(&*MYSELF)?;
        Ok(entry)
    }

    /// Notes the command itself, which may clear the mark from its environment.
    pub fn note(&mut self, command: Identity) {
        let _ = self.append(&command);
    }

    /// Says that nothing of the launch is left.
    pub fn close(self) {
        let _ = fs::remove_file(self.path);
    }

    fn append(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.file.write_all((serde_json::to_string(value)? + "\n").as_bytes())
    }
}

/// Ends what the launches of dead owners left behind, and says how many processes that was.
pub async fn sweep(dir: &Path, hurry: &CancellationToken) -> usize {
    let paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    join_all(paths.map(|path| sweep_entry(path, hurry))).await.into_iter().sum()
}

async fn sweep_entry(path: PathBuf, hurry: &CancellationToken) -> usize {
    let text = fs::read_to_string(&path).unwrap_or_default();
    let mut lines = text.lines();
    let owner = lines.next().and_then(|line| serde_json::from_str::<Owner>(line).ok());
    let owner = owner.filter(|owner| owner.boot == MYSELF.boot).and_then(|owner| owner.process);
    let mut count = 0;
    if let (Some(owner), Some(mark)) = (owner, path.file_name()) {
        if os::process(owner.pid).is_some_and(|now| now.id == owner && !now.is_zombie) {
            return 0;
        }
        let mut family = Family::marked(mark);
        lines.filter_map(|line| serde_json::from_str(line).ok()).for_each(|id| family.add(id));
        count = family.end(hurry).await;
    }
    let _ = fs::remove_file(path);
    count
}
