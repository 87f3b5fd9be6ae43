//! Chooses the code to break when it is the tests that say which: the functions that they call.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::mutants::Mutant;
use super::targets::{Mutants, SEED, TestText, product_nodes, words};
use crate::domain::syntax::{Function, Language, Source, stem};
use crate::domain::test_source::ProjectFile;

/// In how many files the code that tests call is looked for.
const MAX_SEARCHED_FILES: usize = 50;

impl Mutants {
    /// The functions among the `product`'s files that the tests call.
    pub fn of_called_code(product: &[&ProjectFile], tests: &TestText) -> Self {
        let named = words(&tests.tests);
        let in_files = tests.words_in_files();
        let is_near = |file: &ProjectFile| {
            words(stem(&file.path)).is_subset(&in_files)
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
        Self { aimed, guessed, is_whole_product: true, ..Self::default() }
    }
}
