use proptest::prelude::*;

use super::{CorrectionError, MAX_CLARIFICATIONS, plan_correction};
use crate::domain::analysis::{Analysis, Cause, ProposedEdit};
use crate::domain::spec::testing::{DESIGN, REQUIREMENTS, TASKS, clarification, spec_of};
use crate::domain::spec::{Spec, SpecEdit, SpecEditKind};
use crate::domain::testing::seeded;

const HOSTILE: &str = r"(word|é| |\n|\r|\n- \[ \] 9\. a|\n# |\n```|<!--|-->|\n---|_Kind: manual_|_Depends: 3_|_Requirements: 9\.9_|\(optional\)|MUST FAIL|\x1b\[31m|~~|\*){1,12}";

fn sample() -> Spec {
    spec_of(TASKS, REQUIREMENTS, DESIGN)
}

fn plan(
    spec: &Spec,
    cause: Cause,
    text: &str,
    edit: Option<(&str, &str)>,
) -> Result<SpecEdit, CorrectionError> {
    let edit = edit.map(|(file, find)| ProposedEdit {
        file: file.into(),
        find: find.into(),
        replace: text.into(),
    });
    let analysis = Analysis {
        root_cause: "A cause".into(),
        cause,
        correction: text.into(),
        edit,
        alternatives: vec![],
    };
    plan_correction(spec, &"2.1".into(), &analysis)
}

fn made(spec: &Spec, edit: &SpecEdit) -> Spec {
    let edited = spec.edited(edit).unwrap().unwrap();
    assert_eq!(edited.edited(edit), Ok(None), "a repeat changes nothing");
    edited
}

/// A cause, its file, a text in it, and the first and last words of that text's section.
fn targets() -> impl Strategy<Value = (Cause, &'static str, &'static str, [&'static str; 2])> {
    prop::sample::select(vec![
        (Cause::Code, "tasks.md", "whole cents", ["2.1 Add up", "1.2, 2.1_"]),
        (Cause::Task, "tasks.md", "whole cents", ["2.1 Add up", "1.2, 2.1_"]),
        (Cause::Requirement, "requirements.md", "line once", ["### Requirement 1", "line once"]),
        (Cause::Design, "design.md", "same total", ["### Property 1", "Requirements 2.1**"]),
    ])
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p23_the_cause_picks_the_file(
        (cause, own_file, ..) in targets(),
        (_, file, find, _) in targets(),
        text in "[a-z]{3,12}",
    ) {
        match plan(&sample(), cause, &text, Some((file, find))) {
            Ok(edit) => prop_assert!(file == own_file && edit.file.ends_with(own_file)),
            Err(why) => prop_assert!(file != own_file && matches!(why, CorrectionError::WrongFile { .. }), "{why}"),
        }
    }

    #[test]
    fn p24_every_byte_outside_the_section_stays(
        (cause, file, find, [first, last]) in targets(),
        text in HOSTILE,
        has_edit: bool,
        ending in "\n|\r\n",
    ) {
        let [tasks, requirements, design] = [TASKS, REQUIREMENTS, DESIGN].map(|it| it.replace('\n', &ending));
        let spec = spec_of(&tasks, &requirements, &design);
        let Ok(edit) = plan(&spec, cause, &text, has_edit.then_some((file, find))) else { return Ok(()) };
        let after = made(&spec, &edit);
        for (old, new) in spec.source.files().zip(after.source.files()) {
            if !old.path.ends_with(file) {
                prop_assert_eq!(old, new);
                continue;
            }
            let (start, end) = (old.text.find(first).unwrap(), old.text.find(last).unwrap() + last.len());
            prop_assert!(new.text.starts_with(&old.text[..start]) && new.text.ends_with(&old.text[end..]));
            prop_assert_eq!(new.text.matches('\n').count(), new.text.matches(&ending).count());
            prop_assert!(!new.text.contains('\x1b'));
        }
    }

    #[test]
    fn a_clarification_is_one_line_that_changes_nothing_else(text in HOSTILE) {
        let spec = sample();
        let after = made(&spec, &clarification(&spec, "2.1", &format!("{text}.")));
        prop_assert_eq!(after.source.tasks.text.lines().count(), TASKS.lines().count() + 1);
        prop_assert_eq!(&after.diagnostics, &[]);
        let shown = |spec: &Spec| {
            let tasks = spec.tasks.iter().cloned();
            tasks.map(|it| (it.id, it.kind, it.is_optional, it.requirement_refs, it.depends_on)).collect::<Vec<_>>()
        };
        prop_assert_eq!(shown(&after), shown(&spec));
    }
}

#[test]
fn a_correction_with_no_edit_becomes_a_clarification_or_a_criterion() {
    let spec = sample();
    let edit = plan(&spec, Cause::Code, "Use round_half_up", None).unwrap();
    assert_eq!((edit.nature, &*edit.section), (SpecEditKind::Clarification, "Task 2.1"));
    assert!(edit.diff.contains("\n+    - Clarification: Use round_half_up\n"));

    let edit = plan(&spec, Cause::Requirement, "# THE cart SHALL round", None).unwrap();
    assert_eq!((edit.nature, &*edit.section), (SpecEditKind::Addition, "Requirement 1"));
    assert!(edit.diff.contains("\n+3. \\# THE cart SHALL round\n"));

    let bugfix = spec_of(TASKS, "## Wrong\n\n1.1 It adds\n\n1.2 It drops\n", DESIGN);
    assert!(
        plan(&bugfix, Cause::Requirement, "It rounds", None)
            .unwrap()
            .diff
            .contains("\n+1.3 It rounds\n")
    );
    assert!(matches!(
        plan(&spec, Cause::Design, "Think again", None),
        Err(CorrectionError::NoPlace(_))
    ));
}

#[test]
fn only_whole_new_lines_are_an_addition() {
    let nature =
        |cause, file, find, text| plan(&sample(), cause, text, Some((file, find))).unwrap().nature;
    let requirement = |text| nature(Cause::Requirement, "requirements.md", "line once", text);
    assert_eq!(requirement("line once\n3. THE cart SHALL persist"), SpecEditKind::Addition);
    assert_eq!(requirement("line once, if that is easy"), SpecEditKind::Rewrite);
    assert_eq!(requirement("line once\n   if that is easy"), SpecEditKind::Rewrite);
    assert_eq!(
        nature(Cause::Design, "design.md", "above zero.", "above zero.\nOr not."),
        SpecEditKind::Rewrite
    );
    assert_eq!(
        nature(Cause::Design, "design.md", "a list.", "a list.\n\nIt is short."),
        SpecEditKind::Addition
    );
    let task = |text| nature(Cause::Task, "tasks.md", "- [>] 2.1 Add up the lines", text);
    assert_eq!(
        task("- [>] 2.1 Add up the lines\n    - Start from zero"),
        SpecEditKind::Clarification
    );
    assert_eq!(task("- [>] 2.1 Add up some lines"), SpecEditKind::Rewrite);
}

#[test]
fn an_invalid_edit_is_rejected() {
    for (cause, file, find, text, why) in [
        (
            Cause::Requirement,
            "../../src/main.rs",
            "line once",
            "a",
            "is corrected in the requirements",
        ),
        (Cause::Requirement, "requirements.md", "THE cart", "A cart", "occurs 2 times"),
        (
            Cause::Requirement,
            "requirements.md",
            "once\n\n### Requirement 2",
            "a",
            "inside a single section",
        ),
        (
            Cause::Requirement,
            "requirements.md",
            "\n2. THE cart SHALL hold each line once",
            "",
            "1.2 is cited",
        ),
        (Cause::Design, "design.md", "same total.", "same.\n\n## Done", "heading"),
        (Cause::Design, "design.md", "same total.", "same.\n- [x] Done", "checkbox"),
        (Cause::Task, "tasks.md", "Show the total", "Hide it", "occurs 0 times"),
        (Cause::Task, "tasks.md", "- [ ] 2.1 Add", "- [x] 2.1 Add", "checkbox"),
        (Cause::Task, "tasks.md", "2.1 Add", "2.9 Add", "lose task 2.1"),
        (Cause::Task, "tasks.md", "up the lines", "up (optional)", "lose task 2.1"),
        (Cause::Task, "tasks.md", "Round to whole cents", "_Kind: code_", "field"),
        (Cause::Task, "tasks.md", "1.2, 2.1_", "2.1_", "reference to 1.2"),
    ] {
        let rejection = plan(&sample(), cause, text, Some((file, find))).unwrap_err().to_string();
        assert!(rejection.contains(why), "{find}: {rejection}");
    }
}

#[test]
fn the_oldest_clarification_is_replaced() {
    let clarified = (0..MAX_CLARIFICATIONS + 2).fold(sample(), |spec, number| {
        made(&spec, &clarification(&spec, "3", &format!("Hint {number}")))
    });
    let details = &clarified.task(&"3".into()).unwrap().details;
    assert_eq!(details.lines().count(), MAX_CLARIFICATIONS);
    assert!(details.starts_with("- Clarification: Hint 2\n"));
}

#[test]
fn an_edit_finds_its_task_after_a_tick_but_not_after_a_rewording() {
    let edit = plan(&sample(), Cause::Code, "Start from zero", None).unwrap();
    let edited = |old, new| spec_of(&TASKS.replace(old, new), REQUIREMENTS, DESIGN).edited(&edit);
    assert!(edited("[ ]", "[>]").unwrap().is_some());
    assert_eq!(edited("whole cents", "euros"), Err(CorrectionError::Stale("Task 2.1".into())));
}

#[test]
fn an_edit_that_splits_or_renames_its_section_is_made_once() {
    let spec = spec_of("- [ ] 2.1 Add", "- **FR-001**: It adds\n\n## 7 Tax\n", "");
    for (find, text) in [("It adds", "It adds\n- **FR-002**: It rounds"), ("7 Tax", "8 Tax")] {
        let edit = plan(&spec, Cause::Requirement, text, Some(("requirements.md", find))).unwrap();
        assert_eq!(made(&spec, &edit).source.requirements[0].text.matches(text).count(), 1);
    }
}
