//! Which changes are a task's, and what its gate expects. `domain::queue` tests whole jobs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::*;
use crate::domain::change::{Change, ChangeKind};
use crate::domain::gate::{Baseline, Expectations, TddHalf};
use crate::domain::managed::ManagedFiles;
use crate::domain::settings::Settings;
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::Spec;

/// Written as in `+added changed`.
fn changes(text: &str) -> Vec<Change> {
    let change = |word: &str| match word.strip_prefix('+') {
        Some(path) => Change { path: path.into(), kind: ChangeKind::Added },
        None => Change { path: word.into(), kind: ChangeKind::Modified },
    };
    text.split_whitespace().map(change).collect()
}

fn paths(text: &str) -> BTreeSet<PathBuf> {
    text.split_whitespace().map(PathBuf::from).collect()
}

/// A reference, our own files, and the task file's path.
fn reference() -> (Reference, ManagedFiles, String) {
    let spec = Spec::from_tasks_text("- [ ] 1. Build a\n").source;
    let key =
        ReferenceKey { location: spec.location.clone(), task: "1".into(), half: TddHalf::Whole };
    let (managed, tasks) =
        (ManagedFiles::new(&Settings::default(), &spec), spec.tasks.path.clone());
    let start = CallStart { git: None, files: Snapshot::Empty, spec };
    let reference = Reference::new(&key, start, Baseline::default(), BTreeSet::new(), None);
    (reference, managed, tasks.display().to_string())
}

#[test]
fn a_tasks_changes_are_its_attempts_and_its_tests_but_not_a_persons() {
    let (mut reference, managed, tasks) = reference();
    let touched = paths(&format!("new code {tasks}"));
    reference.attribute_to_user(changes("code mine"), &touched);
    let all = changes(&format!("+new code lockfile +output mine DEVLOG.md {tasks}"));
    assert_eq!(
        reference.task_changes(all.clone(), &touched, &managed),
        changes("+new code lockfile")
    );
    assert_eq!(reference.task_changes(all.clone(), &paths(&tasks), &managed), []);
    assert_eq!(
        reference.paths_to_restore(all, &touched, &managed),
        ["new", "code"].map(PathBuf::from)
    );
}

#[test]
fn forbidden_changes_are_undone_but_the_spec_and_a_new_spec_are_left() {
    let (reference, _, tasks) = reference();
    let all = changes(&format!("code secret +.kiro/specs/next/tasks.md {tasks}"));
    let sorted = reference.attempt.sort_changes(all, |path| !path.ends_with("code"));
    assert_eq!(sorted, (changes(&format!("code {tasks}")), vec!["secret".into()]));
}

#[test]
fn a_test_task_must_add_tests_by_the_time_its_parent_closes() {
    // Each case has the boxes of 1.1 and 1.2, the task, the tasks with tests, and whether it must.
    let cases = [
        ("  ", "1.1", "", false),
        (" x", "1.1", "", true),
        (" x", "1.1", "1.2", false),
        ("x ", "1.2", "", true),
        ("x ", "1.2", "1.1", false),
        ("x ", "1.2", "2", true),
    ];
    for (boxes, task, with_tests, must) in cases {
        let (first, second) = boxes.split_at(1);
        let spec = Spec::from_tasks_text(&format!(
            "- [ ] 1. Parts\n  - [{first}] 1.1 Write tests for a\n  - [{second}] 1.2 Build a\n- [ ] 2. Build b\n"
        ));
        let run = RunView {
            completed: vec![if task == "1.1" { "1.2" } else { "1.1" }.into()],
            tasks_with_tests: vec![with_tests.into()],
            ..RunView::for_test(&spec)
        };
        let (task, settings) = (spec.task(&task.into()).unwrap(), Settings::default().gate);
        let plain = Expectations::of(&spec, task, TddHalf::Whole, &settings, "");
        let expected = if must { plain.requiring_tests() } else { plain };
        let found = run.expectations(&spec, &task.id, TddHalf::Whole, &settings, "").unwrap();
        assert_eq!(
            format!("{found:?}"),
            format!("{expected:?}"),
            "{boxes:?} {} {with_tests}",
            task.id
        );
    }
}
