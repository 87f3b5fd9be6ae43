//! The message of a task's commit.

use crate::domain::gate::Review;
use crate::domain::report::EvidenceRecord;
use crate::domain::spec::{TaskId, TaskKind};
use crate::domain::text::{listed, one_line};

const AUDIT_MARK: &str = "AUDIT_PASSED";
const MAX_SUBJECT_CHARS: usize = 72;
const MAX_LINE_CHARS: usize = 98;
const MAX_LISTED: usize = 20;

/// Only a passed review may put the mark in a message, so it is taken out of all other text.
fn line(text: &str, max_chars: usize) -> String {
    one_line(text, max_chars).replace(AUDIT_MARK, "audit passed")
}

/// In the Conventional Commits form, which is what most commit hooks ask for.
pub fn for_task(
    spec: &str,
    kind: TaskKind,
    tick: &EvidenceRecord,
    passed_review: Option<&Review>,
) -> String {
    let prefix = match kind {
        TaskKind::Code => "feat",
        TaskKind::Test | TaskKind::Red => "test",
        TaskKind::Verify | TaskKind::Checkpoint | TaskKind::Manual => "chore",
    };
    let mut message =
        line(&format!("{prefix}: task {} {}", tick.id, tick.title), MAX_SUBJECT_CHARS);
    if passed_review.is_some() {
        message += &format!(" [{AUDIT_MARK}]");
    }
    let mut body = vec![
        format!("Spec: {spec}"),
        format!("Evidence: {}", tick.evidence),
        format!("Attempts: {}", tick.attempts),
    ];
    body.extend(tick.tests.iter().take(MAX_LISTED).map(|test| format!("Test: {}", test.test)));
    let findings = passed_review.iter().flat_map(|review| &review.findings).take(MAX_LISTED);
    body.extend(
        findings.map(|it| format!("Finding: {} ({}): {}", it.area, it.severity, it.message)),
    );
    let body: Vec<String> = body.iter().map(|text| line(text, MAX_LINE_CHARS)).collect();
    format!("{message}\n\n{}\n", body.join("\n"))
}

pub fn for_closing(spec: &str, parents: &[TaskId]) -> String {
    let subject = line(&format!("chore: close task {}", listed(parents, 5)), MAX_SUBJECT_CHARS);
    format!("{subject}\n\n{}\n", line(&format!("Spec: {spec}"), MAX_LINE_CHARS))
}
