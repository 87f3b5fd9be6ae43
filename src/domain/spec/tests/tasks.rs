use proptest::prelude::*;

use super::{codes, each, ids, parse};
use crate::domain::settings::MarkerStyle;
use crate::domain::spec::TaskStatus::{self, *};
use crate::domain::spec::testing::written_tree;
use crate::domain::spec::{Spec, TddPart};
use crate::domain::testing::seeded;

fn parents(tasks: &str) -> Vec<String> {
    each(tasks, |task| task.parent_id.as_ref().map_or("-".into(), ToString::to_string))
}

fn checklist(tasks: &str) -> Vec<usize> {
    parse(tasks).checklist.iter().map(|item| item.line).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p02_nothing_of_a_task_is_lost((expected, text) in written_tree()) {
        let spec = Spec::from_tasks_text(&text);
        prop_assert_eq!(spec.tasks.len(), expected.len());
        for (task, expected) in spec.tasks.iter().zip(expected) {
            prop_assert_eq!(task.id.as_str(), expected.id);
            prop_assert_eq!(&task.description, &expected.title);
            prop_assert_eq!((task.status, task.is_optional), (expected.status, expected.is_optional));
            prop_assert_eq!(&task.requirement_refs, &expected.references);
        }
    }

    #[test]
    fn p03_a_tree_written_out_and_parsed_is_the_same_tree((expected, text) in written_tree()) {
        let read = each(&text, |it| (it.id.to_string(), it.parent_id.as_ref().map(ToString::to_string)));
        prop_assert_eq!(read, expected.into_iter().map(|it| (it.id, it.parent)).collect::<Vec<_>>());
    }

    #[test]
    fn p05_a_new_task_is_not_started((_, text) in written_tree(), title in "[A-Z][a-z]{1,9}") {
        let before = Spec::from_tasks_text(&text);
        for marker in [' ', 'x', '>'] {
            let mut after = Spec::from_tasks_text(&format!("{text}\n- [{marker}] 99. {title}"));
            if let Some(put_back) = after.restore_marks(&before) {
                after = Spec::from_tasks_text(&put_back.source.tasks.text);
            }
            prop_assert_eq!(after.task(&"99".into()).map(|task| task.status), Some(NotStarted));
        }
    }

    #[test]
    fn p38_a_status_change_alters_only_the_box((_, text) in written_tree(), at: prop::sample::Index) {
        let mut spec = Spec::from_tasks_text(&text);
        let task = at.get(&spec.tasks).clone();
        let status = if task.status == Completed { NotStarted } else { Completed };
        spec.splice(&spec.splices(&[(task.id.clone(), status)], MarkerStyle::Standard));

        let new = &spec.source.tasks.text;
        let changed: Vec<usize> = (0..text.len()).filter(|at| text.as_bytes()[*at] != new.as_bytes()[*at]).collect();
        prop_assert_eq!((new.len(), changed.len()), (text.len(), 1));
        prop_assert!(new[..changed[0]].ends_with('[') && new[changed[0] + 1..].starts_with(']'));
        prop_assert_eq!(spec.task(&task.id).map(|task| task.status), Some(status));
        prop_assert_eq!(&Spec::from_tasks_text(new).tasks, &spec.tasks);
    }
}

#[test]
fn p06_status_moves_one_step_on_or_back_to_the_start() {
    let all: [TaskStatus; 4] = [NotStarted, Queued, InProgress, Completed];
    let from = |status: TaskStatus| all.into_iter().filter(move |next| status.can_move_to(*next));
    let moves = all.map(|status| from(status).collect::<Vec<_>>());
    assert_eq!(
        moves,
        [
            &[NotStarted, Queued][..],
            &[NotStarted, InProgress],
            &[NotStarted, Completed],
            &[NotStarted]
        ]
    );
}

#[test]
fn ids_come_in_many_forms() {
    for (text, id, title) in [
        ("2. Routes", "2", "Routes"),
        ("2.1. Routes", "2.1", "Routes"),
        ("1.2.3 Routes", "1.2.3", "Routes"),
        ("5.1a Routes", "5.1a", "Routes"),
        ("3) Routes", "3", "Routes"),
        ("3\\. Routes", "3", "Routes"),
        ("**T001** Routes", "T001", "Routes"),
        ("**2.1 Routes**", "2.1", "Routes"),
        ("**Task 1:** Routes", "1", "Routes"),
        ("Task 4 - Routes", "4", "Routes"),
        ("[T007] Routes", "T007", "Routes"),
        ("T012 [P] [US1] Routes", "T012", "[P] [US1] Routes"),
        ("RED-001: Routes", "RED-001", "Routes"),
        ("F1. Routes", "F1", "Routes"),
        ("タスク3：経路", "3", "経路"),
        ("1.1经路", "1.1", "经路"),
    ] {
        let read = each(&format!("- [ ] {text}"), |it| (it.id.to_string(), it.description.clone()));
        assert_eq!(read, [(id.to_owned(), title.to_owned())], "{text}");
    }
    assert_eq!(ids("- [ ] 1 One\n- [ ] 2 Two\n- [ ] 2.1 Three"), ["1", "2", "2.1"]);
    assert_eq!(ids("1. [ ] One\n2. [x] Two"), ["1", "2"]);
    assert_eq!(each("- [ ] GREEN-002 Go", |task| task.tdd_part), [Some(TddPart::Green)]);
}

#[test]
fn a_first_word_with_digits_is_no_id() {
    for title in
        ["404 page", "404.html", "2FA login", "S3 upload", "UTF-8 input", "1.5x zoom", "10:30 job"]
    {
        assert_eq!(each(&format!("- [ ] {title}"), |task| task.description.clone()), [title]);
    }
}

#[test]
fn a_task_with_no_id_keeps_its_id_when_lines_are_added_above() {
    let list = "- [ ] Add login\n  - [ ] Write tests\n- [ ] Add logout\n  - [ ] Write tests\n";
    let (before, after) =
        (ids(list), ids(&format!("# Plan\n\n- [ ] Add a form\n  - [ ] Write tests\n{list}")));
    assert_eq!(before, after[2..]);
    assert!(before[0].starts_with("add-login-") && before[1] != before[3]);
}

#[test]
fn a_repeated_id_is_numbered_and_keeps_its_own_children() {
    let text = "- [ ] 4. One\n- [ ] 4.1 Two\n- [ ] 4. One\n- [ ] 4.2 Three";
    assert_eq!(ids(text), ["4", "4.1", "4#2", "4.2"]);
    assert_eq!(parents(text), ["-", "4", "-", "4#2"]);
    assert_eq!(codes(&parse(text)), ["W0105:3"]);
}

#[test]
fn dotted_ids_come_before_indentation() {
    assert_eq!(
        parents("- [ ] 1. A\n  - [ ] 1.1 B\n    - [ ] 1.2 C\n  - [ ] 2. D"),
        ["-", "1", "1", "-"]
    );
    assert_eq!(parents("## 2. API\n- [ ] 2.1 A\n  - [ ] 2.2 B\n    - [ ] C"), ["-", "-", "2.2"]);
    assert_eq!(
        parents("- [ ] 5. A\n- [ ] 5.1 B\n- [ ] 5.1a C\n  - [ ] 5.1a.1 D"),
        ["-", "5", "5", "5.1a"]
    );
    assert_eq!(parents("- [ ] T001 A\n\t- [ ] T002 B\n - [ ] T003 C"), ["-", "T001", "-"]);
}

#[test]
fn a_heading_can_be_a_task() {
    let text =
        "## [ ] 1. API\n\nServe it.\n\n- [ ] Routes\n\n### - [x] 1.2 Errors\n\n## Notes\n\nNone.";
    assert_eq!(parents(text), ["-", "1", "1"]);
    assert_eq!(each(text, |task| task.details.clone()), ["Serve it.", "", ""]);
}

#[test]
fn details_belong_to_the_task_that_they_are_indented_under() {
    let text = "## Core\n- [ ] 1. A\n\n\n  - one\n    - two\n  - [ ] 1.1 B\n    - three\n  - four\n\nProse.";
    assert_eq!(each(text, |task| task.details.clone()), ["- one\n  - two\n\n- four", "- three"]);
    assert_eq!(each(text, |task| task.section.clone().unwrap()), ["Core", "Core"]);
}

#[test]
fn optional_marks_come_in_many_forms() {
    let is_optional = |line: &str| each(&format!("- [ ]{line}"), |task| task.is_optional) == [true];
    for line in [
        "* 1. A",
        "\\* 1. A",
        " 2.3* A",
        " 2.* A",
        " * 1. A",
        " 1. A (optional)",
        " 1. (Optional) A",
        " 1. Optional: A",
        " 1. A (OPTIONAL - later)",
        " 1. A *(optional)*",
        " 1. 試験（任意）",
    ] {
        assert!(is_optional(line), "{line}");
    }
    for line in
        [" 1. Add an optional flag", " *1. A*", "**1.** A", " 1. Add `a` (optional) and `b`"]
    {
        assert!(!is_optional(line), "{line}");
    }
}

#[test]
fn a_strike_drops_a_task_and_its_children_but_a_rewording_does_not() {
    let text = "- [ ] ~~1. A~~\n- [ ] 1.1 B\n- [ ] 2. ~~C~~ (dropped)\n- ~~[ ] 3. D~~\n- [ ] 4. ~~Use E~~ Use F";
    assert_eq!(each(text, |task| task.is_struck), [true, true, true, true, false]);
}

#[test]
fn an_unknown_marker_is_open_and_a_tag_or_link_is_no_box() {
    let text = "- [?] 1. A\n- [✅] 2. B\n- [] 3. C\n- [ x] 4. D\n- [P] tasks = parallel\n- [x](a.md)\n- [1] Knuth";
    assert_eq!(each(text, |task| task.status), [NotStarted, NotStarted, NotStarted, Completed]);
    assert_eq!(codes(&parse(text)), ["W0106:1", "W0106:2"]);
}

#[test]
fn boxes_in_code_and_comments_are_not_tasks() {
    for hidden in [
        "```md\n- [ ] 9. No\n```",
        "  ~~~\n  - [ ] 9. No\n  ~~~",
        "````\n```\n- [ ] 9. No\n```\n````",
        "```md\n- a\n    ```js\n    ```\n- [ ] 9. No\n```",
        "\n      ```\n      - [ ] 9. No\n      ```",
        "<!--\n\n- [ ] 9. No\n-->",
        "<!-- - [ ] 9. No -->",
        "  <!--\n- [ ] 9. No\n  -->",
    ] {
        let text = format!("- [ ] 1. A\n{hidden}\n- [ ] 2. B");
        assert_eq!(
            (ids(&text), codes(&parse(&text))),
            (vec!["1".into(), "2".into()], vec![]),
            "{hidden}"
        );
    }
    assert_eq!(ids("<details>\n- [ ] 1. A ```b```\n</details>\n\n        - [ ] 2. B"), ["1", "2"]);
}

#[test]
fn input_that_makes_the_markdown_crate_panic_is_still_read() {
    for open in ["```", "<!--"] {
        let text = format!("- [ ] T1 A\n  {open}\n1. [ ] T2 B\n");
        assert_eq!(ids(&text), ["T1", "T2"]);
        assert!(parse(&text).runnable().is_ok());
    }
}

#[test]
fn a_fence_holds_wherever_the_file_is_cut_into_pieces() {
    let hidden = "- [ ] 9999. No\n# No\n".repeat(200);
    for count in [1, 40, 47, 48, 49, 255, 256, 300] {
        for margin in ["", "  "] {
            let tasks: String = (1..=count).map(|n| format!("{margin}- [ ] T{n} A\n")).collect();
            let text = format!("{tasks}\n```\n{hidden}```\n- [ ] T0 B\n");
            assert_eq!(ids(&text).len(), count + 1, "{count}");
        }
    }
}

#[test]
fn unnumbered_lists_apart_from_numbered_tasks_are_checklists() {
    let text = "- [ ] 1. A\n  - [ ] Step\n  - Done when:\n    - [ ] Fast\n- [ ] Extra\n\n## Done when\n- [ ] Green\n\n## Later\n- [ ] Dream";
    assert_eq!(each(text, |task| task.line), [1, 2, 5]);
    assert_eq!(checklist(text), [4, 8, 11]);
    assert_eq!(codes(&parse(text)), ["W0108:11"]);
    assert_eq!(parse(text).tasks[0].details, "- Done when:\n  - [ ] Fast");
    assert_eq!(checklist("- [ ] 1. A\n\n**Done when:**\n- [ ] 3 tests pass"), [4]);
    assert!(checklist("## Now\n- [ ] A\n- [ ] 2.0 release notes\n## Later\n- [ ] B").is_empty());
}

#[test]
fn dependencies_come_from_fields_and_waves() {
    let awaited = |text: &str| {
        each(text, |it| it.depends_on.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
    };
    let fields = "- [ ] 1. A\n  - _Depends:_ 3\n- [ ] 2.1 B\n  - _Depends: none_\n  - Dependencies: 3 new packages\n\
        - [ ] 2.2 C\n  - _依存タスク: 1,2.1_\n- [ ] 3. D\n  - The _Depends:_ 3 of task 1 is meant\n- [ ] 4. E (depends on 2, 3)";
    assert_eq!(awaited(fields), ["3", "", "1 2.1", "", "2.1 2.2 3"]);
    let waves = "- [ ] 1. A\n- [ ]* 2. B\n- [ ] 3. C\n- [ ] 4. D\n\n```json\n\
        {\"waves\": [{\"tasks\": [\"3\"]}, {\"tasks\": [2]}, [\"1\"], {\"tasks\": [\"4\"]}]}\n```";
    assert_eq!(awaited(waves), ["2 3", "3", "", "1"]);
}
