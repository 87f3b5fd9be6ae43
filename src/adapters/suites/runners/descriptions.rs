//! The runners that need no code of their own: what to pass to each, and where it reports.

use std::path::Path;

use crate::adapters::suites::reports::{ReportReader, bun, mocha, playwright, rspec, trx, xunit};
use crate::domain::suite::FaultKind::{self, Build, Incomplete, Runtime};
use crate::domain::test_source::Language;

/// How to run one runner. In flags and variables, `{reports}` stands for a new, empty folder and
/// `{probe}` for the probe's path.
pub struct RunnerDescription {
    pub sources: Sources,
    /// The names of its program. What follows that in a command are its arguments.
    pub programs: &'static [&'static str],
    /// Flags that watch, stop early, hide tests or rewrite snapshots.
    pub removed_switches: &'static [&'static str],
    /// The same for flags with a value, and those that `flags` replaces.
    pub removed_options: &'static [&'static str],
    pub flags: &'static [&'static str],
    /// Added where there is no network.
    pub offline_flags: &'static [&'static str],
    /// Added unless the installed version refuses it.
    pub newer_flag: Option<&'static str>,
    pub variables: &'static [(&'static str, &'static str)],
    /// The name and text of a file that it loads.
    pub probe: Option<(&'static str, &'static str)>,
    /// Where it keeps the dependencies that it downloads, each as `~/path` or `$VARIABLE`.
    pub downloads: &'static [&'static str],
    pub narrowing: Narrowing,
    /// The option that takes a pattern for the names of the tests to run.
    pub name_option: Option<&'static str>,
    pub reports: Reports,
    pub read: ReportReader,
    /// Patterns for the lines of output that show a fault which may be in no report. One of
    /// kind `Incomplete` says only that something failed.
    pub errors: &'static [(FaultKind, &'static str)],
}

/// The files that a runner builds or runs.
#[derive(Clone, Copy)]
pub enum Sources {
    JavaScript,
    Extensions(&'static [&'static str]),
}

/// How a runner is told to run only some files.
#[derive(Clone, Copy)]
pub enum Narrowing {
    /// One argument for each absolute path.
    ByPath(fn(&str) -> String),
    /// One `flag=value` for the files' classes. Such a runner also names classes in its report.
    ByClass(fn(&[String]) -> String),
}

/// Where a runner's reports are.
#[derive(Clone, Copy)]
pub enum Reports {
    /// The files in `{reports}` with this extension.
    Scratch(&'static str),
    /// The `TEST-*.xml` files that this run has written in the suite's folder.
    BuildFolders,
}

impl Sources {
    pub fn includes(self, file: &Path) -> bool {
        match self {
            Self::JavaScript => Language::of(file) == Language::JavaScript,
            Self::Extensions(all) => {
                file.extension().is_some_and(|it| all.iter().any(|e| it == *e))
            }
        }
    }
}

const JVM: Sources = Sources::Extensions(&["java", "kt", "groovy", "scala"]);

/// What a description leaves out.
const PLAIN: RunnerDescription = RunnerDescription {
    sources: Sources::JavaScript,
    programs: &[],
    removed_switches: &[],
    removed_options: &[],
    flags: &[],
    offline_flags: &[],
    newer_flag: None,
    variables: &[],
    probe: None,
    downloads: &[],
    narrowing: Narrowing::ByPath(str::to_owned),
    name_option: None,
    reports: Reports::Scratch("xml"),
    read: xunit::read,
    errors: &[],
};

pub static MAVEN: RunnerDescription = RunnerDescription {
    sources: JVM,
    programs: &["mvn", "mvnw"],
    removed_switches: &["-ff", "--fail-fast", "-fn", "--fail-never"],
    flags: &[
        "--batch-mode",
        "--fail-at-end",
        // Otherwise a failed test keeps the modules that depend on its own from being tested.
        "-Dmaven.test.failure.ignore=true",
        "-DfailIfNoTests=false",
        "-Dsurefire.failIfNoSpecifiedTests=false",
    ],
    offline_flags: &[
        "--offline",
        // Maven refuses what came from a mirror, which only the hidden `settings.xml` names.
        "-Daether.enhancedLocalRepository.trackingFilename=_specorch.repositories",
    ],
    downloads: &["~/.m2/repository", "~/.m2/wrapper"],
    narrowing: Narrowing::ByClass(|it| format!("-Dtest={},{}$*", it.join(","), it.join("$*,"))),
    reports: Reports::BuildFolders,
    errors: &[
        (Runtime, r"^(\[ERROR\] .*)?The forked VM terminated without properly saying goodbye"),
        (Runtime, r"^(\[ERROR\] )?There was (an error in the forked process|a timeout)"),
        (Build, r"^\[ERROR\] Failed to execute goal"),
        (Incomplete, r"^\[ERROR\] (There are test failures|Tests run: )"),
    ],
    ..PLAIN
};

pub static GRADLE: RunnerDescription = RunnerDescription {
    sources: JVM,
    programs: &["gradle", "gradlew"],
    removed_switches: &["-t", "--continuous", "--fail-fast", "--daemon", "--scan"],
    removed_options: &["--console"],
    flags: &["--init-script={probe}", "--continue", "--no-daemon", "--console=plain"],
    offline_flags: &["--offline"],
    probe: Some(("specorch.gradle", include_str!("../probes/gradle-init.gradle"))),
    narrowing: Narrowing::ByClass(|it| format!("-Pspecorch.classes={}", it.join(","))),
    reports: Reports::BuildFolders,
    errors: &[(Build, "^FAILURE: Build"), (Incomplete, "^There were failing tests")],
    ..PLAIN
};

pub static DOTNET: RunnerDescription = RunnerDescription {
    sources: Sources::Extensions(&["cs", "fs", "vb"]),
    programs: &["dotnet"],
    // Without a build, the tests of an earlier tree would run. A copy has never been restored.
    removed_switches: &["watch", "--no-build", "--no-restore"],
    removed_options: &["-l", "--logger", "--results-directory"],
    flags: &["--logger", "trx", "--results-directory", "{reports}"],
    offline_flags: &["-p:NuGetAudit=false"],
    variables: &[
        ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
        ("DOTNET_CLI_UI_LANGUAGE", "en"),
        ("DOTNET_NOLOGO", "1"),
        ("MSBUILDDISABLENODEREUSE", "1"),
    ],
    downloads: &["~/.nuget/packages", "$NUGET_PACKAGES"],
    narrowing: Narrowing::ByClass(|it| {
        format!("--filter=FullyQualifiedName~{}", it.join("|FullyQualifiedName~"))
    }),
    reports: Reports::Scratch("trx"),
    read: trx::read,
    errors: &[
        (Runtime, "^(The active test run was aborted|Test Run Aborted)"),
        (Build, r"^\S.*: error [A-Z]+[0-9]+:"),
    ],
    ..PLAIN
};

pub static MOCHA: RunnerDescription = RunnerDescription {
    programs: &["mocha", "_mocha", "ts-mocha"],
    name_option: Some("--grep"),
    removed_switches: &["-w", "--watch", "-b", "--bail"],
    removed_options: &["-R", "--reporter"],
    flags: &["--reporter={probe}", "--forbid-only", "--no-bail", "--no-watch"],
    variables: &[("SPECORCH_MOCHA_REPORT", "{reports}/report.json")],
    probe: Some(("reporter.cjs", include_str!("../probes/mocha-reporter.cjs"))),
    reports: Reports::Scratch("json"),
    read: |json, _| mocha::read(json),
    ..PLAIN
};

pub static BUN: RunnerDescription = RunnerDescription {
    programs: &["bun"],
    name_option: Some("--test-name-pattern"),
    removed_switches: &["--watch", "--hot", "--bail", "-u", "--update-snapshots", "--changed"],
    removed_options: &["--reporter", "--reporter-outfile", "--reporter-junit-suites"],
    flags: &["--reporter=junit", "--reporter-outfile={reports}/report.xml", "--pass-with-no-tests"],
    read: |xml, _| bun::read(xml),
    // Bun 1.2 leaves a file that does not load out of its report.
    errors: &[(Build, "^# Unhandled error between tests")],
    ..PLAIN
};

pub static PLAYWRIGHT: RunnerDescription = RunnerDescription {
    programs: &["playwright"],
    name_option: Some("--grep"),
    removed_switches: &["--ui", "--debug", "--headed", "-x", "--last-failed"],
    removed_options: &["--reporter", "--output", "-u", "--update-snapshots", "--only-changed"],
    flags: &[
        "--reporter=list,json",
        "--output={reports}/artifacts",
        "--max-failures=0",
        "--forbid-only",
        "--pass-with-no-tests",
    ],
    newer_flag: Some("--update-snapshots=none"),
    variables: &[
        ("PLAYWRIGHT_JSON_OUTPUT_FILE", "{reports}/report.json"),
        ("PLAYWRIGHT_JSON_OUTPUT_NAME", "{reports}/report.json"),
    ],
    narrowing: Narrowing::ByPath(regex::escape),
    reports: Reports::Scratch("json"),
    read: |json, _| playwright::read(json),
    ..PLAIN
};

pub static RSPEC: RunnerDescription = RunnerDescription {
    sources: Sources::Extensions(&["rb"]),
    programs: &["rspec"],
    removed_switches: &["--fail-fast", "--only-failures", "-n", "--next-failure", "--dry-run"],
    flags: &["--no-fail-fast", "--format=progress", "--format=json", "--out={reports}/report.json"],
    reports: Reports::Scratch("json"),
    read: |json, _| rspec::read(json),
    ..PLAIN
};

pub static PHPUNIT: RunnerDescription = RunnerDescription {
    sources: Sources::Extensions(&["php"]),
    programs: &["phpunit", "simple-phpunit", "phpunit.phar"],
    removed_switches: &["--stop-on-defect", "--stop-on-error", "--stop-on-failure", "--no-logging"],
    removed_options: &["--log-junit"],
    flags: &["--log-junit={reports}/report.xml"],
    // PHPUnit 9 takes only one path.
    narrowing: Narrowing::ByClass(|it| format!(r"--filter=/\b({})::/", it.join("|"))),
    ..PLAIN
};
