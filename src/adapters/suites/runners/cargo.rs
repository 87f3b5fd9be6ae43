//! `cargo test`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;

use super::rust_modules::RustModules;
use super::{RunnerDriver, proptest};
use crate::adapters::suites::arguments::{remove_options, remove_switches, split_at_dashes, words};
use crate::adapters::suites::job::{RunnerExit, SuiteAbort, SuiteJob, SuiteSelection};
use crate::adapters::suites::read_toml;
use crate::adapters::suites::reports::RunnerReport;
use crate::adapters::suites::reports::libtest::{
    CargoArtifact, CargoBuild, CargoOutput, CargoReader, DOC_TEST,
};
use crate::domain::suite::FaultKind;
use crate::domain::test_source::Language;

/// Merges stderr into stdout to keep their order: cargo names a binary on one, and it reports on
/// the other.
const MERGING_STREAMS: [&str; 4] = ["sh", "-c", r#"exec "$@" 2>&1"#, "sh"];
const TARGET_FLAGS: [&str; 9] = [
    "--lib",
    "--bin",
    "--bins",
    "--test",
    "--tests",
    "--example",
    "--examples",
    "--all-targets",
    "--doc",
];

pub struct CargoDriver;

#[async_trait]
impl RunnerDriver for CargoDriver {
    fn language(&self) -> Option<Language> {
        Some(Language::Rust)
    }

    async fn run(&self, job: &mut SuiteJob<'_>) -> Result<RunnerReport, SuiteAbort> {
        run(job, &job.suite.command).await
    }
}

/// A `cargo test` command, in the parts that go to cargo and to the test binaries.
#[derive(Clone)]
struct CargoInvocation {
    cargo: Vec<String>,
    harness: Vec<String>,
}

pub async fn run(job: &mut SuiteJob<'_>, command: &[String]) -> Result<RunnerReport, SuiteAbort> {
    let (mut cargo, mut harness) = split_at_dashes(command);
    remove_switches(&mut cargo, &["-q", "--quiet", "--no-fail-fast"]);
    remove_options(&mut cargo, &["--message-format", "--color"]);
    remove_switches(
        &mut harness,
        &["-q", "--quiet", "--nocapture", "--no-capture", "--show-output"],
    );
    remove_options(&mut harness, &["--format", "--color"]);
    set_up(job);
    // A custom test harness may reject the flag that shows a passing test's output.
    let counts_proptest =
        proptest::enable_counting(job) && !proptest::manifests(job).any(|it| has_own_harness(&it));
    if counts_proptest {
        harness.push("--show-output".into());
    }
    harness.extend(job.name_filter().iter().flat_map(|it| it.names()).cloned());
    let whole = CargoInvocation { cargo, harness };
    let chooses_targets = whole
        .cargo
        .iter()
        .any(|word| TARGET_FLAGS.iter().any(|flag| word.split('=').next() == Some(flag)));
    let narrowed = if chooses_targets { Vec::new() } else { integration_tests(job) };

    let (mut report, build) = whole.test(job, &narrowed).await?;
    if build.succeeded == Some(false) && !chooses_targets {
        report = run_compiling_targets(job, &whole).await?.unwrap_or(report);
    }
    proptest::add_saved_seeds(&mut report);
    Ok(RunnerReport { counts_proptest, ..report })
}

pub fn set_up(job: &mut SuiteJob) {
    job.set("CARGO_TERM_COLOR", "never");
    job.set("CARGO_TERM_QUIET", "false");
    job.set("CARGO_TERM_PROGRESS_WHEN", "never");
    job.unset("RUST_TEST_NOCAPTURE");
}

fn has_own_harness(manifest: &str) -> bool {
    let manifest: serde_json::Value = toml::from_str(manifest).unwrap_or_default();
    let tests = manifest.get("test").and_then(|tests| tests.as_array()).into_iter().flatten();
    tests.chain(manifest.get("lib")).any(|target| target.get("harness") == Some(&false.into()))
}

/// The flags that choose the selected files, if each is a target of its own by convention.
fn integration_tests(job: &SuiteJob) -> Vec<String> {
    let SuiteSelection::Files(files) = &job.selection else { return Vec::new() };
    let manifest = read_toml(&job.dir.join("Cargo.toml"));
    let is_conventional =
        manifest.get("test").is_none() && manifest.pointer("/package/autotests").is_none();
    let flag = |file: &PathBuf| {
        let name = file.file_stem()?.to_str()?;
        (is_conventional && file.parent()? == job.dir.join("tests"))
            .then(|| format!("--test={name}"))
    };
    files.iter().map(flag).collect::<Option<_>>().unwrap_or_default()
}

/// Runs the targets that compile. Cargo itself runs nothing when one target does not.
async fn run_compiling_targets(
    job: &mut SuiteJob<'_>,
    whole: &CargoInvocation,
) -> Result<Option<RunnerReport>, SuiteAbort> {
    let mut build_only = CargoInvocation { harness: Vec::new(), ..whole.clone() };
    let Some(subcommand) = build_only.cargo.iter_mut().find(|word| *word == "test") else {
        return Ok(None);
    };
    *subcommand = "build".into();
    let (mut report, build) = build_only.call(job, &words(&["--tests", "--keep-going"])).await?;
    if build.succeeded != Some(false) {
        return Ok(None);
    }
    let mut packages: BTreeMap<&str, Vec<&CargoArtifact>> = BTreeMap::new();
    for built in &build.artifacts {
        packages.entry(&built.package_id).or_default().push(built);
    }
    let mut single = whole.clone();
    remove_switches(&mut single.cargo, &["--workspace", "--all"]);
    remove_options(&mut single.cargo, &["-p", "--package", "--exclude"]);
    for (package, built) in packages {
        let flags: Vec<_> =
            built.iter().filter(|it| it.profile.test).map(|it| target_flag(it)).collect();
        let has_docs =
            !flags.is_empty() && built.iter().any(|it| it.target.doctest && !it.profile.test);
        for flags in [flags, words(if has_docs { &["--doc"] } else { &[] })] {
            if !flags.is_empty() {
                let (more, _) = single
                    .test(job, &[vec![format!("--package={package}")], flags].concat())
                    .await?;
                report.merge(more);
            }
        }
    }
    Ok(Some(report))
}

fn target_flag(built: &CargoArtifact) -> String {
    match built.target.kind.first().map(String::as_str) {
        Some(kind @ ("test" | "bin" | "example" | "bench")) => {
            format!("--{kind}={}", built.target.name)
        }
        _ => "--lib".into(),
    }
}

impl CargoInvocation {
    async fn test(
        &self,
        job: &mut SuiteJob<'_>,
        flags: &[String],
    ) -> Result<(RunnerReport, CargoBuild), SuiteAbort> {
        self.call(job, &[flags, &words(&["--no-fail-fast"])].concat()).await
    }

    async fn call(
        &self,
        job: &mut SuiteJob<'_>,
        flags: &[String],
    ) -> Result<(RunnerReport, CargoBuild), SuiteAbort> {
        let mut command = [&words(&MERGING_STREAMS), &self.cargo, flags].concat();
        command.push("--message-format=json-render-diagnostics".into());
        if !self.harness.is_empty() {
            command.extend(["--".into()].into_iter().chain(self.harness.iter().cloned()));
        }
        let mut reader = CargoReader::default();
        let ending = job.run_reading(&command, |line| reader.line(line)).await?.ending;
        let CargoOutput { build, mut report, text } = reader.finish();
        let exit = RunnerExit { ending, output: text };
        job.last = Some(exit.clone());
        if build.succeeded.is_none() && report.faults.is_empty() {
            return Ok((exit.without_report("cargo built nothing"), build));
        }
        resolve_files(job, &mut report);
        Ok((exit.check_exit_code(report), build))
    }
}

/// Replaces each crate's root with the test's own file, and anchors paths at the workspace's root.
fn resolve_files(job: &SuiteJob, report: &mut RunnerReport) {
    let anchored = |file: &Path| job.folders().map(|dir| dir.join(file)).find(|path| path.exists());
    let mut modules = RustModules::default();
    for case in &mut report.cases {
        case.file = match &case.file {
            Some(file) if case.name.ends_with(DOC_TEST) => anchored(file),
            Some(root) => Some(modules.file_of(root, &case.name)),
            None => None,
        };
    }
    for fault in report.faults.iter_mut().filter(|fault| fault.kind == FaultKind::Build) {
        fault.file = fault.file.as_deref().and_then(anchored);
    }
}
