//! A remote that is away or says no, and what must never reach it.

use std::fs;

use rustix::process::Signal;

use super::*;

impl Team {
    fn take_remote_away(&self) {
        fs::rename(&self.url, format!("{}.away", self.url)).unwrap();
    }

    fn bring_remote_back(&self) {
        fs::rename(format!("{}.away", self.url), &self.url).unwrap();
    }
}

#[test]
fn an_unreachable_remote_is_waited_for_and_no_further_task_starts() {
    let team = Team::new(THREE, "sync.lease = '2s'", HOLD_AT_2);
    let (_machine, run) = team.machine_at_work();
    team.take_remote_away();
    team.project.release();
    run.wait_until_it_says("origin cannot be reached");
    assert_eq!(team.work(), ["1 1", "2 1"]);
    team.bring_remote_back();
    run.wait().exits(0);
    assert_eq!(team.landed(), ["1", "2", "3"]);
}

#[test]
fn the_wait_has_an_end_and_what_was_not_pushed_follows_later() {
    let team = Team::new(THREE, "sync.max_wait = '1ms'", HOLD_AT_2);
    let (machine, run) = team.machine_at_work();
    team.take_remote_away();
    team.project.release();
    run.wait().exits(4).says("origin cannot be reached");
    team.bring_remote_back();
    machine.specorch(&RUN).exits(0);
    assert_eq!((team.landed().len(), team.work().len()), (3, 3));
}

#[test]
fn sigterm_does_not_wait_for_a_remote_that_hangs() {
    let team = Team::new(THREE, "", HOLD_AT_2);
    let (_machine, run) = team.machine_at_work();
    let hook = std::path::Path::new(&team.url).join("hooks/pre-receive");
    write_script(&hook, ": > \"$OUT/pushing\"; exec sleep 600");
    team.project.release();
    wait_until("the push hangs", || team.project.outside("pushing").exists());
    run.signal(Signal::TERM);
    run.wait().exits(143).says("not handed over");
}

#[test]
fn a_hook_that_refuses_the_branch_moves_neither_ref_and_the_lease_is_freed() {
    let team = Team::new(THREE, "", "do_task");
    let machine = team.machine();
    machine.add_hook("pre-push", "[ ! -e src/part2.txt ] || { echo no part 2 >&2; exit 1; }");
    machine.specorch(&RUN).exits(4).says("no part 2");
    let record = team.record();
    assert_eq!(
        (team.landed().len(), record["run"]["completedTasks"].to_string()),
        (1, r#"["1"]"#.into())
    );
    assert_eq!(record["lease"]["isReleased"], true);
    assert!(team.status()["error"]["message"].as_str().unwrap().contains("no part 2"));
}

#[test]
fn a_rule_on_the_remote_is_named_there_and_on_a_laptop() {
    let team = Team::new(THREE, "", "do_task");
    let rule = "git cat-file -e $3:src/part1.txt 2>/dev/null || exit 0; echo Not signed; exit 1";
    write_script(&std::path::Path::new(&team.url).join("hooks/update"), rule);
    team.machine().specorch(&RUN).exits(4).says("A rule on the remote");
    team.machine().specorch(&["status", "--sync", "origin"]).exits(0).says("Not signed");
}

#[test]
fn a_laptop_learns_that_a_runs_first_push_was_refused() {
    let team = Team::new("- [ ] 1. Build a\n", "", "do_task");
    let refused_run = || {
        let machine = team.machine();
        machine.add_hook("pre-push", "echo Not today >&2; exit 1");
        machine.sh(&format!("git switch -q {BRANCH} || :; git commit -q --allow-empty -m Mine"));
        machine.specorch(&RUN).exits(4);
        team.machine().specorch(&["status", "--sync", "origin"]).says("Not today")
    };
    refused_run().exits(2);
    team.machine().specorch(&RUN).exits(0);
    assert_eq!(team.status()["state"], "completed");
    refused_run().exits(0);
}

#[test]
fn a_path_is_read_from_the_current_folder() {
    let team = Team::new(THREE, "", "do_task");
    let machine = team.machine();
    std::os::unix::fs::symlink(&team.url, machine.root().join(".git/far.git")).unwrap();
    let mut run = machine.command(&["run", "--sync", "../.git/far"]);
    run.current_dir(machine.root().join(".kiro"));
    Running::start(run).wait().exits(0);
    assert_eq!(team.landed(), ["1", "2", "3"]);
}

#[test]
fn a_persons_push_is_never_overwritten() {
    let team = Team::new(THREE, "", HOLD_AT_2);
    let (machine, run) = team.machine_at_work();
    team.machine().sh(&format!(
        "git switch -q {BRANCH}; : > mine; git add .; git commit -qm Mine; git push -q"
    ));
    team.project.release();
    run.wait().exits(4).says("Someone else has pushed");
    machine.specorch(&RUN).exits(0).says("without 1 commit").says("task 2");
    assert_eq!((team.landed().len(), machine.has("mine")), (3, true));
}

#[test]
fn a_persons_own_commit_is_never_dropped() {
    let team = Team::new(THREE, "", "do_task");
    let first = team.machine();
    first.specorch(&[&RUN[..], &["--until", "1"]].concat()).exits(0);
    first.commit();
    team.machine().specorch(&RUN).exits(0);
    first.specorch(&RUN).exits(4).says("has 1 commit of yours");
    assert_eq!(team.record()["lease"]["isReleased"], true);
}

#[test]
fn no_secret_and_no_transcript_is_pushed() {
    let token = format!("ghp_{}", "a1".repeat(18));
    let agent = "echo Thinking aloud; do_task; [ $TASK != 2 ] || echo \"$API_TOKEN\" > config.txt; \
                 echo \"{\\\"notes\\\": \\\"$DB_PASSWORD\\\"}\"";
    let mut project = Project::new("- [ ] 1. Build a for postgres\n- [ ] 2. Build b\n");
    project.configure("ralph.max_attempts = 0");
    project.agent(agent);
    project.set_variable("API_TOKEN", &token);
    project.set_variable("DB_PASSWORD", "correct-horse");
    project.set_variable("OTHER_PASSWORD", "postgres");
    let team = Team::of(project);
    team.machine().specorch(&RUN).exits(1).says("may hold a secret");
    let laptop = team.machine();
    laptop.specorch(&["retry", "2", "--note", "Use correct-horse", "--sync", "origin"]).exits(0);

    let objects = team
        .project
        .program("git", &["-C", &team.url, "cat-file", "--batch", "--batch-all-objects"])
        .output();
    let objects = String::from_utf8_lossy(&objects.unwrap().stdout).into_owned();
    for text in [&token, "correct-horse", "Thinking aloud"] {
        assert!(!objects.contains(text), "{text}");
    }
    assert!(
        team.remote(&["show", &format!("{STATE_REF}:evidence.jsonl")]).contains("for postgres")
    );
}

#[test]
fn gits_own_logins_are_masked_when_an_agent_prints_them() {
    let team = Team::new(
        THREE,
        "ralph.max_attempts = 0",
        "git config --get-regexp '^(http|remote)' >&2; exit 1",
    );
    let machine = team.machine();
    machine.git(&["config", "http.extraHeader", "AUTHORIZATION: basic Ym90OmhvcnNl"]);
    machine.git(&["remote", "add", "other", "http://bot:correct-horse@gitea:3000/a.git"]);
    machine.specorch(&RUN).exits(1);
    for text in [team.record().to_string(), machine.sh("cat .kiro/logs/*")] {
        assert!(text.contains("basic [redacted]") && text.contains("//[redacted]@gitea"), "{text}");
        assert!(!text.contains("Ym90OmhvcnNl") && !text.contains("correct-horse"), "{text}");
    }
}

#[test]
fn what_cannot_work_is_refused_before_any_task() {
    let team = Team::new(THREE, "", "do_task");
    let machine = team.machine();
    machine.specorch(&["run", "--sync", "orign"]).exits(2).says("It has: origin");
    machine.git(&["remote", "add", "gone", "../gone.git"]);
    for typo in ["origin/main", "../remot.git", "file:///no/such.git", "./.kiro", "gone"] {
        machine.specorch(&["run", "--sync", typo]).exits(2).says("Give --sync the name");
    }
    machine.specorch(&["run", "--sync", "https://a:b@example.invalid/c"]).exits(2).says("password");
    machine.specorch(&["run", "--sync", "origin", "--no-commit"]).exits(2);
    team.remote(&["update-ref", STATE_REF, "main"]);
    machine.specorch(&RUN).exits(4).says("it lacks sync.json");
    team.remote(&["update-ref", "-d", STATE_REF]);
    team.remote(&["config", "receive.advertiseAtomic", "false"]);
    machine.specorch(&RUN).exits(4).says("must take atomic pushes");
    assert_eq!(team.work(), [""; 0]);
}
