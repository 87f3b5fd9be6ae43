//! Decides, as a task lands, which criteria its tests are tied to.

use std::collections::BTreeMap;
use std::path::Path;

use super::{CriterionRecord, CriterionTie, EvidenceRecord};
use crate::domain::evidence::{CriterionTests, Evidence};
use crate::domain::spec::{Criteria, Task};
use crate::domain::text::one_line;

const MAX_CRITERIA: usize = 256;
const MAX_OTHER_TESTS: usize = 100;
const MAX_NAME_CHARS: usize = 1_500;

impl EvidenceRecord {
    /// Records the criteria that `task` is about. `review` is what its reviewer said, if it had one.
    pub fn tie_criteria<'a>(
        &mut self,
        task: &'a Task,
        criteria: &Criteria<'a>,
        review: Option<&[CriterionTests]>,
    ) {
        let tags = self.tests.iter().flat_map(|test| &test.requirements);
        let concerned = criteria.concerning(task).chain(tags.filter_map(|it| criteria.named(it)));
        let mut ties: BTreeMap<_, _> = concerned.map(|at| (at, CriterionTie::None)).collect();
        let rests_on_tests =
            matches!(self.evidence, Evidence::Proven | Evidence::Tested | Evidence::Red);
        if review.is_none() && rests_on_tests && !self.tests.is_empty() {
            ties.extend(criteria.cited_by_number(task).map(|at| (at, CriterionTie::Inferred)));
        }
        let mut named = BTreeMap::<usize, Vec<usize>>::new();
        for CriterionTests { criterion, tests } in review.unwrap_or_default() {
            let Some(at) = criteria.named(criterion.trim()) else { continue };
            for test in tests.iter().filter_map(|name| self.admit_test(name)) {
                let known = named.entry(at).or_default();
                known.extend((!known.contains(&test)).then_some(test));
            }
        }
        ties.extend(named.into_iter().map(|(at, tests)| (at, CriterionTie::Review(tests))));

        let mut ties: Vec<_> = ties.into_iter().collect();
        ties.sort_by_key(|(_, tie)| *tie == CriterionTie::None);
        let record = |(at, tie): (usize, _)| {
            let criterion = &criteria.all[at];
            CriterionRecord { id: criterion.id.to_owned(), digest: criterion.digest.clone(), tie }
        };
        self.criteria = ties.into_iter().take(MAX_CRITERIA).map(record).collect();
    }

    /// The index of a test that the reviewer has named, if it is the task's or in one of its files.
    fn admit_test(&mut self, name: &str) -> Option<usize> {
        let name = one_line(name.trim().trim_matches('`'), MAX_NAME_CHARS);
        self.test_called(&name).or_else(|| {
            let (file, _) = name.split_once("::")?;
            let is_in_own_file = self.files.iter().any(|own| own == Path::new(file));
            (is_in_own_file && self.other_tests.len() < MAX_OTHER_TESTS).then(|| {
                self.other_tests.push(name);
                self.tests.len() + self.other_tests.len() - 1
            })
        })
    }

    /// The index of the one test with this name, which may lack its file or its scopes.
    fn test_called(&self, name: &str) -> Option<usize> {
        let is_short_for = |full: &str| {
            full.strip_suffix(name)
                .is_some_and(|rest| rest.ends_with("::") || rest.ends_with(" > "))
        };
        let mut fitting = self.test_names().enumerate().filter(|(_, full)| is_short_for(full));
        let only = fitting.next().filter(|_| fitting.next().is_none()).map(|(at, _)| at);
        self.all_tests().position(|full| full == name).or(only)
    }
}
