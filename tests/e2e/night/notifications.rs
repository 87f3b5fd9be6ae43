//! People are told when a run ends or needs them.

use std::io::{BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::{THREE, notifications, record_notifications};
use crate::http::client::read_head;
use crate::support::Project;
use crate::support::wait_for;
use crate::support::write_script;

const ONE: &str = "- [ ] 1. Build a\n";

/// Stands in for a chat service.
struct Chat(TcpListener);

impl Chat {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn url(&self) -> String {
        format!("http://{}/secret-path", self.0.local_addr().unwrap())
    }

    fn take(&self, status: u16) -> String {
        let (stream, _) = wait_for("a post", || self.0.accept().ok());
        stream.set_nonblocking(false).unwrap();
        let (mut request, mut body) = (BufReader::new(&stream), String::new());
        let (_, headers) = read_head(&mut request);
        request.take(headers["content-length"].parse().unwrap()).read_to_string(&mut body).unwrap();
        write!(&stream, "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
            .unwrap();
        body
    }
}

#[test]
fn each_kind_of_end_has_its_event_and_its_next_step() {
    let mut project =
        Project::new("- [ ] 1. Build a\n- [ ] 2. Checkpoint - Ensure all tests pass\n");
    record_notifications(&mut project);
    project.agent("botch_task");
    project.specorch(&["run"]).exits(1);
    project.specorch(&["retry", "1"]).exits(0);
    project.add_hook("commit-msg", "exit 1");
    project.specorch(&["run"]).exits(4);
    project.add_hook("commit-msg", "true");
    project.agent("do_task");
    project.specorch(&["run"]).exits(3);
    project.specorch(&["run", "--unattended"]).exits(0);
    let expected = [
        ("blocked", json!("1"), "specorch retry 1"),
        ("halted", json!("1"), "Set git.message"),
        ("waiting", json!("2"), "specorch decide"),
        ("completed", Value::Null, "demo is done"),
    ];
    let sent = notifications(&project);
    assert_eq!(sent.len(), expected.len(), "{sent:?}");
    for (sent, (event, task, next)) in sent.iter().zip(expected) {
        assert_eq!(
            (&sent["event"], &sent["spec"], &sent["taskId"]),
            (&json!(event), &json!("demo"), &task)
        );
        assert!(sent["message"].as_str().unwrap().contains(next), "{sent}");
    }
}

#[test]
fn chats_get_an_agents_words_as_text_and_are_tried_again() {
    let (mut project, [slack, discord, ntfy]) = (Project::new(ONE), [(); 3].map(|()| Chat::new()));
    project.set_variable("TEAM_CHAT", slack.url());
    project.configure(&format!(
        "notify = {{ slack = 'TEAM_CHAT', discord = '{}', ntfy = '{}' }}",
        discord.url(),
        ntfy.url()
    ));
    project.agent(r#"echo "{\"outcome\": \"needs_person\", \"reason\": \"<!channel> @everyone $TEAM_CHAT\"}""#);
    project.specorch(&["run", "--detach"]).exits(0);
    assert_eq!(ntfy.take(503), ntfy.take(200));
    let [slack, discord] =
        [slack, discord].map(|it| serde_json::from_str::<Value>(&it.take(200)).unwrap());
    project.specorch(&["shutdown"]).exits(0);
    let text = slack["text"].as_str().unwrap();
    assert!(text.contains("&lt;!channel&gt;") && !text.contains("secret-path"), "{text}");
    assert!(discord["content"].as_str().unwrap().contains("specorch accept 1"));
    assert_eq!(discord["allowed_mentions"], json!({"parse": []}));
}

#[test]
fn a_command_that_hangs_holds_up_no_run_and_is_tried_again_at_the_next_start() {
    let mut project = Project::new(THREE);
    let command = r#"[ -e "$OUT/go" ] || sleep 600; cat >> "$OUT/notifications""#;
    project.configure(&format!("notify.command = ['sh', '-c', '{command}']"));
    project.specorch(&["run", "--until", "1"]).exits(0);
    assert_eq!(notifications(&project).len(), 0);
    project.release();
    project.specorch(&["run"]).exits(0);
    assert_eq!(notifications(&project).len(), 2);
}

#[test]
fn doctor_sends_a_sample_and_names_the_channel_that_fails() {
    let mut project = Project::new(ONE);
    project.specorch(&["doctor", "--notify"]).exits(2).says("[notify]");
    for program in ["notify-send", "osascript"] {
        write_script(&project.outside("bin").join(program), r#"echo "$@" > "$OUT/desktop""#);
    }
    project.prepend_path([project.outside("bin")]);
    record_notifications(&mut project);
    project.configure("notify.desktop = true");
    project.specorch(&["doctor"]).exits(0).says("notify.command is set");
    project.specorch(&["doctor", "--notify"]).exits(0).says("notify.desktop has sent a sample");
    assert!(project.sh("cat \"$OUT/desktop\"").contains("-- This is a test from specorch"));
    assert_eq!(notifications(&project).len(), 1);
    project.configure("notify.slack = 'TEAM_CHAT'");
    project
        .specorch(&["doctor", "--notify"])
        .exits(4)
        .says("notify.slack does not work: TEAM_CHAT is not set");
    project.specorch(&["run"]).exits(0).says("Warning: notify.slack does not work");
}
