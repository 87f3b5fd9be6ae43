//! `node --test`, with a custom reporter.

use std::path::Path;

use async_trait::async_trait;
use globset::Glob;

use super::fast_check::{self, FastCheckProbe};
use super::{RunnerDriver, as_skipped};
use crate::adapters::suites::arguments::{has_operands, remove_options, remove_switches, text};
use crate::adapters::suites::inventory::folder_of;
use crate::adapters::suites::job::{SuiteAbort, SuiteJob, open_report};
use crate::adapters::suites::reports::RunnerReport;
use crate::adapters::suites::reports::node::{self, NodeReport};
use crate::domain::change::file_name;
use crate::domain::test_source::Language;

const REPORTER: &str = include_str!("../probes/node-reporter.mjs");

pub struct NodeDriver;

#[async_trait]
impl RunnerDriver for NodeDriver {
    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    async fn run(&self, job: &mut SuiteJob<'_>) -> Result<RunnerReport, SuiteAbort> {
        if let Some(probe) = FastCheckProbe::install(job)? {
            probe.preload(job);
        }
        // Inherited from an outer test run, it would make Node run nothing and exit 0.
        job.unset("NODE_TEST_CONTEXT");
        let path = job.scratch("report.jsonl");
        let flags = [
            "--test-reporter=spec".to_owned(),
            "--test-reporter-destination=stdout".to_owned(),
            format!("--test-reporter={}", text(&job.write("reporter.mjs", REPORTER)?)),
            format!("--test-reporter-destination={}", text(&path)),
        ];
        let mut command = job.suite.command.clone();
        remove_switches(&mut command, &["--watch", "--test-update-snapshots"]);
        remove_options(&mut command, &["--test-reporter", "--test-reporter-destination"]);
        match command.iter().position(|word| word == "--test") {
            Some(at) => {
                let rest = command.split_off(at + 1);
                let files: Vec<_> =
                    job.selection.paths().filter(|_| !has_operands(&rest)).collect();
                let rest = rest.into_iter().flat_map(|word| expanded(word, &job.dir));
                let names =
                    job.name_filter().map(|it| format!("--test-name-pattern={}", it.pattern()));
                command.extend(flags.into_iter().chain(names).chain(rest).chain(files));
            }
            // Node takes no flags after a script's files, so they are passed through the
            // environment.
            None => {
                job.prepend("NODE_OPTIONS", flags.map(|flag| format!("{flag:?}")).join(" "), " ")
            }
        }

        let exit = job.run(&command).await?;
        let NodeReport { mut report, silent_files } = match open_report(&path) {
            Ok(lines) => node::read(lines),
            Err(why) => return Ok(exit.without_report(&why)),
        };
        exit.add_output(&mut report);
        report.cases.extend(silent_files.iter().flat_map(|file| as_skipped(file)));
        fast_check::add_counts(job, &mut report);
        Ok(exit.check_exit_code(report))
    }
}

/// Expands a pattern such as `test/*.js` as a shell would. Node does this only from version 21.
fn expanded(word: String, dir: &Path) -> Vec<String> {
    let (folder, name) = (folder_of(Path::new(&word)), file_name(Path::new(&word)));
    let Some(glob) = Glob::new(name).ok().filter(|_| name.contains('*') && !word.starts_with('-'))
    else {
        return vec![word];
    };
    let matcher = glob.compile_matcher();
    let names =
        dir.join(folder).read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
    let mut files: Vec<_> =
        names.filter(|it| matcher.is_match(it)).map(|it| text(&folder.join(it))).collect();
    files.sort();
    if files.is_empty() { vec![word] } else { files }
}
