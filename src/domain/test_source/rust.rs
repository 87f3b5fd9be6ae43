//! Finds Rust tests, and the inline modules that hold them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::scan::Scanned;
use super::{Language, TestGroup, TestLocation};

static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(?:pub(?:\([a-z ]+\))?\s+)?(?:async\s+)?(fn|mod)\s+(\w+)")
        .expect("a valid pattern")
});

/// A function or a module, with its attributes.
struct RustItem<'a> {
    is_module: bool,
    name: Range<usize>,
    span: Range<usize>,
    attributes: Vec<&'a str>,
}

impl RustItem<'_> {
    fn is_test(&self) -> bool {
        let marks_test = |attribute: &&str| {
            let path = attribute.split('(').next().unwrap_or_default().trim();
            path.ends_with("test") || matches!(path, "test_case" | "quickcheck")
        };
        !self.is_module && self.attributes.iter().any(marks_test)
    }

    fn is_test_module(&self) -> bool {
        let is_for_tests = |attribute: &&str| {
            ["cfg(test)", "cfg(all(test,"].iter().any(|cfg| attribute.starts_with(cfg))
        };
        self.is_module && self.attributes.iter().any(is_for_tests)
    }
}

fn items<'a>(source: &'a Scanned) -> impl Iterator<Item = RustItem<'a>> {
    ITEM.captures_iter(&source.code).filter_map(|found| {
        let (mut start, name) = (found.get(0)?.start(), found.get(2)?.range());
        let mut attributes = Vec::new();
        while let Some(before) = source.code[..start].trim_end().strip_suffix(']') {
            let open = before.rfind("#[").filter(|at| source.after_closing(at + 1) > before.len());
            let Some(open) = open else { break };
            attributes.push(&before[open + 2..]);
            start = open;
        }
        let span = start..source.item_end(name.end);
        Some(RustItem { is_module: &found[1] == "mod", name, span, attributes })
    })
}

pub(super) fn find(source: &Scanned) -> (Vec<TestLocation>, Vec<TestGroup>) {
    let (mut tests, mut groups) = (Vec::<TestLocation>::new(), Vec::new());
    for item in items(source) {
        let name = source.text[item.name.clone()].to_owned();
        if item.is_module {
            groups.push(TestGroup { name, span: item.span });
        } else if item.is_test() && tests.last().is_none_or(|last| last.span.end <= item.span.start)
        {
            tests.push(TestLocation { name, name_span: item.name, span: item.span });
        }
    }
    (tests, groups)
}

/// The outermost test modules, and the tests outside any of them.
pub(super) fn regions(source: &Scanned) -> Vec<TestGroup> {
    let mut regions = Vec::<TestGroup>::new();
    for item in items(source).filter(|item| item.is_test() || item.is_test_module()) {
        if regions.last().is_none_or(|last| last.span.end <= item.span.start) {
            regions.push(TestGroup { name: source.text[item.name].to_owned(), span: item.span });
        }
    }
    regions
}

/// The bytes of a Rust source file that are test code.
pub fn inline_test_spans(text: &str) -> Vec<Range<usize>> {
    regions(&Scanned::new(text, Language::Rust)).into_iter().map(|region| region.span).collect()
}

/// The Rust source file `code`, with the inline tests of `other_version` in place of its own.
pub fn with_inline_tests_of(code: &str, other_version: &str) -> String {
    let mut replacement = regions(&Scanned::new(other_version, Language::Rust));
    let (mut grafted, mut copied) = (String::new(), 0);
    for own in regions(&Scanned::new(code, Language::Rust)) {
        grafted.push_str(&code[copied..own.span.start]);
        copied = own.span.end;
        match replacement.iter().position(|region| region.name == own.name) {
            Some(index) => grafted.push_str(&other_version[replacement.remove(index).span]),
            None => grafted.truncate(without_final_doc_comment(&grafted).len()),
        }
    }
    grafted.push_str(&code[copied..]);
    for region in replacement {
        grafted.extend(["\n", &other_version[region.span], "\n"]);
    }
    grafted
}

/// A doc comment with no item below it does not compile.
fn without_final_doc_comment(mut text: &str) -> &str {
    while let Some((rest, line)) = text.trim_end().rsplit_once('\n')
        && line.trim_start().starts_with("///")
    {
        text = &text[..=rest.len()];
    }
    text
}
