//! Reads a project's prompt templates and the files that go into a prompt beside the spec.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::files;
use super::layout::{CheckoutDir, PROMPTS_DIR, STEERING_DIR};
use crate::domain::agent::Role;
use crate::domain::error::{Error, Result};
use crate::domain::prompt::{Document, ProjectContext};
use crate::domain::prompt::{Steering, Template};
use crate::domain::secrets::find_credential;
use crate::domain::settings::GateSettings;
use crate::domain::spec::{ProjectFiles, Spec, Task};
use crate::domain::text::shell_line;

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

/// What `checkout` has to say about `task`.
pub fn context(
    checkout: &CheckoutDir,
    spec: &Spec,
    task: &Task,
    test_commands: Vec<String>,
    gate: &GateSettings,
) -> Result<ProjectContext> {
    let home = std::env::home_dir();
    let of_plan = spec
        .validation_commands
        .iter()
        .chain(&task.validation_commands)
        .filter(|_| gate.plan_checks);
    Ok(ProjectContext {
        steering: steering(checkout, home.as_deref())?,
        documents: documents(checkout, spec, task),
        test_commands,
        checks: gate.checks.iter().map(|it| shell_line(it)).chain(of_plan.cloned()).collect(),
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
fn documents(checkout: &CheckoutDir, spec: &Spec, task: &Task) -> Vec<Document> {
    // A plan may name any file, and a prompt leaves the machine.
    let root = checkout.path().canonicalize().unwrap_or_default();
    let is_inside =
        |path: &&PathBuf| checkout.join(path).canonicalize().is_ok_and(|it| it.starts_with(&root));
    let is_safe = |path: &&PathBuf| {
        let is_hidden = path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
        !is_hidden && checkout.text(path).is_some_and(|it| find_credential(&it).is_none())
    };
    let named = task
        .documents
        .iter()
        .chain(&spec.documents)
        .take(MAX_FILES)
        .filter(is_inside)
        .filter(is_safe);
    let usual = spec.dialect.format().documents(&spec.source.location, checkout);
    let mut seen = HashSet::new();
    let read = |path: PathBuf| {
        let is_config = path.with_extension("") == Path::new("openspec/config");
        let parse = if is_config { Document::of_openspec_config } else { Document::new };
        checkout.text(&path).map(|text| parse(path, &text))
    };
    named
        .cloned()
        .chain(usual)
        .filter(|it| seen.insert(it.clone()))
        .take(MAX_FILES)
        .filter_map(read)
        .collect()
}
