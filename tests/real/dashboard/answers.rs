//! A click answers only the question that the person saw.

use super::*;

#[test]
#[ignore = "second tier: needs Chromium"]
fn a_double_click_gives_one_answer_and_a_stale_page_none() {
    let tasks = "- [ ] 1. Build a\n- [ ] 2. Checkpoint - Ensure all tests pass\n\
                 - [ ] 3. Sign it off\n  - _Kind: manual_\n\
                 - [ ] 4. Deploy to production\n  - _Kind: manual_\n- [ ] 5. Build e\n";
    let project = project(tasks);
    project.agent("echo Thinking; hold; do_task");
    let _service = serve(&project);
    let browser = Browser::open(&url(&project));
    browser.click("Run", &[150]);
    project.wait_until_holding();
    browser.click("Pause", &[150]);
    browser.reload();
    browser.wait_until_it_shows("#state", "Pausing");
    browser.wait_until_it_shows("#activity", "Thinking");
    let shown_ms = "1000 * parseFloat(document.querySelectorAll('.figures dd')[1].textContent)";
    let active_ms = project.status()["activeMs"].as_f64().unwrap();
    browser.tab_to("Resume");
    wait_until("the time to catch up", || browser.evaluate(shown_ms).as_f64() >= Some(active_ms));
    assert!(browser.evaluate(shown_ms).as_f64() <= project.status()["activeMs"].as_f64());
    browser.press("Resume");
    browser.wait_until_it_shows("#state", "Running");
    project.release();

    browser.press("Defer");
    browser.wait_until_it_shows("[role=alert]", "Deferred");
    project.decide(&["proceed"]).exits(0);
    browser.wait_until_it_shows("#attention", "Sign it off");
    assert_eq!(browser.text("[role=alert]"), "");
    browser.click("Accept", &[150, 150]);
    browser.wait_until_it_shows("#attention", "Deploy to production");
    browser.tab_to("Accept");
    assert_eq!(project.boxes(), "xxx  ");
    assert_eq!(browser.complaints(), NO_COMPLAINTS);

    // From now on the page can send, and learns nothing.
    browser.devtools("Network.enable", json!({}));
    browser.devtools("Network.setBlockedURLs", json!({"urls": ["*/v1/summary"]}));
    project.specorch(&["skip", "4"]).exits(0);
    browser.wait_until_it_shows("#state", "Ended");
    browser.press("Accept");
    browser.wait_until_it_shows("[role=alert]", "answered meanwhile");
    assert_eq!(project.boxes(), "xxx x");
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn a_pause_outlasts_a_decision_whose_note_reaches_the_agent() {
    let project = project("- [ ] 1. Build a\n- [ ] 2. Build b\n");
    project.write("old.txt", "old\n");
    project.commit();
    project.agent("hold; do_task; rm -f old.txt");
    let _service = serve(&project);
    let browser = Browser::open(&url(&project));
    browser.press("Run");
    project.wait_until_holding();
    browser.press("Pause");
    browser.wait_until_it_shows("#state", "Pausing");
    project.release();
    browser.wait_until_it_shows("#state", "Waiting, then pausing");
    browser.tab_to("Note for");
    browser.type_text("Delete nothing else");
    browser.press("Proceed");
    browser.wait_until_it_shows("#state", "Paused");
    browser.press("Resume");
    browser.wait_until_it_shows("#state", "Completed");
    assert!(project.prompt("implement", "2", 1).contains("Delete nothing else"));
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn the_queue_can_be_changed_and_forgets_neither_a_manual_task_nor_a_failed_start() {
    let project = project("- [ ] 1. Build a\n- [ ] 2. Deploy\n  - _Kind: manual_\n  - Press it\n");
    let specs = ["b", "c", "d", "e"];
    for spec in specs {
        project.write(&format!(".kiro/specs/{spec}/tasks.md"), "- [ ] 3. Build c\n");
    }
    project.commit();
    project.agent("hold; do_task");
    let _service = serve(&project);
    for spec in [&["demo"][..], &specs].concat() {
        project.specorch(&["run", spec, "--detach", "--unattended"]).exits(0);
    }
    let browser = Browser::open(&url(&project));
    browser.press("Remove from the queue");
    wait_until("b to leave", || project.status()["queue"] == json!(["c", "d", "e"]));
    project.add_hook(
        "post-commit",
        "git log -1 --format=%s | grep -q 'task 1' || exit 0; rm -r .kiro/specs/[cde]",
    );
    project.release();
    wait_until("the queue's end", || {
        project.status()["unstartedSpecs"].as_array().unwrap().len() == 3
    });
    browser.wait_until_it_shows("#attention > header", "4");
    assert_eq!(browser.text(".need.unstarted .subject"), "c\nd\ne");
    browser.wait_until_it_shows(".need.unstarted:last-child", "e/tasks.md is missing");

    project.sh("git checkout -q .kiro/specs");
    browser.press("Remove");
    browser.wait_until_it_shows("#attention > header", "3");
    project.specorch(&["dequeue", "d"]).exits(0);
    browser.wait_until_it_shows("#attention > header", "2");
    browser.press("Run");
    browser.wait_until_it_shows("#state", "Completed");
    browser.wait_until_it_shows("#overview", "1 thing needs you");
    browser.wait_until_it_shows(".need.manual", "Press it");
    browser.press("Accept");
    wait_until("the tick", || project.boxes() == "xx");
}
