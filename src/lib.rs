//! Runs a spec's task list through a coding agent, and ticks a task only on test evidence.
//!
//! An [`Orchestrator`] is the same supervised tree of actors that the `specorch` command runs.
//!
//! ```no_run
//! use spec_orchestrator::{Orchestrator, RunOptions};
//!
//! # async fn example() -> spec_orchestrator::Result<()> {
//! let orchestrator = Orchestrator::builder("path/to/project").start().await?;
//! let mut options = RunOptions::for_spec("login");
//! options.unattended = true;
//! orchestrator.run(options).await?;
//!
//! let status = orchestrator.wait().await?;
//! println!("{}: {} of {} tasks", status.state, status.completed_count, status.total_count);
//! orchestrator.shutdown().await
//! # }
//! ```
//!
//! A host can bring its own [`Agent`] and [`TestRunner`] or wrap the built-in ones, open the
//! control socket and the HTTP API (see [`Builder`]), and use [`supervision`] for its own actors.
//!
//! # Features
//!
//! All are on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` | the `specorch` program; it needs `http` |
//! | `http` | the HTTP API, the dashboard and outbound webhooks |
//! | `acp` | agents that speak the Agent Client Protocol |

// The full build finds dead code. In a smaller one, what only the missing parts use is unused.
#![cfg_attr(not(all(feature = "cli", feature = "acp")), allow(dead_code, unused_imports))]

mod actors;
mod adapters;
#[cfg(feature = "cli")]
mod cli;
mod control;
mod domain;
pub mod supervision;

/// For implementing [`Agent`] and [`TestRunner`].
pub use async_trait::async_trait;
/// Tells an [`Agent`] or a [`TestRunner`] to end its work.
pub use tokio_util::sync::CancellationToken;

pub use crate::actors::events::Subscription;
pub use crate::actors::task_manager::TaskScope;
pub use crate::adapters::agents::{Activity, Agent, AgentCall};
pub use crate::adapters::suites::{Scope, TestRequest, TestRunner};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use crate::cli::main as specorch_main;
pub use crate::control::tasks::TaskDetail;
pub use crate::control::{ActorInfo, ActorTree, Builder, Orchestrator};
pub use crate::domain::agent::{AgentFault, AgentOutcome, AgentReply, Contributor, Role, Usage};
pub use crate::domain::branch::Branch;
pub use crate::domain::budget::RunBudget;
pub use crate::domain::decision::{Answer, Decision, Door, Severity, Trigger};
pub use crate::domain::diagnostic::{Diagnostic, Level};
pub use crate::domain::error::{Error, ErrorCode, Result};
pub use crate::domain::event::{Event, EventDetails, EventType, Progress};
pub use crate::domain::evidence::{CriterionTests, Evidence};
pub use crate::domain::failure::{Failure, FailureSource};
pub use crate::domain::gate::{Review, ReviewFinding, ReviewVerdict, TddHalf, TestCounts};
pub use crate::domain::healing::ErrorType;
pub use crate::domain::lane::Lane;
pub use crate::domain::log::{LogEntry, LogQuery, LogType};
pub use crate::domain::need::{Need, NeedKind};
pub use crate::domain::options::RunOptions;
pub use crate::domain::queue::{Cleaned, KeptWorktree};
pub use crate::domain::report::{
    CriterionReport, CriterionState, FlaggedTask, LinkBasis, OpenTask, ParentReport, Report,
    RequirementReport, SpecOutcome, Summary, TaskReport, TestLink,
};
pub use crate::domain::settings::AgentKind;
pub use crate::domain::spec::{
    ChecklistItem, Criterion, Dialect, Property, Requirement, Spec, Task, TaskId, TaskKind,
    TaskStatus,
};
#[cfg(fuzzing)]
pub use crate::domain::spec::{fuzzing::check_specs, silence_expected_panics};
pub use crate::domain::status::{LaneActivity, LaneStatus, RunState, Status, TaskCounts};
pub use crate::domain::strength::{Survivor, TestStrength};
pub use crate::domain::suite::{
    FaultKind, PropertyRuns, Runner, SuiteFault, SuiteOutcome, SuiteRun, TestFailure, TestId,
    TestResult, TestStatus, TestTag,
};
pub use crate::domain::task_diff::{FilePatch, PatchKind, TaskDiff, WorkState};
pub use crate::domain::timeline::{
    Attempt, AttemptOutcome, CallSummary, RunRecord, RunStart, Timeline, Wait, WaitCause,
};
pub use crate::domain::transcript::{StepKind, TranscriptStep};
pub use crate::domain::verification::{TaskVerification, TickState, Verification};
