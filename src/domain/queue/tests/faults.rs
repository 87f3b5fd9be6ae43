//! What holds whatever people ask for, whichever effects fail, and whenever the process dies.

use std::collections::BTreeSet;

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::Config;

use super::*;
use crate::domain::branch::Branch;
use crate::domain::event::EventDetails;
use crate::domain::evidence::Evidence;
use crate::domain::id::TaskId;
use crate::domain::report::EvidenceRecord;
use crate::domain::spec::{Spec, TaskStatus};
use crate::domain::testing::{seeded, task_list};

#[derive(Debug, Clone)]
enum Happening {
    Effects(usize),
    Fault(Fault),
    Run(&'static str, RunOptions),
    Command(Command),
    Answer(Answer),
    /// A command about the current task, or else about this one.
    AboutTask(fn(TaskId) -> Command, Option<&'static str>),
    PersonEdits,
    /// The next merge of this task conflicts.
    Conflict(&'static str),
    AgentNeedsPerson,
    Crash,
    Restart,
}

fn jobs() -> impl Strategy<Value = Option<u32>> {
    select(vec![None, None, Some(2), Some(3)])
}

fn happening() -> impl Strategy<Value = Happening> {
    use Fault::*;
    let faults = vec![
        Error,
        Cancelled,
        Lost,
        Crash,
        Unsaved,
        ReferenceLost,
        EditDuringTests,
        HookChanges,
        HookRefuses,
    ];
    let flags = (any::<bool>(), weighted(0.2), weighted(0.2), any::<bool>(), any::<bool>());
    let options =
        (flags, jobs()).prop_map(|((unattended, tdd, no_commit, keep_going, has_branch), jobs)| {
            let branch = if has_branch { Branch::Own } else { Branch::Current };
            RunOptions { unattended, tdd, no_commit, keep_going, branch, jobs, ..attended() }
        });
    let retry = |task| Command::Retry { task, note: None };
    let about_task = select(vec![Command::Skip, Command::Accept, retry as fn(_) -> _]);
    prop_oneof![
        8 => (1..8usize).prop_map(Happening::Effects),
        6 => select(faults).prop_map(Happening::Fault),
        3 => (select(vec!["a", "b", "c"]), options).prop_map(|(spec, it)| Happening::Run(spec, it)),
        3 => select(vec![Command::Pause, Command::Stop, Command::Resume]).prop_map(Happening::Command),
        2 => select(vec![Answer::Proceed, Answer::Modify, Answer::Reject]).prop_map(Happening::Answer),
        2 => (about_task, select(vec![None, None, Some("1"), Some("2")])).prop_map(|(it, task)| Happening::AboutTask(it, task)),
        1 => select(vec!["1", "2", "1.1", "1.2"]).prop_map(Happening::Conflict),
        4 => select(vec![Happening::PersonEdits, Happening::AgentNeedsPerson, Happening::Crash, Happening::Restart]),
    ]
}

/// A world, and what its users are entitled to.
struct Audit {
    world: World,
    /// The specs that were acknowledged, and whose runs have not been announced as ended.
    owed: BTreeSet<String>,
    /// The tasks that a person asked to have ticked.
    accepted: BTreeSet<(String, TaskId)>,
    specs_at_first: Vec<Spec>,
    announcements_seen: usize,
}

impl Audit {
    fn play(&mut self, happening: Happening) {
        let world = &mut self.world;
        match happening {
            Happening::Effects(count) => (0..count).for_each(|_| self.step(None)),
            Happening::Fault(fault) => self.step(Some(fault)),
            Happening::Run(spec, options) => {
                if !world.queue.is_halting() && world.begin(spec, options).is_ok() {
                    self.owed.insert(spec.to_owned());
                }
            }
            Happening::Command(command) => self.send(command),
            Happening::Answer(answer) => {
                let pending = world.queue.unfinished_runs().find_map(|run| {
                    run.pending_decision().or(run.held.first().and_then(|held| held.decision()))
                });
                let id = pending.map(|decision| decision.id.clone()).unwrap_or_default();
                self.send(Command::Decide { id, answer, note: Some("Do it otherwise".into()) });
            }
            Happening::AboutTask(command, task) => {
                let current = world.queue.open_run().and_then(|run| run.current_task.clone());
                self.send(command(
                    task.map(TaskId::from).or(current).unwrap_or_else(|| "1".into()),
                ));
            }
            Happening::Conflict(task) => world.lanes.conflicts.push(task),
            Happening::PersonEdits => world.tree += 1,
            Happening::AgentNeedsPerson => world.answers.push_back(NEEDS_PERSON.to_owned()),
            Happening::Crash => world.crash(),
            Happening::Restart => {
                world.apply(QueueInput::Close).unwrap();
                (0..50).for_each(|_| self.step(None));
                self.world.crash();
            }
        }
        self.check();
    }

    fn step(&mut self, fault: Option<Fault>) {
        self.world.step_with(fault);
        self.check();
    }

    /// The task manager holds back all but a stop while a run is halting.
    fn send(&mut self, command: Command) {
        let world = &mut self.world;
        let manual = world
            .queue
            .open_run()
            .and_then(|run| run.jobs.iter().find(|it| it.pending().is_some()))
            .filter(|it| it.is_waiting_as_manual());
        let accepted = match &command {
            Command::Accept(task) => Some(task.clone()),
            Command::Decide { answer: Answer::Proceed, .. } => manual.map(|job| job.task.clone()),
            _ => None,
        };
        let may_send = command == Command::Stop || !world.queue.is_halting();
        if may_send && world.send(command).is_ok() {
            self.accepted.extend(accepted.map(|task| (world.run().current_spec.clone(), task)));
        }
    }

    fn check(&mut self) {
        let world = &self.world;
        for announcement in &world.announced[self.announcements_seen..] {
            if let EventDetails::ExecutionCompleted(status) = &announcement.details {
                self.owed.remove(status.spec.as_ref().unwrap());
            }
        }
        self.announcements_seen = world.announced.len();
        let held: usize = world.specs.keys().map(|spec| world.held_records(spec).len()).sum();
        let known: usize = world.queue.unfinished_runs().map(|run| run.held.len()).sum();
        assert!(
            held <= known || world.queue.unfinished_runs().any(|run| !run.jobs.is_empty()),
            "a held task is forgotten"
        );
        assert!(self.owed.is_subset(&world.specs_on_disk()), "an acknowledged run is lost");
    }

    fn check_ticks(&self) {
        let world = &self.world;
        let mut landed = BTreeSet::new();
        for (spec, tick, files) in &world.evidence {
            let is_its_held_record =
                |it: &&(_, EvidenceRecord, _)| it.1.job == tick.job && it.1.held_for.is_some();
            // A held task was tested before the tasks that came between it and its tick.
            let files =
                world.evidence.iter().find(is_its_held_record).map_or(files, |held| &held.2);
            let task = (spec.clone(), tick.id.clone());
            assert_eq!(tick.snapshot, Some(*files), "the evidence names another tree");
            match tick.evidence {
                Evidence::Accepted => {
                    assert!(self.accepted.contains(&task), "nobody accepted {task:?}")
                }
                // A file that two runs in a row rewrite is the tests' own output.
                _ if tick.notes.iter().any(|note| note.contains("rewrites")) => {
                    assert!(
                        world.trees_after_passing.contains(files),
                        "no gate passed for {task:?}"
                    )
                }
                _ => {
                    assert!(world.trees_that_passed.contains(files), "no gate passed for {task:?}")
                }
            }
            assert!(tick.held_for.is_some() || landed.insert(task), "a task landed twice");
        }
        for (before, spec) in self.specs_at_first.iter().zip(world.specs.values()) {
            for (_, task) in
                before.tasks.iter().zip(&spec.tasks).filter(|(was, is)| was.status != is.status)
            {
                let is_parent = spec.tasks.iter().any(|it| it.parent_id.as_ref() == Some(&task.id));
                let has_landed =
                    landed.contains(&(spec.source.location.name.clone(), task.id.clone()));
                assert!(
                    task.status != TaskStatus::Completed || has_landed || is_parent,
                    "a tick has no evidence"
                );
            }
        }
    }

    /// A person comes back, and sees to it that everything ends.
    fn finish(&mut self) {
        self.world.crash();
        for _ in 0..100 {
            self.world.settle();
            self.check();
            let queue = &self.world.queue;
            match queue
                .open_run()
                .and_then(|run| run.jobs.iter().find(|it| it.stage.needs_person()))
            {
                _ if queue.open_run().is_none() && queue.backlog.is_empty() => return,
                Some(job) => self.send(Command::Skip(job.task.clone())),
                _ if let Some(task) = queue.open_run().and_then(|run| run.held_tasks().pop()) => {
                    self.send(Command::Accept(task))
                }
                _ if let Some(task) =
                    queue.open_run().and_then(|run| run.blocked_tasks().pop()) =>
                {
                    self.send(Command::Skip(task))
                }
                _ => self.send(Command::Resume),
            }
        }
        panic!("the queue does not end");
    }
}

proptest! {
    #![proptest_config(Config { cases: 384, ..seeded() })]

    #[test]
    fn every_tick_is_earned_once_and_no_run_is_lost(
        tasks in task_list(),
        gates in vec(weighted(0.45), 0..24),
        reviews in vec(weighted(0.7), 0..4),
        happenings in vec(happening(), 0..60),
        keep_going in any::<bool>(),
        jobs in jobs(),
        turns in vec(0..4usize, 0..200),
    ) {
        let mut world = World::new(&tasks);
        world.write_spec("b", CHECKPOINT);
        world.write_spec("c", MANUAL);
        (world.mode, world.gates, world.reviews) = (Mode::Service, gates.into(), reviews.into());
        let specs_at_first = world.specs.values().cloned().collect();
        let (owed, accepted) = Default::default();
        let mut audit = Audit { world, owed, accepted, specs_at_first, announcements_seen: 0 };
        audit.world.deleting = vec!["2", "1.1", "3"];
        (audit.world.lanes.turns, audit.world.lanes.plan) = (turns.into(), r#"{"dependsOn": {}}"#);
        let options = if keep_going { on_own_branch() } else { attended() };
        audit.play(Happening::Run("a", RunOptions { jobs, ..options }));
        happenings.into_iter().for_each(|happening| audit.play(happening));
        audit.finish();
        audit.check_ticks();
        prop_assert_eq!(audit.owed, BTreeSet::new());
    }
}
