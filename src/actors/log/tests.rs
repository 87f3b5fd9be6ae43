use std::time::Duration;

use super::*;
use crate::actors::reliable::ReliableSender;
use crate::adapters::records::tests::{entry, logged, project};
use crate::domain::healing::HealingOutcome::{Fixed, Pending};
use crate::domain::memory::tests::healing;
use crate::supervision::{ChildSpec, Handle, Supervisor, Tree};

const DEADLINE: Duration = Duration::from_secs(60);

async fn start(layout: &Layout) -> (Handle<LogMessage>, Tree) {
    let handle = Handle::new();
    let arguments = LogArguments::new(layout.clone(), Redactor::default());
    let child = ChildSpec::new("log", &handle, move || (LogActor, arguments.clone()));
    let supervisor = Supervisor::builder("root").limits(1_000, 5).child(child).build().unwrap();
    (handle, supervisor.start().await.unwrap())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn kills_lose_no_entry_and_double_none() {
    let (_dir, layout) = project();
    let (handle, tree) = start(&layout).await;
    let (reliable, task) = ReliableSender::new(handle.clone(), LogMessage::Append);
    tokio::spawn(task);
    for n in 0..1_000 {
        reliable.post(entry(n));
        if n % 20 == 0 {
            // Between two incarnations there is none to kill.
            let _ = tree.kill("log");
        }
        if n % 50 == 0 {
            reliable.flush().await.unwrap();
        }
    }
    reliable.flush().await.unwrap();

    let found = handle.call(|reply| LogMessage::Query(LogQuery::default(), reply), DEADLINE).await;
    assert_eq!(found.unwrap().unwrap(), (0..1_000).map(entry).collect::<Vec<_>>());
    assert!(tree.children()[0].restarts > 0);
}

#[tokio::test]
async fn a_log_that_cannot_be_written_is_an_error_and_not_a_crash() {
    let (dir, layout) = project();
    let (handle, tree) = start(&layout).await;
    let (reliable, task) = ReliableSender::new(handle, LogMessage::Append);
    tokio::spawn(task);
    std::fs::write(dir.path().join(".kiro"), "a file").unwrap();
    reliable.post(entry(0));
    assert!(reliable.flush().await.unwrap_err().message.contains(".kiro"));

    std::fs::remove_file(dir.path().join(".kiro")).unwrap();
    reliable.post(entry(1));
    reliable.flush().await.unwrap();
    assert_eq!(logged(&layout), [entry(1)]);
    assert_eq!(tree.children()[0].restarts, 0);
}

#[tokio::test]
async fn p30_an_activation_written_by_two_processes_has_one_entry() {
    let (dir, layout) = project();
    for outcome in [Pending, Fixed, Fixed] {
        let (handle, tree) = start(&layout).await;
        let write = |reply| {
            LogMessage::Healings(vec![healing("a", outcome)], MemorySettings::default(), reply)
        };
        handle.call(write, DEADLINE).await.unwrap().unwrap();
        tree.shutdown().await;
    }
    let read = |path| std::fs::read_to_string(dir.path().join(path)).unwrap();
    let devlog = read("DEVLOG.md");
    let outcomes: Vec<_> = devlog.lines().filter(|line| line.contains("Outcome")).collect();
    assert_eq!(outcomes, ["- **Outcome:** fixed"]);
    assert!(read(".kiro/memory/telemetry.json").contains("\"ralph_loop_success\": 1,"));
}
