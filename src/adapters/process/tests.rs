//! Tests of the launcher without a guardian. The end-to-end tests cover the guardian subcommand.

use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio_util::sync::CancellationToken;

use super::os::ProcessIdentity;
use super::*;
use crate::domain::secrets::Redactor;

const LONG_TIMEOUT: Duration = Duration::from_secs(60);

fn shell(script: &str) -> ProcessSpec {
    ProcessSpec::new(["sh", "-c", script], "/", LONG_TIMEOUT)
}

async fn run_with(launcher: &Launcher, spec: ProcessSpec) -> Result<Finished, LaunchError> {
    launcher.run(spec, &CancellationToken::new(), &mut ignore_lines).await
}

async fn run(spec: ProcessSpec) -> Finished {
    run_with(&Launcher::default(), spec).await.unwrap()
}

fn is_alive(pid: &str) -> bool {
    os::process(pid.trim().parse().unwrap()).is_some_and(|process| !process.is_zombie)
}

async fn wait_until(condition: impl Fn() -> bool) {
    let met = async {
        while !condition() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    tokio::time::timeout(LONG_TIMEOUT, met).await.unwrap();
}

#[tokio::test]
async fn output_and_status_come_through_redacted() {
    let dir = tempfile::tempdir().unwrap();
    let transcript = dir.path().join("transcript");
    let launcher = Launcher::new(None, None, Redactor::new([], ["hunter2hunter2".to_owned()]));
    let spec = shell("cat; printf oops >&2; exit 3").stdin("a hunter2hunter2\r\nb\n");
    let mut lines = Vec::new();
    let on_line = &mut |stream, line: &str| {
        lines.push(format!("{stream:?} {line}"));
        ControlFlow::Continue(())
    };
    let spec = spec.transcript(transcript.clone());
    let finished = launcher.run(spec, &CancellationToken::new(), on_line).await.unwrap();
    assert_eq!((finished.ending, finished.stderr.as_str()), (Ending::Exited(3), "oops"));
    assert_eq!(lines, ["Stdout a [redacted]", "Stdout b", "Stderr oops"]);
    assert_eq!(fs::read_to_string(transcript).unwrap(), finished.stdout + "oops");
    assert_eq!(run(shell("kill -9 $$")).await.ending, Ending::Signalled(9));
}

#[tokio::test]
async fn a_child_gets_its_real_folder_and_the_run_variable_but_not_the_token() {
    let dir = tempfile::tempdir().unwrap();
    let real = dir.path().canonicalize().unwrap();
    symlink(".", real.join("link")).unwrap();
    let script = "#!/bin/sh\necho $PWD $SPECORCH_RUN $SPECORCH_TOKEN $GONE $KEPT $NEW";
    fs::write(real.join("agent.sh"), script).unwrap();
    fs::set_permissions(real.join("agent.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    let inherited = [("SPECORCH_TOKEN", "t"), ("GONE", "g"), ("KEPT", "k"), ("PWD", "/stale")];
    let launcher = Launcher::default().for_project("/project").with_environment(inherited);
    let spec = ProcessSpec::new(["./agent.sh"], real.join("link"), LONG_TIMEOUT)
        .unset("GONE")
        .env("NEW", "n");
    let finished = run_with(&launcher, spec).await.unwrap();
    assert_eq!(finished.stdout, format!("{} /project k n\n", real.display()));
}

#[tokio::test]
async fn a_missing_program_and_a_missing_folder_give_different_errors() {
    let launch = async |argv: &[&str], dir| {
        run_with(&Launcher::default(), ProcessSpec::new(argv, dir, LONG_TIMEOUT)).await.unwrap_err()
    };
    for argv in [&["no-such-program"][..], &["./no-such-program"], &[""], &[]] {
        assert!(matches!(launch(argv, "/").await, LaunchError::NotFound(_)), "{argv:?}");
    }
    assert!(matches!(launch(&["sh"], "/no-such-folder").await, LaunchError::Io(..)));
    assert!(matches!(launch(&["/etc/passwd"], "/").await, LaunchError::Io(..)));
    assert!(matches!(launch(&["sh", "nul\0"], "/").await, LaunchError::Io(..)));
}

#[tokio::test]
async fn unread_input_and_a_pipe_held_by_a_grandchild_do_not_hang() {
    let finished = run(shell("sleep 600 <&0 & echo $!").stdin(vec![b'x'; 4 << 20])).await;
    assert_eq!(finished.ending, Ending::Exited(0));
    assert!(!is_alive(&finished.stdout));
}

#[tokio::test]
async fn timeouts_stop_endless_output_and_an_idle_command() {
    let brief = Duration::from_millis(50);
    assert_eq!(run(ProcessSpec::new(["yes"], "/", brief)).await.ending, Ending::TimedOut);
    assert_eq!(
        run(shell("exec >&- 2>&-; sleep 600").idle(brief)).await.ending,
        Ending::IdleTimeout
    );
}

#[tokio::test]
async fn a_cancelled_command_gets_sigterm_and_then_sigkill() {
    let script = "trap 'echo asked' TERM; echo $$; while :; do sleep 600 & wait; done";
    let (launcher, cancel) = (Launcher::default(), CancellationToken::new());
    let on_line = &mut |_, line: &str| {
        cancel.cancel();
        if line == "asked" {
            launcher.skip_grace();
        }
        ControlFlow::Continue(())
    };
    let finished = launcher.run(shell(script), &cancel, on_line).await.unwrap();
    let (pid, rest) = finished.stdout.split_once('\n').unwrap();
    assert_eq!((finished.ending, rest, is_alive(pid)), (Ending::Cancelled, "asked\n", false));
}

#[tokio::test]
async fn dropping_the_future_kills_the_tree() {
    let (launcher, never, started) =
        (Launcher::default(), CancellationToken::new(), CancellationToken::new());
    let mut pid = String::new();
    let on_line = &mut |_, line: &str| {
        pid = line.to_owned();
        started.cancel();
        ControlFlow::Continue(())
    };
    let running = launcher.run(shell("sleep 600 & echo $!; wait"), &never, on_line);
    assert!(started.run_until_cancelled(running).await.is_none());
    wait_until(|| !is_alive(&pid)).await;
}

#[tokio::test]
async fn output_is_exact_up_to_its_bound() {
    let launcher = Launcher::new(None, None, Redactor::new([], ["hunter2hunter2".to_owned()]));
    let output = async |script, bound| {
        launcher
            .output(shell(script), bound, Guard::GroupOnly, &CancellationToken::new())
            .await
            .unwrap()
    };
    let exact = output(r"printf 'hunter2hunter2\377\000'", 16).await;
    assert_eq!(
        (exact.ending, &exact.stdout[..]),
        (Ending::Exited(0), &b"hunter2hunter2\xff\0"[..])
    );
    assert_eq!(output("printf 12345", 4).await.ending, Ending::StoppedByReader);
    assert_eq!(output("yes", 1 << 20).await.ending, Ending::StoppedByReader);
}

#[tokio::test]
async fn an_interactive_run_ends_when_the_callback_returns_or_the_command_exits() {
    let (launcher, never) = (Launcher::default(), CancellationToken::new());
    let interact = async |Pipes { mut stdin, stdout }| {
        let _ = stdin.write_all(b"ping\n").await;
        BufReader::new(stdout).lines().next_line().await.unwrap()
    };
    let echo = shell("read word; echo got $word; sleep 600");
    let (finished, answer) = launcher.run_interactive(echo, &never, interact).await.unwrap();
    assert_eq!((finished.ending, answer), (Ending::StoppedByReader, Some(Some("got ping".into()))));
    let (finished, answer) =
        launcher.run_interactive(shell("exit 5"), &never, interact).await.unwrap();
    assert_eq!((finished.ending, answer), (Ending::Exited(5), Some(None)));
}

#[tokio::test]
async fn services_run_until_stopped_unless_their_command_failed() {
    let (launcher, never) = (Launcher::default(), CancellationToken::new());
    let start = async |script| {
        launcher.run_keeping_services(shell(script), &never, &mut ignore_lines).await
    };
    let (finished, services) = start("sleep 600 & echo $!").await.unwrap();
    assert!(is_alive(&finished.stdout));
    services.stop().await;
    assert!(!is_alive(&finished.stdout));
    let (finished, _services) = start("sleep 600 & echo $!; exit 1").await.unwrap();
    assert!(!is_alive(&finished.stdout));
}

#[tokio::test]
async fn the_sweep_kills_only_the_recorded_processes_of_a_dead_owner() {
    let ledger = tempfile::tempdir().unwrap();
    let launcher = Launcher::new(None, Some(ledger.path().into()), Redactor::default());
    let mut sleep = tokio::process::Command::new("sleep");
    let mut child = sleep.arg("600").kill_on_drop(true).spawn().unwrap();
    let command = os::process(child.id().unwrap().cast_signed()).unwrap().id;
    let alive = os::current_process().unwrap().id;
    let earlier = |id: ProcessIdentity| ProcessIdentity { started: id.started - 1, ..id };
    let write_entry =
        |name: &str, boot: String, owner: ProcessIdentity, command: ProcessIdentity| {
            let text = format!("{}\n{}\n", json!({"boot": boot, "process": owner}), json!(command));
            fs::write(ledger.path().join(name), text).unwrap();
        };

    write_entry("owner-alive", os::boot_id(), alive, command);
    write_entry("pid-reused", os::boot_id(), earlier(alive), earlier(command));
    write_entry("other-boot", "other".into(), earlier(alive), command);
    fs::write(ledger.path().join("torn"), "{\"boot").unwrap();
    assert_eq!(launcher.sweep().await, 0);
    assert_eq!(child.try_wait().unwrap(), None);
    assert_eq!(fs::read_dir(ledger.path()).unwrap().count(), 1);

    write_entry("owner-dead", os::boot_id(), earlier(alive), command);
    assert_eq!(launcher.sweep().await, 1);
    assert_eq!(Ending::from(child.wait().await.unwrap()), Ending::Signalled(15));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_environment_identifies_a_process_that_left_its_group() {
    let (root, never) = (std::path::Path::new("/project"), CancellationToken::new());
    let launcher = Launcher::default().for_project(root);
    let daemon = shell("echo $(setsid sh -c 'echo $$; exec sleep 600 >&-' &)");
    let (finished, services) =
        launcher.run_keeping_services(daemon, &never, &mut ignore_lines).await.unwrap();
    let pid = finished.stdout.trim().parse().unwrap();
    wait_until(|| was_started_by_run(pid, root)).await;
    assert!(!was_started_by_run(pid, std::path::Path::new("/other")));
    assert!(!was_started_by_run(std::process::id(), root));
    services.stop().await;
    assert!(!is_alive(&finished.stdout));
}
