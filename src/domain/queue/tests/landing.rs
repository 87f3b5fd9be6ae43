//! A candidate lands only as the tree that it is.

use std::path::Path;

use super::world::FILE;
use super::*;
use crate::domain::change::{Change, ChangeKind};
use crate::domain::evidence::Evidence;
use crate::domain::job::{LandingFailure, MAX_RERUNS};
use crate::domain::run::{RunStep, Tools};
use crate::domain::spec::TaskStatus;

#[test]
fn a_tree_that_changed_after_an_error_at_its_commit_is_tested_again() {
    let mut world = at(ONE, is_ready);
    world.step_with(Some(Fault::Error));
    world.settle();
    world.tree += 1;
    world.gates = [false].into();
    world.start(attended());
    assert_eq!((world.gate_runs, world.calls.len(), world.completed()), (3, 2, vec!["1"]));
}

#[test]
fn an_unchanged_tree_lands_after_an_error_with_no_second_gate() {
    let mut world = at(ONE, is_ready);
    world.step_with(Some(Fault::Error));
    world.settle();
    assert_eq!((world.exit_code(), world.completed().len()), (4, 0));
    world.start(attended());
    assert_eq!((world.gate_runs, world.completed()), (1, vec!["1"]));
}

#[test]
fn a_person_is_not_asked_again_about_the_same_concern() {
    let mut world = World::new(CHECKPOINT);
    world.start(attended());
    world.tree += 1;
    world.answer(Answer::Proceed, None).unwrap();
    assert_eq!((world.gate_runs, world.completed()), (3, vec!["1", "2"]));
}

#[test]
fn files_that_keep_changing_stop_the_run() {
    let mut world = at(ONE, is_ready);
    for _ in 0..=MAX_RERUNS {
        world.step_until(is_ready);
        world.tree += 1;
        world.step();
    }
    world.settle();
    assert_eq!((world.error().unwrap().code, world.commits.len()), (ErrorCode::DirtyTree, 0));
}

#[test]
fn a_hook_that_always_rewrites_is_left_out_of_the_third_commit() {
    let mut world = at(ONE, is_ready);
    while world.step_with(Some(Fault::HookChanges)) {}
    assert_eq!((world.gate_runs, world.completed()), (3, vec!["1"]));
    assert!(!world.commits[0].runs_pre_commit_hook());
    assert!(world.evidence[0].1.notes[0].contains("without the pre-commit hook"));
}

#[test]
fn a_hooks_refusal_is_the_agents_to_correct_unless_a_person_accepted_the_work() {
    let mut world = at(ONE, is_ready);
    world.step_with(Some(Fault::HookRefuses));
    world.settle();
    assert_eq!((world.calls.len(), world.completed()), (2, vec!["1"]));

    let mut world = at(ONE, is_agent);
    world.command(Command::Stop).unwrap();
    world.send(Command::Accept("1".into())).unwrap();
    while world.step_with(Some(Fault::HookRefuses)) {}
    assert_eq!((world.exit_code(), world.calls.len()), (1, 0));
}

#[test]
fn an_edit_while_the_tests_run_has_them_run_again() {
    let mut world = at(ONE, |stage| *stage == Stage::Gate);
    world.step_with(Some(Fault::EditDuringTests));
    world.settle();
    assert_eq!((world.gate_runs, world.completed()), (2, vec!["1"]));
}

#[test]
fn accepting_another_task_commits_only_its_tick() {
    let mut world = at(TWO, is_agent);
    world.command(Command::Accept("2".into())).unwrap();
    assert_eq!((world.completed(), world.calls.len()), (vec!["1", "2"], 1));
    assert_eq!(world.evidence[1].1.evidence, Evidence::Accepted);
}

#[test]
fn accepting_with_no_run_leaves_no_state() {
    let mut world = World::new(TWO);
    world.command(Command::Accept("2".into())).unwrap();
    assert_eq!((world.completed(), world.disk.0.is_none()), (vec!["2"], true));
    assert_eq!(world.count(LogType::ExecutionCompleted), 0);
}

#[test]
fn a_task_that_was_split_or_renumbered_before_it_lands_is_not_ticked() {
    let split = "- [ ] 1. Build a\n  - [ ] 1.1 Build more\n";
    for (tasks, records) in [(split, 1), ("- [ ] 1. Build new\n- [ ] 2. Build a\n", 0)] {
        let mut world = at(ONE, is_ready);
        world.write_spec("a", tasks);
        world.step();
        assert_eq!((world.completed().len(), world.commits.len()), (0, 1));
        assert_eq!(
            (world.spec().tasks[0].status, world.evidence.len()),
            (TaskStatus::NotStarted, records)
        );
    }
}

#[test]
fn a_parent_whose_children_are_done_is_closed_in_a_commit_of_its_own() {
    let mut world = World::new("- [ ] 1. Build a\n  - [x] 1.1 Build more\n");
    world.start(attended());
    assert_eq!((world.completed(), world.evidence.len()), (vec!["1"], 0));
    assert!(world.commits[0].message().starts_with("chore: close task 1"));
}

#[test]
fn the_evidence_names_changes_that_were_tested_but_not_committed() {
    let mut world = World::new(ONE);
    world.preflight.tools = Ok(Tools { modified: vec!["notes.txt".into()], ..Tools::default() });
    world.start(attended());
    assert_eq!(world.error().unwrap().code, ErrorCode::DirtyTree);
    world.start(RunOptions { allow_dirty: true, ..attended() });
    assert_eq!(
        world.evidence[0].1.notes,
        ["Tested with changes that are not in its commit: notes.txt."]
    );
    assert!(!world.commits[0].paths().iter().any(|path| path == Path::new("notes.txt")));
}

#[test]
fn only_our_own_files_may_change_between_the_tests_and_the_commit() {
    let landing = at(ONE, is_ready).landing();
    let commit = landing.commit.unwrap();
    assert!(commit.paths().contains(&FILE.into()) && commit.message().starts_with("feat: task 1"));
    for (path, matters) in
        [(FILE, true), ("README.md", true), ("DEVLOG.md", false), (".kiro/a", false)]
    {
        let changes = vec![Change { path: path.into(), kind: ChangeKind::Modified }];
        let stale = commit.expected().unwrap().stale_paths(changes);
        assert_eq!(stale, Vec::from_iter(matters.then(|| Path::new(path))));
        assert_eq!(
            commit.may_repeat_after(&LandingFailure::HookChanged(vec![path.into()])),
            !matters
        );
    }
}

#[test]
fn a_branch_is_published_at_the_end_even_after_a_crash_and_not_at_a_pause() {
    let mut world = World::new(TWO);
    world.begin("a", RunOptions { pr: true, ..unattended() }).unwrap();
    world.step_until(is_ready);
    world.command(Command::Pause).unwrap();
    assert!(world.published.is_empty());
    world.send(Command::Resume).unwrap();
    while world.run().step() != Some(RunStep::Publish) {
        assert!(world.step());
    }
    world.crash();
    world.settle();
    assert_eq!((world.published.as_slice(), world.exit_code()), (&[2][..], 0));
}
