//! Where the socket lies, and how it comes to be there.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream as StdStream;
use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use rustix::process::getuid;
use tokio::net::{UnixListener, UnixSocket, UnixStream};

use crate::adapters::files;
use crate::adapters::layout::Layout;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::memory::fingerprint;

/// A socket's path holds 104 bytes on macOS and 108 on Linux.
const MAX_PATH_BYTES: usize = 103;
const BACKLOG: u32 = 1_024;

/// The same for every process of this user, whatever its environment.
pub fn path_for(layout: &Layout) -> PathBuf {
    let usual = layout.state_dir().join("control.sock");
    if usual.as_os_str().len() <= MAX_PATH_BYTES {
        return usual;
    }
    let project = fingerprint(&layout.project_dir().to_string_lossy());
    format!("/tmp/specorch-{}/{project}.sock", getuid().as_raw()).into()
}

/// Removes its file when it is dropped.
pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
    inode: u64,
}

impl Listener {
    /// Replaces a stale socket, and never a live one.
    pub fn bind(layout: &Layout) -> Result<Self> {
        let path = path_for(layout);
        files::ignored_dir(&layout.state_dir())?;
        if StdStream::connect(&path).is_ok() {
            let message = format!("another process listens on {}", path.display());
            return Err(Error::new(
                ErrorCode::ProjectLocked,
                message,
                "End it with `specorch shutdown`.",
            ));
        }
        let bound = (|| {
            if let Some(folder) = path.parent().filter(|folder| *folder != layout.state_dir()) {
                make_private(folder)?;
            }
            files::if_present(fs::remove_file(&path))?;
            Ok((bind_private(&path)?, fs::metadata(&path)?.ino()))
        })();
        let (socket, inode) = bound.map_err(|cause| Error::io("listen on", &path, cause))?;
        Ok(Self { socket, path, inode })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub async fn accept(&self) -> io::Result<UnixStream> {
        Ok(self.socket.accept().await?.0)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if fs::metadata(&self.path).is_ok_and(|file| file.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Linux gives the file the socket's own mode. Elsewhere nobody can connect before `listen`.
fn bind_private(path: &Path) -> io::Result<UnixListener> {
    let socket = UnixSocket::new_stream()?;
    let _ = rustix::fs::fchmod(&socket, Mode::RUSR | Mode::WUSR);
    socket.bind(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    socket.listen(BACKLOG)
}

/// Anyone can write in `/tmp`, so the folder may be there already and be someone else's.
fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = fs::symlink_metadata(folder)?;
    if found.is_dir() && found.uid() == getuid().as_raw() && found.mode() & 0o077 == 0 {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "its folder is not this user's alone"))
}
