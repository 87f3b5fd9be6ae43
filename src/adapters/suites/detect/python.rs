//! Detects pytest suites, and the interpreter that a project uses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::suite;
use crate::adapters::suites::arguments::{text, words};
use crate::adapters::suites::inventory::{ProjectInventory, folder_of};
use crate::adapters::suites::programs::{VIRTUAL_ENVIRONMENTS, is_virtual_environment};
use crate::adapters::suites::read_text;
use crate::domain::change::file_name;
use crate::domain::settings::SuiteSettings;
use crate::domain::suite::Runner;
use crate::domain::test_source::Language;

/// Each file that can configure pytest, and the text that shows that it does.
const CONFIGURATIONS: [(&str, &str); 5] = [
    ("pytest.ini", ""),
    ("pytest.toml", ""),
    ("pyproject.toml", "[tool.pytest"),
    ("tox.ini", "[pytest]"),
    ("setup.cfg", "[tool:pytest]"),
];

pub fn suites(root: &Path, inventory: &ProjectInventory) -> Vec<SuiteSettings> {
    let is_python =
        |path: &&PathBuf| !matches!(file_name(path), "Cargo.toml" | "package.json" | "go.mod");
    let packages: BTreeSet<_> =
        inventory.manifests.iter().filter(is_python).map(|path| folder_of(path)).collect();
    let mut dirs: BTreeSet<&Path> =
        packages.iter().copied().filter(|dir| configures_pytest(&root.join(dir))).collect();
    for file in inventory.test_files_in(Language::Python) {
        let above = || folder_of(file).ancestors();
        let configured =
            above().find(|dir| dirs.contains(dir) || configures_pytest(&root.join(dir)));
        dirs.extend(configured.or_else(|| above().find(|dir| packages.contains(dir))));
    }
    let python_suite = |dir: &Path| {
        let manifests = inventory.manifests.iter().filter(|path| path.starts_with(dir));
        let names_pytest =
            || manifests.into_iter().any(|path| read_text(&root.join(path)).contains("pytest"));
        if root.join(dir).join("manage.py").exists()
            && !configures_pytest(&root.join(dir))
            && !names_pytest()
        {
            return suite(
                Runner::Command,
                dir,
                [interpreter(root, dir), words(&["manage.py", "test"])].concat(),
            );
        }
        let mut command = module_command(root, dir, "pytest");
        let inner = dirs
            .iter()
            .filter(|inner| **inner != dir)
            .filter_map(|inner| inner.strip_prefix(dir).ok());
        command.extend(inner.map(|inner| format!("--ignore={}", inner.display())));
        suite(Runner::Pytest, dir, command)
    };
    dirs.iter().copied().map(python_suite).collect()
}

pub fn without_manifest(root: &Path, inventory: &ProjectInventory) -> Option<SuiteSettings> {
    let dir = Path::new("");
    inventory
        .has_work(Language::Python, dir)
        .then(|| suite(Runner::Pytest, dir, module_command(root, dir, "pytest")))
}

pub fn module_command(root: &Path, dir: &Path, module: &str) -> Vec<String> {
    [interpreter(root, dir), words(&["-m", module])].concat()
}

pub fn uses_uv(dir: &Path) -> bool {
    dir.join("uv.lock").exists() || read_text(&dir.join("pyproject.toml")).contains("[tool.uv")
}

/// The nearest virtual environment's Python, as a path from `dir`.
fn interpreter(root: &Path, dir: &Path) -> Vec<String> {
    let mut up = PathBuf::new();
    for folder in dir.ancestors().map(|folder| root.join(folder)) {
        let existing = VIRTUAL_ENVIRONMENTS
            .into_iter()
            .find(|name| is_virtual_environment(&folder.join(name)));
        // uv creates its environment when dependencies are fetched.
        if let Some(name) = existing.or_else(|| uses_uv(&folder).then_some(".venv")) {
            return vec![text(&up.join(name).join("bin/python"))];
        } else if folder.join("poetry.lock").exists() {
            return words(&["poetry", "run", "python"]);
        } else if folder.join("Pipfile.lock").exists() {
            return words(&["pipenv", "run", "python"]);
        }
        up.push("..");
    }
    words(&["python3"])
}

fn configures_pytest(dir: &Path) -> bool {
    CONFIGURATIONS
        .iter()
        .any(|(name, mark)| dir.join(name).exists() && read_text(&dir.join(name)).contains(mark))
}
