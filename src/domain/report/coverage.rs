//! Which tests cover each acceptance criterion, and whether they pass now.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CriterionRecord, CriterionTie, EvidenceRecord, History, LatestResults, TestState};
use crate::domain::spec::{Criteria, Spec, Task, TaskId};
use crate::domain::suite::TestTag;

/// The tasks and tests that cover one requirement.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RequirementReport {
    /// Its id.
    pub id: String,
    /// The tasks that cite it.
    pub tasks: Vec<TaskId>,
    /// The passing tests of its criteria, and those that are tagged with it as a whole. With none,
    /// no test covers it.
    pub tests: Vec<String>,
    /// Its acceptance criteria. A requirement that has none is listed itself.
    #[serde(default)]
    pub criteria: Vec<CriterionReport>,
}

/// The tests that cover one acceptance criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CriterionReport {
    /// Its id.
    pub id: String,
    /// What the latest results say of it.
    pub state: CriterionState,
    /// The tests that count for it, whether they pass or fail.
    pub tests: Vec<String>,
    /// Whether some test was written for another wording of it.
    pub stale: bool,
    /// Each of those tests, and each stale one, with the reason why it is listed.
    pub links: Vec<TestLink>,
}

/// What the latest results say of a criterion.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CriterionState {
    /// It has tests, and they all pass.
    Passing,
    /// One of its tests fails.
    Failing,
    /// A task cites it, and no test counts for it.
    Untested,
    /// No task cites it, and no test counts for it.
    Unplanned,
}

/// What ties one test to a criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestLink {
    /// The test's name.
    pub test: String,
    /// Why it is taken to check the criterion.
    pub basis: LinkBasis,
    /// Whether it passed in the latest results.
    pub passes: bool,
    /// Whether the criterion has been reworded since, so that the test does not count.
    pub stale: bool,
}

/// Why a test is taken to check a criterion, from the strongest reason to the weakest.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LinkBasis {
    /// It is tagged with the criterion.
    Tag,
    /// It is tagged with a property that validates the criterion.
    Property,
    /// The reviewer of its task said so.
    Review,
    /// Its task cites the criterion by number, and was not reviewed.
    Inferred,
}

impl fmt::Display for CriterionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passing => "passing",
            Self::Failing => "failing",
            Self::Untested => "untested",
            Self::Unplanned => "unplanned",
        })
    }
}

impl fmt::Display for LinkBasis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Tag => "tag",
            Self::Property => "property",
            Self::Review => "review",
            Self::Inferred => "inferred",
        })
    }
}

/// Gathers the links between a spec's criteria and the tests that exist now.
pub struct Coverage<'a> {
    spec: &'a Spec,
    criteria: &'a Criteria<'a>,
    results: &'a LatestResults,
    /// For each criterion, by test.
    links: Vec<BTreeMap<String, TestLink>>,
    /// For each requirement, the passing tests that are tagged with it as a whole.
    whole: Vec<BTreeSet<String>>,
}

impl<'a> Coverage<'a> {
    pub fn new(
        spec: &'a Spec,
        criteria: &'a Criteria<'a>,
        results: &'a LatestResults,
        history: &History,
        ticks: &[(&'a Task, EvidenceRecord)],
    ) -> Self {
        let links = vec![BTreeMap::new(); criteria.all.len()];
        let whole = vec![BTreeSet::new(); spec.requirements.len()];
        let mut coverage = Self { spec, criteria, results, links, whole };
        coverage.add_tags(history, ticks);
        for (task, record) in ticks {
            let mut record = Cow::Borrowed(record);
            // An old record says neither what its task cited nor what its reviewer found.
            if record.digests.is_none() {
                record.to_mut().tie_criteria(task, criteria, None);
            }
            coverage.add_ties(&record);
        }
        coverage
    }

    fn add_tags(&mut self, history: &History, ticks: &[(&Task, EvidenceRecord)]) {
        let (criteria, results) = (self.criteria, self.results);
        let mut records = HashMap::<&str, Vec<&EvidenceRecord>>::new();
        for (_, record) in ticks {
            record.test_names().for_each(|name| records.entry(name).or_default().push(record));
        }
        let foreign = history.other_specs_tests.iter().map(|it| history.current_name(it, results));
        let foreign: HashSet<_> = foreign.collect();
        // A test that did not run reported no tag, but its record has one.
        let recorded = ticks.iter().flat_map(|(_, record)| &record.tests);
        let not_run = recorded.filter(|it| results.state_of(&it.test) == TestState::NotRun);
        let not_run: Vec<_> = not_run.map(|it| (it.test.as_str(), it.tag())).collect();

        for (name, tag) in results.tagged().chain(not_run.iter().map(|(name, tag)| (*name, tag))) {
            let is_ours = match &tag.feature {
                _ if records.contains_key(name) => true,
                Some(feature) => names_spec(feature, &self.spec.feature_name),
                None => !foreign.contains(name),
            };
            if !is_ours {
                continue;
            }
            let records = records.get(name).map_or(&[][..], Vec::as_slice);
            for (at, basis) in self.criteria_in(tag) {
                let criterion = &criteria.all[at];
                let wordings = records.iter().flat_map(|record| &record.criteria);
                let mut wordings =
                    wordings.map(|it| (it.id == criterion.id, it.digest == criterion.digest));
                let is_stale = wordings.clone().any(|(has_id, _)| has_id)
                    && !wordings.any(|(_, has_text)| has_text);
                self.add(at, name, basis, is_stale);
            }
            if results.state_of(name) == TestState::Passed {
                let whole = tag.requirements.iter().filter(|it| criteria.named(it).is_none());
                for at in whole.filter_map(|it| criteria.under(it).first()) {
                    self.whole[criteria.all[*at].requirement].insert(name.to_owned());
                }
            }
        }
    }

    fn criteria_in(&self, tag: &TestTag) -> Vec<(usize, LinkBasis)> {
        let named = tag.requirements.iter().filter_map(|it| self.criteria.named(it));
        let validated = tag.property.iter().flat_map(|it| self.criteria.validated_by(it));
        let validated = validated.map(|at| (at, LinkBasis::Property));
        named.map(|at| (at, LinkBasis::Tag)).chain(validated).collect()
    }

    fn add_ties(&mut self, record: &EvidenceRecord) {
        // A tag says what a test is about, so nothing is inferred beside it.
        let is_untagged = |name: &&str| {
            self.results.tag_of(name).is_none_or(|it| self.criteria_in(it).is_empty())
        };
        let untagged: Vec<_> = record.test_names().filter(is_untagged).collect();
        let all: Vec<_> = record.all_tests().collect();
        for CriterionRecord { id, digest, tie } in &record.criteria {
            let unchanged = self.criteria.unchanged(id, digest);
            let Some(at) = unchanged.or_else(|| self.criteria.named(id)) else { continue };
            let (basis, tests) = match tie {
                CriterionTie::None => continue,
                CriterionTie::Inferred => (LinkBasis::Inferred, untagged.clone()),
                CriterionTie::Review(tests) => (
                    LinkBasis::Review,
                    tests.iter().filter_map(|at| all.get(*at).copied()).collect(),
                ),
            };
            tests.into_iter().for_each(|name| self.add(at, name, basis, unchanged.is_none()));
        }
    }

    fn add(&mut self, criterion: usize, name: &str, basis: LinkBasis, stale: bool) {
        let state = self.results.state_of(name);
        let is_better = |known: &TestLink| (stale, basis) < (known.stale, known.basis);
        if state >= TestState::Passed && self.links[criterion].get(name).is_none_or(is_better) {
            let link = TestLink {
                test: name.to_owned(),
                basis,
                passes: state == TestState::Passed,
                stale,
            };
            self.links[criterion].insert(name.to_owned(), link);
        }
    }

    pub fn into_reports(self) -> Vec<RequirementReport> {
        let Self { spec, criteria, links, whole, .. } = self;
        let mut reports: Vec<_> = (spec.requirements.iter().zip(whole))
            .map(|(requirement, tests)| RequirementReport {
                id: requirement.id.clone(),
                tasks: Vec::new(),
                tests: tests.into_iter().collect(),
                criteria: Vec::new(),
            })
            .collect();
        for task in &spec.tasks {
            let cited = task.requirement_refs.iter().flat_map(|it| criteria.under(it));
            let cited: BTreeSet<_> = cited.map(|at| criteria.all[*at].requirement).collect();
            cited.into_iter().for_each(|at| reports[at].tasks.push(task.id.clone()));
        }
        for ((criterion, links), is_planned) in
            criteria.all.iter().zip(links).zip(criteria.planned())
        {
            let report = &mut reports[criterion.requirement];
            let passing = links.values().filter(|it| it.passes && !it.stale);
            report.tests.extend(passing.map(|it| it.test.clone()));
            let links = links.into_values().collect();
            report.criteria.push(CriterionReport::new(criterion.id, links, is_planned));
        }
        for report in &mut reports {
            report.tests.sort();
            report.tests.dedup();
        }
        reports
    }
}

impl CriterionReport {
    fn new(id: &str, mut links: Vec<TestLink>, is_planned: bool) -> Self {
        // A list that is cut short still shows what is wrong.
        links.sort_by_key(|it| (it.stale, it.passes, it.basis));
        let counted = || links.iter().filter(|it| !it.stale);
        let state = match counted().next() {
            Some(first) if first.passes => CriterionState::Passing,
            Some(_) => CriterionState::Failing,
            None if is_planned => CriterionState::Untested,
            None => CriterionState::Unplanned,
        };
        let tests = counted().map(|it| it.test.clone()).collect();
        Self { id: id.to_owned(), state, tests, stale: links.iter().any(|it| it.stale), links }
    }
}

/// Whether a tag's feature, such as `User Login`, is the spec called `auth/001-user-login`.
fn names_spec(feature: &str, spec: &str) -> bool {
    let letters = |name: &str| -> String {
        let own = name.rsplit('/').next().unwrap_or(name);
        let unnumbered = own.trim_start_matches(|c: char| !c.is_alphabetic());
        let own = if unnumbered.is_empty() { own } else { unnumbered };
        own.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    };
    letters(feature) == letters(spec)
}
