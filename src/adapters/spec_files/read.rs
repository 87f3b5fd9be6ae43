//! Reads a spec's files.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::locate::files_named;
use crate::adapters::files;
use crate::adapters::layout::CheckoutDir;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::spec::{self, Dialect, Spec, SpecFile, SpecLocation, SpecSource};

/// The maximum number of capabilities that are read from one OpenSpec change.
const MAX_CAPABILITIES: usize = 64;

/// The spec at `location`. A file that is too large or not UTF-8 is an error; whatever is wrong
/// inside the files is in the spec's diagnostics.
pub fn read(checkout: &CheckoutDir, location: &SpecLocation) -> Result<Spec> {
    read_source(checkout, location).map(Spec::parse)
}

pub fn read_source(checkout: &CheckoutDir, location: &SpecLocation) -> Result<SpecSource> {
    let read = |path: &PathBuf| read_file(checkout, path).transpose();
    let tasks = read(&location.tasks_file).ok_or_else(|| missing(&location.tasks_file))??;
    let (requirements, design) = companions(checkout, location);
    Ok(SpecSource {
        location: location.clone(),
        tasks,
        requirements: requirements.iter().filter_map(read).collect::<Result<_>>()?,
        design: design.as_ref().and_then(read).transpose()?,
    })
}

/// The paths that the requirements and the design of a spec have, if it has them.
pub fn companions(
    checkout: &CheckoutDir,
    location: &SpecLocation,
) -> (Vec<PathBuf>, Option<PathBuf>) {
    let beside = |name: &str| location.tasks_file.with_file_name(name);
    match location.dialect {
        Dialect::Kiro => {
            (vec![beside("requirements.md"), beside("bugfix.md")], Some(beside("design.md")))
        }
        Dialect::SpecKit => (vec![beside("spec.md")], Some(beside("plan.md"))),
        Dialect::OpenSpec => {
            let capabilities = files_named("spec.md", &checkout.join(beside("specs")), 4);
            let capabilities = capabilities.iter().map(|path| checkout.relative(path).to_owned());
            let requirements = capabilities.take(MAX_CAPABILITIES).chain([beside("proposal.md")]);
            (requirements.collect(), Some(beside("design.md")))
        }
        Dialect::Checklist => (Vec::new(), None),
    }
}

pub fn missing(tasks_file: &Path) -> Error {
    let message = format!("the task file {} is missing", tasks_file.display());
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
