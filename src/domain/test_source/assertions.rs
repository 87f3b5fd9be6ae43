//! Finds the assertions in test code, and anything else that can fail a test.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::scan::{Scanned, is_word_char};
use super::{Language, SourceTest, TestLocation};

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"\w*[aA]ssert\w*|expect\w*|EXPECT_\w+|ASSERT_\w+|pytest\.(?:raises|warns|fail)";
    let go = r"t\.(?:Error|Fatal|Fail)\w*|require\.\w+";
    Regex::new(&format!(r"(?-u)\b(?:{words}|{go})\b")).expect("a valid pattern")
});
static SHELL_ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(?:^|[\s;&|(!])(\[\[?|test|grep|diff|cmp|(?:assert|check|expect)\w*) ")
        .expect("a valid pattern")
});

static CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\b(\w+)!?\(").expect("a valid pattern"));

/// Words that can fail a test without being assertions.
const FAILING_WORDS: &[&str] = &[
    "panic",
    "unwrap",
    "unwrap_err",
    "expect_err",
    "should_panic",
    "unreachable",
    "throw",
    "raise",
    "should",
    "fail",
    "rejects",
];
/// Name prefixes of helpers that are assumed to assert when they are defined in another file.
const HELPER_PREFIXES: &[&str] = &["check", "verify", "ensure", "must", "getBy", "findBy"];
/// Patterns that show that an assertion expects an exact value.
const EXACT_MARKS: &[&str] = &[
    "==",
    "_eq",
    "Eq",
    "EQ",
    ".eq",
    "toBe(",
    "toBeCloseTo",
    "napshot",
    "toThrow",
    "throws",
    "raises",
    "Raises",
    "matches!",
];

/// How strict an assertion is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Many values pass it, as with `toBeDefined()` or `> 0`.
    Loose,
    /// Only one value or error passes it.
    Exact,
}

/// One assertion that can be reached and can fail.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assertion {
    /// Its code, with formatting normalised.
    pub text: String,
    pub line: usize,
    pub strength: Strength,
    /// The index of its test in the file; `None` in a helper.
    pub test: Option<usize>,
}

impl Assertion {
    pub fn is_among<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> bool {
        others.into_iter().any(|other| other.text == self.text)
    }
}

pub(super) struct AssertionFinder<'a> {
    source: &'a Scanned<'a>,
    /// The byte range of each assertion, in order.
    statements: Vec<Range<usize>>,
    /// The helper functions that assert, each with its strongest assertion.
    helpers: HashMap<&'a str, Strength>,
}

impl<'a> AssertionFinder<'a> {
    pub fn new(source: &'a Scanned, regions: &[Range<usize>], tests: &[TestLocation]) -> Self {
        let mut cut_off: Vec<_> =
            tests.iter().filter_map(|test| unreachable_part(source, test)).collect();
        if source.language == Language::Shell
            && let Some(at) = format!("\n{}", source.code).find("\nexit 0\n")
        {
            cut_off.push(at..source.code.len());
        }
        let mut statements = statements(source);
        statements.retain(|statement| {
            regions.iter().any(|region| region.contains(&statement.start))
                && !cut_off.iter().any(|part| part.contains(&statement.start))
                && !is_constant(source, statement)
        });
        let is_in_test = |at: &usize| tests.iter().any(|test| test.span.contains(at));
        let mut helpers = HashMap::new();
        for statement in statements.iter().filter(|statement| !is_in_test(&statement.start)) {
            if let Some(name) = enclosing_function(&source.code[..statement.start]) {
                let known = helpers.entry(name).or_insert(Strength::Loose);
                *known = strength_of(source, statement).max(*known);
            }
        }
        // A test's call of such a helper is an assertion, whatever the helper is named.
        let is_reached = |at: &usize| !cut_off.iter().any(|part| part.contains(at));
        let calls = CALL.captures_iter(&source.code).filter_map(|found| found.get(1));
        let calls = calls.filter(|name| helpers.contains_key(name.as_str())).map(|it| it.start());
        for start in calls.filter(|at| is_in_test(at) && is_reached(at)) {
            let at = statements.partition_point(|it| it.start <= start);
            if !statements[..at].last().is_some_and(|it| it.contains(&start)) {
                statements.insert(at, start..source.next_of(start, b"\n;"));
            }
        }
        Self { source, statements, helpers }
    }

    pub fn can_fail(&self, span: &Range<usize>) -> bool {
        let code = &self.source.code[span.clone()];
        if self.source.language == Language::Shell {
            return runs_a_command(code);
        }
        let fails = |word: &str| {
            FAILING_WORDS.contains(&word)
                || self.helpers.contains_key(word)
                || HELPER_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        };
        let marks: &[&str] = match self.source.language {
            Language::Rust => &[")?", ".expect("],
            Language::Go => &["(t,", "(t)", "func Example"],
            _ => &[],
        };
        let body = code.split_once([',', '{', ':']).map_or(code, |(_, body)| body);
        self.statements.iter().any(|statement| span.contains(&statement.start))
            || code.contains("should_panic")
            || marks.iter().any(|mark| code.contains(mark))
            || body.split(|c| !is_word_char(c)).any(fails)
    }

    pub fn into_assertions(self, tests: &[SourceTest]) -> Vec<Assertion> {
        let describe = |statement: Range<usize>| {
            let text = self.source.normalised(statement.clone());
            let callee = text.split(|c| !is_word_char(c)).next().unwrap_or_default();
            let strength = self.helpers.get(callee).copied();
            let strength = strength.unwrap_or_else(|| strength_of(self.source, &statement));
            Assertion {
                text,
                line: self.source.line_of(statement.start),
                strength,
                test: tests.iter().position(|test| test.span.contains(&statement.start)),
            }
        };
        self.statements.iter().cloned().map(describe).collect()
    }
}

fn strength_of(source: &Scanned, statement: &Range<usize>) -> Strength {
    let text = source.normalised(statement.clone());
    let marks: &[&str] = match source.language {
        Language::Shell => &["=", "-eq", "diff", "cmp", "_eq"],
        Language::Go => &["!=", "Equal"],
        _ => EXACT_MARKS,
    };
    let is_negated =
        text.contains(".not.") || (source.language == Language::Shell && text.contains("!="));
    let is_exact = !is_negated && marks.iter().any(|mark| text.contains(mark));
    if is_exact { Strength::Exact } else { Strength::Loose }
}

fn statements(source: &Scanned) -> Vec<Range<usize>> {
    let code = source.code.as_str();
    let line_end = |at: usize| code[at..].find('\n').map_or(code.len(), |end| at + end);
    if source.language == Language::Shell {
        let words = SHELL_ASSERTION.captures_iter(code).filter_map(|found| found.get(1));
        let mut found: Vec<_> = words.map(|word| word.start()..line_end(word.end())).collect();
        let guards =
            ["|| exit", "|| fail", "|| return"].iter().flat_map(|it| code.match_indices(it));
        found.extend(guards.map(|(at, _)| source.line_start(at)..line_end(at)));
        found.sort_by_key(|statement| statement.end);
        found.dedup_by_key(|statement| statement.end);
        return found;
    }
    let statement = |word: regex::Match| {
        let (before, after) = (&code[..word.start()], &code[word.end()..]);
        let line = before[source.line_start(word.start())..].trim_start();
        let is_keyword = word.as_str() == "assert" && after.starts_with(' ');
        let is_called = after.starts_with(['(', '!'])
            || (after.starts_with('.') && matches!(word.as_str(), "assert" | "Assert" | "expect"));
        let is_unwrap = source.language == Language::Rust && line.ends_with('.');
        let is_declared = ["fn ", "def ", "function ", "func "].iter().any(|w| line.ends_with(w));
        if !(is_keyword || is_called) || is_unwrap || is_declared || line.starts_with("import ") {
            return None;
        }
        let mut end = source.next_of(word.end(), b"\n;");
        while code[end..].starts_with('\n') && code[end..].trim_start().starts_with('.') {
            end = source.next_of(code.len() - code[end..].trim_start().len(), b"\n;");
        }
        // In Go, the comparison is in the `if` above the `t.Error` call.
        let condition = word.as_str().starts_with("t.").then(|| before.rfind("if ")).flatten();
        let is_near = |at: &usize| code[*at..word.start()].matches('\n').count() <= 1;
        Some(condition.filter(is_near).unwrap_or(word.start())..end)
    };
    ASSERTION.find_iter(code).filter_map(statement).collect()
}

/// Whether an assertion compares only literals, as in `assert!(true)`, or is disabled.
fn is_constant(source: &Scanned, statement: &Range<usize>) -> bool {
    let code = source.code[statement.clone()].trim_end();
    if ["|| true", "|| :", " or True"].iter().any(|tail| code.ends_with(tail)) {
        return true;
    }
    if source.language == Language::Shell {
        return false;
    }
    let is_inert = |word: &str| {
        word.chars().all(|c| c.is_ascii_digit())
            || ["assert", "expect", "prop_assert", "toBe", "toEqual", "toStrictEqual"]
                .iter()
                .any(|own| word.starts_with(own))
            || matches!(word, "true" | "True" | "ok" | "equal" | "strictEqual")
    };
    let arguments = code.find(['(', ' ']).map_or("", |at| &code[at..]);
    let is_given_literal = arguments.contains(|c| is_word_char(c) || c == '~');
    is_given_literal
        && arguments
            .split(|c| !is_word_char(c))
            .filter(|word| !word.is_empty())
            .all(|word| is_inert(word) && !word.starts_with("expected"))
}

/// The unreachable code after a `return` at the top level of a test.
fn unreachable_part(source: &Scanned, test: &TestLocation) -> Option<Range<usize>> {
    let body = &source.code[test.name_span.end..test.span.end];
    let mut at = test.name_span.end;
    let mut top_level = None;
    for (index, line) in body.split_inclusive('\n').enumerate() {
        let indent = line.len() - line.trim_start().len();
        if index > 0 && !line.trim().is_empty() && *top_level.get_or_insert(indent) == indent {
            let words = line.trim().trim_end_matches(';');
            if matches!(words, "return" | "return 0" | "return Ok(())") {
                return Some(at..test.span.end);
            }
        }
        at += line.len();
    }
    None
}

/// The name of the last function that is declared in `before`.
fn enclosing_function(before: &str) -> Option<&str> {
    before.lines().rev().find_map(|line| {
        let is_arrow = line.contains("=>") && !line.starts_with(' ');
        let keywords = ["fn ", "def ", "function ", "func ", "const "];
        let keywords = &keywords[..if is_arrow { 5 } else { 4 }];
        let (_, rest) = keywords.iter().find_map(|keyword| line.split_once(keyword))?;
        rest.split(|c| !is_word_char(c)).next().filter(|name| !name.is_empty())
    })
}

/// Whether a shell test does more than print and succeed.
fn runs_a_command(code: &str) -> bool {
    let commands = code.split(['\n', ';', '{', '}']).map(str::trim);
    commands.take_while(|command| !matches!(*command, "exit 0" | "return 0")).any(|command| {
        let program = command.split(' ').next().unwrap_or_default();
        let is_no_op = matches!(program, "" | ":" | "true" | "set" | "." | "source" | "@test");
        let only_prints = program == "echo" && !command.contains('|');
        !(is_no_op || only_prints || command.ends_with("()"))
    })
}
