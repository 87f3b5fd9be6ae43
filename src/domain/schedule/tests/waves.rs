//! Which tasks may run side by side.

use super::*;

fn plan_of(spec: &Spec, answer: &str) -> DependencyPlan {
    DependencyPlan::new(
        spec,
        Ok(serde_json::from_str(&format!(r#"{{"dependsOn": {answer}}}"#)).unwrap()),
    )
}

/// As in "1 2 | 3".
fn shown(schedule: &Schedule<'_>) -> String {
    let wave = |ids: Vec<TaskId>| ids.iter().map(TaskId::as_str).collect::<Vec<_>>().join(" ");
    schedule.waves().into_iter().map(wave).collect::<Vec<_>>().join(" | ")
}

/// `text` has one task or heading on each line, without the box.
fn spec_of(text: &str) -> Spec {
    let line = |line: &str| match line.trim_start() {
        task if task.starts_with(char::is_numeric) => {
            format!("{}- [ ] {task}\n", &line[..line.len() - task.len()])
        }
        _ => format!("{line}\n"),
    };
    Spec::from_tasks_text(&text.lines().map(line).collect::<String>())
}

#[track_caller]
fn check(text: &str, expected: &str) {
    let spec = spec_of(text);
    let schedule = Schedule::new(&spec, Selection::default());
    assert_eq!(shown(&schedule), expected, "{text}");
}

#[test]
fn marked_tasks_in_a_row_run_together() {
    check(
        "1. Set up\n2. [P] Add a\n3. (P) Add b\n4. Join\n5. Add c [P]\n6. [p] Add d",
        "1 | 2 3 | 4 | 5 6",
    );
    check("1. A\n  1.1 (P) Add a\n  1.2 (P) Add b\n2. B\n  2.1 (P) Add c", "1.1 1.2 | 2.1");
    check("1. (P) A\n  1.1 Add a\n  1.2 Add b\n2. (P) B\n  2.1 Add c", "1.1 2.1 | 1.2");
    check("## A (P)\n1. Add a\n2. Add b\n## B (P)\n3. Add c\n## C\n4. Add d", "1 3 | 2 | 4");
    check("## Wave 1\n1. Add a\n2. Add b\n## Wave 2\n3. Add c\n4. Add d", "1 2 | 3 4");
}

#[test]
fn a_mark_yields_to_a_section_a_dependency_and_a_shared_file() {
    check("## One\n1. [P] Add a\n## Two\n2. [P] Add b", "1 | 2");
    check("1. [P] Add a\n2. [P] Add b\n  - _Depends: 1_\n3. [P] Add c", "1 3 | 2");
    check("1. [P] Edit src/app.ts\n2. [P] Edit lib/app.ts\n3. [P] Edit `./src/app.ts`", "1 2 | 3");
    check("1. [P] Add a, as in tasks.md\n2. [P] Add b, as in tasks.md", "1 2");
}

#[test]
fn a_checkpoint_is_a_barrier_and_tests_follow_their_code() {
    check(
        "1. [P] Add a\n2. [P] Add b\n3. [P] Checkpoint - Ensure all tests pass\n4. [P] Add c",
        "1 2 | 3 | 4",
    );
    check(
        "1. [P] Add a\n2. [P] Write unit tests for a\n3. [P] Add b\n4. [P] Write unit tests for b",
        "1 3 | 2 4",
    );
    check("1. [P] Write failing tests for a\n2. [P] Add a", "1 | 2");
}

#[test]
fn waves_stand_above_the_order_of_the_list() {
    let tasks = "1. Add a\n2. Add b\n3. Checkpoint - Ensure all tests pass\n4. Add c\n5. Add d\n";
    let block = |waves: &str| format!("{tasks}\n```json\n{{\"waves\": {waves}}}\n```");
    check(&block("[[1, 2], [4, 5]]"), "1 2 | 3 | 4 5");
    check(&block("[[1, 4], [2, 5]]"), "1 4 | 2 | 3 | 5");
    check(&block("[[1, 2], [4]]"), "1 2 | 3 | 4 | 5");
}

#[test]
fn dependencies_are_the_whole_order_only_where_most_tasks_have_them() {
    check("1. Add a\n2. Add b\n3. Add c\n  - _Depends: 1_", "1 2 | 3");
    check("## Phase 1\n1. Add a\n2. Add b\n  - _Depends: 1_\n## Phase 2\n3. Add c", "1 | 2 | 3");
    let sparse = spec_of("1. Add a\n2. Add b\n3. Add c\n4. Add d\n5. Add e\n  - _Depends: 1_");
    let schedule = Schedule::new(&sparse, Selection::default());
    assert_eq!((schedule.needs_plan(), &*shown(&schedule)), (true, "1 | 2 | 3 | 4 | 5"));
}

#[test]
fn the_longest_chain_starts_first() {
    let spec = spec_of(
        "1. Add a\n2. Add b\n3. Add c\n4. Add d\n  - _Depends: 3, 2_\n5. Add e\n  - _Depends: 6_\n6. Add f\n  - _Depends: 3_",
    );
    let ready = Schedule::new(&spec, Selection::default()).ready();
    assert_eq!(ready.iter().map(|it| it.id.as_str()).collect::<Vec<_>>(), ["3", "2", "1"]);
}

#[test]
fn a_plan_is_used_only_if_it_is_sound() {
    let spec = spec_of("1. Add a\n2. Add b\n3. Add c\n  - _Depends: 1_\n4. Add d\n5. Add e");
    let cases = [
        (r#"{"4": ["2"], "2.": ["5"]}"#, None, "1 5 | 3 2 | 4"),
        (r#"{"2": ["9"]}"#, Some("no task 9"), "1 | 2 | 3 | 4 | 5"),
        (r#"{"2": ["2"]}"#, Some("for itself"), "1 | 2 | 3 | 4 | 5"),
        (r#"{"1": ["3"]}"#, Some("circle"), "1 | 2 | 3 | 4 | 5"),
    ];
    for (answer, fault, expected) in cases {
        let plan = plan_of(&spec, answer);
        assert_eq!(plan.fault().map(|it| it.contains(fault.unwrap())), fault.map(|_| true));
        let selection = Selection { plan: Some(&plan), ..Selection::default() };
        assert_eq!(shown(&Schedule::new(&spec, selection)), expected);
    }
}

#[test]
fn a_plan_outlasts_ticks_and_no_edit_to_a_task() {
    let text = "- [ ] 1. Add a\n- [ ] 2. Add b\n";
    let plan = plan_of(&Spec::from_tasks_text(text), "{}");
    assert!(plan.is_for(&Spec::from_tasks_text(&text.replacen("[ ]", "[x]", 1))));
    for edited in
        [text.replace(" b", " c"), format!("{text}  - With a\n"), format!("{text}- [ ] 3. C\n")]
    {
        assert!(!plan.is_for(&Spec::from_tasks_text(&edited)));
    }
}

#[test]
fn what_a_plan_has_depend_on_a_blocked_task_is_stuck() {
    let spec = spec_of("1. Add a\n2. Add b\n3. Add c");
    let (plan, blocked) = (plan_of(&spec, r#"{"3": ["1"]}"#), ids(&["1"]));
    let selection = Selection { plan: Some(&plan), blocked: &blocked, ..Selection::default() };
    assert_eq!(shown(&Schedule::new(&spec, selection)), "2");
}

#[test]
fn a_list_longer_than_the_window_has_every_task_in_a_wave() {
    let text: String = (1..=600).map(|number| format!("{number}. [P] Add a part\n")).collect();
    let spec = spec_of(&text);
    assert_eq!(Schedule::new(&spec, Selection::default()).waves().concat().len(), 600);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_waves_have_the_tasks_of_a_serial_run_and_the_first_is_ready(text in task_list()) {
        let spec = Spec::from_tasks_text(&text.replace("Build p", "[P] Build p").replace("[P] Build piece 2", "Build it"));
        let schedule = Schedule::new(&spec, Selection::default());
        let sorted = |mut ids: Vec<TaskId>| { ids.sort(); ids };
        let ids = |tasks: Vec<&Task>| sorted(tasks.iter().map(|it| it.id.clone()).collect());
        let waves = schedule.waves();
        prop_assert_eq!(ids(schedule.ready()), sorted(waves.first().cloned().unwrap_or_default()));
        prop_assert_eq!(ids(schedule.order()), sorted(waves.concat()));
    }
}
