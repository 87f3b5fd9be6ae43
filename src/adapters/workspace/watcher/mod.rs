//! Learns from the kernel what has changed, so that a scan can pass over the rest.
//!
//! The kernel queues a notification before the call that caused it returns, so nothing here waits.
//! It sends none for a write through a hard link in another folder, and none for a mapped file
//! until that is closed. Whoever must not miss those calls [`Watcher::recheck`].

mod activity;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

pub use self::activity::FileActivity;
#[cfg(target_os = "linux")]
use self::linux::Inotify as Queue;
#[cfg(not(target_os = "linux"))]
use self::portable::Unsupported as Queue;

/// Watches come out of an allowance that the user's editor needs too.
const MAX_FOLDERS: usize = 20_000;
/// After more than this, every file is looked at.
const MAX_NOTIFICATIONS: usize = 16_384;

/// The kernel's number for a watched folder.
type WatchId = i32;

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux notifies"))]
enum WatchEvent {
    /// With the entry's name, which is empty for the folder itself.
    Changed(WatchId, PathBuf),
    WatchEnded(WatchId),
    Overflow,
}

/// Watches the folders of one checkout. Paths are relative to its root.
pub struct Watcher {
    root: PathBuf,
    queue: Queue,
    root_id: Option<WatchId>,
    /// A folder that was moved, or is mounted twice, has several paths.
    paths: HashMap<WatchId, Vec<PathBuf>>,
    path_count: usize,
    notified: FileActivity,
    notification_count: usize,
    rechecks: Vec<PathBuf>,
    pinned: HashSet<PathBuf>,
    has_failed: bool,
}

impl Watcher {
    pub fn new(root: &Path) -> io::Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            queue: Queue::new()?,
            root_id: None,
            paths: HashMap::new(),
            path_count: 0,
            notified: FileActivity::default(),
            notification_count: 0,
            rechecks: Vec::new(),
            pinned: HashSet::new(),
            has_failed: false,
        })
    }

    /// What the scan that begins now must look at. After an error the watcher is of no more use.
    pub fn activity(&mut self) -> io::Result<FileActivity> {
        let root_id = Some(self.queue.watch(&self.root)?);
        let has_new_root = std::mem::replace(&mut self.root_id, root_id) != root_id;
        for notification in self.queue.read(MAX_NOTIFICATIONS)? {
            self.note(notification);
        }
        if has_new_root || self.notification_count >= MAX_NOTIFICATIONS {
            self.notified = FileActivity::Anywhere;
        }
        let mut activity = self.notified.clone();
        self.rechecks.drain(..).for_each(|path| activity.mark(&path));
        for folder in &self.pinned {
            activity.reach(folder);
        }
        Ok(activity)
    }

    fn note(&mut self, notification: WatchEvent) {
        self.notification_count += 1;
        match notification {
            WatchEvent::Changed(id, name) => {
                for folder in self.paths.get(&id).into_iter().flatten() {
                    self.notified.mark(&folder.join(&name));
                }
            }
            WatchEvent::WatchEnded(id) => {
                for folder in self.paths.remove(&id).unwrap_or_default() {
                    self.path_count -= 1;
                    self.notified.mark(&folder);
                }
            }
            WatchEvent::Overflow => self.notified = FileActivity::Anywhere,
        }
    }

    /// Forgets the notifications that have been read so far.
    pub fn clear(&mut self) {
        (self.notified, self.notification_count) = Default::default();
    }

    /// Has the next scan look at `path` and all below it, whatever the kernel says.
    pub fn recheck(&mut self, path: &Path) {
        self.rechecks.push(path.to_owned());
    }

    /// Has every scan decide anew whether to leave `folder` out.
    pub fn pin(&mut self, folder: &Path) {
        self.pinned.insert(folder.to_owned());
        self.has_failed |= self.pinned.len() > MAX_FOLDERS;
    }

    /// Watches `folder` from now on. It must be called before the folder is listed.
    pub fn watch(&mut self, folder: &Path) {
        use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
        if self.has_failed {
            return;
        }
        self.has_failed = match self.queue.watch(&self.root.join(folder)) {
            Ok(id) => {
                let paths = self.paths.entry(id).or_default();
                if !paths.iter().any(|known| known == folder) {
                    paths.push(folder.to_owned());
                    self.path_count += 1;
                }
                self.path_count > MAX_FOLDERS
            }
            // The scan cannot list such a folder either, and the one above tells when that changes.
            Err(error) => !matches!(
                error.kind(),
                InvalidFilename | NotADirectory | NotFound | PermissionDenied
            ),
        };
    }

    /// Whether every folder that was asked for is watched.
    pub fn is_complete(&self) -> bool {
        !self.has_failed
    }
}
