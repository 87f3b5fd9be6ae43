//! Where the order of a run with lanes comes from.

use serde_json::json;

use super::*;

const UNMARKED: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n";

fn waves(project: &Project) -> serde_json::Value {
    project.specorch(&["check", "--waves", "--json"]).exits(0).json()["waves"].take()
}

#[test]
fn check_shows_the_waves_and_calls_no_agent() {
    let project = Project::new(&format!("{TWO}- [ ] 3. Join them\n"));
    assert_eq!(waves(&project), json!([["1", "2"], ["3"]]));
    project.specorch(&["check", "--waves"]).says("3 open tasks in 2 waves, up to 2 at once");
    project.write(TASKS, UNMARKED);
    project.specorch(&["check", "--waves"]).says("will ask the agent");
    assert_eq!(project.calls(), [""; 0]);
}

#[test]
fn one_read_only_plan_serves_until_the_list_changes() {
    let project = Project::new(&format!("{UNMARKED}- [ ] 4. Build d\n- [ ] 5. Build e\n"));
    let plan =
        r#"echo no > stray.txt; echo '{"dependsOn": {"3": ["1", "2"], "4": ["3"], "5": ["3"]}}'"#;
    let work = format!("{WAITS} case $TASK in 1) meet 2 ;; 2) meet 1 ;; esac; do_task");
    project.agent_in_roles(&[("plan", plan), ("implement", &work)]);
    project.specorch(&["run", "--jobs=2", "--until=2"]).exits(0);
    assert!(project.prompt("plan", "", 1).contains("Task 5: Build e") && !project.has("stray.txt"));
    assert_eq!(waves(&project), json!([["3"], ["4", "5"]]));

    let tasks = project.read(TASKS);
    project.write(TASKS, &tasks.replace("Build e", "Build f"));
    assert_eq!(waves(&project), json!([["3"], ["4"], ["5"]]));
    project.write(TASKS, &tasks);
    project.specorch(&RUN).exits(0);
    assert_eq!((project.calls_to("plan").len(), &*landed(&project, "main")[2]), (1, "3"));
}

#[test]
fn an_unusable_plan_leaves_the_order_of_the_list() {
    let project = Project::new(UNMARKED);
    let plan = r#"echo '{"dependsOn": {"1": ["2"], "2": ["1"]}}'"#;
    let work = "[ $TASK = 1 ] || test -e src/part$((TASK - 1)).txt && do_task";
    project.agent_in_roles(&[("plan", plan), ("implement", work)]);
    project
        .specorch(&RUN)
        .exits(0)
        .says("a circle of tasks; so tasks run in the order of the list");
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1", "3 1"]);
}
