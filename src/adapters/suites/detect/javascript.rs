//! Detects the suites of npm, pnpm, Yarn and Bun packages.

use std::path::Path;

use serde_json::Value;

use super::script::{self, ScriptReading};
use super::suite;
use crate::adapters::suites::arguments::{position_of, words};
use crate::adapters::suites::inventory::ProjectInventory;
use crate::adapters::suites::{read_json, read_text};
use crate::domain::settings::SuiteSettings;
use crate::domain::suite::Runner;
use crate::domain::test_source::Language;

const CONFIG_EXTENSIONS: [&str; 7] = ["ts", "js", "mts", "mjs", "cts", "cjs", "json"];

struct NpmPackage<'a> {
    root: &'a Path,
    dir: &'a Path,
    manifest: Value,
}

pub fn suites(
    root: &Path,
    inventory: &ProjectInventory,
    reading: ScriptReading,
) -> Vec<SuiteSettings> {
    let dirs: Vec<_> = inventory.folders_with("package.json").collect();
    let mut found: Vec<(NpmPackage, Runner, Vec<String>)> = Vec::new();
    for &dir in &dirs {
        let package = NpmPackage::read(root, dir);
        let is_own = |file: &&Path| dirs.iter().rfind(|it| file.starts_with(it)) == Some(&dir);
        let own_tests: Vec<_> =
            inventory.test_files_in(Language::JavaScript).filter(is_own).collect();
        let outer = found.iter().rfind(|(outer, ..)| dir.starts_with(outer.dir));
        let (runner, command) = match package.test_script_runner(reading) {
            Some(from_test_script) => from_test_script,
            // Without tests of its own, an unknown script only calls those of other packages.
            None if own_tests.is_empty()
                && dirs.iter().any(|it| *it != dir && it.starts_with(dir)) =>
            {
                continue;
            }
            None if package.has_test_script() && !own_tests.is_empty() => {
                (Runner::Command, words(&[manager(root, dir), "run", "test"]))
            }
            None => match package.declared(&own_tests).or_else(|| {
                package
                    .inherited(&own_tests)
                    .or_else(|| package.used(&own_tests))
                    .filter(|_| outer.is_none())
            }) {
                Some(runner) => (runner, command(runner, root, dir)),
                None => continue,
            },
        };
        if !outer
            .is_some_and(|(outer, known, _)| *known == runner && outer.covers(&package, runner))
        {
            found.push((package, runner, command));
        }
    }
    found
        .into_iter()
        .map(|(package, runner, command)| suite(runner, package.dir, command))
        .collect()
}

pub fn without_manifest(root: &Path, inventory: &ProjectInventory) -> Option<SuiteSettings> {
    let is_imported = |module| {
        inventory.test_files_in(Language::JavaScript).any(|file| imports(root, file, module))
    };
    let modules = [("node:test", Runner::Node), ("bun:test", Runner::Bun)];
    let (_, runner) = modules.into_iter().find(|(module, _)| is_imported(module))?;
    Some(suite(runner, Path::new(""), command(runner, root, Path::new(""))))
}

/// The packages that have Playwright tests, although no test script runs them.
pub fn playwright_suites(root: &Path, inventory: &ProjectInventory) -> Vec<SuiteSettings> {
    let has_tests = |dir: &&Path| {
        let package = NpmPackage::read(root, dir);
        (package.configures(Runner::Playwright)
            || depends_on(&package.manifest, "@playwright/test"))
            && inventory.has_work(Language::JavaScript, dir)
    };
    let dirs = inventory.folders_with("package.json").filter(has_tests);
    dirs.map(|dir| suite(Runner::Playwright, dir, command(Runner::Playwright, root, dir))).collect()
}

/// The test script's command if it calls `runner`, and else the runner's plain one.
pub fn command(runner: Runner, root: &Path, dir: &Path) -> Vec<String> {
    let package = NpmPackage::read(root, dir);
    let plain = match runner {
        Runner::Vitest => words(&["vitest", "run"]),
        Runner::Jest => words(&["jest"]),
        Runner::Mocha => words(&["mocha"]),
        Runner::Bun => words(&["bun", "test"]),
        Runner::Playwright => words(&["playwright", "test"]),
        _ => words(&["node", "--test"]),
    };
    let readings = [ScriptReading::LastStep, ScriptReading::AnyStep].into_iter();
    match readings.filter_map(|it| package.test_script_runner(it)).find(|(it, _)| *it == runner) {
        Some((_, command)) => command,
        None => package.via_yarn_if_pnp(plain),
    }
}

/// The package manager whose lock file is in `dir` or a folder above it.
pub fn manager(root: &Path, dir: &Path) -> &'static str {
    let locks = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("package-lock.json", "npm"),
    ];
    let locked = |dir: &Path| locks.iter().find(|(lock, _)| root.join(dir).join(lock).exists());
    dir.ancestors().find_map(locked).map_or("npm", |(_, manager)| manager)
}

pub fn depends_on(manifest: &Value, name: &str) -> bool {
    ["dependencies", "devDependencies"]
        .iter()
        .any(|list| manifest.get(list).is_some_and(|it| it.get(name).is_some()))
}

fn imports(root: &Path, file: &Path, module: &str) -> bool {
    let source = read_text(&root.join(file));
    source.contains(&format!("'{module}'")) || source.contains(&format!("\"{module}\""))
}

impl<'a> NpmPackage<'a> {
    fn read(root: &'a Path, dir: &'a Path) -> Self {
        Self { root, dir, manifest: read_json(&root.join(dir).join("package.json")) }
    }

    fn test_script_runner(&self, reading: ScriptReading) -> Option<(Runner, Vec<String>)> {
        let (runner, mut command) = script::runner_in(self.manifest.get("scripts")?, reading)?;
        // Agents are shown this command, so it must not start watch mode.
        command.retain(|word| !matches!(word.as_str(), "--watch" | "--watchAll"));
        if let Some(at) = position_of(&command, "vitest")
            .filter(|_| !command.iter().any(|it| it == "run" || it == "--run"))
        {
            let end =
                if command.get(at + 1).is_some_and(|it| it == "watch") { at + 2 } else { at + 1 };
            command.splice(at + 1..end, words(&["run"]));
        }
        Some((runner, self.via_yarn_if_pnp(command)))
    }

    fn has_test_script(&self) -> bool {
        let script =
            self.manifest.pointer("/scripts/test").and_then(Value::as_str).unwrap_or_default();
        // What `npm init` writes, and other ways to say that there is none.
        !script.is_empty() && !script.starts_with("echo") && !matches!(script, "true" | "exit 0")
    }

    /// The runner that its dependencies, configuration or tests name.
    fn declared(&self, own_tests: &[&Path]) -> Option<Runner> {
        let is_named =
            |runner: &Runner| depends_on(&self.manifest, runner.name()) || self.configures(*runner);
        let uses_node = || own_tests.iter().any(|file| imports(self.root, file, "node:test"));
        [Runner::Vitest, Runner::Jest]
            .into_iter()
            .find(is_named)
            .or_else(|| uses_node().then_some(Runner::Node))
    }

    /// The runner that a workspace above installs for all its packages.
    fn inherited(&self, own_tests: &[&Path]) -> Option<Runner> {
        let mut above = self.dir.ancestors().skip(1).filter(|_| !own_tests.is_empty());
        let imported = own_tests.iter().any(|file| imports(self.root, file, "vitest"));
        above
            .find_map(|dir| NpmPackage::read(self.root, dir).declared(&[]))
            .or(imported.then_some(Runner::Vitest))
    }

    /// Bun or Mocha, if the package has tests for it.
    fn used(&self, own_tests: &[&Path]) -> Option<Runner> {
        let has = |package| !own_tests.is_empty() && depends_on(&self.manifest, package);
        if own_tests.iter().any(|file| imports(self.root, file, "bun:test")) {
            Some(Runner::Bun)
        } else if has("mocha") {
            Some(Runner::Mocha)
        } else {
            // Bun's tests need not import anything.
            (has("@types/bun") && !has("@playwright/test")).then_some(Runner::Bun)
        }
    }

    fn configures(&self, runner: Runner) -> bool {
        let has_file = |ending| self.has(&format!("{}.config.{ending}", runner.name()));
        CONFIG_EXTENSIONS.iter().any(has_file) || self.manifest.get(runner.name()).is_some()
    }

    /// Whether this package's suite also runs the tests of `inner`, which has the same runner.
    fn covers(&self, inner: &NpmPackage, runner: Runner) -> bool {
        let is_workspace =
            self.manifest.get("workspaces").is_some() || self.has("pnpm-workspace.yaml");
        match self.has_test_script() {
            true => is_workspace || !inner.has_test_script(),
            false => !inner.has_test_script() && !inner.configures(runner),
        }
    }

    /// Under Plug'n'Play there is no `node_modules`, and only Yarn can start a program.
    fn via_yarn_if_pnp(&self, command: Vec<String>) -> Vec<String> {
        let is_pnp = self.dir.ancestors().any(|dir| self.root.join(dir).join(".pnp.cjs").exists());
        let is_started = command.first().is_some_and(|program| program == "yarn");
        if is_pnp && !is_started { [words(&["yarn", "exec"]), command].concat() } else { command }
    }

    fn has(&self, name: &str) -> bool {
        self.root.join(self.dir).join(name).exists()
    }
}
