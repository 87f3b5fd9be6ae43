//! The library, with a host's own agent and test runner.

use std::fs;

use spec_orchestrator::*;

use crate::support::{Project, TASKS};

const TWO: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n";

/// Writes a file for each task, or panics.
struct Writer {
    panics: bool,
}

#[async_trait]
impl Agent for Writer {
    fn name(&self) -> &str {
        "writer"
    }

    async fn call(&self, call: AgentCall) -> AgentReply {
        assert!(!self.panics, "this panic is part of the test");
        fs::write(call.root.join(format!("{}.done", call.task_id.unwrap())), "yes").unwrap();
        AgentReply::new(AgentOutcome::Finished(String::new()), Usage::new(10, 5, Some(0.25)))
    }
}

/// Has one passing test for each file that the agent has written.
struct Counter;

#[async_trait]
impl TestRunner for Counter {
    async fn run(&self, request: TestRequest) -> Result<Vec<SuiteRun>> {
        let mut run = SuiteRun::new("counter", Runner::Command);
        for task in
            ["1", "2"].into_iter().filter(|task| request.dir.join(format!("{task}.done")).exists())
        {
            run.tests.push(TestResult::new(TestId::new("counter", None, task), TestStatus::Passed));
        }
        Ok(vec![run])
    }
}

/// Says that it is slow, and has one test, which the agent's file breaks.
struct SlowSuite(std::sync::mpsc::Sender<Scope>);

#[async_trait]
impl TestRunner for SlowSuite {
    async fn run(&self, request: TestRequest) -> Result<Vec<SuiteRun>> {
        let status = match request.dir.join("1.done").exists() {
            true => TestStatus::Failed(TestFailure::new("it broke", "")),
            false => TestStatus::Passed,
        };
        let mut run = SuiteRun::new("slow", Runner::Vitest);
        run.tests.push(TestResult::new(
            TestId::new("slow", Some("slow_test.sh".into()), "holds"),
            status,
        ));
        run.duration_ms = 60_000;
        self.0.send(request.scope).unwrap();
        Ok(vec![run])
    }
}

#[tokio::test]
async fn a_slow_suite_fails_fast_on_the_tests_related_to_the_change() {
    let (mut project, (scopes, asked)) = (project(), std::sync::mpsc::channel());
    project.configure("ralph.max_attempts = 0");
    let builder = Orchestrator::builder(project.root()).agent(Writer { panics: false });
    let orchestrator = builder.test_runner(SlowSuite(scopes)).start().await.unwrap();
    orchestrator.run(RunOptions::default()).await.unwrap();
    assert_eq!(orchestrator.wait().await.unwrap().state, RunState::Blocked);
    let asked: Vec<Scope> = asked.try_iter().collect();
    assert_eq!(asked[..2], [Scope::All, Scope::Related(vec!["1.done".into()])]);
    assert!(!asked[2..].contains(&Scope::All), "{asked:?}");
}

fn project() -> Project {
    let mut project = Project::empty();
    project.write(TASKS, TWO);
    project.configure("gate.review = 'off'\nsandbox.mode = 'off'");
    project
}

async fn start(project: &Project, agent: Writer) -> Orchestrator {
    Orchestrator::builder(project.root()).agent(agent).test_runner(Counter).start().await.unwrap()
}

#[tokio::test]
async fn two_orchestrators_share_a_process_without_touching_each_other() {
    let (first, second) = (project(), project());
    let (one, two) = (
        start(&first, Writer { panics: false }).await,
        start(&second, Writer { panics: false }).await,
    );
    let mut events = two.subscribe().await.unwrap();
    one.run(RunOptions::default()).await.unwrap();
    one.kill("task_manager").unwrap();
    let mut only_the_first = RunOptions::for_spec("demo");
    only_the_first.task = Some("1".into());
    two.run(only_the_first).await.unwrap();

    assert_eq!(one.wait().await.unwrap().completed_count, 2);
    assert_eq!(two.wait().await.unwrap().usage, Usage::new(10, 5, Some(0.25)));
    assert!(two.tree().children.iter().all(|actor| actor.restarts == 0));
    assert_eq!(two.report(None).await.unwrap().tasks[0].evidence, Evidence::Tested);
    assert!(!two.logs(LogQuery::default()).await.unwrap().is_empty());
    one.shutdown().await.unwrap();
    two.shutdown().await.unwrap();

    let mut completed = Vec::new();
    while let Some(event) = events.next_event().await {
        completed.extend(event.task_id.clone().filter(|_| event.kind == EventType::TaskCompleted));
    }
    assert_eq!(
        (completed, first.boxes(), second.boxes()),
        (vec!["1".into()], "xx".into(), "x ".into())
    );
    assert_eq!(two.status().await.unwrap_err().code, ErrorCode::NoService);
}

#[tokio::test]
async fn p06_p07_a_status_moves_step_by_step_and_the_file_shows_it() {
    let project = project();
    let orchestrator = start(&project, Writer { panics: false }).await;
    let leap = orchestrator.set_task_status("demo", "1", TaskStatus::Completed).await;
    assert_eq!(leap.unwrap_err().code, ErrorCode::Conflict);
    for (status, boxes) in [
        (TaskStatus::Queued, "~ "),
        (TaskStatus::InProgress, "> "),
        (TaskStatus::Completed, "x "),
        (TaskStatus::NotStarted, "  "),
    ] {
        orchestrator.set_task_status("demo", "1", status).await.unwrap();
        assert_eq!(project.boxes(), boxes);
        assert_eq!(orchestrator.load_spec("demo").await.unwrap().tasks[0].status, status);
    }
}

#[tokio::test]
async fn a_hosts_panic_stops_the_run_and_a_shutdown_frees_the_project() {
    let project = project();
    let broken = start(&project, Writer { panics: true }).await;
    broken.run(RunOptions::default()).await.unwrap();
    assert_eq!(broken.wait().await.unwrap().error.unwrap().code, ErrorCode::Internal);
    assert_eq!(
        Orchestrator::builder(project.root()).start().await.unwrap_err().code,
        ErrorCode::ProjectLocked
    );
    broken.shutdown().await.unwrap();

    let mended = start(&project, Writer { panics: false }).await;
    mended.resume().await.unwrap();
    assert_eq!(mended.wait().await.unwrap().state, RunState::Completed);
}
