//! The variables that a command would get outside the sandbox.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Environment(pub BTreeMap<OsString, OsString>);

impl Environment {
    /// A variable's value, if that is an absolute path.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(OsStr::new(name)).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    /// The absolute paths in a list such as `PATH`.
    pub fn paths(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let list = self.0.get(OsStr::new(name)).into_iter();
        list.flat_map(std::env::split_paths).filter(|path| path.is_absolute())
    }
}
