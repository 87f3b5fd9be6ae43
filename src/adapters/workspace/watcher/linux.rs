//! Notifications from inotify.

use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::{WatchEvent, WatchId};

/// File systems that only this kernel writes to: ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs.
const LOCAL_FILE_SYSTEMS: [u32; 7] =
    [0xEF53, 0x5846_5342, 0x9123_683E, 0xF2F5_2010, 0x2FC1_2FC1, 0x0102_1994, 0x794C_7630];

pub struct Inotify(OwnedFd);

impl Inotify {
    pub fn new() -> io::Result<Self> {
        Ok(Self(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?))
    }

    /// A folder that is watched already keeps its id.
    pub fn watch(&self, folder: &Path) -> io::Result<WatchId> {
        if !LOCAL_FILE_SYSTEMS.contains(&(rustix::fs::statfs(folder)?.f_type as u32)) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let contents = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        Ok(inotify::add_watch(&self.0, folder, names | contents | WatchFlags::ONLYDIR)?)
    }

    /// What is queued. The limit keeps a program that writes without pause from holding us up.
    pub fn read(&self, limit: usize) -> io::Result<Vec<WatchEvent>> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let (mut reader, mut all) = (inotify::Reader::new(&self.0, &mut buffer), Vec::new());
        while all.len() < limit {
            match reader.next() {
                Ok(event) => all.push(notification(&event)),
                Err(Errno::AGAIN) => return Ok(all),
                Err(cause) => return Err(cause.into()),
            }
        }
        all.push(WatchEvent::Overflow);
        Ok(all)
    }
}

fn notification(event: &inotify::Event<'_>) -> WatchEvent {
    let (id, flags) = (event.wd(), event.events());
    if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
        WatchEvent::Overflow
    } else if flags.contains(ReadFlags::IGNORED) {
        WatchEvent::WatchEnded(id)
    } else {
        let name = event.file_name().unwrap_or_default();
        WatchEvent::Changed(id, OsStr::from_bytes(name.to_bytes()).into())
    }
}
