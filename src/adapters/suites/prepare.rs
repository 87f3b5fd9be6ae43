//! Gets suites ready: runs `prepare`, or else fetches dependencies. Both run outside the sandbox.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::arguments::shell_line;
use super::fetch::{self, DependencyFetch, InstallState};
use super::inventory::folder_of;
use super::job::{BUILD_TIME, RunnerExit, SuiteAbort, SuiteContext};
use super::read_text;
use super::suite::Suite;
use crate::adapters::files;
use crate::adapters::process::{
    Ending, Finished, LaunchError, ProcessSpec, Services, ignore_lines,
};
use crate::domain::error::Error;
use crate::domain::lane::LANE_VARIABLE;
use crate::domain::suite::FaultKind;

/// The `prepare` commands and fetches that this run has completed.
#[derive(Default)]
pub struct Preparations(Mutex<PreparationState>);

#[derive(Default)]
struct PreparationState {
    /// By suite: the digest of its manifests, and what its `prepare` left running.
    prepared: HashMap<String, (u64, Services)>,
    /// By folder and program: the digest of the required dependencies.
    fetched: HashMap<(PathBuf, Option<String>), u64>,
}

impl Preparations {
    /// Ends the services, so that the next run prepares again.
    pub fn reset(&self) {
        *self.state() = PreparationState::default();
    }

    /// Ends the services. Only a `prepare` that had left some running is run again.
    pub async fn stop_services(&self) {
        let running: Vec<_> =
            self.state().prepared.extract_if(|_, (_, it)| it.are_running).collect();
        for (_, (_, services)) in running {
            services.stop().await;
        }
    }

    /// Runs the suite's `prepare` if this run has not, or if a manifest has changed since.
    pub async fn prepare(
        &self,
        context: &SuiteContext<'_>,
        suite: &Suite,
    ) -> Result<(), SuiteAbort> {
        let is_current = |(seen, _): &(u64, Services)| {
            context.is_copy() || *seen == manifests_digest(context, suite)
        };
        if self.state().prepared.get(&suite.name).is_some_and(is_current) {
            return Ok(());
        }
        // The old services may hold the ports that the new ones need.
        let stale = self.state().prepared.remove(&suite.name);
        if let Some((_, services)) = stale {
            services.stop().await;
        }
        let spec = spec(context, suite, &suite.prepare, &context.root.join(&suite.dir));
        let (finished, services) = match context
            .launcher
            .run_keeping_services(spec, &context.request.cancel, &mut ignore_lines)
            .await
        {
            Ok((finished, services)) => (Ok(finished), services),
            Err(error) => (Err(error), Services::default()),
        };
        check_success(&suite.prepare, finished)?;
        self.state()
            .prepared
            .insert(suite.name.clone(), (manifests_digest(context, suite), services));
        Ok(())
    }

    /// Fetches the suite's dependencies if they are missing or have changed.
    pub async fn fetch(&self, context: &SuiteContext<'_>, suite: &Suite) -> Result<(), SuiteAbort> {
        let required = || fetch::required(suite, context.root, context.inventory);
        let key = |fetch: &DependencyFetch| {
            (fetch.dir.clone(), fetch.commands.iter().flatten().next().cloned())
        };
        let (mut fetches, mut has_fetched) = (required(), false);
        for fetch in &fetches {
            let seen = self.state().fetched.get(&key(fetch)).copied();
            let is_due = match (fetch.state, seen) {
                (InstallState::Missing, _) | (InstallState::Unknown, None) => true,
                (_, seen) => seen.is_some_and(|seen| seen != digest(&fetch.fingerprint)),
            };
            if is_due {
                // A failure may leave a partial install, so the digest must match only after a
                // success.
                self.state().fetched.insert(key(fetch), 0);
                run_first_that_works(context, suite, fetch).await?;
                // A new project may have no `.gitignore` yet.
                if let Some(store) =
                    fetch.store.map(|name| fetch.dir.join(name)).filter(|it| it.is_dir())
                {
                    files::ignored_dir(&store)?;
                }
                has_fetched = true;
            }
        }
        // A fetch may have written a lock file.
        if has_fetched {
            fetches = required();
        }
        self.state()
            .fetched
            .extend(fetches.iter().map(|fetch| (key(fetch), digest(&fetch.fingerprint))));
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, PreparationState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn run_first_that_works(
    context: &SuiteContext<'_>,
    suite: &Suite,
    fetch: &DependencyFetch,
) -> Result<(), SuiteAbort> {
    let mut outcome = Ok(());
    for command in &fetch.commands {
        let spec = spec(context, suite, command, &fetch.dir).env("CI", "true");
        outcome = match context.launcher.run(spec, &context.request.cancel, &mut ignore_lines).await
        {
            // The toolchain may be only in the sandbox's image. If it is missing, the suite reports
            // that.
            Err(LaunchError::NotFound(_)) if fetch.state != InstallState::Missing => Ok(()),
            finished => check_success(command, finished),
        };
        if !matches!(outcome, Err(SuiteAbort::Fault(..))) {
            break;
        }
    }
    outcome
}

fn spec(context: &SuiteContext, suite: &Suite, command: &[String], dir: &Path) -> ProcessSpec {
    ProcessSpec::new(command, dir, suite.timeout.unwrap_or(BUILD_TIME))
        .env(LANE_VARIABLE, context.request.lane.to_string())
        .transcript(context.request.transcript.clone())
}

fn check_success(
    command: &[String],
    finished: Result<Finished, LaunchError>,
) -> Result<(), SuiteAbort> {
    let problem = match finished.map(RunnerExit::from) {
        Ok(exit) if exit.ending.is_success() => return Ok(()),
        Ok(exit) if exit.ending == Ending::Cancelled => {
            return Err(SuiteAbort::Error(Error::cancelled()));
        }
        Ok(exit) => format!("{}\n{}", exit.ending, exit.output.trim()),
        Err(error) => format!("did not start: {error}"),
    };
    Err(SuiteAbort::Fault(FaultKind::Prepare, format!("`{}` {problem}", shell_line(command))))
}

/// The digest of the manifests in the suite's folder, below it and above it.
fn manifests_digest(context: &SuiteContext, suite: &Suite) -> u64 {
    let concerns =
        |path: &&Path| path.starts_with(&suite.dir) || suite.dir.starts_with(folder_of(path));
    let manifests = context.inventory.dependency_files().filter(concerns);
    digest(&manifests.map(|path| digest(&read_text(&context.root.join(path)))).collect::<Vec<_>>())
}

fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
