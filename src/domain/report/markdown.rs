//! A report in words, and as markdown that is safe to post on a forge.

use std::collections::BTreeMap;

use super::{
    CriterionReport, CriterionState, Entry, Part, Report, RequirementReport, TaskReport, TestLink,
};
use crate::domain::agent::Contributor;
use crate::domain::strength::{Survivor, TestStrength};
use crate::domain::text::{fenced, inert, listed, markdown_inline};

const CUT: &str = "\n\nThe rest does not fit here. `specorch report --markdown` prints all of it.";

impl Report {
    /// How many tasks have each kind of evidence.
    pub(crate) fn tally(&self) -> String {
        let kinds = self.evidence_counts();
        if kinds.is_empty() {
            return "No task has been ticked on evidence yet".to_owned();
        }
        listed(kinds.iter().map(|(kind, count)| format!("{count} {kind}")), kinds.len())
    }

    /// How many criteria are in each state, and as of when; `None` if the spec has none.
    pub(crate) fn criteria_tally(&self) -> Option<String> {
        let mut states = BTreeMap::new();
        for criterion in self.requirements.iter().flat_map(|it| &it.criteria) {
            *states.entry(criterion.state).or_insert(0) += 1;
        }
        let tally =
            listed(states.iter().map(|(state, count)| format!("{count} {state}")), states.len());
        let when = match self.tested_at {
            Some(time) => format!("by the tests of {}", time.strftime("%Y-%m-%d %H:%M UTC")),
            None => "with no test run on record: `specorch verify` makes one".to_owned(),
        };
        (!states.is_empty()).then(|| format!("{tally}, {when}."))
    }

    /// At most `max_bytes` long. What needs a person comes first, so that it is the last to be cut.
    pub(crate) fn markdown(&self, max_bytes: usize) -> String {
        let not_done = (!self.open.is_empty()).then(|| format!("; {} not done", self.open.len()));
        let mut lines = vec![
            self.summary_as_markdown(),
            format!(
                "## Evidence for {}\n\n{}{}.",
                cell(&self.spec),
                self.tally(),
                not_done.unwrap_or_default()
            ),
            header(&["Task", "Evidence", "Attempts", "Tests", "Commit", "Notes", "Files"]),
        ];
        lines.extend(self.open.iter().map(|task| {
            row(&[
                &format!("{} {}", task.id, task.description),
                "not done",
                "",
                "",
                "",
                task.reason.as_deref().unwrap_or_default(),
                "",
            ])
        }));
        lines.extend(self.tasks.iter().map(|task| {
            row(&[
                &format!("{} {}", task.id, task.description),
                &task.standing(),
                &task.attempts.to_string(),
                &listed(&task.tests, 3),
                &task.short_commit(),
                &task.remarks().collect::<Vec<_>>().join(" "),
                &listed(task.files.iter().map(|file| file.display()), 3),
            ])
        }));
        lines.extend(self.parents.iter().map(|it| {
            let note = format!("Closed with {}.", listed(&it.children, 10));
            row(&[
                &format!("{} {}", it.id, it.description),
                "its children's",
                "",
                "",
                "",
                &note,
                "",
            ])
        }));
        lines.extend(self.criteria_tally().map(|tally| {
            let header = header(&["Requirement", "Tasks", "Criterion", "State", "Tests"]);
            format!("\n## Criteria\n\n{tally}\n{header}")
        }));
        for requirement in &self.requirements {
            let tasks = listed(&requirement.tasks, 10);
            lines.extend(requirement.criteria.iter().map(|it| {
                row(&[&requirement.id, &tasks, &it.id, &it.standing(), &it.described_links(3)])
            }));
        }
        let text = lines.join("\n").trim_start().to_owned();
        if text.len() <= max_bytes {
            return text;
        }
        let room = &text[..text.floor_char_boundary(max_bytes.saturating_sub(CUT.len()))];
        format!("{}{CUT}", room.rsplit_once('\n').map_or("", |(whole_rows, _)| whole_rows))
    }

    fn summary_as_markdown(&self) -> String {
        let (mut summary, mut text) = (self.summary.clone(), String::new());
        summary.specs.iter_mut().for_each(|spec| spec.directions.clear());
        for Part { title, entries, .. } in summary.parts(usize::MAX) {
            text += &format!("## {title}\n\n");
            for Entry { head, lines, commands } in entries {
                text += &format!("- **{}**\n", cell(&head));
                let lines = lines.iter().filter(|line| !line.trim().is_empty());
                text.extend(lines.map(|line| format!("  - {}\n", list_item(line))));
                if !commands.is_empty() {
                    let block = fenced(&commands.join("\n"));
                    text.extend(
                        ["\n".to_owned()]
                            .into_iter()
                            .chain(block.lines().map(|it| format!("  {it}\n"))),
                    );
                }
            }
            text += "\n";
        }
        text + &self.summary.spending().map(|it| format!("{}.\n", cell(&it))).unwrap_or_default()
    }
}

impl TaskReport {
    /// Its evidence, and whether that is stale.
    pub(crate) fn standing(&self) -> String {
        format!("{}{}", self.evidence, if self.stale { ", stale" } else { "" })
    }

    pub(crate) fn strength_sentence(&self) -> Option<String> {
        let TestStrength { caught, tried, .. } = self.strength.as_ref()?;
        Some(format!("Strength: its tests caught {caught} of {tried} deliberate faults."))
    }

    pub(crate) fn survivors(&self) -> &[Survivor] {
        self.strength.as_ref().map_or(&[], |strength| &strength.survivors)
    }

    fn remarks(&self) -> impl Iterator<Item = String> {
        let survivors = listed(self.survivors(), 3);
        let survivors = (!survivors.is_empty()).then(|| format!("Not caught: {survivors}."));
        let first = [self.stale_reason.clone(), self.strength_sentence(), survivors];
        first.into_iter().flatten().chain(self.notes.iter().cloned()).chain(self.who())
    }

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

impl CriterionReport {
    /// Its state, and whether it is stale.
    pub(crate) fn standing(&self) -> String {
        format!("{}{}", self.state, if self.stale { ", stale" } else { "" })
    }

    /// The first `most` of its tests, each with the reason why it is listed.
    pub(crate) fn described_links(&self, most: usize) -> String {
        let describe = |TestLink { test, basis, passes, stale }: &TestLink| {
            let (fails, stale) =
                (if *passes { "" } else { ", fails" }, if *stale { ", stale" } else { "" });
            format!("{test} ({basis}{fails}{stale})")
        };
        listed(self.links.iter().map(describe), most)
    }
}

impl RequirementReport {
    pub(crate) fn coverage(&self) -> String {
        let passing = self.criteria.iter().filter(|it| it.state == CriterionState::Passing).count();
        match self.tests.is_empty() && self.criteria.iter().all(|it| it.tests.is_empty()) {
            true => "no test covers it".to_owned(),
            false => format!("{passing} of {} passing", self.criteria.len()),
        }
    }
}

fn cell(text: &str) -> String {
    inert(&markdown_inline(text, 500))
}

/// A line of the spec's own may begin as a list or a rule does.
fn list_item(text: &str) -> String {
    let text = cell(text.trim().trim_start_matches("- "));
    match text.find(|c: char| !c.is_ascii_digit()) {
        Some(at) if text[at..].starts_with(['-', '+', '.', ')']) => {
            format!("{}\\{}", &text[..at], &text[at..])
        }
        _ => text,
    }
}

fn row(cells: &[&str]) -> String {
    format!("| {} |", cells.iter().map(|text| cell(text)).collect::<Vec<_>>().join(" | "))
}

fn header(cells: &[&str]) -> String {
    format!("\n{}\n|{}", row(cells), " --- |".repeat(cells.len()))
}
