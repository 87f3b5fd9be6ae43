//! The keywords of specs, in each supported language.
//!
//! These are tables and not regular expressions, because compiling the expressions would take
//! longer than reading a spec does.

use super::limits::MAX_DEPTH;
use super::line::before;

/// A set of lower-case synonyms. A phrase matches whole words only, unless it ends with `…` or its
/// script puts no spaces between words.
#[derive(Clone, Copy)]
pub struct Phrases(pub &'static [&'static str]);

impl Phrases {
    /// What follows the first phrase that `text` begins with, in any case.
    pub fn strip(self, text: &str) -> Option<&str> {
        let first = text.chars().next()?.to_lowercase().next()?;
        self.0.iter().filter(|phrase| phrase.starts_with(first)).find_map(|phrase| {
            let stem = phrase.trim_end_matches('…');
            let mut rest = text.chars();
            let is_next = |c: char| rest.next().is_some_and(|it| it.to_lowercase().eq([c]));
            let begins = stem.chars().all(is_next);
            (begins && ends_word(phrase, rest.as_str())).then_some(rest.as_str())
        })
    }

    pub fn has(self, word: &str) -> bool {
        self.0.contains(&word)
    }

    pub fn begin(self, text: &str) -> bool {
        self.strip(text).is_some()
    }

    /// Whether the lower-case `text` ends with one of the phrases.
    pub fn end(self, text: &str) -> bool {
        let ends =
            |phrase: &&str| text.strip_suffix(phrase).is_some_and(|it| begins_word(it, phrase));
        self.0.iter().any(ends)
    }

    /// Whether the lower-case `text` has one of the phrases.
    pub fn occur(self, text: &str) -> bool {
        self.occurrences(text).next().is_some()
    }

    /// What comes before and after each of the phrases in the lower-case `text`.
    pub fn occurrences(self, text: &str) -> impl Iterator<Item = (&str, &str)> {
        let present = self.0.iter().filter(|phrase| text.contains(phrase.trim_end_matches('…')));
        present.flat_map(move |phrase| {
            text.match_indices(phrase.trim_end_matches('…'))
                .map(move |(at, found)| (&text[..at], &text[at + found.len()..]))
                .filter(move |(head, tail)| begins_word(head, phrase) && ends_word(phrase, tail))
        })
    }
}

/// Whether `c` is a letter of a script that puts spaces between words.
fn is_spaced_letter(c: char) -> bool {
    c.is_alphabetic() && c < '\u{0e00}'
}

fn begins_word(head: &str, phrase: &str) -> bool {
    !(head.ends_with(is_spaced_letter) && phrase.starts_with(is_spaced_letter))
}

fn ends_word(phrase: &str, tail: &str) -> bool {
    !(phrase.ends_with(is_spaced_letter) && tail.starts_with(is_spaced_letter))
}

/// `text` in lower case with all whitespace as plain spaces, for matching against phrases.
pub fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.to_lowercase().replace(char::is_whitespace, " ")
}

/// Whether `c` is space or markup that carries no meaning for us.
pub fn is_decoration(c: char) -> bool {
    c.is_whitespace() || matches!(c, '*' | '_' | '`' | '\\')
}

/// `text` from its first letter or digit on: without emphasis, emoji or brackets.
pub fn from_first_word(text: &str) -> &str {
    text.trim_start_matches(|c: char| !c.is_alphanumeric())
}

/// The value of `: value`, the tail of a label.
pub fn after_colon(tail: &str) -> Option<&str> {
    let value = tail.trim_start_matches(is_decoration).strip_prefix([':', '：'])?;
    Some(value.trim_start_matches(is_decoration))
}

/// The id that `text` begins with, such as `2.1`, `5.1a`, `T001` or `FR-1.2`, and what follows.
pub fn split_id(text: &str) -> Option<(&str, &str)> {
    const MAX_PREFIX: usize = 16;
    let prefix =
        text.bytes().take(MAX_PREFIX).take_while(|b| b.is_ascii_alphabetic() || *b == b'-');
    let mut rest = &text[prefix.count()..];
    if text.starts_with('-') || !rest.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        rest = rest.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(rest);
        match rest.strip_prefix('.').filter(|next| next.starts_with(|c: char| c.is_ascii_digit())) {
            Some(next) => rest = next,
            None => break,
        }
    }
    (!rest.starts_with(|c: char| c.is_ascii_alphanumeric())).then(|| (before(text, rest), rest))
}

/// The letters before an id's number: `FR-` of `FR-1.2`.
pub fn prefix_of(id: &str) -> &str {
    before(id, id.trim_start_matches(|c: char| !c.is_ascii_digit()))
}

/// An id's last number, and what comes before it: `("FR-1.", 2)` for `FR-1.2`.
pub fn split_last_number(id: &str) -> Option<(&str, u32)> {
    let stem = id.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((stem, id[stem.len()..].parse().ok()?))
}

/// The ids that enclose `id`, nearest first: `1.2` and `1` for `1.2.3`.
pub fn enclosing_ids(id: &str) -> impl Iterator<Item = &str> {
    id.rmatch_indices('.').take(MAX_DEPTH).map(|(at, _)| &id[..at])
}

/// The label of a line that a correction added. Such a line has no fields and decides no kind.
pub const CLARIFICATION: &str = "Clarification:";

#[rustfmt::skip]
pub const TASK: Phrases = Phrases(&[
    "tasks", "task", "subtask", "sub-task", "step", "tâches", "tâche", "tareas", "tarea", "tarefas",
    "tarefa", "aufgabe", "задача", "タスク", "任务", "任務", "작업", "태스크",
]);

pub const STEP: Phrases = Phrases(&["step", "шаг", "步骤", "ステップ", "paso", "passo", "étape"]);

#[rustfmt::skip]
pub const REQUIREMENT: Phrases = Phrases(&[
    "requirements", "requirement", "reqs", "req", "requisitos", "requisito", "requisiti",
    "requerimientos", "requerimiento", "exigences", "exigence", "anforderungen", "anforderung",
    "требования", "требование", "wymagania", "wymaganie", "yêu cầu", "要件", "需求", "要求",
    "요구사항", "요구 사항",
]);

#[rustfmt::skip]
pub const VALIDATES: Phrases = Phrases(&[
    "validates", "valide", "valida", "validiert", "covers", "satisfies", "проверяет", "検証対象",
    "検証", "验证", "驗證", "검증",
]);

#[rustfmt::skip]
pub const PROPERTY: Phrases = Phrases(&[
    "properties", "property", "propiedades", "propiedad", "propriedades", "propriedade",
    "propriétés", "propriété", "proprietà", "eigenschaft", "свойство", "プロパティ", "属性", "屬性",
    "性质", "속성", "프로퍼티",
]);

#[rustfmt::skip]
pub const PHASE: Phrases = Phrases(&[
    "phase", "stage", "milestone", "fase", "этап", "フェーズ", "阶段", "階段",
]);

#[rustfmt::skip]
pub const DEPENDS: Phrases = Phrases(&[
    "depends on", "depends", "dependencies", "dependency", "blocked by", "prerequisites",
    "prerequisite", "depende de", "dependencias", "dependências", "dépend de", "dépendances",
    "abhängigkeiten", "зависит от", "依存タスク", "依存関係", "依存", "依赖任务", "依赖", "依賴", "의존성",
]);

#[rustfmt::skip]
pub const NOTHING: Phrases = Phrases(&[
    "none", "nothing", "no", "n/a", "ninguna", "ninguno", "nenhuma", "nenhum", "aucune", "keine",
    "нет", "なし", "無し", "无", "無", "없음",
]);

#[rustfmt::skip]
pub const ALL: Phrases = Phrases(&[
    "all", "todos", "todas", "tous", "toutes", "alle", "все", "すべて", "全て", "全部", "全要件", "所有",
    "전체", "모든",
]);

#[rustfmt::skip]
pub const OPTIONAL: Phrases = Phrases(&[
    "optional", "opcional", "optionnel", "optionnelle", "facultatif", "opzionale", "опционально",
    "необязательно", "オプショナル", "オプション", "任意", "可选", "可選", "선택 사항", "선택사항", "선택",
]);

#[rustfmt::skip]
pub const USER_STORY: Phrases = Phrases(&[
    "user story", "objective", "historia de usuario", "história de usuário", "história do usuário",
    "récit utilisateur", "ユーザーストーリー", "目的", "用户故事", "使用者故事", "사용자 스토리",
]);

#[rustfmt::skip]
pub const CRITERIA: Phrases = Phrases(&[
    "acceptance criteria", "acceptance scenarios", "criterios de aceptación",
    "critérios de aceit…", "critères d…", "akzeptanzkriterien", "критерии при…", "受入基準",
    "受け入れ基準", "受入条件", "受け入れ条件", "验收标准", "驗收標準", "수용 기준", "인수 기준", "승인 기준",
]);

/// Captions that introduce a list of conditions, as opposed to a list of tasks.
#[rustfmt::skip]
pub const CHECKLIST: Phrases = Phrases(&[
    "done when", "definition of done", "dod", "checklist…", "criteria", "acceptance", "sign-off",
    "quality gates", "success metrics", "critérios", "criterios", "critères", "完了条件", "完了基準",
    "完了の定義", "チェックリスト", "受入基準", "受け入れ", "成功基準", "验收", "检查清单", "完成标准",
    "체크리스트", "완료 조건", "완료 기준",
]);
