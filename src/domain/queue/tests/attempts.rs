//! What a job makes of an attempt, and of a spec that changes under it.

use super::*;
use crate::domain::decision::{Concern, Severity, Trigger};
use crate::domain::healing::HealingOutcome;
use crate::domain::job::ReferenceKey;
use crate::domain::run::Orphan;
use crate::domain::spec::TaskStatus;

#[test]
fn an_agent_that_needs_a_person_waits_or_unattended_is_left_for_the_end() {
    for (options, completed) in [(attended(), vec![]), (unattended(), vec!["2"])] {
        let mut world = World::new(TWO);
        world.answers.push_back(NEEDS_PERSON.to_owned());
        world.start(options.clone());
        assert_eq!(
            (world.completed(), world.run().lets_queue_advance()),
            (completed, options.unattended)
        );
        assert!(world.run().pending_decision().unwrap().summary.contains("A key is missing"));
        world.answer(Answer::Proceed, None).unwrap();
        assert_eq!((world.exit_code(), world.run().deferred_tasks.len()), (0, 0));
    }
}

#[test]
fn a_task_that_a_person_edits_during_a_halt_is_not_continued_blindly() {
    let edits = [
        ("- [x] 1. Build a\n", vec![]),
        ("- [ ] 1. Build a\n  - [ ] 1.1 Build less\n", vec!["1.1"]),
        ("- [ ] 1. Build new\n- [ ] 2. Build a\n", vec!["1", "2"]),
        ("- [ ] 1. Deploy it\n  - _Kind: manual_\n", vec![]),
    ];
    for (tasks, calls) in edits {
        let mut world = at(ONE, is_agent);
        world.command(Command::Stop).unwrap();
        world.write_spec("a", tasks);
        world.command(Command::Resume).unwrap();
        assert_eq!(world.calls, calls, "{tasks}");
        assert_eq!(world.says("renumbered or split"), !calls.is_empty(), "{tasks}");
    }
}

#[test]
fn a_resumed_task_is_marked_in_progress_again_before_its_gate() {
    let mut world = at(TWO, |stage| *stage == Stage::Gate);
    assert_eq!(world.spec().tasks[0].status, TaskStatus::InProgress);
    world.command(Command::Stop).unwrap();
    world.set_status(&"2".into(), TaskStatus::InProgress);
    world.send(Command::Resume).unwrap();
    world.step_until(is_ready);
    assert_eq!((world.spec().tasks[0].status, world.in_progress()), (TaskStatus::InProgress, 1));
}

#[test]
fn a_change_to_the_spec_is_decided_before_anything_is_accepted() {
    let mut world = World::new(TWO);
    world.inspection.spec_concerns =
        vec![Concern::new(Trigger::SpecRewrite, Severity::High, "Why")];
    world.start(unattended());
    world.start(unattended());
    assert_eq!((world.exit_code(), world.gate_runs), (3, 0));
    assert_eq!(world.send(Command::Accept("2".into())).unwrap_err().code, ErrorCode::Conflict);
}

#[test]
fn a_correction_counts_as_a_fix_only_if_its_candidate_lands() {
    let mut world = World::new(ONE);
    world.gates = [false, true, false].into();
    world.begin("a", attended()).unwrap();
    let outcomes = |world: &World| -> Vec<_> {
        world.run().jobs[0].records().healings.iter().map(|healing| healing.outcome).collect()
    };
    world.step_until(is_ready);
    assert_eq!(outcomes(&world), [HealingOutcome::Fixed]);
    world.tree += 1;
    world.step();
    world.step_until(is_ready);
    assert_eq!(outcomes(&world), [HealingOutcome::Failed, HealingOutcome::Fixed]);
    assert_eq!(world.run().jobs[0].records().rationales.len(), 2);
}

#[test]
fn work_whose_state_was_lost_is_taken_up_by_its_own_spec_only() {
    for (spec, exit_code, calls) in [("a", 0, vec!["2", "1"]), ("b", 2, vec![])] {
        let mut world = World::new(TWO);
        world.write_spec("b", TWO);
        let location = world.specs[spec].source.location.clone();
        let key = ReferenceKey { location, task: "2".into(), half: Default::default() };
        world.preflight.orphan = Some(Orphan { head: None, key, touched: Default::default() });
        world.start(attended());
        assert_eq!(world.calls, calls);
        assert_eq!(world.exit_code(), exit_code);
    }
}

#[test]
fn a_repeated_landing_can_take_back_the_ticks_of_its_first_try() {
    let mut world = at("- [ ] 1. Build parts\n  - [ ] 1.1 Build a\n", is_ready);
    assert!(!world.landing().ticks.is_repeat());
    let undo = world.landing().ticks.undo().to_vec();
    assert_eq!(undo.len(), 2);
    ["1", "1.1"].into_iter().for_each(|task| world.set_status(&task.into(), TaskStatus::Completed));
    assert_eq!(
        (world.landing().ticks.is_repeat(), world.landing().ticks.undo()),
        (true, &undo[..])
    );
}
