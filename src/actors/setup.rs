//! The files that a project gets before its first run.

use std::path::PathBuf;

use super::project::Project;
use crate::adapters::checkout::Checkout;
use crate::adapters::files;
use crate::adapters::layout::{CONFIG_FILE, Layout};
use crate::adapters::registry::Registry;
use crate::domain::error::{Error, Result};
use crate::domain::gate::RegistryChange;
use crate::domain::test_source::is_test_file;

pub fn write_configuration(layout: &Layout, text: &str) -> Result<()> {
    let write_if_absent = |present: Option<&str>| match present {
        None => Ok(Some(text.to_owned())),
        Some(_) => Err(Error::conflict(
            format!("{CONFIG_FILE} is there already"),
            "Edit it, or remove it to have it written again.",
        )),
    };
    files::update(&layout.config_file(), None, write_if_absent).map(drop)
}

/// Lists the tests that are present as the baseline, and gives the file if it wrote one.
pub async fn create_registry(project: &Project, checkout: &Checkout) -> Result<Option<PathBuf>> {
    let path = &project.settings.gate.registry;
    let (registry, files) =
        (Registry::new(&project.layout, &checkout.dir, path), checkout.files.files().await?);
    if registry.exists() || !files.iter().any(|file| is_test_file(file)) {
        return Ok(None);
    }
    registry.apply(&RegistryChange::default(), &files)?;
    Ok(Some(path.clone()))
}
