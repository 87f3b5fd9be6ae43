//! What the real bubblewrap stops, and what it lets through.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::{env, fs};

use rustix::process::Signal;

use crate::support::*;
use crate::tools::tool;

const ONE_TASK: &str = "- [ ] 1. Build the part\n";

fn confined(mut project: Project) -> Project {
    project.prepend_path(["sandbox/bin", "node/bin"].map(tool));
    project
}

/// A project whose suite is `script`, which must run confined.
fn with_suite(script: &str, more: &str) -> Project {
    let mut project = confined(Project::new(ONE_TASK));
    project.write("suite.sh", script);
    project.configure(&format!(
        "sandbox.mode = 'require'\nsuite = [{{ runner = 'command', command = ['sh', 'suite.sh'] {more} }}]"
    ));
    project
}

#[track_caller]
fn shell(project: &Project, script: &str) -> Ran {
    project.specorch(&["sandbox", "--", "sh", "-c", script])
}

fn home(project: &Project) -> PathBuf {
    project.root().with_file_name("home")
}

/// A folder that the sandbox shows but does not open: it is on the `PATH`.
fn visible_folder(project: &mut Project) -> PathBuf {
    let dir = project.outside("tools");
    fs::create_dir(&dir).unwrap();
    let path = project
        .program("", &[])
        .get_envs()
        .find(|(name, _)| *name == "PATH")
        .unwrap()
        .1
        .unwrap()
        .to_owned();
    project.set_variable(
        "PATH",
        env::join_paths(env::split_paths(&path).chain([dir.clone()])).unwrap(),
    );
    dir
}

/// A command that exits with 0 once it has connected, and else prints Node's error.
fn connect(to: &str) -> String {
    format!("node -e 'net.connect({to}, () => process.exit(0))'")
}

#[test]
#[ignore = "second tier: needs bubblewrap"]
fn only_the_project_and_what_is_configured_can_be_written() {
    let mut project = confined(Project::new(ONE_TASK));
    let visible = visible_folder(&mut project);
    shell(&project, "echo a > made && echo a > ~/private && mktemp").exits(0);
    assert!(project.has("made") && !home(&project).join("private").exists());

    let outside = visible.join("made");
    for path in [".git/hooks/pre-commit", TASKS, "specorch.toml", outside.to_str().unwrap()] {
        shell(&project, &format!("echo a >> {path}")).exits(2).says("Read-only file system");
    }
    shell(&project, "mv .git moved || rm specorch.toml").exits(1);
    assert_eq!(project.git(&["status", "--porcelain"]), "?? made\n");

    project.configure(&format!("sandbox.writable = [{visible:?}, '~/cache']"));
    shell(&project, &format!("echo a > {} && echo a > ~/cache/a", outside.display())).exits(0);
    assert!(outside.exists() && home(&project).join("cache/a").exists());
}

#[test]
#[ignore = "second tier: needs bubblewrap"]
fn protected_paths_that_are_absent_cannot_be_created() {
    let project = confined(Project::empty());
    shell(&project, "touch specorch.toml || mkdir -p .git/hooks || mkdir -p .kiro/specs").exits(1);
    assert_eq!(fs::read_dir(project.root()).unwrap().count(), 0);
}

#[test]
#[ignore = "second tier: needs bubblewrap"]
fn planted_credentials_cannot_be_read() {
    let mut project = confined(Project::new(ONE_TASK));
    fs::create_dir(home(&project).join(".ssh")).unwrap();
    for file in [".ssh/id_ed25519", ".netrc"] {
        fs::write(home(&project).join(file), "planted").unwrap();
    }
    project.write(".kiro/state/token", "planted");
    project.git(&["remote", "add", "origin", "https://me:planted@example.invalid/app.git"]);
    project.set_variable("DEPLOY_TOKEN", "planted");
    project.set_variable("COLOUR", "ordinary");
    let search = "cat ~/.ssh/* ~/.netrc .kiro/state/* /proc/[0-9]*/environ; git config -l";
    for writable in ["[]", "['~']"] {
        project.configure(&format!("sandbox.writable = {writable}"));
        let found = shell(&project, search).says("COLOUR=ordinary").says("user.name=Test");
        let found = found.says("https://example.invalid/app.git").output();
        assert!(!found.contains("planted"), "{found}");
    }
    shell(&project, "grep CapEff /proc/self/status").says("0000000000000000");
}

#[test]
#[ignore = "second tier: needs bubblewrap and Node"]
fn listeners_outside_are_reached_only_with_network_and_our_socket_never() {
    let project = confined(Project::new(ONE_TASK));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let call = connect(&format!("{}, \"127.0.0.1\"", listener.local_addr().unwrap().port()));
    let with_network =
        |script: &str| project.specorch(&["sandbox", "--network", "--", "sh", "-c", script]);
    shell(&project, &call).exits(1).says("ECONNREFUSED");
    with_network(&call).exits(0);

    project.write(".kiro/state/token", "");
    let _sockets = [".kiro/state/control.sock", "app.sock"]
        .map(|path| UnixListener::bind(project.root().join(path)).unwrap());
    with_network(&connect("\".kiro/state/control.sock\"")).exits(1).says("ENOENT");
    with_network(&connect("\"app.sock\"")).exits(0);

    let own = "net.createServer().listen(8080, () => net.connect(8080, () => process.exit(0)))";
    project.specorch(&["sandbox", "node", "-e", own]).exits(0);
}

#[test]
#[ignore = "second tier: needs bubblewrap"]
fn a_toolchain_under_the_home_folder_builds_a_project() {
    let mut project = confined(Project::empty());
    project.allow_cargo();
    project.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2024'\n");
    project.write("src/main.rs", "fn main() { println!(\"built inside\") }");
    project
        .specorch(&["sandbox", "--timeout=3m", "cargo", "run", "-q"])
        .exits(0)
        .says("built inside");
}

#[test]
#[ignore = "second tier: needs bubblewrap"]
fn output_and_endings_are_passed_on() {
    let project = confined(Project::empty());
    let ran = shell(&project, "echo out; echo err >&2; exit 9").exits(9);
    assert!(ran.stdout == "out\n" && ran.stderr.ends_with("err\n"), "{ran:?}");
    let result = project.specorch(&["--json", "sandbox", "echo", "out"]).exits(0).json();
    assert_eq!((&result["exitCode"], &result["stdout"]), (&0.into(), &"out\n".into()));
    project.specorch(&["sandbox", "no-such-program"]).exits(127).says("not found");
    project.specorch(&["sandbox", "--timeout=200ms", "sleep", "300"]).exits(124).says("timed out");

    let run = project.start(&["sandbox", "sh", "-c", "echo streamed; sleep 300"]);
    run.wait_until_it_says("streamed");
    run.signal(Signal::INT);
    run.wait().exits(130);
}

#[test]
#[ignore = "second tier: needs bubblewrap, and cgroups that it may use"]
fn limits_hold() {
    let mut project = confined(Project::new(ONE_TASK));
    let fill = |mebibytes: u32| format!("dd if=/dev/zero of=/dev/null bs={mebibytes}M count=1");
    let within = shell(&project, &fill(64)).exits(0).output();
    assert!(!within.contains("Not enforced"), "{within}");
    shell(&project, &fill(700)).exits(137).says("sandbox.memory");

    // The kernel allows a fifth of each period. A busy machine can only lower the share.
    let spin = "TIMEFORMAT=%P; time timeout 1 sh -c 'while :; do :; done'";
    let share = project.specorch(&["sandbox", "--cpus=0.2", "bash", "-c", spin]).stderr;
    assert!(share.trim().parse::<f64>().unwrap() < 35.0, "{share}");

    project.configure("sandbox.processes = 16");
    shell(&project, "for i in $(seq 32); do sleep 300 & done").exits(2).says("sandbox.processes");
}

#[test]
#[ignore = "second tier: needs bubblewrap"]
fn kill_9_leaves_no_process_and_the_next_run_finds_no_placeholder() {
    let strays = Strays::new();
    let project = with_suite(&format!("[ -e ran ] && exit; : > ran\n{}wait", strays.script()), "");
    fs::remove_dir_all(project.root().join(".git")).unwrap();
    let run = project.start(&["run"]);
    strays.wait_until_started();
    run.kill();
    strays.wait_until_dead();
    project.specorch(&["run"]).exits(0);
    assert!(!project.has(".git"));
}

#[test]
#[ignore = "second tier: needs bubblewrap and Node"]
fn a_suite_that_the_sandbox_hinders_stops_the_run_with_the_setting_named() {
    let stops = |project: &Project, setting: &str| {
        project.specorch(&["run"]).exits(4).says(setting);
        assert_eq!(project.calls(), ["implement 1 1"], "no correction is spent");
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let call = connect(&format!("{}, \"127.0.0.1\"", listener.local_addr().unwrap().port()));
    let script = format!("[ ! -d src ] || {call}");
    stops(&with_suite(&script, ""), "network = true");
    with_suite(&script, ", network = true").specorch(&["run"]).exits(0);

    let mut project = with_suite("[ ! -d src ] || touch \"${PATH##*:}/made\"", "");
    let visible = visible_folder(&mut project);
    stops(&project, "sandbox.writable");
    assert!(!visible.join("made").exists());
}
