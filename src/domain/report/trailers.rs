//! Writes a tick's evidence as trailers of its commit, and reads it back.
//!
//! ```text
//! Specorch-Spec: cart
//! Specorch-Task: 2.1 Add up the lines
//! Specorch-Evidence: tested attempts=1 text=5e0c91aa place=0b7d33f1 added-tests
//! Specorch-Test: tests/test_cart.py::test_total
//! Specorch-Criterion: 1.2 9f86d081 review=1
//! ```

use super::{CriterionRecord, CriterionTie, EvidenceRecord};
use crate::domain::evidence::{Evidence, EvidenceTest, RenamedTest};
use crate::domain::id::JobId;
use crate::domain::spec::TaskDigests;
use crate::domain::text::inert;

/// Begins every trailer of ours.
pub const TRAILER_PREFIX: &str = "Specorch-";
/// Only a passed review may put this in a message.
pub const AUDIT_MARK: &str = "AUDIT_PASSED";
/// Within what commit linters allow.
pub const MAX_LINE_CHARS: usize = 98;
/// What [`inert`] inserts.
const BREAK: char = '\u{200b}';

/// One trailer of ours, without the prefix of its name, and with its value still escaped.
#[derive(Debug)]
pub(super) struct Trailer {
    pub name: String,
    pub value: String,
}

impl EvidenceRecord {
    /// The lines that let `verify` do without the state folder.
    pub fn trailers(&self, spec: &str) -> String {
        let mut facts = format!("{} attempts={}", self.evidence, self.attempts);
        facts.extend(self.digests.iter().map(|it| format!(" text={} place={}", it.text, it.place)));
        facts.extend(self.added_tests.then_some(" added-tests"));
        let mut trailers = vec![
            ("Spec", escaped(spec)),
            ("Task", format!("{} {}", escaped_word(self.id.as_str()), escaped(&self.title))),
            ("Evidence", facts),
        ];
        trailers.extend(self.test_names().map(|name| ("Test", escaped(name))));
        trailers.extend(self.other_tests.iter().map(|name| ("Other-Test", escaped(name))));
        trailers.extend(self.criteria.iter().map(|it| ("Criterion", it.as_trailer())));
        for RenamedTest { from, to } in &self.renamed_tests {
            trailers.extend([("Renamed-From", escaped(from)), ("Renamed-To", escaped(to))]);
        }
        trailers.iter().map(|(name, value)| folded(name, value)).collect()
    }

    /// The spec's name and the record that `trailers` give; `None` if they are of no task.
    pub(super) fn from_trailers(trailers: &[Trailer]) -> Option<(String, Self)> {
        let all = |name: &'static str| {
            trailers.iter().filter(move |it| it.name == name).map(|it| it.value.as_str())
        };
        let task = all("Task").next()?;
        let (id, title) = task.split_once(' ').unwrap_or((task, ""));
        let facts: Vec<_> = all("Evidence").next()?.split(' ').collect();
        let fact = |key: &str| facts.iter().find_map(|it| it.strip_prefix(key)?.strip_prefix('='));
        let digests = fact("text").zip(fact("place"));
        let renamed = all("Renamed-From").map(unescaped).zip(all("Renamed-To").map(unescaped));
        let record = Self {
            attempts: fact("attempts").and_then(|it| it.parse().ok()).unwrap_or(0),
            digests: digests
                .map(|(text, place)| TaskDigests { text: text.into(), place: place.into() }),
            added_tests: facts.contains(&"added-tests"),
            tests: all("Test").map(|it| EvidenceTest::named(unescaped(it))).collect(),
            other_tests: all("Other-Test").map(unescaped).collect(),
            criteria: all("Criterion").filter_map(CriterionRecord::from_trailer).collect(),
            renamed_tests: renamed.map(|(from, to)| RenamedTest { from, to }).collect(),
            ..Self::new(
                unescaped(id).as_str().into(),
                unescaped(title),
                Evidence::named(facts.first()?)?,
            )
        };
        Some((unescaped(all("Spec").next()?), record))
    }
}

/// The trailer of the commit that takes this job's work back. Unlike a hash, it outlasts a rebase.
pub fn undo_trailer(job: &JobId) -> String {
    folded("Undoes", &escaped(&job.to_string()))
}

impl CriterionRecord {
    /// Tests are numbered from 1, in the order of their trailers.
    fn as_trailer(&self) -> String {
        let tie = match &self.tie {
            CriterionTie::None => String::new(),
            CriterionTie::Inferred => " inferred".to_owned(),
            CriterionTie::Review(tests) => {
                let numbers: Vec<_> = tests.iter().map(|at| (at + 1).to_string()).collect();
                format!(" review={}", numbers.join(","))
            }
        };
        format!("{} {}{tie}", escaped_word(&self.id), self.digest)
    }

    fn from_trailer(value: &str) -> Option<Self> {
        let mut words = value.split(' ');
        let (id, digest) = (unescaped(words.next()?), words.next()?.into());
        let tie = match words.next() {
            Some("inferred") => CriterionTie::Inferred,
            Some(tie) if let Some(numbers) = tie.strip_prefix("review=") => {
                let index = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
                CriterionTie::Review(numbers.split(',').filter_map(index).collect())
            }
            _ => CriterionTie::None,
        };
        Some(Self { id, digest, tie })
    }
}

/// A long value goes on in an indented line, as git expects. A squash may indent every line, so a
/// backslash marks the break as well.
fn folded(name: &str, value: &str) -> String {
    let mut lines = String::new();
    let mut line = format!("{TRAILER_PREFIX}{name}: ");
    for c in value.chars() {
        if line.len() + c.len_utf8() >= MAX_LINE_CHARS {
            lines += &format!("{line}\\\n");
            line = " \\".to_owned();
        }
        line.push(c);
    }
    lines + &line + "\n"
}

/// Our trailers among `lines`, which may be indented.
pub(super) fn read_trailers(lines: &[&str]) -> Vec<Trailer> {
    let (mut trailers, mut lines) = (Vec::new(), lines.iter().map(|line| line.trim()).peekable());
    while let Some(line) = lines.next() {
        let Some((name, value)) =
            line.strip_prefix(TRAILER_PREFIX).and_then(|it| it.split_once(": "))
        else {
            continue;
        };
        let mut value = value.to_owned();
        while value.ends_with('\\')
            && let Some(rest) = lines.next_if(|line| line.starts_with('\\'))
        {
            value.pop();
            value += &rest[1..];
        }
        trailers.push(Trailer { name: name.to_owned(), value });
    }
    trailers
}

/// Percent-encodes what git would change, and what a reader, a forge or a CI service would act on.
fn escaped(text: &str) -> String {
    let is_safe = |at: usize, c: char| match c {
        ' ' => at > 0 && at + 1 < text.len(),
        '%' | '\\' | '[' | BREAK | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => false,
        c => !c.is_control() && !c.is_whitespace(),
    };
    let encode = |(at, c): (usize, char)| match is_safe(at, c) {
        true => c.to_string(),
        false => c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect(),
    };
    let text: String = text.char_indices().map(encode).collect();
    inert(&text.replace(TRAILER_PREFIX, "Specorch%2D").replace(AUDIT_MARK, "AUDIT%5FPASSED"))
}

fn escaped_word(word: &str) -> String {
    escaped(word).replace(' ', "%20")
}

pub(super) fn unescaped(value: &str) -> String {
    let value = value.replace(BREAK, "");
    let mut parts = value.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(part.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
