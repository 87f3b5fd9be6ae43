//! A report in words, and as markdown that is safe to post on a forge.

use std::collections::BTreeMap;

use super::{Report, RequirementReport, TaskReport};
use crate::domain::agent::Contributor;
use crate::domain::text::{counted, inert, listed, markdown_inline};

const CUT: &str = "\n\nThe rest does not fit here. `specorch report --markdown` prints all of it.";

impl Report {
    /// How many tasks have each kind of evidence.
    pub(crate) fn tally(&self) -> String {
        let mut kinds = BTreeMap::new();
        for task in &self.tasks {
            *kinds.entry(task.evidence).or_insert(0) += 1;
        }
        if kinds.is_empty() {
            return "No task has been ticked on evidence yet".to_owned();
        }
        listed(kinds.iter().map(|(kind, count)| format!("{count} {kind}")), kinds.len())
    }

    /// At most `max_bytes` long. What is not done comes first, so that it is the last to be cut.
    pub(crate) fn markdown(&self, max_bytes: usize) -> String {
        let not_done = (!self.open.is_empty()).then(|| format!("; {} not done", self.open.len()));
        let mut lines = vec![
            format!(
                "## Evidence for {}\n\n{}{}.",
                cell(&self.spec),
                self.tally(),
                not_done.unwrap_or_default()
            ),
            header(&["Task", "Evidence", "Attempts", "Tests", "Commit", "Notes"]),
        ];
        lines.extend(self.open.iter().map(|task| {
            row(&[
                &format!("{} {}", task.id, task.description),
                "not done",
                "",
                "",
                "",
                task.reason.as_deref().unwrap_or_default(),
            ])
        }));
        lines.extend(self.tasks.iter().map(|task| {
            row(&[
                &format!("{} {}", task.id, task.description),
                &task.evidence.to_string(),
                &task.attempts.to_string(),
                &listed(&task.tests, 3),
                &task.short_commit(),
                &task.notes.iter().cloned().chain(task.who()).collect::<Vec<_>>().join(" "),
            ])
        }));
        lines.extend(self.parents.iter().map(|it| {
            let note = format!("Closed with {}.", listed(&it.children, 10));
            row(&[&format!("{} {}", it.id, it.description), "its children's", "", "", "", &note])
        }));
        lines.extend(
            (!self.requirements.is_empty()).then(|| header(&["Requirement", "Tasks", "Tests"])),
        );
        lines.extend(
            self.requirements
                .iter()
                .map(|it| row(&[&it.id, &listed(&it.tasks, 10), &it.coverage()])),
        );
        let text = lines.join("\n");
        if text.len() <= max_bytes {
            return text;
        }
        let room = &text[..text.floor_char_boundary(max_bytes.saturating_sub(CUT.len()))];
        format!("{}{CUT}", room.rsplit_once('\n').map_or("", |(whole_rows, _)| whole_rows))
    }
}

impl TaskReport {
    /// Who did what, in a sentence.
    pub(crate) fn who(&self) -> Option<String> {
        let part = |Contributor { role, agent, model }: &Contributor| {
            let model = model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
            format!("{} by {agent}{model}", role.as_str())
        };
        (!self.agents.is_empty())
            .then(|| format!("Agents: {}.", listed(self.agents.iter().map(part), 10)))
    }

    pub(crate) fn short_commit(&self) -> String {
        self.commit.iter().flat_map(|hash| hash.chars().take(8)).collect()
    }
}

impl RequirementReport {
    pub(crate) fn coverage(&self) -> String {
        match self.tests.len() {
            0 => "no test covers it".to_owned(),
            count => counted(count, "test"),
        }
    }
}

fn cell(text: &str) -> String {
    inert(&markdown_inline(text, 500))
}

fn row(cells: &[&str]) -> String {
    format!("| {} |", cells.iter().map(|text| cell(text)).collect::<Vec<_>>().join(" | "))
}

fn header(cells: &[&str]) -> String {
    format!("\n{}\n|{}", row(cells), " --- |".repeat(cells.len()))
}
