//! A job as a pure state machine: one task in one checkout, from its reference to a candidate.
//!
//! [`Job::effect`] names the next [`JobEffect`], and [`Job::apply`] takes its outcome, or anything
//! else that can happen, to the next [`Stage`]. A job never ticks or commits: it ends with a
//! [`Candidate`], which the run lands.
//!
//! | File | Rules for |
//! |---|---|
//! | `attempt` | opening an attempt, and what the agent did in it |
//! | `verdict` | the gate's and the review's results, and so when there is a candidate |
//! | `additions` | what must not be committed |
//! | `ralph` | corrections, research and blocking |
//! | `decisions` | when a person is asked, and what each answer does |
//! | `set_aside` | what is done in place of waiting, when the run keeps going |
//! | `placement`, `merge` | with lanes: where it is, and its way to the run's checkout and back |
//! | `reference` | which changes are the task's own |

mod additions;
mod attempt;
mod calls;
mod candidate;
mod context;
mod decisions;
mod effect;
mod machine;
mod markers;
mod merge;
mod placement;
mod ralph;
mod reference;
mod set_aside;
mod state;
#[cfg(test)]
mod tests;
mod verdict;

pub use additions::Additions;
pub use candidate::{Candidate, Changeset, TreeReport};
pub use context::{BaselineRequest, Freshness, JobContext, RunView};
pub use decisions::DecisionReply;
pub use effect::*;
pub use machine::{JobInput, JobOutput, LandingFailure};
pub use markers::Marker;
pub use placement::{Placement, Site, Turn, Withdrawal};
pub use reference::{CallStart, Reference, ReferenceKey};
pub use set_aside::Obstacle;
pub use state::*;

#[cfg(test)]
pub use self::{attempt::MAX_ADDED_TASKS, machine::MAX_CRASHES, verdict::MAX_RERUNS};
