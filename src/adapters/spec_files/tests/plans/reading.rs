//! The forms in which people and their tools write plans.

use super::*;
use crate::domain::spec::{Task, TaskKind};

const PLAN: &str = "docs/plans/a.md";

/// Each task as its id and whichever of done, optional, struck or a kind it is.
fn outline(spec: &Spec) -> Vec<String> {
    let line = |task: &Task| {
        let kind = format!("{:?}", task.kind).to_lowercase();
        let marks = [
            (task.status == TaskStatus::Completed, "done"),
            (task.is_optional, "optional"),
            (task.is_struck, "struck"),
            (task.kind != TaskKind::Code, &kind),
        ];
        let marks = marks.into_iter().filter(|(is_so, _)| *is_so).map(|(_, word)| word);
        [task.id.as_str()].into_iter().chain(marks).collect::<Vec<_>>().join(" ")
    };
    spec.tasks.iter().map(line).collect()
}

fn backlog(tasks: &[(&str, &str)], configuration: &str) -> SpecFixture {
    let project = SpecFixture::with(&[
        ("backlog/config.yml", configuration),
        ("backlog/tasks/readme.md", "# Tasks"),
    ]);
    for (id, keys) in tasks {
        project.write(
            &format!("backlog/tasks/{id} - A.md"),
            format!("---\nid: {id}\ntitle: Build {id}\n{keys}\n---\n"),
        );
    }
    project
}

#[test]
fn the_headings_of_tasks_take_many_forms() {
    let text = "## Tasks\n### Task 0 — Zero\n- [X] a\n#### Tests\n- [x] b\n### Iteration 2a: Two\n- [ ] write `- [ ]`\n\
                ### [x] Task 3: Three\n### Task 4: Four [x]\n### **Task 5 (late):** Five ✅\n### Задача 6: Шесть (optional)\n\
                ### ~~Task 7: Seven~~\n### Task N-1: Verify acceptance criteria\n- [ ] fix what fails\n\
                ### Task 9: Manual testing\n## Future\n### Task 10: Ten\n## Task: Eleven\n- [ ] c\n";
    let spec = spec_of(&[(PLAN, text)]);
    let expected = [
        "0 done",
        "2a",
        "3 done",
        "4 done",
        "5 done",
        "6 optional",
        "7 struck",
        "N-1 verify",
        "9 manual",
        "10 optional",
    ];
    assert_eq!(outline(&spec), expected);
    assert_eq!(codes(&spec), ["W0107:18", "W0108:19"]);
    assert_eq!(
        order(&spec_of(&[(PLAN, "## Tasks\n### 1. Lend\n- [ ] a\n### 2. Return\n- [ ] b\n")])),
        ["1", "2"]
    );
    assert_eq!(
        order(&spec_of(&[(PLAN, "## Task 1: Loans\n### Task 1.1: Lend\n### Task 1.2: Return\n")])),
        ["1.1", "1.2"]
    );
}

#[test]
fn a_step_that_writes_a_failing_test_does_not_make_its_task_red() {
    let text = "### Task 1: Add tests for loans\n**Step 1: The test must fail**\n### Task 2: Write failing tests\n";
    assert_eq!(outline(&spec_of(&[(PLAN, text)])), ["1 test", "2 red"]);
}

#[test]
fn markdown_quoted_with_fences_of_its_own_stays_quoted() {
    let quoted = "```markdown\n# Manual\n```sh\nlend\n```\n### Task 7: Try it\n- [ ] lend\n```\n";
    let spec = spec_of(&[(
        PLAN,
        &format!("### Task 1: Write\n{quoted}### Task 2: Print\n```sh\nlp\n```\n"),
    )]);
    assert_eq!((order(&spec), codes(&spec)), (vec!["1", "2"], vec![]));
    let hidden = spec_of(&[(PLAN, "### Task 1: A\n```\n### Task 2: B\n```\n### Task 3: C\n")]);
    assert_eq!(codes(&hidden), ["W0107:3"]);
    assert_eq!(codes(&spec_of(&[(PLAN, "### Task 1: A\n```\n### Task 2: B\n")])), ["E0106:2"]);
}

#[test]
fn only_commands_that_are_meant_to_pass_are_taken() {
    let listed = "## Validation Commands\n- Lint: `golint`\n- make test\n- `grep old src` (should find nothing)\n\
                  - Manual smoke in `npm run dev`\n- `npm start`\n- `pytest <file>`\n- Look at the page.\n\
                  ```sh\n# all\n$ go vet ./...\ncd web && tsc\n# No old name is left\ngrep -r old src\nmake e2e # optional\n```\n```\ncd api\nmake\n```\n### Task 1: A\n";
    let spec = spec_of(&[(PLAN, listed)]);
    let expected = ["golint", "make test", "go vet ./...", "cd web && tsc", "set -e\ncd api\nmake"];
    assert_eq!(spec.validation_commands, expected);
    assert_eq!(codes(&spec), ["W0115:6", "W0115:7"]);

    let cases: [(&str, &[&str]); 8] = [
        ("npm run build succeeds", &["npm run build"]),
        ("Run `pytest a` -- all pass.\nRun `python -m b` -- prints 3.", &["pytest a"]),
        ("`go test ./...` fails for now", &[]),
        ("make sure that it works", &[]),
        ("curl localhost/a returns 200", &[]),
        ("<automated>MISSING - no test yet</automated>", &[]),
        ("<automated>git commit -am done</automated>", &[]),
        ("<automated>a &lt; b</automated><manual>`make`</manual>", &["a < b"]),
    ];
    for (verify, expected) in cases {
        let plan =
            format!("<tasks>\n<task><name>A</name><verify>{verify}</verify></task>\n</tasks>");
        assert_eq!(
            spec_of(&[(".planning/quick/1-a/1-PLAN.md", &plan)]).tasks[0].validation_commands,
            expected,
            "{verify}"
        );
    }
}

#[test]
fn the_runners_ledger_is_read_and_kept_up() {
    let project = SpecFixture::sample("superpowers", str::to_owned);
    project.write(".superpowers/sdd/progress.md", "Plan: another\nTask 3: complete\n");
    let ledger = ".superpowers/sdd/2027-01-04-shelves/progress.md";
    project.write(ledger, "# Ledger\r\nTask 2: complete (clean)\r\nTask 3: in progress");
    assert_eq!(order(&project.spec(None)), ["3"]);
    project.mark(&["3".into()], TaskStatus::Completed);
    assert!(project.read(ledger).ends_with("progress\r\nTask 3: complete\r\n"));
    assert_eq!(order(&project.mark(&["2".into()], TaskStatus::NotStarted)), ["2"]);
}

#[test]
fn a_ralph_list_runs_every_box_but_those_of_its_optional_sections() {
    let list = "## Now\n- [ ] 1.1 A\n- [ ] 1.2 B\n## Low Priority / Optional\n- [ ] C\n## OPTIONAL\n### More\n- [ ] 2.1 D\n## Later\n- [ ] 3.1 E\n";
    let project = SpecFixture::with(&[("@fix_plan.md", list)]);
    assert_eq!(order(&project.spec(None))[..3], ["1.1", "1.2", "3.1"]);
    assert_eq!(order(&project.spec(None)).len(), 4);
    project.write(".ralphrc", "OPTIONAL_SECTIONS=\"Later, Now\"\n");
    assert_eq!(order(&project.spec(None))[0], "2.1");
}

#[test]
fn a_backlog_is_ordered_by_its_statuses_priorities_and_dependencies() {
    let project = backlog(
        &[
            ("b-1", "status: Blocked\npriority: high"),
            ("b-2", "status: Next\nassignee: @someone\npriority: low"),
            ("b-3", "status: Next\ndependencies: [task-002, B-77]\npriority: high"),
            ("b-4", "status: Next\nordinal: 2000"),
            ("b-10", "status: 'Next' # soon\nordinal: 1000"),
            ("b-10.1", "status: Next\nparent_task_id: task-10"),
            ("b-11", "status: Won't Do"),
            ("b-12", "status: Next\ndependencies: [b-11]"),
            ("b-13", "status: shipped"),
        ],
        "statuses:\n  - Next\n  - Shipped\n  - Won't Do\n",
    );
    project.write("backlog/completed/b-77 - Old.md", "");
    project.write("backlog/tasks/notes.md", "Not a task");
    let spec = project.spec(None);
    assert_eq!(order(&spec), ["b-10.1", "b-10", "b-4", "b-2", "b-3", "b-1"]);
    assert_eq!(outline(&spec)[6..], ["b-11 struck", "b-12 optional", "b-13 done"]);
    assert_eq!(codes(&spec), ["W0116:2", "W0107:1"]);
    project.mark(&["b-10".into()], TaskStatus::Completed);
    assert!(project.read("backlog/tasks/b-10 - A.md").contains("status: 'Shipped' # soon\n"));
}

#[test]
fn only_a_cycle_among_open_tasks_is_an_error() {
    let cycle = |status: &str| {
        let (first, second) = (
            format!("status: {status}\ndependencies: [t-2]"),
            "status: To Do\ndependencies: [t-1]",
        );
        codes(&backlog(&[("t-1", &first), ("t-2", second)], "").spec(None))
    };
    assert_eq!((cycle("To Do"), cycle("Done")), (vec!["E0108:2".into()], vec![]));
}

#[test]
fn task_master_offers_what_its_own_loop_would() {
    let json = r#"{"tasks": [
        {"id": 1, "title": "A", "status": "review"},
        {"id": 2, "title": "B", "status": "pending", "priority": "low"},
        {"id": "3", "title": "C", "status": "pending", "priority": "high", "details": null, "subtasks": [
            {"id": 1, "title": "C1", "status": "pending", "dependencies": ["3.2", 3]},
            {"id": 2, "title": "C2", "status": "pending", "dependencies": [7]}]},
        {"id": 4, "title": "D", "status": "cancelled", "subtasks": [{"id": 1, "title": "D1", "status": "pending"}]},
        {"id": 5, "title": "E", "status": "done", "subtasks": [{"id": 1, "title": "E1", "status": "pending"}]},
        {"id": 7, "title": "G", "status": "someplace"}]}"#;
    let spec = spec_of(&[("tasks/tasks.json", json)]);
    assert_eq!(order(&spec), ["7", "3.2", "3.1", "2", "1"]);
    assert_eq!(outline(&spec)[..1], ["1 manual"]);
    assert_eq!(outline(&spec)[5..9], ["4 struck", "4.1 struck", "5 done", "5.1 done"]);
    assert_eq!(codes(&spec), ["W0106:9"]);
}

#[test]
fn a_story_cites_its_criteria_and_its_review_goes_first() {
    let story = "# Story 1.2: A\n\n## Status\n\n**Approved**\n\n## Acceptance Criteria\n\n**AC1:** One\nmore\n\nAC2: Two\n\nAC3: Three\n\n\
                 ## Tasks / Subtasks\n\n### Task 1: Lend (AC1-AC2)\n- [ ] a\n### Task 2: Return (AC: all)\n\n\
                 ### Review Follow-ups\n\n- [ ] R1: [AI-Review] Mend it (AC #3)\n- [ ] R2: [Review][Defer] Polish\n\n\
                 ## QA Results\n\n- [ ] Task 1: Lend\n";
    let spec = spec_of(&[("docs/stories/1.2.a.md", story)]);
    assert_eq!((order(&spec), codes(&spec)), (vec!["R1", "1", "2"], vec!["W0108:29".into()]));
    let cited: Vec<_> = spec.tasks.iter().map(|it| it.requirement_refs.join(" ")).collect();
    assert_eq!(cited, ["1 2", "1 2 3", "3", ""]);
    assert_eq!(spec.requirements[0].user_story, "**AC1:** One more");
}

#[test]
fn what_follows_a_persons_decision_waits_for_it() {
    let plan = "---\nphase: 3\nplan: 2\nwave: 2\nmust_haves:\n  truths:\n    - It lends\n---\n<tasks>\n\
                <task type='checkpoint:decision'>\n<decision>Which card?</decision>\n\
                <TASK type=\"auto\">\n<name>Lend</name>\n<action>Use <Card> and a <task> tag\n</TASK>\n</tasks>\n";
    let project = SpecFixture::with(&[
        (".planning/phases/03-a/03-02-cards-PLAN.md", plan),
        (".planning/phases/03-a/03-01-PLAN.md", "---\nwave: 1\n---\n<task>A</task>"),
    ]);
    let spec = project.spec(Some("03-02"));
    assert_eq!(
        (outline(&spec), codes(&spec)),
        (vec!["1 manual".into(), "2".into()], vec!["W0114:10".into()])
    );
    assert_eq!(
        (&*spec.tasks[0].description, &spec.tasks[1].depends_on),
        ("Which card?", &vec!["1".into()])
    );
    assert_eq!(spec.cited(&spec.tasks[1]).criteria, [("PLAN-1.1", "It lends")]);
    project.write(".planning/phases/03-a/03-02-SUMMARY.md", "");
    assert_eq!(order(&project.spec(Some("03-02"))), [""; 0]);
}

#[test]
fn a_tables_status_is_written_in_its_own_words_or_not_at_all() {
    let cases = [
        ("🔲 A fazer", "✅ Concluído"),
        ("Pending", "Done"),
        ("[ ]", "[x]"),
        ("⬜", "✅"),
        ("Ask Monday", "Ask Monday"),
        ("-", "✅"),
    ];
    for (open, done) in cases {
        let table = |status| {
            format!(
                "| Risk | Level |\n|-|-|\n| Fire | 1 |\n\n| Tarefa | Deps | Status |\n|-|-|-|\n| Lend | | {status} |\n"
            )
        };
        let project = SpecFixture::with(&[(".kiro/specs/a/tasks.md", &table(open))]);
        let ids = open_ids(&project.spec(None));
        let ticked = project.mark(&ids, TaskStatus::Completed);
        assert_eq!(
            (ids.len(), order(&ticked), &ticked.source.tasks.text),
            (1, vec![], &table(done))
        );
    }
}

#[test]
fn hiding_a_step_or_adding_a_command_is_a_rewrite() {
    let before = SpecFixture::sample("ralphex", str::to_owned).spec(None);
    let edits = [
        ("- [ ] put it back", "<!--\n- [ ] put it back\n-->", "task 3 has lost a step"),
        ("- `sh -c true`", "- `sh -c true`\n- `sh mine.sh`", "the validation commands"),
        ("stand on", "lie on", "what it says of all tasks"),
    ];
    for (old, new, expected) in edits {
        let concerns = SpecFixture::sample("ralphex", |text| text.replace(old, new))
            .spec(None)
            .concerns_since(&before);
        assert!(concerns[0].summary.contains(expected), "{concerns:?}");
    }
}
