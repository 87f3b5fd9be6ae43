//! A started command with all that it starts, under a guardian or in a bare process group.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream as StdUnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::family::{Family, group_exists};
use super::ledger::Entry;
use super::lifeline::{self, Leftovers, Report};
use super::os::{self, Identity};
use super::spec::Ending;
use super::{GRACE, PATIENCE, RECHECK};

/// Who sees to it that a tree ends.
enum Keeper {
    /// The child is a guardian, and this is the socket to it.
    Guardian(Lines<BufReader<UnixStream>>),
    /// The child is the command, and we search for what it leaves.
    Ourselves,
    /// The child is a command that is trusted to leave nothing outside its group.
    Group,
}

/// Dropping a tree ends it, without waiting for that.
pub struct Tree {
    child: Child,
    keeper: Keeper,
    family: Family,
    entry: Option<Entry>,
    has_ended: bool,
}

impl Tree {
    /// Starts `guardian`, whose arguments name the command.
    pub fn guarded(
        mut guardian: Command,
        stdin: OwnedFd,
        leftovers: Leftovers,
        family: Family,
        entry: Option<Entry>,
    ) -> io::Result<Self> {
        let (ours, theirs) = StdUnixStream::pair()?;
        lifeline::send_opening(&ours, &stdin, leftovers)?;
        ours.set_nonblocking(true)?;
        let reports = BufReader::with_capacity(256, UnixStream::from_std(ours)?).lines();
        match guardian.stdin(OwnedFd::from(theirs)).spawn() {
            Ok(child) => {
                let keeper = Keeper::Guardian(reports);
                Ok(Self { child, keeper, family, entry, has_ended: false })
            }
            Err(cause) => {
                entry.into_iter().for_each(Entry::close);
                Err(io::Error::other(format!("its guardian did not start: {cause}")))
            }
        }
    }

    /// Starts `command` in a group of its own, with no guardian.
    pub async fn unguarded(
        command: Command,
        family: Family,
        entry: Option<Entry>,
    ) -> io::Result<Self> {
        let mut tree = match Self::trusted(command, family).await {
            Ok(tree) => tree,
            Err(cause) => {
                entry.into_iter().for_each(Entry::close);
                return Err(cause);
            }
        };
        (tree.keeper, tree.entry) = (Keeper::Ourselves, entry);
        if let Some(process) = tree.family.group.and_then(os::process) {
            tree.note(process.id);
        }
        Ok(tree)
    }

    /// Starts `command` in a group of its own, which is all that is ended after it exits.
    pub async fn trusted(mut command: Command, mut family: Family) -> io::Result<Self> {
        // A script that was just written is busy while another thread's fork holds it open.
        let mut retries = 0..50;
        let child = loop {
            match command.process_group(0).spawn() {
                Err(cause)
                    if cause.kind() == io::ErrorKind::ExecutableFileBusy
                        && retries.next().is_some() =>
                {
                    sleep(RECHECK).await;
                }
                spawned => break spawned?,
            }
        };
        family.group = child.id().map(u32::cast_signed);
        Ok(Self { child, keeper: Keeper::Group, family, entry: None, has_ended: false })
    }

    fn note(&mut self, command: Identity) {
        self.family.add(command);
        self.family.group = Some(command.pid);
        if let Some(entry) = &mut self.entry {
            entry.note(command);
        }
    }

    /// Waits for the command itself to end. Cancel-safe.
    pub async fn exited(&mut self) -> io::Result<Ending> {
        while let Keeper::Guardian(reports) = &mut self.keeper
            && let Ok(Some(line)) = reports.next_line().await
        {
            match serde_json::from_str(&line)? {
                Report::Started(command) => self.note(command),
                Report::NotStarted { errno } => return Err(io::Error::from_raw_os_error(errno)),
                Report::Ended { wait_status } => {
                    return Ok(ExitStatus::from_raw(wait_status).into());
                }
            }
        }
        match (Ending::from(self.child.wait().await?), &self.keeper) {
            (Ending::Exited(_), Keeper::Guardian(_)) => {
                Err(io::Error::other("its guardian exited without a report"))
            }
            (ending, _) => Ok(ending),
        }
    }

    /// Stops relying on the group's number, which a stranger may get once the group is empty.
    pub fn outlast_command(&mut self) {
        self.family.living();
        self.family.group = None;
    }

    /// Returns once every process of the tree is dead. `hurry` cuts the grace period short.
    pub async fn end(&mut self, hurry: &CancellationToken) {
        let is_clean = match &mut self.keeper {
            Keeper::Guardian(reports) => {
                let socket = reports.get_mut().get_mut();
                let ended = dismiss(&mut self.child, socket, hurry);
                timeout(GRACE + PATIENCE + GRACE, ended).await.unwrap_or(false)
            }
            Keeper::Ourselves => false,
            Keeper::Group => !self.family.group.is_some_and(group_exists),
        };
        if !is_clean {
            self.family.end(hurry).await;
            let _ = self.child.start_kill();
            let _ = timeout(GRACE, self.child.wait()).await;
        }
        self.has_ended = true;
        self.entry.take().into_iter().for_each(Entry::close);
    }
}

/// Orders a guardian to end its tree, and says whether it did.
async fn dismiss(guardian: &mut Child, socket: &mut UnixStream, hurry: &CancellationToken) -> bool {
    let _ = socket.write_u8(lifeline::TERMINATE).await;
    if hurry.run_until_cancelled(guardian.wait()).await.is_none() {
        let _ = socket.write_u8(lifeline::KILL).await;
    }
    guardian.wait().await.is_ok_and(|status| status.success())
}

impl Drop for Tree {
    fn drop(&mut self) {
        // A living guardian takes the closing of its socket as the order to end the tree.
        let is_guarded =
            matches!(self.keeper, Keeper::Guardian(_)) && matches!(self.child.try_wait(), Ok(None));
        if !self.has_ended && !is_guarded {
            self.family.living();
            self.family.kill(drop);
        }
    }
}
