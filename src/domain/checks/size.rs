//! Warns of a change that is far larger than its task suggests.

use super::edit::EditedFile;
use super::{CheckedAttempt, DefaultSeverity, RawFinding};

/// The number of lines that any task may add.
const BASE_LINES: usize = 500;
/// The additional allowance for each line of the task's text.
const LINES_PER_TASK_LINE: usize = 100;

pub fn check(attempt: &CheckedAttempt) -> Vec<RawFinding> {
    let asked = attempt.input.task_text.lines().filter(|line| !line.trim().is_empty()).count();
    let allowed = BASE_LINES + LINES_PER_TASK_LINE * asked;
    let size =
        |edit: &&EditedFile| edit.added.iter().filter(|line| !line.text.trim().is_empty()).count();
    // Test code does not count towards the limit.
    let counted = attempt.edits.iter().filter(|edit| !edit.is_for_tests() && !edit.is_generated());
    let total: usize = counted.clone().map(|edit| size(&edit)).sum();
    let largest = counted.max_by_key(size).filter(|_| total > allowed);
    let finding = largest.map(|edit| {
        let message = format!(
            "the change adds {total} lines, the largest part here; a task of this length suggests \
             at most {allowed}"
        );
        edit.finding(DefaultSeverity::Warning, edit.first_line(), message)
    });
    finding.into_iter().collect()
}
