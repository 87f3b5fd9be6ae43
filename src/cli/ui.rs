//! `ui`: opens the dashboard of the service or the run that holds the project.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;
use url::form_urlencoded;

use super::ExitStatusCode;
use super::console::Format;
use super::session::Session;
use crate::adapters::config;
use crate::adapters::lock::ProjectLock;
use crate::control::http;
use crate::domain::error::{Error, ErrorCode, Result};

/// An opener that is still running by then is the browser itself.
const OPENER_DEADLINE: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
pub struct UiArgs {
    /// Print the address, with the token in it, and open no browser
    #[arg(long)]
    print: bool,
}

pub async fn ui(session: &Session, args: UiArgs) -> Result<ExitStatusCode> {
    // The token lets its holder accept tasks and answer decisions.
    session.refuse_if_started_by_run()?;
    let Session { layout, console, .. } = session;
    let Some(address) = http::address(layout)? else { return Err(why_no_door(session)?) };
    let page = format!("http://{}/", reachable(address));
    let fragment = form_urlencoded::Serializer::new(String::new())
        .append_pair("token", &http::existing_token(layout)?)
        .finish();
    let url = format!("{page}#{fragment}");

    if console.format() == Format::Text && !args.print {
        if open_in_browser(&url).await {
            console.out(&format!("Opened {page}"));
            return Ok(0);
        }
        console.remark("No browser could be opened. Open this address, which holds the token:");
    }
    console.result(&json!({"url": url}), || url.clone());
    Ok(0)
}

fn why_no_door(session: &Session) -> Result<Error> {
    let settings = config::load(&session.layout, session.config_file.as_deref())?.settings;
    let (message, hint) = match (settings.http.listen, ProjectLock::is_held(&session.layout)) {
        (None, _) => (
            "the dashboard is off, since `http.listen` is not set",
            "Put `listen = \"127.0.0.1:7878\"` under `[http]` in specorch.toml, then start or \
             restart `specorch serve`.",
        ),
        (Some(_), false) => (
            "nothing is running in this project",
            "Start `specorch serve` or `specorch run`, then run this again.",
        ),
        (Some(_), true) => (
            "the process that holds the project does not listen for HTTP",
            "It started before `http.listen` was set, or the port was taken. Restart it.",
        ),
    };
    Ok(Error::new(ErrorCode::NoService, message, hint))
}

/// A server that listens on every address is reached through loopback.
fn reachable(address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => address,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}

/// `$BROWSER`, or else the desktop's opener, if there is a desktop.
fn opener() -> Option<Vec<String>> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(browser) = variable("BROWSER") {
        shlex::split(&browser)
    } else if cfg!(target_os = "macos") {
        Some(vec!["open".into()])
    } else {
        variable("DISPLAY").or_else(|| variable("WAYLAND_DISPLAY")).map(|_| vec!["xdg-open".into()])
    }
}

async fn open_in_browser(url: &str) -> bool {
    let opener = opener().unwrap_or_default();
    let Some((program, args)) = opener.split_first() else { return false };
    // The browser outlives this command, and a later Ctrl-C in this terminal.
    let started = tokio::process::Command::new(program)
        .args(args)
        .arg(url)
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    let Ok(mut opener) = started else { return false };
    match tokio::time::timeout(OPENER_DEADLINE, opener.wait()).await {
        Ok(ended) => ended.is_ok_and(|status| status.success()),
        Err(_) => true,
    }
}
