//! No process outlives its use, however it hides and however we end; no output fills our memory.

use std::fs;
use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::*;

const ONE_TASK: &str = "- [ ] 1. Build the part\n";

/// A project whose agent notes its guardian's pid, starts strays and holds, on its first call.
fn project_with(strays: &Strays) -> Project {
    let project = Project::new(ONE_TASK);
    let start = strays.script();
    project.agent(&format!(
        "if [ ! -e $OUT/guardian ]; then echo $PPID > $OUT/guardian\n{start}hold; fi; do_task"
    ));
    project
}

fn guardian(project: &Project) -> Pid {
    let pid = fs::read_to_string(project.outside("guardian")).unwrap();
    let name = fs::read_to_string(format!("/proc/{}/comm", pid.trim())).unwrap();
    assert_eq!(name, "spec-guardian\n");
    Pid::from_raw(pid.trim().parse().unwrap()).unwrap()
}

fn use_suite(project: &mut Project, script: &str, more: &str) {
    let path = project.outside("suite.sh");
    fs::write(&path, script).unwrap();
    project.configure(&format!(
        "suite = [{{ runner = 'command', command = ['sh', {path:?}] {more} }}]"
    ));
}

#[test]
fn no_descendant_outlives_kill_9() {
    let strays = Strays::new();
    let project = project_with(&strays);
    let run = project.start(&["run"]);
    strays.wait_until_started();
    run.kill();
    strays.wait_until_dead();
}

#[test]
fn the_next_run_removes_the_temporary_folders_that_kill_9_has_left() {
    let mut project = Project::new(ONE_TASK);
    project.sh("mkdir $OUT/tmp");
    project.set_variable("TMPDIR", project.outside("tmp"));
    use_suite(&mut project, "[ -e $OUT/go ] || { : > $OUT/holding; sleep 600; }", "");
    let run = project.start(&["run"]);
    project.wait_until_holding();
    run.kill();
    let left = || fs::read_dir(project.outside("tmp")).unwrap().count();
    assert_ne!(left(), 0);

    project.sh("touch -t 200001010000 $OUT/tmp/*");
    project.release();
    project.specorch(&["run"]).exits(0);
    assert_eq!(left(), 0);
}

#[test]
fn a_chain_of_forks_does_not_outrun_the_guardian() {
    let project = Project::new(ONE_TASK);
    // Every link inherits the lock, and the chain ends by itself once the scratch folder is gone.
    let link = project.outside("link.sh");
    fs::write(&link, "trap '' TERM; : > $OUT/holding && { setsid sh $0 & }").unwrap();
    project.agent("exec 9> $OUT/lock; flock 9; sh $OUT/link.sh; sleep 300");
    let run = project.start(&["run"]);
    project.wait_until_holding();
    let lock = fs::File::open(project.outside("lock")).unwrap();
    assert!(lock.try_lock().is_err());
    run.kill();
    wait_until("the chain to die", || lock.try_lock().is_ok());
}

#[test]
fn no_descendant_outlives_an_attempt() {
    let strays = Strays::new();
    let mut project = project_with(&strays);
    let hold_after_the_agent =
        "[ -d src ] || exit 0; : > $OUT/testing; until [ -e $OUT/end ]; do sleep 0.02; done";
    use_suite(&mut project, hold_after_the_agent, "");
    let run = project.start(&["run"]);
    strays.wait_until_started();
    project.release();
    wait_until("the suite to start", || project.outside("testing").exists());
    assert_eq!(strays.alive(), 0);
    fs::write(project.outside("end"), "").unwrap();
    run.wait().exits(0);
    assert_eq!(project.sh("ls .kiro/state/processes"), "");
}

#[test]
fn no_descendant_outlives_a_suite() {
    let (strays, mut project) = (Strays::new(), Project::new(ONE_TASK));
    let wait = "until [ -e $OUT/end ]; do sleep 0.02; done";
    use_suite(&mut project, &format!("[ -e $OUT/end ] && exit\n{}{wait}", strays.script()), "");
    project.agent("hold; do_task");
    let _run = project.start(&["run"]);
    strays.wait_until_started();
    fs::write(project.outside("end"), "").unwrap();
    project.wait_until_holding();
    assert_eq!(strays.alive(), 0);
}

#[test]
fn no_descendant_outlives_a_timeout() {
    let (strays, mut project) = (Strays::new(), Project::new(ONE_TASK));
    project.agent(&format!("{}: > $OUT/started; wait", strays.script()));
    project.configure("agent.timeout = '2s'\nralph.max_attempts = 0");
    project.specorch(&["run"]).exits(1);
    assert!(project.outside("started").exists());
    assert_eq!(strays.alive(), 0);
}

#[test]
fn services_live_until_the_run_ends() {
    let (strays, mut project) = (Strays::new(), Project::new(ONE_TASK));
    let prepare = project.outside("prepare.sh");
    fs::write(&prepare, strays.script()).unwrap();
    use_suite(&mut project, "", &format!(", prepare = ['sh', {prepare:?}]"));
    project.agent("hold; do_task");
    let run = project.start(&["run"]);
    project.wait_until_holding();
    strays.wait_until_started();
    project.release();
    run.wait().exits(0);
    strays.wait_until_dead();
}

#[test]
fn ctrl_c_reaches_only_us_and_the_agent_is_asked_to_end() {
    let project = Project::new(ONE_TASK);
    project.agent(
        "for name in INT TERM; do trap \"echo $name >> $OUT/signals; exit\" $name; done\n\
         : > $OUT/holding; while :; do sleep 300 & wait; done",
    );
    let mut command = project.command(&["run"]);
    command.process_group(0);
    let run = Running::start(command);
    project.wait_until_holding();
    kill_process_group(Pid::from_raw(run.pid().cast_signed()).unwrap(), Signal::INT).unwrap();
    run.wait().exits(130);
    assert_eq!(fs::read_to_string(project.outside("signals")).unwrap(), "TERM\n");
}

#[test]
fn we_end_the_tree_ourselves_when_its_guardian_is_killed() {
    let strays = Strays::new();
    let project = project_with(&strays);
    let run = project.start(&["run"]);
    strays.wait_until_started();
    kill_process(guardian(&project), Signal::KILL).unwrap();
    run.wait().exits(0);
    assert_eq!(strays.alive(), 0);
}

#[test]
fn the_next_start_sweeps_up_when_the_guardian_dies_with_us() {
    let (strays, bystanders) = (Strays::new(), Strays::new());
    let (project, other_project) = (project_with(&strays), project_with(&bystanders));
    let (run, _other_run) = (project.start(&["run"]), other_project.start(&["run"]));
    strays.wait_until_started();
    bystanders.wait_until_started();
    run.signal(Signal::STOP);
    kill_process(guardian(&project), Signal::KILL).unwrap();
    run.kill();
    assert_eq!(strays.alive(), Strays::COUNT);

    project.specorch(&["run"]).exits(0);
    assert_eq!((strays.alive(), bystanders.alive()), (0, Strays::COUNT));
}

#[test]
fn a_program_that_cannot_start_is_named_through_the_guardian() {
    let mut project = Project::new(ONE_TASK);
    project.write("not-executable", "");
    project.configure("suite = [{ runner = 'command', command = ['./not-executable'] }]");
    project.specorch(&["run"]).exits(4).says("./not-executable").says("Permission denied");
}

#[test]
fn a_flood_of_output_stays_out_of_memory_and_within_the_transcripts_cap() {
    let project = Project::new(ONE_TASK);
    project.agent(
        ": > $OUT/holding; until [ -e $OUT/flood ]; do sleep 0.02; done\n\
         head -c 200000000 /dev/zero; echo; echo last words; hold; do_task",
    );
    let run = project.start(&["run"]);
    let peak_kib_when_holding = || -> u64 {
        project.wait_until_holding();
        let status = fs::read_to_string(format!("/proc/{}/status", run.pid())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim().trim_end_matches(" kB").parse().unwrap()
    };
    // The growth is what counts: a debug build's own code takes most of its memory.
    let before = peak_kib_when_holding();
    fs::write(project.outside("flood"), "").unwrap();
    let after = peak_kib_when_holding();
    assert!(after < before + (25 << 10), "from {before} KiB to {after} KiB");
    project.release();
    run.wait().exits(0);

    let files =
        ignore::WalkBuilder::new(project.root().join(".kiro/logs")).standard_filters(false).build();
    let texts: Vec<_> =
        files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()).collect();
    assert!(
        texts.iter().any(|text| text.contains(" bytes cut] ") && text.contains("\nlast words\n"))
    );
    assert!(texts.concat().len() < 1 << 20);
}

#[test]
fn the_sandbox_command_never_runs_anything_unconfined() {
    let mut project = Project::new(ONE_TASK);
    project.set_variable("PATH", project.outside("no-programs"));
    let write = ["sandbox", "--", "/bin/sh", "-c", ": > ran"];
    project.specorch(&write).exits(4).says("bubblewrap is not installed");
    project.set_variable("HOME", project.root().to_owned());
    project.specorch(&write).exits(2).says("all of it writable");
    assert!(!project.has("ran"));
    for flag in ["--timeout=0s", "--memory=1", "--cpus=nan"] {
        project.specorch(&["sandbox", flag, "--", "true"]).exits(2).says("write a");
    }
}

#[test]
fn git_has_a_moment_to_free_its_locks_before_it_is_ended() {
    let (project, strays) = (Project::new("- [ ] 1. Build a\n"), Strays::new());
    project.add_hook("pre-commit", &format!("{}wait", strays.script()));
    let run = project.start(&["run"]);
    strays.wait_until_started();
    let killed = std::time::Instant::now();
    run.signal(Signal::KILL);
    wait_until("the first to die", || strays.alive() < Strays::COUNT);
    assert!(killed.elapsed().as_millis() >= 400);
    strays.wait_until_dead();
}
