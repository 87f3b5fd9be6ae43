//! A started command and its descendants, under a guardian or in a plain process group.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream as StdUnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::ledger::LedgerEntry;
use super::os::{self, ProcessIdentity};
use super::process_set::{ProcessSet, group_exists, signal_group};
use super::protocol::{self, GuardianMessage, OrphanPolicy};
use super::spec::Ending;
use super::{GRACE_PERIOD, KILL_TIMEOUT, POLL_INTERVAL};

/// How a process tree is cleaned up.
enum TreeCleanup {
    /// The child is a guardian, and this is the socket to it.
    Guardian(Lines<BufReader<UnixStream>>),
    /// The child is the command, and we search the process table for its descendants.
    Launcher,
    /// The child is a command that is trusted to leave nothing outside its group.
    Group,
}

/// A command and its descendants. Dropping it kills them without waiting.
pub struct ProcessTree {
    child: Child,
    cleanup: TreeCleanup,
    process_set: ProcessSet,
    entry: Option<LedgerEntry>,
    has_ended: bool,
}

impl ProcessTree {
    /// Starts `guardian`, whose arguments name the command.
    pub fn guarded(
        mut guardian: Command,
        stdin: OwnedFd,
        orphans: OrphanPolicy,
        process_set: ProcessSet,
        entry: Option<LedgerEntry>,
    ) -> io::Result<Self> {
        let (ours, theirs) = StdUnixStream::pair()?;
        protocol::send_handshake(&ours, &stdin, orphans)?;
        ours.set_nonblocking(true)?;
        let messages = BufReader::with_capacity(256, UnixStream::from_std(ours)?).lines();
        match guardian.stdin(OwnedFd::from(theirs)).spawn() {
            Ok(child) => {
                let cleanup = TreeCleanup::Guardian(messages);
                Ok(Self { child, cleanup, process_set, entry, has_ended: false })
            }
            Err(cause) => {
                entry.into_iter().for_each(LedgerEntry::close);
                Err(io::Error::other(format!("its guardian did not start: {cause}")))
            }
        }
    }

    /// Starts `command` in a group of its own, with no guardian.
    pub async fn unguarded(
        command: Command,
        process_set: ProcessSet,
        entry: Option<LedgerEntry>,
    ) -> io::Result<Self> {
        let mut tree = match Self::group_only(command, process_set).await {
            Ok(tree) => tree,
            Err(cause) => {
                entry.into_iter().for_each(LedgerEntry::close);
                return Err(cause);
            }
        };
        (tree.cleanup, tree.entry) = (TreeCleanup::Launcher, entry);
        if let Some(process) = tree.process_set.group.and_then(os::process) {
            tree.record_command(process.id);
        }
        Ok(tree)
    }

    /// Starts `command` in its own process group. Only that group is killed after it exits.
    pub async fn group_only(mut command: Command, mut process_set: ProcessSet) -> io::Result<Self> {
        // A script that was just written is busy while another thread's fork holds it open.
        let mut retries = 0..50;
        let child = loop {
            match command.process_group(0).spawn() {
                Err(cause)
                    if cause.kind() == io::ErrorKind::ExecutableFileBusy
                        && retries.next().is_some() =>
                {
                    sleep(POLL_INTERVAL).await;
                }
                spawned => break spawned?,
            }
        };
        process_set.group = child.id().map(u32::cast_signed);
        Ok(Self { child, cleanup: TreeCleanup::Group, process_set, entry: None, has_ended: false })
    }

    fn record_command(&mut self, command: ProcessIdentity) {
        self.process_set.add(command);
        self.process_set.group = Some(command.pid);
        if let Some(entry) = &mut self.entry {
            entry.record_command(command);
        }
    }

    /// Waits for the command itself to end. Cancel-safe.
    pub async fn exited(&mut self) -> io::Result<Ending> {
        while let TreeCleanup::Guardian(messages) = &mut self.cleanup
            && let Ok(Some(line)) = messages.next_line().await
        {
            match serde_json::from_str(&line)? {
                GuardianMessage::Started(command) => self.record_command(command),
                GuardianMessage::NotStarted { errno } => {
                    return Err(io::Error::from_raw_os_error(errno));
                }
                GuardianMessage::Ended { wait_status } => {
                    return Ok(ExitStatus::from_raw(wait_status).into());
                }
            }
        }
        match (Ending::from(self.child.wait().await?), &self.cleanup) {
            (Ending::Exited(_), TreeCleanup::Guardian(_)) => {
                Err(io::Error::other("its guardian exited without a report"))
            }
            (ending, _) => Ok(ending),
        }
    }

    /// Sends SIGINT to the command's group, as Ctrl-C would.
    pub async fn interrupt(&mut self) {
        // A quick command is heard before its guardian has said that it started.
        if self.process_set.group.is_none()
            && let TreeCleanup::Guardian(messages) = &mut self.cleanup
            && let Ok(Some(line)) = messages.next_line().await
            && let Ok(GuardianMessage::Started(command)) = serde_json::from_str(&line)
        {
            self.record_command(command);
        }
        if let Some(group) = self.process_set.group {
            signal_group(group, Signal::INT);
        }
    }

    /// Whether any process is left, besides the guardian.
    pub fn has_processes(&mut self) -> bool {
        let child = self.child.id().and_then(|id| i32::try_from(id).ok());
        self.process_set.alive().iter().any(|member| Some(member.pid) != child)
    }

    /// Forgets the group id, which can be reused once the group is empty.
    pub fn forget_group(&mut self) {
        self.process_set.alive();
        self.process_set.group = None;
    }

    /// Returns once every process of the tree is dead. `hurry` cuts the grace period short.
    pub async fn shut_down(&mut self, skip_grace: &CancellationToken) {
        let is_clean = match &mut self.cleanup {
            TreeCleanup::Guardian(messages) => {
                let socket = messages.get_mut().get_mut();
                let ended = stop_guardian(&mut self.child, socket, skip_grace);
                timeout(GRACE_PERIOD + KILL_TIMEOUT + GRACE_PERIOD, ended).await.unwrap_or(false)
            }
            TreeCleanup::Launcher => false,
            TreeCleanup::Group => !self.process_set.group.is_some_and(group_exists),
        };
        if !is_clean {
            self.process_set.shut_down(skip_grace).await;
            let _ = self.child.start_kill();
            let _ = timeout(GRACE_PERIOD, self.child.wait()).await;
        }
        self.has_ended = true;
        self.entry.take().into_iter().for_each(LedgerEntry::close);
    }
}

/// Asks a guardian to shut down its tree, and returns whether it did.
async fn stop_guardian(
    guardian: &mut Child,
    socket: &mut UnixStream,
    skip_grace: &CancellationToken,
) -> bool {
    let _ = socket.write_u8(protocol::TERMINATE).await;
    if skip_grace.run_until_cancelled(guardian.wait()).await.is_none() {
        let _ = socket.write_u8(protocol::KILL).await;
    }
    guardian.wait().await.is_ok_and(|status| status.success())
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        // A running guardian shuts down the tree when its socket closes.
        let is_guarded = matches!(self.cleanup, TreeCleanup::Guardian(_))
            && matches!(self.child.try_wait(), Ok(None));
        if !self.has_ended && !is_guarded {
            self.process_set.alive();
            self.process_set.kill(drop);
        }
    }
}
