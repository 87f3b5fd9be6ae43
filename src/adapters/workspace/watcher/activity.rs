//! Where something may have changed, as a tree of names.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

static NONE: FileActivity = FileActivity::In(BTreeMap::new());

/// What is known of one file or folder since the last scan.
#[derive(Debug, Clone)]
pub enum FileActivity {
    /// It may be another one, so nothing is known of what it holds.
    Anywhere,
    /// It is as it was, but for the entries of these names.
    In(BTreeMap<Box<OsStr>, FileActivity>),
}

impl Default for FileActivity {
    fn default() -> Self {
        NONE.clone()
    }
}

impl FileActivity {
    pub fn is_none(&self) -> bool {
        matches!(self, Self::In(names) if names.is_empty())
    }

    /// The activity of one of its entries.
    pub fn of(&self, name: &OsStr) -> &Self {
        match self {
            Self::Anywhere => self,
            Self::In(names) => names.get(name).unwrap_or(&NONE),
        }
    }

    /// Notes that what lies at `path` may have changed, with all that it holds.
    pub fn mark(&mut self, path: &Path) {
        if let Some(activity) = self.reach(path) {
            *activity = Self::Anywhere;
        }
    }

    /// Notes `path` among the names of its folder, and returns its activity unless a folder above
    /// it is marked.
    pub fn reach(&mut self, path: &Path) -> Option<&mut Self> {
        path.iter().try_fold(self, |activity, name| match activity {
            Self::Anywhere => None,
            Self::In(names) => Some(names.entry(name.into()).or_default()),
        })
    }

    /// Whether [`Self::mark`] or [`Self::reach`] has named this entry.
    pub fn names(&self, name: &OsStr) -> bool {
        match self {
            Self::Anywhere => true,
            Self::In(names) => names.contains_key(name),
        }
    }
}
