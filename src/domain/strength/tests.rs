use std::path::Path;
use std::time::Duration;

use super::*;
use crate::domain::change::{ChangeKind, FileDiff};
use crate::domain::suite::*;
use crate::domain::test_source::ProjectFile;

const SECOND: Duration = Duration::from_secs(1);

fn of_change(path: &str, before: &str, after: &str) -> Option<Mutants> {
    let (before, after) = (Some(before.into()), Some(after.into()));
    let diff = FileDiff { path: path.into(), kind: ChangeKind::Modified, before, after };
    Mutants::of_change(&[&diff], &TestText { tests: String::new(), files: Vec::new() })
}

/// The text of each mutant after the first, which is the old code.
fn versions(path: &str, code: &str) -> Vec<String> {
    let mutants = of_change(path, "", code).unwrap().aimed;
    let mut texts: Vec<_> =
        mutants[1..].iter().map(|it| it.files().remove(0).1.unwrap().to_string()).collect();
    texts[1..].sort();
    texts
}

#[test]
fn a_body_is_emptied_before_its_operators_are_flipped() {
    assert_eq!(
        versions("a.py", "def f(a):\n  'doc'\n  if a:\n    return a is None"),
        [
            "def f(a):\n  'doc'\n  return None",
            "def f(a):\n  'doc'\n  if a:\n    return a is not None",
            "def f(a):\n  'doc'\n  if not (a):\n    return a is None",
        ]
    );
    assert_eq!(
        versions("a.ts", "const f = (a: true) => a < 1 ? 'a' + a : false"),
        [
            "const f = (a: true) => (undefined as never)",
            "const f = (a: true) => a < 1 ? 'a' + a : true",
            "const f = (a: true) => a >= 1 ? 'a' + a : false",
        ]
    );
    assert_eq!(
        versions("a.go", "package a\nfunc f() ([]T, error) { return g() }"),
        [
            "package a\nfunc f() ([]T, error) { if true { return *new([]T), *new(error) }; return g() }"
        ]
    );
    assert_eq!(
        versions("a.rs", "fn f() -> io::Result<u8> { g() }\n#[test]\nfn t() { h(1 + 1) }"),
        [
            "fn f() -> io::Result<u8> { if true { return Ok(Default::default()); } g() }\n#[test]\nfn t() { h(1 + 1) }"
        ]
    );
}

#[test]
fn only_what_changed_is_broken() {
    let old = "function app() {\n  get('/a', () => {\n    return 1 + 1\n  })\n}\nfunction other() { return 2 * 2 }\n";
    let mutants = of_change("a.js", old, &old.replace("1 + 1", "1 - 1")).unwrap();
    let shown: Vec<_> = mutants.aimed.iter().map(|it| it.description.to_string()).collect();
    assert_eq!(
        shown,
        [
            "a.js:3: the task's whole change was taken away",
            "a.js:2: the function returned a default value",
            "a.js:3: `-` became `+`",
        ]
    );
    assert!(of_change("a.js", old, &format!("// why\n{old}")).is_none());
    assert!(of_change("a.sh", "a", "b").is_none());
}

fn run_of(status: Option<TestStatus>) -> Vec<SuiteRun> {
    let tests =
        status.map(|it| TestResult::new(TestId::new("s", None, "t"), it)).into_iter().collect();
    vec![SuiteRun { tests, ..SuiteRun::new("s", Runner::Pytest) }]
}

/// The score after these results, one for each mutant: `passes`, `hangs`, `unbuilt`, or the message
/// of a failure.
fn score(mutants: Mutants, is_circular: bool, results: &[&str]) -> Result<(u32, u32), Unmeasured> {
    let tests = vec![OwnTest { id: TestId::new("s", None, "t"), is_circular }];
    let mut trial =
        MutationTrial::new(&mutants, &tests, &run_of(Some(TestStatus::Passed)), SECOND)?;
    for result in results {
        assert!(trial.current().is_some());
        let run = match *result {
            "hangs" => MutantRun::Hung,
            "unbuilt" => MutantRun::Finished(run_of(None)),
            "passes" => MutantRun::Finished(run_of(Some(TestStatus::Passed))),
            message => {
                MutantRun::Finished(run_of(Some(TestStatus::Failed(TestFailure::new(message, "")))))
            }
        };
        trial.record(&run, SECOND);
    }
    trial.finish().map(|strength| (strength.caught, strength.tried))
}

#[test]
fn a_failure_or_a_hang_is_a_catch_and_a_missing_name_is_nothing() {
    let python = || of_change("a.py", "", "def neg(a): return 0 - a").unwrap();
    let missing = "AttributeError: module 'a' has no attribute 'neg'";
    assert_eq!(score(python(), false, &[missing, "assert None == -1", "hangs"]), Ok((2, 2)));
    assert_eq!(score(python(), false, &["assert neg(1) == -1", "passes"]), Ok((1, 2)));
    assert_eq!(score(python(), true, &["unbuilt", "TypeError", "passes"]), Ok((0, 2)));
    assert_eq!(score(python(), false, &["unbuilt"]), Err(Unmeasured::OutOfTime));
    assert_eq!(score(python(), false, &["unbuilt"; 3]), Err(Unmeasured::NoMutant));
    // A type with no default value leaves a panic to try.
    let rust = of_change("a.rs", "", "fn f() -> T { T }").unwrap();
    assert_eq!(score(rust, false, &["unbuilt", "unbuilt", "panicked"]), Ok((1, 1)));
}

#[test]
fn tests_alone_are_tried_on_what_they_name_and_then_on_the_rest() {
    let text =
        "def add(a, b): return b\n@get('/items')\ndef index(): return 1\ndef other(): return 2\n";
    let file = ProjectFile { path: "calc.py".into(), text: text.into() };
    let called = |test: &str| {
        let text = TestText { tests: test.into(), files: vec![(Path::new("test_a.py"), test)] };
        Mutants::of_called_code(&[&file], &text)
    };
    assert_eq!(called("assert add(1, 2)").aimed[0].description.line, 1);
    assert_eq!(score(called("assert add(1, 2)"), false, &["passes"; 3]), Ok((0, 1)));
    let by_route = || called("assert client.fetch('/items')");
    assert_eq!(by_route().guessed[0].description.line, 3);
    assert_eq!(score(by_route(), false, &["passes", "failed"]), Ok((1, 1)));
    assert_eq!(score(by_route(), false, &["passes"; 3]), Ok((0, 3)));
    assert_eq!(score(by_route(), false, &["passes"]), Err(Unmeasured::OutOfTime));
}

#[test]
fn tests_of_something_new_are_not_tried_on_the_old_code() {
    let first_mutant = |code: &str, test: &str| {
        let (before, after) = (Some("def f(): return 1\n".into()), Some(code.into()));
        let diff = FileDiff { path: "a.py".into(), kind: ChangeKind::Modified, before, after };
        let mutants =
            Mutants::of_change(&[&diff], &TestText { tests: test.into(), files: Vec::new() })
                .unwrap();
        mutants.aimed.iter().chain(&mutants.guessed).next().unwrap().description.change.clone()
    };
    assert!(first_mutant("def f(): return 2\n", "assert f() == 2").contains("taken away"));
    assert!(first_mutant("def g(): return 2\n", "assert hasattr(a, 'g')").contains("default"));
    assert_eq!(
        first_mutant("class U:\n  role = 'guest'\n", "assert U().role"),
        "`'guest'` became `''`"
    );
}
