//! Reads a spec's files.

use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::adapters::files;
use crate::adapters::layout::CheckoutDir;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::spec::{self, ProjectFiles, Spec, SpecFile, SpecLocation, SpecSource};

/// Twice the files that a plan may have, so that one with too many is noticed.
const MAX_LISTED_FILES: usize = 20_000;

impl ProjectFiles for CheckoutDir {
    fn exists(&self, path: &Path) -> bool {
        self.join(path).exists()
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.join(path).is_dir()
    }

    fn text(&self, path: &Path) -> Option<String> {
        let bytes = read_bounded(&files::open_regular(&self.join(path)).ok()?).ok()?;
        spec::decode(path, bytes).ok()
    }

    fn below(&self, folder: &Path, depth: usize) -> Vec<PathBuf> {
        let root = self.join(folder);
        if !root.is_dir() {
            return Vec::new();
        }
        let mut walk = WalkBuilder::new(&root);
        walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(depth));
        let entries = walk.sort_by_file_name(Ord::cmp).build().flatten();
        let found = entries.filter(|entry| entry.file_type().is_some_and(|it| it.is_file()));
        let path =
            |entry: ignore::DirEntry| Some(folder.join(entry.path().strip_prefix(&root).ok()?));
        found.filter_map(path).take(MAX_LISTED_FILES).collect()
    }
}

/// The spec at `location`. A file that is too large or not UTF-8 is an error; whatever is wrong
/// inside the files is in the spec's diagnostics.
pub fn read(checkout: &CheckoutDir, location: &SpecLocation) -> Result<Spec> {
    read_source(checkout, location).map(Spec::parse)
}

pub fn read_source(checkout: &CheckoutDir, location: &SpecLocation) -> Result<SpecSource> {
    let read = |path: &PathBuf| read_file(checkout, path).transpose();
    let parts = location.dialect.format().parts(location, checkout);
    let (mut task_files, mut bytes) = (Vec::new(), 0);
    for file in parts.tasks.iter().filter_map(read) {
        let file = file?;
        bytes += file.text.len();
        spec::check_plan_size(&location.tasks_file, parts.tasks.len(), bytes)
            .map_err(|it| Error::from(*it))?;
        task_files.push(file);
    }
    let mut task_files = task_files.into_iter();
    Ok(SpecSource {
        location: location.clone(),
        tasks: task_files.next().ok_or_else(|| missing(checkout, &location.tasks_file))?,
        more_tasks: task_files.collect(),
        requirements: parts.requirements.iter().filter_map(read).collect::<Result<_>>()?,
        design: parts.design.as_ref().and_then(read).transpose()?,
        trackers: location.trackers().iter().filter_map(read).collect::<Result<_>>()?,
        outside: parts.outside,
    })
}

/// Every path at which the spec may have a file now.
pub fn possible_paths(checkout: &CheckoutDir, location: &SpecLocation) -> Vec<PathBuf> {
    let parts = location.dialect.format().parts(location, checkout);
    [parts.tasks, parts.requirements, Vec::from_iter(parts.design), location.trackers()].concat()
}

fn missing(checkout: &CheckoutDir, tasks_file: &Path) -> Error {
    let message = match checkout.join(tasks_file).is_dir() {
        true => format!("the folder {} has no task file", tasks_file.display()),
        false => format!("the task file {} is missing", tasks_file.display()),
    };
    Error::new(ErrorCode::NotFound, message, "Restore the file, or name another spec.")
}

fn read_file(checkout: &CheckoutDir, path: &Path) -> Result<Option<SpecFile>> {
    let Some(bytes) = read_bytes(checkout, path)? else { return Ok(None) };
    let text = spec::decode(path, bytes).map_err(|problem| Error::from(*problem))?;
    Ok(Some(SpecFile { path: path.to_owned(), text }))
}

/// Reads a file. One that is too large is read only far enough to detect that.
fn read_bytes(checkout: &CheckoutDir, path: &Path) -> Result<Option<Vec<u8>>> {
    files::retrying("read", path, || {
        let file = files::if_present(files::open_regular(&checkout.join(path)))?;
        file.map(|file| read_bounded(&file)).transpose()
    })
}

pub fn read_bounded(file: &std::fs::File) -> std::io::Result<Vec<u8>> {
    let most = spec::MAX_FILE_BYTES as u64 + 1;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize + 1);
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}
