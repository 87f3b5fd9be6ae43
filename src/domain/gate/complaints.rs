//! Reads a check's output as complaints that can be compared from one run to the next.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::domain::text::{one_line, plain};

const MAX_COMPLAINTS: usize = 10_000;
const MAX_COMPLAINT_CHARS: usize = 300;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("a valid pattern")
}

/// A file with a line number, as in `src/a.py:3` or `src/a.ts(3,1)`, or a line of only a file.
static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w\.[a-z]+(?:[:(]\d|$)"));

/// Positions and times, which change while a complaint stays the same.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b\d+(?:\.\d+)?(?:m?s)?\b"));

/// Quoted source, advice and progress.
static CONTEXT: LazyLock<Regex> = LazyLock::new(|| {
    let source = r">?\s*\d*\s*(?:\||(?u:│))|\d+ [-+~] |= ";
    let progress = "(?:Blocking|Checking|Compiling|Download(?:ed|ing)|Finished|Locking|Updating) ";
    pattern(&format!(r"^\s*(?:{source}|(?:help|note):)|^\s+{progress}"))
});

/// A count of complaints, as in `Found 2 errors`.
static TALLY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b\d+ (?:\w+ )?(?:error|warning|problem|issue|file|fixable)s?\b"));

/// How compilers and type checkers say that code is absent, or has another shape.
static MISSING_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(?i)(?:cannot|could not) (?:find|resolve)|unresolved|undefined|unknown|not (?:defined|found)\
         |does not exist|no (?:attribute|exported|field|function|member|method|module|name|variant)\
         |arguments? (?:but|to|were|was)|arguments, but|too (?:few|many) arg|not enough arg\
         |unexpected keyword|mismatched|incompatible|not assignable",
    )
});

/// One thing that a check objects to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Complaint {
    /// As the check last wrote it.
    pub text: String,
    pub count: usize,
}

impl Complaint {
    pub fn names_a_file(&self) -> bool {
        self.text.split(": ").any(|part| PLACE.is_match(part))
    }

    pub fn is_about_missing_code(&self) -> bool {
        MISSING_CODE.is_match(&self.text)
    }
}

/// Gathers the complaints of one run of a check, line by line.
#[derive(Debug, Default)]
pub struct ComplaintReader {
    /// By their text without its numbers.
    found: BTreeMap<String, Complaint>,
    /// The last line, which the next may yet give a place.
    pending: String,
    /// The file whose name heads the indented lines below it, as in ESLint's output.
    heading: Option<String>,
    is_cut_off: bool,
}

impl ComplaintReader {
    pub fn line(&mut self, line: &str) {
        let line = plain(line);
        if line.trim_start().starts_with("--> ") {
            return self.pending.push_str(&line);
        }
        self.keep_pending();
        if !line.starts_with(' ') {
            self.heading = (!line.contains(' ') && PLACE.is_match(&line)).then(|| line.clone());
        }
        self.pending = match &self.heading {
            Some(file) if *file != line => format!("{file}: {line}"),
            _ => line,
        };
    }

    /// The complaints, or `None` if there are too many to compare.
    pub(super) fn finish(mut self) -> Option<BTreeMap<String, Complaint>> {
        self.keep_pending();
        (!self.is_cut_off).then_some(self.found)
    }

    fn keep_pending(&mut self) {
        let line = std::mem::take(&mut self.pending);
        let is_tally = TALLY.is_match(&line) && !PLACE.is_match(&line);
        if is_tally || CONTEXT.is_match(&line) || !line.contains(char::is_alphabetic) {
            return;
        }
        let text = one_line(&line, MAX_COMPLAINT_CHARS);
        let key = one_line(&NUMBER.replace_all(&line, "#"), MAX_COMPLAINT_CHARS);
        if self.found.len() >= MAX_COMPLAINTS && !self.found.contains_key(&key) {
            self.is_cut_off = true;
            return;
        }
        let count = self.found.get(&key).map_or(1, |seen| seen.count + 1);
        self.found.insert(key, Complaint { text, count });
    }
}
