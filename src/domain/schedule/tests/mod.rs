mod waves;

use proptest::prelude::*;

use super::*;
use crate::domain::testing::{seeded, task_list};

fn order(text: &str, selection: Selection<'_>) -> Vec<String> {
    let spec = Spec::from_tasks_text(text);
    Schedule::new(&spec, selection).order().iter().map(|task| task.id.to_string()).collect()
}

fn closing(text: &str, selection: Selection<'_>) -> Vec<TaskId> {
    Schedule::new(&Spec::from_tasks_text(text), selection).closing()
}

fn ids(ids: &[&str]) -> Vec<TaskId> {
    ids.iter().map(|id| TaskId::from(*id)).collect()
}

fn children<'a>(spec: &'a Spec, parent: &'a Task) -> impl Iterator<Item = &'a Task> {
    spec.tasks.iter().filter(|task| task.parent_id.as_ref() == Some(&parent.id))
}

const WITH_OPTIONAL: Selection<'_> = Selection {
    settled_parents: &[],
    plan: None,
    only: None,
    include_optional: true,
    until: None,
    skipped: &[],
    deferred: &[],
    held: &[],
    blocked: &[],
};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p10_a_run_begins_with_the_first_open_leaf(text in task_list()) {
        let spec = Spec::from_tasks_text(&text);
        let first_open_leaf = spec.tasks.iter().find(|task| {
            task.status != TaskStatus::Completed && children(&spec, task).next().is_none()
        });
        prop_assert_eq!(Schedule::new(&spec, WITH_OPTIONAL).next(), first_open_leaf);
    }

    #[test]
    fn p08_a_parent_closes_only_after_its_required_children(text in task_list()) {
        let spec = Spec::from_tasks_text(&text);
        let closing = Schedule::new(&spec, Selection::default()).closing();
        for (at, id) in closing.iter().enumerate() {
            for child in children(&spec, spec.task(id).unwrap()) {
                let is_done = child.status == TaskStatus::Completed || closing[..at].contains(&child.id);
                prop_assert!(is_done || child.is_optional);
            }
        }
    }

    #[test]
    fn p15_optional_tasks_run_only_when_asked_for(text in task_list()) {
        let spec = Spec::from_tasks_text(&text);
        let usual = Schedule::new(&spec, Selection::default()).order();
        prop_assert!(usual.iter().all(|task| !task.is_optional));
        let all = Schedule::new(&spec, WITH_OPTIONAL).order();
        for task in spec.tasks.iter().filter(|task| task.status != TaskStatus::Completed) {
            prop_assert_eq!(all.contains(&task), children(&spec, task).next().is_none());
        }
    }

    #[test]
    fn p42_without_explicit_dependencies_the_order_is_the_documents(text in task_list()) {
        let spec = Spec::from_tasks_text(&text);
        prop_assert!(Schedule::new(&spec, WITH_OPTIONAL).order().is_sorted_by_key(|task| task.line));
    }
}

#[test]
fn p42_an_explicit_dependency_comes_before_document_order() {
    let text =
        "- [ ] 1. A\n  - _Depends: 3_\n  - [ ] 1.1 B\n- [ ] 2. C\n- [ ] 3. D\n  - [ ] 3.1 E\n";
    assert_eq!(order(text, Selection::default()), ["2", "3.1", "1.1"]);
}

#[test]
fn p44_optional_children_left_out_do_not_keep_a_parent_open() {
    let text = "- [ ] 1. A\n  - [x] 1.1 B\n  - [ ]* 1.2 C\n";
    assert_eq!(closing(text, Selection::default()), ids(&["1"]));
    assert_eq!(closing(text, WITH_OPTIONAL), []);
}

#[test]
fn a_parent_with_only_optional_children_is_work_itself() {
    let text = "- [ ] 1. Build the cache\n  - [ ]* 1.1 Test it\n";
    assert_eq!(order(text, Selection::default()), ["1"]);
    assert_eq!(closing(text, Selection::default()), []);
}

#[test]
fn p08_a_skipped_task_keeps_its_parent_open_and_both_out_of_the_counts() {
    let text = "- [ ] 1. A\n  - [x] 1.1 B\n  - [ ] 1.2 C\n- [x] 2. D\n";
    let skipped = ids(&["1.2"]);
    let selection = Selection { skipped: &skipped, ..Selection::default() };
    assert_eq!(closing(text, selection), []);
    assert_eq!(Schedule::new(&Spec::from_tasks_text(text), selection).progress().percent(), 100.0);
}

#[test]
fn p45_a_deferred_task_holds_up_only_what_depends_on_it() {
    let text = "- [ ] 1. A\n- [ ] 2. B\n  - _Depends: 1_\n- [ ] 3. C\n";
    let first = ids(&["1"]);
    assert_eq!(order(text, Selection { deferred: &first, ..Selection::default() }), ["3"]);
    assert_eq!(order(text, Selection { skipped: &first, ..Selection::default() }), ["2", "3"]);
}

#[test]
fn a_named_task_runs_with_its_children_even_when_optional() {
    let text = "- [ ] 1. A\n  - [ ] 1.1 B\n  - [ ]* 1.2 C\n- [ ]* 2. D\n  - [ ] 2.1 E\n";
    for (only, expected) in [("1", "1.1"), ("1.2", "1.2"), ("2", "2.1")] {
        let only = TaskId::from(only);
        assert_eq!(
            order(text, Selection { only: Some(&only), ..Selection::default() }),
            [expected]
        );
    }
}

#[test]
fn a_named_task_cannot_jump_over_its_dependency() {
    let spec = Spec::from_tasks_text("- [ ] 1. A\n- [ ] 2. B\n  - _Depends: 1_\n");
    let only = TaskId::from("2");
    let schedule = Schedule::new(&spec, Selection { only: Some(&only), ..Selection::default() });
    let (task, dependency) = schedule.first_unreachable().unwrap();
    assert_eq!((task.id.as_str(), dependency.id.as_str()), ("2", "1"));
}

#[test]
fn struck_tasks_never_run_and_an_open_child_of_a_ticked_parent_does() {
    let text = "- [x] 1. A\n  - [ ] 1.1 B\n- [ ] ~~2. C~~\n";
    assert_eq!(order(text, WITH_OPTIONAL), ["1.1"]);
}

const LAYERS: &str = "\
- [ ] 1. Storage
  - [ ] 1.1 Build the reader
    - _Requirements: 1.1_
  - [ ] 1.2 Build the writer
    - _Requirements: 1.2_
  - [ ] 1.3 Write unit tests for the writer
    - _Requirements: 1.2_
  - [ ] 1.4 Write unit tests for the reader
    - _Requirements: 1.1_
  - [ ] 1.5 Write integration tests
- [ ] 2. Checkpoint - Ensure all tests pass
- [ ] 3. Build the index
  - _Depends: 1.1_
- [ ] 4. Write unit tests for the index
- [ ] 5. Build the help page
- [ ] 6. Write unit tests for the help page
";

#[test]
fn a_blocked_task_holds_up_its_dependants_its_tests_and_later_checkpoints() {
    let without = |id| order(LAYERS, Selection { blocked: &ids(&[id]), ..Selection::default() });
    assert_eq!(without("1.1"), ["1.2", "1.3", "5", "6"]);
    assert_eq!(without("1.3"), ["1.1", "1.2", "1.4", "1.5", "3", "4", "5", "6"]);
    assert_eq!(without("5"), ["1.1", "1.2", "1.3", "1.4", "1.5", "2", "3", "4"]);
}

#[test]
fn tests_further_down_need_a_blocked_task_if_they_name_its_file() {
    let text = "- [ ] 1. Build src/a.rs\n- [ ] 2. Build src/b.rs\n\
                - [ ] 3. Write tests for src/b.rs\n- [ ] 4. Write tests for src/a.rs\n";
    assert_eq!(
        order(text, Selection { blocked: &ids(&["1"]), ..Selection::default() }),
        ["2", "3"]
    );
}

#[test]
fn a_held_task_holds_up_nothing_but_its_parent() {
    let text = "- [ ] 1. Parts\n  - [x] 1.1 Build a\n  - [ ] 1.2 Build b\n- [ ] 2. Build c\n  - _Depends: 1_\n";
    let held = Selection { held: &ids(&["1.2"]), ..Selection::default() };
    assert_eq!((order(text, held), closing(text, held)), (vec!["2".to_owned()], vec![]));
}

#[test]
fn until_ends_after_its_task_and_takes_in_only_what_that_needs() {
    let until =
        |text, id: &str| order(text, Selection { until: Some(&id.into()), ..Selection::default() });
    assert_eq!(until(LAYERS, "1.2"), ["1.1", "1.2"]);
    assert_eq!(until(LAYERS, "1"), ["1.1", "1.2", "1.3", "1.4", "1.5"]);
    let forward = "- [ ] 1. Build a\n  - _Depends: 4_\n- [ ] 2. Build b\n  - _Depends: 3_\n\
                   - [ ] 3. Build c\n- [ ] 4. Build d\n";
    assert_eq!(until(forward, "2"), ["3", "2"]);
}

const ORDERING: &str = "- [ ] 1. Create ports.py\n  - [ ] 1.1 Write unit tests\n- [ ] 2. Build b\n";
const UNCLEAR: &str = "- [ ] 1. Storage\n  - Add a cache\n  - [ ] 1.1 Build a\n  - [ ] 1.2 Build b\n\
                       - [ ] 2. Build c\n  - _Depends: 1_\n";

#[test]
fn a_parent_with_work_of_its_own_comes_before_its_children() {
    assert_eq!(order(ORDERING, Selection::default()), ["1", "1.1", "2"]);
    let (parent, child) = (ids(&["1"]), TaskId::from("1.1"));
    assert_eq!(order(ORDERING, Selection { until: Some(&child), ..WITH_OPTIONAL }), ["1", "1.1"]);
    assert_eq!(order(ORDERING, Selection { blocked: &parent, ..WITH_OPTIONAL }), ["2"]);

    let settled = Selection { settled_parents: &parent, ..WITH_OPTIONAL };
    assert_eq!(order(ORDERING, settled), ["1.1", "2"]);
    let with_tests = ORDERING.replace("[ ] 1.1", "[x] 1.1");
    assert_eq!(closing(&with_tests, settled), parent);
    assert_eq!(closing(&with_tests, Selection { held: &parent, ..settled }), []);
    assert_eq!(closing(&with_tests, WITH_OPTIONAL), []);
    assert_eq!(order(&with_tests, WITH_OPTIONAL), ["1", "2"]);
}

#[test]
fn a_parent_that_may_have_work_of_its_own_is_reviewed_once_it_could_close() {
    assert_eq!(order(UNCLEAR, Selection::default()), ["1.1", "1.2", "1", "2"]);
    let child = ids(&["1.2"]);
    assert_eq!(order(UNCLEAR, Selection { skipped: &child, ..WITH_OPTIONAL }), ["1.1", "2"]);
    assert_eq!(order(UNCLEAR, Selection { held: &child, ..WITH_OPTIONAL }), ["1.1", "2"]);
    let nearly = UNCLEAR.replace("[ ] 1.1", "[x] 1.1");
    assert_eq!(order(&nearly, Selection { only: child.first(), ..WITH_OPTIONAL }), ["1.2", "1"]);
}
