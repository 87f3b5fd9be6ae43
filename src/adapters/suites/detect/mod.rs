//! Detects a project's suites from its files, without starting a process.

mod builds;
mod checks;
mod dotnet;
mod javascript;
mod python;
mod script;
mod unknown;

use std::path::Path;

pub use self::checks::propose_checks;
pub use self::python::uses_uv;
pub use self::script::ScriptReading;
pub use self::unknown::reject_tests_without_suite;
use super::arguments::words;
use super::inventory::ProjectInventory;
use super::read_toml;
use super::suite::or_dot;
use crate::domain::settings::SuiteSettings;
use crate::domain::suite::Runner;
use crate::domain::test_source::Language;

/// The suites of the project in `root`, each with its command.
pub fn detect(root: &Path) -> Vec<SuiteSettings> {
    suites(root, &ProjectInventory::scan(root), ScriptReading::LastStep)
}

pub fn suites(
    root: &Path,
    inventory: &ProjectInventory,
    reading: ScriptReading,
) -> Vec<SuiteSettings> {
    let modules =
        inventory.folders_with("go.mod").filter(|dir| inventory.has_work(Language::Go, dir));
    let mut found = cargo(root, inventory);
    found.extend(modules.map(|dir| suite(Runner::Go, dir, default_command(Runner::Go, root, dir))));
    found.extend(javascript::suites(root, inventory, reading));
    found.extend(python::suites(root, inventory));
    // If there is another suite, tests that belong to no manifest are probably stray scripts.
    if found.is_empty() {
        found.extend(javascript::without_manifest(root, inventory));
        found.extend(python::without_manifest(root, inventory));
    }
    let is_only_suite = found.is_empty();
    let builds = builds::suites(root, inventory).into_iter().chain(dotnet::suites(root, inventory));
    found.extend(builds.filter(|suite| is_only_suite || is_in_use(root, suite)));
    if found.is_empty() {
        found.extend(javascript::playwright_suites(root, inventory));
    }
    found
}

/// Whether a suite that needs a toolchain of its own is to run beside those of another. It may be
/// a client library or a mobile app's shell, which is not built on this machine.
fn is_in_use(root: &Path, suite: &SuiteSettings) -> bool {
    let is_installed = |program: &str| which::which(program).is_ok();
    let can_start = match suite.command.first().map_or("", String::as_str) {
        "./mvnw" | "./gradlew" | "sh" => is_installed("java"),
        own if own.contains('/') => root.join(&suite.dir).join(own).exists(),
        program => is_installed(program),
    };
    can_start && !suite.dir.ends_with("android")
}

/// The default command for a suite in `dir`.
pub fn default_command(runner: Runner, root: &Path, dir: &Path) -> Vec<String> {
    let cargo = |command: &[&str]| {
        let is_workspace = read_toml(&root.join(dir).join("Cargo.toml")).get("workspace").is_some();
        words(&[command, if is_workspace { &["--workspace"] } else { &[] }].concat())
    };
    match runner {
        Runner::Vitest
        | Runner::Jest
        | Runner::Node
        | Runner::Mocha
        | Runner::Bun
        | Runner::Playwright => javascript::command(runner, root, dir),
        Runner::Pytest => python::module_command(root, dir, "pytest"),
        Runner::Cargo => cargo(&["cargo", "test"]),
        Runner::Nextest => cargo(&["cargo", "nextest", "run"]),
        Runner::Go => words(&["go", "test", "./..."]),
        Runner::Maven => builds::wrapped_command(&root.join(dir), "mvnw", "mvn"),
        Runner::Gradle => builds::wrapped_command(&root.join(dir), "gradlew", "gradle"),
        Runner::Dotnet => words(&["dotnet", "test"]),
        Runner::Rspec => builds::rspec_command(root, dir),
        Runner::Phpunit => builds::phpunit_command(&root.join(dir)),
        Runner::Command => Vec::new(),
    }
}

fn suite(runner: Runner, dir: &Path, command: Vec<String>) -> SuiteSettings {
    SuiteSettings { command, dir: or_dot(dir), ..SuiteSettings::new(runner) }
}

/// One suite for each workspace, and for each crate outside any.
fn cargo(root: &Path, inventory: &ProjectInventory) -> Vec<SuiteSettings> {
    let workspace_in =
        |dir: &Path| read_toml(&root.join(dir).join("Cargo.toml")).get("workspace").cloned();
    let is_member = |dir: &Path| {
        let Some((top, workspace)) =
            dir.ancestors().find_map(|top| Some((top, workspace_in(top)?)))
        else {
            return false;
        };
        let excluded =
            workspace.get("exclude").and_then(|list| list.as_array()).into_iter().flatten();
        top != dir
            && !excluded
                .filter_map(|path| path.as_str())
                .any(|path| dir.starts_with(top.join(path)))
    };
    let dirs = inventory
        .folders_with("Cargo.toml")
        .filter(|dir| inventory.has_work(Language::Rust, dir) && !is_member(dir));
    let crate_suite = |dir: &Path| {
        let uses_nextest = root.join(dir).join(".config/nextest.toml").exists()
            && which::which("cargo-nextest").is_ok();
        let runner = if uses_nextest { Runner::Nextest } else { Runner::Cargo };
        suite(runner, dir, default_command(runner, root, dir))
    };
    dirs.map(crate_suite).collect()
}
