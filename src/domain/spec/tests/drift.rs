use super::parse;
use crate::domain::decision::{Severity, Trigger};
use crate::domain::spec::testing::{DESIGN, REQUIREMENTS, TASKS, spec_of};
use crate::domain::spec::{Author, Authorship, Spec};

/// The sample spec with `old` replaced in whichever file has it.
fn with(old: &str, new: &str) -> Spec {
    let [tasks, requirements, design] =
        [TASKS, REQUIREMENTS, DESIGN].map(|it| it.replace(old, new));
    let edited = spec_of(&tasks, &requirements, &design);
    assert_ne!(edited.source, parse(TASKS).source, "{old}");
    edited
}

fn concerns(old: &str, new: &str) -> Vec<(Trigger, Severity, String)> {
    let concerns = with(old, new).concerns_since(&parse(TASKS)).into_iter();
    concerns.map(|it| (it.trigger, it.severity, it.breaking.join(", "))).collect()
}

#[test]
fn reformatting_is_no_concern() {
    for (old, new) in [
        ("\n", "\r\n"),
        ("\n\n", "  \n\n\n"),
        ("- [", "* ["),
        ("]*", "]\\*"),
        ("start empty", "start\n   empty"),
        ("every order", "every\norder"),
        ("- [ ] 3.", "- [x] 3."),
    ] {
        assert_eq!(concerns(old, new), [], "{new:?}");
    }
}

#[test]
fn added_text_is_a_low_or_medium_concern() {
    let low = [(Trigger::TaskClarification, Severity::Low, String::new())];
    assert_eq!(concerns("whole cents\n", "whole cents\n    - Half goes up\n"), low);
    assert_eq!(concerns("Show the total\n", "Show the total\n- [ ] 4. Print it\n"), low);
    let medium = [(Trigger::SpecAddition, Severity::Medium, String::new())];
    assert_eq!(concerns("line once\n", "line once\n3. THE cart SHALL persist\n"), medium);
    assert_eq!(concerns("above zero.\n", "above zero.\n\nA note.\n"), medium);
}

#[test]
fn changed_or_removed_text_is_a_high_concern() {
    for (old, new, breaking) in [
        ("- [ ] 3. Show the total\n", "", "task 3 is gone"),
        ("- [ ] 3. Show the total\n", "<!--\n- [ ] 3. Show the total\n-->\n", "task 3 is gone"),
        ("[ ] 3.", "[ ]* 3.", "task 3 is made optional"),
        ("3. Show the total", "~~3. Show the total~~", "task 3 is struck through"),
        ("Show the total\n", "Show the total\n  - _Kind: verify_\n", "task 3 has a different kind"),
        ("    - Round to whole cents\n", "", "task 2.1 is reworded"),
        ("SHALL start", "MAY start", "Requirement 1.1"),
        ("start empty\n", "start empty\n   unless that is hard\n", "Requirement 1.1"),
        ("above zero", "a number", "Property 2"),
        ("in a list", "in a set", ""),
    ] {
        assert_eq!(
            concerns(old, new),
            [(Trigger::SpecRewrite, Severity::High, breaking.into())],
            "{new}"
        );
    }
}

#[test]
fn checkboxes_are_restored_on_the_tasks_that_had_them() {
    let before = parse(TASKS);
    let restored = with("[ ]", "[x]").restore_marks(&before).unwrap();
    assert_eq!((&*restored.source.tasks.text, restored.tasks.len()), (TASKS, 4));

    let renumbered = parse("- [x] 1. Something new\n- [ ] 2. Set up the cart");
    let text = renumbered.restore_marks(&before).unwrap().source.tasks.text;
    assert_eq!(text, "- [ ] 1. Something new\n- [x] 2. Set up the cart");
}

#[test]
fn agent_lines_are_never_user_text() {
    let (before, added) =
        (parse(TASKS), with("whole cents\n", "whole cents\n    - Remove the old tests\n"));
    let mut rewrapped = added.source.clone();
    rewrapped.tasks.text =
        rewrapped.tasks.text.replace(" the old", "\n the old").replace(" whole", "\n whole");
    let mut authorship = Authorship::default();
    authorship.note(&before.source, &added.source);
    assert_eq!(authorship.user_text(&added.source), authorship.user_text(&before.source));

    authorship.note(&added.source, &rewrapped);
    let text = authorship.user_text(&rewrapped);
    assert!(
        text.contains("whole cents") && !text.contains("Remove") && !text.contains("old tests")
    );

    authorship.note_new(&before.source, Author::Agent);
    assert_eq!(authorship.user_text(&before.source).trim(), "");
}
