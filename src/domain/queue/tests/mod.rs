//! The queue, run and job machines together, in a simulated project.

mod attempts;
mod commands;
mod faults;
mod invariants;
mod jobs;
mod keep_going;
mod landing;
mod lanes;
mod queueing;
mod world;

use self::world::{Fault, World};
use crate::domain::branch::Branch;
use crate::domain::decision::Answer;
use crate::domain::error::ErrorCode;
use crate::domain::job::Stage;
use crate::domain::log::LogType;
use crate::domain::options::RunOptions;
use crate::domain::queue::QueueInput;
use crate::domain::run::{Command, Halt, Mode};

const ONE: &str = "- [ ] 1. Build a\n";
const TWO: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n";
const CHECKPOINT: &str = "- [ ] 1. Checkpoint - Ensure all tests pass\n- [ ] 2. Build b\n";
const MANUAL: &str =
    "- [ ] 1. Deploy\n  - _Kind: manual_\n- [ ] 2. Build b\n  - _Depends: 1_\n- [ ] 3. Build c\n";

const NEEDS_PERSON: &str = r#"{"outcome": "needs_person", "reason": "A key is missing"}"#;

fn attended() -> RunOptions {
    RunOptions::default()
}

fn unattended() -> RunOptions {
    RunOptions { unattended: true, ..RunOptions::default() }
}

fn keep_going() -> RunOptions {
    RunOptions { keep_going: true, ..RunOptions::default() }
}

fn on_own_branch() -> RunOptions {
    RunOptions { branch: Branch::Own, ..keep_going() }
}

/// A world whose run has come to the first job's stage for which `is_there` holds.
fn at(tasks: &str, is_there: fn(&Stage) -> bool) -> World {
    let mut world = World::new(tasks);
    world.begin("a", attended()).unwrap();
    world.step_until(is_there);
    world
}

fn is_agent(stage: &Stage) -> bool {
    *stage == Stage::Agent
}

fn is_ready(stage: &Stage) -> bool {
    matches!(stage, Stage::Ready(_))
}
