//! GitHub, through `gh`.

use serde::Deserialize;

use super::{Forge, ForgeClient, OpenRequest};
use crate::domain::branch::BranchName;
use crate::domain::error::Result;
use crate::domain::pull_request::PullRequest;

pub struct GitHubClient;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GitHubRequest {
    number: u64,
    url: String,
    #[serde(default)]
    is_draft: bool,
    #[serde(default)]
    is_cross_repository: bool,
    head_repository_owner: Option<GitHubAccount>,
}

#[derive(Deserialize)]
struct GitHubAccount {
    login: String,
}

impl ForgeClient for GitHubClient {
    fn program(&self) -> &'static str {
        "gh"
    }

    fn host_hint(&self) -> &'static str {
        "github"
    }

    fn max_body_bytes(&self) -> usize {
        65_000
    }

    fn find(&self, forge: &Forge<'_>, branch: &BranchName) -> Result<Option<OpenRequest>> {
        let fields = "number,url,isDraft,isCrossRepository,headRepositoryOwner";
        let listed = forge.list(&[
            "gh",
            "pr",
            "list",
            "--head",
            &branch.to_string(),
            "--state",
            "open",
            "--json",
            fields,
        ])?;
        // Someone else's fork may have a branch of this name.
        let is_ours = |it: &GitHubRequest| {
            let login = it.head_repository_owner.as_ref().map(|account| &account.login);
            !it.is_cross_repository
                || login.zip(owner(&forge.url)).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        let open = |GitHubRequest { number, url, is_draft, .. }| OpenRequest {
            number: number.to_string(),
            url,
            title: String::new(),
            is_draft,
        };
        Ok(listed.into_iter().find(is_ours).map(open))
    }

    fn create(&self, forge: &Forge<'_>, request: &PullRequest, body: &str) -> Result<String> {
        // With several remotes the branch may be in a fork, and `gh` chooses the upstream.
        let has_several = forge.git.text(&["remote"])?.lines().count() > 1;
        let head = match owner(&forge.url).filter(|_| has_several) {
            Some(owner) => format!("{owner}:{}", request.branch),
            None => request.branch.to_string(),
        };
        let (title, base) = (request.title(), request.base.as_ref().map(ToString::to_string));
        let mut argv =
            vec!["gh", "pr", "create", "--head", &head, "--title", &title, "--body-file", "-"];
        argv.extend(base.iter().flat_map(|base| ["--base", base]));
        argv.extend(request.is_draft().then_some("--draft"));
        forge.run(&argv, body)
    }

    fn update(
        &self,
        forge: &Forge<'_>,
        open: &OpenRequest,
        is_draft: bool,
        body: &str,
    ) -> Result<()> {
        forge.run(&["gh", "pr", "edit", &open.number, "--body-file", "-"], body)?;
        match (open.is_draft, is_draft) {
            (true, false) => forge.run(&["gh", "pr", "ready", &open.number], "").map(drop),
            (false, true) => {
                forge.run(&["gh", "pr", "ready", &open.number, "--undo"], "").map(drop)
            }
            _ => Ok(()),
        }
    }
}

/// The account in a remote's URL, whether that is HTTPS or SSH.
fn owner(url: &str) -> Option<&str> {
    url.trim_end_matches('/').rsplit(['/', ':']).nth(1).filter(|_| url.contains(':'))
}
