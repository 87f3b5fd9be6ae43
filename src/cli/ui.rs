//! `ui`: opens the dashboard, and sees to it that something serves it.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;
use url::form_urlencoded;

use super::ExitStatusCode;
use super::console::Format;
use super::serve::{self, Attachment};
use super::session::{Session, read_answer};
use crate::control::socket::Client;
use crate::control::{Request, http};
use crate::domain::error::Result;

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
    let address = match http::address(layout)? {
        Some(address) => address,
        None => open_dashboard(session).await?,
    };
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

/// Has the process that holds the project serve the page, or else starts one that does.
async fn open_dashboard(session: &Session) -> Result<SocketAddr> {
    let mut service = match Client::connect(&session.layout).await {
        Some(service) => service,
        None => {
            let service = serve::start_in_background(session, Attachment::Dashboard).await?;
            session.console.remark(&format!(
                "Started a service. It ends {} minutes after the page is closed, unless it is at work; \
                 `specorch shutdown` ends it now.",
                serve::TIME_TO_LINGER.as_secs() / 60
            ));
            service
        }
    };
    read_answer(service.ask(&Request::Ui {}).await?["address"].take())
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
