//! Runs a task's tests on broken versions of its code, in a copy. `domain::strength` keeps score.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, UNIX_EPOCH};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::super::copies::{ProjectCopy, no_suite_is_no_run};
use super::GateRunner;
use crate::adapters::files;
use crate::adapters::suites::{Scope, TestRequest};
use crate::domain::error::{Error, Result};
use crate::domain::gate::{GateInput, OwnTests};
use crate::domain::strength::{MutantRun, MutationTrial, OwnTest, TestStrength, Unmeasured};
use crate::domain::suite::SuiteRun;
use crate::domain::test_source::ProjectFile;

const CONTROL: &str = "the task's own tests, before its code is broken on purpose";

impl GateRunner {
    pub(super) async fn measure_strength(
        &self,
        input: &GateInput<'_>,
        own_tests: &OwnTests,
        sources: &[ProjectFile],
        cancel: &CancellationToken,
    ) -> Result<Result<TestStrength, Unmeasured>> {
        let Some(allowed) = self.settings.strength else { return Ok(Err(Unmeasured::Off)) };
        let tests = own_tests.for_trial(input);
        let mutants = match own_tests.mutants(input, sources) {
            Ok(mutants) => mutants,
            Err(why) => return Ok(Err(why)),
        };
        let end = Instant::now() + allowed;
        let copy = self.copy(None).await?;
        let mut request = self.request(copy.root(), scope_of(&tests), cancel);
        request.tests = tests.iter().map(|test| test.id.clone()).collect();

        let mut trial = loop {
            let started = Instant::now();
            let Some(control) = self.run_until(end, &request, Some(CONTROL)).await? else {
                return Ok(Err(Unmeasured::OutOfTime));
            };
            match MutationTrial::new(&mutants, &tests, &control, started.elapsed()) {
                Ok(trial) => break trial,
                // The tests may need others to run first, or the runner may not know those names.
                Err(_) if !request.tests.is_empty() => request.tests.clear(),
                Err(why) => return Ok(Err(why)),
            }
        };

        let mut serial = 0;
        while let Some(mutant) = trial.current().filter(|_| Instant::now() < end) {
            serial += 1;
            let mut originals = Vec::new();
            for (path, text) in mutant.files() {
                let original = files::read(&copy.root().join(&path))?;
                write(&copy, &path, text.as_deref().map(str::as_bytes), serial)?;
                originals.push((path, original));
            }
            let started = Instant::now();
            let hangs_at = started + trial.time_limit();
            let run = match self.run_until(hangs_at.min(end), &request, None).await? {
                Some(runs) => MutantRun::Finished(runs),
                None if hangs_at <= end => MutantRun::Hung,
                None => break,
            };
            trial.record(&run, started.elapsed());
            serial += 1;
            for (path, original) in originals {
                write(&copy, &path, original.as_deref(), serial)?;
            }
        }
        let mut measured = trial.finish();
        for survivor in measured.iter_mut().flat_map(|it| &mut it.survivors) {
            survivor.change = self.launcher.redactor().redact(&survivor.change).into_owned();
        }
        Ok(measured)
    }

    /// The results, or `None` if the run had to be ended at `deadline`. It is announced as `what`.
    async fn run_until(
        &self,
        deadline: Instant,
        request: &TestRequest,
        what: Option<&'static str>,
    ) -> Result<Option<Vec<SuiteRun>>> {
        let stop = request.cancel.child_token();
        let own_request = TestRequest { cancel: stop.clone(), ..request.clone() };
        let mut runs = pin!(async {
            match what {
                Some(what) => self.run_request(what, own_request).await,
                None => self.checkout.suites.run(own_request).await,
            }
        });
        let finished = tokio::time::timeout_at(deadline, &mut runs).await.ok();
        if finished.is_none() {
            stop.cancel();
            // It returns once its processes are dead.
            let _cut_short = runs.await;
        }
        match request.cancel.is_cancelled() {
            true => Err(Error::cancelled()),
            false => finished.map(no_suite_is_no_run).transpose(),
        }
    }
}

/// The files of the tests, or everything if a runner names none.
fn scope_of(tests: &[OwnTest]) -> Scope {
    let files: Option<BTreeSet<_>> = tests.iter().map(|it| it.id.file.clone()).collect();
    files.map_or(Scope::All, |files| Scope::Files(files.into_iter().collect()))
}

/// Python trusts its cache of a file whose size is the same and whose time is in the same second,
/// so each version gets a second of its own.
fn write(copy: &ProjectCopy, path: &Path, content: Option<&[u8]>, serial: u64) -> Result<()> {
    copy.set(path, content)?;
    if content.is_some() && path.extension().is_some_and(|it| it == "py") {
        let (file, time) = (copy.root().join(path), UNIX_EPOCH + Duration::from_secs(serial));
        let dated = File::open(&file).and_then(|file| file.set_modified(time));
        dated.map_err(|cause| Error::io("write", &file, cause))?;
    }
    Ok(())
}
