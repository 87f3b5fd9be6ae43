//! Chooses the parts of a task's change to break, and the order.

use std::collections::HashSet;
use std::path::Path;

use super::Survivor;
use super::mutants::{Mutant, MutantFault};
use crate::domain::change::{ChangeKind, FileDiff};
use crate::domain::syntax::{Function, Language, Node, Source, is_word_char};
use crate::domain::test_source::{ProjectFile, inline_test_spans, with_inline_tests_of};

/// The same task gets the same order every time.
pub(super) const SEED: u64 = 1;

/// The mutants of one task, in the order in which they are tried.
#[derive(Debug, Default)]
pub struct Mutants {
    pub(super) aimed: Vec<Mutant>,
    /// In code that the tests may or may not be about. They are tried only until one is caught,
    /// and their survival is not held against the tests.
    pub(super) guessed: Vec<Mutant>,
    /// Whether the guesses are all that the tests could be about, so that one should be caught.
    pub(super) is_whole_product: bool,
    /// Whether they include any of a function that the task changed.
    pub has_changed_function: bool,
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

impl<'a> TestText<'a> {
    pub(super) fn words_in_files(&self) -> HashSet<&'a str> {
        self.files.iter().flat_map(|(_, text)| words(text)).collect()
    }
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
        let in_files = tests.words_in_files();
        let (mut guessed, mut needs_new_code) = (Vec::new(), false);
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
                let is_named = in_files.contains(function.name());
                bodies.extend(
                    mutant.map(|it| (!named.contains(function.name()), Mutant { is_named, ..it })),
                );
            }
            for node in product_nodes(&new).filter(is_new) {
                match Function::around(node).next() {
                    Some(_) => flips.extend(Mutant::of_flip(&file, node)),
                    None => guessed.extend(Mutant::of_literal(&file, node)),
                }
            }
            let known = definitions(&old);
            needs_new_code |= definitions(&new).difference(&known).any(|it| named.contains(it));
            let names = |source| {
                product_nodes(source).filter(|it| it.is_name()).map(|it| it.text().to_owned())
            };
            old_names.extend(names(&old));
            new_names.extend(names(&new));
        }
        let (file, line) = first_change?;
        let change = "the task's whole change was taken away".to_owned();
        let description = Survivor { file: file.clone(), line, change };
        let revert =
            Mutant { description, fault: revert(changed), is_named: false, fallback: None };
        // Such tests would not compile on the old code, in a language that is compiled.
        let revert = Some(revert).filter(|_| !needs_new_code);
        let has_changed_function = !bodies.is_empty();

        let mut order = fastrand::Rng::with_seed(SEED);
        order.shuffle(&mut bodies);
        order.shuffle(&mut flips);
        bodies.sort_by_key(|(is_unnamed, _)| *is_unnamed);
        let bodies = bodies.into_iter().map(|(_, mutant)| mutant);
        let aimed = revert.into_iter().chain(bodies).chain(flips).collect();
        new_names.retain(|name| !old_names.contains(name));
        Some(Self { aimed, guessed, new_names, has_changed_function, is_whole_product: false })
    }

    /// Adds those of `others` that are not among these.
    pub fn and(mut self, others: Self) -> Self {
        let known: HashSet<_> = self.aimed.iter().map(|it| it.description.to_string()).collect();
        let is_new = |mutant: &Mutant| !known.contains(&mutant.description.to_string());
        self.aimed.extend(others.aimed.into_iter().filter(is_new));
        self.guessed.extend(others.guessed.into_iter().filter(is_new));
        self
    }
}

pub(super) fn words(text: &str) -> HashSet<&str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty()).collect()
}

/// The nodes outside a file's inline tests.
pub(super) fn product_nodes<'s>(source: &'s Source) -> impl Iterator<Item = Node<'s>> {
    let tests = inline_test_spans(source);
    source.nodes().filter(move |node| !tests.iter().any(|span| span.contains(&node.start())))
}

/// The names of a file's functions, and of what it declares at its top level.
fn definitions<'s>(source: &'s Source) -> HashSet<&'s str> {
    let declared = product_nodes(source).filter_map(|node| match Function::of(node) {
        Some(function) => function.name,
        None if Function::around(node).next().is_some()
            || node.ancestors().any(Node::is_import) =>
        {
            None
        }
        None if node.kind() == "assignment" => node.field("left"),
        None => node.field("name").filter(|_| node.field("body").or(node.field("value")).is_some()),
    });
    declared.map(Node::text).collect()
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
