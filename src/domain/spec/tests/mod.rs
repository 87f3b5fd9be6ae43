mod diagnostics;
mod documents;
mod drift;
mod tasks;

use super::testing::{DESIGN, REQUIREMENTS, spec_of};
use super::{Spec, Task};

/// A spec with this task file, and valid requirements and design.
fn parse(tasks: &str) -> Spec {
    spec_of(tasks, REQUIREMENTS, DESIGN)
}

fn each<T>(tasks: &str, read: impl Fn(&Task) -> T) -> Vec<T> {
    parse(tasks).tasks.iter().map(read).collect()
}

fn ids(tasks: &str) -> Vec<String> {
    each(tasks, |task| task.id.to_string())
}

/// Each diagnostic as `CODE:LINE`.
fn codes(spec: &Spec) -> Vec<String> {
    spec.diagnostics.iter().map(|found| format!("{}:{}", found.code, found.line)).collect()
}
