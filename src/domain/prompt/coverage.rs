//! Asks for what ties tests to criteria: tags from whoever writes them, and a list from the reviewer.

use super::{TaskPrompt, titled};
use crate::domain::spec::{Criteria, IndexedCriterion};
use crate::domain::test_source::tag_of;
use crate::domain::text::one_line;

const MAX_LIST_BYTES: usize = 4_000;
const MAX_CRITERION_CHARS: usize = 160;

impl TaskPrompt<'_> {
    /// Nothing if the spec has no criteria, or names them in a way that no tag can.
    pub(super) fn tagging(&self) -> String {
        let (criteria, cited) = (Criteria::of(self.spec), self.spec.cited(self.task));
        let id = cited.criteria.first().map(|(id, _)| *id).or(criteria.all.first().map(|it| it.id));
        let Some(id) = id else { return String::new() };
        let feature = one_line(&self.spec.feature_name, 100);
        let property = cited.properties.first().map(|it| format!(", {}", it.name()));
        let tag = format!("Validates: Requirements {id}");
        if tag_of(&tag, None).requirements != [id] {
            return String::new();
        }
        format!(
            "Above each test that you write, name in a comment the criteria that it checks, and \
             no others, as in `Feature: {feature}{}. {tag}`.",
            property.unwrap_or_default()
        )
    }

    pub(super) fn coverage_question(&self) -> String {
        let criteria = Criteria::of(self.spec);
        if criteria.all.is_empty() {
            return String::new();
        }
        let mut body = "In `covers`, list each acceptance criterion that one of the task's tests \
                        really checks, so that the test would fail if the criterion were not met. \
                        Give its id, and the tests' names as the results have them."
            .to_owned();
        if self.spec.cited(self.task).criteria.is_empty() {
            body += " The task cites none, so choose from these, or from the rest in the spec:\n\n";
            let line = |it: &IndexedCriterion<'_>| {
                format!("- {}: {}\n", it.id, one_line(it.text, MAX_CRITERION_CHARS))
            };
            let mut room = MAX_LIST_BYTES;
            let fits =
                |line: &String| room.checked_sub(line.len()).map(|left| room = left).is_some();
            body.extend(criteria.all.iter().map(line).take_while(fits));
        }
        titled("Which criteria the tests cover", &body)
    }
}
