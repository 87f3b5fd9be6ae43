//! Which plan is meant, and in which format it is.

use super::*;
use crate::domain::spec::Dialect;

const HEADED: &str = "### Task 1: Lend\n- [ ] note it\n";

fn story(status: &str, tick: &str) -> String {
    format!("# Story 1.1: Lend\n\nStatus: {status}\n\n## Tasks / Subtasks\n\n- [{tick}] Note it\n")
}

#[test]
fn each_format_is_found_in_its_place_by_its_name_and_by_its_path() {
    use Dialect::*;
    let expected = [
        (Ralphex, ["20270104-shelves", "shelves", "docs/plans"]),
        (
            Superpowers,
            ["2027-01-04-shelves", "shelves", "docs/superpowers/plans/2027-01-04-shelves.md"],
        ),
        (Checklist, ["fix_plan", ".ralph", ".ralph/fix_plan.md"]),
        (Backlog, ["backlog", "backlog/tasks", "./backlog/"]),
        (Bmad, ["2-1-shelves", "2-1", "_bmad-output"]),
        (Gsd, ["02-01", ".planning/phases/02-shelves", ".planning"]),
        (PrdJson, ["prd", "scripts/ralph", "scripts/ralph/prd.json"]),
        (TaskMaster, ["master", ".taskmaster", ".taskmaster/tasks/tasks.json"]),
        (SpecKit, ["004-shelves", "004", "specs/004-shelves"]),
    ];
    for (sample, (dialect, names)) in SAMPLES.into_iter().zip(expected) {
        let project = SpecFixture::sample(sample, str::to_owned);
        let found = find(&project.checkout, None).unwrap();
        assert_eq!((found.dialect, &*found.name), (dialect, names[0]));
        for name in names {
            assert_eq!(find(&project.checkout, Some(name)).unwrap(), found);
        }
    }
}

#[test]
fn a_plan_is_known_by_its_text_wherever_it_lies() {
    for sample in ["ralphex", "superpowers", "bmad", "gsd", "prd_json", "task_master"] {
        let spec = SpecFixture::sample(sample, str::to_owned).spec(None);
        let path = format!("moved.{}", spec.source.tasks.path.extension().unwrap().display());
        let moved = SpecFixture::with(&[(&path, &spec.source.tasks.text)]).spec(Some(&path));
        assert_eq!((moved.dialect, order(&moved)), (spec.dialect, order(&spec)));
    }
}

#[test]
fn a_step_in_the_overview_does_not_make_a_plan_one_of_superpowers() {
    let text = format!("- **Step 1**: think\n{HEADED}");
    assert_eq!(spec_of(&[("docs/plans/a.md", &text)]).dialect, Dialect::Ralphex);
}

#[test]
fn a_tasks_heading_needs_no_plain_space() {
    for heading in ["###Task 2: Return", "###\u{a0}Task\u{a0}2:\u{a0}Return", "### Task\t2: Return"]
    {
        let spec = spec_of(&[("docs/plans/a.md", &format!("{HEADED}\n{heading}\n- [ ] do it\n"))]);
        assert_eq!((order(&spec), spec.tasks[1].description.as_str()), (vec!["1", "2"], "Return"));
    }
}

#[test]
fn boxes_with_ids_of_their_own_stay_tasks_under_headings() {
    let text = "## Task 1: Loans\n- [ ] 1.1 Lend\n- [ ] 1.2 Return\n";
    let project = SpecFixture::with(&[("TODO.md", text), (".kiro/specs/a/tasks.md", HEADED)]);
    assert_eq!(order(&project.spec(Some("TODO.md"))), ["1.1", "1.2"]);
    assert_eq!(project.spec(Some("a")).tasks[0].description, "note it");
}

#[test]
fn a_plan_that_lies_about_does_not_displace_a_spec() {
    let mut files = vec![
        (".kiro/specs/a/tasks.md", "- [x] 1. Done"),
        ("docs/plans/a.md", HEADED),
        ("docs/plans/notes.md", "- [ ] Think"),
    ];
    for wanted in [None, Some("a")] {
        assert_eq!(SpecFixture::with(&files).spec(wanted).dialect, Dialect::Kiro);
    }
    files.push((".kiro/specs/b/tasks.md", "- [x] 1. Done"));
    assert_eq!(spec_of(&files).dialect, Dialect::Ralphex);
    files.push((".kiro/specs/c/tasks.md", "- [ ] 1. Open"));
    assert_eq!(spec_of(&files).feature_name, "c");
}

#[test]
fn the_next_story_is_the_first_that_is_ready() {
    let stories = [
        ("1.1", story("Done", "x")),
        ("1.2", story("Draft", " ")),
        ("1.9", story("Approved", " ")),
        ("1.10", story("Approved", " ")),
    ];
    let project = SpecFixture::with(&[]);
    stories
        .iter()
        .for_each(|(name, text)| project.write(&format!("docs/stories/{name}.story.md"), text));
    assert_eq!(project.spec(None).feature_name, "1.9");
    assert!(project.spec(Some("1.2")).ready().unwrap_err().message.contains("its status is Draft"));

    let ticked = project.mark(&open_ids(&project.spec(None)), TaskStatus::Completed);
    assert_eq!(ticked.feature_name, "1.10");
    assert_eq!(project.read("docs/stories/1.9.story.md"), story("Ready for Review", "x"));
}

#[test]
fn a_status_among_the_criteria_or_below_is_not_that_of_the_story() {
    let text = |tick: &str, status: &str| {
        format!(
            "# Story 1.1: Lend\n\n## Acceptance Criteria\n\n1. It answers\n   - Status: 201\n\n\
             ## Tasks / Subtasks\n\n- [{tick}] Note it\n\n## Audit\n\n**Status:** Approved\n{status}"
        )
    };
    for [before, after] in [["", ""], ["## Status\nApproved", "## Status\nReady for Review"]] {
        let project = SpecFixture::with(&[("docs/stories/1.1.md", &text(" ", before))]);
        project.mark(&open_ids(&project.spec(None)), TaskStatus::Completed);
        assert_eq!(project.read("docs/stories/1.1.md"), text("x", after));
    }
}

#[test]
fn a_story_with_no_status_has_that_of_the_sprint() {
    const SPRINT: &str = "docs/stories/sprint-status.yaml";
    let sprint = |status: &str| format!("development_status:\n  1-1-lend: {status}\n");
    let text = "# Story 1.1: Lend\n\n## Tasks / Subtasks\n\n- [ ] Note it\n";
    let project =
        SpecFixture::with(&[("docs/stories/1-1-lend.md", text), (SPRINT, &sprint("done"))]);
    let refusal = project.spec(None).ready().unwrap_err();
    assert!(refusal.message.contains("its status in sprint-status.yaml is done"), "{refusal}");

    project.write(SPRINT, sprint("ready-for-dev"));
    project.spec(None).ready().unwrap();
    project.mark(&open_ids(&project.spec(None)), TaskStatus::Completed);
    assert_eq!(project.read(SPRINT), sprint("review"));
}

#[test]
fn the_current_tag_is_the_default_and_any_other_has_its_name() {
    let project = SpecFixture::sample("task_master", str::to_owned);
    assert_eq!(project.spec(Some("fines")).tasks[0].description, "Charge a fine");
    project.write(".taskmaster/state.json", r#"{"currentTag": "fines"}"#);
    let ticked = project.mark(&["1".into()], TaskStatus::Completed);
    assert_eq!((&*ticked.feature_name, order(&ticked)), ("fines", vec![]));
    assert_eq!(order(&project.spec(Some("master"))), ["2.1", "2.2"]);
}

#[test]
fn one_file_of_a_backlog_is_a_plan_of_that_task_alone() {
    let project = SpecFixture::sample("backlog", |text| text.replace("[TASK-1]", "[TASK-2]"));
    let lend = project.spec(Some("backlog/tasks/task-2 - Lend-a-book.md"));
    assert_eq!(
        (&*lend.feature_name, order(&lend), lend.ready()),
        ("task-2", vec!["TASK-2"], Ok(()))
    );
    let refusal =
        project.spec(Some("backlog/tasks/task-3 - Return-a-book.md")).ready().unwrap_err();
    assert!(refusal.message.contains("depends on TASK-2"), "{refusal}");
}

#[test]
fn a_file_that_fits_no_format_is_told_the_nearest_and_what_it_lacks() {
    let cases = [
        (
            "a.json",
            r#"{"features": []}"#,
            "prd.json, where a task is an object in the list `userStories`",
        ),
        (
            "tasks.json",
            r#"{"master": {}}"#,
            "Task Master, where a task is an object in the list `tasks`",
        ),
        (
            "prd.json",
            "{\n\"userStories\": [\n{\"id\" 1}]}",
            "prd.json:3: the file is not valid JSON",
        ),
        (
            "1-2-PLAN.md",
            "---\nphase: 1\nplan: 2\n---\n- [ ] Check",
            "GSD, where a task is a `<task>`",
        ),
        (
            "s.md",
            "# Story 1.2: A\n## Acceptance Criteria\n- [ ] B",
            "BMAD, where a task is a top-level box",
        ),
        (
            "p.md",
            "> Use superpowers:executing-plans\n## Phase 1\n- [ ] A",
            "superpowers, where a task is a heading",
        ),
        (
            "r.md",
            "## Validation Commands\n- `make`\n### First",
            "ralphex, where a task is a heading",
        ),
        ("notes.md", "- Lend\n- Return", "a checklist, where a task is a line"),
    ];
    for (path, text, expected) in cases {
        let refusal = SpecFixture::with(&[(path, text)]).spec(Some(path)).runnable().unwrap_err();
        assert!(refusal.message.contains(expected), "{refusal}");
    }
}

#[test]
fn a_plan_in_another_encoding_is_found_and_refused_by_name() {
    let project = SpecFixture::with(&[]);
    project.write(
        "docs/plans/a.md",
        HEADED.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let refusal = read(&project.checkout, &find(&project.checkout, None).unwrap()).unwrap_err();
    assert!(refusal.message.contains("UTF-16"), "{refusal}");
}

#[test]
fn the_limits_hold_for_plans() {
    let stories = vec![r#"{"title": "A"}"#; 10_001].join(",");
    let nested = r#"{"title": "A", "subtasks": ["#.repeat(40) + &"]}".repeat(40);
    let cases = [
        ("prd.json", format!(r#"{{"userStories": [{stories}]}}"#), "E0102:1"),
        ("prd.json", "[".repeat(100_000), "E0110:1"),
        ("tasks/tasks.json", format!(r#"{{"tasks": [{nested}]}}"#), "E0103:1"),
        (".planning/phases/1/1-1-PLAN.md", "<task>A</task>\n".repeat(10_001), "E0102:10001"),
    ];
    for (path, text, code) in cases {
        assert_eq!(codes(&spec_of(&[(path, &text)])), [code]);
    }
    let project = SpecFixture::sample("backlog", str::to_owned);
    (4..13)
        .for_each(|it| project.write(&format!("backlog/tasks/task-{it}.md"), "a".repeat(2 << 20)));
    let refusal = read(&project.checkout, &find(&project.checkout, None).unwrap()).unwrap_err();
    assert!(refusal.message.contains("16 MiB"), "{refusal}");
}
