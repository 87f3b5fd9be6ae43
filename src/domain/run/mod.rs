//! A run as a pure state machine.
//!
//! [`Run`] is all that is saved. It names the next [`Act`] before that act starts, and
//! [`Run::apply`] takes the act's outcome, a person's command or a crash to the next state and
//! says what to announce. Recovery is no special path: it repeats the act that the state names.

mod asking;
mod attempt;
mod commands;
mod halt;
mod input;
mod job;
mod machine;
mod note;
mod options;
mod ralph;
mod state;
#[cfg(test)]
mod tests;

pub use commands::known_task;
pub use halt::Halt;
pub use input::*;
pub use job::*;
pub use machine::{Context, Pace};
pub use note::Note;
pub use options::RunOptions;
pub use state::*;
