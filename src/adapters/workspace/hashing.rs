//! Hashes one file of the working tree.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use super::tree::{Blob, ObjectId};
use crate::adapters::files::{self, Stamp};
use crate::domain::error::Result;

/// A larger file is known by its size and modification time.
const MAX_HASHED_BYTES: u64 = 64 << 20;

/// Hashes a file during a scan that `began` then.
pub fn read_blob(path: &Path, began: SystemTime) -> Result<Option<Blob>> {
    files::retrying("read", path, || {
        let metadata = if_readable(fs::symlink_metadata(path))?;
        let Some(metadata) = metadata.filter(|found| found.is_file() || found.is_symlink()) else {
            return Ok(None);
        };
        let id = if_readable(content_id(path, &metadata))?;
        Ok(Some(Blob {
            id: id.unwrap_or_else(|| metadata_id(&metadata)),
            mode: metadata.mode(),
            stamp: Stamp::settled(&metadata, began),
        }))
    })
}

fn content_id(path: &Path, metadata: &Metadata) -> io::Result<ObjectId> {
    if metadata.is_symlink() {
        Ok(ObjectId::of(fs::read_link(path)?.as_os_str().as_bytes()))
    } else if metadata.len() > MAX_HASHED_BYTES {
        Ok(metadata_id(metadata))
    } else {
        ObjectId::of_stream(metadata.len(), files::open_regular(path)?)
    }
}

fn metadata_id(metadata: &Metadata) -> ObjectId {
    let (size, seconds, nanos) = (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
    ObjectId::of(format!("unread: {size} bytes at {seconds}.{nanos}").as_bytes())
}

/// A path that has just gone, or that we may not read, does not stop a scan.
pub fn if_readable<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{InvalidFilename, PermissionDenied};
    match result {
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidFilename) => Ok(None),
        other => files::if_present(other),
    }
}
