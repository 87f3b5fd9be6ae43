//! Judging a night's work, on the dashboard and in the report's file.

use std::fs;

use super::*;
use crate::agents::{CLAUDE, ONE_TASK, part_one};
use crate::mock_model::{INPUT_TOKENS, OUTPUT_TOKENS};

/// Gives the file's address.
fn report_file(project: &Project) -> String {
    let file = project.outside("report.html");
    fs::write(&file, project.specorch(&["report", "--format=html"]).exits(0).stdout).unwrap();
    format!("file://{}", file.display())
}

/// Ends the service that `ui` has started, however the test ends.
struct Visit<'a>(&'a Project);

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        let _ = self.0.command(&["shutdown"]).output();
    }
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn a_night_is_judged_and_taken_back_and_its_file_shows_the_same() {
    let text = format!("</script>{HOSTILE}");
    let mut project =
        Project::new(&format!("- [ ] 1. Build `{text}`\n- [ ] 2. Build b\n- [ ] 3. Build c\n"));
    project.write("old.txt", "old\n");
    project.write("tests/z_test.sh", "true\n");
    project.configure("gate.review = 'always'");
    let finding = json!({"area": "spec", "severity": "low", "message": text});
    project.agent_in_roles(&[
        (
            "implement",
            &format!(
                "echo 'Says {text}'; do_task
                      case $TASK in 1) echo '# {text}' >> tests/z_test.sh ;; 2) rm old.txt ;; esac"
            ),
        ),
        ("review", &format!("echo '{}'", json!({"verdict": "pass", "findings": [finding]}))),
    ]);
    project.configure("decisions.ask_at = 'medium'");
    project.specorch(&["run", "--keep-going", "--worktree"]).exits(3);

    let (file, _visit) = (report_file(&project), Visit(&project));
    let live = url(&project);
    let browser = Browser::open(&file);
    let mut seen = Vec::new();
    for address in [&file, &live] {
        browser.go_to(address);
        browser.wait_until_it_shows("main > :first-child .held", "deletes files: old.txt");
        browser.wait_until_it_shows("#attempts header", "3 attempts");
        browser.wait_until_it_shows("#requirements", "in no task");
        let panels = [".figures", "#worth-a-look", "#tasks", "#timeline", "#attempts"];
        seen.push(panels.map(|panel| browser.text(panel)));
        assert!(browser.text(".figures").contains("Agent calls6CostNot reported"));
        let time = browser.text(".figures div:nth-child(2) dd");
        assert!(browser.text(".runs").contains(&time), "one time in every panel");
        let today = browser.evaluate("new Date().toLocaleDateString(undefined, {month: 'short'})");
        assert!(browser.text("#attempts small").contains(today.as_str().unwrap()));
        assert_eq!(browser.text("#attention .code").contains("specorch decide"), address == &file);
        assert_fits_a_phone(&browser);
        let room = "document.querySelector('#tasks .text').clientWidth / innerWidth";
        assert!(browser.evaluate(room).as_f64() > Some(0.6), "a title has the row to itself");

        browser.press("1Build");
        for place in ["#task h2", "#task .facts", "#change li:first-child .added", ".transcript"] {
            browser.wait_until_it_shows(place, &text);
        }
        assert!(browser.text("#change summary").starts_with("tests/z_test.shchanged test"));
        assert_eq!(
            browser.evaluate("document.querySelectorAll('main img, body script').length"),
            0
        );
        assert_fits_a_phone(&browser);
        assert_eq!(browser.complaints(), NO_COMPLAINTS);
    }
    assert_eq!(seen[0], seen[1]);

    browser.press("Undo");
    browser.wait_until_it_shows("#task .badge", "not started");
    assert!(!project.worktree().join("src/part1.txt").exists());
    browser.press("← Back");
    browser.press("See its change");
    browser.wait_until_it_shows("#task .facts", "part2_test");
    browser.wait_until_it_shows("#change", "-old");
    browser.press("Proceed");
    browser.press("← Back");
    browser.wait_until_it_shows("#overview", "3 of 3");
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn attempts_outlast_a_long_log_and_a_restart_and_an_earlier_run_opens() {
    let project = project("- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n");
    project.specorch(&["run", "--task=1"]).exits(0);
    project.sh(r#"sed -i.old 's/"timestamp":"20/"timestamp":"19/' .kiro/logs/execution-*"#);
    project.specorch(&["run", "--task=2"]).exits(0);
    project.sh(r#"log=$(ls .kiro/logs/execution-*.log | tail -1); yes "$(grep -m1 '"test_run"' $log)" | head -2500 >> $log"#);
    let _service = serve(&project);
    let browser = Browser::open(&url(&project));
    browser.wait_until_it_shows("#attempts", "Build b");
    browser.press("Other runs");
    browser.press("demo ·");
    browser.wait_until_it_shows("#attempts", "Build a");

    browser.press("Options");
    browser.tab_to("Overnight");
    browser.type_text(" ");
    browser.press("Run");
    browser.wait_until_it_shows("#overview", "On specorch/demo, in a worktree");
    browser.wait_until_it_shows("#state", "Completed");
}

#[test]
#[ignore = "second tier: needs Chromium and Claude Code"]
fn a_real_agents_cost_tokens_and_steps_are_shown() {
    let mut project = project(ONE_TASK);
    let model = CLAUDE.hire(&mut project, |_| part_one());
    let cost =
        project.specorch(&["run", "--json"]).exits(0).json()["usage"]["costUsd"].as_f64().unwrap();
    let cost = if cost < 0.01 { "<$0.01".to_owned() } else { format!("${cost:.2}") };
    let tokens = model.replies() * (INPUT_TOKENS + OUTPUT_TOKENS);
    let _service = serve(&project);
    let browser = Browser::open(&url(&project));
    let compact = format!(
        "({tokens}).toLocaleString('en', {{notation: 'compact', maximumSignificantDigits: 3}})"
    );
    let tokens = browser.evaluate(&compact);
    browser
        .wait_until_it_shows(".figures", &format!("Tokens{}Cost{cost}", tokens.as_str().unwrap()));
    for place in ["#timeline", "#attempts"] {
        browser.wait_until_it_shows(place, &cost);
    }
    browser.press("1Write part one");
    browser.wait_until_it_shows(".transcript .tool", "Write tests/one_test.sh");
}
