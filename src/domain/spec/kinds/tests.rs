use crate::domain::spec::Spec;
use crate::domain::spec::TaskKind::{self, *};

fn kinds(text: &str) -> Vec<TaskKind> {
    Spec::from_tasks_text(text).tasks.iter().map(|task| task.kind).collect()
}

/// Each of `tasks` is a title, with details after `|`.
fn all_are(kind: TaskKind, tasks: &[&str]) {
    let kind_of = |task: &str| kinds(&format!("- [ ] 1. {}", task.replace('|', "\n  - ")))[0];
    let wrong: Vec<_> =
        tasks.iter().map(|it| (it, kind_of(it))).filter(|it| it.1 != kind).collect();
    assert_eq!(wrong, []);
}

#[test]
fn checkpoints() {
    all_are(
        Checkpoint,
        &[
            "Checkpoint",
            "Checkpoint - Ensure all tests pass",
            "**Final checkpoint**",
            "Checkpoint 2: Core works",
            "Backend checkpoint — all tests pass",
            "Checkpoint final — Vérifier les tests",
            "最終チェックポイント - 確認",
            "检查点：确保所有测试通过",
            "Punto de control",
        ],
    );
}

#[test]
fn manual_tasks() {
    all_are(
        Manual,
        &[
            "Manual testing",
            "Manual QA of the checkout",
            "Manually verify the emails",
            "Test the login by hand",
            "Run the manual smoke test",
            "Deploy to production",
            "Publish the package to npm",
            "Record a demo video",
            "Rotate the keys (manual)",
            "手動テスト",
            "Pruebas manuales",
            "Tidy up|_Kind: manual_",
        ],
    );
}

#[test]
fn red_tasks() {
    all_are(
        Red,
        &[
            "Write bug condition exploration test",
            "Write failing parser and lexer tests",
            "RED: tests for the cart",
            "Write tests for the cart|**CRITICAL**: This test MUST FAIL on unfixed code",
            "合計のテストを追加（RED）",
            "Write `test_total` (fails on unfixed code)",
        ],
    );
    assert_eq!(kinds("- [ ] RED-001 Totals\n- [ ] GREEN-001 Write tests pass"), [Red, Code]);
}

#[test]
fn test_tasks() {
    all_are(
        Test,
        &[
            "Write unit tests for the cart",
            "Add property test: totals",
            "Write E2E tests",
            "Write end-to-end tests",
            "Write unit and integration tests",
            "[P] Contract test for orders",
            "Create `tests/cart.test.ts`",
            "Write tests for login|A wrong password must fail",
            "Écrire les tests unitaires",
            "合計の単体テスト",
            "编写属性测试",
            "Write preservation tests|**EXPECTED OUTCOME**: Tests PASS",
        ],
    );
}

#[test]
fn verify_tasks() {
    all_are(
        Verify,
        &[
            "Verify the exploration test now passes",
            "Run the full test suite",
            "Run `cargo fmt --check`",
            "Ensure all\u{a0}tests pass",
            "Confirm routing|Verify the fallback",
            "Git commit: models",
            "Run the suite; fix any failure",
            "Run tests on UNFIXED code|Document what fails",
            "ビルドが通ることを確認",
        ],
    );
}

#[test]
fn in_doubt_a_task_is_code() {
    all_are(
        Code,
        &[
            "Implement checkpoint/resume",
            "Checkpoint storage",
            "Model checkpoint",
            "Save a checkpoint",
            "Checkpoint: save the weights",
            "Implement manual refresh",
            "Manual review queue",
            "Manual test runner",
            "Manually trigger a sync",
            "Polish and manual testing",
            "Create Deploy to Vercel button",
            "Deploy script",
            "Write the user manual",
            "Verify webhook signatures",
            "Confirm dialog",
            "Validate the email",
            "Run database migration",
            "Run the tests in CI",
            "Run the suite and update the snapshots",
            "Implement `runConnectionTest`",
            "Create test file finder",
            "Fix failing tests",
            "Verify the build passes|Update the README",
            "Set up test infrastructure",
            "Implement test result parser",
            "Create test fixtures",
            "Add the parser and its tests",
            "Implement login with tests",
            "实现测试配置",
            "Deploy the chart|kind: Deployment",
            "Parse kinds|Read `_Kind: manual_` lines",
        ],
    );
}

#[test]
fn parents_and_sections_count() {
    let manual =
        "- [ ] 1. Manual testing\n  - [ ] 1.1 Open the page\n  - [ ] 1.2 Fix what you find";
    assert_eq!(kinds(manual), [Manual, Manual, Code]);
    let first = "### Tests for US1\n\n> Write these tests FIRST\n\n- [ ] T001 Write cart tests\n\n### More tests\n- [ ] T002 Write tax tests";
    assert_eq!(kinds(first), [Red, Test]);
    assert_eq!(kinds("# Manual testing\n- [ ] 1. Open the page"), [Code]);
    assert_eq!(
        kinds(
            "- [ ] 1. Ship\n  - _Kind: manual_\n  - [ ] 1.1 Add a tag\n  - [ ] 1.2 Checkpoint\n    - _Kind: code_"
        ),
        [Manual, Manual, Code]
    );
}

#[test]
fn a_failing_test_is_red_however_it_is_asked_for() {
    all_are(
        Red,
        &[
            "Write the failing test",
            "**Write the failing tests** for the parser",
            "Add one failing test",
            "Write a new failing unit test",
            "Write a test that fails",
            "Add a regression test that fails before the fix",
        ],
    );
    all_are(Test, &["Write a test that fails on bad input"]);
    all_are(Code, &["Fix the failing test"]);
}

#[test]
fn a_parent_has_work_of_its_own_if_no_child_can_do_what_it_orders() {
    use crate::domain::spec::OwnWork::{self, Ordered, Unclear};
    for (parent, child, expected) in [
        ("Create ports/a.py and b.py", "Write unit tests", Ordered),
        ("Ports|Define the storage port", "Write unit tests", Ordered),
        ("Implement the parser", "Write unit tests", Ordered),
        ("Quality", "Write unit tests", Unclear),
        ("Create a.py and bb.py", "Create the first", Unclear),
        ("Storage|Add a cache", "Implement the store", Unclear),
        ("Implement storage|_Requirements: 1.1_", "Implement the store", OwnWork::None),
        ("Create `src/store.py`", "Add get to store.py", OwnWork::None),
        ("Write unit tests", "Write tests of the parser", OwnWork::None),
    ] {
        let text = format!("- [ ] 1. {}\n  - [ ] 1.1 {child}\n", parent.replace('|', "\n  - "));
        assert_eq!(Spec::from_tasks_text(&text).tasks[0].own_work, expected, "{parent}");
    }
}
