//! Repositories that have a submodule, or several projects.

use super::*;
use crate::git::ADD_SUBMODULE;

const GET_SUBMODULE: &str = "git -c protocol.file.allow=always submodule -q update --init";

#[test]
fn the_next_machine_builds_on_the_submodule_as_the_last_left_it() {
    let project = Project::new(THREE);
    project.sh(ADD_SUBMODULE);
    project.agent("do_task; [ $TASK != 1 ] || echo new > lib/code.txt; cp lib/code.txt $TASK.txt");
    let team = Team::of(project);
    let [first, earlier, later] = [(); 3].map(|()| team.machine());
    first.sh(GET_SUBMODULE);
    // It has to fetch the task's commit.
    earlier.sh(GET_SUBMODULE);

    let run = |task| [&RUN[..], &["--task", task]].concat();
    first.specorch(&run("1")).exits(4).says("git push origin HEAD:refs/heads/NAME");
    first.sh("git -C lib push -q origin HEAD:refs/heads/work");
    first.specorch(&run("1")).exits(0);
    later.sh(GET_SUBMODULE);
    for (machine, task) in [(earlier, "2"), (later, "3")] {
        machine.specorch(&run(task)).exits(0);
        machine.assert_clean();
        assert_eq!(team.remote(&["show", &format!("{BRANCH}:{task}.txt")]), "new\n");
    }
}

#[test]
fn a_project_never_takes_up_the_run_of_its_neighbour() {
    let mut project = Project::new(THREE);
    project.configure("ralph.max_attempts = 0");
    project.agent("if [ $TASK = 2 ]; then botch_task; else do_task; fi");
    project.sh("mkdir one; git mv .kiro specorch.toml one; cp -R one two");
    project.commit();
    let team = Team::of(project);
    let in_project = |name, args: &[&str]| team.machine().specorch(&[&["-C", name], args].concat());
    let other = "demo of the project in ./one/";

    in_project("one", &RUN).exits(1);
    in_project("two", &RUN).exits(2).says(other).says("--branch=NAME");
    in_project("two", &["accept", "2", "--sync", "origin"]).exits(2).says(other);
    in_project("two", &[&RUN[..], &["--branch=two"]].concat()).exits(1);
    in_project("one", &["status", "--sync", "origin"]).exits(0).says(BRANCH);
    assert_eq!(team.landed(), ["1"]);
}

#[test]
fn the_command_that_forgets_a_moved_projects_run_can_be_pasted() {
    let team = Team::new(THREE, "ralph.max_attempts = 0", "botch_task");
    let run = [&RUN[..], &["--branch=a;b"]].concat();
    team.machine().specorch(&run).exits(1);
    let machine = team.machine();
    machine.sh("mkdir one; git mv .kiro specorch.toml one; git commit -qm Move");
    let refused = machine.specorch(&[&["-C", "one"], &run[..]].concat()).exits(2);
    let command = refused.stderr.split('`').find(|it| it.starts_with("git push")).unwrap();
    machine.sh(&command.replace("REMOTE", "origin"));
    assert_eq!(team.remote(&["for-each-ref", "refs/specorch/state"]), "");
}
