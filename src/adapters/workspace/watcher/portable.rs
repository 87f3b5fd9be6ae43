//! Other systems notify only after a delay, so there every scan looks at every file.

use std::io;
use std::path::Path;

use super::{WatchEvent, WatchId};

pub enum Unsupported {}

impl Unsupported {
    pub fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn watch(&self, _folder: &Path) -> io::Result<WatchId> {
        match *self {}
    }

    pub fn read(&self, _limit: usize) -> io::Result<Vec<WatchEvent>> {
        match *self {}
    }
}
