//! Gitea and Forgejo, through `tea`.

use serde::Deserialize;
use serde_json::Value;

use super::{Forge, ForgeClient, OpenRequest, failed};
use crate::domain::branch::BranchName;
use crate::domain::error::Result;
use crate::domain::pull_request::PullRequest;

/// Gitea knows a draft by its title.
const DRAFT_PREFIX: &str = "WIP:";
const MAX_PAGES: usize = 100;
/// A server may give fewer on a page than were asked for.
const SMALLEST_PAGE: usize = 10;

pub struct GiteaClient;

#[derive(Deserialize)]
struct GiteaRequest {
    index: String,
    head: String,
    url: String,
    title: String,
}

impl ForgeClient for GiteaClient {
    fn program(&self) -> &'static str {
        "tea"
    }

    fn host_hint(&self) -> &'static str {
        "gitea"
    }

    /// The body is one argument, and Linux allows 128 KiB for that.
    fn max_body_bytes(&self) -> usize {
        120_000
    }

    fn find(&self, forge: &Forge<'_>, branch: &BranchName) -> Result<Option<OpenRequest>> {
        let list = [
            "tea",
            "pr",
            "list",
            "--remote",
            &forge.remote,
            "--output",
            "json",
            "--fields",
            "index,head,url,title",
            "--limit",
            "50",
        ];
        for page in 1..=MAX_PAGES {
            let listed: Vec<GiteaRequest> =
                forge.list(&[&list[..], &["--page", &page.to_string()]].concat())?;
            let is_last = listed.len() < SMALLEST_PAGE;
            if let Some(GiteaRequest { index, url, title, .. }) =
                listed.into_iter().find(|it| it.head == branch.to_string())
            {
                return Ok(Some(OpenRequest {
                    number: index,
                    url,
                    is_draft: title.starts_with(DRAFT_PREFIX),
                    title,
                }));
            } else if is_last {
                break;
            }
        }
        Ok(None)
    }

    fn create(&self, forge: &Forge<'_>, request: &PullRequest, body: &str) -> Result<String> {
        let (branch, title) =
            (request.branch.to_string(), titled(&request.title(), request.is_draft()));
        let base = request.base.as_ref().map(ToString::to_string);
        let mut argv = vec!["tea", "pr", "create", "--remote", &forge.remote, "--head", &branch];
        argv.extend(["--title", &title, "--description", body]);
        argv.extend(base.iter().flat_map(|base| ["--base", base]));
        forge.run(&argv, "")
    }

    fn update(
        &self,
        forge: &Forge<'_>,
        open: &OpenRequest,
        is_draft: bool,
        body: &str,
    ) -> Result<()> {
        let title = format!("title={}", titled(&open.title, is_draft));
        let path = format!("repos/{{owner}}/{{repo}}/pulls/{}", open.number);
        let argv = [
            "tea",
            "api",
            "--remote",
            &forge.remote,
            "-X",
            "PATCH",
            "-f",
            &title,
            "-F",
            "body=@-",
            &path,
        ];
        // `tea api` exits with 0 whatever the server answers.
        let answer = forge.run(&argv, body)?;
        match serde_json::from_str::<Value>(&answer).is_ok_and(|it| it.get("number").is_some()) {
            true => Ok(()),
            false => Err(failed(&argv[..2], &format!("did not update the pull request: {answer}"))),
        }
    }
}

fn titled(title: &str, is_draft: bool) -> String {
    let title = title.strip_prefix(DRAFT_PREFIX).unwrap_or(title).trim_start();
    if is_draft { format!("{DRAFT_PREFIX} {title}") } else { title.to_owned() }
}
