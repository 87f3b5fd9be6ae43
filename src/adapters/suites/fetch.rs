//! How each package manager fetches dependencies without running their install scripts.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::arguments::words;
use super::detect::uses_uv;
use super::inventory::ProjectInventory;
use super::suite::Suite;
use super::{read_json, read_text, read_toml};
use crate::domain::test_source::Language;

/// The dependencies of one workspace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DependencyFetch {
    /// Absolute.
    pub dir: PathBuf,
    /// Tried in order, until one succeeds.
    pub commands: Vec<Vec<String>>,
    /// Changes when the required dependencies change.
    pub fingerprint: String,
    pub state: InstallState,
    /// The folder that the commands fill, where git would otherwise see it.
    pub store: Option<&'static str>,
}

/// Whether the dependencies are installed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InstallState {
    Installed,
    Missing,
    /// Unknown until the commands run. They need no network if everything is installed.
    Unknown,
}

type FetchPlanner = fn(&Path, &Path, &ProjectInventory) -> Option<DependencyFetch>;

/// The fetches that `suite` needs. Empty when it has no dependencies.
pub fn required(suite: &Suite, root: &Path, inventory: &ProjectInventory) -> Vec<DependencyFetch> {
    planners(suite, root).filter_map(|plan| plan(root, &suite.dir, inventory)).collect()
}

/// Whether `suite` is in a language whose dependencies we fetch.
pub fn may_be_required(suite: &Suite, root: &Path) -> bool {
    planners(suite, root).next().is_some()
}

fn planners(suite: &Suite, root: &Path) -> impl Iterator<Item = FetchPlanner> {
    let all: [(Language, &str, FetchPlanner); 4] = [
        (Language::Rust, "Cargo.toml", cargo),
        (Language::Go, "go.mod", go),
        (Language::JavaScript, "package.json", node),
        (Language::Python, "pyproject.toml", uv),
    ];
    all.into_iter().filter_map(move |(language, manifest, plan)| {
        let applies = match suite.driver().language() {
            Some(own) => own == language,
            None => root.join(&suite.dir).join(manifest).exists(),
        };
        applies.then_some(plan)
    })
}

/// The folders with a manifest `name` that are inside `dir` or contain it.
fn related<'a>(
    inventory: &'a ProjectInventory,
    name: &'a str,
    dir: &'a Path,
) -> impl Iterator<Item = &'a Path> {
    inventory
        .folders_with(name)
        .filter(move |folder| folder.starts_with(dir) || dir.starts_with(folder))
}

fn cargo(root: &Path, dir: &Path, inventory: &ProjectInventory) -> Option<DependencyFetch> {
    let manifests = related(inventory, "Cargo.toml", dir)
        .map(|folder| read_toml(&root.join(folder).join("Cargo.toml")));
    let manifests: Vec<_> = manifests.collect();
    manifests.iter().any(has_remote_crate).then(|| DependencyFetch {
        dir: root.join(dir),
        // `fetch` downloads crates for every platform, so first check whether this one's are
        // present.
        commands: vec![
            words(&["cargo", "tree", "--frozen", "--workspace", "--depth=0"]),
            words(&["cargo", "fetch"]),
        ],
        fingerprint: Value::from(manifests).to_string()
            + &read_text(&root.join(dir).join("Cargo.lock")),
        state: InstallState::Unknown,
        store: None,
    })
}

fn has_remote_crate(table: &Value) -> bool {
    let is_remote =
        |source: &Value| source.get("path").is_none() && source.get("workspace").is_none();
    table.as_object().into_iter().flatten().any(|(key, value)| match value.as_object() {
        Some(crates) if key.ends_with("dependencies") => crates.values().any(is_remote),
        _ => has_remote_crate(value),
    })
}

fn go(root: &Path, dir: &Path, inventory: &ProjectInventory) -> Option<DependencyFetch> {
    let holding = |name| dir.ancestors().find(|it| root.join(it).join(name).exists());
    let (top, modules, command): (_, Vec<_>, _) = match holding("go.work") {
        // `go mod download` would ask the network for the workspace's own modules. Listing the
        // packages fetches only what they import.
        Some(top) => {
            let modules = inventory.folders_with("go.mod").filter(|it| it.starts_with(top));
            (top, modules.collect(), words(&["go", "list", "-e", "all"]))
        }
        None => {
            let top = holding("go.mod")?;
            (top, vec![top], words(&["go", "mod", "download"]))
        }
    };
    let fingerprint: String =
        modules.iter().map(|module| read_text(&root.join(module).join("go.mod"))).collect();
    let has_any = fingerprint.lines().any(|line| line.starts_with("require"))
        && !root.join(top).join("vendor").exists();
    has_any.then(|| DependencyFetch {
        dir: root.join(top),
        commands: vec![command],
        fingerprint,
        state: InstallState::Unknown,
        store: None,
    })
}

fn node(root: &Path, dir: &Path, inventory: &ProjectInventory) -> Option<DependencyFetch> {
    let has = |folder: &Path, names: &[&str]| {
        names.iter().any(|name| root.join(folder).join(name).exists())
    };
    let manifest = |folder: &Path| read_json(&root.join(folder).join("package.json"));
    let is_workspace = |folder: &Path| {
        has(folder, &["pnpm-workspace.yaml"]) || manifest(folder).get("workspaces").is_some()
    };
    let locks = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];
    let own = dir.ancestors().find(|folder| has(folder, &["package.json"]))?;
    let top = if has(own, &locks) {
        own
    } else {
        own.ancestors().find(|it| is_workspace(it)).unwrap_or(own)
    };

    let (mut fingerprint, mut state) = (Vec::new(), InstallState::Installed);
    let members = related(inventory, "package.json", dir)
        .filter(|it| it.starts_with(top) && is_workspace(top));
    for folder in members.chain([own]) {
        let package = manifest(folder);
        let lists = ["dependencies", "devDependencies"]
            .map(|list| package.get(list).and_then(Value::as_object));
        for (name, version) in lists.into_iter().flatten().flatten() {
            fingerprint.push(format!("{name}@{version}"));
            let is_installed =
                root.join(folder).ancestors().any(|it| it.join("node_modules").join(name).exists());
            if !is_installed && (folder == own || folder == top) {
                state = InstallState::Missing;
            }
        }
    }

    let manager = manifest(top).get("packageManager").and_then(Value::as_str).map(str::to_owned);
    let manager = manager.as_deref().and_then(|it| it.split('@').next());
    let is_pnpm = manager == Some("pnpm") || has(top, &["pnpm-lock.yaml", "pnpm-workspace.yaml"]);
    let is_other = matches!(manager, Some("yarn" | "bun"))
        || has(top, &["yarn.lock", "bun.lock", "bun.lockb"]);
    // An install would replace a linked folder, which belongs to something else.
    if fingerprint.is_empty() || is_other || root.join(top).join("node_modules").is_symlink() {
        return None;
    }
    // These commands write no lock file, since that change would belong to no task.
    let pnpm = |lock| words(&["pnpm", "install", "--ignore-scripts", "--ignore-pnpmfile", lock]);
    let commands = match is_pnpm {
        true => vec![pnpm("--frozen-lockfile"), pnpm("--no-lockfile")],
        false => vec![words(&[
            "npm",
            "install",
            "--ignore-scripts",
            "--no-save",
            "--no-audit",
            "--no-fund",
        ])],
    };
    Some(DependencyFetch {
        dir: root.join(top),
        commands,
        fingerprint: fingerprint.join(" "),
        state,
        store: Some("node_modules"),
    })
}

fn uv(root: &Path, dir: &Path, inventory: &ProjectInventory) -> Option<DependencyFetch> {
    let top = dir.ancestors().map(|it| root.join(it)).find(|it| uses_uv(it))?;
    let mut command = words(&["uv", "sync", "--inexact", "--no-build", "--all-packages"]);
    // Some versions of uv apply `--no-build` to the project's own packages too.
    let own = inventory.folders_with("pyproject.toml").map(|folder| root.join(folder));
    command.extend(own.filter(|folder| folder.starts_with(&top)).filter_map(|folder| {
        let manifest = read_toml(&folder.join("pyproject.toml"));
        Some(format!("--no-binary-package={}", manifest.pointer("/project/name")?.as_str()?))
    }));
    let manifest = read_toml(&top.join("pyproject.toml"));
    let extras = manifest.pointer("/project/optional-dependencies").and_then(Value::as_object);
    let for_tests = extras
        .into_iter()
        .flatten()
        .find(|(_, packages)| packages.to_string().contains("\"pytest"));
    command.extend(for_tests.map(|(name, _)| format!("--extra={name}")));
    let manifests = related(inventory, "pyproject.toml", dir)
        .map(|it| read_text(&root.join(it).join("pyproject.toml")));
    let state = match top.join(".venv") {
        environment if !environment.exists() => InstallState::Missing,
        // A fetch that failed leaves an empty environment behind.
        environment if !has_packages(&environment) => InstallState::Unknown,
        _ => InstallState::Installed,
    };
    let is_linked = top.join(".venv").is_symlink();
    (!is_linked).then(|| DependencyFetch {
        dir: top,
        commands: vec![command],
        fingerprint: manifests.collect(),
        state,
        store: None,
    })
}

fn has_packages(environment: &Path) -> bool {
    let entries = |dir: PathBuf| dir.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    let mut installed =
        entries(environment.join("lib")).flat_map(|it| entries(it.join("site-packages")));
    installed.any(|path| path.extension().is_some_and(|it| it == "dist-info"))
}
