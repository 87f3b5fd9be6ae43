//! Headless Chromium, driven through WebDriver and as a person would.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;
use crate::tools::tool;

const REPLY_DEADLINE: Duration = Duration::from_secs(180);
const MAX_TABS: usize = 100;
const TAB: char = '\u{E004}';
const SHIFT: char = '\u{E008}';
pub const ENTER: &str = "\u{E007}";

/// Tells where the control whose text begins with `arguments[0]` lies, seen from the focus.
const LOCATE: &str = "
    const controls = document.querySelectorAll('button, summary, textarea, input, a');
    const name = (it) => (it.labels?.[0] ?? it).textContent;
    const target = [...controls].find((it) => name(it).startsWith(arguments[0]));
    if (!target || document.querySelector('[aria-busy]')) return null;
    const place = document.activeElement.compareDocumentPosition(target);
    return place === 0 ? 'here' : place & Node.DOCUMENT_POSITION_FOLLOWING ? 'after' : 'before';";

/// The timer is for a change that came just before.
const NEXT_CHANGE: &str = "new Promise((done) => {
    const anything = {subtree: true, childList: true, characterData: true};
    new MutationObserver((_, observer) => done(observer.disconnect())).observe(document, anything);
    setTimeout(done, 500);
})";

pub struct Browser {
    port: u16,
    session: String,
    _driver: Running,
    _home: TempDir,
}

impl Browser {
    pub fn open(url: &str) -> Self {
        let (programs, home) = (tool("dashboard/bin"), TempDir::new().unwrap());
        let mut command = Command::new(programs.join("chromedriver"));
        command.arg("--port=0").env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", home.path()).env("TMPDIR", home.path());
        let driver = Running::start(command);
        let port = wait_for("chromedriver's port", || {
            driver.output().split_once("successfully on port ")?.1.split_once('.')?.0.parse().ok()
        });

        let mut args = vec![
            "--headless",
            "--window-size=1280,900",
            "--force-prefers-reduced-motion",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        // Chromium does not start as root with its sandbox on.
        args.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {"binary": programs.join("chromium"), "args": args},
            "goog:loggingPrefs": {"browser": "WARNING"},
        }}});
        let started = exchange(port, "POST /session", &wanted).unwrap();
        let id = started["sessionId"].as_str().unwrap_or_else(|| panic!("{started}"));
        let browser =
            Self { port, session: format!("/session/{id}"), _driver: driver, _home: home };
        browser.go_to(url);
        browser
    }

    pub fn go_to(&self, url: &str) {
        self.command("url", json!({"url": url}));
    }

    pub fn reload(&self) {
        self.command("refresh", json!({}));
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of all the elements that `selector` finds.
    pub fn text(&self, selector: &str) -> String {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let text = self.evaluate(&format!("{all}.map((it) => it.textContent).join('\\n')"));
        text.as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn wait_until_it_shows(&self, selector: &str, text: &str) {
        wait_until(&format!("{text:?} in {selector}"), || {
            let is_shown = self.text(selector).contains(text);
            if !is_shown {
                self.wait_for_a_change();
            }
            is_shown
        });
    }

    /// Keeps a probe from taking the processor that the page needs.
    fn wait_for_a_change(&self) {
        self.evaluate(NEXT_CHANGE);
    }

    /// Moves the focus to a control with Tab or Shift-Tab, once it is there.
    #[track_caller]
    pub fn tab_to(&self, name: &str) {
        let locate = json!({"script": LOCATE, "args": [name]});
        for _ in 0..MAX_TABS {
            let place = wait_for(name, || {
                self.evaluate("new Promise(requestAnimationFrame)");
                self.command("execute/sync", locate.clone()).as_str().map(str::to_owned)
            });
            match place.as_str() {
                "here" => return,
                "after" => self.strike(&[&[TAB]]),
                _ => self.strike(&[&[SHIFT, TAB]]),
            }
        }
        panic!("the keyboard does not reach {name:?}");
    }

    #[track_caller]
    pub fn press(&self, name: &str) {
        self.tab_to(name);
        self.type_text(ENTER);
    }

    /// Clicks on a control with the mouse, and then again on that spot after each pause in ms.
    #[track_caller]
    pub fn click(&self, name: &str, pauses: &[u64]) {
        self.tab_to(name);
        let focus = self.evaluate("document.activeElement");
        let click = [
            json!({"type": "pointerDown", "button": 0}),
            json!({"type": "pointerUp", "button": 0}),
        ];
        let mut actions = vec![json!({"type": "pointerMove", "origin": focus, "x": 0, "y": 0})];
        actions.extend(click.clone());
        for pause in pauses {
            actions.push(json!({"type": "pause", "duration": pause}));
            actions.extend(click.clone());
        }
        self.command(
            "actions",
            json!({"actions": [{"type": "pointer", "id": "1", "actions": actions}]}),
        );
    }

    pub fn type_text(&self, text: &str) {
        let keys: Vec<char> = text.chars().collect();
        self.strike(&keys.chunks(1).collect::<Vec<_>>());
    }

    /// The keys of a chord go down together.
    fn strike(&self, chords: &[&[char]]) {
        let mut actions = Vec::new();
        for chord in chords {
            for motion in ["keyDown", "keyUp"] {
                actions.extend(chord.iter().map(|key| json!({"type": motion, "value": key})));
            }
        }
        self.command(
            "actions",
            json!({"actions": [{"type": "key", "id": "0", "actions": actions}]}),
        );
    }

    /// Gives a command of the DevTools protocol.
    pub fn devtools(&self, command: &str, params: Value) {
        self.command("goog/cdp/execute", json!({"cmd": command, "params": params}));
    }

    /// The console's warnings and errors since the last call. A policy violation is one.
    pub fn complaints(&self) -> Vec<String> {
        let entries = self.command("se/log", json!({"type": "browser"}));
        entries.as_array().unwrap().iter().map(|entry| entry["message"].to_string()).collect()
    }

    fn command(&self, name: &str, body: Value) -> Value {
        let value = exchange(self.port, &format!("POST {}/{name}", self.session), &body).unwrap();
        assert!(value.get("error").is_none(), "{name}: {value}");
        value
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let script = json!({"script": "return document.body.innerText", "args": []});
            let shown =
                exchange(self.port, &format!("POST {}/execute/sync", self.session), &script);
            eprintln!("the page showed: {shown:?}");
        }
        let _ = exchange(self.port, &format!("DELETE {}", self.session), &json!({}));
    }
}

fn exchange(port: u16, request: &str, body: &Value) -> io::Result<Value> {
    let (mut stream, body) = (TcpStream::connect(("127.0.0.1", port))?, body.to_string());
    stream.set_read_timeout(Some(REPLY_DEADLINE))?;
    let head = format!("{request} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    let (mut reply, mut length) = (BufReader::new(stream), 0);
    for line in reply.by_ref().lines() {
        match line?.to_lowercase().split_once(':') {
            Some(("content-length", value)) => length = value.trim().parse().unwrap_or(0),
            None if length > 0 => break,
            _ => {}
        }
    }
    Ok(serde_json::from_reader::<_, Value>(reply.take(length))?["value"].take())
}
