//! Classifies a failure by the step that found it and by the runner's output.

use crate::domain::failure::{Failure, FailureSource};
use crate::domain::healing::ErrorType;

/// An error type, and the lower-case phrases that indicate it.
type Rule = (ErrorType, &'static [&'static str]);

const ASSERTION: Rule = (
    ErrorType::TestFailure,
    &[
        "assertionerror",
        "assertion `",
        "assertion failed",
        "err_assertion",
        "expect(",
        "did not raise",
        "did not panic",
        "property failed after",
        "minimal failing input",
    ],
);

const MISSING: Rule = (
    ErrorType::MissingDependency,
    &[
        // Node, Vitest and Jest
        "cannot find module",
        "cannot find package",
        "module_not_found",
        "failed to resolve import",
        "failed to load url",
        // Python
        "modulenotfounderror",
        "no module named",
        // Cargo
        "can't find crate",
        "unlinked crate",
        "undeclared crate",
        "no external crate",
        "no matching package",
        "failed to select a version",
        "failed to download",
        "no such command",
        // Go
        "no required module provides",
        "missing go.sum entry",
        "is not in std",
        // Shells and loaders
        "cannot be started",
        "command not found",
        "executable file not found",
        "error while loading shared libraries",
    ],
);

const COMPILATION: Rule = (
    ErrorType::CompilationError,
    &[
        "syntaxerror",
        "syntax error",
        "indentationerror",
        "taberror",
        "cannot import name",
        "does not provide an export named",
        "parse_error",
        "parse failure",
        "transform failed",
        "failed to parse source",
        "encountered an unexpected token",
        "error ts1",
        "error ts2",
        "error ts7",
        "error[e0",
        "could not compile",
        "couldn't compile",
        "[build failed]",
        "[setup failed]",
    ],
);

/// A `SyntaxError` that a running program throws.
const BAD_DATA: Rule =
    (ErrorType::RuntimeError, &["is not valid json", "in json at position", "end of json input"]);

const CRASH: Rule = (
    ErrorType::RuntimeError,
    &[
        // JavaScript
        "typeerror",
        "referenceerror",
        "rangeerror",
        "unhandled rejection",
        "unhandled error",
        "uncaught exception",
        // Python
        "attributeerror",
        "nameerror",
        "keyerror",
        "indexerror",
        "valueerror",
        "runtimeerror",
        "oserror",
        "filenotfounderror",
        "zerodivisionerror",
        "recursionerror",
        "notimplementederror",
        "unboundlocalerror",
        // Rust
        "unwrap()` on",
        "index out of bounds",
        "with overflow",
        "divide by zero",
        "not yet implemented",
        "entered unreachable code",
        "overflowed its stack",
        // Go
        "panic: ",
        "fatal error: ",
        // Any
        "timed out",
        "exceeded timeout",
        "timeout >",
        "out of memory",
        "segmentation fault",
        "sigsegv",
        "sigabrt",
    ],
);

/// The error type of `failure`.
pub fn classify(failure: &Failure) -> ErrorType {
    let (rules, otherwise): (&[Rule], _) = match failure.source {
        FailureSource::Spec => (&[], ErrorType::InvalidSpec),
        FailureSource::Agent => (&[], ErrorType::RuntimeError),
        // These messages are prose, and may mention a TypeError without being one.
        FailureSource::Gate | FailureSource::Review => (&[], ErrorType::TestFailure),
        FailureSource::Build => (&[MISSING, COMPILATION], ErrorType::CompilationError),
        FailureSource::Check => (&[MISSING, COMPILATION], ErrorType::TestFailure),
        FailureSource::Suite => {
            (&[MISSING, BAD_DATA, COMPILATION, ASSERTION, CRASH], ErrorType::RuntimeError)
        }
        // An assertion comes first: it may quote the error that it expected.
        FailureSource::Test => {
            (&[ASSERTION, MISSING, BAD_DATA, COMPILATION, CRASH], ErrorType::TestFailure)
        }
    };
    // The message comes before the stack, which also holds source lines and further failures.
    [&failure.message, &failure.stack]
        .into_iter()
        .map(|text| without_test_name(text, failure).to_ascii_lowercase())
        .find_map(|text| {
            rules.iter().find(|&&rule| text.lines().any(|line| matches_rule(rule, line)))
        })
        .map_or(otherwise, |&(class, _)| class)
}

/// Whether a line of output matches any of the rules.
pub(super) fn is_known_error(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    [ASSERTION, MISSING, COMPILATION, CRASH].into_iter().any(|rule| matches_rule(rule, &line))
}

/// `text` without the test's name, since a name such as "throws a TypeError" would match a rule.
pub(super) fn without_test_name(text: &str, failure: &Failure) -> String {
    match &failure.failed_test {
        // A one-word name such as `sum` may also be an identifier in the code.
        Some(name) if name.contains([' ', '_', ':', '/']) => text.replace(name, "TEST"),
        Some(name) if !name.is_empty() && text.starts_with(name) => text.replacen(name, "TEST", 1),
        _ => text.to_owned(),
    }
}

fn matches_rule((class, phrases): Rule, line: &str) -> bool {
    let has_shape = match class {
        // pytest: `assert 1 == 2`
        ErrorType::TestFailure => line.starts_with("assert ") || line.contains(": assert "),
        // dash: `sh: 1: tsc: not found`
        ErrorType::MissingDependency => line.contains("sh: ") && line.ends_with(": not found"),
        _ => false,
    };
    has_shape || phrases.iter().any(|phrase| line.contains(phrase))
}
