//! Finds a project's test suites, runs them and reads their reports.
//!
//! [`ProjectSuites`] handles a request: [`detect`] finds the suites, `prepare` gets each one ready,
//! and a `SuiteJob` runs its commands in the sandbox. A driver in `runners` builds one runner's
//! flags, a parser in `reports` reads its output, and `results` gives each test its id and tag.

mod arguments;
mod copy;
mod detect;
mod fetch;
mod inventory;
mod job;
mod missing;
mod name_filter;
mod prepare;
mod programs;
mod project;
mod reports;
mod request;
mod results;
mod runners;
mod suite;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;

pub use detect::{detect, propose_checks};
pub use programs::search_path;
pub use project::ProjectSuites;
pub use request::{Scope, TestRequest, TestRunner};

use super::files;

const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// The text of a manifest or source file; empty if it cannot be read, which its runner will report.
fn read_text(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = files::open_regular(path)
        .and_then(|file| file.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

fn read_json(path: &Path) -> serde_json::Value {
    serde_json::from_str(read_text(path).trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// A TOML file, as JSON so that both kinds of manifest are read alike.
fn read_toml(path: &Path) -> serde_json::Value {
    toml::from_str(&read_text(path)).unwrap_or_default()
}
