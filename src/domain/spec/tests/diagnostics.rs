use proptest::prelude::*;

use super::{codes, parse};
use crate::domain::diagnostic::Level;
use crate::domain::error::ErrorCode;
use crate::domain::spec::testing::{TASKS, spec_of, written_tree};
use crate::domain::spec::{MAX_FILE_BYTES, Spec, decode};
use crate::domain::testing::seeded;

const MARKDOWN: &str = r"(- |1\. |\* |> |\[[ x]\] |```|~~~|<!--|-->|#|=|-|  |\t|\n|\n|\r|1\.1|a|é|\*\*|_Depends: 1_){0,60}";

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p04_unusable_input_gives_an_error_with_its_line_and_what_was_expected(
        (_, text) in written_tree(),
        fault in prop::sample::select(vec![
            ("```js\n- [ ] 98. Hidden", "E0106"),
            ("<!-- old\n- [ ] 98. Hidden", "E0107"),
            ("- [ ] 98. A\n  - _Depends: 99_\n- [ ] 99. B\n  - _Depends: 98_", "E0108"),
        ]),
    ) {
        let refusal = Spec::from_tasks_text(&format!("{text}\n{}", fault.0)).runnable().unwrap_err();
        let found = refusal.diagnostics.iter().find(|it| it.severity == Level::Error).unwrap();
        prop_assert_eq!(refusal.code, ErrorCode::InvalidSpec);
        prop_assert_eq!((&*found.code, found.line), (fault.1, text.split('\n').count() + 1));
        prop_assert_eq!(Some(&*found.source_line), fault.0.lines().next());
        prop_assert!(found.message.contains("expected") && !found.hint.is_empty());
    }

    #[test]
    fn any_text_has_tasks_or_an_error(text in MARKDOWN) {
        let spec = spec_of(&text, &text, &text);
        prop_assert!(!spec.tasks.is_empty() || spec.runnable().is_err());
    }
}

#[test]
fn a_valid_spec_has_no_diagnostics_and_strict_makes_errors_of_warnings() {
    assert!(parse(TASKS).into_strict().runnable().is_ok());
    let dangling = parse("- [ ] 1. A\n  - _Requirements: 9.9_");
    assert!(dangling.runnable().is_ok());
    assert!(dangling.into_strict().runnable().is_err());
}

#[test]
fn a_file_with_no_tasks_is_refused_and_shows_the_form() {
    for text in ["", "# Plan\n\n## Routes\n", "| 1 | Routes | todo |\n", "```\n- [ ] 1. A\n```"] {
        let refusal = parse(text).runnable().unwrap_err();
        assert!(
            refusal.message.contains("Kiro, where a task is a line such as `- [ ] 1. Title`"),
            "{text}"
        );
    }
}

#[test]
fn a_fence_that_a_later_fence_closes_is_still_reported() {
    let text = "- [ ] 1. A\n```sh\nmake\n- [ ] 2. B\n```js\nrun()\n```\n- [ ] 3. C";
    assert_eq!(codes(&parse(text)), ["E0106:2"]);
    assert!(codes(&parse("- [ ] 1. A\n  ```sh\n  make\n- [ ] 2. B")).is_empty());
}

#[test]
fn a_line_that_looks_like_a_task_is_reported() {
    for line in [
        "-[ ] 2. B",
        "[ ] 2. B",
        "• [ ] 2. B",
        "> - [ ] 2. B",
        "- ( ) 2. B",
        "- ☐ 2. B",
        "- [todo] 2. B",
        "- [ 2. B",
        "- 2. B",
        "- **[ ] 2. B**",
        "| [ ] | 2. B |",
        "## Task 2: B",
        "2.[ ] B",
        "\x1b[32m- [ ] 2. B\x1b[0m",
        "  - _Requirements: 1.1_- [ ] 2. B",
    ] {
        assert_eq!(codes(&parse(&format!("- [ ] 1. A\n{line}"))), ["W0107:2"], "{line}");
    }
    assert!(
        codes(&parse("- [ ] 1. A\n  - `[ ]` is open\n  - a[] is empty\n  2. Second")).is_empty()
    );
}

#[test]
fn all_problems_are_reported_in_one_pass() {
    let text = "- [x] 1. A\n  - [ ] 1.1 B\n    - _Kind: magic_\n    - _Depends: 7_\n- [ ]\n## Order\n```\n{\"waves\": 1}\n```";
    let spec = parse(text);
    assert_eq!(codes(&spec), ["W0109:2", "W0110:3", "W0104:4", "W0112:5", "W0111:7"]);
    assert!(spec.tasks[1].depends_on.is_empty());
}

#[test]
fn a_cycle_is_printed_and_counts_parents() {
    let cycle = |text: &str| parse(text).runnable().err().map(|refusal| refusal.message);
    let across = "- [ ] 1. A\n  - [ ] 1.1 B\n    - _Depends: 2_\n- [ ] 2. C\n  - _Depends: 1_";
    assert!(cycle(across).unwrap().contains("1 -> 1.1 -> 2 -> 1"));
    assert!(cycle("- [ ] 1. A\n  - _Depends: 1_").unwrap().contains("1 -> 1"));
    assert!(cycle("- [ ] 1. A\n  - [ ] 1.1 B\n    - _Depends: 1_").is_some());
    assert_eq!(cycle("- [ ] 1. A\n  - _Depends: 1.1_\n  - [ ] 1.1 B"), None);
}

#[test]
fn limits_are_refused_by_name() {
    let stairs = |depth: usize| {
        (0..depth).map(|n| format!("{}- [ ] A{n}x\n", "  ".repeat(n))).collect::<String>()
    };
    let dotted: String = (1..=33).map(|n| format!("- [ ] 1{}. A\n", ".1".repeat(n - 1))).collect();
    assert!(parse(&stairs(32)).runnable().is_ok());
    for (text, limit) in [
        ("x".repeat(MAX_FILE_BYTES + 1), "2 MiB"),
        ("- [ ] A\n".repeat(10_001), "10,000 tasks"),
        (stairs(33), "nesting limit of 32"),
        (dotted, "nesting limit of 32"),
        (format!("{} a", ">".repeat(100_000)), "nesting limit of 32"),
        (format!("{}[ ] a", "- ".repeat(100_000)), "nesting limit of 32"),
    ] {
        assert!(parse(&text).runnable().unwrap_err().message.contains(limit), "{limit}");
    }
}

#[test]
fn other_encodings_are_refused_by_name() {
    let refusal = |bytes: &[u8]| decode("tasks.md".as_ref(), bytes.to_vec()).unwrap_err();
    assert!(refusal(b"\xff\xfe-\0 \0").message.contains("UTF-16"));
    assert!(refusal(b"-\0 \0[\0").message.contains("UTF-16"));
    let latin = refusal(b"# Plan\n- [ ] 1. Caf\xe9\n");
    assert!(latin.message.contains("not valid UTF-8") && latin.line == 2);
}
