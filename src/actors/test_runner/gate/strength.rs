//! Runs a task's tests on broken versions of its code, in a copy. `domain::strength` keeps score.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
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
        let scope = scope_of(&tests);

        let (started, what) = (Instant::now(), "the task's tests, to be tried on broken code");
        let stop = cancel.child_token();
        let control = self.run(what, copy.root(), scope.clone(), &stop);
        let Some(control) = until(end, &stop, cancel, control).await? else {
            return Ok(Err(Unmeasured::OutOfTime));
        };
        let mut trial = match MutationTrial::new(mutants, tests, &control, started.elapsed()) {
            Ok(trial) => trial,
            Err(why) => return Ok(Err(why)),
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
            let (started, stop) = (Instant::now(), cancel.child_token());
            let hangs_at = started + trial.time_limit();
            let request = TestRequest::new(copy.root(), scope.clone(), stop.clone());
            let runs = self.checkout.suites.run(request);
            let run = match until(hangs_at.min(end), &stop, cancel, runs).await? {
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

/// The results of `runs`, or `None` if it had to be ended through `stop`, at `deadline`.
async fn until(
    deadline: Instant,
    stop: &CancellationToken,
    cancel: &CancellationToken,
    runs: impl Future<Output = Result<Vec<SuiteRun>>>,
) -> Result<Option<Vec<SuiteRun>>> {
    let mut runs = std::pin::pin!(runs);
    let finished = tokio::time::timeout_at(deadline, &mut runs).await.ok();
    if finished.is_none() {
        stop.cancel();
        // It returns once its processes are dead.
        let _cut_short = runs.await;
    }
    match cancel.is_cancelled() {
        true => Err(Error::cancelled()),
        false => finished.map(no_suite_is_no_run).transpose(),
    }
}
