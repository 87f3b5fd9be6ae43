//! Follows tests and assertions through renames, moves and rewrites.

use std::collections::HashMap;
use std::path::Path;

use super::{TestEdits, Written};
use crate::domain::test_source::{Assertion, Strength};

/// How alike two bodies must be, from 0 to 1, for one to count as the other renamed and edited.
const MIN_LIKENESS: f64 = 0.7;
/// Past this many pairs of tests, none are compared for likeness.
const MAX_COMPARISONS: usize = 10_000;

/// For each old test, the index of the new test that it became.
pub fn successors(old: &[Written], new: &[Written]) -> Vec<Option<usize>> {
    let mut found = vec![None; old.len()];
    let mut is_taken = vec![false; new.len()];
    let rules: [fn(&Written, &Written) -> bool; 3] = [
        |old, new| old.is_named_as(new),
        |old, new| old.source.body == new.source.body,
        |old, new| {
            old.source.name == new.source.name && (old.path == new.path || likeness(old, new) > 0.5)
        },
    ];
    for rule in rules {
        for (test, slot) in old.iter().zip(&mut found).filter(|(_, slot)| slot.is_none()) {
            *slot = (0..new.len()).find(|&index| !is_taken[index] && rule(test, &new[index]));
            slot.iter().for_each(|&index| is_taken[index] = true);
        }
    }
    let left: Vec<_> = (0..old.len()).filter(|&index| found[index].is_none()).collect();
    let fresh: Vec<_> = (0..new.len()).filter(|&index| !is_taken[index]).collect();
    if left.len() * fresh.len() > MAX_COMPARISONS {
        return found;
    }
    let pairs = left.iter().flat_map(|&from| fresh.iter().map(move |&to| (from, to)));
    let mut pairs: Vec<_> =
        pairs.map(|(from, to)| (likeness(&old[from], &new[to]), from, to)).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, from, to) in pairs.into_iter().take_while(|pair| pair.0 >= MIN_LIKENESS) {
        if found[from].is_none() && !is_taken[to] {
            (found[from], is_taken[to]) = (Some(to), true);
        }
    }
    found
}

fn likeness(old: &Written, new: &Written) -> f64 {
    strsim::sorensen_dice(&old.source.body, &new.source.body)
}

/// An assertion that is gone, with none as strong in its place.
pub struct Weakening<'e> {
    pub path: &'e Path,
    pub line: usize,
    /// What its test became; `None` for a helper.
    pub test: Option<&'e Written<'e>>,
}

/// An assertion survives if it reappears anywhere, or if its test gained one at least as strong.
pub fn weakenings<'e>(edits: &'e TestEdits) -> Vec<Weakening<'e>> {
    let mut groups = Vec::new();
    for (old, new) in edits.fates() {
        if let Some(new) = new {
            let (was, is) = (old.assertions.iter().collect(), new.assertions.iter().collect());
            groups.push((old.path, Some(new), differences(was, is)));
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
    for (old, new) in edits.fates().filter(|(old, _)| old.assertions.is_empty()) {
        if old.source.has_assertion && new.is_some_and(|new| !new.source.has_assertion) {
            found.push(Weakening { path: old.path, line: old.source.line, test: new });
        }
    }
    for (path, test, (mut lost, gained)) in groups.iter().cloned() {
        lost.retain(|assertion| {
            // One helper can stand for the same assertion in many tests.
            let is_in_helper = edits.new.helpers.iter().any(|(_, it)| it.text == assertion.text);
            let spare = elsewhere.get_mut(assertion.text.as_str()).filter(|count| **count > 0);
            !is_in_helper && spare.map(|count| *count -= 1).is_none()
        });
        let strengths = |list: &[&Assertion]| {
            let exact = list.iter().filter(|it| it.strength == Strength::Exact).count();
            (exact, list.len())
        };
        let ((lost_exact, lost_all), (gained_exact, gained_all)) =
            (strengths(&lost), strengths(&gained));
        if let Some(first) =
            lost.first().filter(|_| lost_exact > gained_exact || lost_all > gained_all)
        {
            found.push(Weakening { path, line: first.line, test });
        }
    }
    found
}

/// The assertions that only `was` has, and those that only `is` has.
fn differences<'e>(
    mut was: Vec<&'e Assertion>,
    mut is: Vec<&'e Assertion>,
) -> (Vec<&'e Assertion>, Vec<&'e Assertion>) {
    was.retain(|old| {
        is.iter().position(|new| new.text == old.text).map(|index| is.remove(index)).is_none()
    });
    (was, is)
}
