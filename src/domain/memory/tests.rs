use markdown::mdast::Node;
use proptest::prelude::*;
use serde_json::json;

use super::telemetry::{self, Telemetry};
use super::*;
use crate::domain::decision::{Door, Rationale};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::healing::{ErrorType, Healing, HealingOutcome, HealingOutcome::*};
use crate::domain::testing::seeded;

const HOSTILE: &str =
    r"([-*#`~<>|\[\]x_&\\ \n\r]|\n- \[ \] 9\. a|\n## h|\x1b\[31m|<!-- specorch |-->|é){0,30}";
const USER_TEXT: &str =
    r"((# Log|## Notes|### Sub|text|- item|```|~~~|<!--|-->|---|é|)(\n|\r\n|\r)){0,8}";

pub fn failure(message: &str) -> Failure {
    Failure::new(FailureSource::Test, message, "")
}

pub fn healing(key: &str, outcome: HealingOutcome) -> Healing {
    Healing {
        key: key.into(),
        spec: "cart".into(),
        task_id: "2.1".into(),
        task_title: "Add totals".into(),
        attempt: 1,
        started: "2026-03-01T10:00:00Z".parse().unwrap(),
        failure: Failure {
            failed_test: Some("adds_tax".into()),
            ..failure("AssertionError: expected 10 to be 12")
        },
        error_type: ErrorType::TestFailure,
        root_cause: "Tax is left out".into(),
        correction: format!("Fix {key}"),
        alternatives: Vec::new(),
        spec_change: None,
        outcome,
        ended: (outcome != Pending).then(|| "2026-03-01T10:01:05Z".parse().unwrap()),
    }
}

pub fn rationale(key: &str) -> Rationale {
    Rationale {
        key: key.into(),
        time: "2026-03-01T10:00:00Z".parse().unwrap(),
        spec: "cart".into(),
        task_id: "2.1".into(),
        subject: format!("Subject {key}."),
        choice: "proceed".into(),
        reason: "It is right".into(),
        alternatives: vec!["reject".into(), "modify".into()],
        door: Some(Door::Socket),
    }
}

fn graph_of(healings: impl IntoIterator<Item = Healing>) -> String {
    healings
        .into_iter()
        .fold(None::<String>, |text, h| Some(insights::upsert(text.as_deref(), &h)))
        .unwrap()
}

/// How many headings, list items and checkboxes a markdown reader finds.
fn structure(text: &str) -> [usize; 3] {
    fn walk(node: &Node, counts: &mut [usize; 3]) {
        match node {
            Node::Heading(_) => counts[0] += 1,
            Node::ListItem(item) => counts[1 + usize::from(item.checked.is_some())] += 1,
            _ => {}
        }
        node.children().into_iter().flatten().for_each(|child| walk(child, counts));
    }
    let mut counts = [0; 3];
    walk(&markdown::to_mdast(text, &markdown::ParseOptions::gfm()).unwrap(), &mut counts);
    counts
}

#[test]
fn p22_each_runners_wording_gets_its_class() {
    use ErrorType::*;
    use FailureSource::*;
    let cases = [
        (Test, "AssertionError: expected 3 to be 4 // Object.is equality", TestFailure),
        (Test, "AssertionError: expected [Function] to throw TypeError", TestFailure),
        (Test, "Error: expect(received).toBe(expected)", TestFailure),
        (Test, "assert 'ValueError' == 'ok'", TestFailure),
        (Test, "Failed: DID NOT RAISE <class 'ValueError'>", TestFailure),
        (Test, "assertion `left == right` failed\n  left: 1\n right: 2", TestFailure),
        (Test, "sum_test.go:9: got 1, want 2", TestFailure),
        (Test, "TypeError: Cannot read properties of undefined (reading 'a')", RuntimeError),
        (Test, "SyntaxError: Unexpected token 'x', \"x\" is not valid JSON", RuntimeError),
        (Test, "Error: Test timed out in 5000ms.", RuntimeError),
        (Test, "ZeroDivisionError: division by zero", RuntimeError),
        (Test, "called `Option::unwrap()` on a `None` value", RuntimeError),
        (Test, "panic: runtime error: index out of range [1] with length 0", RuntimeError),
        (Test, "ModuleNotFoundError: No module named 'yaml'", MissingDependency),
        (Build, "Error: Cannot find package 'zod' imported from /p/a.ts", MissingDependency),
        (Build, "Cannot find module 'lodash' from 'a.test.js'", MissingDependency),
        (
            Build,
            "error[E0433]: use of unresolved module or unlinked crate `rand`",
            MissingDependency,
        ),
        (Build, "error: no matching package named `nope` found", MissingDependency),
        (Build, "a.go:3:8: no required module provides package example.com/x", MissingDependency),
        (Build, "error[E0432]: unresolved import `crate::cart`", CompilationError),
        (Build, "./a.go:5:2: undefined: total", CompilationError),
        (Suite, "IndentationError: unexpected indent", CompilationError),
        (Suite, "Error: Transform failed with 1 error", CompilationError),
        (Suite, "the suite wrote no report", RuntimeError),
        (Check, "src/a.ts(1,7): error TS2322: Type 'string' is not assignable", CompilationError),
        (Check, "sh: 1: tsc: not found", MissingDependency),
        (Build, "The suite `pytest` cannot be started", MissingDependency),
        (Test, "t failed: assert 'KeyError' == 'ok'", TestFailure),
        (Check, "a test was skipped", TestFailure),
        (Review, "a TypeError is possible", TestFailure),
        (Agent, "the agent fell silent", RuntimeError),
        (Spec, "SyntaxError in tasks.md", InvalidSpec),
    ];
    for (source, words, class) in cases {
        assert_eq!(classify(&Failure::new(source, words, "")), class, "{words}");
        assert_eq!(classify(&Failure::new(source, "it failed", words)), class, "{words}");
    }
    let further = Failure::new(Test, "KeyError: 'a'", "AssertionError: in another test");
    assert_eq!(classify(&further), RuntimeError);
    let named = failure("throws a TypeError failed: got 1");
    assert_eq!(
        classify(&Failure { failed_test: Some("throws a TypeError".into()), ..named }),
        TestFailure
    );
}

#[test]
fn a_signature_leaves_out_what_varies() {
    let of = |test: &str, message: &str| {
        signature(&Failure {
            failed_test: Some(test.into()),
            ..failure(&format!("{test}: {message}"))
        })
    };
    let first = of("adds tax", "expected 10 to be 1.5 (src/a.ts:3:9) 0x7f3a 12ms\n    at /tmp/x");
    assert_eq!(first, "test_failure: TEST: expected N to be N PATH N N");
    assert_eq!(first, of("sums_up", "expected -7 to be 8 (/home/b/c.js:1:1) 0xbeef 3ms"));

    let build = |stack| signature(&Failure::new(FailureSource::Build, "the build failed", stack));
    let cargo =
        "   Compiling a v0.1.0\nwarning: unused\nerror: expected `;`\nerror: could not compile `a`";
    assert_eq!(build(cargo), "compilation_error: error: expected `;`");
    let go = "# example.com/a\n./a.go:5:2: undefined: total\nFAIL\texample.com/a [build failed]";
    assert_eq!(build(go), "compilation_error: PATH undefined: total");
    assert_ne!(build("Cannot find module '@a/b'"), build("Cannot find module '@a/c'"));
}

#[test]
fn a_devlog_entry_is_brought_up_to_date_around_the_users_notes() {
    let pending = devlog::upsert(None, &healing("a", Pending)) + "My note.\n";
    let fixed = devlog::upsert(Some(&pending), &healing("a", Fixed));
    let expected = "# Development log

## Self-Healing Events

### 2026-03-01 10:00:00 UTC: task 2.1 of cart, attempt 1
<!-- specorch ca978112ca1bbdca -->

- **Task:** 2.1 Add totals
- **Error:** test_failure: `AssertionError: expected 10 to be 12` in `adds_tax`
- **Root cause:** Tax is left out
- **Correction:** Fix a
- **Spec change:** none
- **Outcome:** fixed
- **Time taken:** 1m 5s
My note.
";
    assert_eq!(fixed, expected);
    assert_eq!(devlog::upsert(Some(&fixed), &healing("a", Pending)), expected, "a stale repeat");
}

#[test]
fn the_devlog_section_is_found_in_any_form_but_not_in_code() {
    let upsert = |text: &str| devlog::upsert(Some(text), &healing("a", Fixed));
    for heading in [
        "\u{feff}# Self-Healing Events",
        "## 🔧 self-healing events ##",
        "Self-Healing Events\n---",
    ] {
        let text = upsert(&format!("{heading}\n\nIntro\n\nLater\n=====\n"));
        assert!(text.starts_with(&format!("{heading}\n\nIntro\n\n##")), "{text}");
        assert!(text.ends_with("1m 5s\n\nLater\n=====\n"), "{text}");
    }
    for quoted in ["```\n## Self-Healing Events\n```", "<!--\n## Self-Healing Events\n-->"] {
        assert!(upsert(quoted).starts_with(&format!("{quoted}\n\n## Self-Healing Events\n\n### ")));
    }
    assert!(!upsert("# Log\r\ntext").replace("\r\n", "").contains('\n'));
}

#[test]
fn similar_gives_what_worked_first_and_names_what_did_not() {
    let other =
        Healing { failure: failure("TypeError: x is not a function"), ..healing("other", Fixed) };
    let tries = [("a", Fixed), ("b", Failed), ("c_d", Fixed), ("e", Pending), ("f", Fixed)];
    let graph =
        graph_of(tries.map(|(key, outcome)| healing(key, outcome)).into_iter().chain([other]));
    let hints = insights::similar(&graph, &failure("AssertionError: expected 1 to be 2"), 3);
    let expected = ["Worked: Fix f", "Worked: Fix c_d", "Did not work: Fix b"].map(|fix| {
        format!("For `test_failure: AssertionError: expected N to be N`: {fix} (cause: Tax is left out; task 2.1 of cart)")
    });
    assert_eq!(hints, expected);
    assert_eq!(insights::similar(&graph, &failure("the moon is not full"), 3), [""; 0]);
}

#[test]
fn edits_to_the_insight_graph_are_kept_and_consulted() {
    let mut graph = graph_of([healing("a", Pending)]).replace("Fix a", "Round at the end")
        + "- Ask about VAT.\n\nProse.\n";
    graph = insights::upsert(Some(&graph), &healing("a", Fixed));
    for n in 0..20 {
        graph = insights::upsert(
            Some(&graph),
            &healing(&n.to_string(), if n == 0 { Fixed } else { Failed }),
        );
    }
    assert_eq!(graph.matches("** Fix ").count(), insights::MAX_FIXES_PER_PATTERN);
    assert!(graph.contains("\nProse.\n"));
    let hints = insights::similar(&graph, &healing("a", Fixed).failure, 4);
    let expected =
        ["Worked: Fix 0", "Worked: Round at the end", "Ask about VAT.", "Did not work: Fix 19"];
    assert!(
        hints.len() == 4 && hints.iter().zip(expected).all(|(hint, part)| hint.contains(part)),
        "{hints:#?}"
    );
}

#[test]
fn the_insight_graph_and_the_rationales_drop_their_oldest() {
    let numbered = |n: usize| Healing {
        failure: failure(&format!("kind{n}.")),
        ..healing(&n.to_string(), Fixed)
    };
    let start: String =
        (0..insights::MAX_FIXES).map(|n| insights::upsert(Some(""), &numbered(n))).collect();
    let graph = insights::upsert(Some(&start), &numbered(999));
    assert_eq!(graph.matches("## ").count(), insights::MAX_FIXES);
    assert!(!graph.contains("kind0.") && graph.contains("kind1.") && graph.contains("kind999."));

    let entries = (0..rationales::MAX_ENTRIES)
        .map(|n| rationales::upsert(Some(""), &rationale(&n.to_string())));
    let text = rationales::upsert(
        Some(&format!("Mine.\n{}", entries.collect::<String>())),
        &rationale("new"),
    );
    assert_eq!(text.matches("## ").count(), rationales::MAX_ENTRIES);
    assert!(
        text.starts_with("Mine.\n") && !text.contains("Subject 0.") && text.contains("Subject 1.")
    );
    assert!(
        text.ends_with("- **Alternatives:** reject; modify\n- **Decided by:** a person (socket)\n")
    );
}

#[test]
fn telemetry_keeps_counting_past_its_recent_events() {
    let mut telemetry = Telemetry::default();
    (0..telemetry::MAX_EVENTS).for_each(|n| telemetry.record(&healing(&n.to_string(), Fixed)));
    let json = json!(telemetry);
    assert_eq!(json["counts"]["ralph_loop_success"], telemetry::MAX_EVENTS);
    assert_eq!(json["events"].as_array().unwrap().len(), telemetry::MAX_EVENTS);
    assert_eq!(json["events"][1]["durationMs"], 65_000);
}

/// Writes of four healings, repeated and in any order.
fn writes() -> impl Strategy<Value = Vec<(usize, HealingOutcome)>> {
    prop::collection::vec((0..4usize, prop::sample::select(&[Pending, Fixed, Failed][..])), 1..10)
}

/// The last known outcome of each healing that was written.
fn outcomes(writes: &[(usize, HealingOutcome)]) -> Vec<HealingOutcome> {
    let mut last = [None; 4];
    for &(key, outcome) in writes {
        if outcome != Pending || last[key].is_none() {
            last[key] = Some(outcome);
        }
    }
    last.into_iter().flatten().collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p22_any_failure_gets_a_class_and_a_one_line_signature(message in "(\\PC|\n){0,300}", stack in "\\PC{0,50}") {
        let failure = Failure::new(FailureSource::Suite, &message, &stack);
        let signature = signature(&failure);
        prop_assert!(signature.starts_with(&entry::name_of(&classify(&failure))));
        prop_assert!(!signature.contains('\n') && signature.chars().count() <= 200);
    }

    #[test]
    fn p30_every_activation_appears_once_under_the_heading(before in USER_TEXT, after in USER_TEXT, writes in writes()) {
        // Code and comments that span our heading would rightly hide it.
        let before = before.replace("```", "``` `").replace("~~~", "~~").replace("<!--", "<!-- -->");
        let (head, tail) = (format!("{before}## Self-Healing Events\n"), format!("## Later\n{after}"));
        let mut text = format!("{head}{tail}");
        for &(key, outcome) in &writes {
            text = devlog::upsert(Some(&text), &healing(&key.to_string(), outcome));
        }
        let section = text.strip_prefix(&head).and_then(|rest| rest.strip_suffix(&tail)).unwrap();
        let outcomes = outcomes(&writes);
        prop_assert_eq!(section.matches("### ").count(), outcomes.len());
        for outcome in [Pending, Fixed, Failed] {
            let written = section.matches(&format!("**Outcome:** {}", entry::name_of(&outcome))).count();
            prop_assert_eq!(written, outcomes.iter().filter(|&&o| o == outcome).count());
        }
    }

    #[test]
    fn p30_a_missing_heading_is_added_once(user in USER_TEXT) {
        let text = devlog::upsert(Some(&user), &healing("a", Fixed));
        let text = devlog::upsert(Some(&text), &healing("b", Fixed));
        prop_assert!(text.starts_with(&user));
        prop_assert_eq!(text.matches("## Self-Healing Events").count(), 1);
        prop_assert_eq!(text.matches("**Outcome:**").count(), 2);
    }

    #[test]
    fn a_healing_is_counted_and_remembered_once(writes in writes()) {
        let healings: Vec<_> = writes.iter().map(|&(key, outcome)| healing(&key.to_string(), outcome)).collect();
        let mut telemetry = Telemetry::default();
        healings.iter().for_each(|healing| telemetry.record(healing));
        let outcomes = outcomes(&writes);
        let count = |outcome| outcomes.iter().filter(|&&o| o == outcome).count();
        let expected = json!({
            "ralph_loop_activated": outcomes.len(),
            "ralph_loop_success": count(Fixed),
            "ralph_loop_failure": count(Failed),
        });
        prop_assert_eq!(&json!(telemetry)["counts"], &expected);

        let graph = graph_of(healings);
        let found = ["Worked:", "Did not work:", "Being tried:"].map(|label| graph.matches(label).count());
        prop_assert_eq!(found, [Fixed, Failed, Pending].map(count));
    }

    #[test]
    fn agent_text_stays_text_in_every_record(text in HOSTILE) {
        let hostile = Healing {
            spec: text.clone(),
            task_title: text.clone(),
            failure: Failure { failed_test: Some(text.clone()), ..failure(&text) },
            root_cause: text.clone(),
            correction: text.clone(),
            spec_change: Some(text.clone()),
            ..healing(&text, Fixed)
        };
        let reasoned = Rationale { subject: text.clone(), reason: text.clone(), ..rationale(&text) };
        type Upsert<'a> = &'a dyn Fn(Option<&str>) -> String;
        let records: [(Upsert, _); 3] = [
            (&|old| devlog::upsert(old, &hostile), [3, 7, 0]),
            (&|old| insights::upsert(old, &hostile), [2, 1, 0]),
            (&|old| rationales::upsert(old, &reasoned), [2, 5, 0]),
        ];
        for (upsert, expected) in records {
            let record = upsert(None);
            prop_assert_eq!(structure(&record), expected);
            prop_assert!(!record.contains(['\x1b', '\r']));
            prop_assert_eq!(upsert(Some(&record)), record);
        }
    }
}
