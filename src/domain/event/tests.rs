use serde_json::json;

use super::*;
use crate::domain::agent::{Role, Usage};
use crate::domain::decision::{Answer, Concern, Decision, Door, Severity, Trigger};
use crate::domain::error::Error;
use crate::domain::evidence::Evidence;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::gate::{Review, ReviewVerdict, TddHalf, TestCounts};
use crate::domain::healing::ErrorType;
use crate::domain::spec::TaskKind;

/// The JSON has no tag, so the order of the variants matters.
#[test]
fn every_kind_of_details_is_read_back_as_itself() {
    use EventDetails::*;
    let (text, attempt, role, usage) = (String::new, 1, Role::Review, Usage::default());
    let (answer, trigger, severity) = (Answer::Proceed, Trigger::Checkpoint, Severity::Low);
    let decision =
        Decision::new(&"k".into(), &"1".into(), &[Concern::new(trigger, severity, "Why")], "");
    let error = || Box::new(Error::cancelled());
    let all = [
        ExecutionStarted {
            run_id: None,
            spec: text(),
            open: 1,
            checkpoints: vec![],
            manual_tasks: vec![],
        },
        ExecutionCompleted(Box::default()),
        TaskStarted { attempt, kind: TaskKind::Code, half: TddHalf::Red, lane: None },
        TaskCompleted { evidence: Evidence::Tested, attempts: 1, commit: None, usage, door: None },
        TaskFailed { attempt, failure: Failure::new(FailureSource::Test, "", "").into() },
        AgentCalled {
            role,
            attempt,
            agent: text(),
            usage,
            duration_ms: 1,
            transcript: "a".into(),
            model: None,
            denied: Vec::new(),
        },
        AgentActivity { role },
        TestCompleted(TestCounts::default()),
        Reviewed(Review {
            verdict: ReviewVerdict::Pass,
            findings: vec![],
            warrant: None,
            covers: vec![],
        }),
        RalphLoopCompleted {
            attempt,
            error_type: ErrorType::TestFailure,
            root_cause: text(),
            correction: text(),
            spec_change: None,
        },
        RalphLoopStarted { attempt },
        Researched { sources: vec![], confidence: 0.5 },
        DecisionNeeded(decision.unwrap().into()),
        DecisionAnswered { id: text(), answer, note: None, door: Door::Http },
        DecisionAutomatic { answer, trigger, severity, risk: 1 },
        SpecCorrected { file: "a".into(), diff: text() },
        DraftFailed { spec: text(), error: error() },
        SpecDrafted { spec: text() },
        WebhookFailed { error: error() },
        AgentLimited { waiting_until: None },
        TaskQueued { lane: None },
        TaskQueued { lane: Some(Default::default()) },
        ParentCompleted {},
        TestStarted {},
        Notice {},
        Gap,
    ];
    for details in all {
        let event = Announcement::new("", details.clone())
            .into_event(Progress::default(), Timestamp::UNIX_EPOCH);
        assert_eq!(serde_json::from_value::<Event>(json!(event)).unwrap().details(), details);
    }
}
