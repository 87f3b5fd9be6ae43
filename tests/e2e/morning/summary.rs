//! The one summary, wherever it is shown.

use serde_json::json;

use super::*;
use crate::night::{notifications, record_notifications};

#[test]
fn it_says_the_same_in_the_same_order_everywhere() {
    let tasks = "- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n- [ ] 4. Build d\n\
                 - [ ] 5. Build the Dockerfile\n- [ ] 6. Build f\n\
                 - [ ] 7. Deploy\n  - _Kind: manual_\n  - Press the red button\n\
                 - [ ] 8. Build h\n  - _Depends: 1_\n- [ ] 9. Build i\n  - _Depends: 1_\n";
    let mut project = Project::new(tasks);
    project.write("old.txt", "old\n");
    record_notifications(&mut project);
    project.configure("gate.review = 'always'\nralph.max_attempts = 0");
    let implement = r#"case $TASK in
        3) do_task; rm old.txt ;; 4) write_code right ;; 5) do_task; echo x > Dockerfile ;;
        8) echo '{"outcome": "needs_person", "reason": "A key is missing"}' ;;
        9) botch_task ;; *) do_task ;; esac"#;
    let finding = json!({"area": "spec", "severity": "low", "message": "The owner should confirm"});
    let review = json!({"verdict": "pass", "findings": [finding]});
    let review = format!("if [ $TASK = 2 ]; then echo '{review}'; else {PASS}; fi");
    project.agent_in_roles(&[("implement", implement), ("review", &review)]);
    project.configure("decisions.ask_at = 'medium'");

    let at_the_end = project.specorch(&["run", "--keep-going", "--branch", "--until=6"]).exits(3);
    assert_in_order(&at_the_end.stdout, &["Needs you (1)", "3 Build c (held)", "proceed"]);
    let at_the_end = project.specorch(&["run", "--keep-going", "--unattended"]).exits(1).stdout;
    let places = [
        at_the_end,
        project.specorch(&["status"]).stdout,
        project.specorch(&["report"]).stdout,
        project.specorch(&["report", "--format=markdown"]).stdout,
        notifications(&project).pop().unwrap()["message"].as_str().unwrap().to_owned(),
    ];
    for text in places {
        assert_in_order(
            &text,
            &[
                "Needs you (4)",
                "9 Build i (blocked)",
                "specorch retry 9 --note TEXT --spec demo",
                "3 Build c (held)",
                "deletes files: old.txt",
                "7 Deploy (manual)",
                "Press the red button",
                "specorch accept 7 --spec demo",
                "8 Build h (manual)",
                "A key is missing",
                "Worth a look (3)",
                "4 Build d (reviewed)",
                "5 Build the Dockerfile (tested)",
                "2 Build b (tested)",
                "The owner should confirm",
                "The rest",
                "demo: blocked, 5 of 9 tasks (4 tested, 1 reviewed)",
                "tested: 1, 6.",
                "14 agent calls, no cost reported",
            ],
        );
        assert!(!text.contains("critical"), "{text}");
    }
}

#[test]
fn specs_that_ran_one_after_the_other_are_all_in_it_unless_one_is_named() {
    let project = Project::new(DEPLOY);
    add_spec(&project, "second", "- [ ] 3. Build c\n");
    project.specorch(&["run", "demo", "--unattended"]).exits(3);
    let second = project.specorch(&["run", "second"]).exits(0).stdout;
    let parts = [
        "demo: 2 Deploy to production (manual)",
        "demo: waiting",
        "second: completed",
        "2 agent calls",
    ];
    assert_in_order(&second, &parts);
    project
        .specorch(&["report", "second"])
        .exits(0)
        .says("Nothing needs you")
        .says("1 agent call,");

    project.specorch(&["accept", "2", "--spec", "demo"]).exits(0);
    assert_eq!((needs(&project), project.boxes()), (vec![], "xx".into()));
    assert!(!project.has(STATE));
}

#[test]
fn a_decision_names_a_test_once_gives_the_finding_and_quotes_the_spec_as_it_is() {
    let mut project = Project::new("- [ ] 1. Drop the test of `_numbers.py` now\n");
    project.write("tests/numbers_test.sh", "true\n");
    project.configure("gate.review = 'always'");
    let finding = json!({"area": "tests", "severity": "low", "message": "Nothing replaces it"});
    let review =
        json!({"verdict": "pass", "findings": [finding], "warrant": "Drop the test of numbers.py"});
    project.agent_in_roles(&[
        ("implement", "do_task; rm tests/numbers_test.sh"),
        ("review", &format!("echo '{review}'")),
    ]);
    for ran in [project.specorch(&["run"]).exits(3), project.specorch(&["status"])] {
        let text =
            ran.says("Nothing replaces it").says("\"Drop the test of `_numbers.py`\"").output();
        assert_eq!(text.matches("::numbers_test").count(), 1, "{text}");
    }
}

#[test]
fn check_draws_the_line_that_it_names() {
    let project = Project::new(&format!("{}- [ ] 1. Build a\n  - _Depends: 9_\n", "\n".repeat(24)));
    let text = project.specorch(&["check"]).stderr;
    let drawn = text.lines().find(|line| line.contains('│') && line.contains(['[', '_'])).unwrap();
    let number = drawn.split('│').next().unwrap().trim();
    assert!(text.contains(&format!("tasks.md:{number}:")) && number.len() == 2, "{text}");
}

#[test]
fn the_page_as_a_file_holds_no_markup_of_the_users_and_no_secret() {
    let mut project = Project::new("- [ ] 1. Build `</script><!--<script>` a\n");
    project.set_variable("API_TOKEN", "very-secret-value");
    project.agent("echo $API_TOKEN; do_task");
    project.specorch(&["run"]).exits(0);
    project.write(TASKS, &format!("{}  - Use very-secret-value\n", project.read(TASKS)));
    let page = project.specorch(&["report", "--format", "html"]).exits(0).stdout;
    assert_eq!((page.matches("</script").count(), page.matches("<!--").count()), (3, 0));
    assert!(
        page.contains("+right") && page.contains("Use [redacted]") && !page.contains("very-secret")
    );
}
