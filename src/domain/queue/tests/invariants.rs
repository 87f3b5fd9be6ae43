//! What holds of every run, whatever its tasks, failures and crashes.

use proptest::bool::weighted;
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;

use super::*;
use crate::domain::event::EventDetails;
use crate::domain::healing::ErrorType;
use crate::domain::run::{Phase, Run};
use crate::domain::spec::TaskStatus;
use crate::domain::testing::{seeded, task_list};

#[derive(Debug, Clone)]
struct Scenario {
    tasks: String,
    gates: Vec<bool>,
    reviews: Vec<bool>,
    /// Few enough never to get the task blocked.
    crash_before_steps: std::collections::BTreeSet<usize>,
    has_research: bool,
}

fn scenario() -> impl Strategy<Value = Scenario> {
    (
        task_list(),
        vec(weighted(0.4), 0..12),
        vec(weighted(0.7), 0..4),
        btree_set(1..60usize, 0..4),
        any::<bool>(),
    )
        .prop_map(|(tasks, gates, reviews, crash_before_steps, has_research)| Scenario {
            tasks,
            gates,
            reviews,
            crash_before_steps,
            has_research,
        })
}

impl Scenario {
    /// Plays it to its end, calling `look` after every effect.
    fn play(&self, mut look: impl FnMut(&World)) -> World {
        let mut world = World::new(&self.tasks);
        (world.gates, world.reviews) = (self.gates.clone().into(), self.reviews.clone().into());
        world.settings.webhooks.research =
            self.has_research.then(|| "http://127.0.0.1/".to_owned());
        world.begin("a", attended()).unwrap();
        for step in 0.. {
            if self.crash_before_steps.contains(&step) && world.run().phase == Phase::Running {
                world.crash();
            }
            if !world.step() {
                break;
            }
            look(&world);
        }
        world
    }

    /// The log entries of these types, each with its task.
    fn logged(&self, types: &[LogType]) -> Vec<(LogType, String)> {
        let entries = self
            .play(|_| ())
            .announced
            .into_iter()
            .filter_map(|it| Some((it.log_type?, it.task?.to_string())));
        entries.filter(|(log_type, _)| types.contains(log_type)).collect()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p09_state_survives_a_round_trip(scenario in scenario()) {
        scenario.play(|world| {
            let saved = world.run();
            let loaded: Run = serde_json::from_str(&serde_json::to_string(saved).unwrap()).unwrap();
            // What only holds within one process is deliberately not saved.
            let Run { is_introduced, is_placed, clock, baseline, .. } = *saved;
            let earlier = saved.earlier.clone();
            assert_eq!(&Run { earlier, is_introduced, is_placed, clock, baseline, ..loaded }, saved);
        });
    }

    #[test]
    fn p11_children_run_before_their_parent_closes(scenario in scenario()) {
        let world = scenario.play(|_| ());
        let completed = &world.run().completed_tasks;
        for (place, id) in completed.iter().enumerate() {
            let parent = world.spec().task(id).unwrap().parent_id.as_ref();
            prop_assert!(parent.is_none_or(|parent| !completed[..place].contains(parent)));
        }
    }

    #[test]
    fn p12_at_most_one_task_is_in_progress_and_none_at_the_end(scenario in scenario()) {
        let world = scenario.play(|world| assert!(world.in_progress() <= 1));
        prop_assert!(world.in_progress() == 0);
    }

    #[test]
    fn p13_a_completed_task_queues_the_next(scenario in scenario()) {
        let mut completed = 0;
        scenario.play(|world| {
            let has_ticked = std::mem::replace(&mut completed, world.run().completed_tasks.len()) < completed;
            // After a crash, the next task is queued only when the run resumes.
            if has_ticked && world.run().phase != Phase::Finalizing(Halt::Interrupted) {
                let next = world.run().schedule(world.spec()).next().map(|task| task.id.clone());
                assert_eq!(world.run().current_task, next);
                assert!(next.is_none() || world.announced.last().unwrap().log_type == Some(LogType::TaskQueued));
            }
        });
    }

    #[test]
    fn p14_after_a_failure_nothing_starts_before_the_ralph_loop(scenario in scenario()) {
        use LogType::*;
        let logged = scenario.logged(&[TaskFailed, RalphLoopActivated, TaskBlocked, TaskStarted, TaskQueued]);
        for pair in logged.windows(2).filter(|pair| pair[0].0 == TaskFailed) {
            prop_assert!(matches!(pair[1].0, RalphLoopActivated | TaskBlocked) && pair[1].1 == pair[0].1);
        }
    }

    #[test]
    fn p18_a_task_is_completed_exactly_when_its_gate_and_its_review_pass(gates in vec(any::<bool>(), 4), reviews in vec(any::<bool>(), 4)) {
        let mut world = World::new("- [ ] 1. Build a\n");
        let reviews_held = gates.iter().filter(|passes| **passes).count();
        let should_complete = reviews[..reviews_held].contains(&true);
        (world.gates, world.reviews) = (gates.into(), reviews.into());
        world.start(attended());
        prop_assert_eq!(world.completed().len(), usize::from(should_complete));
    }

    #[test]
    fn p22_a_failure_without_an_analysis_is_its_own_root_cause(scenario in scenario()) {
        let gates = [vec![false], scenario.gates.clone()].concat();
        let world = Scenario { tasks: TWO.into(), gates, reviews: Vec::new(), ..scenario }.play(|_| ());
        prop_assert!(world.count(LogType::RalphLoopCompleted) > 0);
        for announcement in &world.announced {
            if let EventDetails::RalphLoopCompleted { error_type, root_cause, .. } = &announcement.details {
                prop_assert_eq!((*error_type, root_cause.as_str()), (ErrorType::TestFailure, "it failed"));
            }
        }
    }

    #[test]
    fn p25_a_correction_resets_its_task(scenario in scenario()) {
        // The simulated project writes only the markers that the job asks for.
        let gates = [vec![false], scenario.gates.clone()].concat();
        let tasks = format!("{}- [ ] 9. Build the last\n", scenario.tasks);
        let mut seen = 0;
        Scenario { tasks, gates, ..scenario }.play(|world| {
            if std::mem::replace(&mut seen, world.count(LogType::RalphLoopCompleted)) < seen {
                let task = world.run().current_task.as_ref().unwrap();
                assert_eq!(world.spec().task(task).unwrap().status, TaskStatus::NotStarted);
            }
        });
        prop_assert!(seen > 0);
    }

    #[test]
    fn p26_the_run_goes_on_from_the_failed_task(scenario in scenario()) {
        let logged = scenario.logged(&[LogType::RalphLoopCompleted, LogType::TaskStarted]);
        for pair in logged.windows(2).filter(|pair| pair[0].0 == LogType::RalphLoopCompleted) {
            prop_assert_eq!(&pair[1], &(LogType::TaskStarted, pair[0].1.clone()));
        }
    }

    #[test]
    fn p27_a_task_gets_three_corrections_and_one_researched_try_restarts_included(scenario in scenario()) {
        let hopeless = Scenario { tasks: "- [ ] 1. Build a\n- [ ] 2. Build b\n".into(), gates: vec![false; 20], ..scenario };
        let mut world = hopeless.play(|_| ());
        let tries = 4 + usize::from(hopeless.has_research);
        world.start(attended());
        prop_assert_eq!((world.exit_code(), world.calls.len()), (1, tries));
        world.command(Command::Retry { task: "1".into(), note: None }).unwrap();
        prop_assert_eq!(world.calls.clone(), vec!["1"; 2 * tries]);
    }

    #[test]
    fn crashes_change_nothing_in_the_end(scenario in scenario()) {
        // A crash repeats a gate, which must then say the same.
        let scenario = Scenario { reviews: Vec::new(), gates: scenario.gates.iter().copied().take_while(|passes| !passes).collect(), ..scenario };
        let undisturbed = Scenario { crash_before_steps: Default::default(), ..scenario.clone() }.play(|_| ());
        let world = scenario.play(|_| ());
        prop_assert_eq!((world.completed(), world.exit_code()), (undisturbed.completed(), undisturbed.exit_code()));
        prop_assert_eq!(&world.run().ralph_loop_attempts, &undisturbed.run().ralph_loop_attempts);
    }
}
