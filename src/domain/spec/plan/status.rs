//! The words in which plans give a status.

use crate::domain::spec::model::TaskStatus;
use crate::domain::spec::words::{Phrases, from_first_word};

/// What a status means for a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StatusWord {
    Open,
    InProgress,
    Done,
    /// It runs only if optional tasks do.
    Deferred,
    Cancelled,
    Blocked,
    InReview,
}

/// One language's words.
struct Vocabulary {
    open: Phrases,
    in_progress: Phrases,
    done: Phrases,
    written_open: &'static str,
    written_done: &'static str,
}

const fn vocabulary(
    [open, in_progress, done]: [&'static [&'static str]; 3],
    [written_open, written_done]: [&'static str; 2],
) -> Vocabulary {
    let [open, in_progress, done] = [Phrases(open), Phrases(in_progress), Phrases(done)];
    Vocabulary { open, in_progress, done, written_open, written_done }
}

#[rustfmt::skip]
const VOCABULARIES: [Vocabulary; 7] = [
    vocabulary([
        &["to do", "todo", "pending", "open", "not started", "planned", "ready", "approved", "new"],
        &["in progress", "inprogress", "doing", "wip", "started"],
        &["done", "complete", "completed", "finished", "closed", "implemented"],
    ], ["To do", "Done"]),
    vocabulary([&["a fazer", "pendente", "pronto para desenvolvimento"], &["em andamento", "em progresso"], &["concluíd…", "feit…"]], ["A fazer", "Concluído"]),
    vocabulary([&["pendiente", "por hacer"], &["en curso", "en progreso"], &["hecho", "completad…"]], ["Pendiente", "Hecho"]),
    vocabulary([&["à faire"], &["en cours"], &["fait", "terminé…"]], ["À faire", "Fait"]),
    vocabulary([&["offen"], &["in arbeit"], &["erledigt", "fertig"]], ["Offen", "Erledigt"]),
    vocabulary([&["未着手"], &["進行中", "作業中"], &["完了"]], ["未着手", "完了"]),
    vocabulary([&["待办", "未开始"], &["进行中"], &["已完成", "完成"]], ["待办", "已完成"]),
];

#[rustfmt::skip]
const OTHERS: [(Phrases, StatusWord); 4] = [
    (Phrases(&["ready for review", "ready for done", "in review", "review", "pronto para revisão"]), StatusWord::InReview),
    (Phrases(&["blocked", "on hold", "waiting", "bloquead…"]), StatusWord::Blocked),
    (Phrases(&["deferred", "draft", "drafted", "icebox", "later", "someday", "postponed"]), StatusWord::Deferred),
    (Phrases(&["cancel…", "won't", "wont", "wontfix", "dropped", "rejected", "obsolete", "skipped", "archived"]), StatusWord::Cancelled),
];

pub const TICK: &str = "✅";
const TICKS: [&str; 5] = [TICK, "✔", "☑", "✓", "[x]"];
const EMPTY_BOXES: [&str; 5] = ["🔲", "⬜", "☐", "□", "[ ]"];

impl StatusWord {
    /// What `text` begins by saying, in any case. `None` if that is not known.
    pub fn read(text: &str) -> Option<Self> {
        let words = words_of(text);
        let other = OTHERS.iter().find(|(phrases, _)| phrases.begin(&words)).map(|(_, it)| *it);
        let has = |signs: &[&str]| signs.iter().any(|sign| text.to_lowercase().contains(sign));
        other
            .or_else(|| VOCABULARIES.iter().find_map(|it| it.meaning(&words)))
            .or(has(&TICKS).then_some(Self::Done))
            .or(has(&EMPTY_BOXES).then_some(Self::Open))
    }

    /// The status that the boxes of a task's steps give it.
    pub fn of_boxes(are_ticked: impl IntoIterator<Item = bool>) -> Self {
        match are_ticked.into_iter().fold((false, false), |(any, open), it| (any | it, open | !it))
        {
            (true, false) => Self::Done,
            (true, true) => Self::InProgress,
            (false, _) => Self::Open,
        }
    }

    pub fn is_due(self) -> bool {
        matches!(self, Self::Open | Self::InProgress)
    }

    /// Whether it is unfinished, and yet no agent's to take up.
    pub fn is_aside(self) -> bool {
        !self.is_due() && self != Self::Done
    }

    pub fn reason_to_wait(self) -> Option<&'static str> {
        match self {
            Self::Blocked => Some("its status says so"),
            Self::InReview => Some("its status says that it waits for a review"),
            _ => None,
        }
    }
}

impl From<StatusWord> for TaskStatus {
    fn from(word: StatusWord) -> Self {
        match word {
            StatusWord::Done => Self::Completed,
            StatusWord::InProgress => Self::InProgress,
            _ => Self::NotStarted,
        }
    }
}

impl Vocabulary {
    fn meaning(&self, words: &str) -> Option<StatusWord> {
        use StatusWord::*;
        let kinds = [(self.open, Open), (self.in_progress, InProgress), (self.done, Done)];
        kinds.into_iter().find(|(phrases, _)| phrases.begin(words)).map(|(_, it)| it)
    }
}

fn words_of(text: &str) -> String {
    from_first_word(text).replace(['-', '_'], " ").replace('’', "'")
}

/// The status `text` for finished or for open work, in the same language and with the same kind of
/// sign. A sign alone serves in any language.
pub fn reworded(text: &str, is_done: bool) -> String {
    let lower = text.to_ascii_lowercase();
    if let Some(at) = lower.find("[ ]").or(lower.find("[x]")) {
        return format!("{}[{}]", &text[..at], if is_done { 'x' } else { ' ' });
    }
    let (words, sign) = (words_of(text), if is_done { TICK } else { EMPTY_BOXES[0] });
    let language = VOCABULARIES.iter().find(|it| it.meaning(&words).is_some());
    match language.map(|it| if is_done { it.written_done } else { it.written_open }) {
        Some(word) if text.is_ascii() || text.starts_with(char::is_alphanumeric) => word.into(),
        Some(word) => format!("{sign} {word}"),
        None => sign.into(),
    }
}

/// The place of `high`, `medium` and so on in the order of work. With none it is `None`.
pub fn priority(text: &str) -> Option<i64> {
    const LEVELS: [&[&str]; 4] =
        [&["critical", "urgent"], &["high"], &["medium", "normal"], &["low"]];
    (0..).zip(LEVELS).find(|(_, it)| Phrases(it).begin(from_first_word(text))).map(|(at, _)| at)
}

/// That of a task which gives none.
pub const USUAL_PRIORITY: i64 = 2;
