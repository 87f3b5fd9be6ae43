//! Chooses the code to break, and the order.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Survivor;
use super::mutants::{Mutant, MutantFault};
use crate::domain::change::{ChangeKind, FileDiff};
use crate::domain::syntax::{Function, Language, Node, Source, is_word_char};
use crate::domain::test_source::{ProjectFile, inline_test_spans, with_inline_tests_of};

/// The same task gets the same order every time.
const SEED: u64 = 1;
/// In how many files the code that tests call is looked for.
const MAX_SEARCHED_FILES: usize = 50;

/// The mutants of one task, in the order in which they are tried.
#[derive(Debug, Default)]
pub struct Mutants {
    pub(super) aimed: Vec<Mutant>,
    /// In functions that the tests do not name, and may yet reach. They are tried only until one
    /// is caught, since the tests never claimed them.
    pub(super) guessed: Vec<Mutant>,
    /// The names that the task's code has gained.
    pub(super) new_names: HashSet<String>,
}

/// The code of a task's tests.
pub struct TestText<'a> {
    /// The tests that it added or changed.
    pub tests: String,
    /// Their whole files.
    pub files: Vec<(&'a Path, &'a str)>,
}

pub fn can_be_mutated(path: &Path) -> bool {
    !matches!(Language::of(path), Language::Shell | Language::Other)
}

impl Mutants {
    /// First the change is taken away, then each changed function is emptied, and then the
    /// operators on changed lines are flipped. `None` if no code in such a language changed.
    pub fn of_change(changed: &[&FileDiff], tests: &TestText) -> Option<Self> {
        let named = words(&tests.tests);
        let (mut bodies, mut flips, mut first_change) = (Vec::new(), Vec::new(), None);
        let (mut new_names, mut old_names) = (HashSet::new(), HashSet::new());
        for diff in changed.iter().filter(|diff| can_be_mutated(&diff.path)) {
            let file = ProjectFile {
                path: diff.path.clone(),
                text: diff.after.clone().unwrap_or_default(),
            };
            let old = Source::new(&diff.path, diff.before.as_deref().unwrap_or_default());
            let new = Source::new(&diff.path, &file.text);
            if product_code(&old) == product_code(&new) {
                continue;
            }
            let lines: Vec<_> = diff.added_lines().into_iter().map(|(line, _)| line).collect();
            first_change.get_or_insert((&diff.path, lines.first().copied().unwrap_or(1)));
            let is_new = |node: &Node| lines.binary_search(&node.line()).is_ok();
            for function in changed_functions(&old, &new, &file, is_new) {
                let mutant = Mutant::of_body(&file, function);
                bodies.extend(mutant.map(|it| (!named.contains(function.name()), it)));
            }
            let nodes = product_nodes(&new)
                .filter(|it| is_new(it) && Function::around(*it).next().is_some());
            flips.extend(nodes.filter_map(|node| Mutant::of_flip(&file, node)));
            let names = |source| {
                product_nodes(source).filter(|it| it.is_name()).map(|it| it.text().to_owned())
            };
            old_names.extend(names(&old));
            new_names.extend(names(&new));
        }
        let (file, line) = first_change?;
        let change = "the task's whole change was taken away".to_owned();
        let description = Survivor { file: file.clone(), line, change };
        let revert = Mutant { description, fault: revert(changed), fallback: None };

        let mut order = fastrand::Rng::with_seed(SEED);
        order.shuffle(&mut bodies);
        order.shuffle(&mut flips);
        bodies.sort_by_key(|(is_unnamed, _)| *is_unnamed);
        let bodies = bodies.into_iter().map(|(_, mutant)| mutant);
        let aimed = [revert].into_iter().chain(bodies).chain(flips).collect();
        new_names.retain(|name| !old_names.contains(name));
        Some(Self { aimed, guessed: Vec::new(), new_names })
    }

    /// The functions among the `product`'s files that the tests call.
    pub fn of_called_code(product: &[&ProjectFile], tests: &TestText) -> Self {
        let named = words(&tests.tests);
        let in_files: HashSet<_> = tests.files.iter().flat_map(|(_, text)| words(text)).collect();
        let is_near = |file: &ProjectFile| {
            let stem = file.path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
            words(stem).is_subset(&in_files)
                || tests.files.iter().any(|(path, _)| *path == file.path)
        };
        let shared_words = |text: &str| words(text).intersection(&named).count();
        let speaks_alike = |file: &&ProjectFile| {
            tests.files.iter().any(|(path, _)| Language::of(path) == Language::of(&file.path))
        };
        let mut files: Vec<_> = product.iter().copied().filter(speaks_alike).collect();
        files.sort_by_cached_key(|file| Reverse((is_near(file), shared_words(&file.text))));
        files.truncate(MAX_SEARCHED_FILES);

        let sources: Vec<_> = files.iter().map(|it| Source::new(&it.path, &it.text)).collect();
        let functions = files.iter().zip(&sources).flat_map(|(file, source)| {
            product_nodes(source).filter_map(Function::of).map(move |function| (*file, function))
        });
        let functions: Vec<_> = functions.collect();
        let mut namesakes = HashMap::<&str, usize>::new();
        functions.iter().for_each(|(_, it)| *namesakes.entry(it.name()).or_default() += 1);

        let (mut aimed, mut flips, mut guessed) = (Vec::new(), Vec::new(), Vec::new());
        for (file, function) in functions {
            let (name, mutant) = (function.name(), Mutant::of_body(file, function));
            let is_called =
                [format!("{name}("), format!("<{name}")].iter().any(|it| tests.tests.contains(it));
            if named.contains(name) && is_called && (namesakes[name] == 1 || is_near(file)) {
                aimed.extend(mutant);
                flips
                    .extend(function.body.descendants().filter_map(|it| Mutant::of_flip(file, it)));
            } else {
                // A route's path is in its decorator, or in the call that is given the handler.
                let around =
                    function.node.parent().filter(|it| !it.is_block()).unwrap_or(function.node);
                let nearness = (named.contains(name), shared_words(around.text()));
                guessed.extend(mutant.map(|it| (Reverse(nearness), it)));
            }
        }
        fastrand::Rng::with_seed(SEED).shuffle(&mut flips);
        aimed.extend(flips);
        guessed.sort_by_key(|(nearness, _)| *nearness);
        let guessed = guessed.into_iter().map(|(_, mutant)| mutant).collect();
        Self { aimed, guessed, new_names: HashSet::new() }
    }
}

pub(super) fn words(text: &str) -> HashSet<&str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty()).collect()
}

/// The nodes outside a file's inline tests.
fn product_nodes<'s>(source: &'s Source) -> impl Iterator<Item = Node<'s>> {
    let tests = inline_test_spans(source);
    source.nodes().filter(move |node| !tests.iter().any(|span| span.contains(&node.start())))
}

/// A file's code without its inline tests, its comments and its docstrings.
fn product_code(source: &Source) -> String {
    let mut left_out = inline_test_spans(source);
    left_out.extend(source.nodes().filter(|it| it.is_docstring()).map(Node::span));
    left_out.sort_by_key(|span| span.start);
    let (mut code, mut at) = (String::new(), 0);
    for span in left_out {
        code += &source.normalised(at..span.start.max(at));
        at = at.max(span.end);
    }
    code + &source.normalised(at..source.text.len())
}

/// The functions that read differently, without those that only hold one that does.
fn changed_functions<'s>(
    old: &Source,
    new: &'s Source,
    file: &ProjectFile,
    is_new: impl Fn(&Node) -> bool,
) -> Vec<Function<'s>> {
    let code = |source: &Source, function: &Function| {
        let start = function.first_statement().unwrap_or(function.body).start();
        source.normalised(function.node.start()..function.body.start())
            + &source.normalised(start..function.body.end())
    };
    let known: HashSet<_> = old.functions().map(|function| code(old, &function)).collect();
    let functions = product_nodes(new).filter_map(Function::of);
    let changed = functions
        .filter(|it| !known.contains(&code(new, it)) && Mutant::of_body(file, *it).is_some());
    let changed: Vec<_> = changed.collect();
    let has_own_change = |(index, outer): &(usize, &Function)| {
        let inner = changed[index + 1..].iter().take_while(|it| it.node.start() < outer.node.end());
        let inner: Vec<_> = inner.map(|it| it.node.span()).collect();
        let is_own = |node: &Node| !inner.iter().any(|span| span.contains(&node.start()));
        inner.is_empty()
            || outer.node.descendants().filter(is_own).any(|it| it.is_name() && is_new(&it))
    };
    changed.iter().enumerate().filter(has_own_change).map(|(_, function)| *function).collect()
}

fn revert(changed: &[&FileDiff]) -> MutantFault {
    let old_version = |diff: &&FileDiff| {
        let content = match (&diff.before, &diff.after) {
            (Some(before), Some(after)) => {
                Some(with_inline_tests_of(&diff.path, before, after).into())
            }
            (Some(before), None) => Some(before.clone()),
            (None, _) if diff.kind == ChangeKind::Added => None,
            // It is binary, or too large to have been read.
            (None, _) => return None,
        };
        Some((diff.path.clone(), content))
    };
    MutantFault::Revert(changed.iter().filter_map(old_version).collect())
}
