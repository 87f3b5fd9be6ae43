//! Brings the user's edits to a spec into a worktree's copy of it, which has the run's ticks.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::drift::match_tasks;
use super::model::{Spec, SpecFile, SpecSource, Task, TaskStatus};
use crate::domain::settings::MarkerStyle;

/// Three versions of one file.
#[derive(Debug, Clone, Copy)]
pub struct Versions<'a> {
    /// The user's, when it was last carried over.
    pub base: &'a str,
    /// The user's now.
    pub user: &'a str,
    /// The worktree's.
    pub run: &'a str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merged {
    pub text: String,
    /// Both sides changed the same lines, so this is the user's text alone.
    pub has_lost_edits: bool,
}

/// What a job has changed in its lane's copy of one file, apart from boxes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

impl SpecSource {
    /// How `self` differs from `base`, apart from boxes.
    pub fn edits_since(&self, base: &Self) -> Vec<FileEdit> {
        if self == base {
            return Vec::new();
        }
        let restored = Spec::parse(self.clone()).restore_checkboxes(&Spec::parse(base.clone()));
        let edit = |file: &SpecFile| {
            let text =
                restored.as_ref().filter(|_| file.path == self.tasks.path).map(|it| &it.text);
            FileEdit {
                path: file.path.clone(),
                before: base.text_of(&file.path).unwrap_or_default().to_owned(),
                after: text.unwrap_or(&file.text).clone(),
            }
        };
        self.files().map(edit).filter(|edit| edit.before != edit.after).collect()
    }

    pub fn apply(&mut self, edits: Vec<FileEdit>) {
        for FileEdit { path, after: text, .. } in edits {
            let files = [&mut self.tasks].into_iter().chain(&mut self.requirements);
            let known = files.chain(&mut self.design).find(|file| file.path == path);
            match known {
                Some(file) => file.text = text,
                None => self.requirements.push(SpecFile { path, text }),
            }
        }
    }
}

impl Versions<'_> {
    pub fn merge(self) -> Merged {
        // Git may have given the worktree other line ends.
        let run = self.run.replace("\r\n", "\n");
        let run = if self.base.contains("\r\n") { run.replace('\n', "\r\n") } else { run };
        let merged = diffy::merge(self.base, &run, self.user).ok();
        Merged {
            has_lost_edits: merged.is_none(),
            text: merged.unwrap_or_else(|| self.user.into()),
        }
    }

    /// For a task file. Boxes are merged task by task, so a tick never conflicts with an edit.
    pub fn merge_tasks(self, source: &SpecSource, style: MarkerStyle) -> Merged {
        let parse = |text: &str| {
            let tasks = SpecFile { path: source.tasks.path.clone(), text: text.to_owned() };
            Spec::parse(SpecSource { tasks, ..source.clone() })
        };
        let [base, user, run] = [self.base, self.user, self.run].map(parse);
        let unticked = run.restore_checkboxes(&base).map(|restored| restored.text);
        let versions = Versions { run: unticked.as_deref().unwrap_or(self.run), ..self };
        let mut merged = versions.merge();
        // The user's ticks may lie next to the run's edits.
        if merged.has_lost_edits
            && let Some(unticked) = user.restore_checkboxes(&base)
        {
            let again = Versions { user: &unticked.text, ..versions }.merge();
            merged = if again.has_lost_edits { merged } else { again };
        }
        let spec = parse(&merged.text);
        let [in_base, in_user, in_run] = [&base, &user, &run].map(|it| match_tasks(it, &spec));
        let status = |task: Option<&Task>| task.map_or(TaskStatus::NotStarted, |task| task.status);
        let changes = spec.tasks.iter().enumerate().filter_map(|(at, task)| {
            // A task that the user has retitled is other work, which no tick of the run is for.
            let is_runs = status(in_user[at]) == status(in_base[at]);
            let same_work = in_run[at].filter(|it| is_runs && it.description == task.description);
            Some((task.id.clone(), same_work.or(in_user[at])?.status))
        });
        let text = spec.spliced(&spec.splices(&changes.collect::<Vec<_>>(), style));
        Merged { has_lost_edits: merged.has_lost_edits && text != self.run, text }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, user: &str, run: &str) -> (String, bool) {
        let source = Spec::from_tasks_text(base).source;
        let merged = Versions { base, user, run }.merge_tasks(&source, MarkerStyle::Standard);
        (merged.text, merged.has_lost_edits)
    }

    #[test]
    fn the_runs_ticks_follow_their_tasks_through_the_users_edits() {
        let (base, run) =
            ("- [ ] 1. A\n- [ ] 2. B\n- [ ] 3. C\n", "- [x] 1. A\n- [x] 2. B\n- [ ] 3. C\n");
        let cases = [
            ("- [ ] 1. New\n- [ ] 2. A\n- [ ] 3. B\n", "- [ ] 1. New\n- [x] 2. A\n- [x] 3. B\n"),
            (
                "- [ ] 1. A\n- [ ] 2. Other\n- [x] 3. C\n",
                "- [x] 1. A\n- [ ] 2. Other\n- [x] 3. C\n",
            ),
            (
                "- [ ] 1. A\r\n  - more\r\n- [ ] 2. B\r\n",
                "- [x] 1. A\r\n  - more\r\n- [x] 2. B\r\n",
            ),
        ];
        for (user, expected) in cases {
            assert_eq!(merged(base, user, run), (expected.to_owned(), false));
        }
    }

    #[test]
    fn a_tick_next_to_an_added_task_is_no_conflict() {
        let base = "- [ ] 1. A\n- [ ] 2. B\n";
        let (user, run) = (base.replace("[ ]", "[x]"), format!("{base}- [ ] 3. C\n"));
        assert_eq!(merged(base, &user, &run), (format!("{user}- [ ] 3. C\n"), false));
    }

    #[test]
    fn with_no_common_text_the_users_stands_and_has_the_runs_ticks() {
        assert_eq!(merged("", "- [ ] 1. A\n", "- [x] 1. A\n"), ("- [x] 1. A\n".into(), false));
        let expected = ("- [x] 1. A\n- [ ] 2. B\n".into(), true);
        assert_eq!(merged("", "- [ ] 1. A\n- [ ] 2. B\n", "- [x] 1. A\n"), expected);
    }

    #[test]
    fn a_correction_is_kept_unless_the_user_has_changed_the_same_lines() {
        let base = "- [ ] 1. A\n- [ ] 2. B\n- [ ] 3. C\n";
        let run = "- [x] 1. A\n  - Clarification: so\n- [ ] 2. B\n- [ ] 3. C\n";
        assert_eq!(merged(base, &base.replace('C', "D"), run), (run.replace(". C", ". D"), false));
        let user = base.replace("A\n", "A\n  - mine\n");
        assert_eq!(merged(base, &user, run), (user.replacen("[ ]", "[x]", 1), true));
    }
}
