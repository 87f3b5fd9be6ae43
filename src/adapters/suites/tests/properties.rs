//! The counts, counterexamples and seeds of the real fast-check and Hypothesis.

use super::fixture::*;
use crate::domain::suite::PropertyRuns::{Counted, Exhausted};
use crate::domain::suite::{Runner, SuiteOutcome};

/// No count is a literal, so none can be read from the source.
const FAST_CHECK: &str = "
const times = (n) => ({ numRuns: n + 0 });
describe('sum', () => {
  test('unit', () => {});
  test('usual', async () => { await fc.assert(fc.property(fc.nat(), () => true)) });
  test('few', async () => { await fc.assert(fc.asyncProperty(fc.nat(), async (n) => { fc.pre(n % 2 === 0) }), times(7)) });
  test('many', async () => { await fc.assert(fc.property(fc.nat(), () => true), times(500)) });
  test('none', async () => { await fc.assert(fc.property(fc.nat(), () => false), { numRuns: 0 }) });
  // Feature: sum, Property 9: stays small
  test('fails', async () => { await fc.assert(fc.property(fc.nat(), (n) => n < 10)) });
});";

#[tokio::test]
#[ignore = "second tier: needs Vitest, Jest, fast-check and bubblewrap"]
async fn fast_check_cases_are_counted_and_only_the_default_is_raised() {
    let vitest = "import { test, describe } from 'vitest'; import * as fc from 'fast-check';";
    let jest = "const fc = require('fast-check'); if (!globalThis.wasSetUp) throw new Error();";
    let node = "const { test, describe } = require('node:test'); const fc = require('fast-check');";
    for (runner, package, imports) in [
        (Runner::Vitest, "fast-check", vitest),
        (Runner::Vitest, "fast-check-5", vitest),
        (Runner::Jest, "fast-check", jest),
        (Runner::Node, "fast-check", node),
        (Runner::Node, "fast-check-5", node),
    ] {
        let source = [imports, FAST_CHECK].concat();
        let config = ("jest.config.json", r#"{"setupFiles": ["./up.js"]}"#);
        let files =
            [("a.test.js", source.as_str()), config, ("up.js", "globalThis.wasSetUp = true")];
        let mut project = javascript_project(runner, Some(package), &files);
        project.settings.gate.min_property_runs = 150;
        let run = project.run().await;
        let counts =
            ["usual", "few", "many", "none"].map(|name| runs(&run, &format!("sum > {name}")));
        assert_eq!(counts, [150, 7, 500, 0].map(|n| Some(Counted(n))), "{runner:?} {package}");
        assert_eq!(runs(&run, "sum > unit"), None);
        let failed = failure(&run, "sum > fails");
        assert_eq!(failed.counterexample.as_deref(), Some("[10]"), "{failed:#?}");
        assert!(failed.seed.as_ref().is_some_and(|seed| seed.contains("path")), "{failed:#?}");
        assert_eq!(test(&run, "sum > fails").tag.property.as_deref(), Some("Property 9"));
    }
}

#[tokio::test]
#[ignore = "second tier: needs Vitest, fast-check and bubblewrap"]
async fn a_failing_property_that_is_not_awaited_does_not_pass() {
    let source = "import { test } from 'vitest'; import * as fc from 'fast-check';
        test('a', () => { fc.assert(fc.property(fc.nat(), (n) => n < 10)) });";
    let run = javascript_project(Runner::Vitest, Some("fast-check-5"), &[("a.test.js", source)])
        .run()
        .await;
    assert_eq!(run.outcome(), SuiteOutcome::Failed);
    assert!(faults(&run).contains("Counterexample"), "{run:#?}");
}

#[tokio::test]
#[ignore = "second tier: needs pytest, Hypothesis and bubblewrap"]
async fn hypothesis_cases_are_counted_and_only_the_default_is_raised() {
    let source = "
from hypothesis import given, settings, strategies as st
def test_unit(): pass
@given(st.integers())
def test_usual(n): pass
@settings(max_examples=7)
@given(st.integers())
def test_few(n): pass
@given(st.booleans())
def test_small(b): pass
# Validates: Requirements 2.7
@given(st.integers(min_value=0))
def test_fails(n): assert n < 10
";
    let mut project = python_project(&[("test_a.py", source)]);
    project.settings.gate.min_property_runs = 150;
    let run = project.run().await;
    let counts = ["test_unit", "test_usual", "test_few", "test_small"].map(|name| runs(&run, name));
    assert_eq!(counts, [None, Some(Counted(150)), Some(Counted(7)), Some(Exhausted(2))]);
    let failed = failure(&run, "test_fails");
    assert_eq!(failed.counterexample.as_deref(), Some("test_fails( n=10, )"), "{failed:#?}");
    assert!(failed.seed.as_ref().is_some_and(|seed| seed.starts_with("@reproduce_failure")));
    assert_eq!(test(&run, "test_fails").tag.requirements, ["2.7"]);
}
