//! Makes a new spec folder.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::locate::list;
use crate::adapters::files;
use crate::adapters::layout::CheckoutDir;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::spec::{
    self, Dialect, KIRO_SPECS, Spec, SpecFile, SpecLocation, SpecSource, TASKS_FILE,
};
use crate::domain::text::one_line;

const MAX_NAME_CHARS: usize = 64;

/// The location for a new spec called `name`, if the name is valid and unused.
pub fn place_for(checkout: &CheckoutDir, name: &str) -> Result<SpecLocation> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    let is_valid = name.len() <= MAX_NAME_CHARS
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_allowed)
        && !name.contains("..");
    if !is_valid {
        let message = format!("`{}` is not a valid spec name", one_line(name, 80));
        let hint = format!(
            "Use at most {MAX_NAME_CHARS} ASCII letters, digits, `-`, `_` and `.`, \
             and begin with a letter or digit."
        );
        return Err(Error::new(ErrorCode::InvalidRequest, message, hint));
    }
    let folder = Path::new(KIRO_SPECS).join(name);
    let is_there = checkout.join(&folder).symlink_metadata().is_ok();
    if is_there || list(checkout).iter().any(|spec| spec.name == name) {
        return Err(already_exists(name));
    }
    Ok(SpecLocation {
        name: name.into(),
        dialect: Dialect::Kiro,
        tasks_file: folder.join(TASKS_FILE),
    })
}

/// Parses and validates the texts of a new spec, without writing anything.
pub fn draft(
    checkout: &CheckoutDir,
    name: &str,
    requirements: &str,
    design: &str,
    tasks: &str,
) -> Result<Spec> {
    let location = place_for(checkout, name)?;
    let file = |name: &str, text: &str| {
        let path = location.tasks_file.with_file_name(name);
        let text = spec::decode(&path, text.into()).map_err(|problem| Error::from(*problem))?;
        Ok(SpecFile { path, text })
    };
    let unless_empty = |name, text: &str| (!text.trim().is_empty()).then(|| file(name, text));
    let spec = Spec::parse(SpecSource {
        tasks: file(TASKS_FILE, tasks)?,
        requirements: unless_empty("requirements.md", requirements)
            .into_iter()
            .collect::<Result<_>>()?,
        design: unless_empty("design.md", design).transpose()?,
        location,
        ..SpecSource::default()
    });
    spec.runnable().map(|()| spec)
}

/// Writes the files to a hidden folder, then renames it to the spec's folder.
pub fn publish(checkout: &CheckoutDir, source: &SpecSource) -> Result<()> {
    let specs_dir = checkout.join(KIRO_SPECS);
    let folder = specs_dir.join(&source.location.name);
    let staged = files::retrying("create", &folder, || {
        fs::create_dir_all(&specs_dir)?;
        tempfile::Builder::new()
            .prefix(".new-")
            .permissions(Permissions::from_mode(0o777))
            .tempdir_in(&specs_dir)
    })?;
    for file in source.files() {
        let name = file.path.file_name().unwrap_or_default();
        files::replace(&staged.path().join(name), file.text.as_bytes())?;
    }
    files::boundary("spec:staged");
    match fs::rename(staged.path(), &folder) {
        Ok(()) => _ = staged.keep(),
        Err(_) if folder.exists() => return Err(already_exists(&source.location.name)),
        Err(cause) => return Err(Error::io("create", &folder, cause)),
    }
    // The error is ignored, since not every file system can sync a folder.
    _ = File::open(&specs_dir).and_then(|specs_dir| specs_dir.sync_all());
    Ok(())
}

fn already_exists(name: &str) -> Error {
    let message = format!("a spec named `{name}` already exists");
    Error::conflict(message, "Choose another name, or remove that spec first.")
}
