//! Brings the user's edits to a spec into a worktree's copy of it, which has the run's ticks.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::drift::match_tasks;
use super::marks::{Mark, MarkEdits, MarkTexts};
use super::model::{Spec, Task};
use super::source::{ChangedFile, SpecFile, SpecSource};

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
        let restored = Spec::parse(self.clone()).restore_marks(&Spec::parse(base.clone()));
        let edit = |ChangedFile { path, old, new }| {
            let (before, after) = (old.unwrap_or_default().to_owned(), new?.to_owned());
            Some(FileEdit { path: path.to_owned(), before, after })
        };
        restored
            .as_ref()
            .map_or(self, |it| &it.source)
            .changed_since(base)
            .filter_map(edit)
            .collect()
    }

    pub fn apply(&mut self, edits: Vec<FileEdit>) {
        for FileEdit { path, after: text, .. } in edits {
            let is_task = path.starts_with(&self.location.tasks_file);
            let known = self.files_mut().find(|file| file.path == path);
            match known {
                Some(file) => file.text = text,
                None if is_task => self.more_tasks.push(SpecFile { path, text }),
                None => self.requirements.push(SpecFile { path, text }),
            }
        }
    }
}

impl Versions<'_> {
    /// Merges the versions of the file at `path` of `source`.
    pub fn merge(self, source: &SpecSource, path: &Path) -> Merged {
        match source.task_files().any(|file| file.path == path) {
            true => self.merge_tasks(source, path),
            false => self.merge_lines(),
        }
    }

    fn merge_lines(self) -> Merged {
        // Git may have given the worktree other line ends.
        let run = self.run.replace("\r\n", "\n");
        let run = if self.base.contains("\r\n") { run.replace('\n', "\r\n") } else { run };
        let merged = diffy::merge(self.base, &run, self.user).ok();
        Merged {
            has_lost_edits: merged.is_none(),
            text: merged.unwrap_or_else(|| self.user.into()),
        }
    }

    /// Marks are merged task by task, so a tick never conflicts with an edit.
    fn merge_tasks(self, source: &SpecSource, path: &Path) -> Merged {
        let parse = |text: &str| Spec::parse(source.with_text(path, text));
        let [base, user, run] = [self.base, self.user, self.run].map(parse);
        let unticked =
            |spec: &Spec| Some(spec.restore_marks(&base)?.source.text_of(path)?.to_owned());
        let run_text = unticked(&run);
        let versions = Versions { run: run_text.as_deref().unwrap_or(self.run), ..self };
        let mut merged = versions.merge_lines();
        // The user's ticks may lie next to the run's edits.
        if merged.has_lost_edits
            && let Some(user) = &unticked(&user)
        {
            let again = Versions { user, ..versions }.merge_lines();
            merged = if again.has_lost_edits { merged } else { again };
        }
        let source = with_marks_of(&parse(&merged.text), [&base, &user, &run]);
        let text = source.text_of(path).unwrap_or(&merged.text).to_owned();
        Merged { has_lost_edits: merged.has_lost_edits && text != self.run, text }
    }
}

/// `spec` with the run's marks, but for those that the user has changed.
fn with_marks_of(spec: &Spec, [base, user, run]: [&Spec; 3]) -> SpecSource {
    fn texts<'a>(marks: &[Mark], spec: &'a Spec) -> Vec<&'a str> {
        marks
            .iter()
            .map(|mark| mark.text(&spec.source))
            .filter(|it| !it.trim().is_empty())
            .collect()
    }
    let mut edits = MarkEdits::new(&spec.source);
    let [in_base, in_user, in_run] = [base, user, run].map(|it| match_tasks(it, spec));
    for (at, task) in spec.tasks.iter().enumerate() {
        let [was, is] = [(in_base[at], base), (in_user[at], user)]
            .map(|(task, spec)| task.map(|it| texts(&it.marks, spec)).unwrap_or_default());
        // A task that the user has retitled is other work, which no tick of the run is for.
        let is_runs = |it: &&Task| {
            (in_base[at].is_none() && !task.is_completed() || was == is)
                && it.description == task.description
        };
        let side = in_run[at].filter(is_runs).map(|it| (it, run));
        if let Some((from, side)) = side.or(in_user[at].map(|it| (it, user))) {
            edits.copy(&task.marks, MarkTexts::of(&from.marks, &side.source), |_| None);
        }
    }
    let side = if texts(&base.marks, base) == texts(&user.marks, user) { run } else { user };
    edits.copy(&spec.marks, MarkTexts::of(&side.marks, &side.source), |_| None);
    edits.apply()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, user: &str, run: &str) -> (String, bool) {
        let source = Spec::from_tasks_text(base).source;
        let merged = Versions { base, user, run }.merge(&source, &source.tasks.path);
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
