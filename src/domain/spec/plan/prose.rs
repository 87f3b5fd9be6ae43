//! Finds the parts of a markdown plan that lie under a heading or a caption.

use std::path::PathBuf;

use super::Passage;
use crate::domain::spec::checkbox::Checkbox;
use crate::domain::spec::line::{LineRole, SpecLine, split_bullet};
use crate::domain::spec::model::TaskStatus;
use crate::domain::spec::problem::{Problem, Problems};
use crate::domain::spec::words::{Phrases, folded, from_first_word, is_decoration};
use crate::domain::text::file_names;

#[rustfmt::skip]
pub const ACCEPTANCE: Phrases = Phrases(&[
    "acceptance criteria", "success criteria", "critérios de aceit…", "criterios de aceptación",
    "критерии при…", "受け入れ基準", "受入基準", "验收标准", "수용 기준", "인수 기준",
]);

/// The level of the heading on `line`. A bold caption by itself is below every heading.
fn level_of(line: &SpecLine<'_>) -> Option<u8> {
    let text = line.text.trim();
    let is_bold = text.starts_with("**") && text.trim_end_matches(':').ends_with("**");
    let is_caption =
        text.len() <= 60 && (is_bold || (text.ends_with(':') && text == line.content()));
    match line.role {
        LineRole::Heading(level) => Some(level),
        LineRole::Prose if is_caption => Some(7),
        _ => None,
    }
}

/// The first heading or caption that begins with one of `titles`, and then the lines under it.
pub fn part<'a, 'b>(lines: &'b [SpecLine<'a>], titles: Phrases) -> &'b [SpecLine<'a>] {
    let is_titled = |line: &SpecLine<'_>| {
        let title = from_first_word(line.content())
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        titles.begin(title.trim_start())
    };
    let headings = || lines.iter().enumerate().filter_map(|(at, it)| Some((at, level_of(it)?)));
    // The title of the file names the feature, in any words.
    let mut titled = headings().filter(|(at, level)| *level > 1 && is_titled(&lines[*at]));
    let Some((start, level)) = titled.next() else { return &[] };
    let end = headings().find(|(at, other)| *at > start && *other <= level);
    &lines[start..end.map_or(lines.len(), |(at, _)| at)]
}

/// `lines` without those of the `parts`.
pub fn without<'a>(lines: &[SpecLine<'a>], parts: &[&[SpecLine<'a>]]) -> Vec<SpecLine<'a>> {
    let is_in = |line: &SpecLine<'_>, part: &[SpecLine<'_>]| {
        part.binary_search_by_key(&line.number, |it| it.number).is_ok()
    };
    lines.iter().filter(|line| !parts.iter().any(|part| is_in(line, part))).copied().collect()
}

/// The outermost list items of `lines`, each with what is indented under it.
pub fn list_items(lines: &[SpecLine<'_>]) -> Vec<Passage> {
    let is_item = |it: &SpecLine<'_>| {
        it.role == LineRole::Prose && !it.is_rule() && split_bullet(it.text.trim_start()).is_some()
    };
    let Some(column) = lines.iter().filter(|it| is_item(it)).map(SpecLine::indent).min() else {
        return Vec::new();
    };
    let (mut items, mut is_open) = (Vec::<Passage>::new(), false);
    for line in lines.iter().filter(|line| !line.is_blank() && line.role != LineRole::Comment) {
        let text = Checkbox::read(line).map_or(line.content(), |checkbox| checkbox.text);
        if is_item(line) && line.indent() <= column + 1 {
            items.push(Passage { text: text.to_owned(), span: line.range() });
            is_open = true;
            continue;
        }
        is_open &= line.indent() > column;
        if let Some(last) = items.last_mut().filter(|_| is_open) {
            last.text = format!("{} {text}", last.text);
            last.span.end = line.range().end;
        }
    }
    items.retain(|item| !item.text.is_empty());
    items
}

/// Warns of the open boxes in `lines`, once for each list. `expected` says what a task is.
pub fn report_boxes(lines: &[SpecLine<'_>], expected: &'static str, problems: &mut Problems<'_>) {
    let is_open = |line: &&SpecLine<'_>| {
        !line.is_literal()
            && Checkbox::read(line).is_some_and(|it| it.status() != Some(TaskStatus::Completed))
    };
    let continues = |one: &SpecLine<'_>, next: &SpecLine<'_>| {
        next.number == one.number + 1 && !matches!(next.role, LineRole::Heading(_))
    };
    for section in lines.chunk_by(continues) {
        if let Some(first) = section.iter().find(is_open) {
            let boxes = section.iter().filter(is_open).count();
            problems.add(first, Problem::BoxesLeftOut { boxes, expected });
        }
    }
}

/// The value of the first line such as `**Spec:** value`.
pub fn labelled<'a>(lines: &[SpecLine<'a>], label: Phrases) -> Option<&'a str> {
    lines.iter().filter(|line| !line.is_literal()).find_map(|line| {
        let tail = label.strip(from_first_word(line.content()))?;
        tail.trim_start_matches(is_decoration).strip_prefix([':', '：'])
    })
}

/// The files that `text` names.
pub fn paths_in(text: &str) -> impl Iterator<Item = PathBuf> {
    let words = text.split_whitespace().filter(|word| !word.contains("://"));
    words.flat_map(file_names).map(|path| path.trim_start_matches('@').into())
}

/// Whether `heading` is exactly one of `titles`, but for case, emphasis and emoji.
pub fn is_titled(heading: &SpecLine<'_>, titles: &[impl AsRef<str>]) -> bool {
    let own =
        folded(heading.content().trim_matches(|c: char| !c.is_alphanumeric())).replace('-', " ");
    titles.iter().any(|title| folded(title.as_ref().trim()).replace('-', " ") == own)
}

/// The headings over work that is not required.
pub const OPTIONAL_SECTIONS: [&str; 4] =
    ["Optional", "Future", "Future Enhancements", "Nice to Have"];
