//! The messages on the socket between a launcher and its guardian.
//!
//! The socket is the guardian's stdin, since safe Rust cannot pick up any other inherited
//! descriptor. The command's own stdin is therefore sent through it, as the first message.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use super::os::ProcessIdentity;

/// Requests a graceful shutdown of the process tree. Closing the socket does the same.
pub const TERMINATE: u8 = b't';
/// Requests that the process tree be killed with no grace period.
pub const KILL: u8 = b'k';

/// What becomes of the processes that a command leaves behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum OrphanPolicy {
    Kill = b'e',
    /// They keep running until a shutdown is requested.
    Keep = b'p',
}

/// A message from a guardian to its launcher, sent as a line of JSON.
#[derive(Debug, Serialize, Deserialize)]
pub enum GuardianMessage {
    Started(ProcessIdentity),
    NotStarted { errno: i32 },
    Ended { wait_status: i32 },
}

/// Sends the first message.
pub fn send_handshake(
    socket: &UnixStream,
    stdin: &OwnedFd,
    orphans: OrphanPolicy,
) -> io::Result<()> {
    let descriptors = [stdin.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(socket, &[IoSlice::new(&[orphans as u8])], &mut control, SendFlags::empty())?;
    Ok(())
}

/// Receives the first message.
pub fn receive_handshake(socket: &UnixStream) -> io::Result<(OwnedFd, OrphanPolicy)> {
    let mut byte = [0];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut byte)], &mut control, RecvFlags::empty())?;
    let stdin = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    let stdin = stdin.ok_or(io::ErrorKind::UnexpectedEof)?;
    fcntl_setfd(&stdin, FdFlags::CLOEXEC)?;
    Ok((
        stdin,
        if byte == [OrphanPolicy::Keep as u8] { OrphanPolicy::Keep } else { OrphanPolicy::Kill },
    ))
}
