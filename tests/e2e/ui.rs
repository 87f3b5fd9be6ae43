//! `specorch ui`, and the files of the dashboard that it opens.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use crate::service::{serve, wait_for_state};
use crate::support::*;

const TOKEN_FILE: &str = ".kiro/state/http-token";

fn listening_project() -> Project {
    let mut project = Project::new("- [ ] 1. Build a\n");
    project.configure("http.listen = '127.0.0.1:0'");
    project
}

fn address(project: &Project) -> String {
    let file: serde_json::Value =
        serde_json::from_str(&project.read(".kiro/state/http.json")).unwrap();
    file["address"].as_str().unwrap().to_owned()
}

#[test]
fn the_browser_gets_the_token_in_the_fragment_or_else_the_person_does() {
    let mut project = listening_project();
    let _service = serve(&project);
    let token = project.read(TOKEN_FILE);
    let url = format!("http://{}/#token={}", address(&project), token.trim());

    project.set_variable("BROWSER", r#"sh -c 'echo "$0" > "$OUT/opened"'"#);
    assert_eq!(project.specorch(&["ui", "--print"]).exits(0).stdout.trim(), url);
    assert_eq!(project.specorch(&["ui", "--json"]).exits(0).json()["url"], url);
    assert!(!project.outside("opened").exists());
    let opened = project.specorch(&["ui"]).exits(0).says("Opened");
    assert!(!opened.output().contains(token.trim()));
    assert_eq!(wait_for("the browser", || read_line(&project.outside("opened"))), url);

    for browser in ["false", "no-such-browser"] {
        project.set_variable("BROWSER", browser);
        assert_eq!(project.specorch(&["ui"]).exits(0).says("No browser").stdout.trim(), url);
    }
}

fn read_line(file: &Path) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.strip_suffix('\n')?.to_owned())
}

#[test]
fn a_token_of_the_users_own_is_encoded_and_none_is_made_up() {
    let mut project = listening_project();
    project.set_variable("SPECORCH_TOKEN", "a&b#c+d");
    let _service = serve(&project);
    project.specorch(&["ui", "--print"]).exits(0).says("#token=a%26b%23c%2Bd");
    project.set_variable("SPECORCH_TOKEN", "");
    project.specorch(&["ui", "--print"]).exits(4).says("Set SPECORCH_TOKEN");
    assert!(!project.has(TOKEN_FILE));
}

fn ask(url: &str, path: &str) -> String {
    let (address, token) = url.trim().trim_start_matches("http://").split_once("/#token=").unwrap();
    let mut stream = TcpStream::connect(address).unwrap();
    let head = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nConnection: close");
    write!(stream, "GET {path} HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn with_no_configuration_and_no_service_it_starts_one_and_runs_nothing() {
    let project = Project::new("- [ ] 1. Build a\n");
    let url = project.specorch(&["ui", "--print"]).exits(0).says("Started a service").stdout;
    let (status, again) = (ask(&url, "/v1/status"), project.specorch(&["ui", "--print"]));
    project.specorch(&["shutdown"]).exits(0);
    assert!(
        url.starts_with("http://127.0.0.1:") && status.contains(r#""state":"idle""#),
        "{status}"
    );
    assert_eq!((again.output(), project.calls()), (url, Vec::new()));
}

#[test]
fn a_run_without_http_opens_it_when_asked_and_its_task_is_not_blamed() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.agent("hold; do_task");
    let run = project.start(&["run"]);
    project.wait_until_holding();
    let url = project.specorch(&["ui", "--print"]).exits(0).stdout;
    assert!(ask(&url, "/v1/status").contains(r#""state":"running""#));
    project.release();
    assert!(!run.wait().exits(0).output().contains("undone"));
    project.assert_clean();
}

#[test]
fn an_agent_is_not_given_the_token() {
    let project = listening_project();
    let program = env!("CARGO_BIN_EXE_specorch");
    project.agent(&format!("'{program}' ui --json > \"$OUT/answer\"; do_task"));
    let _service = serve(&project);
    project.specorch(&["run", "--detach"]).exits(0);
    wait_for_state(&project, "completed");
    let answer = fs::read_to_string(project.outside("answer")).unwrap();
    assert!(answer.contains("forbidden") && !answer.contains("token="), "{answer}");
}

#[test]
fn every_file_of_the_page_is_served_without_a_token_and_under_the_policy() {
    let project = listening_project();
    let _service = serve(&project);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/control/http/dashboard/page");
    let files: Vec<_> = ignore::Walk::new(&folder)
        .map(|entry| entry.unwrap().into_path())
        .filter(|file| file.extension().is_some_and(|extension| extension != "ts"))
        .collect();
    assert!(files.contains(&folder.join("index.html")));
    for file in files {
        let name = file.strip_prefix(&folder).unwrap().to_str().unwrap();
        let path = if name == "index.html" { "/".to_owned() } else { format!("/assets/{name}") };
        let mut stream = TcpStream::connect(address(&project)).unwrap();
        write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        assert!(head.contains("content-security-policy: default-src 'none'"), "{path}: {head}");
        assert!(!head.contains("unsafe"), "{head}");
        assert_eq!(body, fs::read_to_string(&file).unwrap(), "{path}");
    }
}
