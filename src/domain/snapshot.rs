//! Names for the states of a checkout's files.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One state of a checkout's files. It outlives the process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Snapshot {
    /// A root folder in our own store.
    Tree(ObjectId),
    /// A git commit.
    Commit(ObjectId),
    /// A repository with no commit yet.
    Empty,
}

impl Snapshot {
    pub fn hash(self) -> Option<ObjectId> {
        match self {
            Self::Tree(id) | Self::Commit(id) => Some(id),
            Self::Empty => None,
        }
    }
}

/// The hash that git would give some content, so that git's copy can replace ours.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ObjectId(pub [u8; 20]);

impl ObjectId {
    pub fn from_hex(hex: &str) -> Option<Self> {
        let mut bytes = [0; 20];
        for (index, byte) in bytes.iter_mut().enumerate() {
            *byte = u8::from_str_radix(hex.get(index * 2..index * 2 + 2)?, 16).ok()?;
        }
        (hex.len() == 40).then_some(Self(bytes))
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl From<ObjectId> for String {
    fn from(id: ObjectId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for ObjectId {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        Self::from_hex(&hex).ok_or("expected 40 hexadecimal digits")
    }
}
