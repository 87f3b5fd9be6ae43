//! The id, title and marks in the text of a task or a heading.

use super::line::before;
use super::words::{self, OPTIONAL, Phrases, TASK, prefix_of, split_id};

/// The longest id; anything longer is part of the title.
const MAX_ID_BYTES: usize = 200;
const EMPHASIS: [&str; 7] = ["~~", "**", "__", "*", "_", "`", "["];

#[rustfmt::skip]
const DROPPED: Phrases = Phrases(&[
    "dropped", "removed", "cancel…", "skip…", "obsolete", "superseded", "deferred", "withdrawn",
    "moved", "not needed", "no longer", "won't", "wontfix", "n/a", "done", "取り下げ", "不要", "取消",
]);

/// Text that looks like an id.
#[derive(Debug, Clone, Copy)]
pub struct WrittenId<'a> {
    pub text: &'a str,
    /// `3.` and `T003` are always ids. `3` and `S3` may be a title's first word.
    pub is_certain: bool,
}

#[derive(Debug, Clone)]
pub struct Label<'a> {
    pub id: Option<WrittenId<'a>>,
    pub title: String,
    pub is_optional: bool,
    pub is_struck: bool,
}

impl<'a> Label<'a> {
    pub fn read(text: &'a str) -> Self {
        Self::numbered(text).unwrap_or_else(|| Self::unnumbered(text))
    }

    /// Reads all of `text` as the title.
    pub fn unnumbered(text: &str) -> Self {
        let (is_optional, is_struck) = (says_optional(text), is_struck(text));
        Self { id: None, title: text.to_owned(), is_optional, is_struck }
    }

    fn numbered(text: &'a str) -> Option<Self> {
        let lone_star = text.strip_prefix("\\*").or(text.strip_prefix('*'));
        let lone_star = lone_star.filter(|rest| rest.starts_with(' ') || !rest.contains('*'));
        let mut rest = skip_tags(lone_star.unwrap_or(text).trim_start());
        let tags = before(text, rest).trim_start_matches(['\\', '*', ' ']);
        let mut open = Vec::new();
        while let Some(mark) = EMPHASIS.into_iter().find(|mark| rest.starts_with(mark)) {
            rest = &rest[mark.len()..];
            open.push(if mark == "[" { "]" } else { mark });
            if open.len() > 3 {
                return None;
            }
        }
        let (is_emphasised, id_is_struck) = (!open.is_empty(), open.contains(&"~~"));
        let named = TASK.strip(rest).map(|id| id.trim_start_matches([' ', '#']));
        let named = named.filter(|id| split_id(id).is_some());
        let (id, tail) = split_id(named.unwrap_or(rest))?;
        if id.len() > MAX_ID_BYTES || prefix_of(id).contains(char::is_lowercase) {
            return None;
        }
        let ending = IdSuffix::read(tail, &mut open);
        let is_set_off = ending.is_punctuated || (is_emphasised && open.is_empty());
        let is_word = ending.rest.starts_with(|c: char| !c.is_whitespace());
        if is_word && !is_set_off && named.is_none() && !is_glued_title(id, ending.rest) {
            return None;
        }
        let is_code = text.starts_with('`') && !ending.is_punctuated;
        let mut title = ending.rest.trim_start().to_owned();
        if let Some(rest) = ["- ", "– ", "— "].iter().find_map(|dash| title.strip_prefix(dash))
        {
            title = rest.trim_start().to_owned();
        }
        for closer in open.iter().rev() {
            title = title.replacen(closer, "", 1);
        }
        let title = format!("{tags}{title}");
        let is_certain = named.is_some() || ((is_set_off || has_id_shape(id)) && !is_code);
        Some(Self {
            id: Some(WrittenId { text: id, is_certain }),
            is_optional: lone_star.is_some() || ending.is_starred || says_optional(&title),
            is_struck: id_is_struck || is_struck(&title),
            title,
        })
    }
}

/// The punctuation, stars and closing emphasis after an id.
struct IdSuffix<'a> {
    is_punctuated: bool,
    is_starred: bool,
    rest: &'a str,
}

impl<'a> IdSuffix<'a> {
    fn read(tail: &'a str, open: &mut Vec<&str>) -> Self {
        let mut ending = Self { is_punctuated: false, is_starred: false, rest: tail };
        loop {
            // Formatters escape the star and the dot.
            let rest = ending.rest.strip_prefix('\\').unwrap_or(ending.rest);
            let star = rest.strip_prefix('*');
            ending.rest = if let Some(rest) = open.last().and_then(|it| rest.strip_prefix(it)) {
                open.pop();
                rest
            } else if let Some(rest) = star.filter(|rest| !rest.starts_with('*')) {
                ending.is_starred = true;
                rest
            } else if let Some(rest) = rest.strip_prefix(['.', ':', ')', '：', '．', '、', '）'])
                && !ending.is_punctuated
                && !rest.starts_with(|c: char| c.is_ascii_digit())
                && !is_file_name(ending.rest)
            {
                ending.is_punctuated = true;
                rest
            } else {
                return ending;
            };
        }
    }
}

/// Whether `tail` is a file extension, like the `.html` of `404.html`.
fn is_file_name(tail: &str) -> bool {
    tail.strip_prefix('.').is_some_and(|it| it.starts_with(|c: char| c.is_ascii_lowercase()))
}

/// Scripts without spaces put a title straight after a dotted id.
fn is_glued_title(id: &str, rest: &str) -> bool {
    id.contains('.') && rest.starts_with(|c: char| !c.is_ascii())
}

/// Whether `id` cannot be an ordinary word of a title: `2.1`, `T7`, `RED-001`.
fn has_id_shape(id: &str) -> bool {
    let prefix = prefix_of(id);
    let is_padded = id[prefix.len()..].starts_with('0');
    match prefix {
        "" => id.contains('.') && !id.ends_with('x'),
        "T" | "T-" | "TASK-" | "RED-" | "GREEN-" | "SETUP-" | "INT-" | "CONFIG-" => true,
        _ => is_padded,
    }
}

/// `text` without the emoji and the tags, such as `(P)` and `[US1]`, that it begins with.
pub fn skip_tags(text: &str) -> &str {
    let is_emoji = |c: char| c.is_whitespace() || !(c.is_ascii() || c.is_alphanumeric());
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c| is_emoji(c) && !matches!(c, '（' | '【'));
        let tag = rest.strip_prefix(['[', '(']).and_then(|inside| inside.split_once([']', ')']));
        match tag {
            Some((tag, after)) if tag == "P" || tag.starts_with("US") => rest = after,
            _ => return rest,
        }
    }
}

/// Whether `title` begins or ends with "(optional)", in one of its spellings.
fn says_optional(title: &str) -> bool {
    const OPEN: [char; 4] = ['(', '[', '（', '【'];
    const CLOSE: [char; 4] = [')', ']', '）', '】'];
    let is_remark = |inside: &str| {
        OPTIONAL.strip(inside.trim_start_matches(words::is_decoration)).is_some_and(|tail| {
            let tail = tail.trim_start_matches(words::is_decoration);
            tail.starts_with(CLOSE) || tail.starts_with(['-', '–', '—', ':', '：'])
        })
    };
    let start = skip_tags(title).trim_start_matches(words::is_decoration);
    let ends_title = |inside: &str| {
        inside.split_once(CLOSE).is_some_and(|(_, after)| {
            !after
                .trim_end_matches(words::is_decoration)
                .contains(|c: char| c.is_whitespace() || (c.is_alphabetic() && !c.is_ascii()))
        })
    };
    OPTIONAL.strip(start).and_then(words::after_colon).is_some()
        || start.strip_prefix(OPEN).is_some_and(is_remark)
        || title.rsplit_once(OPEN).is_some_and(|(_, it)| is_remark(it) && ends_title(it))
}

/// Whether `title` is struck through, and not just reworded as in `~~Use A~~ Use B`.
fn is_struck(title: &str) -> bool {
    let title = skip_tags(title).trim_start_matches(['*', '_']);
    let struck = [("~~", "~~"), ("<del>", "</del>"), ("<s>", "</s>")];
    let after = struck.iter().find_map(|(open, close)| title.strip_prefix(open)?.split_once(close));
    after.is_some_and(|(_, after)| {
        let after = after.trim_start();
        let is_reworded = after
            .starts_with(|c: char| c.is_alphanumeric() || matches!(c, '→' | '`'))
            || after.starts_with("->");
        !is_reworded || DROPPED.begin(after)
    })
}
