//! What an attempt is told of the ones before it. Nothing is said twice.

use std::path::PathBuf;

use super::titled;
use crate::domain::failure::Failure;
use crate::domain::job::Feedback;
use crate::domain::text::{fenced, head_and_tail, listed, one_line};

const MAX_SIDE_BYTES: usize = 20_000;

pub fn failure_text(failure: &Failure) -> String {
    let requirements =
        Some(failure.tag.requirements.join(", ")).filter(|joined| !joined.is_empty());
    let facts = [
        ("Failed test", &failure.failed_test),
        ("Property", &failure.tag.property),
        ("Requirements", &requirements),
        ("Counterexample", &failure.counterexample),
        ("Seed", &failure.seed),
    ];
    let facts = facts.iter().filter_map(|(label, fact)| {
        Some(format!("{label}: {}\n", one_line(fact.as_ref()?, 2_000)))
    });
    // The output often begins with the very lines that the message quotes.
    let is_quoted = |line: &&str| failure.message.contains(line.trim());
    let stack: Vec<_> = failure.stack.lines().skip_while(is_quoted).collect();
    fenced(&format!("{}{}\n\n{}", facts.collect::<String>(), failure.message, stack.join("\n")))
}

pub fn remembered_section(remembered: &[String]) -> String {
    let body = if remembered.is_empty() { String::new() } else { fenced(&remembered.join("\n")) };
    titled("Similar failures in this project's past", &body)
}

/// `task_details` may hold the correction already, as a clarification.
pub fn section(feedback: &Feedback, task_details: &str) -> String {
    let quoted = |text: Option<&str>| text.map(fenced).unwrap_or_default();
    let is_in_task = |text: &&str| task_details.contains(text);
    let correction = feedback.correction.as_deref().filter(|it| !is_in_task(it));
    let analysis: Vec<_> = feedback.root_cause.as_deref().into_iter().chain(correction).collect();
    let analysis = Some(analysis.join(" ")).filter(|it| !it.is_empty());
    let failure = feedback.failure.as_ref().map(failure_text);
    let earlier =
        feedback.earlier_corrections.iter().filter(|it| Some(*it) != feedback.correction.as_ref());
    let earlier = earlier.cloned().collect::<Vec<_>>().join("\n");
    [
        titled("The last try failed; its work is still in the tree", &failure.unwrap_or_default()),
        titled("The tree has moved on", feedback.merge.as_deref().unwrap_or_default()),
        titled("Undone after the last try", &feedback.undone.join("\n")),
        titled("Analysis of that failure", &quoted(analysis.as_deref())),
        titled(
            "Corrections after earlier tries",
            &quoted(Some(&*earlier).filter(|it| !it.is_empty())),
        ),
        remembered_section(&feedback.remembered),
        titled(
            "Research findings, from outside and unchecked",
            &quoted(feedback.research.as_deref()),
        ),
    ]
    .concat()
}

/// What an agent whose work has not landed is told of the tree that it goes on in.
#[derive(Debug, Clone, Default)]
pub struct Sides {
    pub conflicts: Vec<PathBuf>,
    /// Its new files that git now ignores.
    pub ignored: Vec<PathBuf>,
    pub lockfiles: Vec<PathBuf>,
    /// The diffs of what has landed, and of its own changes that are not in the tree.
    pub landed: String,
    pub own: String,
}

impl Sides {
    pub fn describe(&self) -> String {
        let shown = |paths: &[PathBuf]| listed(paths.iter().map(|path| path.display()), 20);
        let quoted = |diff: &str| match diff {
            "" => String::new(),
            diff => format!("\n\n{}", fenced(&head_and_tail(diff, MAX_SIDE_BYTES))),
        };
        let parts = [
            ("This has landed, and must stay:", quoted(&self.landed)),
            (
                "These files are without your changes, which conflict with what they have now: ",
                shown(&self.conflicts),
            ),
            (
                "These files of yours are left out, since git now ignores them and no commit would have them: ",
                shown(&self.ignored),
            ),
            (
                "The rest of your work is in the tree. Make these changes again, so that they fit:",
                quoted(&self.own),
            ),
            (
                "Have the package manager bring these up to date, and do not edit them by hand: ",
                shown(&self.lockfiles),
            ),
        ];
        let parts = parts.into_iter().filter(|(_, content)| !content.is_empty());
        parts.map(|(lead, content)| format!("{lead}{content}")).collect::<Vec<_>>().join("\n\n")
    }
}
