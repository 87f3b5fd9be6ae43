use std::fs;

use serde_json::json;

use super::Orchestrator;
use crate::adapters::layout::CheckoutDir;
use crate::domain::options::RunOptions;
use crate::domain::status::RunState;

#[tokio::test]
async fn code_and_specs_are_in_the_checkout_and_state_is_in_the_project() {
    let (project, checkout) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let checkout = CheckoutDir::new(checkout.path().canonicalize().unwrap());
    fs::write(checkout.join("plan.md"), "- [ ] 1. Build a\n").unwrap();
    let builder = Orchestrator::builder(project.path()).checkout(checkout.clone()).settings(json!({
        "agent": {"kind": "command", "command": ["sh", "-c", "echo $SPECORCH_ATTEMPT > a.txt"]},
        "suite": [{"runner": "command", "command": ["sh", "-c", "test -e plan.md && ! grep -s 1 a.txt"]}],
        "gate": {"review": "off"},
        "sandbox": {"mode": "off"},
    }));
    let orchestrator = builder.start().await.unwrap();
    orchestrator.run(RunOptions::for_spec("plan.md")).await.unwrap();
    let status = orchestrator.wait().await.unwrap();
    assert_eq!((status.state, status.error), (RunState::Completed, None));
    orchestrator.shutdown().await.unwrap();

    let names = |folder: &std::path::Path| {
        let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(names(checkout.path()), ".kiro DEVLOG.md a.txt plan.md");
    assert_eq!(names(&checkout.join(".kiro")), "memory");
    assert_eq!(names(project.path()), ".kiro");
    assert_eq!(names(&project.path().join(".kiro")), "logs state");
}
