//! Detects the suites of Maven, Gradle, RSpec and PHPUnit, and gives their commands.
//!
//! Each is found from its tests, so a project that has none needs no toolchain yet.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::{default_command, suite};
use crate::adapters::suites::arguments::words;
use crate::adapters::suites::inventory::{ProjectInventory, folder_of};
use crate::adapters::suites::runners::driver;
use crate::adapters::suites::{read_json, read_text};
use crate::domain::settings::SuiteSettings;
use crate::domain::suite::Runner;
use crate::domain::test_source::is_test_file;

const PHPUNIT_CONFIGURATIONS: [&str; 3] = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];

/// Gives the folder in which a runner would run a test file, if it would.
type FolderFinder = for<'a> fn(root: &Path, test: &'a Path) -> Option<&'a Path>;

/// A test belongs to the first of these that has a folder for it.
const FINDERS: [(Runner, FolderFinder); 4] = [
    (Runner::Maven, maven_folder),
    (Runner::Gradle, gradle_folder),
    (Runner::Rspec, rspec_folder),
    (Runner::Phpunit, phpunit_folder),
];

pub fn suites(root: &Path, inventory: &ProjectInventory) -> Vec<SuiteSettings> {
    let mut found = Vec::new();
    let is_test =
        |file: &&Path| is_test_file(file) || file.ancestors().any(|it| it.ends_with("src/test"));
    for test in inventory.sources().filter(is_test) {
        let mut finders = FINDERS.iter().filter(|(runner, _)| driver(*runner).is_source(test));
        let owner = finders.find_map(|(runner, folder)| Some((*runner, folder(root, test)?)));
        found.extend(owner.filter(|owner| !found.contains(owner)));
    }
    found.into_iter().map(|(it, dir)| suite(it, dir, default_command(it, root, dir))).collect()
}

/// The nearest folder above `test` that holds one of `names`.
fn nearest<'a>(root: &Path, test: &'a Path, names: &[&str]) -> Option<&'a Path> {
    folder_of(test).ancestors().find(|dir| has_any(&root.join(dir), names))
}

fn has_any(dir: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| dir.join(name).exists())
}

/// The outermost project that has modules builds them all.
fn maven_folder<'a>(root: &Path, test: &'a Path) -> Option<&'a Path> {
    let own = nearest(root, test, &["pom.xml"])?;
    let has_modules = |dir: &&Path| read_text(&root.join(dir).join("pom.xml")).contains("<module>");
    own.ancestors().filter(has_modules).last().or(Some(own))
}

fn gradle_folder<'a>(root: &Path, test: &'a Path) -> Option<&'a Path> {
    nearest(root, test, &["settings.gradle", "settings.gradle.kts"])
        .or_else(|| nearest(root, test, &["build.gradle", "build.gradle.kts"]))
}

fn rspec_folder<'a>(root: &Path, test: &'a Path) -> Option<&'a Path> {
    let dir = folder_of(test.ancestors().filter(|dir| dir.ends_with("spec")).last()?);
    // Minitest's specs have the same names.
    let names_rspec = |file: &Path| read_text(&root.join(file)).to_lowercase().contains("rspec");
    let files = ["Gemfile", "Gemfile.lock", "spec/spec_helper.rb"].map(|name| dir.join(name));
    let is_rspec = root.join(dir).join(".rspec").exists()
        || names_rspec(test)
        || files.iter().any(|file| names_rspec(file));
    is_rspec.then_some(dir)
}

fn phpunit_folder<'a>(root: &Path, test: &'a Path) -> Option<&'a Path> {
    let by_manifest = || {
        nearest(root, test, &["composer.json"])
            .filter(|dir| requires(&root.join(dir), "phpunit/phpunit"))
    };
    // Pest uses PHPUnit's configuration, but only its own program runs its tests.
    nearest(root, test, &PHPUNIT_CONFIGURATIONS)
        .or_else(by_manifest)
        .filter(|dir| !requires(&root.join(dir), "pestphp/pest"))
}

fn requires(dir: &Path, package: &str) -> bool {
    let manifest = read_json(&dir.join("composer.json"));
    ["require", "require-dev"].iter().any(|list| manifest[list].get(package).is_some())
}

/// `program test`, through the project's own `wrapper` script if it has one.
pub fn wrapped_command(dir: &Path, wrapper: &str, program: &str) -> Vec<String> {
    let script = format!("./{wrapper}");
    match dir.join(wrapper).metadata() {
        Ok(file) if file.permissions().mode() & 0o100 != 0 => words(&[&script, "test"]),
        Ok(_) => words(&["sh", &script, "test"]),
        Err(_) => words(&[program, "test"]),
    }
}

pub fn rspec_command(root: &Path, dir: &Path) -> Vec<String> {
    match dir.ancestors().any(|dir| root.join(dir).join("Gemfile").exists()) {
        true => words(&["bundle", "exec", "rspec"]),
        false => words(&["rspec"]),
    }
}

pub fn phpunit_command(dir: &Path) -> Vec<String> {
    let own = "vendor/bin/phpunit";
    let is_own = requires(dir, "phpunit/phpunit") || dir.join(own).exists();
    let mut command = words(&[if is_own { own } else { "phpunit" }]);
    // Without a configuration, PHPUnit must be told where the tests are.
    if !has_any(dir, &PHPUNIT_CONFIGURATIONS) {
        let folder = ["tests", "test", "src"].into_iter().find(|name| dir.join(name).is_dir());
        command.push(folder.unwrap_or(".").into());
    }
    command
}
