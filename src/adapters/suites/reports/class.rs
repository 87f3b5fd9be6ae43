//! The names of tests that are methods of a class.

use super::NAME_SEPARATOR;

/// A class as a report names it: `shop.CartTest$Empty` on the JVM, `Shop.CartTests+Empty` in .NET.
pub struct TestClass<'a> {
    full: &'a str,
    /// The class that its file declares, with its package, and without any parameters.
    pub outermost: &'a str,
}

impl<'a> TestClass<'a> {
    pub fn new(full: &'a str) -> Self {
        Self { full, outermost: full.split(['$', '+', '(', '<', '`']).next().unwrap_or(full) }
    }

    /// The name of a test, as in `CartTest > Empty > costsNothing`. The package is left out where
    /// the test's file tells it from others.
    pub fn name_of(&self, method: &str, has_file: bool) -> String {
        let package_end = self.outermost.rfind('.').filter(|_| has_file).map_or(0, |at| at + 1);
        let parts = self.full[package_end..].split(['$', '+']).chain([method]);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(NAME_SEPARATOR)
    }
}
