//! The tests that a task added, changed or made pass, and the code that they are tried against.

use std::collections::HashSet;

use super::GateInput;
use super::comparison::Comparison;
use super::evidence::evidence_tests;
use crate::domain::evidence::EvidenceTest;
use crate::domain::spec::TaskKind;
use crate::domain::strength::{Mutants, OwnTest, TestText, Unmeasured, can_be_mutated};
use crate::domain::suite::TestResult;
use crate::domain::test_source::{ProjectFile, is_among_tests, is_named_for_tests};

/// Those that pass, and that could be evidence.
#[derive(Debug, Clone, Default)]
pub struct OwnTests(Vec<TestResult>);

impl OwnTests {
    pub(super) fn of(input: &GateInput, comparison: &Comparison) -> Self {
        let edits = &input.edits;
        let own = comparison.entries.iter().filter(|entry| {
            let is_changed = edits.old_and_new_of(entry.old_id()).is_some_and(|(old, new)| {
                new.is_some_and(|new| new.source.body != old.source.body)
            });
            entry.passes()
                && (is_changed || entry.baseline_status.is_none_or(|it| !it.is_passing()))
                && edits.can_be_evidence(&entry.result.id)
        });
        Self(own.map(|entry| entry.result.clone()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn as_evidence(&self) -> Vec<EvidenceTest> {
        evidence_tests(&self.0.iter().collect::<Vec<_>>(), None::<&str>)
    }

    pub fn for_trial(&self, input: &GateInput) -> Vec<OwnTest> {
        let own = |test: &TestResult| OwnTest {
            is_circular: input.edits.new_source_of(&test.id).is_some_and(|it| it.is_circular),
            id: test.id.clone(),
        };
        self.0.iter().map(own).collect()
    }

    /// The mutants of the task's change and, unless that is what the tests are about, of the code that they call.
    pub fn mutants(
        &self,
        input: &GateInput,
        sources: &[ProjectFile],
    ) -> Result<Mutants, Unmeasured> {
        let (edits, text) = (&input.edits, self.text(input));
        let changed = edits.product_changes();
        let of_change = Mutants::of_change(&changed, &text);
        let is_about_change =
            |it: &Mutants| it.has_changed_function && input.expectations.kind != TaskKind::Test;
        let mut test_files = self.0.iter().filter_map(|test| test.id.file.as_deref());
        let is_readable =
            text.files.iter().any(|it| can_be_mutated(it.0)) || test_files.any(can_be_mutated);
        if !is_readable || of_change.as_ref().is_some_and(is_about_change) {
            return of_change.ok_or(Unmeasured::Language);
        }
        let is_product = |file: &&ProjectFile| {
            let path = &file.path;
            !(is_among_tests(path) || is_named_for_tests(path) || edits.is_support(path))
        };
        let called =
            Mutants::of_called_code(&sources.iter().filter(is_product).collect::<Vec<_>>(), &text);
        // The tests may be about data, or about code in another language.
        let has_other_changes = changed.iter().any(|it| !can_be_mutated(&it.path));
        Ok(match of_change {
            None if !has_other_changes => called,
            of_change => of_change.unwrap_or_default().and(called),
        })
    }

    fn text<'a>(&self, input: &GateInput<'a>) -> TestText<'a> {
        let (mut tests, mut seen) = (Vec::new(), HashSet::new());
        let (mut files, mut with_generated_tests) = (HashSet::new(), HashSet::new());
        for id in self.0.iter().map(|test| &test.id) {
            match input.edits.locate_new(id) {
                Some(test) if seen.insert((test.path, test.source.span.start)) => {
                    tests.push(test.text());
                    files.insert(test.path);
                }
                Some(_) => {}
                None => with_generated_tests.extend(id.file.as_deref()),
            }
        }
        // A test that a macro makes is somewhere among its file's new lines.
        for diff in input.diffs.iter().filter(|it| with_generated_tests.contains(&*it.path)) {
            tests.extend(diff.added_lines().into_iter().map(|(_, line)| line));
            files.insert(&diff.path);
        }
        let diffs = input.diffs.iter().filter(|diff| files.contains(&*diff.path));
        let files = diffs.filter_map(|diff| Some((&*diff.path, diff.after.as_deref()?))).collect();
        TestText { tests: tests.join("\n"), files }
    }
}
