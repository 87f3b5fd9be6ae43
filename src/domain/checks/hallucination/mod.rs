//! Finds imports of project files that do not exist, and of packages that no manifest declares.

mod built_in;
mod resolve;

use std::cell::LazyCell;
use std::path::Path;

use self::resolve::{Resolver, Unresolved};
use super::edit::EditedFile;
use super::manifest::Manifest;
use super::paths::{folder_of, stem};
use super::{CheckedAttempt, DefaultSeverity, RawFinding, TddPhase, mentions};
use crate::domain::change::file_name;
use crate::domain::syntax::Import;

/// Words in a path that suggest a generated file.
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

pub fn check(attempt: &CheckedAttempt) -> Vec<RawFinding> {
    let manifests = LazyCell::new(|| {
        let texts = attempt.input.manifests.iter();
        texts.filter_map(|(path, text)| Manifest::parse(path, text)).collect::<Vec<_>>()
    });
    let mut raw_findings = Vec::new();
    for edit in attempt.edits.iter().filter(|edit| !edit.is_sample() && !edit.is_generated()) {
        for import in edit.source.imports().iter().filter(|import| edit.has_added(import.line)) {
            let resolver = Resolver { paths: &attempt.paths, manifests: &manifests, edit };
            raw_findings.extend(match resolver.unresolved(&import.target) {
                Some(Unresolved::File(path)) => missing_file(attempt, edit, import, &path),
                Some(Unresolved::Package(name)) if !is_planned(attempt, &name) => {
                    let message = format!("imports `{name}`, which no manifest declares");
                    Some(edit.finding(DefaultSeverity::Warning, import.line, message))
                }
                _ => None,
            });
        }
    }
    raw_findings
}

fn missing_file(
    attempt: &CheckedAttempt,
    edit: &EditedFile,
    import: &Import,
    path: &Path,
) -> Option<RawFinding> {
    let name = if stem(path) == "index" { file_name(folder_of(path)) } else { stem(path) };
    // If the tests pass, the file was loaded by a mechanism that we do not know.
    if is_planned(attempt, name) || edit.is_for_tests() && attempt.has_passing_tests(edit.path) {
        return None;
    }
    let is_certain = import.is_unconditional
        && !may_be_generated(&import.target)
        && !is_suppressed(edit, import);
    let advice = match attempt.input.phase {
        TddPhase::Red => "and no task names it",
        TddPhase::Plain | TddPhase::Green => "so create it or correct the import",
    };
    let message = format!("imports `{}`, which does not exist, {advice}", path.display());
    Some(edit.finding(DefaultSeverity::error_if(is_certain), import.line, message))
}

/// Whether the import is of a file that a later task will write, which red tests may do.
fn is_planned(attempt: &CheckedAttempt, name: &str) -> bool {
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

/// Whether a comment suppresses the type checker's error for this import.
fn is_suppressed(edit: &EditedFile, import: &Import) -> bool {
    let marks = ["@ts-ignore", "@ts-expect-error", "type: ignore", "virtual: true"];
    let mut nearby = edit.source.text.lines().skip(import.line.saturating_sub(2)).take(2);
    nearby.any(|line| marks.iter().any(|mark| line.contains(mark)))
}
