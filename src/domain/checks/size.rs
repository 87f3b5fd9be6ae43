//! A change far larger than its task.

use super::edit::Edit;
use super::{Attempt, Remark, Weight};

/// What any task may add.
const BASE_LINES: usize = 500;
/// What each line of the task's text may add to that.
const LINES_PER_TASK_LINE: usize = 100;

pub fn check(attempt: &Attempt) -> Vec<Remark> {
    let asked = attempt.input.task_text.lines().filter(|line| !line.trim().is_empty()).count();
    let allowed = BASE_LINES + LINES_PER_TASK_LINE * asked;
    let size = |edit: &&Edit| edit.added.iter().filter(|line| !line.text.trim().is_empty()).count();
    // Thorough tests are never held against a task.
    let counted = attempt.edits.iter().filter(|edit| !edit.is_for_tests() && !edit.is_generated());
    let total: usize = counted.clone().map(|edit| size(&edit)).sum();
    let largest = counted.max_by_key(size).filter(|_| total > allowed);
    let remark = largest.map(|edit| {
        let message = format!(
            "the change adds {total} lines, the largest part here; a task of this length suggests \
             at most {allowed}"
        );
        edit.remark(Weight::Warning, edit.first_line(), message)
    });
    remark.into_iter().collect()
}
