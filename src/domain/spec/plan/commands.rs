//! Picks out the commands that a plan means to pass, from words that were written for an agent.
//!
//! A command that is wrongly taken stops honest work, while the agent and the reviewer read one that
//! is left. So prose gives only commands that test or build, and only where it says that they pass.

use crate::domain::spec::checkbox::Checkbox;
use crate::domain::spec::line::{LineRole, SpecLine};
use crate::domain::spec::problem::{Problem, Problems};
use crate::domain::spec::words::{Phrases, folded, from_first_word};

const MAX_COMMANDS: usize = 20;

/// Programs that test or build.
#[rustfmt::skip]
const CHECKERS: Phrases = Phrases(&[
    "npm", "npx", "pnpm", "yarn", "bun", "deno", "node", "tsc", "eslint", "jest", "vitest", "python", "python3",
    "pytest", "ruff", "mypy", "tox", "uv", "poetry", "go", "golangci-lint", "cargo", "make", "just", "mvn",
    "mvnw", "gradle", "gradlew", "dotnet", "bundle", "rake", "rspec", "composer", "php", "phpunit", "mix",
    "swift", "flutter", "dart", "sh", "bash", "test", "shellcheck",
]);
/// Words that no command has outside quotes.
#[rustfmt::skip]
const PROSE: Phrases = Phrases(&[
    "the", "a", "an", "is", "are", "and", "that", "with", "without", "should", "shows", "returns", "prints",
    "outputs", "works", "exists", "passes", "succeeds", "fails", "runs", "sure", "to", "of", "all", "no",
]);
const PASSES: Phrases =
    Phrases(&["pass…", "succe…", "exits 0", "compiles", "green", "clean", "no errors"]);
const NOT_MEANT_TO_PASS: Phrases =
    Phrases(&["fail", "fails", "failing", "red", "non-zero", "manual…", "optional…", "if"]);
const NOTHING_FOUND: Phrases =
    Phrases(&["no", "not", "none", "nothing", "empty", "zero", "0", "gone", "removed"]);
const SHELL_WORDS: Phrases = Phrases(&["cd", "export", "source", "for", "if", "while"]);
/// Such a command does not end, or does more than look.
#[rustfmt::skip]
const UNSAFE: [(&[&str], &str); 2] = [
    (&["dev", "serve", "start", "watch", "--watch", "runserver", "&"], "it would not end"),
    (&["commit", "push", "publish", "deploy", "sudo"], "it does more than check"),
];

/// The commands of a section that lists them, in bullets or in fences.
pub fn listed_in(lines: &[SpecLine<'_>], problems: &mut Problems<'_>) -> Vec<String> {
    let mut found = Vec::new();
    for block in
        lines.chunk_by(|one, next| one.role == LineRole::Code && next.role == LineRole::Code)
    {
        match block {
            [line] if line.role == LineRole::Prose => {
                let text = Checkbox::read(line).map_or(line.content(), |checkbox| checkbox.text);
                found.extend(on_line(text, true).into_iter().map(|command| (*line, command)));
            }
            [opener, ..] if opener.role == LineRole::Code => {
                let fences = block.split(|line| line.text.trim_start().starts_with(['`', '~']));
                found.extend(fences.flat_map(in_fence).map(|command| (*opener, command)));
            }
            _ => {}
        }
    }
    runnable(found, problems)
}

/// The commands in `text`, which is about the task at `line` and may be prose.
pub fn in_prose(text: &str, line: &SpecLine<'_>, problems: &mut Problems<'_>) -> Vec<String> {
    // A command may be wrapped, so one among several lines is taken only from a code span.
    let is_alone = !text.trim().contains(['\n', '\r']);
    let lines = text.split(['\n', '\r']).filter(|it| is_alone || it.contains('`'));
    runnable(
        lines.flat_map(|it| on_line(it.trim(), false)).map(|command| (*line, command)),
        problems,
    )
}

/// `commands`, which a plan gives as such at `line`.
pub fn given(
    commands: impl IntoIterator<Item = String>,
    line: &SpecLine<'_>,
    problems: &mut Problems<'_>,
) -> Vec<String> {
    runnable(commands.into_iter().map(|command| (*line, command)), problems)
}

/// With `is_listed`, the line is among those that are meant to pass.
fn on_line(text: &str, is_listed: bool) -> Vec<String> {
    let parts: Vec<&str> = text.split('`').collect();
    let remark = |at: usize| folded(parts.get(at).copied().unwrap_or_default());
    if parts.len() == 1 {
        let command = ["passes", "succeeds"]
            .iter()
            .find_map(|it| text.trim_end_matches('.').strip_suffix(it));
        let command = command.unwrap_or(text).trim();
        let is_sentence =
            command.strip_suffix('.').is_some_and(|it| it.ends_with(char::is_alphanumeric));
        let is_prose = is_sentence || unquoted_words(command).any(|word| PROSE.has(word));
        return Vec::from_iter((is_checker(command) && !is_prose).then(|| command.to_owned()));
    }
    let is_meant_to_pass = |at: &usize| {
        let (lead, remark) = (remark(at - 1), remark(at + 1));
        let is_whole = parts.len() == 3
            && from_first_word(&lead).is_empty()
            && from_first_word(&remark).is_empty();
        let is_first = is_listed
            && *at == 1
            && (from_first_word(&lead).is_empty()
                || lead.trim_end_matches(['*', ' ']).ends_with(':'));
        let is_said = is_checker(parts[*at]) && (is_listed || is_whole || PASSES.occur(&remark));
        let remark = if *at == 1 { format!("{lead} {remark}") } else { remark };
        (is_first || is_said) && !is_denied(parts[*at], &remark)
    };
    (1..parts.len() - 1)
        .step_by(2)
        .filter(is_meant_to_pass)
        .map(|at| parts[at].to_owned())
        .collect()
}

/// One command for each line, unless the lines depend on one another.
fn in_fence(lines: &[SpecLine<'_>]) -> Vec<String> {
    let (mut commands, mut comment) = (Vec::new(), "");
    for text in lines.iter().map(|line| line.text.trim().trim_start_matches("$ ")) {
        if text.is_empty() || text.starts_with('#') {
            comment = text;
        } else if !is_denied(text, text.split_once(" # ").map_or(comment, |(_, own)| own)) {
            commands.push(text);
        }
    }
    // A line such as `cd web && make` is written to start from the root.
    let is_part = |line: &&str| {
        let sets_up =
            SHELL_WORDS.has(line.split(' ').next().unwrap_or(line)) && !line.contains("&& ");
        sets_up || line.ends_with(['\\', '&', '|']) || line.contains("<<")
    };
    match commands.iter().any(is_part) {
        true => vec![format!("set -e\n{}", commands.join("\n"))],
        false => commands.into_iter().map(str::to_owned).collect(),
    }
}

/// Whether the `remark` beside a command says that it need not pass. A search that finds nothing fails.
fn is_denied(command: &str, remark: &str) -> bool {
    let (remark, is_search) = (folded(remark), Phrases(&["grep", "rg", "git grep"]).begin(command));
    NOT_MEANT_TO_PASS.occur(&remark) || (is_search && NOTHING_FOUND.occur(&remark))
}

fn is_checker(command: &str) -> bool {
    let command = command
        .strip_prefix("cd ")
        .and_then(|it| it.split_once("&&"))
        .map_or(command, |(_, it)| it);
    let program = command.split_whitespace().find(|word| !word.contains('=')).unwrap_or_default();
    CHECKERS.has(program.rsplit('/').next().unwrap_or(program))
}

fn unquoted_words(command: &str) -> impl Iterator<Item = &str> {
    let mut quote = None;
    let outside = command.split(move |c: char| match quote {
        Some(open) => {
            quote = quote.filter(|_| c != open);
            true
        }
        None => {
            quote = Some(c).filter(|c| matches!(c, '"' | '\''));
            quote.is_some()
        }
    });
    outside.flat_map(str::split_whitespace)
}

/// Warns of those that cannot serve as checks, and returns the others.
fn runnable<'a>(
    found: impl IntoIterator<Item = (SpecLine<'a>, String)>,
    problems: &mut Problems<'_>,
) -> Vec<String> {
    let mut commands = Vec::new();
    for (line, command) in found {
        let command = command.trim().replace("\r\n", "\n");
        let has = |words: &[&str]| unquoted_words(&command).any(|word| words.contains(&word));
        let is_placeholder =
            |word: &str| word.starts_with('<') && word.ends_with('>') && word.len() > 2;
        let reason = UNSAFE
            .iter()
            .find(|(words, _)| has(words))
            .map(|(_, reason)| *reason)
            .or(unquoted_words(&command).any(is_placeholder).then_some("it has a placeholder"))
            .or((commands.len() == MAX_COMMANDS).then_some("only the first 20 of a list do"));
        match reason {
            _ if command.is_empty() || commands.contains(&command) => {}
            Some(reason) => problems.add(&line, Problem::CommandNotRun { command, reason }),
            None => commands.push(command),
        }
    }
    commands
}
