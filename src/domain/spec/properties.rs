//! Reads the correctness properties of a design.

use std::collections::BTreeMap;

use super::fields::LineFields;
use super::line::{LineRole, SpecLine, split_bullet};
use super::model::Property;
use super::problem::Problems;
use super::references::Catalogue;
use super::requirements::{append, tidy};
use super::words::{PROPERTY, REQUIREMENT, VALIDATES, after_colon, from_first_word, is_decoration};

/// The ways to introduce a property. A design often lists its properties again, in a summary or
/// a test plan, so the most prominent mention of a number is its definition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Prominence {
    Bullet,
    Paragraph,
    Heading,
}

struct Opening<'a> {
    number: u32,
    title: &'a str,
    prominence: Prominence,
}

impl<'a> Opening<'a> {
    fn of(line: &SpecLine<'a>) -> Option<Self> {
        let prominence = match line.role {
            LineRole::Heading(_) => Prominence::Heading,
            LineRole::Prose if split_bullet(line.text.trim_start()).is_some() => Prominence::Bullet,
            LineRole::Prose if !line.text.starts_with('|') => Prominence::Paragraph,
            _ => return None,
        };
        let is_heading = prominence == Prominence::Heading;
        let lead = |c: char| is_decoration(c) || (is_heading && !c.is_alphabetic());
        let words = line.content().trim_start_matches(lead);
        let tail = PROPERTY.strip(words).or(words.strip_prefix('P').filter(|_| is_heading))?;
        let tail = tail.trim_start_matches([' ', '-', '#']);
        let title = tail.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = tail[..tail.len() - title.len()].parse().ok()?;
        let after = title.trim_start_matches(is_decoration);
        let is_set_off = after.starts_with([':', '：', '(', '（', '–', '—'])
            || after.starts_with("- ")
            || (after.starts_with(". ") && prominence != Prominence::Paragraph)
            || (after.is_empty() && line.content().starts_with("**"));
        let is_subsection = title.starts_with('.') && !title.starts_with(". ");
        (is_set_off || (is_heading && !is_subsection)).then_some(Self { number, title, prominence })
    }
}

/// The properties in `lines`, by number.
pub fn read(
    lines: &[SpecLine<'_>],
    catalogue: &Catalogue,
    problems: &mut Problems<'_>,
) -> Vec<Property> {
    let mut definitions: BTreeMap<u32, (usize, Opening<'_>)> = BTreeMap::new();
    for (at, opening) in
        lines.iter().enumerate().filter_map(|(at, it)| Some((at, Opening::of(it)?)))
    {
        let known = definitions.get(&opening.number);
        if known.is_none_or(|(_, known)| known.prominence < opening.prominence) {
            definitions.insert(opening.number, (at, opening));
        }
    }
    let define = |(at, opening): (usize, Opening<'_>)| {
        let (first, below) = (&lines[at], &lines[at + 1..]);
        let body = &below[..below.iter().take_while(|it| continues(first, &opening, it)).count()];
        let mut property = Property {
            number: opening.number,
            title: tidy(opening.title),
            statement: String::new(),
            requirement_refs: Vec::new(),
            span: first.range(),
        };
        for line in [first].into_iter().chain(body).filter(|it| !it.is_blank() && !it.is_rule()) {
            property.span.end = line.range().end;
            if line.role == LineRole::Comment {
                continue;
            }
            if !line.is_literal() {
                let fields = LineFields::read(line.content());
                catalogue.cite_requirements(
                    &fields,
                    &mut property.requirement_refs,
                    line,
                    problems,
                );
            }
            if line.number != first.number && !is_citation(line) {
                append(&mut property.statement, line.text.trim());
            }
        }
        if property.statement.is_empty() {
            property.statement = property.title.clone();
        }
        property
    };
    definitions.into_values().map(define).collect()
}

/// Whether `line` is still part of the property that `first` opens.
fn continues(first: &SpecLine<'_>, opening: &Opening<'_>, line: &SpecLine<'_>) -> bool {
    let ends = matches!(line.role, LineRole::Heading(_))
        || (line.role == LineRole::Prose && line.is_rule());
    let is_inside = line.is_blank() || line.indent() > first.indent();
    !ends && Opening::of(line).is_none() && (opening.prominence != Prominence::Bullet || is_inside)
}

fn is_citation(line: &SpecLine<'_>) -> bool {
    let words = from_first_word(line.content());
    let tail = VALIDATES.strip(words).map(|tail| REQUIREMENT.strip(tail).unwrap_or(tail));
    tail.or(REQUIREMENT.strip(words)).and_then(after_colon).is_some()
}
