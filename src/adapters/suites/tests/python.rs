//! The real pytest, in the real sandbox.

use std::time::Duration;

use super::fixture::*;
use crate::domain::suite::{Runner, SuiteOutcome};

const EDGE_CASES: &str = "
import sys, threading, unittest, pytest
class TestGood(unittest.TestCase):
    def test_a(self): pass
def test_wrong(): assert 1 == 2
def test_returns_false(): return False
def test_exits(): sys.exit(0)
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
@pytest.mark.parametrize('ok', [True, False])
def test_excused(ok): assert ok
@pytest.fixture
def leaky():
    yield
    raise OSError
def test_teardown(leaky): pass
def test_subtests(subtests):
    for n in 0, 1:
        with subtests.test(): assert n
def test_thread():
    thread = threading.Thread(target=lambda: 1 / 0)
    thread.start(); thread.join()
";

#[tokio::test]
#[ignore = "second tier: needs pytest and bubblewrap"]
async fn a_broken_file_neither_passes_nor_hides_the_others() {
    let project = python_project(&[
        ("pytest.ini", "[pytest]\naddopts = -x --lf"),
        ("test_a.py", EDGE_CASES),
        ("test_syntax.py", "def ("),
        ("test_import.py", "import no_such_package"),
        (
            "test_optional.py",
            "import pytest\npytest.importorskip('no_such_package')\ndef test_a(): pass",
        ),
    ]);
    let before = project.entries();
    let run = project.run().await;
    let expected = [
        "pass test_a.py::TestGood::test_a",
        "fail test_a.py::test_wrong",
        "fail test_a.py::test_returns_false",
        "fail test_a.py::test_exits",
        "skip test_a.py::test_skipped",
        "skip test_a.py::test_excused[True]",
        "skip test_a.py::test_excused[False]",
        "fail test_a.py::test_teardown",
        "fail test_a.py::test_subtests",
        "pass test_a.py::test_thread",
        "Runtime test_a.py",
        "Build test_syntax.py",
        "Build test_import.py",
        "skip test_optional.py::(all tests)",
    ];
    assert_results(&run, &expected);
    assert_eq!(failure(&run, "test_wrong").message, "assert 1 == 2");
    assert!(failure(&run, "test_wrong").stack.contains("test_a.py:5"));
    assert_eq!(project.entries(), before);
}

#[tokio::test]
#[ignore = "second tier: needs pytest and bubblewrap"]
async fn a_session_that_ends_early_does_not_pass() {
    for exit in ["os._exit(0)", "pytest.exit('done', returncode=0)"] {
        let source = format!(
            "import os, pytest\ndef test_a(): pass\ndef test_b(): {exit}\ndef test_c(): assert 0"
        );
        let run = python_project(&[("test_a.py", &source)]).run().await;
        assert_results(&run, &["pass test_a.py::test_a", "Incomplete"]);
        assert!(faults(&run).contains("test_b, test_c"));
    }
    let broken =
        python_project(&[("conftest.py", "import no_such_package"), ("test_a.py", "")]).run().await;
    assert!(faults(&broken).contains("no_such_package"), "{broken:#?}");
    let hangs = python_project(&[("test_a.py", "def test_a():\n  while True: pass")]);
    assert_results(
        &hangs.with_deadline(Runner::Pytest, Duration::from_secs(2)).run().await,
        &["Timeout"],
    );
}

#[tokio::test]
#[ignore = "second tier: needs pytest and bubblewrap"]
async fn selected_files_run_alone_and_an_empty_file_does_not_fail() {
    let project = python_project(&[
        ("api/setup.py", ""),
        ("api/test_a.py", "def test_a(): pass"),
        ("api/test_none.py", ""),
    ]);
    let run = project.run_files(&["api/test_a.py", "api/test_gone.py"]).await;
    assert_results(&run, &["pass api/test_a.py::test_a", "Incomplete api/test_gone.py"]);
    assert_eq!(project.run_files(&["api/test_none.py"]).await.outcome(), SuiteOutcome::NoTests);
}

#[tokio::test]
#[ignore = "second tier: needs uv, bubblewrap and the Python package index"]
async fn uv_installs_the_project_and_a_copy_still_runs_its_own_code() {
    let manifest = r#"
        [project]
        name = "shop"
        version = "1"
        requires-python = ">=3.10"
        optional-dependencies.dev = ["pytest==9.2.0"]
        [build-system]
        requires = ["uv_build"]
        build-backend = "uv_build"
        [tool.uv]"#;
    let check = "import shop, subprocess, sys
def test_here(): assert shop.place == 'copy'
def test_child(): subprocess.run([sys.executable, '-c', 'import shop; assert shop.place == \"copy\"'], check=True)";
    let with = |code| {
        TestProject::real(&[
            ("pyproject.toml", manifest),
            ("tests/test_a.py", check),
            ("src/shop/__init__.py", code),
        ])
    };
    let mut with_old_uv = with("place = 'copy'");
    with_old_uv.put_on_path(&tool("runners/old_uv/bin"));
    assert_eq!(with_old_uv.run().await.outcome(), SuiteOutcome::Passed);

    let (original, copy) = (with("place = 'original'"), with("place = 'copy'"));
    let run = original.run().await;
    assert_results(&run, &["fail tests/test_a.py::test_here", "fail tests/test_a.py::test_child"]);
    assert!(failure(&run, "test_here").message.contains("original"));
    assert_results(
        &original.run_copy(&copy).await,
        &["pass tests/test_a.py::test_here", "pass tests/test_a.py::test_child"],
    );
}

#[tokio::test]
#[ignore = "second tier: needs pytest and bubblewrap"]
async fn poetry_is_only_asked_for_its_environment_path() {
    let mut project = TestProject::real(&[
        ("pyproject.toml", ""),
        ("poetry.lock", ""),
        ("test_a.py", "def test_a(): pass"),
    ]);
    project.fake_program(
        "poetry",
        &format!(r#"test "$1" = env && echo '{}'"#, tool("runners/venv").display()),
    );
    assert_results(&project.run().await, &["pass test_a.py::test_a"]);
}

#[tokio::test]
#[ignore = "second tier: needs Python and bubblewrap"]
async fn a_missing_pytest_is_named() {
    let mut project = python_project(&[("test_a.py", "def test_a(): pass")]);
    project.configure(Runner::Pytest, &[".venv/bin/python", "-S", "-m", "pytest"]);
    assert_results(&project.run().await, &["MissingRunner"]);
}
