//! Finds the checkboxes of a task file, how they nest, and which of them are tasks.

use std::collections::HashSet;

use super::checkbox::Checkbox;
use super::label::{Label, WrittenId};
use super::line::{LineRole, SpecLine, split_bullet};
use super::words::{self, CHECKLIST, DEPENDS, PROPERTY, REQUIREMENT, VALIDATES};

const MAX_PREFACE_LINES: usize = 4;

/// One checkbox, with its position in the document.
pub struct CheckboxItem<'a> {
    pub line: SpecLine<'a>,
    pub checkbox: Checkbox<'a>,
    pub label: Label<'a>,
    /// The item that it is indented under, or whose heading it is under.
    pub outer: Option<usize>,
    /// The headings above it, outermost first.
    pub headings: Vec<SpecLine<'a>>,
    /// For the first item under a heading, the first lines between the two.
    pub preface: Vec<SpecLine<'a>>,
    /// Its own lines below the title, without those of the items inside it.
    pub body: Vec<SpecLine<'a>>,
    /// Items share this number unless a heading or paragraph separates them.
    pub list: usize,
    pub item_kind: ItemKind,
    /// A task with a lower one runs first.
    pub rank: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    Task,
    /// It is under a caption such as "Done when".
    Condition,
    /// It has no id, and is separate from the numbered tasks.
    Unnumbered,
    /// It has neither id nor text.
    Empty,
}

/// Every checkbox of `lines` that is not code or comment.
pub fn items<'a>(lines: &[SpecLine<'a>]) -> Vec<CheckboxItem<'a>> {
    let mut builder = TreeBuilder::default();
    let mut follows_blank = false;
    for line in lines {
        builder.take(line, follows_blank);
        follows_blank = line.is_blank();
    }
    let mut items = builder.items;
    resolve_ids(&mut items);
    classify_items(&mut items);
    items
}

/// A nesting level. Every heading encloses every list item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NestingLevel {
    Heading(u8),
    Column(usize),
}

impl NestingLevel {
    fn of(line: &SpecLine<'_>) -> Self {
        match line.role {
            LineRole::Heading(level) => Self::Heading(level),
            _ => Self::Column(line.indent()),
        }
    }
}

#[derive(Default)]
struct TreeBuilder<'a> {
    items: Vec<CheckboxItem<'a>>,
    /// The items that later lines can still be part of, outermost first.
    open: Vec<usize>,
    headings: Vec<SpecLine<'a>>,
    preface: Vec<SpecLine<'a>>,
    /// The current caption, such as `Done when:`.
    caption: Option<SpecLine<'a>>,
    /// Whether the nearest heading introduces conditions, as "Done when" does.
    heads_conditions: bool,
    list: usize,
    /// The item that took the last line, which takes the rest of a fence too.
    owner: Option<usize>,
}

impl<'a> TreeBuilder<'a> {
    fn take(&mut self, line: &SpecLine<'a>, follows_blank: bool) {
        let continues = line.is_blank() || (line.is_literal() && !self.opens_literal(line));
        if !continues {
            if let LineRole::Heading(_) = line.role {
                self.enter_section(line);
            }
            if let Some(checkbox) = Checkbox::read(line).filter(|_| !line.is_literal()) {
                return self.add(line, checkbox);
            }
            if line.role == LineRole::Prose {
                self.note_prose(line, follows_blank);
            }
            self.owner = self.owner_of(line, follows_blank);
            // A line of an outer item ends the items inside it.
            while self.open.pop_if(|open| Some(*open) != self.owner).is_some() {}
        }
        if let Some(owner) = self.owner {
            self.items[owner].body.push(*line);
        }
    }

    fn opens_literal(&self, line: &SpecLine<'_>) -> bool {
        let last = self.owner.and_then(|owner| self.items[owner].body.last());
        last.is_none_or(|last| last.role != line.role)
    }

    fn close(&mut self, from: NestingLevel) {
        while self.open.pop_if(|open| NestingLevel::of(&self.items[*open].line) >= from).is_some() {
        }
    }

    fn enter_section(&mut self, heading: &SpecLine<'a>) {
        let nesting = NestingLevel::of(heading);
        self.close(nesting);
        self.headings.retain(|outer| NestingLevel::of(outer) < nesting);
        self.heads_conditions = false;
        if Checkbox::read(heading).is_none() {
            self.headings.push(*heading);
            let is_title = nesting == NestingLevel::Heading(1) && self.items.is_empty();
            self.heads_conditions = !is_title && names_conditions(heading);
        }
        self.preface.clear();
        self.caption = None;
        self.list += 1;
    }

    fn note_prose(&mut self, line: &SpecLine<'a>, follows_blank: bool) {
        let is_bulleted = split_bullet(line.text.trim_start()).is_some();
        let is_paragraph = follows_blank && !is_bulleted && line.indent() == 0 && !is_field(line);
        if is_paragraph || (line.is_rule() && line.indent() == 0) {
            self.close(NestingLevel::Column(0));
            self.list += 1;
        }
        if self.open.is_empty() && self.preface.len() < MAX_PREFACE_LINES {
            self.preface.push(*line);
        }
        if is_caption(line) {
            self.caption = Some(*line);
            self.list += usize::from(line.indent() == 0);
        } else if self.caption.is_some_and(|caption| line.indent() <= caption.indent()) {
            self.caption = None;
        }
    }

    /// The innermost open item that `line` is indented under; failing that, the last one.
    fn owner_of(&self, line: &SpecLine<'_>, follows_blank: bool) -> Option<usize> {
        let is_wrapped = !follows_blank && split_bullet(line.text.trim_start()).is_none();
        let nesting = NestingLevel::of(line);
        let encloses = |open: &&usize| {
            let outer = NestingLevel::of(&self.items[**open].line);
            outer < nesting && matches!(outer, NestingLevel::Column(_))
        };
        match self.owner.filter(|owner| is_wrapped && self.open.contains(owner)) {
            Some(owner) => Some(owner),
            None => self.open.iter().rfind(encloses).or(self.open.last()).copied(),
        }
    }

    fn add(&mut self, line: &SpecLine<'a>, checkbox: Checkbox<'a>) {
        // One stray space does not nest an item.
        self.close(match NestingLevel::of(line) {
            NestingLevel::Column(column) => NestingLevel::Column(column.saturating_sub(1)),
            heading => heading,
        });
        self.caption = self.caption.filter(|caption| {
            let is_bulleted = split_bullet(caption.text.trim_start()).is_some();
            line.indent() >= caption.indent() + usize::from(is_bulleted)
        });
        let outer = self.open.last().copied();
        let is_in_list = outer.is_some_and(|outer| self.items[outer].line.role == LineRole::Prose);
        let is_condition = self.caption.is_some() || (self.heads_conditions && !is_in_list);
        let label = Label::read(checkbox.text);
        if label.id.is_some_and(|id| id.is_certain) {
            self.caption = None;
        }
        self.owner = Some(self.items.len());
        self.open.push(self.items.len());
        self.items.push(CheckboxItem {
            line: *line,
            checkbox,
            label,
            outer,
            headings: self.headings.clone(),
            preface: std::mem::take(&mut self.preface),
            body: Vec::new(),
            list: self.list,
            rank: 0,
            item_kind: if is_condition { ItemKind::Condition } else { ItemKind::Task },
        });
    }
}

fn names_conditions(line: &SpecLine<'_>) -> bool {
    CHECKLIST.occur(&words::folded(line.content()))
}

/// Whether `line` is a few words, such as `**Done when:**`, that introduce conditions.
fn is_caption(line: &SpecLine<'_>) -> bool {
    let content = line.content();
    let is_set_off = content.trim_end_matches(words::is_decoration).ends_with([':', '：'])
        || (content.starts_with("**") && content.ends_with("**"))
        || (content == line.text.trim() && content.split_whitespace().count() <= 3);
    content.len() <= 60 && is_set_off && names_conditions(line)
}

fn is_field(line: &SpecLine<'_>) -> bool {
    let text = words::from_first_word(line.text);
    line.text.starts_with('_')
        || [REQUIREMENT, VALIDATES, PROPERTY, DEPENDS].iter().any(|label| label.begin(text))
}

/// Keeps an ambiguous id only where it continues a numbering, and lets `1. [ ]` be task 1.
fn resolve_ids(items: &mut [CheckboxItem<'_>]) {
    let written = || items.iter().filter_map(|item| item.label.id);
    let certain: HashSet<&str> = written().filter(|id| id.is_certain).map(|id| id.text).collect();
    let parents: HashSet<&str> = written().flat_map(|id| words::enclosing_ids(id.text)).collect();
    let numbers: HashSet<_> =
        written().filter_map(|id| words::split_last_number(id.text)).collect();
    let continues = |id: &str| {
        let plain = id.trim_end_matches(|c: char| c.is_ascii_lowercase());
        words::split_last_number(plain).is_some_and(|(stem, number)| {
            let near = [number.checked_sub(1), number.checked_add(1)];
            near.into_iter().flatten().any(|near| numbers.contains(&(stem, near)))
        })
    };
    for item in items.iter_mut() {
        let Some(id) = item.label.id.filter(|id| !id.is_certain) else { continue };
        let fits = parents.contains(id.text) || continues(id.text);
        if !fits || certain.contains(id.text) || item.item_kind == ItemKind::Condition {
            item.label = Label::unnumbered(item.checkbox.text);
        }
    }

    let is_top = |item: &CheckboxItem<'_>| item.outer.is_none() && item.item_kind == ItemKind::Task;
    let mut seen = HashSet::new();
    let mut ordinals = items.iter().filter(|it| is_top(it)).filter_map(|it| it.checkbox.ordinal);
    let are_distinct = ordinals.all(|ordinal| seen.insert(ordinal));
    let is_free = items.iter().all(|item| item.outer.is_some() || item.label.id.is_none());
    if are_distinct && is_free {
        for item in items.iter_mut().filter(|item| is_top(item)) {
            let id = |text| WrittenId { text, is_certain: true };
            item.label.id = item.checkbox.ordinal.map(id);
        }
    }
}

/// In a file of numbered tasks, an item with no id is a task only among or inside them.
fn classify_items(items: &mut [CheckboxItem<'_>]) {
    let tops = || items.iter().filter(|item| item.outer.is_none());
    let numbered_lists: Vec<usize> =
        tops().filter(|item| item.label.id.is_some()).map(|item| item.list).collect();
    let unnumbered = tops().filter(|it| it.label.id.is_none() && it.item_kind == ItemKind::Task);
    // A few ids among many plain items do not make the plain ones a checklist.
    let begins_numbering = tops().filter_map(|item| item.label.id).any(|id| id.text.ends_with('1'));
    let is_numbered = (begins_numbering || numbered_lists.len() > 1)
        && unnumbered.count() <= 8 * numbered_lists.len();

    let mut holds_id = vec![false; items.len()];
    for (at, item) in items.iter().enumerate().rev() {
        holds_id[at] |= item.label.id.is_some();
        if let Some(outer) = item.outer {
            holds_id[outer] |= holds_id[at];
        }
    }
    for at in 0..items.len() {
        let item = &items[at];
        let is_among_tasks = numbered_lists.binary_search(&item.list).is_ok();
        items[at].item_kind = match item.outer.map(|outer| items[outer].item_kind) {
            _ if holds_id[at] => ItemKind::Task,
            _ if item.label.title.is_empty() && item.body.iter().all(SpecLine::is_blank) => {
                ItemKind::Empty
            }
            _ if !is_numbered => ItemKind::Task,
            None if is_among_tasks => ItemKind::Task,
            _ if item.item_kind == ItemKind::Condition => ItemKind::Condition,
            Some(ItemKind::Empty) => ItemKind::Task,
            Some(outer) => outer,
            None => ItemKind::Unnumbered,
        };
    }
}
