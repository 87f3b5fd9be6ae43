//! The dashboard in real Chromium, against a real service.

mod answers;
mod morning;

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::browser::{Browser, ENTER};
use crate::support::*;

const HOSTILE: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";
const NO_COMPLAINTS: [&str; 0] = [];

/// Its port stays the same when the service restarts.
fn project(tasks: &str) -> Project {
    let mut project = Project::new(tasks);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    project.configure(&format!("http.listen = '{address}'"));
    project
}

fn serve(project: &Project) -> Running {
    let service = project.start(&["serve"]);
    service.wait_until_it_says("Listening");
    service
}

fn url(project: &Project) -> String {
    project.specorch(&["ui", "--print"]).exits(0).stdout.trim().to_owned()
}

/// With every row opened, at the width of a small phone.
#[track_caller]
fn assert_fits_a_phone(browser: &Browser) {
    let phone = json!({"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": false});
    browser.devtools("Emulation.setDeviceMetricsOverride", phone);
    browser.evaluate("document.querySelectorAll('details').forEach((it) => it.open = true)");
    let too_wide = "[...document.querySelectorAll('html, .panel, .scrolls, pre')]
        .filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.id || it.tagName)";
    assert_eq!(
        (browser.evaluate("innerWidth"), browser.evaluate(too_wide)),
        (json!(320), json!([]))
    );
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn a_decision_is_answered_in_each_way_and_hostile_text_stays_text() {
    let text = format!("{HOSTILE} {}", "w".repeat(90));
    let project = project(&format!("- [ ] 1. Build `{text}`\n  - _Requirements: 1.1_\n"));
    project.write(REQUIREMENTS, &project.read(REQUIREMENTS).replace("parts", &format!("`{text}`")));
    project.commit();
    let analysis =
        json!({"rootCause": text, "cause": "code", "correction": format!("Mend {text}")});
    let implement = format!(
        "echo 'Says {text}'; hold
         [ $ATTEMPT = 1 ] && {{ botch_task; exit; }}
         do_task; printf '\\n## Try %s\\n\\n%s\\n' $ATTEMPT '{text}' >> {DESIGN}"
    );
    project
        .agent_in_roles(&[("implement", &implement), ("analyze", &format!("echo '{analysis}'"))]);
    let _service = serve(&project);
    let browser = Browser::open(&url(&project));
    browser.press("Run");
    browser.wait_until_it_shows("#activity", &format!("Says {HOSTILE}"));
    project.release();

    browser.wait_until_it_shows("main > :first-child .added", "Try 2");
    for place in ["#attention .added", "#attention .subject", "#tasks", "#requirements"] {
        browser.wait_until_it_shows(place, HOSTILE);
    }
    browser.wait_until_it_shows("#attempts .healing", &format!("Mend {HOSTILE}"));
    assert_eq!(browser.evaluate("document.querySelectorAll('main img, body script').length"), 0);
    assert_fits_a_phone(&browser);

    browser.press("Defer");
    browser.wait_until_it_shows("[role=alert]", "Deferred");
    browser.press("Modify");
    browser.wait_until_it_shows("[role=alert]", "needs a note");
    browser.type_text("Be brief");
    browser.press("Modify");
    browser.wait_until_it_shows("#attention .added", "Try 3");
    assert!(project.prompt("implement", "1", 3).contains("Be brief"));
    assert_eq!(browser.evaluate("document.activeElement.tagName"), "MAIN", "no answer by accident");
    browser.press("Reject");
    browser.wait_until_it_shows("#attention .added", "Try 4");
    browser.press("Proceed");
    browser.wait_until_it_shows("#state", "Completed");
    browser.wait_until_it_shows("#tasks .badge", "tested");
    browser.wait_until_it_shows("#requirements header", "1 of 1");
    browser.wait_until_it_shows("#attempts header", "4 attempts · 1 failed");

    let answers: Vec<Value> = (project.log().into_iter())
        .filter(|entry| entry["context"]["door"] == "http")
        .map(|entry| entry["context"]["answer"].clone())
        .collect();
    assert_eq!(answers, ["defer", "modify", "reject", "proceed"]);
    assert_eq!(browser.complaints(), NO_COMPLAINTS);
    // Were a string ever to be taken for markup, the policy would stop it, and the console say so.
    browser.evaluate("Promise.try(() => document.body.innerHTML = '<b>').catch(() => null)");
    assert!(browser.complaints().concat().contains("TrustedHTML"));
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn a_run_and_its_blocked_tasks_are_steered_by_keyboard() {
    let mut project = project("- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n");
    project.configure("ralph.max_attempts = 0");
    project.agent("hold; if [ $TASK = 1 ]; then do_task; else botch_task; fi");
    let _service = serve(&project);
    let browser = Browser::open(&url(&project));
    browser.press("Run");
    project.wait_until_holding();
    browser.press("Stop");
    browser.wait_until_it_shows("#state", "Stopped");
    browser.press("Resume");
    project.wait_until_holding();
    browser.press("Pause");
    browser.wait_until_it_shows("#state", "Pausing");
    browser.press("Add a note");
    browser.tab_to("What every");
    browser.type_text("Mind the gap");
    browser.press("Send");
    browser.wait_until_it_shows("[role=alert]", "Noted");
    browser.tab_to("Resume");
    project.release();
    browser.wait_until_it_shows("#state", "Paused");
    assert_eq!(project.boxes(), "x  ");
    assert_eq!(browser.text(":focus"), "Resume", "the focus has outlived each change");
    browser.press("Resume");

    browser.wait_until_it_shows("#attention .subject", "Build b");
    browser.tab_to("Advice");
    browser.type_text("Say right");
    browser.press("Retry");
    browser.wait_until_it_shows("#attempts header", "2 failed");
    assert!(project.prompt("implement", "2", 2).contains("Say right"));
    assert!(project.prompt("implement", "2", 2).contains("Mind the gap"));
    browser.press("Skip");
    browser.wait_until_it_shows("#attention .subject", "Build c");
    browser.press("Accept");
    browser.wait_until_it_shows("#tasks", "accepted");
    browser.wait_until_it_shows("#state", "Ended");
    assert_eq!(project.evidence(), ["1 tested", "3 accepted"]);

    browser.wait_until_it_shows("#overview", "1 thing needs you");
    assert_eq!(browser.evaluate("document.querySelector('.meter').ariaValueNow"), "66");
    project.agent("do_task");
    browser.press("Put back");
    browser.wait_until_it_shows("#overview", "All that was asked is done");
    assert_eq!(project.boxes(), "xxx");
    assert_eq!(browser.complaints(), NO_COMPLAINTS);
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn the_page_and_a_half_typed_note_outlive_a_restart_of_the_service() {
    let mut project = project("- [ ] 1. Build a\n");
    project.configure("ralph.max_attempts = 0");
    project.agent("if [ $ATTEMPT = 1 ]; then botch_task; else do_task; fi");
    let service = serve(&project);
    let browser = Browser::open(&url(&project));
    browser.press("Run");
    browser.tab_to("Advice");
    browser.type_text("Say ");
    assert_eq!(browser.complaints(), NO_COMPLAINTS);

    service.kill();
    browser.wait_until_it_shows("#connection", "Reconnecting");
    let _service = serve(&project);
    browser.wait_until_it_shows("#connection", "Live");
    browser.type_text("right");
    let mut complaints = browser.complaints();
    complaints.retain(|complaint| !complaint.contains("net::ERR_"));
    assert_eq!(complaints, NO_COMPLAINTS);

    project.specorch(&["kill", "parser"]).exits(0);
    browser.reload();
    browser.wait_until_it_shows("#actors", "parser1 restart");
    browser.wait_until_it_shows("#attention pre", "at tests/part1_test.sh:1");
    assert_fits_a_phone(&browser);
    browser.press("Retry");
    browser.wait_until_it_shows("#state", "Completed");
    assert!(project.prompt("implement", "1", 2).contains("Say right"));
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn a_flood_of_events_makes_few_requests() {
    const TASKS: usize = 30;
    let tasks: String = (1..=TASKS).map(|id| format!("- [ ] {id}. Build part {id}\n")).collect();
    let project = project(&tasks);
    project.agent("seq 100; write_code right");
    let _service = serve(&project);
    let browser = Browser::open(&url(&project));
    browser.press("Run");
    browser.wait_until_it_shows("#state", "Completed");
    browser.wait_until_it_shows("#attempts header", &format!("{TASKS} attempts"));
    wait_until("all the evidence", || browser.text("#tasks .badge").lines().count() == TASKS);

    let starts = browser.evaluate(
        "performance.getEntriesByType('resource')
            .filter((it) => /\\/v1\\/(?!runs)/.test(it.name)).map((it) => it.startTime / 1000)",
    );
    let starts: Vec<f64> = serde_json::from_value(starts).unwrap();
    // Ten at once and forty more in a minute, on a machine of any speed.
    let allowed = 10.0 + starts.iter().copied().fold(0.0, f64::max) * 40.0 / 60.0;
    assert!((6..=allowed as usize).contains(&starts.len()), "{starts:?}");
    assert_eq!(browser.complaints(), NO_COMPLAINTS);
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn a_run_in_the_foreground_is_followed_to_its_end_with_a_pasted_address_in_light_and_dark() {
    let project = project("- [ ] 1. Build a\n");
    project.agent("hold; do_task");
    let run = project.start(&["run", "--worktree"]);
    project.wait_until_holding();
    let url = url(&project);
    let (page, _) = url.split_once("#token=").unwrap();
    let browser = Browser::open(page);
    browser.wait_until_it_shows("main", "needs a token");
    browser.go_to(&format!("{page}#token=wrong"));
    browser.wait_until_it_shows("main", "refused the token");
    assert_eq!(browser.evaluate("location.href"), page);
    browser.tab_to("Token");
    browser.type_text(&format!("{url}{ENTER}"));
    browser.wait_until_it_shows("#tasks", "Build a");
    browser.go_to(&format!("{page}#token=wrong"));
    browser.wait_until_it_shows("[role=alert]", "This tab keeps its own");
    browser.reload();
    browser.wait_until_it_shows("#overview", "On specorch/demo, in a worktree");

    let brightness = |scheme: &str| {
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        browser.devtools("Emulation.setEmulatedMedia", json!({"features": features}));
        let red = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))";
        browser.evaluate(red).as_u64().unwrap()
    };
    assert!(brightness("dark") < 64 && brightness("light") > 192);

    project.release();
    run.wait().exits(0);
    browser.wait_until_it_shows("#connection", "Reconnecting");
    assert_eq!(browser.text("#state"), "Completed");
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn criteria_and_stale_evidence_are_shown_as_verify_finds_them() {
    let project = project("- [ ] 1. Build a\n  - _Requirements: 1.1_\n");
    project.specorch(&["run"]).exits(0);
    let _service = serve(&project);
    let browser = Browser::open(&url(&project));
    browser.wait_until_it_shows("#requirements header", "1 of 2 criteria pass");

    project.write("src/part1.txt", "wrong\n");
    project.write(TASKS, &project.read(TASKS).replace("Build a", "Build a quickly"));
    project.specorch(&["verify"]).exits(1);
    browser.wait_until_it_shows("#requirements summary", "1 failing");
    assert_fits_a_phone(&browser);
    browser.wait_until_it_shows("#requirements", "part1_test (inferred, fails)");
    browser.wait_until_it_shows("#requirements summary", "1 in no task");
    browser.wait_until_it_shows("#tasks .badge", "stale");
    browser.wait_until_it_shows("#worth-a-look", "It now fails");

    project.write(
        REQUIREMENTS,
        &format!("{}3. WHEN edited THEN it SHALL show\n", project.read(REQUIREMENTS)),
    );
    browser.evaluate("dispatchEvent(new Event('focus'))");
    browser.wait_until_it_shows("#requirements", "1.3in no task · WHEN edited");
    assert_eq!(browser.complaints(), NO_COMPLAINTS);
}

#[test]
#[ignore = "second tier: needs Chromium"]
fn each_lane_has_a_row_and_a_decision_is_answered_while_another_works() {
    let project = project(&format!("- [ ] 1. [P] Build a\n- [ ] 2. [P] Build `{HOSTILE}`\n"));
    project.write("old.txt", "old\n");
    project.commit();
    project.agent("do_task; if [ $TASK = 1 ]; then rm old.txt; else echo Thinking; hold; fi");
    let _service = serve(&project);
    let browser = Browser::open(&url(&project));
    browser.press("Options");
    for (field, value) in [("Lanes", "2"), ("Until", "2"), ("Hour limit", "1.5")] {
        browser.tab_to(field);
        browser.type_text(value);
    }
    browser.press("Run");
    browser.wait_until_it_shows(".lanes li:first-child", "waiting");
    browser.wait_until_it_shows(".lanes li:last-child", HOSTILE);
    browser.wait_until_it_shows(".lanes li:last-child", "working");
    assert_fits_a_phone(&browser);

    assert_eq!(
        project.status()["runCommand"],
        "specorch run demo --jobs=2 --until=2 --max-time=1h30m"
    );

    browser.press("Proceed");
    browser.wait_until_it_shows("#overview", "1 of 2");
    project.release();
    browser.wait_until_it_shows("#overview", "All that was asked is done");
    assert_eq!(browser.evaluate("document.querySelectorAll('#attempts .mark.done').length"), 2);
    browser.wait_until_it_shows("#timeline .chart", "Lane 1");
    browser.wait_until_it_shows("#attempts", "Waited for you");
    assert_eq!(browser.complaints(), NO_COMPLAINTS);
}
