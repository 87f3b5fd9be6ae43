//! Suggests a `[[suite]]` for a project that has tests but no known runner.

use std::path::Path;

use crate::adapters::suites::inventory::{ProjectInventory, folder_of};
use crate::adapters::suites::suite::or_dot;
use crate::domain::change::file_name;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::text::listed;

/// Each entry has a build file's suffix, the test command and the command to fetch dependencies.
const BUILDS: &[(&str, &[&str], &[&str])] = &[
    (".sln", &["dotnet", "test", "--no-restore"], &["dotnet", "restore"]),
    (".slnx", &["dotnet", "test", "--no-restore"], &["dotnet", "restore"]),
    ("sproj", &["dotnet", "test", "--no-restore"], &["dotnet", "restore"]),
    ("build.sbt", &["sbt", "test"], &[]),
    ("mix.exs", &["mix", "test"], &["mix", "deps.get"]),
    ("Gemfile", &["bundle", "exec", "rake", "test"], &["bundle", "install"]),
    ("composer.json", &["vendor/bin/pest"], &["composer", "install"]),
    ("Package.swift", &["swift", "test"], &[]),
    ("pubspec.yaml", &["dart", "test"], &["dart", "pub", "get"]),
    ("deno.json", &["deno", "test"], &["deno", "install"]),
    ("build.zig", &["zig", "build", "test"], &[]),
    ("CMakeLists.txt", &["ctest", "--test-dir", "build"], &[]),
    ("Makefile", &["make", "test"], &[]),
    ("package.json", &["npm", "test"], &[]),
];

/// Fails if the project has tests but no suite, since they would never run.
pub fn reject_tests_without_suite(root: &Path, inventory: &ProjectInventory) -> Result<()> {
    let Some(first) = inventory.test_files().next() else { return Ok(()) };
    let files = listed(inventory.test_files().take(3).map(Path::display), 3);
    let message = format!("the project has tests, such as {files}, but no supported test runner");
    let hint = format!("Add a suite like this to specorch.toml:\n\n{}", suggestion(root, first));
    Err(Error::new(ErrorCode::NoSuite, message, hint))
}

fn suggestion(root: &Path, test: &Path) -> String {
    let build_in = |dir: &Path| {
        let files: Vec<_> =
            root.join(dir).read_dir().ok()?.flatten().map(|entry| entry.path()).collect();
        BUILDS
            .iter()
            .position(|(ending, ..)| files.iter().any(|file| file_name(file).ends_with(ending)))
    };
    // Take the first kind of build file that matches, and its outermost copy, which builds all
    // modules.
    let builds = folder_of(test).ancestors().filter_map(|dir| Some((build_in(dir)?, dir))).min();
    let found = builds.and_then(|(at, dir)| Some((BUILDS.get(at)?, dir)));
    let (command, prepare, dir) = match found {
        Some(((_, command, prepare), dir)) => (*command, *prepare, dir),
        None => (&["sh", "run-tests.sh"][..], &[][..], Path::new("")),
    };
    let mut lines = vec![
        "[[suite]]".to_owned(),
        r#"runner = "command""#.to_owned(),
        format!("command = {command:?}"),
    ];
    lines.push(format!("dir = {}", serde_json::Value::from(or_dot(dir).to_string_lossy())));
    if !prepare.is_empty() {
        lines.push(format!("prepare = {prepare:?}"));
    } else if found.is_some() {
        lines.push("network = true  # if the build fetches its own dependencies".into());
    }
    lines.join("\n")
}
