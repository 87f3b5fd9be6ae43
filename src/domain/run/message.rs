//! The messages of our commits, and the errors for a hook that refuses one.

use std::path::PathBuf;

use crate::domain::branch::Head;
use crate::domain::error::{Error, ErrorCode};
use crate::domain::gate::Review;
use crate::domain::healing::Healing;
use crate::domain::report::{AUDIT_MARK, EvidenceRecord, MAX_LINE_CHARS};
use crate::domain::settings::GitSettings;
use crate::domain::spec::Task;
use crate::domain::spec::{TaskId, TaskKind};
use crate::domain::subject::{CommitType, Subject, SubjectTemplate};
use crate::domain::text::{closing_nothing, head_and_tail, inert, listed, one_line};

const TASK_SUBJECT: &str = "{type}: task {id} {title}";
const OTHER_SUBJECT: &str = "{type}: {title}";
const MAX_LISTED: usize = 20;
const MAX_HOOK_OUTPUT_BYTES: usize = 4_000;

/// Writes the messages of one spec's commits.
#[derive(Debug, Clone, Copy)]
pub struct Messages<'a> {
    pub settings: &'a GitSettings,
    pub spec: &'a str,
}

/// What a task's commit is about.
pub struct TaskWork<'a> {
    pub kind: TaskKind,
    pub tick: &'a EvidenceRecord,
    /// Without the spec and our own files.
    pub files: Vec<&'a PathBuf>,
    pub passed_review: Option<&'a Review>,
    pub healings: &'a [Healing],
}

impl Messages<'_> {
    pub fn for_task(self, work: TaskWork<'_>) -> String {
        let TaskWork { kind, tick, files, passed_review, healings } = work;
        let commit_type = match kind {
            TaskKind::Code => CommitType::of(&tick.title, &files),
            TaskKind::Test | TaskKind::Red => CommitType::Test,
            TaskKind::Verify | TaskKind::Checkpoint | TaskKind::Manual => CommitType::Chore,
        };
        let mut lines =
            vec![format!("Evidence: {}", tick.evidence), format!("Attempts: {}", tick.attempts)];
        lines
            .extend(tick.held_for.iter().map(|it| format!("Held, and not ticked: {}", it.summary)));
        let findings = passed_review.iter().flat_map(|review| &review.findings).take(MAX_LISTED);
        lines.extend(
            findings.map(|it| format!("Finding: {} ({}): {}", it.area, it.severity, it.message)),
        );
        let corrections = healings.iter().take(MAX_LISTED);
        lines.extend(corrections.map(|healing| format!("Correction: {}", healing.correction)));
        let mut body = self.body(&lines);
        let mut default = TASK_SUBJECT.to_owned();
        // A subject that the user has laid down gets nothing added.
        match (passed_review, &self.settings.message) {
            (None, _) => {}
            (Some(_), None) => default += &format!(" [{AUDIT_MARK}]"),
            (Some(_), Some(_)) => body += &format!("Review: [{AUDIT_MARK}]\n"),
        }
        format!("{}\n\n{body}", self.subject(&default, commit_type, tick.id.as_str(), &tick.title))
    }

    /// With no parents, the commit only holds changes to the spec.
    pub fn for_closing(self, parents: &[TaskId]) -> String {
        let ids = listed(parents, 5);
        let title =
            if ids.is_empty() { "update the spec".into() } else { format!("close task {ids}") };
        format!(
            "{}\n\n{}",
            self.subject(OTHER_SUBJECT, CommitType::Chore, &ids, &title),
            self.body(&[])
        )
    }

    /// For the tick of a task that was held.
    pub fn for_agreement(self, tick: &EvidenceRecord) -> String {
        let title = format!("tick task {} {}", tick.id, tick.title);
        let subject = self.subject(OTHER_SUBJECT, CommitType::Chore, tick.id.as_str(), &title);
        format!("{subject}\n\n{}", self.body(&[format!("Evidence: {}", tick.evidence)]))
    }

    pub fn for_undo(self, tick: &EvidenceRecord, commit: &str) -> String {
        let title = format!("undo task {} {}", tick.id, tick.title);
        let subject = self.subject(OTHER_SUBJECT, CommitType::Revert, tick.id.as_str(), &title);
        format!("{subject}\n\nThis reverts commit {commit}.\n\n{}", self.body(&[]))
    }

    /// A message like that of `task` or of any task, to try a hook with.
    pub fn sample(self, task: Option<&Task>) -> String {
        let (id, title) =
            task.map_or(("1", "Add the first part"), |it| (it.id.as_str(), &it.description));
        let subject = self.subject(TASK_SUBJECT, CommitType::Feat, id, title);
        format!("{subject}\n\n{}", self.body(&["Evidence: tested".to_owned()]))
    }

    fn subject(self, default: &str, commit_type: CommitType, id: &str, title: &str) -> String {
        let template =
            self.settings.message.clone().unwrap_or_else(|| SubjectTemplate::new(default));
        // An agent may have written the task.
        let [spec, id, title] = [self.spec, id, title].map(|it| closing_nothing(&unmarked(it)));
        template.fill(Subject { commit_type, spec: &spec, id: &id, title: &title })
    }

    fn body(self, lines: &[String]) -> String {
        let spec = format!("Spec: {}", self.spec);
        let line = |text: &String| one_line(&inert(&unmarked(text)), MAX_LINE_CHARS) + "\n";
        [&spec].into_iter().chain(lines).map(line).collect()
    }
}

/// Only a passed review may put the mark in a message, so it is taken out of all other text.
fn unmarked(text: &str) -> String {
    one_line(text, usize::MAX).replace(AUDIT_MARK, "audit passed")
}

/// No agent can mend this, so the run stops.
pub fn refused_message(message: &str, hook_output: &str) -> Error {
    let subject = message.lines().next().unwrap_or_default();
    Error::new(
        ErrorCode::Git,
        format!("a git hook refused the commit message `{subject}`:\n{}", quoted(hook_output)),
        "Set git.message in specorch.toml to a subject that the hook takes, such as \
         \"PROJ-123: {title}\", then run again; restart a service first.",
    )
}

pub fn refused_branch(head: &Head, hook_output: &str) -> Error {
    Error::new(
        ErrorCode::Git,
        format!("a git hook refuses every commit on {head}:\n{}", quoted(hook_output)),
        "Run again with --branch, or with --branch=NAME for a name that the hook takes \
         (run.branch in specorch.toml).",
    )
}

fn quoted(output: &str) -> String {
    let output = head_and_tail(output, MAX_HOOK_OUTPUT_BYTES);
    output.lines().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}
