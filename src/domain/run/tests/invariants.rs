//! What holds of every run, whatever its tasks, failures and crashes.

use proptest::bool::weighted;
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;

use super::world::World;
use crate::domain::log::LogType;
use crate::domain::run::*;
use crate::domain::spec::TaskStatus;
use crate::domain::testing::{seeded, task_list};

#[derive(Debug, Clone)]
struct Story {
    tasks: String,
    gates: Vec<bool>,
    reviews: Vec<bool>,
    /// Few enough never to get the task blamed.
    crash_before_steps: std::collections::BTreeSet<usize>,
    has_research: bool,
}

fn story() -> impl Strategy<Value = Story> {
    (
        task_list(),
        vec(weighted(0.4), 0..12),
        vec(weighted(0.7), 0..4),
        btree_set(1..60usize, 0..4),
        any::<bool>(),
    )
        .prop_map(|(tasks, gates, reviews, crash_before_steps, has_research)| Story {
            tasks,
            gates,
            reviews,
            crash_before_steps,
            has_research,
        })
}

impl Story {
    /// Plays it to its end, calling `look` after every act.
    fn play(&self, mut look: impl FnMut(&World)) -> World {
        let mut world = World::new(&self.tasks);
        (world.gates, world.reviews) = (self.gates.clone().into(), self.reviews.clone().into());
        world.settings.webhooks.research =
            self.has_research.then(|| "http://127.0.0.1/".to_owned());
        world.begin(RunOptions::default());
        for step in 0.. {
            if self.crash_before_steps.contains(&step) && world.run.motion == Motion::Running {
                world.crash();
            }
            if !world.step() {
                break;
            }
            look(&world);
        }
        world
    }

    /// The notes of these kinds, each with its task.
    fn told(&self, kinds: &[LogType]) -> Vec<(LogType, String)> {
        let notes = self.play(|_| ()).notes.into_iter().filter(|note| kinds.contains(&note.kind));
        notes
            .map(|note| (note.kind, note.task.map(|task| task.to_string()).unwrap_or_default()))
            .collect()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p09_state_survives_a_round_trip(story in story()) {
        story.play(|world| {
            let mut loaded: Run = serde_json::from_str(&serde_json::to_string(&world.run).unwrap()).unwrap();
            // What only holds within one process is deliberately not saved.
            loaded.is_introduced = world.run.is_introduced;
            (loaded.clock, loaded.is_baseline_current) = (world.run.clock, world.run.is_baseline_current);
            let mut saved = world.run.clone();
            saved.job.iter_mut().for_each(|job| job.just_seen = None);
            assert_eq!(loaded, saved);
        });
    }

    #[test]
    fn p11_children_run_before_their_parent_closes(story in story()) {
        let world = story.play(|_| ());
        let completed = &world.run.completed_tasks;
        for (place, id) in completed.iter().enumerate() {
            let parent = world.spec.task(id).unwrap().parent_id.as_ref();
            prop_assert!(parent.is_none_or(|parent| !completed[..place].contains(parent)));
        }
    }

    #[test]
    fn p12_at_most_one_task_is_in_progress_and_none_at_the_end(story in story()) {
        let world = story.play(|world| assert!(world.in_progress().len() <= 1));
        prop_assert!(world.in_progress().is_empty());
    }

    #[test]
    fn p13_a_completed_task_queues_the_next(story in story()) {
        let mut completed = 0;
        story.play(|world| {
            let has_ticked = std::mem::replace(&mut completed, world.run.completed_tasks.len()) < completed;
            if has_ticked && world.run.motion == Motion::Running {
                let next = world.run.schedule(&world.spec).next().map(|task| task.id.clone());
                assert_eq!(world.run.current_task, next);
                assert!(next.is_none() || world.notes.last().unwrap().kind == LogType::TaskQueued);
            }
        });
    }

    #[test]
    fn p14_after_a_failure_nothing_starts_before_the_ralph_loop(story in story()) {
        use LogType::*;
        let told = story.told(&[TaskFailed, RalphLoopActivated, TaskBlocked, TaskStarted, TaskQueued]);
        for pair in told.windows(2).filter(|pair| pair[0].0 == TaskFailed) {
            prop_assert!(matches!(pair[1].0, RalphLoopActivated | TaskBlocked) && pair[1].1 == pair[0].1);
        }
    }

    #[test]
    fn p18_a_task_is_completed_exactly_when_its_gate_and_its_review_pass(gates in vec(any::<bool>(), 4), reviews in vec(any::<bool>(), 4)) {
        let mut world = World::new("- [ ] 1. Build a\n");
        let reviews_held = gates.iter().filter(|passes| **passes).count();
        let should_complete = reviews[..reviews_held].contains(&true);
        (world.gates, world.reviews) = (gates.into(), reviews.into());
        world.run(RunOptions::default());
        prop_assert_eq!(world.completed().len(), usize::from(should_complete));
    }

    #[test]
    fn p25_a_correction_resets_its_task(story in story()) {
        story.play(|world| {
            if let Some(note) = world.notes.last().filter(|note| note.kind == LogType::RalphLoopCompleted) {
                assert_eq!(world.spec.task(note.task.as_ref().unwrap()).unwrap().status, TaskStatus::NotStarted);
            }
        });
    }

    #[test]
    fn p26_the_run_goes_on_from_the_failed_task(story in story()) {
        let told = story.told(&[LogType::RalphLoopCompleted, LogType::TaskStarted]);
        for pair in told.windows(2).filter(|pair| pair[0].0 == LogType::RalphLoopCompleted) {
            prop_assert_eq!(&pair[1], &(LogType::TaskStarted, pair[0].1.clone()));
        }
    }

    #[test]
    fn p27_a_task_gets_three_corrections_and_one_researched_try_restarts_included(story in story()) {
        let hopeless = Story { tasks: "- [ ] 1. Build a\n- [ ] 2. Build b\n".into(), gates: vec![false; 20], ..story };
        let mut world = hopeless.play(|_| ());
        let tries = 4 + usize::from(hopeless.has_research);
        world.run(RunOptions::default());
        prop_assert_eq!((world.exit_code(), world.calls.len()), (1, tries));
        world.command(Command::Retry { task: "1".into(), note: None }).unwrap();
        prop_assert_eq!(world.calls.clone(), vec!["1"; 2 * tries]);
    }

    #[test]
    fn crashes_change_nothing_in_the_end(story in story()) {
        // A crash repeats a gate, which must then say the same.
        let story = Story { reviews: Vec::new(), gates: story.gates.iter().copied().take_while(|passes| !passes).collect(), ..story };
        let undisturbed = Story { crash_before_steps: Default::default(), ..story.clone() }.play(|_| ());
        let world = story.play(|_| ());
        prop_assert_eq!((world.completed(), world.exit_code()), (undisturbed.completed(), undisturbed.exit_code()));
        prop_assert_eq!(&world.run.ralph_loop_attempts, &undisturbed.run.ralph_loop_attempts);
    }
}
