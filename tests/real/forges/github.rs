use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::json;

use super::*;

type Requests = Arc<Mutex<Vec<Value>>>;

/// The part of GitHub's GraphQL API that `gh pr` uses.
async fn graphql(State(requests): State<Requests>, Json(request): Json<Value>) -> Json<Value> {
    let (query, input) = (request["query"].as_str().unwrap(), &request["variables"]["input"]);
    let mut requests = requests.lock().unwrap();
    let mut change = |mutation: &str, field: &str, value: Value| {
        requests[0][field] = value;
        json!({mutation: {}})
    };
    let data = match query
        .split([' ', '(', '{'])
        .find(|word| !["", "\n", "query", "mutation"].contains(&word.trim()))
    {
        Some("PullRequestUpdate") => change("updatePullRequest", "body", input["body"].clone()),
        Some("PullRequestReadyForReview") => {
            change("markPullRequestReadyForReview", "isDraft", false.into())
        }
        Some("ConvertPullRequestToDraft") => {
            change("convertPullRequestToDraft", "isDraft", true.into())
        }
        Some("PullRequestCreate") => {
            assert_eq!(
                (&input["headRefName"], &input["baseRefName"]),
                (&BRANCH.into(), &"main".into())
            );
            let created = json!({
                "id": "PR_1", "number": 1, "url": "http://github.localhost/dev/app/pull/1", "state": "OPEN",
                "headRefName": BRANCH, "body": input["body"], "isDraft": input["draft"],
            });
            requests.push(created.clone());
            json!({"createPullRequest": {"pullRequest": created}})
        }
        _ if query.contains("projectItems") => json!({}),
        _ => json!({"repository": {
            "id": "R_1", "name": "app", "owner": {"login": "dev"}, "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"}, "pullRequest": requests.first(),
            "pullRequests": {"nodes": *requests, "totalCount": requests.len()},
        }}),
    };
    Json(json!({"data": data}))
}

#[test]
#[ignore = "second tier: needs gh"]
fn gh_keeps_one_pull_request_up_to_date() {
    let requests = Requests::default();
    let server = MockServer::start(
        Router::new().route("/graphql", post(graphql)).with_state(requests.clone()),
    );
    let mut project = project();
    // This is the one host that `gh` speaks plain HTTP to.
    add_mock_remote(&mut project, "http://github.localhost/dev/app.git", &server);
    project.set_variable("GH_HOST", "github.localhost");
    project.set_variable("GH_TOKEN", "dummy");
    assert_one_request_follows_the_runs(&project, || {
        let request = |it: &Value| PullRequest::new(&it["body"], it["isDraft"] == true);
        requests.lock().unwrap().iter().map(request).collect()
    });
}
