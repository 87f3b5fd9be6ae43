//! The files that hold the latest test results. They decide no tick, and any command that runs the
//! suites writes them, so they are not among the files that a run guards.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::adapters::files;
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::adapters::state_dir::StateDir;
use crate::domain::error::Result;
use crate::domain::memory::fingerprint;
use crate::domain::report::LatestResults;

/// Like the reference, it exists once.
const ATTEMPT_FILE: &str = "attempt-results.json";

/// What the tests ran on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestedWork {
    /// The checkout between tasks.
    Landed,
    /// A task's work, which may yet be set aside.
    Attempt,
}

#[derive(Serialize, Deserialize)]
struct ResultsFile {
    version: u32,
    checkout: PathBuf,
    results: LatestResults,
}

/// The latest results of one checkout.
#[derive(Debug, Clone)]
pub struct StoredResults {
    layout: Layout,
    checkout: CheckoutDir,
}

impl StoredResults {
    pub fn new(layout: &Layout, checkout: &CheckoutDir) -> Self {
        Self { layout: layout.clone(), checkout: checkout.clone() }
    }

    /// The results as they bear on the checkout now; empty if there are none.
    pub fn read(&self) -> Result<LatestResults> {
        let mut results = self.landed()?.unwrap_or_default();
        results.retain_files(|file| self.checkout.join(file).exists());
        if let Some(attempt) = self.of_attempt()? {
            results.add_failures_of(&attempt);
        }
        Ok(results)
    }

    /// The results between tasks, if there are any.
    pub fn landed(&self) -> Result<Option<LatestResults>> {
        Ok(self.peek(&self.own_file())?.map(|it| it.results))
    }

    pub fn write(&self, mut results: LatestResults, work: TestedWork) -> Result<()> {
        // A report may give a test a file that never was, which must not pass for deleted.
        results.files.retain(|file| self.checkout.join(file).exists());
        let file = ResultsFile { version: 1, checkout: self.checkout.path().into(), results };
        if work == TestedWork::Attempt {
            return self.state().write_json(ATTEMPT_FILE, &file);
        }
        self.state().write_json(&self.own_file(), &file)?;
        self.of_attempt()?.map_or(Ok(()), |_| forget_attempt(&self.layout))
    }

    /// The attempt's work has landed, so its results are the checkout's. Safe to repeat.
    pub fn land_attempt(&self) -> Result<()> {
        let (from, to) = (self.state().path(ATTEMPT_FILE), self.state().path(&self.own_file()));
        self.of_attempt()?.map_or(Ok(()), |_| files::rename(&from, &to))
    }

    pub fn remove(&self) -> Result<()> {
        self.state().remove(&self.own_file())
    }

    fn of_attempt(&self) -> Result<Option<LatestResults>> {
        let file = self.peek(ATTEMPT_FILE)?.filter(|it| it.checkout == self.checkout.path());
        Ok(file.map(|it| it.results))
    }

    fn peek(&self, name: &str) -> Result<Option<ResultsFile>> {
        Ok(self.state().peek_json(name)?.found())
    }

    fn own_file(&self) -> String {
        match self.checkout == self.layout.main_checkout() {
            true => "results.json".to_owned(),
            false => {
                format!("results-{}.json", fingerprint(&self.checkout.path().to_string_lossy()))
            }
        }
    }

    fn state(&self) -> StateDir {
        StateDir::new(self.layout.clone())
    }
}

pub(super) fn forget_attempt(layout: &Layout) -> Result<()> {
    StateDir::new(layout.clone()).remove(ATTEMPT_FILE)
}
