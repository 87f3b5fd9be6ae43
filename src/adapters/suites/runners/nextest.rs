//! `cargo nextest`, with the ignored tests and doc-tests that its report leaves out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::Deserialize;

use super::rust_modules::RustModules;
use super::{RunnerDriver, cargo, proptest};
use crate::adapters::suites::arguments::{
    remove_options, remove_switches, split_at_dashes, text, words,
};
use crate::adapters::suites::job::{SuiteAbort, SuiteJob, open_report};
use crate::adapters::suites::read_text;
use crate::adapters::suites::reports::junit::{self, JunitCase};
use crate::adapters::suites::reports::libtest::{CargoTarget, LibtestOutput};
use crate::adapters::suites::reports::{ENDED_DURING_TEST, RunnerCase, RunnerReport, failure};
use crate::domain::suite::{FaultKind, TestStatus};
use crate::domain::test_source::Language;

/// The flags that mean the same to `cargo test`.
const SHARED_SWITCHES: [&str; 7] = [
    "--workspace",
    "--all",
    "--all-features",
    "--no-default-features",
    "--release",
    "--locked",
    "--offline",
];
const SHARED_OPTIONS: [&str; 6] =
    ["-p", "--package", "--exclude", "-F", "--features", "--manifest-path"];

pub struct NextestDriver;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct NextestListing {
    rust_suites: BTreeMap<String, NextestBinary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct NextestBinary {
    package_id: String,
    binary_name: String,
    kind: String,
    #[serde(default)]
    testcases: BTreeMap<String, NextestCase>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct NextestCase {
    filter_match: FilterMatch,
}

#[derive(Deserialize)]
struct FilterMatch {
    status: String,
}

#[derive(Default, Deserialize)]
struct CargoMetadata {
    packages: Vec<CargoPackage>,
}

#[derive(Deserialize)]
struct CargoPackage {
    id: String,
    targets: Vec<CargoTarget>,
}

impl CargoMetadata {
    fn target_of(&self, binary: &NextestBinary) -> Option<&CargoTarget> {
        let package = self.packages.iter().find(|package| package.id == binary.package_id)?;
        // nextest calls every kind of library `lib`.
        let is_same_kind =
            |kind: &String| *kind == binary.kind || (binary.kind == "lib" && kind.ends_with("lib"));
        package
            .targets
            .iter()
            .find(|it| it.name == binary.binary_name && it.kind.iter().any(is_same_kind))
    }
}

#[async_trait]
impl RunnerDriver for NextestDriver {
    fn language(&self) -> Option<Language> {
        Some(Language::Rust)
    }

    async fn run(&self, job: &mut SuiteJob<'_>) -> Result<RunnerReport, SuiteAbort> {
        cargo::set_up(job);
        let counts_proptest = proptest::enable_counting(job);
        let (mut command, mut filters) = split_at_dashes(&job.suite.command);
        filters.extend(job.name_filter().iter().flat_map(|it| it.names()).cloned());
        let filters = if filters.is_empty() { filters } else { [words(&["--"]), filters].concat() };
        remove_switches(
            &mut command,
            &["--fail-fast", "--no-fail-fast", "--no-capture", "--nocapture"],
        );
        remove_options(&mut command, &["--retries", "--no-tests", "--max-fail"]);
        let path = job.scratch("junit.xml");
        use_own_profile(job, &mut command, &path)?;

        let plain = plain_cargo(&command);
        let listing: Option<NextestListing> =
            job.query_json(&[listing_of(&command), filters.clone()].concat()).await?;
        let Some(listing) = listing else { return without_listing(job, &plain).await };
        let metadata = words(&["cargo", "metadata", "--no-deps", "--format-version=1"]);
        let metadata: CargoMetadata = job.query_json(&metadata).await?.unwrap_or_default();

        let flags = words(&["--no-fail-fast", "--retries=0", "--no-tests=pass"]);
        let exit = job.run(&[command, flags, filters].concat()).await?;
        let mut results = BTreeMap::new();
        let read = |case: JunitCase| {
            drop(results.insert((case.class.clone(), case.name.clone()), result(&case)))
        };
        if let Err(why) = open_report(&path).and_then(|xml| junit::read(xml, read)) {
            return Ok(exit.without_report(&why));
        }
        let mut report = exit.check_exit_code(reconcile(&listing, &metadata, results));
        let targets = listing.rust_suites.values().filter_map(|binary| metadata.target_of(binary));
        if targets.into_iter().any(|target| target.doctest) {
            report.merge(cargo::run(job, &[plain, words(&["--doc"])].concat()).await?);
        }
        proptest::add_saved_seeds(&mut report);
        Ok(RunnerReport { counts_proptest, ..report })
    }
}

/// Adds a profile that writes `junit` to a copy of the project's configuration.
fn use_own_profile(
    job: &SuiteJob,
    command: &mut Vec<String>,
    junit: &Path,
) -> Result<(), SuiteAbort> {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let named = remove_options(command, &["--config-file"]).map(|file| job.dir.join(file));
    let mut usual = job.folders().map(|dir| dir.join(".config/nextest.toml"));
    let own = named.or_else(|| usual.find(|file| file.exists()));
    let base = remove_options(command, &["--profile", "-P"]);
    let lines = [
        own.map(|file| read_text(&file)).unwrap_or_default(),
        "[profile.specorch]".into(),
        base.map(|base| format!("inherits = {}", quoted(&base))).unwrap_or_default(),
        format!("junit.path = {}", quoted(&text(junit))),
        "junit.store-success-output = true".into(),
        "junit.store-failure-output = true".into(),
    ];
    let config = job.write("nextest.toml", &lines.join("\n"))?;
    command.extend(["--profile=specorch".into(), format!("--config-file={}", text(&config))]);
    Ok(())
}

fn listing_of(command: &[String]) -> Vec<String> {
    let mut listing = command.to_vec();
    listing.iter_mut().filter(|word| *word == "run").take(1).for_each(|word| *word = "list".into());
    let for_running = [
        "-j",
        "--test-threads",
        "--status-level",
        "--final-status-level",
        "--failure-output",
        "--success-output",
    ];
    remove_options(&mut listing, &for_running);
    remove_switches(&mut listing, &["--hide-progress-bar"]);
    listing.push("--message-format=json".into());
    listing
}

/// `cargo test`, for the same packages and features.
fn plain_cargo(command: &[String]) -> Vec<String> {
    let mut plain = words(&["cargo", "test"]);
    for (at, word) in command.iter().enumerate() {
        let name = word.split('=').next().unwrap_or(word);
        let is_value = at
            .checked_sub(1)
            .and_then(|at| command.get(at))
            .is_some_and(|it| SHARED_OPTIONS.contains(&it.as_str()));
        if is_value || SHARED_SWITCHES.contains(&name) || SHARED_OPTIONS.contains(&name) {
            plain.push(word.clone());
        }
    }
    plain
}

/// Handles a failed listing. After a compile error, plain cargo names the broken files and runs the
/// rest.
async fn without_listing(
    job: &mut SuiteJob<'_>,
    plain: &[String],
) -> Result<RunnerReport, SuiteAbort> {
    match job.last.clone() {
        Some(exit) if !exit.output.contains("error: could not compile") => {
            Ok(exit.without_report("it listed no tests"))
        }
        _ => cargo::run(job, plain).await,
    }
}

fn result(case: &JunitCase) -> RunnerCase {
    let mut output = LibtestOutput::default();
    case.output.lines().for_each(|line| output.line(line));
    let ended_early =
        case.output.contains("running 1 test") && !case.output.contains("test result: ");
    let status = match case.status() {
        TestStatus::Failed(_) if case.output.contains(" panicked at ") => output.failure(),
        TestStatus::Passed if ended_early => failure(ENDED_DURING_TEST, &case.output),
        status => status,
    };
    RunnerCase { runs: output.runs(), ..RunnerCase::new(None, &case.name, status) }
}

/// Gives every listed test a result. The report omits ignored tests.
fn reconcile(
    listing: &NextestListing,
    metadata: &CargoMetadata,
    mut results: BTreeMap<(String, String), RunnerCase>,
) -> RunnerReport {
    let (mut report, mut modules) = (RunnerReport::default(), RustModules::default());
    for (id, binary) in &listing.rust_suites {
        let root: Option<PathBuf> =
            metadata.target_of(binary).map(|target| target.src_path.clone());
        for (name, listed) in &binary.testcases {
            let file = root.as_ref().map(|root| modules.file_of(root, name));
            match results.remove(&(id.clone(), name.clone())) {
                Some(case) => report.cases.push(RunnerCase { file, ..case }),
                None if listed.filter_match.status == "matches" => {
                    report.fault(
                        FaultKind::Incomplete,
                        file,
                        &format!("{name} was listed but did not run"),
                    );
                }
                None => report.cases.push(RunnerCase::new(file, name, TestStatus::Skipped)),
            }
        }
    }
    report
}
