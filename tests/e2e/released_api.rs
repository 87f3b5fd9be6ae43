//! A program written against the public API of version 1. It must keep compiling as it is:
//! add to it for a new release, and never change a line.

#![expect(dead_code, reason = "most of it only has to compile")]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use spec_orchestrator::supervision::ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use spec_orchestrator::{self as api, supervision as otp};

use crate::support::{Project, TASKS};

/// Compiles only if each type has these public fields, of these types.
macro_rules! fields {
    ($($owner:ty { $($field:ident: $type:ty),* })*) => {
        $(const _: fn($owner) = |value| { $(let _: &$type = &value.$field;)* };)*
    };
}

/// Compiles only if each enum has these variants.
macro_rules! variants {
    ($($owner:ty { $($variant:ident)* })*) => {
        $(const _: &[$owner] = &[$(<$owner>::$variant),*];)*
    };
}

/// Compiles only if each type meets the bounds.
macro_rules! implement {
    ([$($bounds:tt)*] $($type:ident)*) => {
        const _: () = {
            const fn check<T: $($bounds)*>() {}
            $(check::<api::$type>();)*
        };
    };
}

fields! {
    api::ActorInfo { name: String, actor_id: Option<String>, state: String, restarts: u32, children: Vec<api::ActorInfo> }
    api::ActorTree { children: Vec<api::ActorInfo> }
    api::AgentCall {
        role: api::Role, spec: String, task_id: Option<api::TaskId>, attempt: u32, prompt: String, root: PathBuf,
        transcript: Option<PathBuf>, cancel: api::CancellationToken, activity: api::Activity, test_commands: Vec<String>
    }
    api::AgentReply { outcome: api::AgentOutcome, usage: api::Usage }
    api::ChecklistItem { line: usize }
    api::Criterion { id: String, text: String }
    api::Decision {
        id: String, task_id: api::TaskId, trigger: api::Trigger, severity: api::Severity, risk: u8, summary: String,
        affected: Vec<String>, breaking: Vec<String>, rollback: String, diff: String
    }
    api::Diagnostic { severity: api::Level, code: String, file: PathBuf, line: usize, message: String, hint: String, source_line: String }
    api::Error { code: api::ErrorCode, message: String, hint: String, diagnostics: Vec<api::Diagnostic> }
    api::Event { seq: u64, kind: api::EventType, task_id: Option<api::TaskId>, message: String, progress: api::Progress, timestamp: Timestamp, data: Value }
    api::LogEntry { timestamp: Timestamp, event_type: api::LogType, task_id: Option<api::TaskId>, message: String, context: Value }
    api::LogQuery { task: Option<api::TaskId>, event_type: Option<api::LogType>, since: Option<Timestamp>, until: Option<Timestamp>, limit: Option<usize> }
    api::OpenTask { id: api::TaskId, description: String }
    api::Property { number: u32, title: String, statement: String, requirement_refs: Vec<String> }
    api::Report { spec: String, tasks: Vec<api::TaskReport>, open: Vec<api::OpenTask>, requirements: Vec<api::RequirementReport> }
    api::Requirement { id: String, user_story: String, acceptance_criteria: Vec<api::Criterion> }
    api::RequirementReport { id: String, tasks: Vec<api::TaskId>, tests: Vec<String> }
    api::RunOptions {
        spec: Option<String>, task: Option<api::TaskId>, include_optional: bool, unattended: bool, tdd: bool,
        no_commit: bool, allow_dirty: bool, allow_red_baseline: bool, agent: Option<api::AgentKind>
    }
    api::Spec {
        feature_name: String, dialect: api::Dialect, tasks: Vec<api::Task>, checklist: Vec<api::ChecklistItem>,
        requirements: Vec<api::Requirement>, properties: Vec<api::Property>, diagnostics: Vec<api::Diagnostic>
    }
    api::Status {
        state: api::RunState, spec: Option<String>, current_task: Option<api::TaskId>, completed_count: usize,
        total_count: usize, progress: api::Progress, is_running: bool, is_pausing: bool, completed_tasks: Vec<api::TaskId>,
        skipped_tasks: Vec<api::TaskId>, manual_tasks: Vec<api::TaskId>, failed_task: Option<api::TaskId>,
        error: Option<api::Error>, decisions: Vec<api::Decision>, usage: api::Usage, active_ms: u64, queue: Vec<String>,
        socket: Option<PathBuf>
    }
    api::SuiteFault { kind: api::FaultKind, file: Option<PathBuf>, message: String }
    api::SuiteRun {
        suite: String, runner: api::Runner, dir: PathBuf, command: String, tests: Vec<api::TestResult>, exit_code_only: bool,
        faults: Vec<api::SuiteFault>, duration_ms: u64, sandbox_hint: Option<String>
    }
    api::Task {
        id: api::TaskId, line: usize, description: String, status: api::TaskStatus, is_optional: bool, is_struck: bool,
        parent_id: Option<api::TaskId>, kind: api::TaskKind, requirement_refs: Vec<String>, property_refs: Vec<String>,
        depends_on: Vec<api::TaskId>
    }
    api::TaskReport {
        id: api::TaskId, description: String, evidence: api::Evidence, attempts: u32, tests: Vec<String>,
        commit: Option<String>, notes: Vec<String>, usage: api::Usage, duration_ms: u64, door: Option<api::Door>
    }
    api::TestFailure { message: String, stack: String, counterexample: Option<String>, seed: Option<String> }
    api::TestId { suite: String, file: Option<PathBuf>, name: String }
    api::TestRequest { dir: PathBuf, scope: api::Scope, transcript: Option<PathBuf>, cancel: api::CancellationToken }
    api::TestResult { id: api::TestId, status: api::TestStatus, tag: api::TestTag, property_runs: Option<api::PropertyRuns> }
    api::TestTag { property: Option<String>, requirements: Vec<String> }
    api::Usage { input_tokens: u64, output_tokens: u64, cost_usd: Option<f64> }
    otp::ChildConfig { name: String, restart: Option<otp::Restart>, shutdown: Option<otp::Shutdown> }
    otp::ChildInfo {
        name: String, actor_id: Option<otp::ractor::ActorId>, state: otp::ChildState, restarts: u32,
        last_exit: Option<otp::ExitReason>, children: Vec<otp::ChildInfo>
    }
    otp::NoSuchChild { name: String }
    otp::SpecError { kind: otp::SpecErrorKind, supervisor: String, message: String }
    otp::SupervisorConfig { strategy: Option<otp::Strategy>, max_restarts: Option<u32>, max_seconds: Option<u64>, children: Vec<otp::ChildConfig> }
}

variants! {
    api::AgentFault { Crashed TimedOut Silent ContextTooLong }
    api::AgentKind { Auto Claude Codex Gemini Opencode Acp Command }
    api::Answer { Proceed Modify Reject Defer }
    api::Dialect { Kiro SpecKit OpenSpec Checklist }
    api::Door { CommandLine Socket Http Library }
    api::ErrorCode {
        InvalidRequest InvalidConfig InvalidSpec InvalidRegistry NotFound Conflict Unauthorized Forbidden MethodNotAllowed
        TooLarge RateLimited Timeout TaskBlocked DecisionNeeded BudgetSpent Stopped AgentUnavailable AgentDenied RedBaseline
        NoSuite PrepareFailed Sandbox DirtyTree ProjectLocked NoService NewerFormat Io Git RestartLimit Internal
    }
    api::EventType {
        ExecutionStarted Notice TaskQueued TaskStarted TaskProgress TaskCompleted TaskFailed TestStarted TestCompleted
        RalphLoopStarted RalphLoopCompleted DecisionNeeded ExecutionCompleted Gap
    }
    api::Evidence { Proven Tested Red Reviewed Unverified Accepted }
    api::FaultKind { Build Runtime Incomplete Timeout ExitCode Prepare MissingRunner }
    api::Level { Warning Error }
    api::LogType {
        ExecutionStarted Notice TaskQueued TaskStarted AgentCalled TestRun Reviewed ChangesUndone TaskCompleted TaskFailed
        TaskBlocked TaskSkipped TaskRetried RalphLoopActivated RalphLoopCompleted Researched SpecUpdated DecisionNeeded
        DecisionMade ExecutionCompleted
    }
    api::Role { Implement WriteTests WriteSpec Analyze Review }
    api::RunState { Idle Running Paused Waiting Blocked Completed }
    api::Runner { Vitest Jest Node Pytest Cargo Nextest Go Command }
    api::Severity { Low Medium High Critical }
    api::SuiteOutcome { Passed Failed NoTests }
    api::TaskKind { Code Test Red Verify Checkpoint Manual }
    api::TaskStatus { NotStarted Queued InProgress Completed }
    api::Trigger {
        TaskClarification Checkpoint ManualTask SpecAddition SpecRewrite FilesDeleted SecurityPath ArchitecturePath
        DeploymentPath BehaviourChanged TestsRemoved ReferenceLost
    }
    otp::CallError { Gone Unanswered }
    otp::ChildState { Running Restarting Stopped }
    otp::Restart { Permanent Transient Temporary }
    otp::Shutdown { BrutalKill Infinity }
    otp::SpecErrorKind { NoStartFunction Strategy Restart Shutdown DuplicateChild Limits Template }
    otp::Strategy { OneForOne OneForAll RestForOne SimpleOneForOne }
}

implement! {
    [Debug + Clone + PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + Sync + UnwindSafe + RefUnwindSafe]
    ActorInfo ActorTree AgentKind Answer ChecklistItem Criterion Decision Diagnostic Dialect Door Error ErrorCode Event
    EventType Evidence Level LogEntry LogQuery LogType OpenTask Progress Property Report Requirement RequirementReport
    RunOptions RunState Runner Severity Spec Status Task TaskId TaskKind TaskReport TaskStatus TestFailure TestTag Trigger Usage
}
implement!([Debug + Clone + Eq + Serialize + DeserializeOwned] FaultKind SuiteFault SuiteRun TestId TestResult TestStatus);
implement!([Debug + Clone + Send + Sync] Activity AgentCall AgentOutcome AgentReply Orchestrator Scope TestRequest);
implement!([Debug + Send + Sync] Builder Subscription);
implement!([Default] Activity LogQuery RunOptions Spec Status TestFailure TestTag Usage);
implement!([Display] AgentFault Evidence RunState Severity TaskId TestId);
implement!([Ord + Hash] TaskId TestId);
implement!([std::error::Error + Eq] Error);

fn values(error: api::Error, status: &api::Status, spec: &api::Spec) {
    let mut usage = api::Usage::new(1, 2, Some(0.5));
    usage += status.usage;
    let _: (u64, u8, u8, f64) =
        (usage.tokens(), status.exit_code(), error.code.exit_code(), status.progress.percent());
    let _: Option<&str> = spec.task(&"1".into()).map(|task| task.id.as_str());
    let _: bool = api::TaskStatus::Queued.can_move_to(api::TaskStatus::InProgress);
    let _: [&str; 3] =
        [api::Role::Review.as_str(), api::Runner::Go.name(), otp::SpecErrorKind::Limits.code()];
    let _ = [
        api::AgentOutcome::Denied(String::new(), error),
        api::AgentOutcome::Failed(api::AgentFault::Silent, String::new()),
        api::AgentOutcome::Limited(Some(Timestamp::UNIX_EPOCH), String::new()),
        api::AgentOutcome::Unavailable(api::Error::new(api::ErrorCode::Io, "cause", "next step")),
        api::AgentOutcome::Cancelled,
    ];
    let _ = [api::PropertyRuns::Counted(1), api::PropertyRuns::Exhausted(1)];
    let _ = [api::TestStatus::Failed(api::TestFailure::new("", "")), api::TestStatus::Skipped];
    let _ = api::SuiteFault::new(api::FaultKind::Build, None, "");
    let _ = [api::Scope::All, api::Scope::Files(Vec::new()), api::Scope::Related(Vec::new())]
        .map(|scope| api::TestRequest::new("/", scope, api::CancellationToken::new()));
    api::AgentCall::new(api::Role::Review, "prompt", "/").activity = api::Activity::new(|_| ());
}

fn is_send<T: Send>(future: T) -> T {
    future
}

async fn steer(builder: api::Builder, mailbox: ActorRef<api::Event>) -> api::Result<()> {
    let it = is_send(builder.config_file("other.toml").guardian("specorch").start()).await?;
    let _: [api::Spec; 2] = [it.load_spec("a").await?, it.draft_spec("a", "b").await?];
    let _: [api::Status; 10] = [
        it.status().await?,
        it.status_of("a").await?,
        it.pause().await?,
        it.resume().await?,
        it.stop().await?,
        it.decide("id", api::Answer::Modify, Some("note")).await?,
        it.retry("1", None).await?,
        it.skip("1").await?,
        it.accept("1").await?,
        it.set_task_status("a", "1", api::TaskStatus::Queued).await?,
    ];
    let _: Vec<api::LogEntry> = it.logs(api::LogQuery::default()).await?;
    let _: Option<Vec<Arc<api::Event>>> = it.subscribe().await?.next().await;
    let _: api::ActorTree = it.tree();
    it.forward_events(mailbox).await?;
    it.kill("parser")?;
    is_send(it.closed()).await
}

struct Idle;

impl Actor for Idle {
    type Msg = RpcReplyPort<()>;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Self::Msg>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }
}

async fn supervise(port: RpcReplyPort<()>) -> Result<otp::Exit, Box<dyn std::error::Error>> {
    let (handle, pool) = (otp::Handle::new(), otp::Pool::new(|| Idle));
    let _: otp::Pool<Idle> = otp::Pool::temporary(|| Idle);
    let workers: otp::SupervisorBuilder = otp::Supervisor::builder("workers")
        .strategy(otp::Strategy::SimpleOneForOne)
        .child(otp::ChildSpec::template("idle", &pool));
    let child = otp::ChildSpec::new("idle", &handle, || (Idle, ()))
        .restart(otp::Restart::Transient)
        .shutdown(otp::Shutdown::Timeout(Duration::ZERO));
    let mut config = otp::SupervisorConfig::default();
    config.children.push(otp::ChildConfig::new("idle"));
    let root = otp::Supervisor::builder("root").limits(1, 1).child(child);
    let built: Result<_, Vec<otp::SpecError>> =
        root.child(otp::ChildSpec::supervisor(workers)).configure(&config).build();
    let tree: otp::Tree = built.unwrap().start().await?;

    let _: Result<otp::Handle<_>, otp::StartError> = pool.start_child(()).await;
    let _: Result<(), otp::CallError> = handle.call(|port| port, Duration::ZERO).await;
    let _: Result<(), otp::SendError> = handle.send(port);
    let _: (Option<ActorRef<_>>, Vec<otp::ChildInfo>) = (handle.current(), tree.children());
    let _: bool = tree.terminate("idle").await?.is_abnormal();
    tree.kill("workers")?;
    tree.shutdown().await;
    Ok(tree.wait().await)
}

struct Host;

#[api::async_trait]
impl api::Agent for Host {
    fn name(&self) -> &str {
        "host"
    }

    fn reports_cost(&self) -> bool {
        true
    }

    async fn call(&self, call: api::AgentCall) -> api::AgentReply {
        call.activity.report("writing");
        assert!(!call.role.is_read_only());
        std::fs::write(call.root.join("done"), "").unwrap();
        api::AgentReply::new(api::AgentOutcome::Finished(String::new()), api::Usage::default())
    }
}

#[api::async_trait]
impl api::TestRunner for Host {
    async fn run(&self, request: api::TestRequest) -> api::Result<Vec<api::SuiteRun>> {
        let mut run = api::SuiteRun::new("host", api::Runner::Command);
        if request.dir.join("done").exists() {
            let id = api::TestId::new("host", None, "is done");
            run.tests.push(api::TestResult::new(id, api::TestStatus::Passed));
            assert_eq!(run.outcome(), api::SuiteOutcome::Passed);
        }
        Ok(vec![run])
    }

    fn commands(&self) -> Vec<String> {
        Vec::new()
    }

    fn end_services(&self) {}
}

#[tokio::test]
async fn a_program_written_for_version_1_still_runs_a_spec() {
    let mut project = Project::empty();
    project.write(TASKS, "- [ ] 1. Build a\n");
    project.configure("gate.review = 'off'\nsandbox.mode = 'off'");
    let builder = api::Orchestrator::builder(project.root()).agent(Host).test_runner(Host);
    let orchestrator = builder.start().await.unwrap();
    let mut events = orchestrator.subscribe().await.unwrap();
    orchestrator.run(api::RunOptions::for_spec("demo")).await.unwrap();
    assert_eq!(orchestrator.wait().await.unwrap().state, api::RunState::Completed);
    assert_eq!(orchestrator.report(None).await.unwrap().tasks[0].tests, ["is done"]);
    orchestrator.shutdown().await.unwrap();

    let mut evidence = Vec::new();
    while let Some(event) = events.next_event().await {
        if event.kind == api::EventType::TaskCompleted {
            evidence.push(event.data["evidence"].clone());
        }
    }
    assert_eq!(evidence, ["tested"]);
}
