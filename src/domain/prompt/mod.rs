//! What an agent is told: the task and what it cites, never the whole spec.

mod coverage;
mod documents;
mod excerpts;
mod feedback;
mod other_tasks;
mod steering;
mod template;
#[cfg(test)]
mod tests;

pub use documents::Document;
pub use feedback::Sides;
pub use steering::Steering;
pub use template::Template;

use std::collections::HashSet;
use std::path::Path;

use super::agent::Role;
use super::error::Error;
use super::failure::Failure;
use super::gate::TddHalf;
use super::job::{Feedback, RunView};
use super::schedule::ParentTurn;
use super::spec::{Spec, Task, TaskKind, TddPart};
use super::text::{fenced, head_and_tail, listed};

const MAX_PLAN_BYTES: usize = 100_000;
const MAX_BACKGROUND_BYTES: usize = 12_000;

/// A task as every role is told of it.
#[derive(Debug, Clone, Copy)]
pub struct TaskPrompt<'a> {
    pub spec: &'a Spec,
    pub task: &'a Task,
    pub half: TddHalf,
    pub run: &'a RunView,
    /// What a person has said about this task.
    pub note: Option<&'a str>,
}

/// What the project around a spec adds to the prompt for a task.
#[derive(Debug, Clone, Default)]
pub struct ProjectContext {
    pub steering: Vec<Steering>,
    pub documents: Vec<Document>,
    pub test_commands: Vec<String>,
    /// The other commands that check the work.
    pub checks: Vec<String>,
}

impl TaskPrompt<'_> {
    /// The role in which the task is worked on.
    pub fn role(&self) -> Role {
        let is_red = self.half == TddHalf::Red || self.task.tdd_part == Some(TddPart::Red);
        if is_red { Role::WriteTests } else { Role::Implement }
    }

    pub fn work(
        &self,
        template: &Template,
        project: &ProjectContext,
        feedback: &Feedback,
    ) -> String {
        let text = self.spec.text_of(self.task);
        let context = [self.excerpts(), documents::section(&project.documents, &text)].concat();
        self.render(
            template,
            &[
                ("context", &context),
                ("steering", &steering::section(&project.steering, &text)),
                ("other_tasks", &[self.earlier_tasks(), self.tasks_to_come()].concat()),
                ("test_command", &commands(&project.test_commands, "none yet")),
                ("checks", &commands(&project.checks, "none configured")),
                ("tagging", &self.tagging()),
                ("feedback", &feedback::section(feedback, &self.task.details)),
            ],
        )
    }

    pub fn analysis(
        &self,
        template: &Template,
        failure: &Failure,
        remembered: &[String],
    ) -> String {
        self.render(
            template,
            &[
                ("failure", &feedback::failure_text(failure)),
                ("remembered", &feedback::remembered_section(remembered)),
            ],
        )
    }

    pub fn review(&self, template: &Template, results: &str, report: &str, diff: &str) -> String {
        let diff = if diff.is_empty() { "Nothing was changed.".to_owned() } else { fenced(diff) };
        self.render(
            template,
            &[
                ("results", results),
                ("report", &fenced(report)),
                ("diff", &diff),
                ("coverage", &self.coverage_question()),
                ("other_tasks", &self.tasks_to_come()),
            ],
        )
    }

    fn render(&self, template: &Template, own: &[(&str, &str)]) -> String {
        let (task, criteria, files) = (self.task_text(), self.criteria(), spec_files(self.spec));
        template.render(
            &[&[("task", &*task), ("criteria", &criteria), ("spec_files", &files)], own].concat(),
        )
    }

    fn task_text(&self) -> String {
        let entry = |label: &str, task: &Task| {
            let file =
                task.file.as_ref().map(|it| format!(" (in {})", it.display())).unwrap_or_default();
            format!("{label} {}: {}{file}\n{}", task.id, task.description, task.details)
                .trim_end()
                .to_owned()
        };
        let mut parts = vec![entry("Task", self.task)];
        parts.extend(
            self.spec
                .ancestors(self.task)
                .map(|parent| entry("For context, it is part of", parent)),
        );
        parts.extend(self.demand().map(str::to_owned));
        parts.extend(self.spec.is_plan().then(|| self.plan_text()));
        let advice = self.run.advice.iter();
        parts.extend(
            advice.map(|note| format!("From the person in charge, for every task: {note}")),
        );
        parts.extend(self.note.map(|note| format!("From the person in charge: {note}")));
        parts.join("\n\n")
    }

    /// A plan was written for a loop in which the agent does the bookkeeping.
    fn plan_text(&self) -> String {
        let background = match self.spec.background.as_str() {
            "" => String::new(),
            text => format!(
                "\n\nWhat the plan says of all its tasks:\n\n{}",
                fenced(&head_and_tail(text, MAX_BACKGROUND_BYTES))
            ),
        };
        format!(
            "Its steps are one piece of work. Where they or the project's documents say to commit, to \
             mark progress, to write a summary, to move the plan or to go on to another task, the \
             orchestrator sees to that, and it is no part of this task.{background}"
        )
    }

    /// What the kind of task asks beyond its words.
    fn demand(&self) -> Option<&'static str> {
        Some(match (self.half, self.task.tdd_part, self.task.kind) {
            (TddHalf::Red, ..) => {
                "This step is only the task's failing tests; its code comes in a later step."
            }
            (TddHalf::Green, ..) | (_, Some(TddPart::Green), _) => {
                "Its failing tests are written and frozen. Make them pass, and do not change them."
            }
            (_, _, TaskKind::Red) => {
                "Its new tests are meant to fail. Do not fix the code or make them pass."
            }
            (_, _, TaskKind::Test) => "This task is done when its tests are written and pass.",
            (_, _, TaskKind::Verify) => {
                "Nothing need change: check it, fix what is wrong, and say what you saw."
            }
            (_, _, TaskKind::Checkpoint) => {
                "This is a checkpoint: the whole suite and the checks must pass."
            }
            (_, _, TaskKind::Code) => match self.run.schedule(self.spec).turn_of(&self.task.id)? {
                ParentTurn::First => {
                    "This step is what these lines themselves order. Its subtasks come afterwards."
                }
                ParentTurn::Last => {
                    "Its subtasks are done. This step is only whatever these lines order beyond them."
                }
            },
            (_, _, TaskKind::Manual) => return None,
        })
    }

    fn criteria(&self) -> String {
        let items: Vec<String> =
            self.references().iter().map(|reference| format!("- {reference}")).collect();
        titled("What it must satisfy", &items.join("\n"))
    }

    /// The criteria and properties that the task cites, each with its words.
    pub fn references(&self) -> Vec<String> {
        let cited = self.spec.cited(self.task);
        let criteria = cited.criteria.iter().map(|(id, text)| format!("{id}: {text}"));
        let properties = cited
            .properties
            .iter()
            .map(|it| format!("Property {}: {}. {}", it.number, it.title, it.statement));
        criteria.chain(properties).collect()
    }
}

/// A section of a prompt; nothing when it has no body.
fn titled(title: &str, body: &str) -> String {
    if body.trim().is_empty() {
        String::new()
    } else {
        format!("## {title}\n\n{}\n\n", body.trim_end())
    }
}

fn commands(lines: &[String], if_none: &str) -> String {
    if lines.is_empty() { if_none.to_owned() } else { format!("`{}`", lines.join("`, `")) }
}

/// The words of `text` that are long enough to say what it is about, in lower case.
fn key_words(text: &str) -> HashSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.chars().count() > 4);
    words.map(|word| word.to_lowercase().trim_end_matches('s').to_owned()).collect()
}

fn spec_files(spec: &Spec) -> String {
    let source = &spec.source;
    let documents = source.requirements.iter().chain(&source.design).map(|file| &file.path);
    listed(
        [&source.location.tasks_file].into_iter().chain(documents).map(|it| it.display()),
        usize::MAX,
    )
}

/// Asks which of `tasks` depend on which. The more they are, the less is quoted of each.
pub fn plan(template: &Template, spec: &Spec, tasks: &[&Task]) -> String {
    let room = MAX_PLAN_BYTES / tasks.len().max(1);
    let entry = |task: &&Task| {
        let parent =
            spec.ancestors(task).next().map(|it| format!(" (part of: {})", it.description));
        let text = format!("{}{}\n{}", task.description, parent.unwrap_or_default(), task.details);
        format!("Task {}: {}", task.id, head_and_tail(text.trim_end(), room))
    };
    let entries: Vec<_> = tasks.iter().map(entry).collect();
    template.render(&[("tasks", &fenced(&entries.join("\n\n"))), ("spec_files", &spec_files(spec))])
}

/// Asks for a new spec, and says what was wrong with the last draft.
pub fn draft(
    template: &Template,
    name: &str,
    folder: &Path,
    description: &str,
    fault: Option<&Error>,
) -> String {
    let fault = fault.map(|error| {
        let lines = error
            .diagnostics
            .iter()
            .take(20)
            .map(|it| format!("\n{}:{}: {}", it.file.display(), it.line, it.message));
        fenced(&format!("{error}{}", lines.collect::<String>()))
    });
    template.render(&[
        ("name", name),
        ("folder", &folder.display().to_string()),
        ("description", &fenced(description)),
        ("feedback", &titled("Fix this in your last draft", &fault.unwrap_or_default())),
    ])
}

/// `prompt` again, with the reason why its answer could not be used.
pub fn sent_back(prompt: &str, answer: &str, reason: &str) -> String {
    let body = format!(
        "{}\n\nIt could not be used: {reason}. Answer again, ending with the JSON object.",
        fenced(&head_and_tail(answer, 4_000)),
    );
    format!("{prompt}\n{}", titled("Your last answer", &body))
}
