//! Sanitises and formats untrusted text from agents, tests and webhooks.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static ESCAPE_SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
        .expect("a valid pattern")
});

/// `text` without terminal escapes, control characters (except line feed and tab) or bidirectional
/// overrides.
pub fn plain(text: &str) -> String {
    let is_shown = |c: &char| match c {
        '\n' | '\t' => true,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => false,
        c => !c.is_control(),
    };
    if text.contains('\x1b') {
        ESCAPE_SEQUENCE.replace_all(text, "").chars().filter(is_shown).collect()
    } else {
        text.chars().filter(is_shown).collect()
    }
}

/// [`plain`] text on one line, of at most `max_chars` characters.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let line = plain(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= max_chars {
        return line;
    }
    line.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}

/// The head and tail of `text`, about `max_bytes` in all, with a line that says what was cut.
pub fn head_and_tail(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let head_end = text.floor_char_boundary(max_bytes / 2);
    let tail_start = text.ceil_char_boundary(text.len() - max_bytes / 2);
    let cut = tail_start - head_end;
    format!("{}\n[{cut} bytes cut]\n{}", &text[..head_end], &text[tail_start..])
}

/// Escapes `text` as one line of markdown to follow a label. It renders literally, never as a
/// checkbox, link, tag, comment, table cell or emphasis.
pub fn markdown_inline(text: &str, max_chars: usize) -> String {
    let mut escaped = String::new();
    for c in one_line(text, max_chars).chars() {
        if matches!(c, '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '#' | '|' | '~' | '&') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// `text` in a code fence that nothing inside it can close.
pub fn fenced(text: &str) -> String {
    let text = plain(text);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// `text` with nothing in it that a forge would act on: no mention, and no reference to an issue
/// that a closing keyword could go with. A zero-width space breaks each, so it reads the same.
pub fn inert(text: &str) -> String {
    static TRIGGER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(@|[#!]|\bGH-|/(?:issues|pulls?|merge_requests|work_items)/)(\\?\w)")
            .expect("a valid pattern")
    });
    TRIGGER.replace_all(text, "$1\u{200b}$2").into_owned()
}

/// `text` with [`inert`] references only after closing keywords, so that it still links to issues.
pub fn closing_nothing(text: &str) -> String {
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\b(?:clos|fix|resolv|implement|reopen)\w*:? +(?:issues? +)?[!-~]+(?:,? +(?:and +)?[!-~]*#\d+)*")
            .expect("a valid pattern")
    });
    CLOSING.replace_all(text, |found: &Captures| inert(&found[0])).into_owned()
}

/// `word` as it can be pasted into a shell.
pub fn shell_word(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| one_line(word, 80), Into::into)
}

/// A command as it can be pasted into a shell.
pub fn shell_line(words: &[String]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// The words of `text` that could be paths.
pub fn path_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || "._-/@+".contains(c)))
        .map(|word| word.trim_end_matches('.').trim_start_matches("./"))
        .filter(|word| !word.is_empty())
}

/// The words of `text` that look like the name of a file.
pub fn file_names(text: &str) -> impl Iterator<Item = &str> {
    path_words(text).filter(|word| {
        word.rsplit_once('.').is_some_and(|(name, extension)| {
            name.len() > 1 && extension.starts_with(|c: char| c.is_ascii_lowercase())
        })
    })
}

/// `count` with its noun, as in "1 test" and "2 tests".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first `most` of `items`, joined by commas, and how many more there are.
pub fn listed<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use markdown::mdast::Node;
    use proptest::prelude::*;

    use super::*;
    use crate::domain::testing::seeded;

    const HOSTILE: &str = r"([-*#`~<>|\[\]x_&\\ \n\r]|- \[ \] 9\. a|\x1b\[31m|<!--|é){0,40}";

    fn blocks(text: &str) -> Vec<Node> {
        let tree = markdown::to_mdast(text, &markdown::ParseOptions::gfm()).unwrap();
        tree.children().unwrap().clone()
    }

    #[test]
    fn escapes_and_controls_are_dropped() {
        assert_eq!(plain("\x1b[31mred\x1b[0m\x1b]0;title\x07\r\n\u{202e}ok\x1b"), "red\nok");
    }

    #[test]
    fn mentions_and_references_are_broken_and_other_text_is_kept() {
        let text = "@ann fixes #1, closes a/b!2, GH-3 and https://x.test/a/b/issues/4. a - b! C# @";
        let expected =
            "@|ann fixes #|1, closes a/b!|2, GH-|3 and https://x.test/a/b/issues/|4. a - b! C# @";
        assert_eq!(inert(text).replace('\u{200b}', "|"), expected);
    }

    #[test]
    fn only_references_that_would_close_an_issue_are_broken() {
        let text = "Fix a bug (#1) for @ann. Fixes: #2, #3 and a/b#4; see #5, close issue #6";
        let expected =
            "Fix a bug (#1) for @ann. Fixes: #|2, #|3 and a/b#|4; see #5, close issue #|6";
        assert_eq!(closing_nothing(text).replace('\u{200b}', "|"), expected);
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(one_line("ééé  ééé\nééé", 6), "ééé é…");
        assert_eq!(head_and_tail("ééééé", 6), "é\n[6 bytes cut]\né");
        assert_eq!(listed(1..=5, 2), "1, 2 and 3 more");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn inline_text_shows_as_it_reads(text in HOSTILE) {
            let found = blocks(&format!("Label: {}.", markdown_inline(&text, 500)));
            prop_assert_eq!(found.len(), 1);
            prop_assert_eq!(found[0].to_string(), format!("Label: {}.", one_line(&text, 500)));
        }

        #[test]
        fn fenced_text_stays_in_its_fence(text in HOSTILE) {
            let found = blocks(&format!("{}\nafter", fenced(&text)));
            prop_assert!(matches!(found[..], [Node::Code(_), Node::Paragraph(_)]));
        }
    }
}
