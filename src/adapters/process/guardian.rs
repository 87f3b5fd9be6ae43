//! The guardian: a process that runs one command and lets none of its descendants outlive us.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream as StdUnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use rustix::io::Errno;
use rustix::process::{WaitOptions, getpid, setsid, wait};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep};

use super::family::{Family, group_exists, kill_group};
use super::lifeline::{self, Leftovers, Report};
use super::{GRACE, PATIENCE, RECHECK, os};

/// The hidden subcommand whose further arguments go to [`guardian_main`].
pub const GUARDIAN_COMMAND: &str = "__guardian";
/// Differs from our own name, so that `killall -9 specorch` leaves guardians to clean up.
pub(super) const NAME: &str = "spec-guardian";

/// Acts as the guardian of `command`. Call it first thing in `main`, outside any tokio runtime.
pub fn guardian_main(command: impl IntoIterator<Item = OsString>) -> ExitCode {
    // In a session of its own, neither Ctrl-C nor a hang-up of the terminal reaches the tree.
    let _ = setsid();
    os::rename_myself(NAME);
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
    let reports = StdUnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (stdin, leftovers) = lifeline::receive_opening(&reports)?;
    let mut events = Events::new(reports.try_clone()?)?;
    os::adopt_orphans()?;

    // In a group of its own, a command that signals its whole group does not hit us.
    let program = command.next().unwrap_or_default();
    let spawned = Command::new(program).args(command).stdin(stdin).process_group(0).spawn();
    let pid = match spawned {
        Ok(child) => child.id().cast_signed(),
        Err(cause) => {
            let errno = cause.raw_os_error().unwrap_or(Errno::INVAL.raw_os_error());
            report(&reports, &Report::NotStarted { errno });
            return Ok(());
        }
    };
    if let Some(process) = os::process(pid) {
        report(&reports, &Report::Started(process.id));
    }

    let mut ward = Ward { reports, pid, has_ended: false, group: Some(pid) };
    let cause = loop {
        let event = events.next().await;
        let is_anyone_left = ward.reap();
        if !is_anyone_left {
            return Ok(());
        }
        if event != Event::ChildEnded || ward.has_ended && leftovers == Leftovers::End {
            break event;
        }
    };
    ward.end(cause, &mut events).await
}

/// A launcher that has died reads no reports, and that changes nothing for us.
fn report(mut socket: &StdUnixStream, report: &Report) {
    if let Ok(line) = serde_json::to_string(report) {
        let _ = socket.write_all((line + "\n").as_bytes());
    }
}

/// The command and its descendants.
struct Ward {
    reports: StdUnixStream,
    pid: i32,
    has_ended: bool,
    /// The command's process group, until it is seen empty.
    group: Option<i32>,
}

impl Ward {
    /// Collects the children that have ended, and says whether any descendant is left. A subreaper
    /// with no child has no descendant, so a tidy command costs no look at the process table.
    fn reap(&mut self) -> bool {
        let has_children = loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid.as_raw_pid() == self.pid && !self.has_ended => {
                    self.has_ended = true;
                    report(&self.reports, &Report::Ended { wait_status: status.as_raw() });
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => break true,
                Err(_) => break false,
            }
        };
        self.group = self.group.filter(|&group| group_exists(group));
        has_children || self.group.is_some()
    }

    async fn end(mut self, mut event: Event, events: &mut Events) -> io::Result<()> {
        let mut family = Family::default();
        family.group = self.group;
        if let Some(myself) = os::myself() {
            family.add(myself.id);
        }
        let began = Instant::now();
        family.terminate();
        while event != Event::Kill && began.elapsed() < GRACE && self.reap() {
            event = events.next_or_recheck().await;
        }
        // The kernel kills a group as one, however fast its members fork. Every group in the
        // family lies in a session that we or a descendant began, so it holds no stranger.
        let own_group = getpid().as_raw_pid();
        while self.reap() {
            if began.elapsed() > GRACE + PATIENCE {
                return Err(io::Error::other("some processes could not be killed"));
            }
            family.group = self.group;
            family.kill(|member| {
                if member.group != own_group {
                    kill_group(member.group);
                }
            });
            events.next_or_recheck().await;
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Event {
    ChildEnded,
    Terminate,
    Kill,
}

/// Everything that wakes a guardian.
struct Events {
    /// `None` once the launcher's end has closed.
    orders: Option<UnixStream>,
    child_ended: Signal,
    terminate: Signal,
    interrupt: Signal,
    hangup: Signal,
}

impl Events {
    fn new(orders: StdUnixStream) -> io::Result<Self> {
        orders.set_nonblocking(true)?;
        Ok(Self {
            orders: Some(UnixStream::from_std(orders)?),
            child_ended: signal(SignalKind::child())?,
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    async fn next(&mut self) -> Event {
        let order = async {
            let order = self.orders.as_mut()?.read_u8().await;
            if order.is_err() {
                self.orders = None;
            }
            Some(if matches!(order, Ok(lifeline::KILL)) { Event::Kill } else { Event::Terminate })
        };
        tokio::select! {
            Some(event) = order => event,
            _ = self.child_ended.recv() => Event::ChildEnded,
            _ = self.terminate.recv() => Event::Terminate,
            _ = self.interrupt.recv() => Event::Terminate,
            _ = self.hangup.recv() => Event::Terminate,
        }
    }

    async fn next_or_recheck(&mut self) -> Event {
        tokio::select! {
            event = self.next() => event,
            () = sleep(RECHECK) => Event::ChildEnded,
        }
    }
}
