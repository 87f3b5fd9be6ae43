//! Maps between classes and their source files, for runners that know tests only by class.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::adapters::suites::inventory::own_files;
use crate::adapters::suites::read_text;

/// Fits Java, Kotlin, Groovy, Scala, C#, F#, Visual Basic and PHP.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u:\b)(?:[Cc]lass|[Mm]odule|object|record|type) +(?:\w+\.)*([\p{Lu}_]\w*)")
        .expect("a valid pattern")
});

static PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:\u{feff}|<\?php)?[ \t]*(?:package|[Nn]amespace) +([\w.\\]+)")
        .expect("a valid pattern")
});

/// The classes of a project, by their names without a package.
#[derive(Debug, Default)]
pub struct ClassIndex(HashMap<String, Vec<Declaration>>);

#[derive(Debug)]
struct Declaration {
    package: String,
    file: PathBuf,
}

impl ClassIndex {
    pub fn scan(dir: &Path, is_source: impl Fn(&Path) -> bool) -> Self {
        let mut index = Self::default();
        for file in own_files(dir).filter(|file| is_source(file)) {
            index.add(&file, &read_text(&file));
        }
        index
    }

    fn add(&mut self, file: &Path, source: &str) {
        let package =
            PACKAGE.captures(source).map(|it| it[1].replace('\\', ".")).unwrap_or_default();
        for name in names_in(file, source) {
            let declaration = Declaration { package: package.clone(), file: file.into() };
            self.0.entry(name).or_default().push(declaration);
        }
    }

    /// The file of a class such as `shop.CartTest`. Of several, the one closest to `near`.
    pub fn file_of(&self, class: &str, near: &Path) -> Option<PathBuf> {
        let (package, name) = class.rsplit_once('.').unwrap_or(("", class));
        let found = self.0.get(name)?.iter().max_by_key(|it| {
            let shared = it.file.iter().zip(near).take_while(|(a, b)| a == b).count();
            let is_named = it.file.file_stem().is_some_and(|stem| stem == name);
            (it.package == package, shared, is_named, Reverse(&it.file))
        })?;
        Some(found.file.clone())
    }
}

/// The names of the classes in a file, without their package.
pub fn declared_in(file: &Path) -> Vec<String> {
    names_in(file, &read_text(file))
}

fn names_in(file: &Path, source: &str) -> Vec<String> {
    let code = source.lines().filter(|line| !line.trim_start().starts_with(['/', '*', '\'']));
    let mut names: Vec<_> =
        code.flat_map(|line| DECLARATION.captures_iter(line)).map(|it| it[1].to_owned()).collect();
    // A class that is not named by convention is at least named like its file.
    let stem = file.file_stem().and_then(|stem| stem.to_str());
    names.extend(stem.filter(|it| source.contains(&format!("class {it}"))).map(str::to_owned));
    names.sort();
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_is_found_by_its_package_and_then_by_its_module() {
        let mut index = ClassIndex::default();
        for (file, source) in [
            ("a/CartTest.java", "package shop;\nclass CartTest {}"),
            ("b/CartTest.java", "package shop;\nclass CartTest {}"),
            ("b/old/CartTest.java", "package shop.old;\npublic final class CartTest {}"),
            ("a/Notes.kt", "package shop\n// The class TaxTest is elsewhere.\nobject Prices"),
            ("t/UnitTest1.cs", "\u{feff}namespace Shop;\n[TestClass] public class TaxTest {}"),
            ("t/Tests.fs", "module Shop.Rules"),
            ("t/x/TaxTest.php", "<?php namespace Shop\\X;\nfinal class TaxTest {}"),
            ("t/lower_test.php", "<?php\nclass lower_test {}"),
        ] {
            index.add(Path::new(file), source);
        }
        for (class, near, expected) in [
            ("shop.CartTest", "a/target", Some("a/CartTest.java")),
            ("shop.CartTest", "b/target", Some("b/CartTest.java")),
            ("shop.old.CartTest", "a/target", Some("b/old/CartTest.java")),
            ("shop.Prices", "", Some("a/Notes.kt")),
            ("Shop.TaxTest", "a", Some("t/UnitTest1.cs")),
            ("Shop.X.TaxTest", "", Some("t/x/TaxTest.php")),
            ("Shop.Rules", "", Some("t/Tests.fs")),
            ("lower_test", "", Some("t/lower_test.php")),
            ("shop.Generated", "", None),
        ] {
            assert_eq!(
                index.file_of(class, Path::new(near)),
                expected.map(PathBuf::from),
                "{class}"
            );
        }
    }
}
