//! Matches old tests and assertions with new ones across renames, moves and rewrites.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::path::Path;

use super::{ParsedTest, TestEdits};
use crate::domain::test_source::{Assertion, Strictness};

/// How similar two bodies must be, from 0 to 1, for one to count as the other renamed and edited.
const MIN_SIMILARITY: f64 = 0.7;
/// Past this many pairs of tests, none are compared for similarity.
const MAX_COMPARISONS: usize = 10_000;
/// How many tests of one name an old test is compared with.
const MAX_NAMESAKES: usize = 100;

/// For each old test, the index of its new version.
pub fn match_tests<'t>(old: &'t [ParsedTest<'t>], new: &'t [ParsedTest<'t>]) -> Vec<Option<usize>> {
    let mut found = vec![None; old.len()];
    let mut is_taken = vec![false; new.len()];
    let mut matches = Matches { old, new, found: &mut found, is_taken: &mut is_taken };
    matches.add(|it| (it.path, &it.source.scope, &it.source.name), |_, _| true);
    matches.add(|it| &it.source.body, |_, _| true);
    matches.add(|it| (it.path, &it.source.name), |_, _| true);
    matches.add(|it| &it.source.name, |old, new| similarity(old, new) > 0.5);
    let unmatched_old: Vec<_> = (0..old.len()).filter(|&index| found[index].is_none()).collect();
    let unmatched_new: Vec<_> = (0..new.len()).filter(|&index| !is_taken[index]).collect();
    if unmatched_old.len() * unmatched_new.len() > MAX_COMPARISONS {
        return found;
    }
    let pairs =
        unmatched_old.iter().flat_map(|&from| unmatched_new.iter().map(move |&to| (from, to)));
    let mut pairs: Vec<_> =
        pairs.map(|(from, to)| (similarity_with_name(&old[from], &new[to]), from, to)).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, from, to) in pairs.into_iter().take_while(|pair| pair.0 >= MIN_SIMILARITY) {
        if found[from].is_none() && !is_taken[to] {
            (found[from], is_taken[to]) = (Some(to), true);
        }
    }
    found
}

struct Matches<'m, 't> {
    old: &'t [ParsedTest<'t>],
    new: &'t [ParsedTest<'t>],
    found: &'m mut [Option<usize>],
    is_taken: &'m mut [bool],
}

impl<'t> Matches<'_, 't> {
    /// Pairs unmatched tests that have the same `key` and that `fit`, in order.
    fn add<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&'t ParsedTest<'t>) -> K,
        fit: impl Fn(&ParsedTest, &ParsedTest) -> bool,
    ) {
        let mut free = HashMap::<K, VecDeque<usize>>::new();
        for (index, test) in self.new.iter().enumerate().filter(|(at, _)| !self.is_taken[*at]) {
            free.entry(key(test)).or_default().push_back(index);
        }
        for (test, slot) in self.old.iter().zip(&mut *self.found).filter(|(_, it)| it.is_none()) {
            let Some(free) = free.get_mut(&key(test)) else { continue };
            let at = free.iter().take(MAX_NAMESAKES).position(|&it| fit(test, &self.new[it]));
            *slot = at.and_then(|at| free.remove(at));
            slot.iter().for_each(|&index| self.is_taken[index] = true);
        }
    }
}

fn similarity(old: &ParsedTest, new: &ParsedTest) -> f64 {
    strsim::sorensen_dice(&old.source.body, &new.source.body)
}

/// Within one file, a similar name makes up for a body that has changed more.
fn similarity_with_name(old: &ParsedTest, new: &ParsedTest) -> f64 {
    let of_bodies = similarity(old, new);
    let of_names = strsim::sorensen_dice(&old.source.name, &new.source.name);
    if old.path == new.path { of_bodies.max(of_bodies.midpoint(of_names)) } else { of_bodies }
}

/// An assertion that is gone, with no equally strong replacement.
pub struct WeakenedAssertion<'e> {
    pub path: &'e Path,
    pub line: usize,
    /// The new version of its test; `None` for a helper.
    pub test: Option<&'e ParsedTest<'e>>,
    /// Whether its test says the same things in the words of another kind of assertion.
    pub is_reworded: bool,
}

/// An assertion survives if it reappears anywhere, or if its test gained one at least as strong.
pub fn weakened_assertions<'e>(edits: &'e TestEdits) -> Vec<WeakenedAssertion<'e>> {
    let mut groups = Vec::new();
    for (old, new) in edits.old_and_new() {
        if let Some(new) = new {
            let (before, after) =
                (old.assertions.iter().collect(), new.assertions.iter().collect());
            groups.push((old.path, Some(new), differences(before, after)));
        }
    }
    for (diff, _) in edits.touched.iter().filter(|(diff, _)| diff.after.is_some()) {
        let own = |helpers: &'e [(&Path, Assertion)]| {
            helpers.iter().filter(|(path, _)| *path == diff.path).map(|(_, it)| it).collect()
        };
        groups.push((
            &diff.path,
            None,
            differences(own(&edits.old.helpers), own(&edits.new.helpers)),
        ));
    }

    let mut elsewhere = HashMap::<&str, usize>::new();
    let gained = groups.iter().flat_map(|(.., (_, gained))| gained.iter().copied());
    for assertion in gained.chain(edits.added().flat_map(|test| &test.assertions)) {
        *elsewhere.entry(&assertion.text).or_default() += 1;
    }
    let mut found = Vec::new();
    for (old, new) in edits.old_and_new().filter(|(old, _)| old.assertions.is_empty()) {
        if old.source.has_assertion && new.is_some_and(|new| !new.source.has_assertion) {
            let (path, line) = (old.path, old.source.line);
            found.push(WeakenedAssertion { path, line, test: new, is_reworded: false });
        }
    }
    for (path, test, (mut lost, gained)) in groups.iter().cloned() {
        lost.retain(|assertion| {
            // One helper can replace the same assertion in many tests.
            let is_in_helper = edits.new.helpers.iter().any(|(_, it)| it.text == assertion.text);
            let spare = elsewhere.get_mut(assertion.text.as_str()).filter(|count| **count > 0);
            !is_in_helper && spare.map(|count| *count -= 1).is_none()
        });
        let strengths = |list: &[&Assertion]| {
            let exact = list.iter().filter(|it| it.strictness == Strictness::Exact).count();
            (exact, list.iter().filter(|it| it.strictness != Strictness::Circular).count())
        };
        let ((lost_exact, lost_all), (gained_exact, gained_all)) =
            (strengths(&lost), strengths(&gained));
        if let Some(first) =
            lost.first().filter(|_| lost_exact > gained_exact || lost_all > gained_all)
        {
            let is_reworded = edits.old_and_new().any(|(old, new)| {
                new.zip(test)
                    .is_some_and(|(new, test)| std::ptr::eq(new, test) && rewords(old, new, &lost))
            });
            found.push(WeakenedAssertion { path, line: first.line, test, is_reworded });
        }
    }
    found
}

/// Whether `new` has every operand of `old`, and other words in place of the `lost` assertions.
fn rewords(old: &ParsedTest, new: &ParsedTest, lost: &[&Assertion]) -> bool {
    let is_assertion_word = |word: &str| {
        let is_matcher =
            word.strip_prefix("to").is_some_and(|it| it.starts_with(char::is_uppercase));
        let marks = ["assert", "expect", "require", "equal", "_eq", "error", "fatal"];
        is_matcher
            || matches!(word, "t" | "abs")
            || marks.iter().any(|mark| word.to_lowercase().contains(mark))
    };
    let (before, after) = (old.words(), new.words());
    // With a tolerance, a fraction is written with fewer digits, or as none if it is a tolerance.
    let fraction = |word: &str| word.parse::<f64>().ok().filter(|_| word.contains('.'));
    let is_rounded = |word: &str| {
        let mut kept = after.words().filter_map(fraction).chain([0.0]);
        fraction(word).is_some_and(|old| kept.any(|new| (old - new).abs() <= 0.01))
    };
    // An assertion that is lost although its text is still there has been disabled.
    let is_disabled = |assertion: &&Assertion| new.source.body.contains(&assertion.text);
    before.beyond(&after).all(|word| is_assertion_word(word) || is_rounded(word))
        && after.beyond(&before).next().is_some()
        && !lost.iter().any(is_disabled)
}

/// The assertions that only `before` has, and those that only `after` has.
fn differences<'e>(
    mut before: Vec<&'e Assertion>,
    mut after: Vec<&'e Assertion>,
) -> (Vec<&'e Assertion>, Vec<&'e Assertion>) {
    before.retain(|old| {
        after.iter().position(|new| new.text == old.text).map(|index| after.remove(index)).is_none()
    });
    (before, after)
}
