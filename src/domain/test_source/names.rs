//! Finds a test's source by the name under which a runner reports it.

use std::collections::HashMap;

use super::SourceTest;
use crate::domain::syntax::is_word_char;

/// What comes between a test's name and that of one of its cases.
const CASE_MARKS: [&str; 3] = ["/", "::case_", " > "];

/// Spares [`find`] most of a long list of tests.
#[derive(Debug, Default)]
pub struct TestIndex {
    by_name: HashMap<String, Vec<usize>>,
    templates: Vec<usize>,
}

impl TestIndex {
    pub fn of<'a>(tests: impl IntoIterator<Item = &'a SourceTest>) -> Self {
        let mut index = Self::default();
        tests.into_iter().enumerate().for_each(|(position, test)| index.add(position, test));
        index
    }

    pub fn add(&mut self, position: usize, test: &SourceTest) {
        self.by_name.entry(test.name.clone()).or_default().push(position);
        self.templates.extend(test.name.split(' ').any(is_placeholder).then_some(position));
    }

    /// The positions of the tests that may be reported as `reported`, in order.
    pub fn candidates(&self, reported: &str) -> Vec<usize> {
        let parents = CASE_MARKS.iter().flat_map(|mark| reported.match_indices(mark));
        let heads = parents.map(|(at, _)| &reported[..at]).chain([reported, family_of(reported)]);
        let names = heads.flat_map(|head| {
            let starts = head.char_indices().map(|(at, _)| head.split_at(at));
            starts.filter(|(before, _)| !before.ends_with(is_word_char)).map(|(_, name)| name)
        });
        let named = names.filter_map(|name| self.by_name.get(name)).flatten();
        let mut positions: Vec<_> = named.chain(&self.templates).copied().collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    /// As [`find`], among the `tests` that this is the index of.
    pub fn find<'a>(&self, tests: &'a [SourceTest], reported: &str) -> Option<&'a SourceTest> {
        find(self.candidates(reported).into_iter().filter_map(|at| tests.get(at)), reported)
    }
}

/// The test that a runner reports as `reported`, which may name its scope and one of its cases.
pub fn find<'a>(
    tests: impl IntoIterator<Item = &'a SourceTest>,
    reported: &str,
) -> Option<&'a SourceTest> {
    let family = family_of(reported);
    let fit = |test: &SourceTest| {
        let is_named = [reported, family].iter().any(|name| ends_with_name(name, &test.name));
        let is_parent = CASE_MARKS.iter().any(|mark| {
            reported.match_indices(mark).any(|(at, _)| ends_with_name(&reported[..at], &test.name))
        });
        let scopes = test.scope.iter().filter(|scope| reported.contains(scope.as_str())).count();
        let in_scope = scopes == test.scope.len();
        (is_named || is_parent || fills_template(reported, &test.name)).then_some((
            in_scope,
            is_named,
            test.name.len(),
            scopes,
        ))
    };
    tests
        .into_iter()
        .filter_map(|test| Some((fit(test)?, test)))
        .max_by_key(|(fit, _)| *fit)
        .map(|t| t.1)
}

/// A reported name without its parameters: `adds` for `adds[1-2]`.
pub fn family_of(reported: &str) -> &str {
    let cut = if reported.ends_with(']') {
        reported.find('[')
    } else if reported.starts_with("Test") || reported.starts_with("Fuzz") {
        reported.find('/')
    } else {
        ["::case_", " (line ", " (with seed="].iter().find_map(|mark| reported.find(mark))
    };
    cut.filter(|at| *at > 0).map_or(reported, |at| &reported[..at])
}

fn ends_with_name(reported: &str, name: &str) -> bool {
    !name.is_empty()
        && reported.strip_suffix(name).is_some_and(|rest| !rest.ends_with(is_word_char))
}

/// Whether `reported` can come from a title with placeholders, as in `adds %i and ${b}`.
fn fills_template(reported: &str, title: &str) -> bool {
    let mut rest = reported;
    title.split(' ').any(is_placeholder)
        && title
            .split(' ')
            .filter(|word| !is_placeholder(word))
            .all(|word| rest.split_once(word).map(|(_, after)| rest = after).is_some())
}

fn is_placeholder(word: &str) -> bool {
    word.contains(['%', '$', '}'])
}
