//! Makes proptest print each passing case, so that the cases can be counted.

use std::path::Path;

use ignore::WalkBuilder;

use crate::adapters::suites::job::SuiteJob;
use crate::adapters::suites::read_text;
use crate::adapters::suites::reports::RunnerReport;
use crate::domain::suite::TestStatus;

const DEFAULT_CASES: u64 = 256;

/// Whether the suite uses proptest; if so, sets the job up to count.
pub fn enable_counting(job: &mut SuiteJob) -> bool {
    let inherited = job.variable("PROPTEST_CASES").and_then(|cases| cases.to_str()?.parse().ok());
    job.unset("PROPTEST_CASES");
    if !manifests(job).any(|manifest| manifest.contains("proptest")) {
        return false;
    }
    job.set("PROPTEST_VERBOSE", "2");
    // The variable overrides a count in the source, so it is set only if the source has none.
    let wanted = job.context.min_property_runs.max(inherited.unwrap_or(0));
    if wanted > DEFAULT_CASES && !sets_a_count(job) {
        job.set("PROPTEST_CASES", wanted.to_string());
    }
    true
}

/// The text of each `Cargo.toml` in the suite's folder and below it.
pub fn manifests(job: &SuiteJob) -> impl Iterator<Item = String> {
    let folders = job
        .context
        .inventory
        .folders_with("Cargo.toml")
        .filter(|it| it.starts_with(&job.suite.dir));
    folders.map(|folder| read_text(&job.context.project.join(folder).join("Cargo.toml")))
}

fn sets_a_count(job: &SuiteJob) -> bool {
    let mut walk = WalkBuilder::new(&job.dir);
    let files = walk.require_git(false).filter_entry(|entry| entry.file_name() != "target").build();
    files.flatten().filter(|entry| entry.path().extension().is_some_and(|it| it == "rs")).any(
        |entry| {
            let source = read_text(entry.path());
            source.contains("proptest")
                && ["with_cases", "cases:", "cases =", "cases,"]
                    .iter()
                    .any(|it| source.contains(it))
        },
    )
}

/// Adds seeds from proptest's regression files, since proptest prints a seed only the first time.
pub fn add_saved_seeds(report: &mut RunnerReport) {
    for case in &mut report.cases {
        if let (TestStatus::Failed(failure), Some(file)) = (&mut case.status, &case.file)
            && let (None, Some(input)) = (&failure.seed, &failure.counterexample)
        {
            failure.seed = saved_seed(file, input);
        }
    }
}

/// Reads a seed from a line such as `cc 1f... # shrinks to n = 10`, in the regression file beside
/// the source or its `src` folder.
fn saved_seed(source: &Path, input: &str) -> Option<String> {
    let parallel = source.ancestors().skip(1).filter_map(|dir| {
        let inside = source.strip_prefix(dir).ok()?.with_extension("txt");
        Some(dir.with_file_name("proptest-regressions").join(inside))
    });
    let mut files = [source.with_extension("proptest-regressions")].into_iter().chain(parallel);
    let saved = read_text(&files.find(|file| file.is_file())?);
    // The failure shows the input spread over lines, and the file does not.
    let bare = |text: &str| text.replace([' ', ','], "");
    let mut seeds = saved.lines().filter_map(|line| line.split_once(" # shrinks to "));
    seeds.rfind(|(_, shrunk)| bare(shrunk) == bare(input)).map(|(seed, _)| seed.to_owned())
}
