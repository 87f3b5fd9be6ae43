//! A supervisor's list of its children, which can be read while the supervisor is busy.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ractor::{ActorCell, ActorId};

use super::handle::Handle;
use super::policy::ExitReason;
use super::supervisor::Request;

/// A child's place in its supervisor's start order.
pub(super) type Position = u64;

/// Where a child is in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChildState {
    /// It has started.
    Running,
    /// Its supervisor is about to start it.
    Restarting,
    /// It has ended, and no restart is due.
    Stopped,
}

impl fmt::Display for ChildState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Running => "running",
            Self::Restarting => "restarting",
            Self::Stopped => "stopped",
        })
    }
}

/// One child, as it was when its tree was asked.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChildInfo {
    /// Its name, unique among its siblings.
    pub name: String,
    /// The running actor, if there is one. Every restart brings a new id.
    pub actor_id: Option<ActorId>,
    /// Where it is in its life.
    pub state: ChildState,
    /// How often its present supervisor has restarted it.
    pub restarts: u32,
    /// Why its last incarnation ended.
    pub last_exit: Option<ExitReason>,
    /// Its own children, if it is a supervisor.
    pub children: Vec<ChildInfo>,
}

pub(super) struct Entry {
    pub name: String,
    pub actor: Option<ActorCell>,
    pub state: ChildState,
    pub restarts: u32,
    pub last_exit: Option<ExitReason>,
    pub nested: Option<Roster>,
}

/// Where a child was found.
pub(super) struct Found {
    pub supervisor: Handle<Request>,
    pub name: String,
    /// None while the child is restarting.
    pub actor: Option<ActorCell>,
}

/// Written only by the running incarnation of its supervisor.
#[derive(Clone)]
pub(super) struct Roster {
    pub supervisor: Handle<Request>,
    entries: Arc<Mutex<BTreeMap<Position, Entry>>>,
}

impl Roster {
    pub fn new(supervisor: Handle<Request>) -> Self {
        Self { supervisor, entries: Arc::default() }
    }

    pub fn entries(&self) -> MutexGuard<'_, BTreeMap<Position, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn list(&self) -> Vec<ChildInfo> {
        let info = |entry: &Entry| ChildInfo {
            name: entry.name.clone(),
            actor_id: entry.actor.as_ref().map(ActorCell::get_id),
            state: entry.state,
            restarts: entry.restarts,
            last_exit: entry.last_exit.clone(),
            children: entry.nested.as_ref().map(Self::list).unwrap_or_default(),
        };
        self.entries().values().map(info).collect()
    }

    /// The running or restarting child at `path`, as in `parser` or `workers/job-3`.
    pub fn find(&self, path: &str) -> Option<Found> {
        self.entries().values().find_map(|entry| match path.strip_prefix(&entry.name)? {
            "" if entry.state == ChildState::Stopped => None,
            "" => Some(Found {
                supervisor: self.supervisor.clone(),
                name: entry.name.clone(),
                actor: entry.actor.clone(),
            }),
            rest => entry.nested.as_ref()?.find(rest.strip_prefix('/')?),
        })
    }
}
