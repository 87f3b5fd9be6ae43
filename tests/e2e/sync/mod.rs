//! Runs that are kept on a remote, and go from one machine to the next.

mod answers;
mod handover;
mod lease;
mod merged;
mod remote;
mod repositories;

use serde_json::Value;

use crate::support::*;

const THREE: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n";
const RUN: [&str; 3] = ["run", "--sync", "origin"];
const STATE_REF: &str = "refs/specorch/state/specorch/demo";
const HOLD_AT_2: &str = "do_task; [ $TASK != 2 ] || hold";

/// A project, and the bare repository that all its machines are clones of.
struct Team {
    project: Project,
    url: String,
}

impl Team {
    fn new(tasks: &str, config: &str, agent: &str) -> Self {
        let mut project = Project::new(tasks);
        project.write("old.txt", "old\n");
        project.configure(config);
        project.agent(agent);
        Self::of(project)
    }

    fn of(project: Project) -> Self {
        let url = project.outside("remote.git").to_str().unwrap().to_owned();
        project.git(&["clone", "-q", "--bare", ".", &url]);
        Self { project, url }
    }

    fn machine(&self) -> Project {
        self.project.clone_of(&self.url)
    }

    /// A machine whose agent is at work on task 2.
    fn machine_at_work(&self) -> (Project, Running) {
        let machine = self.machine();
        let run = machine.start(&RUN);
        self.project.wait_until_holding();
        (machine, run)
    }

    fn remote(&self, args: &[&str]) -> String {
        self.project.git(&[&["-C", &self.url], args].concat())
    }

    /// The task of each commit on the remote's branch, oldest first.
    fn landed(&self) -> Vec<String> {
        let log = self.remote(&["log", "--reverse", "--format=%s", &format!("main..{BRANCH}")]);
        log.lines()
            .filter_map(|it| Some(it.split_once("task ")?.1.split(' ').next()?.into()))
            .collect()
    }

    fn record(&self) -> Value {
        serde_json::from_str(&self.remote(&["show", &format!("{STATE_REF}:sync.json")])).unwrap()
    }

    /// The status as a laptop sees it.
    #[track_caller]
    fn status(&self) -> Value {
        self.machine().specorch(&["status", "--sync", "origin", "--json"]).exits(0).json()
    }

    fn work(&self) -> Vec<String> {
        self.project.calls_to("implement")
    }
}
