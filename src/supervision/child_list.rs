//! A supervisor's list of its children, which can be read while the supervisor is busy.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ractor::{ActorCell, ActorId};

use super::handle::Handle;
use super::policy::ExitReason;
use super::supervisor::SupervisorMessage;

/// A child's place in its supervisor's start order.
pub(super) type ChildIndex = u64;

/// The lifecycle state of a child.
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

/// A snapshot of one child.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChildInfo {
    /// Its name, unique among its siblings.
    pub name: String,
    /// The running actor, if there is one. Every restart brings a new id.
    pub actor_id: Option<ActorId>,
    /// Its lifecycle state.
    pub state: ChildState,
    /// How often its current supervisor has restarted it.
    pub restarts: u32,
    /// Why its last incarnation ended.
    pub last_exit: Option<ExitReason>,
    /// Its own children, if it is a supervisor.
    pub children: Vec<ChildInfo>,
}

pub(super) struct ChildEntry {
    pub name: String,
    pub actor: Option<ActorCell>,
    pub state: ChildState,
    pub restarts: u32,
    pub last_exit: Option<ExitReason>,
    pub nested: Option<ChildList>,
}

/// The result of looking up a child by its path.
pub(super) struct FoundChild {
    pub supervisor: Handle<SupervisorMessage>,
    pub name: String,
    /// None while the child is restarting.
    pub actor: Option<ActorCell>,
}

/// Written only by the running incarnation of its supervisor.
#[derive(Clone)]
pub(super) struct ChildList {
    pub supervisor: Handle<SupervisorMessage>,
    entries: Arc<Mutex<BTreeMap<ChildIndex, ChildEntry>>>,
}

impl ChildList {
    pub fn new(supervisor: Handle<SupervisorMessage>) -> Self {
        Self { supervisor, entries: Arc::default() }
    }

    pub fn entries(&self) -> MutexGuard<'_, BTreeMap<ChildIndex, ChildEntry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn list(&self) -> Vec<ChildInfo> {
        let info = |entry: &ChildEntry| ChildInfo {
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
    pub fn find(&self, path: &str) -> Option<FoundChild> {
        self.entries().values().find_map(|entry| match path.strip_prefix(&entry.name)? {
            "" if entry.state == ChildState::Stopped => None,
            "" => Some(FoundChild {
                supervisor: self.supervisor.clone(),
                name: entry.name.clone(),
                actor: entry.actor.clone(),
            }),
            rest => entry.nested.as_ref()?.find(rest.strip_prefix('/')?),
        })
    }
}
