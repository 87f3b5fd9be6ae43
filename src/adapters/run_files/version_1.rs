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
        "isResearched": false, "hasReference": false, "agreed": [], "isAcceptOnly": true,
    })
}
