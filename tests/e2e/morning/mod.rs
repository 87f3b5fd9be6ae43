//! What a person finds who comes back to a night's work.

mod answers;
mod diff;
mod queue;
mod several;
mod summary;
mod timeline;

use serde_json::Value;

use crate::support::*;

const ONE: &str = "- [ ] 1. Build a\n";
const TWO: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n";
const DEPLOY: &str = "- [ ] 1. Build a\n- [ ] 2. Deploy to production\n  - _Kind: manual_\n  - Press the red button\n";

fn summary(project: &Project) -> Value {
    project.specorch(&["report", "--format", "json"]).exits(0).json()["summary"].take()
}

/// Each as in `demo 2 manual`.
fn needs(project: &Project) -> Vec<String> {
    let line = |need: &Value| {
        let words = ["spec", "taskId", "kind"].map(|field| need[field].as_str());
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    summary(project)["needsYou"].as_array().unwrap().iter().map(line).collect()
}

fn add_spec(project: &Project, name: &str, tasks: &str) {
    project.write(&format!(".kiro/specs/{name}/tasks.md"), tasks);
    project.commit();
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not next in:\n{text}")).1
    });
}
