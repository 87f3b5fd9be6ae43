//! `--pr` with the real clients: `tea` against a real Gitea, and `gh` and `glab` against mocks.

mod gitea;
mod github;
mod gitlab;

use serde_json::Value;

use crate::mock_server::MockServer;
use crate::support::*;
use crate::tools::tool;

/// A pull request, as the forge has it.
struct PullRequest {
    body: String,
    is_draft: bool,
}

impl PullRequest {
    fn new(body: &Value, is_draft: bool) -> Self {
        Self { body: body.as_str().unwrap().to_owned(), is_draft }
    }
}

/// It has all three clients, so the right one must be found.
fn project() -> Project {
    let mut project = Project::new("- [ ] 1. Build a, which fixes #1 for @dev\n- [ ] 2. Build b\n");
    project.prepend_path([tool("git/conda/bin")]);
    project
}

/// Gives the project a remote whose pushes go to a folder, and whose requests all go to `server`.
fn add_mock_remote(project: &mut Project, url: &str, server: &MockServer) {
    project.sh(&format!(
        "git init -q --bare $OUT/remote; git remote add origin {url}
         git config remote.origin.pushurl $OUT/remote; git push -qu origin main"
    ));
    for name in ["HTTP_PROXY", "HTTPS_PROXY"] {
        project.set_variable(name, &server.url);
    }
}

/// `listed` gives all of the forge's pull requests.
fn assert_one_request_follows_the_runs(project: &Project, listed: impl Fn() -> Vec<PullRequest>) {
    let run = |options: &[&str], is_draft: bool, tally: &str| {
        project.sh("echo mine >> mine.txt; git add mine.txt; echo more >> mine.txt");
        project.assert_untouched_by(|| {
            let ran = project.specorch(&[&["run", "--worktree", "--pr"], options].concat());
            ran.exits(0).says("Pull request: http");
        });
        let [request] = &listed()[..] else { panic!("there is not exactly one request") };
        assert_eq!(request.is_draft, is_draft);
        assert!(request.body.contains(tally), "{}", request.body);
    };
    run(&["--task", "1"], true, "1 tested; 1 not done");
    run(&[], false, "2 tested.");
    project.write(TASKS, &(project.read(TASKS) + "- [ ] 3. Build c\n- [ ] 4. Build d\n"));
    run(&["--task", "3"], true, "3 tested; 1 not done");
    run(&[], false, "4 tested.");
}
