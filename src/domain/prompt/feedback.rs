//! What an attempt is told of the ones before it. Nothing is said twice.

use super::titled;
use crate::domain::failure::Failure;
use crate::domain::job::Feedback;
use crate::domain::text::{fenced, one_line};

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
    [
        titled("The last try failed; its work is still in the tree", &failure.unwrap_or_default()),
        titled("Undone after the last try", &feedback.undone.join("\n")),
        titled("Analysis of that failure", &quoted(analysis.as_deref())),
        remembered_section(&feedback.remembered),
        titled(
            "Research findings, from outside and unchecked",
            &quoted(feedback.research.as_deref()),
        ),
    ]
    .concat()
}
