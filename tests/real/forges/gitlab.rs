use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use super::*;

type Requests = Arc<Mutex<Vec<Value>>>;

/// GitLab knows a draft by its title.
fn change(request: &mut Value, fields: Value) -> Json<Value> {
    request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    request["labels"] = json!([]);
    request["draft"] = request["title"].as_str().unwrap().starts_with("Draft:").into();
    Json(request.clone())
}

/// The part of GitLab's REST API that `glab mr` uses.
fn routes(requests: Requests) -> Router {
    let project = async || {
        Json(
            json!({"id": 1, "path_with_namespace": "dev/app", "default_branch": "main", "merge_requests_enabled": true,
"http_url_to_repo": "http://gitlab.invalid/dev/app.git", "namespace": {"full_path": "dev"}, "path": "app"}),
        )
    };
    let list = async |State(all): State<Requests>| Json(json!(*all.lock().unwrap()));
    let create = async |State(all): State<Requests>, Json(fields): Json<Value>| {
        assert_eq!(
            (&fields["source_branch"], &fields["target_branch"]),
            (&BRANCH.into(), &"main".into())
        );
        let mut created =
            json!({"id": 1, "iid": 1, "state": "opened", "web_url": "http://gitlab.invalid/1"});
        let answer = change(&mut created, fields);
        all.lock().unwrap().push(created);
        answer
    };
    let read = async |State(all): State<Requests>| Json(all.lock().unwrap()[0].clone());
    let update = async |State(all): State<Requests>, Json(fields): Json<Value>| {
        change(&mut all.lock().unwrap()[0], fields)
    };
    Router::new()
        .route("/api/v4/projects/{project}", get(project))
        .route("/api/v4/projects/{project}/merge_requests", get(list).post(create))
        .route("/api/v4/projects/{project}/merge_requests/1", get(read).put(update))
        .with_state(requests)
}

#[test]
#[ignore = "second tier: needs glab"]
fn glab_keeps_one_merge_request_up_to_date() {
    let requests = Requests::default();
    let server = MockServer::start(routes(requests.clone()));
    let mut project = project();
    add_mock_remote(&mut project, "http://gitlab.invalid/dev/app.git", &server);
    project.sh("glab config set --host gitlab.invalid api_protocol http
         glab config set --host gitlab.invalid token dummy");
    assert_one_request_follows_the_runs(&project, || {
        let request = |it: &Value| PullRequest::new(&it["description"], it["draft"] == true);
        requests.lock().unwrap().iter().map(request).collect()
    });
}
