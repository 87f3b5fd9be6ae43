//! Narrows a run to some tests by their own names, which every runner can match in some way.

use crate::domain::suite::TestId;
use crate::domain::test_source::family_of;

/// A longer list could outgrow a command line.
const MAX_NAMES: usize = 100;

/// Names without files, scopes and cases. They may match more tests than were asked for.
#[derive(Debug, PartialEq, Eq)]
pub struct NameFilter(Vec<String>);

impl NameFilter {
    /// `None` if all of `suite`'s tests are to run.
    pub fn of(tests: &[TestId], suite: &str) -> Option<Self> {
        let own = tests.iter().filter(|test| test.suite == suite);
        let mut names: Vec<_> = own.map(|test| own_name(&test.name).to_owned()).collect();
        names.sort();
        names.dedup();
        let is_usable = |name: &String| !name.is_empty() && !name.starts_with('-');
        ((1..=MAX_NAMES).contains(&names.len()) && names.iter().all(is_usable))
            .then_some(Self(names))
    }

    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// A regular expression that Go and JavaScript read alike.
    pub fn pattern(&self) -> String {
        let literal = |name: &String| -> String {
            let escaped = |c| r"\^$.|?*+()[]{}".contains(c).then_some('\\').into_iter().chain([c]);
            name.chars().flat_map(escaped).collect()
        };
        self.0.iter().map(literal).collect::<Vec<_>>().join("|")
    }
}

fn own_name(reported: &str) -> &str {
    let name = family_of(reported.split(" #").next().unwrap_or(reported));
    let last = name.rsplit(" > ").flat_map(|part| part.rsplit("::")).next().unwrap_or(name);
    last.trim_end_matches("(doc)").trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tests_own_name_is_matched() {
        let names = ["TestA::test_a[x::1]", "cart > adds (1.5) #2", "TestB/low", "m::add (doc)"];
        let tests = names.map(|name| TestId::new("s", None, name));
        assert_eq!(
            NameFilter::of(&tests, "s").unwrap().pattern(),
            r"TestB|add|adds \(1\.5\)|test_a"
        );
        assert_eq!(NameFilter::of(&tests, "other"), None);
    }
}
