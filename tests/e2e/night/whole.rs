//! A night of forty tasks, with everything in it that used to end one.

use serde_json::json;

use super::{notifications, record_notifications};
use crate::support::{BRANCH, Project, TASKS};

const AGENT: &str = r#"
once() { [ ! -e "$OUT/met-$TASK" ] && : > "$OUT/met-$TASK"; }
case $TASK in
5) once && { echo 'Error: getaddrinfo EAI_AGAIN api.example.test' >&2; exit 1; } ;;
11) once && { echo 'retry after 1s' >&2; exit 75; } ;;
17) botch_task; exit ;;
23) echo other > src/part3.txt; echo 'grep -q other src/part3.txt' > tests/part3_test.sh ;;
esac
do_task"#;

#[test]
fn everything_that_needs_no_person_is_ticked_and_one_notification_lists_the_rest() {
    let task = |id| match id {
        29 => format!("- [ ] {id}. Order the certificate\n  - _Kind: manual_\n"),
        _ => format!("- [ ] {id}. Build part {id}\n"),
    };
    let mut project = Project::new(&(1..=40).map(task).collect::<String>());
    project.configure("agent.retry_delay = '20ms'\ngate.review = 'always'");
    record_notifications(&mut project);
    project.agent(AGENT);
    project.assert_untouched_by(|| drop(project.specorch(&["run", "--overnight"]).exits(1)));

    let status = project.status();
    let left = ["blockedTasks", "heldTasks", "manualTasks"].map(|name| status[name].clone());
    assert_eq!(
        (&status["completedCount"], left),
        (&json!(37), [json!(["17"]), json!(["23"]), json!(["29"])])
    );
    let ticked = project.git(&["show", &format!("{BRANCH}:{TASKS}")]).matches("[x]").count();
    assert_eq!((ticked, project.commits_on(BRANCH).len()), (37, 38));
    let calls = project.calls_to("implement");
    let retried: Vec<_> = calls.iter().filter(|call| !call.ends_with(" 1")).collect();
    assert_eq!(
        (retried, calls.len()),
        (["17 2", "17 3", "17 4"].map(String::from).iter().collect(), 44)
    );

    let [sent] = &notifications(&project)[..] else { panic!("{:?}", notifications(&project)) };
    let message = sent["message"].as_str().unwrap();
    for text in [
        "37 of 40",
        "task 17 is blocked",
        "task 23 is held",
        "task 29 is manual",
        "specorch retry 17",
    ] {
        assert!(message.contains(text), "{message}");
    }

    project.specorch(&["accept", "23"]).exits(0);
    project.specorch(&["accept", "29"]).exits(0);
    project.specorch(&["retry", "17"]).exits(0);
    project.agent("write_code right");
    project.specorch(&["run", "--overnight"]).exits(0).says("40 of 40");
}
