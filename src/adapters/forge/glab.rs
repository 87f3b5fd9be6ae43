//! GitLab, through `glab`.

use serde::Deserialize;

use super::{Forge, ForgeClient, OpenRequest};
use crate::domain::branch::BranchName;
use crate::domain::error::Result;
use crate::domain::pull_request::PullRequest;

pub struct GitLabClient;

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    title: String,
    #[serde(default)]
    draft: bool,
}

impl ForgeClient for GitLabClient {
    fn program(&self) -> &'static str {
        "glab"
    }

    fn host_hint(&self) -> &'static str {
        "gitlab"
    }

    /// The body is one argument, and Linux allows 128 KiB for that.
    fn max_body_bytes(&self) -> usize {
        120_000
    }

    fn find(&self, forge: &Forge<'_>, branch: &BranchName) -> Result<Option<OpenRequest>> {
        let listed = forge.list(&[
            "glab",
            "mr",
            "list",
            "--source-branch",
            &branch.to_string(),
            "--output",
            "json",
        ])?;
        let open = |MergeRequest { iid, web_url, title, draft }| OpenRequest {
            number: iid.to_string(),
            url: web_url,
            title,
            is_draft: draft,
        };
        Ok(listed.into_iter().next().map(open))
    }

    fn create(&self, forge: &Forge<'_>, request: &PullRequest, body: &str) -> Result<String> {
        let (branch, title) = (request.branch.to_string(), request.title());
        let base = request.base.as_ref().map(ToString::to_string);
        let mut argv = vec!["glab", "mr", "create", "--yes", "--source-branch", &branch];
        argv.extend(["--title", &title, "--description", body]);
        argv.extend(base.iter().flat_map(|base| ["--target-branch", base]));
        argv.extend(request.is_draft().then_some("--draft"));
        forge.run(&argv, "")
    }

    fn update(
        &self,
        forge: &Forge<'_>,
        open: &OpenRequest,
        is_draft: bool,
        body: &str,
    ) -> Result<()> {
        let mut argv = vec!["glab", "mr", "update", &open.number, "--yes", "--description", body];
        argv.extend((open.is_draft != is_draft).then_some(if is_draft {
            "--draft"
        } else {
            "--ready"
        }));
        forge.run(&argv, "").map(drop)
    }
}
