//! Finds the generated cases that are gone because the code generates fewer, and not because a
//! test was edited.

use std::collections::HashSet;

use super::assessment::{Exception, ReviewedEdit};
use super::baseline::BaselineStatus;
use super::comparison::{Comparison, documented_item, names_its_file};
use super::frozen::ResultsView;
use super::{GateInput, GateRuns, GateStop, TestCopy};
use crate::domain::suite::{SuiteRun, TestId};
use crate::domain::test_source::family_of;

/// Takes the lost tests out of `comparison`, if they are all such cases.
pub fn take_lost_cases(
    input: &GateInput,
    gate_runs: &GateRuns,
    view: &ResultsView,
    comparison: &mut Comparison,
) -> Result<Option<Exception>, GateStop> {
    let GateInput { baseline, edits, .. } = input;
    let has_failed = |runs: &[SuiteRun]| !baseline.new_faults(runs, &view.excluded).is_empty();
    if comparison.lost.is_empty() || has_failed(view.runs) || !comparison.broken().is_empty() {
        return Ok(None);
    }
    let reported: HashSet<_> =
        view.runs.iter().flat_map(|run| &run.tests).map(|it| &it.id).collect();
    for (id, status) in &comparison.lost {
        let in_file = || comparison.passing().map(|(it, _)| &it.id).filter(|it| it.file == id.file);
        let may_be_generated = *status != BaselineStatus::Red
            && !reported.contains(id)
            && documented_item(id).is_none()
            && edits.old_and_new_of(id).is_none_or(|(_, new)| new.is_some())
            && in_file().any(|other| !names_its_file(other));
        let Some(file) = id.file.as_deref().filter(|_| may_be_generated) else { return Ok(None) };

        let has_sibling = match family_of(&id.name) {
            family if family != id.name => {
                in_file().any(|it| it.name != family && family_of(&it.name) == family)
            }
            // A title says nothing of its origin, but a generated one is nowhere in the source.
            _ => {
                let diff = input.diffs.iter().find(|diff| diff.path == file);
                let source = match diff.and_then(|diff| diff.before.as_deref()) {
                    Some(before) => before,
                    None => gate_runs.source_of(file)?,
                };
                let is_generated = |id: &TestId| !source.contains(own_name(id));
                is_generated(id) && in_file().any(is_generated)
            }
        };
        if !has_sibling {
            return Ok(None);
        }
    }
    if !edits.only_adds_tests() {
        let old = gate_runs.in_copy(TestCopy::old_tests(&view.excluded))?;
        let in_old: HashSet<_> = old.iter().flat_map(|run| &run.tests).map(|it| &it.id).collect();
        if has_failed(old) || comparison.lost.iter().any(|(id, _)| in_old.contains(id)) {
            return Ok(None);
        }
    }

    let lost = std::mem::take(&mut comparison.lost);
    let tests = lost.iter().map(|(id, _)| id.to_string()).collect();
    let mut paths: Vec<_> = lost.into_iter().filter_map(|(id, _)| id.file).collect();
    paths.dedup();
    Ok(Some(Exception::ForReview { edit: ReviewedEdit::FewerCases, tests, paths }))
}

/// The test's name without those of the blocks around it, or the number of a repeated name.
fn own_name(id: &TestId) -> &str {
    let name = id.name.rsplit(" > ").flat_map(|part| part.rsplit("::")).next().unwrap_or_default();
    name.split(" #").next().unwrap_or(name)
}
