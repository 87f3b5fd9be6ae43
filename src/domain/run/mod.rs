//! A run as a pure state machine: which task is next, when to halt, and what lands.
//!
//! [`Run::effect`] names the next [`RunEffect`] before it starts, and [`Run::apply`] takes its
//! outcome, a person's command or a crash to the next state. Recovery is no special path: it
//! repeats the effect that the state names.
//!
//! | File | Rules for |
//! |---|---|
//! | `place` | which branch and checkout it works in |
//! | `preflight` | whether a run can start |
//! | `jobs` | selecting tasks, and what a job's progress means for the run |
//! | `lanes` | several jobs at once |
//! | `landing` | what is ticked and committed for a candidate |
//! | `blocked`, `held` | the tasks that a run goes on without |
//! | `needs` | what it leaves for a person |
//! | `sync`, `handover` | its lease on a remote, and what another machine takes up |
//! | `commands` | a person's commands |
//! | `halt` | why a run halts, and its status |

mod blocked;
mod commands;
mod effect;
mod halt;
mod handover;
mod held;
mod jobs;
mod landing;
mod lanes;
mod machine;
mod message;
mod needs;
mod place;
mod preflight;
mod renumbering;
mod state;
mod sync;

pub use commands::{Command, open_task};
pub use effect::*;
pub use halt::Halt;
pub use handover::{RemoteAnswer, Response};
pub use landing::{Commit, Committed, ExpectedTree, Landed, Landing, Ticks};
pub use machine::{Mode, RunContext, RunInput};
pub use message::{Messages, refused_branch, refused_message};
pub use place::{Place, PlaceRequest};
pub use preflight::{HookCheck, Orphan, Preflight, PreflightRequest, Tools, dirty_tree};
pub use state::{Phase, Run};
pub use sync::{
    Handover, LeaseRequest, StartingPoint, SyncEffect, SyncOutcome, SyncTarget, Urgency,
};
