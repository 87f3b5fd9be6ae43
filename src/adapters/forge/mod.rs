//! Pushes a run's branch, and opens or updates its pull request through the user's own client.
//!
//! Every call here blocks.

mod gh;
mod glab;
mod tea;

use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::git::{Git, KEY_TRAILER};
use super::process::{Ending, Guard, ProcessSpec};
use crate::domain::branch::BranchName;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::pull_request::PullRequest;
use crate::domain::settings::ForgeChoice;
use crate::domain::text::{one_line, shell_word};

const DEADLINE: Duration = Duration::from_secs(120);
const MAX_OUTPUT_BYTES: usize = 32 << 20;
/// Nobody is there to answer a question, and no client needs to call home for this.
const QUIET: [(&str, &str); 6] = [
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GLAB_CHECK_UPDATE", "false"),
    ("GLAB_SEND_TELEMETRY", "false"),
    ("GLAB_NO_PROMPT", "1"),
    ("NO_COLOR", "1"),
];

/// The command-line client of one kind of forge.
trait ForgeClient {
    fn program(&self) -> &'static str;
    /// Text in a remote's URL that makes this client the first to try.
    fn host_hint(&self) -> &'static str;
    fn max_body_bytes(&self) -> usize;
    fn find(&self, forge: &Forge<'_>, branch: &BranchName) -> Result<Option<OpenRequest>>;
    /// Gives what the client printed.
    fn create(&self, forge: &Forge<'_>, request: &PullRequest, body: &str) -> Result<String>;
    /// Sets the body and the draft state. The title may be a person's by now.
    fn update(
        &self,
        forge: &Forge<'_>,
        open: &OpenRequest,
        is_draft: bool,
        body: &str,
    ) -> Result<()>;
}

/// A pull request that is open on the forge.
struct OpenRequest {
    number: String,
    url: String,
    title: String,
    is_draft: bool,
}

/// The forge of the remote that a branch is pushed to.
pub struct Forge<'a> {
    git: &'a Git,
    remote: String,
    url: String,
    choice: ForgeChoice,
    cancel: &'a CancellationToken,
}

impl<'a> Forge<'a> {
    /// The remote is the one that `branch` has, or else the one of its `base`.
    pub fn new(
        git: &'a Git,
        branch: &BranchName,
        base: Option<&BranchName>,
        choice: ForgeChoice,
        cancel: &'a CancellationToken,
    ) -> Result<Self> {
        let remote = git
            .push_remote(&[branch].into_iter().chain(base).collect::<Vec<_>>())?
            .ok_or_else(|| {
                let hint = "Add one with `git remote add origin URL`, then run again with --pr.";
                Error::new(ErrorCode::Git, "the repository has no remote to push to", hint)
            })?;
        Ok(Self { url: git.remote_url(&remote)?, git, remote, choice, cancel })
    }

    /// Whether `branch` is the one that pull requests go into.
    pub fn is_default_branch(&self, branch: &BranchName) -> Result<bool> {
        let of_remote = format!("refs/remotes/{}", self.remote);
        Ok(match self.git.query(&["symbolic-ref", "--quiet", &format!("{of_remote}/HEAD")])? {
            Some(default) => default == format!("{of_remote}/{branch}"),
            None => ["main", "master"].map(BranchName::from).contains(branch),
        })
    }

    /// How many commits on `branch` are neither on the remote nor a run's.
    pub fn unpushed_commits_of_user(&self, branch: &BranchName) -> Result<usize> {
        let pushed = format!("--remotes={}", self.remote);
        let not_ours = ["--no-merges", "--invert-grep", &format!("--grep=^{KEY_TRAILER}")];
        self.git
            .count_commits(&[&not_ours[..], &[&branch.as_ref_name(), "--not", &pushed]].concat())
    }

    /// Fails if no client is installed.
    pub fn check_client(&self) -> Result<()> {
        self.clients().map(drop)
    }

    /// Gives the pull request's address. Safe to repeat. The remote `synced` has the branch already,
    /// and only the holder of its lease may move it.
    pub fn publish(&self, mut request: PullRequest, synced: Option<&str>) -> Result<String> {
        let (remote, branch) = (shell_word(&self.remote), shell_word(&request.branch.to_string()));
        let by_hand = "open a pull request with the text of `specorch report --markdown`";
        let pushed = match synced.is_some_and(|it| it == self.remote || it == self.url) {
            true => Ok(()),
            false => self.git.push(&self.remote, &request.branch, self.cancel),
        };
        pushed.map_err(|error| {
            let next = match ["(fetch first)", "(non-fast-forward)"].iter().any(|it| error.message.contains(it)) {
                true => {
                    let folder = shell_word(&self.git.root.to_string_lossy());
                    format!("The remote's has others: run `git -C {folder} pull --rebase {remote} {branch}`, then run again")
                }
                false => format!("Run again, or run `git push -u {remote} {branch}` and {by_hand}"),
            };
            let hint = format!("Nothing is lost: the commits are on {branch}. {next}.");
            Error { hint, ..error }
        })?;
        if let Some(base) = &request.base
            && !self.git.remote_has(&self.remote, base)?
        {
            request.base = None;
        }
        self.open_or_update(&request).map_err(|error| {
            let hint = format!("{branch} is pushed. {} Or {by_hand}.", error.hint);
            Error { hint, ..error }
        })
    }

    fn open_or_update(&self, request: &PullRequest) -> Result<String> {
        let mut first_error = None;
        for client in self.clients()? {
            // Only a client that knows the remote can list its pull requests.
            let open = match client.find(self, &request.branch) {
                Ok(open) => open,
                Err(error) if error.code == ErrorCode::Stopped => return Err(error),
                Err(error) => {
                    first_error.get_or_insert(error);
                    continue;
                }
            };
            let body = request.report.markdown(client.max_body_bytes());
            let body = self.git.launcher.redactor().redact(&body);
            if let Some(open) = open {
                return client.update(self, &open, request.is_draft(), &body).map(|()| open.url);
            }
            let printed = client.create(self, request, &body)?;
            let listed = client.find(self, &request.branch).ok().flatten().map(|open| open.url);
            let printed = printed.split_whitespace().rfind(|word| word.starts_with("http"));
            return Ok(listed.unwrap_or_else(|| printed.unwrap_or("opened").to_owned()));
        }
        Err(first_error.unwrap_or_else(|| Error::internal("no client was tried")))
    }

    /// The installed ones, the most likely first.
    fn clients(&self) -> Result<Vec<&'static dyn ForgeClient>> {
        let mut clients: Vec<&dyn ForgeClient> = match self.choice {
            ForgeChoice::Auto => vec![&gh::GitHubClient, &glab::GitLabClient, &tea::GiteaClient],
            ForgeChoice::Gh => vec![&gh::GitHubClient],
            ForgeChoice::Glab => vec![&glab::GitLabClient],
            ForgeChoice::Tea => vec![&tea::GiteaClient],
        };
        let names: Vec<_> = clients.iter().map(|client| client.program()).collect();
        clients
            .retain(|client| self.git.launcher.locate(&self.command(&[client.program()])).is_ok());
        clients.sort_by_key(|client| !self.url.contains(client.host_hint()));
        if clients.is_empty() {
            let message =
                format!("no program to open a pull request is installed: {}", names.join(", "));
            return Err(Error::new(
                ErrorCode::Git,
                message,
                "Install the one for your forge and log in, then run again.",
            ));
        }
        Ok(clients)
    }

    fn command(&self, argv: &[&str]) -> ProcessSpec {
        let spec = ProcessSpec::new(argv, &self.git.root, DEADLINE)
            .unset("GH_FORCE_TTY")
            .unset("CLICOLOR_FORCE");
        QUIET.iter().fold(spec, |spec, (name, value)| spec.env(name, value))
    }

    /// Runs a client with `input` on its stdin, and gives its output.
    fn run(&self, argv: &[&str], input: &str) -> Result<String> {
        let spec = self.command(argv).stdin(input);
        let output = self.git.launcher.output(spec, MAX_OUTPUT_BYTES, Guard::Full, self.cancel);
        match Handle::current().block_on(output) {
            Ok(output) if output.ending == Ending::Cancelled => Err(Error::cancelled()),
            Ok(output) => {
                let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
                let said = if output.stderr.trim().is_empty() { &stdout } else { &output.stderr };
                let problem =
                    format!("{}: {}", output.ending, self.git.launcher.redactor().redact(said));
                if output.ending.is_success() { Ok(stdout) } else { Err(failed(argv, &problem)) }
            }
            Err(cause) => Err(failed(argv, &format!("did not start: {cause}"))),
        }
    }

    /// Runs a client that prints a JSON array, or nothing for an empty one.
    fn list<T: DeserializeOwned>(&self, argv: &[&str]) -> Result<Vec<T>> {
        match self.run(argv, "")?.trim() {
            "" => Ok(Vec::new()),
            json => serde_json::from_str(json)
                .map_err(|cause| failed(argv, &format!("printed no list: {cause}"))),
        }
    }
}

fn failed(argv: &[&str], problem: &str) -> Error {
    let command = argv.iter().take(3).copied().collect::<Vec<_>>().join(" ");
    let hint = "Log the client in, or name another as git.forge, then run again.";
    Error::new(ErrorCode::Git, format!("`{command}` {}", one_line(problem, 800)), hint)
}
