//! Finds tests in Python, Go and shell, where they are functions with conventional names.

use std::sync::LazyLock;

use regex::Regex;

use super::scan::Scanned;
use super::{TestGroup, TestLocation};

static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^([ \t]*)(?:(?:async +)?def +(test[^ (\n]*)|class +([^ (:\n]+))")
        .expect("a valid pattern")
});
static GO: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)^func +((?:Test|Fuzz|Example)\w*)\(").expect("a valid pattern")
});
static SHELL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m-u)^(?:@test +["'](~*)["']|(?:function +)?(test\w+) *(?:\(\))?)\s*\{"#)
        .expect("a valid pattern")
});

pub(super) fn find_python(source: &Scanned) -> (Vec<TestLocation>, Vec<TestGroup>) {
    let (mut tests, mut groups) = (Vec::<TestLocation>::new(), Vec::new());
    for found in PYTHON.captures_iter(&source.code) {
        let (Some(indent), Some(name)) = (found.get(1), found.get(2).or(found.get(3))) else {
            continue;
        };
        let span = first_decorator(source, indent.end())..block_end(source, indent.end());
        if tests.last().is_some_and(|last| span.start < last.span.end) {
            continue;
        }
        match found.get(2) {
            Some(_) => tests.push(TestLocation {
                name: name.as_str().into(),
                name_span: name.range(),
                span,
            }),
            None => groups.push(TestGroup { name: name.as_str().into(), span }),
        }
    }
    (tests, groups)
}

/// Where the decorators of the definition at `start` begin. Each may span several lines.
fn first_decorator(source: &Scanned, mut start: usize) -> usize {
    let mut open_brackets = 0_isize;
    let mut line_start = source.line_start(start);
    for line in source.code[..line_start].split_inclusive('\n').rev() {
        line_start -= line.len();
        open_brackets += line.matches([')', ']', '}']).count().cast_signed();
        open_brackets -= line.matches(['(', '[', '{']).count().cast_signed();
        let words = line.trim_start();
        if open_brackets <= 0 && words.starts_with('@') {
            start = line_start + line.len() - words.len();
        } else if open_brackets <= 0 && !words.is_empty() {
            break;
        }
    }
    start
}

/// The end of the last line of the indented block whose header starts at `start`.
pub(super) fn block_end(source: &Scanned, start: usize) -> usize {
    let indent = start - source.line_start(start);
    let mut end = source.next_of(start, b"\n");
    loop {
        let next = source.code.len() - source.code[end..].trim_start().len();
        if next == source.code.len() || next - source.line_start(next) <= indent {
            return end;
        }
        end = source.code.ceil_char_boundary(source.next_of(next, b"\n").max(next + 1));
    }
}

pub(super) fn find_go(source: &Scanned) -> Vec<TestLocation> {
    let mut tests = braced(source, &GO, |found| source.item_end(found - 1));
    tests.retain(|test| test.name != "TestMain");
    tests
}

pub(super) fn find_shell(source: &Scanned) -> Vec<TestLocation> {
    // Brackets need not be balanced in a shell script, so indentation decides where a function
    // ends.
    braced(source, &SHELL, |open| {
        let rest = &source.code[open..];
        let line = rest.lines().next().unwrap_or_default().trim_end();
        match line.ends_with('}') {
            true => open + line.len(),
            false => rest.find("\n}").map_or(source.code.len(), |at| open + at + 2),
        }
    })
}

/// The functions that `header` matches; `end_of` is given the end of a match.
fn braced(source: &Scanned, header: &Regex, end_of: impl Fn(usize) -> usize) -> Vec<TestLocation> {
    let mut tests = Vec::<TestLocation>::new();
    for found in header.captures_iter(&source.code) {
        let mut groups = found.iter().flatten();
        let (Some(whole), Some(name)) = (groups.next(), groups.next()) else { continue };
        if tests.last().is_none_or(|last| last.span.end <= whole.start()) {
            let (name_span, span) = (name.range(), whole.start()..end_of(whole.end()));
            tests.push(TestLocation {
                name: source.text[name_span.clone()].to_owned(),
                name_span,
                span,
            });
        }
    }
    tests
}
