//! The actors, as every interface shows them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::supervision::{ChildInfo, Tree};

/// The children of the root supervisor.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ActorTree {
    /// In the order in which they start.
    pub children: Vec<ActorInfo>,
}

/// One supervised actor.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ActorInfo {
    /// Its name.
    pub name: String,
    /// The id of the actor that now runs in this place; a restart changes it.
    pub actor_id: Option<String>,
    /// Such as `running` or `restarting`.
    pub state: String,
    /// How often it has been restarted.
    pub restarts: u32,
    /// Its own children, if it is a supervisor.
    pub children: Vec<ActorInfo>,
}

impl ActorTree {
    pub(super) fn of(tree: &Tree) -> Self {
        Self { children: tree.children().into_iter().map(ActorInfo::of).collect() }
    }
}

impl ActorInfo {
    fn of(child: ChildInfo) -> Self {
        Self {
            name: child.name,
            actor_id: child.actor_id.map(|id| id.to_string()),
            state: child.state.to_string(),
            restarts: child.restarts,
            children: child.children.into_iter().map(Self::of).collect(),
        }
    }
}
