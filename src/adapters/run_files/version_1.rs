//! Migrates a state file of format version 1.
//!
//! That version had one `job`, a list of `chores`, and a queue in a file of its own. Its verdicts
//! named no tree, so they become candidates of a tree that does not exist: the tests run again,
//! unless the commit was made already.

use serde_json::{Map, Value, json};

pub const QUEUE_FILE: &str = "queue.json";

/// Leaves what it does not recognize for the parser to refuse.
pub fn migrate(state: &mut Value) {
    let old = state.clone();
    let Some(state) = state.as_object_mut() else { return };
    let mut jobs: Vec<Value> =
        old["job"].as_object().map(|job| migrate_job(job, &old)).into_iter().collect();
    for chore in old["chores"].as_array().into_iter().flatten() {
        match chore.get("close") {
            Some(parents) => drop(state.insert("closing".into(), parents.clone())),
            None => jobs.push(accept_only_job(&chore["accept"], &old)),
        }
    }
    if old["hasBegun"] == false && old["job"].is_null() && old["motion"]["halting"] == "paused" {
        state.insert("motion".into(), json!({"halting": "not_started"}));
    }
    state.insert("jobs".into(), jobs.into());
    state.insert("queue".into(), json!({}));
}

fn migrate_job(job: &Map<String, Value>, run: &Value) -> Value {
    let mut job = Value::Object(job.clone());
    let task = job["task"].as_str().unwrap_or_default().to_owned();
    job["corrections"] = run["ralphLoopAttempts"].get(&task).cloned().unwrap_or(json!(0));
    job["manualReason"] = run["reasonsForDeferral"][&task].clone();
    job["addedTasks"] = run["addedTasks"].clone();
    job["wasHalted"] = true.into();

    let stage = job["stage"].as_object().and_then(|stage| stage.iter().next());
    let Some((name, mut fields)) = stage.map(|(name, fields)| (name.clone(), fields.clone()))
    else {
        return job;
    };
    let approval = match name.as_str() {
        "recheck" | "finish" => &fields["approval"],
        "settle_red" => &fields,
        _ => &Value::Null,
    };
    if let Some(concerns) = approval.get("concerns") {
        job["agreed"] = concerns.clone();
    }
    job["stage"] = match name.as_str() {
        "review" | "show" | "recheck" | "settle_red" => json!("gate"),
        "finish" => json!({"ready": candidate(&fields)}),
        "waiting" if fields["pending"]["work"].is_object() => {
            fields["pending"] = json!({"candidate": candidate(&fields["pending"]["work"])});
            json!({"waiting": fields})
        }
        _ => return job,
    };
    job
}

fn candidate(work: &Value) -> Value {
    let unknown = json!({"tree": "0".repeat(40)});
    let changes = work["changes"].as_array().cloned().unwrap_or_default();
    let files: Vec<_> = changes.iter().map(|change| &change["path"]).collect();
    let proof = match &work["acceptedThrough"] {
        Value::Null => json!({"gate": {"approval": work["approval"], "review": work["review"]}}),
        door => json!({"accepted": door}),
    };
    let changeset = json!({
        "base": unknown, "tree": unknown, "head": null, "changes": changes, "files": files,
        "generated": [],
    });
    json!({"changeset": changeset, "proof": proof})
}

fn accept_only_job(chore: &Value, run: &Value) -> Value {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    json!({
        "key": format!("{}-accept-{}", text(&run["runId"]), text(&chore["task"])),
        "task": chore["task"], "title": "", "kind": "code", "half": "whole", "attempt": 1,
        "stage": {"accept": chore["door"]}, "started": run["executionStartTime"], "touched": [],
        "feedback": {"remembered": [], "undone": []}, "report": "", "healings": [],
        "rationales": [], "usage": {"inputTokens": 0, "outputTokens": 0}, "crashes": 0,
        "isResearched": false, "hasReference": false, "agreed": [], "corrections": 0,
        "isAcceptOnly": true,
    })
}

#[cfg(test)]
mod tests {
    use super::super::StateFile;
    use super::*;
    use crate::domain::decision::Door;
    use crate::domain::job::Stage;
    use crate::domain::run::{Halt, Phase, Run};

    /// A state that version 1 saved while it ticked a task, with `change` made to it.
    fn migrated(change: impl FnOnce(&mut Value)) -> Run {
        let saved =
            include_str!("../../../tests/fixtures/v1-ticking/kiro/state/orchestrator-state.json");
        let mut state: Value = serde_json::from_str(saved).unwrap();
        change(&mut state);
        StateFile::try_from(state).unwrap().run.unwrap()
    }

    #[test]
    fn a_verdict_that_was_not_yet_landing_goes_back_to_the_gate() {
        for name in ["review", "show", "recheck", "settle_red"] {
            let run = migrated(|state| {
                let work = state["job"]["stage"]["finish"].take();
                state["job"]["stage"] = json!({name: work});
            });
            assert_eq!(run.jobs[0].stage, Stage::Gate, "{name}");
        }
    }

    #[test]
    fn accepted_work_stays_accepted() {
        let run = migrated(|state| {
            state["job"]["stage"]["finish"]["acceptedThrough"] = "http".into();
            state["job"]["stage"]["finish"]["changes"] = Value::Null;
        });
        assert_eq!(run.jobs[0].candidate().unwrap().accepted_through(), Some(Door::Http));
    }

    #[test]
    fn chores_become_jobs_and_parents_to_close() {
        let run = migrated(|state| {
            state["chores"] =
                json!([{"accept": {"task": "3", "door": "socket"}}, {"close": ["4"]}]);
            (state["job"], state["hasBegun"]) = (Value::Null, false.into());
            state["motion"] = json!({"halting": "paused"});
        });
        assert_eq!(
            (&run.jobs[0].stage, run.jobs[0].is_accept_only),
            (&Stage::Accept(Door::Socket), true)
        );
        assert_eq!((run.closing, run.phase), (vec!["4".into()], Phase::Halting(Halt::NotStarted)));
    }

    #[test]
    fn any_other_json_is_refused_without_a_panic() {
        let jobs = [
            json!({}),
            json!({"stage": {"finish": 1}}),
            json!({"stage": {"waiting": []}}),
            json!(7),
        ];
        let states = jobs.map(|job| json!({"version": 1, "job": job, "chores": [1], "motion": 2}));
        for state in
            states.into_iter().chain([json!([]), json!({"version": 1}), json!({"version": 2})])
        {
            assert!(StateFile::try_from(state).is_err());
        }
    }
}
