//! A run that nobody watches: its start, the tasks that it goes on without, and its end.

mod blocked;
mod held;
mod notifications;
mod start;
mod whole;

use std::fs;

use serde_json::Value;

use crate::support::Project;

const THREE: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n";

/// Has `notify.command` keep what it is sent.
pub fn record_notifications(project: &mut Project) {
    project.configure(r#"notify.command = ['sh', '-c', 'cat >> "$OUT/notifications"']"#);
}

pub fn notifications(project: &Project) -> Vec<Value> {
    let text = fs::read_to_string(project.outside("notifications")).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
