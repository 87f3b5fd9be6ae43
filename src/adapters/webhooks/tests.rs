use proptest::prelude::*;
use tokio_util::sync::CancellationToken;

use super::client::BACKOFF;
use super::mock::{Mock, MockResponse, reply};
use super::outbox::{MAX_ROUNDS, MAX_WAITING};
use super::*;
use crate::adapters::records::tests::project;
use crate::adapters::state_dir::StateDir;
use crate::domain::error::Result;
use crate::domain::error::{Error, ErrorCode};
use crate::domain::healing::ErrorType;
use crate::domain::secrets::Redactor;
use crate::domain::settings::WebhookSettings;
use crate::domain::testing::seeded;
use serde_json::json;
use std::time::Duration;

const GOOD: &str = r#"{"findings": "Use v2.", "sources": ["the changelog"], "confidence": 0.8}"#;

fn settings(url: &str) -> WebhookSettings {
    WebhookSettings {
        callback: Some(url.into()),
        research: Some(url.into()),
        headers: [("Authorization".into(), "HOOK".into())].into(),
        ..WebhookSettings::default()
    }
}

/// The callback and research webhooks at `url`, with no pause between retries.
pub fn webhooks(url: &str) -> Webhooks {
    let redactor = Redactor::new([], ["hunter2hunter2".to_owned()]);
    let webhooks = Webhooks::with_environment(&settings(url), redactor, |_| {
        Some("Bearer header-value".into())
    });
    Webhooks { backoff: BACKOFF.with_min_delay(Duration::ZERO), ..webhooks }
}

pub fn callback(id: &str) -> Delivery {
    Delivery { id: id.into(), target: Recipient::Callback, body: json!({ "spec": id }) }
}

fn request() -> ResearchRequest {
    ResearchRequest {
        spec: "cart".into(),
        task_id: "2".into(),
        task: "Add totals".into(),
        error_type: ErrorType::RuntimeError,
        error: "bad login hunter2hunter2".into(),
        stack: "at a.js".into(),
        failed_test: None,
        spec_references: vec!["1.2".into()],
        attempt: 4,
    }
}

async fn research(reply: MockResponse) -> Result<Research> {
    let mut mock = Mock::start([reply]).await;
    let research = webhooks(&mock.url).research(&request(), &CancellationToken::new()).await;
    let [asked] = &mock.requests()[..] else { panic!("not asked exactly once") };
    assert_eq!(asked.body["error"], "bad login [redacted]");
    assert_eq!(asked.headers["authorization"], "Bearer header-value");
    research
}

#[tokio::test]
async fn research_takes_an_object_or_an_array_of_one() {
    let expected = Research {
        findings: "Use v2.".into(),
        sources: vec!["the changelog".into()],
        confidence: 0.8,
    };
    assert_eq!(research(reply(200, GOOD)).await.unwrap(), expected);
    assert_eq!(research(reply(200, &format!("[{GOOD}]"))).await.unwrap(), expected);

    let echo = GOOD.replace("v2", r"\u001b[31mheader-value");
    assert_eq!(research(reply(200, &echo)).await.unwrap().findings, "Use [redacted].");
}

#[tokio::test]
async fn research_rejects_any_other_reply() {
    let cases = [
        (reply(200, r#"{"message":"Workflow was started"}"#), "missing field `findings`"),
        (reply(200, ""), "an empty body"),
        (reply(200, "n8n is starting up. Please wait"), "starting up"),
        (reply(200, "<!DOCTYPE html>"), "not JSON"),
        (reply(200, r#"{"headers":{"authorization":"Bearer header-value"}}"#), "[redacted]"),
        (reply(200, &format!("[{GOOD},{GOOD}]")), "not one object"),
        (reply(200, r#"["text", [], 1]"#), "not one object"),
        (reply(200, &GOOD.replace("0.8", "80")), "between 0 and 1"),
        (reply(200, &GOOD.replace("Use v2.", " ")), "is empty"),
        (reply(307, GOOD), "redirects are not followed"),
        (reply(403, "Authorization data is wrong!"), "403 Forbidden: Authorization data"),
        (
            reply(404, r#"{"code":404,"message":"The webhook is not registered."}"#),
            "not registered",
        ),
        (reply(500, GOOD), "500"),
        (MockResponse::Flood, "more than 1 MiB"),
    ];
    for (reply, expected) in cases {
        let Error { message, .. } = research(reply).await.unwrap_err();
        assert!(message.contains(expected) && !message.contains("header-value"), "{message}");
    }
}

#[tokio::test]
async fn research_ends_at_its_deadline_or_when_cancelled() {
    let mut mock = Mock::start([MockResponse::Silence]).await;
    let (slow, request, cancel) = (webhooks(&mock.url), request(), CancellationToken::new());
    let stop = async {
        mock.next_request().await;
        cancel.cancel();
    };
    let (stopped, ()) = tokio::join!(slow.research(&request, &cancel), stop);
    assert_eq!(stopped.unwrap_err().code, ErrorCode::Stopped);

    let fast = Webhooks { research_timeout: Duration::from_millis(20), ..slow };
    let error = fast.research(&request, &CancellationToken::new()).await.unwrap_err();
    assert_eq!(error.code, ErrorCode::Timeout, "{error}");
}

#[tokio::test]
async fn a_delivery_is_retried_under_one_id() {
    let script =
        [reply(200, "n8n is starting up. Please wait"), reply(404, "<html>"), reply(200, "")];
    let mut mock = Mock::start(script).await;
    let delivery = callback("買い物\n1");
    webhooks(&mock.url).deliver(&delivery).await.unwrap();
    let requests = mock.requests();
    assert_eq!(requests.len(), 3);
    for request in requests {
        assert_eq!(request.headers["x-specorch-delivery"], delivery.public_id());
        assert_eq!(request.body, json!({"spec": delivery.id, "deliveryId": delivery.public_id()}));
    }
}

#[tokio::test]
async fn loopback_is_never_reached_through_a_proxy() {
    let mut proxy = Mock::start([reply(502, "")]).await;
    let output = tokio::process::Command::new(std::env::current_exe().unwrap())
        .arg("webhooks::tests::a_delivery_is_retried_under_one_id")
        .env_clear()
        .env("http_proxy", &proxy.url)
        .output();
    assert!(String::from_utf8(output.await.unwrap().stdout).unwrap().contains("ok. 1 passed"));
    assert_eq!(proxy.requests().len(), 0);

    let is_loopback = |host| endpoint::is_loopback(&format!("http://{host}/").parse().unwrap());
    assert!(
        ["LOCALHOST", "n8n.localhost.", "127.1.2.3", "[::1]", "[::ffff:127.0.0.1]"]
            .into_iter()
            .all(is_loopback)
    );
    assert!(!["localhost.example", "192.0.2.1"].into_iter().any(is_loopback));
}

#[tokio::test]
async fn errors_name_their_cause_and_never_the_url() {
    let mut mock = Mock::start([reply(200, "")]).await;
    let unset = Webhooks::with_environment(&settings(&mock.url), Redactor::default(), |_| None);
    let error = unset.research(&request(), &CancellationToken::new()).await.unwrap_err();
    assert_eq!(error.message, "cannot send the webhook header Authorization: HOOK is not set");

    for url in [mock.url.replace("http:", "https:"), "no url private-path".into()] {
        let Error { message, .. } = webhooks(&url).deliver(&callback("a")).await.unwrap_err();
        assert!(
            message.starts_with("the callback webhook cannot be")
                && !message.contains("private-path")
        );
    }
    assert_eq!(mock.requests().len(), 0);
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());
}

#[test]
fn a_delivery_gets_one_round_for_each_start_and_is_then_given_up() {
    let (_dir, layout) = project();
    let open = || Outbox::open(StateDir::new(layout.clone())).unwrap();
    open().add(callback("a")).unwrap();
    for _ in 0..MAX_ROUNDS {
        let mut outbox = open();
        let id = outbox.due(Recipient::Callback).unwrap().public_id();
        outbox.end_round(&id, &Err(Error::internal("down"))).unwrap();
        assert_eq!(outbox.due(Recipient::Callback), None);
    }
    assert_eq!(open().due(Recipient::Callback), None);
}

#[test]
fn a_full_outbox_drops_learning_before_callbacks() {
    let (_dir, layout) = project();
    let mut outbox = Outbox::open(StateDir::new(layout)).unwrap();
    outbox.add(callback("first")).unwrap();
    for n in 0..MAX_WAITING {
        outbox.add(Delivery { target: Recipient::Learning, ..callback(&n.to_string()) }).unwrap();
    }
    assert_eq!(outbox.due(Recipient::Callback), Some(&callback("first")));
    assert_eq!(outbox.due(Recipient::Learning).unwrap().id, "1");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p47_the_outbox_gives_each_run_once_and_in_order_across_crashes(
        steps in prop::collection::vec((0..4u8, any::<bool>(), any::<bool>()), 1..7),
    ) {
        let (_dir, layout) = project();
        let open = || Outbox::open(StateDir::new(layout.clone())).unwrap();
        let (mut outbox, mut finished, mut reported) = (open(), Vec::new(), Vec::new());
        let mut send_all = |outbox: &mut Outbox| {
            while let Some(delivery) = outbox.due(Recipient::Callback).cloned() {
                outbox.end_round(&delivery.public_id(), &Ok(())).unwrap();
                reported.push(delivery);
            }
        };
        for (run, sends, crashes) in steps {
            let delivery = callback(&run.to_string());
            outbox.add(delivery.clone()).unwrap();
            if !finished.contains(&delivery) {
                finished.push(delivery);
            }
            if sends {
                send_all(&mut outbox);
            }
            if crashes {
                outbox = open();
            }
        }
        send_all(&mut outbox);
        prop_assert_eq!(reported, finished);
    }
}
