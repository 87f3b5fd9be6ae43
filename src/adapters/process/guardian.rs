//! The guardian: a helper process that runs one command and kills its descendants when the command
//! or specorch exits.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream as StdUnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{WaitOptions, getpid, setsid, wait};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep};

use super::process_set::{ProcessSet, group_exists, kill_group};
use super::protocol::{self, GuardianMessage, OrphanPolicy};
use super::{GRACE_PERIOD, KILL_TIMEOUT, LAUNCH_ID_VARIABLE, POLL_INTERVAL, os};

/// The hidden subcommand whose further arguments go to [`guardian_main`].
pub const GUARDIAN_COMMAND: &str = "__guardian";
/// Differs from our own name, so that `killall -9 specorch` leaves guardians to clean up.
pub(super) const NAME: &str = "spec-guardian";

/// A signal that comes just as git takes a lock leaves that lock in the user's repository. Within
/// this time git has ended, or waits for a hook.
const TIME_FOR_GIT: Duration = Duration::from_millis(400);

/// Runs `command` as its guardian. Call it first in `main`, outside any tokio runtime.
pub fn guardian_main(command: impl IntoIterator<Item = OsString>) -> ExitCode {
    // A new session keeps Ctrl-C and terminal hang-ups from reaching the process tree.
    let _ = setsid();
    os::set_process_name(NAME);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.and_then(|runtime| runtime.block_on(guard(command.into_iter()))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            let _ = writeln!(io::stderr(), "{NAME}: {cause}");
            ExitCode::FAILURE
        }
    }
}

async fn guard(mut command: impl Iterator<Item = OsString>) -> io::Result<()> {
    let launcher = StdUnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (stdin, orphans) = protocol::receive_handshake(&launcher)?;
    let mut events = GuardianEvents::new(launcher.try_clone()?)?;
    os::adopt_orphans()?;

    // The command gets its own group, so that signalling that group does not hit the guardian.
    let program = command.next().unwrap_or_default();
    let patience = if Path::new(&program).ends_with("git") { TIME_FOR_GIT } else { Duration::ZERO };
    let spawned = Command::new(program).args(command).stdin(stdin).process_group(0).spawn();
    let pid = match spawned {
        Ok(child) => child.id().cast_signed(),
        Err(cause) => {
            let errno = cause.raw_os_error().unwrap_or(Errno::INVAL.raw_os_error());
            send(&launcher, &GuardianMessage::NotStarted { errno });
            return Ok(());
        }
    };
    if let Some(process) = os::process(pid) {
        send(&launcher, &GuardianMessage::Started(process.id));
    }

    let mut guarded = GuardedCommand { launcher, pid, has_ended: false, group: Some(pid) };
    let cause = loop {
        let event = events.next().await;
        let has_descendants = guarded.reap();
        if !has_descendants {
            return Ok(());
        }
        if event != GuardianEvent::ChildEnded || guarded.has_ended && orphans == OrphanPolicy::Kill
        {
            break event;
        }
    };
    let (began, mut cause) = (Instant::now(), cause);
    while cause != GuardianEvent::Kill
        && began.elapsed() < patience
        && guarded.reap()
        && !guarded.has_ended
    {
        cause = events.next_or_poll().await;
    }
    guarded.shut_down(cause, &mut events).await
}

/// Where orphans are not adopted, they are found by the launch id that they have inherited.
fn lost_orphans() -> Option<ProcessSet> {
    std::env::var_os(LAUNCH_ID_VARIABLE)
        .filter(|_| !os::ADOPTS_ORPHANS)
        .map(ProcessSet::with_launch_id)
}

/// Sends a message to the launcher. Errors are ignored, since the launcher may have died.
fn send(mut socket: &StdUnixStream, message: &GuardianMessage) {
    if let Ok(line) = serde_json::to_string(message) {
        let _ = socket.write_all((line + "\n").as_bytes());
    }
}

/// The command and its descendants.
struct GuardedCommand {
    launcher: StdUnixStream,
    pid: i32,
    has_ended: bool,
    /// The command's process group, until it is seen empty.
    group: Option<i32>,
}

impl GuardedCommand {
    /// Reaps exited children and returns whether any descendant is left. A subreaper with no
    /// children has no descendants, so this does not read the process table.
    fn reap(&mut self) -> bool {
        let has_children = loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid.as_raw_pid() == self.pid && !self.has_ended => {
                    self.has_ended = true;
                    send(&self.launcher, &GuardianMessage::Ended { wait_status: status.as_raw() });
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => break true,
                Err(_) => break false,
            }
        };
        self.group = self.group.filter(|&group| group_exists(group));
        has_children
            || self.group.is_some()
            || lost_orphans().is_some_and(|mut it| !it.alive().is_empty())
    }

    async fn shut_down(
        mut self,
        mut event: GuardianEvent,
        events: &mut GuardianEvents,
    ) -> io::Result<()> {
        let mut process_set = lost_orphans().unwrap_or_default();
        process_set.group = self.group;
        if let Some(guardian) = os::current_process() {
            process_set.add(guardian.id);
        }
        let began = Instant::now();
        process_set.terminate();
        while event != GuardianEvent::Kill && began.elapsed() < GRACE_PERIOD && self.reap() {
            event = events.next_or_poll().await;
        }
        // The kernel kills a group atomically, however fast its members fork. Each of these groups
        // is in a session that we or a descendant started, so it holds no unrelated process.
        let own_group = getpid().as_raw_pid();
        while self.reap() {
            if began.elapsed() > GRACE_PERIOD + KILL_TIMEOUT {
                return Err(io::Error::other("some processes could not be killed"));
            }
            process_set.group = self.group;
            process_set.kill(|member| {
                if member.group != own_group {
                    kill_group(member.group);
                }
            });
            events.next_or_poll().await;
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum GuardianEvent {
    ChildEnded,
    Terminate,
    Kill,
}

/// The sources of the events that a guardian waits for.
struct GuardianEvents {
    /// `None` once the launcher's end has closed.
    socket: Option<UnixStream>,
    child_ended: Signal,
    terminate: Signal,
    interrupt: Signal,
    hangup: Signal,
}

impl GuardianEvents {
    fn new(socket: StdUnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket: Some(UnixStream::from_std(socket)?),
            child_ended: signal(SignalKind::child())?,
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    async fn next(&mut self) -> GuardianEvent {
        let request = async {
            let request = self.socket.as_mut()?.read_u8().await;
            if request.is_err() {
                self.socket = None;
            }
            Some(if matches!(request, Ok(protocol::KILL)) {
                GuardianEvent::Kill
            } else {
                GuardianEvent::Terminate
            })
        };
        tokio::select! {
            Some(event) = request => event,
            _ = self.child_ended.recv() => GuardianEvent::ChildEnded,
            _ = self.terminate.recv() => GuardianEvent::Terminate,
            _ = self.interrupt.recv() => GuardianEvent::Terminate,
            _ = self.hangup.recv() => GuardianEvent::Terminate,
        }
    }

    async fn next_or_poll(&mut self) -> GuardianEvent {
        tokio::select! {
            event = self.next() => event,
            () = sleep(POLL_INTERVAL) => GuardianEvent::ChildEnded,
        }
    }
}
