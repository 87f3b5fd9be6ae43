//! Detects .NET suites: one for each solution with tests, and for each test project outside any.

use std::path::{Path, PathBuf};

use super::suite;
use crate::adapters::suites::arguments::words;
use crate::adapters::suites::inventory::{ProjectInventory, folder_of};
use crate::adapters::suites::{read_json, read_text};
use crate::domain::change::{file_name, is_dotnet_project, is_dotnet_solution};
use crate::domain::settings::SuiteSettings;
use crate::domain::suite::Runner;

/// What a project of tests refers to, in lower case.
const TEST_MARKS: [&str; 5] =
    ["\"microsoft.net.test.sdk", "<istestproject>true", "\"mstest", "\"nunit", "\"xunit"];

pub fn suites(root: &Path, inventory: &ProjectInventory) -> Vec<SuiteSettings> {
    let files = || inventory.build_files.iter().map(PathBuf::as_path);
    let solutions = files().filter(|file| is_dotnet_solution(file));
    let solutions: Vec<_> = solutions.map(|file| (file, read_text(&root.join(file)))).collect();
    let mut targets = Vec::new();
    for project in
        files().filter(|file| is_dotnet_project(file) && has_tests(root, file, inventory))
    {
        let lists_it = |(_, text): &&(&Path, String)| {
            ['"', '/', '\\']
                .iter()
                .any(|it| text.contains(&format!("{it}{}\"", file_name(project))))
        };
        let target = solutions.iter().find(lists_it).map_or(project, |(solution, _)| solution);
        if !targets.contains(&target) && !uses_testing_platform(root, target) {
            targets.push(target);
        }
    }
    let command = |target: &Path| words(&["dotnet", "test", file_name(target)]);
    targets.into_iter().map(|it| suite(Runner::Dotnet, folder_of(it), command(it))).collect()
}

/// A project may get its test framework from a shared file, so the names of its files count too.
fn has_tests(root: &Path, project: &Path, inventory: &ProjectInventory) -> bool {
    let text = read_text(&root.join(project)).to_lowercase();
    TEST_MARKS.iter().any(|mark| text.contains(mark))
        || (file_name(project).contains("Test")
            && inventory.test_files().any(|file| file.starts_with(folder_of(project))))
}

/// Under Microsoft.Testing.Platform, `dotnet test` has no built-in report.
fn uses_testing_platform(root: &Path, target: &Path) -> bool {
    let settings = |dir: &Path| read_json(&root.join(dir).join("global.json"));
    folder_of(target)
        .ancestors()
        .any(|dir| settings(dir)["test"]["runner"] == "Microsoft.Testing.Platform")
}
