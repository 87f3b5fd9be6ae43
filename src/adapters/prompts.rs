//! Reads a project's prompt templates and steering files.

use std::fs;
use std::path::{Path, PathBuf};

use super::files;
use super::layout::CheckoutDir;
use crate::domain::agent::Role;
use crate::domain::error::{Error, Result};
use crate::domain::prompt::{Steering, Template};

pub const PROMPTS_DIR: &str = ".kiro/prompts";
pub const STEERING_DIR: &str = ".kiro/steering";
const MAX_STEERING_FILES: usize = 100;

/// Where a project keeps its own template for `role`, relative to its root.
pub fn template_file(role: Role) -> PathBuf {
    Path::new(PROMPTS_DIR).join(role.as_str()).with_extension("md")
}

/// The project's template for `role`, or else the built-in one.
pub fn template(checkout: &CheckoutDir, role: Role) -> Result<Template> {
    let file = template_file(role);
    match files::read(&checkout.join(&file))? {
        Some(bytes) => Template::custom(role, &file, String::from_utf8_lossy(&bytes).into_owned()),
        None => Ok(Template::built_in(role)),
    }
}

/// The project's steering files, by name.
pub fn steering(checkout: &CheckoutDir) -> Result<Vec<Steering>> {
    let dir = checkout.join(STEERING_DIR);
    let entries =
        files::if_present(fs::read_dir(&dir)).map_err(|cause| Error::io("read", &dir, cause))?;
    let mut paths: Vec<PathBuf> =
        entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension == "md") && path.is_file()
    });
    paths.sort();
    let read = |path: &PathBuf| {
        let bytes = files::read(path)?.unwrap_or_default();
        Ok(Steering::parse(checkout.relative(path).to_owned(), &String::from_utf8_lossy(&bytes)))
    };
    paths.iter().take(MAX_STEERING_FILES).map(read).collect()
}
