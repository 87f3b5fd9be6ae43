//! Tells people of a run: through a command of theirs, on the desktop, or in a chat.

#[cfg(feature = "http")]
mod chat;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::process::{Ending, Launcher, ProcessSpec, ignore_lines};
use super::webhooks::Recipient;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::notification::Notification;
use crate::domain::settings::{NotifySettings, UrlSource};
use crate::domain::text::head_and_tail;

const PROGRAM_DEADLINE: Duration = Duration::from_secs(30);
const MAX_DESKTOP_BYTES: usize = 1_000;
/// The texts are arguments, so nothing in them is read as AppleScript.
const APPLESCRIPT: &str =
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

/// The channels under `[notify]`.
#[derive(Clone, Default)]
pub struct Notifier {
    settings: Arc<NotifySettings>,
    launcher: Launcher,
    project_dir: PathBuf,
}

impl Notifier {
    pub fn new(settings: &NotifySettings, launcher: Launcher, project_dir: PathBuf) -> Self {
        Self { settings: settings.clone().into(), launcher, project_dir }
    }

    pub fn channels(&self) -> impl Iterator<Item = Recipient> {
        Recipient::CHANNELS.into_iter().filter(|channel| self.is_set(*channel))
    }

    pub fn is_set(&self, channel: Recipient) -> bool {
        match channel {
            Recipient::Command => !self.settings.command.is_empty(),
            Recipient::Desktop => self.settings.desktop,
            chat => self.url_source(chat).is_some(),
        }
    }

    /// Fails if a notification could not even be sent off. It sends none.
    pub fn check(&self, channel: Recipient) -> Result<()> {
        match self.program(channel, &Notification::sample("")) {
            Some(program) => {
                self.launcher.locate(&program).map(drop).map_err(|cause| failure(channel, cause))
            }
            None => self.url(channel).map(drop),
        }
    }

    /// `id` is the same for every try at the same notification.
    pub async fn send(
        &self,
        channel: Recipient,
        id: &str,
        notification: &Notification,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let Some(program) = self.program(channel, notification) else {
            let posted = cancel.run_until_cancelled(self.post(channel, id, notification)).await;
            return posted.unwrap_or_else(|| Err(Error::cancelled()));
        };
        let finished = self.launcher.run(program, cancel, &mut ignore_lines).await;
        match finished.map_err(|cause| failure(channel, cause))? {
            finished if finished.ending.is_success() => Ok(()),
            finished if finished.ending == Ending::Cancelled => Err(Error::cancelled()),
            finished => Err(failure(channel, finished.error_summary())),
        }
    }

    #[cfg(not(feature = "http"))]
    async fn post(&self, channel: Recipient, _: &str, _: &Notification) -> Result<()> {
        Err(failure(channel, "this program was built without HTTP"))
    }

    /// The process that delivers it; `None` for a chat.
    fn program(&self, channel: Recipient, notification: &Notification) -> Option<ProcessSpec> {
        let process = |argv: &[&str]| ProcessSpec::new(argv, &self.project_dir, PROGRAM_DEADLINE);
        let (title, body) = notification.title_and_body();
        let body = head_and_tail(body, MAX_DESKTOP_BYTES);
        match channel {
            Recipient::Command => {
                let argv: Vec<_> = self.settings.command.iter().map(String::as_str).collect();
                Some(process(&argv).stdin(format!("{}\n", json!(notification))))
            }
            Recipient::Desktop if cfg!(target_os = "macos") => {
                Some(process(&["osascript", "-e", APPLESCRIPT, "--", title, &body]))
            }
            Recipient::Desktop => {
                // `notify-send` reads backslash escapes in the body, and the desktop reads markup.
                let body = without_markup(&body).replace('\\', "\\\\");
                Some(process(&["notify-send", "--app-name=specorch", "--", title, &body]))
            }
            _ => None,
        }
    }

    fn url_source(&self, channel: Recipient) -> Option<&UrlSource> {
        match channel {
            Recipient::Slack => self.settings.slack.as_ref(),
            Recipient::Discord => self.settings.discord.as_ref(),
            Recipient::Ntfy => self.settings.ntfy.as_ref(),
            _ => None,
        }
    }

    fn url(&self, channel: Recipient) -> Result<String> {
        match self.url_source(channel) {
            Some(UrlSource::Url(url)) => Ok(url.clone()),
            Some(UrlSource::Variable(name)) => {
                let url = self.launcher.variable(name).filter(|url| !url.is_empty());
                let url = url.ok_or_else(|| failure(channel, format!("{name} is not set")))?;
                Ok(url.to_string_lossy().trim().to_owned())
            }
            None => Err(failure(channel, "it has no URL")),
        }
    }
}

/// The channel's key under `[notify]`.
pub fn key_of(channel: Recipient) -> String {
    format!("notify.{}", json!(channel).as_str().unwrap_or_default())
}

fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn failure(channel: Recipient, cause: impl std::fmt::Display) -> Error {
    let message = format!("{} does not work: {cause}", key_of(channel));
    Error::new(ErrorCode::Io, message, "Correct it, and try it with `specorch doctor --notify`.")
}
