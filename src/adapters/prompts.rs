//! Reads a project's prompt templates and the files that go into a prompt beside the spec.

use super::spec_files;
use std::fs;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::files;
use super::layout::{CheckoutDir, PROMPTS_DIR, STEERING_DIR};
use crate::domain::agent::Role;
use crate::domain::error::{Error, Result};
use crate::domain::prompt::{Document, ProjectContext};
use crate::domain::prompt::{Steering, Template};
use crate::domain::settings::GateSettings;
use crate::domain::spec::{Dialect, SpecLocation};

const MAX_FILES: usize = 100;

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

/// What `checkout` has to say about the tasks of the spec at `location`.
pub fn context(
    checkout: &CheckoutDir,
    location: &SpecLocation,
    test_commands: Vec<String>,
    gate: &GateSettings,
) -> Result<ProjectContext> {
    let home = std::env::home_dir();
    Ok(ProjectContext {
        steering: steering(checkout, home.as_deref())?,
        documents: documents(checkout, location),
        test_commands,
        checks: gate.checks.clone(),
    })
}

/// The project's steering files, and then those of the user's that have other names.
fn steering(checkout: &CheckoutDir, home: Option<&Path>) -> Result<Vec<Steering>> {
    let mut paths = markdown_files(&checkout.join(STEERING_DIR))?;
    let mut global =
        home.and_then(|it| markdown_files(&it.join(STEERING_DIR)).ok()).unwrap_or_default();
    global.retain(|path| !paths.iter().any(|own| own.file_name() == path.file_name()));
    paths.extend(global);
    let read = |path: &PathBuf| {
        let bytes = files::read(path)?.unwrap_or_default();
        Ok(Steering::parse(checkout.relative(path).to_owned(), &String::from_utf8_lossy(&bytes)))
    };
    paths.iter().take(MAX_FILES).map(read).collect()
}

fn markdown_files(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        files::if_present(fs::read_dir(dir)).map_err(|cause| Error::io("read", dir, cause))?;
    let mut paths: Vec<PathBuf> =
        entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension == "md") && path.is_file()
    });
    paths.sort();
    Ok(paths)
}

/// The files that the spec's own tool has its agent read. One that cannot be read is left out.
fn documents(checkout: &CheckoutDir, location: &SpecLocation) -> Vec<Document> {
    let beside = |name: &str| location.tasks_file.with_file_name(name);
    let paths = match location.dialect {
        Dialect::SpecKit => {
            let contracts = WalkBuilder::new(checkout.join(beside("contracts")))
                .standard_filters(false)
                .hidden(true)
                .sort_by_file_name(Ord::cmp)
                .build();
            let contracts = contracts.flatten().map(|it| checkout.relative(it.path()).to_owned());
            let constitutions = [".specify/memory/constitution.md", "memory/constitution.md"];
            let own = ["data-model.md", "research.md", "quickstart.md"].map(beside);
            constitutions
                .map(PathBuf::from)
                .into_iter()
                .chain(own)
                .chain(contracts)
                .take(MAX_FILES)
                .collect()
        }
        Dialect::OpenSpec => ["config.yaml", "config.yml", "project.md"]
            .map(|it| Path::new("openspec").join(it))
            .into(),
        Dialect::Kiro => vec![beside("research.md")],
        Dialect::Checklist => Vec::new(),
    };
    let read = |path: PathBuf| {
        let bytes =
            spec_files::read_bounded(&files::open_regular(&checkout.join(&path)).ok()?).ok()?;
        let is_config = path.with_extension("") == Path::new("openspec/config");
        let parse = if is_config { Document::of_openspec_config } else { Document::new };
        Some(parse(path, str::from_utf8(&bytes).ok()?))
    };
    paths.into_iter().filter_map(read).collect()
}
