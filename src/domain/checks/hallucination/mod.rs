//! Imports of project files that do not exist, and of packages that no manifest declares.

mod built_in;
mod resolve;

use std::cell::LazyCell;
use std::path::Path;

use self::resolve::{Resolver, Unresolved};
use super::edit::Edit;
use super::imports::{Import, imports};
use super::manifest::Manifest;
use super::paths::{folder_of, stem};
use super::{Attempt, Remark, TddPhase, Weight, mentions};
use crate::domain::change::file_name;

/// Words in the path of a file that a build step writes.
const GENERATED_WORDS: [&str; 12] = [
    "build",
    "compiled",
    "dist",
    "gen",
    "generated",
    "grpc",
    "out",
    "pb",
    "pb2",
    "proto",
    "version",
    "wasm",
];

pub fn check(attempt: &Attempt) -> Vec<Remark> {
    let manifests = LazyCell::new(|| {
        let texts = attempt.input.manifests.iter();
        texts.filter_map(|(path, text)| Manifest::parse(path, text)).collect::<Vec<_>>()
    });
    let mut remarks = Vec::new();
    for edit in attempt.edits.iter().filter(|edit| !edit.is_sample() && !edit.is_generated()) {
        for import in imports(&edit.source).iter().filter(|import| edit.has_added(import.line)) {
            let resolver = Resolver { paths: &attempt.paths, manifests: &manifests, edit };
            remarks.extend(match resolver.unresolved(&import.target) {
                Some(Unresolved::File(path)) => missing_file(attempt, edit, import, &path),
                Some(Unresolved::Package(name)) if !is_planned(attempt, &name) => {
                    let message = format!("imports `{name}`, which no manifest declares");
                    Some(edit.remark(Weight::Warning, import.line, message))
                }
                _ => None,
            });
        }
    }
    remarks
}

fn missing_file(attempt: &Attempt, edit: &Edit, import: &Import, path: &Path) -> Option<Remark> {
    let name = if stem(path) == "index" { file_name(folder_of(path)) } else { stem(path) };
    // Tests that pass have loaded the file, by some means that we do not know of.
    if is_planned(attempt, name) || edit.is_for_tests() && attempt.has_passing_tests(edit.path) {
        return None;
    }
    let is_certain =
        import.is_unconditional && !may_be_generated(&import.target) && !is_excused(edit, import);
    let advice = match attempt.input.phase {
        TddPhase::Red => "and no task names it",
        TddPhase::Plain | TddPhase::Green => "so create it or correct the import",
    };
    let message = format!("imports `{}`, which does not exist, {advice}", path.display());
    Some(edit.remark(Weight::error_if(is_certain), import.line, message))
}

/// Failing tests may import what a later task is to write.
fn is_planned(attempt: &Attempt, name: &str) -> bool {
    let input = &attempt.input;
    input.phase == TddPhase::Red
        && (mentions(input.task_text, name) || mentions(input.spec_text, name))
}

fn may_be_generated(target: &str) -> bool {
    // Frameworks mark their virtual modules, and Python its native ones, by the first character.
    target.split(['/', '.']).any(|part| part.starts_with(['$', '+', '_']))
        || target.split('/').skip(1).any(|part| part.starts_with('.') && part != "..")
        || target.split(['/', '.', '_', '-']).any(|word| GENERATED_WORDS.contains(&word))
}

/// Whether the author told a type checker that the import is known not to resolve.
fn is_excused(edit: &Edit, import: &Import) -> bool {
    let marks = ["@ts-ignore", "@ts-expect-error", "type: ignore", "virtual: true"];
    let mut nearby = edit.source.text.lines().skip(import.line.saturating_sub(2)).take(2);
    nearby.any(|line| marks.iter().any(|mark| line.contains(mark)))
}
