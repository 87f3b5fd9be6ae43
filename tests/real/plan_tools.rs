//! The tools whose plans we run read our marks as their own.

use serde_json::{Value, json};

use crate::support::*;
use crate::tools::tool;

/// What the Node program at `path` prints. It gets no network, as some of them report their use.
fn printed(project: &Project, path: &str, args: &[&str]) -> String {
    let mut command = project.program("bwrap", &["--dev-bind", "/", "/", "--unshare-net"]);
    command.arg(tool("node/bin/node")).arg(tool(path)).args(args);
    command.env("TASKMASTER_SKIP_AUTO_UPDATE", "1");
    Running::start(command).wait().exits(0).stdout
}

#[test]
#[ignore = "second tier: needs Backlog.md"]
fn backlog_lists_our_tasks_as_done_and_writes_the_same_itself() {
    let project = Project::with_plan("backlog");
    let backlog = |args| printed(&project, "plans/backlog/node_modules/.bin/backlog", args);
    let own = ["task", "create", "Sort the books", "--ac", "They are in order", "--dep", "3"];
    backlog(&own);
    project.commit();
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["TASK-2 1", "TASK-3 1", "TASK-4 1"]);

    let list = backlog(&["task", "list", "--plain"]);
    assert_eq!(list.lines().filter(|line| line.ends_with(':')).collect::<Vec<_>>(), ["Done:"]);
    assert!(list.contains("TASK-2 - Lend a book (ac: 2/2)"), "{list}");

    backlog(&["task", "edit", "4", "--status", "To Do", "--uncheck-ac", "1"]);
    assert_ne!(project.git(&["diff", "backlog/tasks"]), "");
    backlog(&["task", "edit", "4", "--status", "Done", "--check-ac", "1"]);
    assert_eq!(project.git(&["diff", "-I", "^updated_date: '", "backlog/tasks"]), "");
}

#[test]
#[ignore = "second tier: needs GSD"]
fn gsd_counts_a_plan_as_done_after_our_last_task() {
    let project = Project::with_plan("gsd");
    let gsd = "plans/others/node_modules/get-shit-done-cc/get-shit-done/bin/gsd-tools.cjs";
    let is_complete = || {
        let answer = printed(&project, gsd, &["verify", "phase-completeness", "02"]);
        serde_json::from_str::<Value>(&answer).unwrap()["complete"].clone()
    };
    project.specorch(&["run", "--task", "2"]).exits(0);
    assert_eq!(is_complete(), false);
    project.specorch(&["run"]).exits(0);
    assert_eq!(is_complete(), true);
}

#[test]
#[ignore = "second tier: needs Task Master"]
fn task_master_lists_our_tasks_and_their_parent_as_done() {
    let project = Project::with_plan("task_master");
    project.specorch(&["run"]).exits(0);
    let args = ["list", "--json", "--with-subtasks"];
    let list = printed(&project, "plans/others/node_modules/.bin/task-master", &args);
    // A notice for people follows the list.
    let list = serde_json::Deserializer::from_str(&list).into_iter::<Value>().next();
    let tasks = &list.unwrap().unwrap()["tasks"];
    let (loans, subtasks) = (&tasks[1], &tasks[1]["subtasks"]);
    let statuses = [loans, &subtasks[0], &subtasks[1], &tasks[2]].map(|it| &it["status"]);
    assert_eq!(json!(statuses), json!(["done", "done", "done", "deferred"]));
}
