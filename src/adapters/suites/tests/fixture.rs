//! A project in a temporary folder, with an environment of its own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::adapters::layout::CheckoutDir;
use crate::adapters::process::Launcher;
use crate::adapters::sandbox::Sandbox;
use crate::adapters::suites::arguments::words;
use crate::adapters::suites::{ProjectSuites, Scope, TestRequest, TestRunner};
use crate::domain::error::Result;
use crate::domain::secrets::Redactor;
use crate::domain::settings::{SandboxMode, Settings, SuiteSettings};
use crate::domain::suite::{PropertyRuns, Runner, SuiteRun, TestFailure, TestResult, TestStatus};

/// Each file's path and text.
pub type Files<'a> = &'a [(&'a str, &'a str)];

pub const SECRET: &str = "a-planted-secret";

pub struct TestProject {
    _folder: TempDir,
    pub root: PathBuf,
    pub settings: Settings,
    pub environment: BTreeMap<OsString, OsString>,
}

impl TestProject {
    pub fn new(files: Files) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("the project");
        fs::create_dir(&root).unwrap();
        let mut environment: BTreeMap<_, _> = std::env::vars_os().collect();
        for shared in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "RUSTFLAGS", "VIRTUAL_ENV"] {
            environment.remove(&OsString::from(shared));
        }
        let mut settings = Settings::default();
        settings.sandbox.mode = SandboxMode::Off;
        let project = Self { _folder: folder, root, settings, environment };
        project.write(files);
        project
    }

    /// With the real runners on its path, and in the real sandbox.
    pub fn real(files: Files) -> Self {
        let mut project = Self::new(files);
        project.settings.sandbox.mode = SandboxMode::Require;
        let folders =
            ["node/bin", "runners/go/bin", "runners/cargo/bin", "runners/venv/bin", "sandbox/bin"];
        let tools = tool("");
        folders.iter().for_each(|folder| project.put_on_path(&tools.join(folder)));
        project
    }

    pub fn write(&self, files: Files) {
        for (path, text) in files {
            let path = self.root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        symlink(target, path).unwrap();
    }

    pub fn put_on_path(&mut self, folder: &Path) {
        let path = self.environment.entry("PATH".into()).or_default();
        *path = [folder.as_os_str(), path].join(":".as_ref());
    }

    /// Puts a shell script on the path in place of `program`.
    pub fn fake_program(&mut self, program: &str, script: &str) {
        let path = format!("../programs/{program}");
        self.write(&[(&path, &format!("#!/bin/sh\n{script}\n"))]);
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
        self.put_on_path(&self.root.with_file_name("programs"));
    }

    pub fn configure(&mut self, runner: Runner, command: &[&str]) -> &mut SuiteSettings {
        self.settings
            .suites
            .push(SuiteSettings { command: words(command), ..SuiteSettings::new(runner) });
        self.settings.suites.last_mut().unwrap()
    }

    pub fn with_deadline(mut self, runner: Runner, deadline: Duration) -> Self {
        self.configure(runner, &[]).timeout = Some(deadline);
        self
    }

    pub fn suites(&self) -> ProjectSuites {
        let checkout = CheckoutDir::new(&self.root);
        let launcher = Launcher::new(None, None, Redactor::new([], [SECRET.to_owned()]));
        let sandbox =
            Sandbox::new(&self.settings.sandbox, &checkout, &self.root.join("specorch.toml"));
        ProjectSuites::new(
            &self.settings,
            checkout,
            launcher.with_environment(&self.environment),
            sandbox,
        )
    }

    pub fn request(&self, scope: Scope) -> TestRequest {
        TestRequest::new(&self.root, scope, CancellationToken::new())
    }

    pub async fn try_run(&self, scope: Scope) -> Result<Vec<SuiteRun>> {
        self.suites().run(self.request(scope)).await
    }

    pub async fn run(&self) -> SuiteRun {
        only(self.try_run(Scope::All).await)
    }

    pub async fn run_files(&self, files: &[&str]) -> SuiteRun {
        only(self.try_run(Scope::Files(paths(files))).await)
    }

    pub async fn run_copy(&self, copy: &TestProject) -> SuiteRun {
        only(self.suites().run(copy.request(Scope::All)).await)
    }

    /// The names in the project's root.
    pub fn entries(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.root).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

pub fn tool(path: &str) -> PathBuf {
    let tools =
        std::env::var_os("SPECORCH_TOOLS").expect("SPECORCH_TOOLS names the installed tools");
    let tools = PathBuf::from(tools);
    assert!(tools.join("runners").join("cargo").exists(), "run .ci/install/runners.sh");
    tools.join(path)
}

pub fn paths(paths: &[&str]) -> Vec<PathBuf> {
    paths.iter().map(PathBuf::from).collect()
}

#[track_caller]
pub fn only(runs: Result<Vec<SuiteRun>>) -> SuiteRun {
    let mut runs = runs.unwrap();
    assert_eq!(runs.len(), 1, "{runs:#?}");
    runs.remove(0)
}

/// Compares with one line for each test and fault, in any order.
#[track_caller]
pub fn assert_results(run: &SuiteRun, expected: &[&str]) {
    let tests = run.tests.iter().map(|test| match test.status {
        TestStatus::Passed => format!("pass {}", test.id),
        TestStatus::Failed(_) => format!("fail {}", test.id),
        TestStatus::Skipped => format!("skip {}", test.id),
    });
    let faults = run.faults.iter().map(|fault| match &fault.file {
        Some(file) => format!("{:?} {}", fault.kind, file.display()),
        None => format!("{:?}", fault.kind),
    });
    let (mut found, mut expected): (Vec<_>, _) = (tests.chain(faults).collect(), expected.to_vec());
    found.sort();
    expected.sort();
    assert_eq!(found, expected, "{:#?}", run.faults);
}

#[track_caller]
pub fn test<'a>(run: &'a SuiteRun, name: &str) -> &'a TestResult {
    run.tests
        .iter()
        .find(|test| test.id.name == name)
        .unwrap_or_else(|| panic!("no {name} in {run:#?}"))
}

#[track_caller]
pub fn failure<'a>(run: &'a SuiteRun, name: &str) -> &'a TestFailure {
    match &test(run, name).status {
        TestStatus::Failed(failure) => failure,
        other => panic!("{name} is {other:?}"),
    }
}

#[track_caller]
pub fn runs(run: &SuiteRun, name: &str) -> Option<PropertyRuns> {
    assert_eq!(test(run, name).status, TestStatus::Passed, "{name}");
    test(run, name).property_runs
}

/// The messages of all faults.
pub fn faults(run: &SuiteRun) -> String {
    run.faults.iter().map(|fault| fault.message.as_str()).collect()
}

/// A real project with one JavaScript runner installed. With `fast_check`, that package is too.
pub fn javascript_project(runner: Runner, fast_check: Option<&str>, files: Files) -> TestProject {
    let script = match runner {
        Runner::Node => "node --test",
        Runner::Bun => "bun test",
        Runner::Playwright => "playwright test",
        _ => runner.name(),
    };
    let mut project = TestProject::real(files);
    project.write(&[("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#))]);
    let installed = tool("runners/js/node_modules");
    // The sandbox shows what lies on the path, and the links below lead there.
    project.put_on_path(&installed.join(".bin"));
    for name in [".bin", "vitest", "jest", "@playwright"] {
        project.link(&format!("node_modules/{name}"), installed.join(name));
    }
    if let Some(package) = fast_check {
        project.link("node_modules/fast-check", installed.join(package));
    }
    project
}

/// A real project whose virtual environment has pytest and Hypothesis.
pub fn python_project(files: Files) -> TestProject {
    let project = TestProject::real(files);
    project.link(".venv", tool("runners/venv"));
    project
}
