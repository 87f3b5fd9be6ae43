//! Reads the text of `cargo test`, with stderr merged into stdout, as it comes.

mod block;
mod build;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use self::block::LibtestBlock;
pub use self::block::LibtestOutput;
pub use self::build::{CargoArtifact, CargoBuild, CargoTarget};
use super::{OutputExcerpt, RunnerCase, RunnerReport};
use crate::domain::suite::FaultKind;

/// The suffix of a doc-test's name.
pub const DOC_TEST: &str = "(doc)";

/// A test binary, or the doc-tests of a crate.
#[derive(Default)]
struct LibtestBinary {
    /// The crate's root file; doc-tests name their own files.
    root: Option<PathBuf>,
    block: Option<LibtestBlock>,
    has_failed_test: bool,
    output: OutputExcerpt,
}

/// A case's file is its crate's root, or for a doc-test a path from the workspace's root.
#[derive(Default)]
pub struct CargoReader {
    build: CargoBuild,
    binary: Option<LibtestBinary>,
    report: RunnerReport,
    output: OutputExcerpt,
}

/// The parsed output of one cargo invocation.
pub struct CargoOutput {
    pub build: CargoBuild,
    pub report: RunnerReport,
    /// The human-readable lines.
    pub text: String,
}

impl CargoReader {
    pub fn line(&mut self, line: &str) {
        if !line.starts_with("{\"reason\"") && !block::is_proptest_trace(line) {
            self.output.push_line(line);
        }
        if !self.build.is_finished() {
            return self.build.line(line);
        }
        if let Some(next) = self.binary_from_header(line) {
            self.close_binary();
            self.binary = Some(next);
            return;
        }
        let Some(binary) = &mut self.binary else { return };
        if !block::is_proptest_trace(line) {
            binary.output.push_line(line);
        }
        if let Some(block) = &mut binary.block {
            if block.line(line).is_break() {
                let cases = binary.close_block();
                binary.has_failed_test |= cases.iter().any(RunnerCase::failed);
                self.report.cases.extend(cases);
            }
        } else if let Some(block) = LibtestBlock::from_header(line) {
            binary.block = Some(block);
        } else if line.contains("test failed, to rerun pass") && !binary.has_failed_test {
            // A target with a harness of its own has only its exit code.
            self.report.fault(FaultKind::Runtime, binary.root.clone(), &binary.output.text());
        }
    }

    pub fn finish(mut self) -> CargoOutput {
        self.close_binary();
        self.report.merge(self.build.errors());
        CargoOutput { build: self.build, report: self.report, text: self.output.text() }
    }

    /// Only what cargo has built counts, since a test may print the output of another cargo.
    fn binary_from_header(&self, line: &str) -> Option<LibtestBinary> {
        let mut artifacts = self.build.artifacts.iter();
        if let Some((_, name)) = line.split_once("   Doc-tests ") {
            return artifacts
                .any(|built| built.target.name.replace('-', "_") == name.replace('-', "_"))
                .then(LibtestBinary::default);
        }
        let (_, shown) = line.split_once("     Running ")?;
        let is_shown = |built: &&CargoArtifact| {
            let name = built.executable.as_ref().and_then(|path| path.file_name()?.to_str());
            built.profile.test && name.is_some_and(|name| shown.contains(name))
        };
        let root = artifacts.find(is_shown)?.target.src_path.clone();
        Some(LibtestBinary { root: Some(root), ..LibtestBinary::default() })
    }

    fn close_binary(&mut self) {
        let Some(mut binary) = self.binary.take().filter(|binary| binary.block.is_some()) else {
            return;
        };
        self.report.cases.extend(binary.close_block());
        let message = format!("a test binary ended before its tests did\n{}", binary.output.text());
        self.report.fault(FaultKind::Incomplete, binary.root, &message);
    }
}

impl LibtestBinary {
    fn close_block(&mut self) -> Vec<RunnerCase> {
        let mut cases = self.block.take().map(LibtestBlock::cases).unwrap_or_default();
        if self.root.is_some() {
            cases.iter_mut().for_each(|case| case.file.clone_from(&self.root));
        } else {
            // In source order, so that the examples of one item are always numbered alike.
            let mut by_line: Vec<_> = cases.into_iter().map(name_doc_test).collect();
            by_line.sort_by_key(|(line, _)| *line);
            cases = by_line.into_iter().map(|(_, case)| case).collect();
        }
        cases
    }
}

/// Splits `src/a.rs - add (line 3)` into its line, and a file and name that are stable across
/// edits.
fn name_doc_test(case: RunnerCase) -> (Option<u64>, RunnerCase) {
    let split = || {
        let (place, line) = case.name.strip_suffix(')')?.rsplit_once("(line ")?;
        let (file, item) = place.split_once(" - ")?;
        Some((line.parse().ok(), file.into(), format!("{item}{DOC_TEST}")))
    };
    match split() {
        Some((line, file, name)) => (line, RunnerCase { file: Some(file), name, ..case }),
        None => (None, case),
    }
}
