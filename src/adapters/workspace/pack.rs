//! The one file that holds snapshots: their folders, and the contents that git does not have.
//!
//! It is a series of records, each a hash, a length and the content. A record counts only if its
//! content has its hash, so a torn or damaged one is never mistaken for a file.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::tree::ObjectId;
use crate::adapters::files::{self, Stamp};
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::domain::error::{Error, Result};
use crate::domain::memory::fingerprint;

const HEADER_BYTES: u64 = 24;
/// In place of a length: the content was too large to keep.
const NOT_KEPT: u32 = u32::MAX;
const FLUSH_BYTES: usize = 256 << 10;
/// Less garbage than this is not worth a rewrite.
const SLACK_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, Copy)]
struct RecordSpan {
    offset: u64,
    length: u32,
}

#[derive(Debug)]
pub struct Pack {
    layout: Layout,
    path: PathBuf,
    /// Kept open, so that deleting `.kiro/state` under a run loses nothing.
    file: Option<File>,
    /// The file's metadata as we left it.
    stamp: Option<Stamp>,
    /// `None` for a content that was not kept.
    records: HashMap<ObjectId, Option<RecordSpan>>,
    /// The end of the last whole record in the file.
    end: u64,
    /// Records that are still to be written there.
    pending: Vec<u8>,
    is_synced: bool,
    compacted_size: u64,
}

/// Each checkout has its own.
pub fn pack_file(layout: &Layout, checkout: &CheckoutDir) -> PathBuf {
    layout.state_dir().join(match *checkout == layout.main_checkout() {
        true => "snapshots-v1.pack".to_owned(),
        false => format!("snapshots-v1-{}.pack", fingerprint(&checkout.path().to_string_lossy())),
    })
}

impl Pack {
    /// Creates nothing.
    pub fn open(layout: &Layout, checkout: &CheckoutDir) -> Result<Self> {
        let mut pack = Self {
            layout: layout.clone(),
            path: pack_file(layout, checkout),
            file: None,
            stamp: None,
            records: HashMap::new(),
            end: 0,
            pending: Vec::new(),
            is_synced: true,
            compacted_size: 0,
        };
        pack.reopen()?;
        Ok(pack)
    }

    pub fn size(&self) -> u64 {
        self.end + self.pending.len() as u64
    }

    pub fn holds(&self, id: ObjectId) -> bool {
        matches!(self.records.get(&id), Some(Some(_)))
    }

    pub fn is_not_kept(&self, id: ObjectId) -> bool {
        matches!(self.records.get(&id), Some(None))
    }

    pub fn not_kept(&self) -> HashSet<ObjectId> {
        self.records.iter().filter(|(_, span)| span.is_none()).map(|(id, _)| *id).collect()
    }

    pub fn get(&self, id: ObjectId) -> Option<Vec<u8>> {
        let span = (*self.records.get(&id)?)?;
        let mut content = vec![0; span.length as usize];
        self.file.as_ref()?.read_exact_at(&mut content, span.offset).ok()?;
        (ObjectId::of(&content) == id).then_some(content)
    }

    /// Adds a content, or a note that it is not kept. It is durable after [`Self::sync`].
    pub fn add(&mut self, id: ObjectId, content: Option<&[u8]>) -> Result<()> {
        if self.holds(id) || content.is_none() && self.is_not_kept(id) {
            return Ok(());
        }
        let offset = self.size() + HEADER_BYTES;
        self.records
            .insert(id, content.map(|content| RecordSpan { offset, length: length_of(content) }));
        self.pending.extend(record(id, content));
        if self.pending.len() > FLUSH_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn sync(&mut self) -> Result<()> {
        self.flush()?;
        if let (Some(file), false) = (&self.file, self.is_synced) {
            file.sync_data().map_err(|cause| Error::io("write", &self.path(), cause))?;
            self.is_synced = true;
            files::boundary("snapshot:after");
        }
        Ok(())
    }

    /// If someone else changed or removed the file, writes back what is still sound, and says so.
    pub fn repair(&mut self) -> Result<bool> {
        if self.stamp_on_disk() == self.stamp {
            return Ok(false);
        }
        self.index()?;
        self.rewrite(|_| true).map(|()| true)
    }

    pub fn is_worth_compacting(&self) -> bool {
        self.end > 2 * self.compacted_size + SLACK_BYTES
    }

    pub fn compact(&mut self, live: &HashSet<ObjectId>) -> Result<()> {
        self.rewrite(|id| live.contains(id))?;
        self.compacted_size = self.end;
        Ok(())
    }

    fn path(&self) -> PathBuf {
        self.path.clone()
    }

    fn stamp_on_disk(&self) -> Option<Stamp> {
        fs::metadata(self.path()).ok().map(|metadata| Stamp::of(&metadata))
    }

    fn flush(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        files::boundary("snapshot:before");
        let path = self.path();
        if self.file.is_none() {
            files::ignored_dir(&self.layout.state_dir())?;
            files::replace_private(&path, |_| Ok(()))?;
        }
        let written = files::retrying("write", &path, || {
            let file = File::options().read(true).write(true).open(&path)?;
            file.write_all_at(&self.pending, self.end)?;
            // Cuts off whatever a crash left after the last whole record.
            file.set_len(self.size()).map(|()| file)
        });
        self.stamp = self.stamp_on_disk();
        self.file = Some(written?);
        self.end += std::mem::take(&mut self.pending).len() as u64;
        self.is_synced = false;
        Ok(())
    }

    fn rewrite(&mut self, is_live: impl Fn(&ObjectId) -> bool) -> Result<()> {
        files::ignored_dir(&self.layout.state_dir())?;
        files::replace_private(&self.path(), |file| {
            let mut writer = BufWriter::new(file);
            for (&id, span) in self.records.iter().filter(|(id, _)| is_live(id)) {
                let content = self.get(id);
                if content.is_some() == span.is_some() {
                    writer.write_all(&record(id, content.as_deref()))?;
                }
            }
            writer.flush()
        })?;
        self.reopen()
    }

    fn reopen(&mut self) -> Result<()> {
        let path = self.path();
        self.stamp = self.stamp_on_disk();
        self.file =
            files::retrying("read", &path, || files::if_present(files::open_regular(&path)))?;
        self.index()
    }

    fn index(&mut self) -> Result<()> {
        let read = || self.file.as_ref().map_or_else(|| Ok(Default::default()), read_records);
        (self.records, self.end) = files::retrying("read", &self.path(), read)?;
        self.pending.clear();
        Ok(())
    }
}

fn length_of(content: &[u8]) -> u32 {
    u32::try_from(content.len()).unwrap_or(NOT_KEPT)
}

fn record(id: ObjectId, content: Option<&[u8]>) -> Vec<u8> {
    let length = content.map_or(NOT_KEPT, length_of);
    [&id.0[..], &length.to_le_bytes(), content.unwrap_or_default()].concat()
}

/// The sound records, and where the last of them ends.
fn read_records(mut file: &File) -> io::Result<(HashMap<ObjectId, Option<RecordSpan>>, u64)> {
    let size = file.metadata()?.len();
    file.rewind()?;
    let mut reader = BufReader::new(file);
    let (mut records, mut offset, mut end) = (HashMap::new(), 0, 0);
    while offset + HEADER_BYTES <= size {
        let (mut id, mut length) = (ObjectId([0; 20]), [0; 4]);
        reader.read_exact(&mut id.0)?;
        reader.read_exact(&mut length)?;
        let span = RecordSpan { offset: offset + HEADER_BYTES, length: u32::from_le_bytes(length) };
        if span.length == NOT_KEPT {
            records.entry(id).or_insert(None);
            (offset, end) = (span.offset, span.offset);
            continue;
        }
        offset = span.offset + u64::from(span.length);
        if offset <= size && ObjectId::of_stream(span.length.into(), &mut reader)? == id {
            records.insert(id, Some(span));
            end = offset;
        }
    }
    Ok((records, end))
}
