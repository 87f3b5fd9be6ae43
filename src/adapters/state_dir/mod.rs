//! The files under `.kiro/state`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::{self, Aside, AsideKind, Stamp};
use super::layout::Layout;
use crate::domain::error::{Error, ErrorCode, Result};

/// The newest `version` of a stored file that this release reads.
pub const FORMAT_VERSION: u64 = 2;

/// What was found under a name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stored<T> {
    Missing,
    Found(T),
    /// It cannot be parsed, and now lies at `kept_as`.
    Corrupt {
        kept_as: PathBuf,
    },
}

impl<T> Stored<T> {
    pub fn found(self) -> Option<T> {
        if let Self::Found(value) = self { Some(value) } else { None }
    }

    pub fn kept_as(&self) -> Option<PathBuf> {
        if let Self::Corrupt { kept_as } = self { Some(kept_as.clone()) } else { None }
    }
}

/// Changes by someone else that were put back. Paths are relative to the project root.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undone {
    pub paths: Vec<PathBuf>,
    /// The folder that holds what they wrote.
    pub aside: PathBuf,
}

/// Reads and writes stored files by name, and remembers what each should hold.
///
/// The folder is created by the first write. Clones share their memory.
#[derive(Debug, Clone)]
pub struct StateDir {
    layout: Layout,
    expected: Arc<Mutex<BTreeMap<String, Expected>>>,
}

/// A file as we last wrote it, or first read it.
#[derive(Debug)]
struct Expected {
    content: Option<Vec<u8>>,
    /// Metadata under which the file is known to have that content.
    stamp: Option<Stamp>,
}

impl Expected {
    fn new(content: Option<Vec<u8>>) -> Self {
        Self { content, stamp: None }
    }

    fn holds_at(&mut self, path: &Path) -> bool {
        let now = SystemTime::now();
        let Ok(metadata) = fs::symlink_metadata(path) else { return self.content.is_none() };
        if self.stamp == Some(Stamp::of(&metadata)) {
            return true;
        }
        let holds = self.content.as_ref().is_some_and(|content| {
            metadata.is_file()
                && metadata.len() == content.len() as u64
                && files::retrying("read", path, || starts_with(path, content)).unwrap_or(false)
        });
        self.stamp = Stamp::settled(&metadata, now).filter(|_| holds);
        holds
    }
}

/// Compares in pieces, since the evidence of a long run is large, and is checked for every task.
fn starts_with(path: &Path, content: &[u8]) -> io::Result<bool> {
    let (mut file, mut buffer) = (files::open_regular(path)?, [0; 16 << 10]);
    for expected in content.chunks(buffer.len()) {
        let found = &mut buffer[..expected.len()];
        file.read_exact(found)?;
        if found != expected {
            return Ok(false);
        }
    }
    Ok(true)
}

impl StateDir {
    pub fn new(layout: Layout) -> Self {
        Self { layout, expected: Arc::default() }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.layout.state_dir().join(name)
    }

    /// Reads a file, and moves it aside if it is corrupt. One from a newer release is an error.
    pub fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<Stored<T>> {
        let mut expected = self.lock();
        let path = self.path(name);
        let content = files::read(&path)?;
        let stored = parse(&path, content.as_deref())?;
        if let (Stored::Corrupt { .. }, Some(content)) = (&stored, &content) {
            let folder = Aside::holding(&self.layout, &AsideKind::Corrupt, name.as_ref(), content)?;
            files::remove(&path)?;
            expected.insert(name.to_owned(), Expected::new(None));
            return Ok(Stored::Corrupt { kept_as: folder.join(name) });
        }
        expected.entry(name.to_owned()).or_insert_with(|| Expected::new(content));
        Ok(stored)
    }

    /// As [`Self::read_json`], for those who do not hold the project: a corrupt file stays put.
    pub fn peek_json<T: DeserializeOwned>(&self, name: &str) -> Result<Stored<T>> {
        let path = self.path(name);
        parse(&path, files::read(&path)?.as_deref())
    }

    pub fn write_json<T: Serialize + ?Sized>(&self, name: &str, value: &T) -> Result<()> {
        self.write(name, json_line(name, value)?)
    }

    /// Replaces a file of JSON lines.
    pub fn write_lines<T: Serialize>(&self, name: &str, values: &[T]) -> Result<()> {
        let lines = values.iter().map(|value| json_line(name, value));
        self.write(name, lines.collect::<Result<Vec<_>>>()?.concat())
    }

    fn write(&self, name: &str, content: Vec<u8>) -> Result<()> {
        let mut expected = self.lock();
        files::replace(&self.writable_path(name)?, &content)?;
        expected.insert(name.to_owned(), Expected::new(Some(content)));
        Ok(())
    }

    /// Adds one line of JSON. A repeat adds it again, so give lines a key.
    pub fn append_line<T: Serialize + ?Sized>(&self, name: &str, value: &T) -> Result<()> {
        let line = json_line(name, value)?;
        let mut expected = self.lock();
        let path = self.writable_path(name)?;
        let first_read = if expected.contains_key(name) { None } else { files::read(&path)? };
        let file = expected.entry(name.to_owned()).or_insert_with(|| Expected::new(first_read));
        files::append(&path, &line)?;
        let content = file.content.get_or_insert_default();
        if content.last().is_some_and(|last| *last != b'\n') {
            content.push(b'\n');
        }
        content.extend(line);
        file.stamp = None;
        Ok(())
    }

    /// Every line that parses; one that a crash tore is skipped.
    pub fn read_lines<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        let mut expected = self.lock();
        let content = files::read(&self.path(name))?;
        let lines = content.as_deref().unwrap_or_default().split(|byte| *byte == b'\n');
        let values = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        expected.entry(name.to_owned()).or_insert_with(|| Expected::new(content));
        Ok(values)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let mut expected = self.lock();
        files::remove(&self.path(name))?;
        expected.insert(name.to_owned(), Expected::new(None));
        Ok(())
    }

    /// Takes the files as they now are: what a person does to them between runs is kept.
    pub fn accept_foreign_changes(&self) {
        self.lock().retain(|name, file| file.holds_at(&self.path(name)));
    }

    /// Puts back every file, of those read or written through us, that someone else has changed,
    /// created or removed.
    pub fn undo_foreign_changes(&self) -> Result<Option<Undone>> {
        let mut expected = self.lock();
        let mut changed = Vec::new();
        for (name, file) in expected.iter_mut() {
            if !file.holds_at(&self.path(name)) {
                changed.push((name, &file.content));
            }
        }
        if changed.is_empty() {
            return Ok(None);
        }
        let aside = Aside::create(&self.layout, &AsideKind::State)?;
        let mut paths = Vec::new();
        for (name, content) in changed {
            let path = self.path(name);
            let relative = self.layout.relative(&path);
            files::copy_or_move_aside(&path, &aside.join(relative))?;
            match content {
                Some(content) => files::replace(&path, content)?,
                None => files::remove(&path)?,
            }
            paths.push(relative.to_owned());
        }
        Ok(Some(Undone { paths, aside: aside.name }))
    }

    fn writable_path(&self, name: &str) -> Result<PathBuf> {
        files::ignored_dir(&self.layout.state_dir())?;
        Ok(self.path(name))
    }

    /// Held across each write, so that the disk and our memory of it change together.
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Expected>> {
        self.expected.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn json_line<T: Serialize + ?Sized>(name: &str, value: &T) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)
        .map_err(|cause| Error::unexpected(&format!("encode {name}"), cause))?;
    line.push(b'\n');
    Ok(line)
}

fn parse<T: DeserializeOwned>(path: &Path, content: Option<&[u8]>) -> Result<Stored<T>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }

    let Some(content) = content else { return Ok(Stored::Missing) };
    if content.trim_ascii_start().starts_with(b"{")
        && let Ok(Versioned { version }) = serde_json::from_slice(content)
        && version > FORMAT_VERSION
    {
        return Err(Error::new(
            ErrorCode::NewerFormat,
            format!(
                "{} has version {version}, and this release reads up to {FORMAT_VERSION}",
                path.display()
            ),
            "Upgrade specorch, or move that file away to start afresh.",
        ));
    }
    let corrupt = |_| Stored::Corrupt { kept_as: path.to_owned() };
    Ok(serde_json::from_slice(content).map_or_else(corrupt, Stored::Found))
}

#[cfg(test)]
mod tests;
