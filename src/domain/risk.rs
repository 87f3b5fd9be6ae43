//! What is at stake in a change, and so whether a person is asked.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::change::{Change, ChangeKind};
use super::decision::{Concern, Decision, Severity, Trigger};
use super::error::{Error, ErrorCode, Result};
use super::id::Key;
use super::settings::DecisionSettings;
use super::spec::{
    KIRO_SPECS, SpecEdit, SpecEditKind, SpecLocation, TASKS_FILE, TaskId, in_usual_place,
};
use super::text::{head_and_tail, listed, plain};
use crate::domain::text::path_words;

const MAX_DIFF_BYTES: usize = 64_000;
const MAX_LISTED: usize = 100;

/// Compiles the user's globs. `*` stays within a folder, and case does not matter.
pub fn glob_set(globs: &[String]) -> Result<GlobSet> {
    let invalid = |cause: globset::Error| {
        Error::new(ErrorCode::InvalidConfig, cause.to_string(), "Fix the glob in specorch.toml.")
            .with_source(cause)
    };
    let mut set = GlobSet::builder();
    for glob in globs {
        let glob = GlobBuilder::new(glob).literal_separator(true).case_insensitive(true).build();
        set.add(glob.map_err(invalid)?);
    }
    set.build().map_err(invalid)
}

/// The paths that a person wants to hear about.
#[derive(Debug)]
pub struct SensitivePaths([(Trigger, &'static str, GlobSet); 3]);

impl SensitivePaths {
    pub fn new(settings: &DecisionSettings) -> Result<Self> {
        Ok(Self([
            (Trigger::SecurityPath, "security-sensitive", glob_set(&settings.security_paths)?),
            (Trigger::ArchitecturePath, "architectural", glob_set(&settings.architecture_paths)?),
            (Trigger::DeploymentPath, "deployment", glob_set(&settings.deployment_paths)?),
        ]))
    }

    /// The concerns that `changes` raise. A path that `task_text` names weighs less.
    pub fn concerns(&self, changes: &[Change], task_text: &str) -> Vec<Concern> {
        let paths = |wanted: &dyn Fn(&Change) -> bool| -> Vec<PathBuf> {
            changes.iter().filter(|change| wanted(change)).map(|c| c.path.clone()).collect()
        };
        let deleted = paths(&|change| change.kind == ChangeKind::Deleted);
        let sensitive = self.0.iter().map(|(trigger, adjective, globs)| {
            let matched = paths(&|c| c.kind != ChangeKind::FolderAdded && globs.is_match(&c.path));
            (*trigger, format!("changes {adjective} files"), matched)
        });
        std::iter::once((Trigger::FilesDeleted, "deletes files".to_owned(), deleted))
            .chain(sensitive)
            .filter(|(_, _, paths)| !paths.is_empty())
            .map(|(trigger, deed, paths)| {
                let all_named = paths.iter().all(|path| names(task_text, path));
                let severity = if all_named { Severity::Low } else { Severity::Medium };
                let shown = listed(paths.iter().map(|path| path.display()), 5);
                Concern {
                    paths,
                    ..Concern::new(trigger, severity, format!("The task {deed}: {shown}."))
                }
            })
            .collect()
    }
}

/// The concern that changing another spec raises: a box ticked there would be work never done.
pub fn other_specs(changes: &[Change], running: &SpecLocation, task_text: &str) -> Option<Concern> {
    let own_folder = running.tasks_file.parent().filter(|_| running.dialect.format().has_folder());
    let is_in_another_spec = |path: &Path| {
        // Plans share their folders with other documents, which a task may be about.
        let is_of_a_spec = path.starts_with(KIRO_SPECS)
            || (in_usual_place(path) && (path.ends_with(TASKS_FILE) || !names(task_text, path)));
        is_of_a_spec && !own_folder.is_some_and(|own| path.starts_with(own))
    };
    let rewritten =
        changes.iter().filter(|it| matches!(it.kind, ChangeKind::Modified | ChangeKind::Deleted));
    let paths: Vec<PathBuf> =
        rewritten.map(|it| it.path.clone()).filter(|path| is_in_another_spec(path)).collect();
    let summary =
        format!("Another spec is changed: {}.", listed(paths.iter().map(|path| path.display()), 5));
    (!paths.is_empty())
        .then(|| Concern { paths, ..Concern::new(Trigger::SpecRewrite, Severity::High, summary) })
}

/// Whether `text` names the file, or a folder that holds it.
fn names(text: &str, path: &Path) -> bool {
    path_words(text)
        .any(|word| path.ends_with(word) || (word.contains('/') && path.starts_with(word)))
}

impl Concern {
    pub fn new(trigger: Trigger, severity: Severity, summary: impl Into<String>) -> Self {
        Self { trigger, severity, summary: summary.into(), paths: Vec::new(), breaking: Vec::new() }
    }

    /// The concern that a correction to the spec raises.
    pub fn of_edit(edit: &SpecEdit) -> Self {
        let (trigger, severity, deed) = match edit.nature {
            SpecEditKind::Clarification => (Trigger::TaskClarification, Severity::Low, "clarifies"),
            SpecEditKind::Addition => (Trigger::SpecAddition, Severity::Medium, "adds to"),
            SpecEditKind::Rewrite => (Trigger::SpecRewrite, Severity::High, "rewrites"),
        };
        let summary = format!("The correction {deed} {} in {}.", edit.section, edit.file.display());
        let rewritten = (edit.nature == SpecEditKind::Rewrite).then(|| edit.section.clone());
        Self {
            paths: vec![edit.file.clone()],
            breaking: rewritten.into_iter().collect(),
            ..Self::new(trigger, severity, summary)
        }
    }
}

impl Decision {
    /// The impact analysis of `concerns`; `None` when there are none.
    pub(crate) fn new(id: &Key, task: &TaskId, concerns: &[Concern], diff: &str) -> Option<Self> {
        let gravest = concerns.iter().rev().max_by_key(|concern| concern.severity)?;
        let distinct = |mut items: Vec<String>| {
            items.sort();
            items.dedup();
            items.iter().take(MAX_LISTED).map(|item| plain(item)).collect::<Vec<_>>()
        };
        let paths = concerns.iter().flat_map(|concern| &concern.paths);
        let mut affected = distinct(paths.map(|path| path.display().to_string()).collect());
        if affected.is_empty() {
            affected.push(format!("task {task}"));
        }
        let breaking = distinct(concerns.iter().flat_map(|c| c.breaking.clone()).collect());
        let summaries: Vec<&str> =
            concerns.iter().map(|concern| concern.summary.as_str()).collect();
        Some(Self {
            id: id.to_string(),
            task_id: task.clone(),
            trigger: gravest.trigger,
            severity: gravest.severity,
            risk: risk(gravest.severity, affected.len(), breaking.len()),
            summary: plain(&summaries.join(" ")),
            affected,
            breaking,
            rollback: rollback(gravest.trigger).to_owned(),
            diff: plain(&head_and_tail(diff, MAX_DIFF_BYTES)),
            findings: Vec::new(),
        })
    }
}

/// Each severity has a quarter of the scale; the change's reach places it inside that quarter.
fn risk(severity: Severity, affected: usize, breaking: usize) -> u8 {
    let floor = match severity {
        Severity::Low => 0,
        Severity::Medium => 25,
        Severity::High => 50,
        Severity::Critical => 75,
    };
    floor + (affected * 2 + breaking * 5).min(25) as u8
}

fn rollback(trigger: Trigger) -> &'static str {
    match trigger {
        Trigger::Checkpoint | Trigger::ManualTask => {
            "Untick the task in the task file, and it runs again."
        }
        Trigger::ReferenceLost => {
            "Compare the tree with the last commit yourself: going on cannot be taken back."
        }
        Trigger::TaskClarification | Trigger::SpecAddition | Trigger::SpecRewrite => {
            "Reject it now, or later restore the file from git or from .kiro/state/backups."
        }
        _ => {
            "Reject it now, and the files are set aside and put back; or later revert the task's commit."
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn concerns(path: &str, kind: ChangeKind, task_text: &str) -> Vec<(Trigger, Severity)> {
        let paths = SensitivePaths::new(&DecisionSettings::default()).unwrap();
        let found = paths.concerns(&[Change { path: path.into(), kind }], task_text);
        found.iter().map(|concern| (concern.trigger, concern.severity)).collect()
    }

    #[test]
    fn sensitive_and_deleted_paths_are_medium_unless_the_task_names_them() {
        use ChangeKind::*;
        use Severity::*;
        use Trigger::*;
        assert_eq!(concerns("src/author.rs", Modified, ""), []);
        assert_eq!(concerns("src/Auth/login.rs", Added, "Add auth"), [(SecurityPath, Medium)]);
        assert_eq!(concerns("src/auth/login.rs", Added, "In `src/auth/`"), [(SecurityPath, Low)]);
        assert_eq!(
            concerns("Dockerfile", Modified, "Edit the Dockerfile."),
            [(DeploymentPath, Low)]
        );
        assert_eq!(concerns("db/migrations/1.sql", Added, ""), [(ArchitecturePath, Medium)]);
        assert_eq!(concerns("src/old.rs", Deleted, "Remove bold.rs"), [(FilesDeleted, Medium)]);
        assert_eq!(concerns("src/old.rs", Deleted, "Remove old.rs"), [(FilesDeleted, Low)]);
    }

    #[test]
    fn the_gravest_concern_sets_the_severity_and_the_risk() {
        let rewrite = Concern {
            breaking: vec!["Property 3".into()],
            ..Concern::new(Trigger::SpecRewrite, Severity::High, "B.")
        };
        let concerns = [Concern::new(Trigger::FilesDeleted, Severity::Medium, "A."), rewrite];
        let decision = Decision::new(&"d".into(), &"1".into(), &concerns, "\x1b[2J+x").unwrap();
        assert_eq!((decision.trigger, decision.risk), (Trigger::SpecRewrite, 57));
        assert_eq!((decision.summary.as_str(), decision.diff.as_str()), ("A. B.", "+x"));
    }
}
