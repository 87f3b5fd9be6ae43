use std::time::Duration;

use super::super::*;
use super::event;
use crate::actors::reliable::ReliableSender;
use crate::adapters::layout::Layout;
use crate::adapters::records::tests::project;
use crate::adapters::webhooks::Recipient;
use crate::adapters::webhooks::mock::{Mock, MockResponse, reply};
use crate::adapters::webhooks::tests::{callback, webhooks};
use crate::domain::event::EventType;
use crate::domain::secrets::Redactor;
use crate::domain::settings::WebhookSettings;
use crate::supervision::{CallError, ChildSpec, Handle, Supervisor, Tree};

const DEADLINE: Duration = Duration::from_secs(60);

struct Service {
    handle: Handle<EventMessage>,
    store: EventStore,
    tree: Tree,
}

impl Service {
    async fn start(layout: &Layout, webhooks: Webhooks) -> Self {
        let (handle, store) = (Handle::new(), EventStore::new(Redactor::default()));
        let workers = Workers::new();
        let pool = workers.child_spec();
        let arguments = EventArguments {
            notifier: Default::default(),
            writes: Default::default(),
            store: store.clone(),
            state: StateDir::new(layout.clone()),
            webhooks,
            workers,
        };
        let child =
            ChildSpec::new("events", &handle, move || (EventBroadcastActor, arguments.clone()));
        let supervisor = Supervisor::builder("root").limits(1_000, 5).child(child).child(pool);
        Self { handle, store, tree: supervisor.build().unwrap().start().await.unwrap() }
    }

    async fn subscribe(&self) -> Subscription {
        let subscribe =
            |reply| EventMessage::Subscribe { after: None, pace: Pace::Immediate, reply };
        self.handle.call(subscribe, DEADLINE).await.unwrap()
    }

    async fn deliver(&self, delivery: Delivery) {
        let deliver = |reply| EventMessage::Deliver(delivery.clone(), reply);
        self.handle.call(deliver, DEADLINE).await.unwrap().unwrap();
    }

    async fn await_deliveries(&self) {
        self.handle.call(EventMessage::AwaitDeliveries, DEADLINE).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn kills_lose_no_event_and_no_subscriber() {
    let (_dir, layout) = project();
    let no_webhooks = Webhooks::new(&WebhookSettings::default(), Redactor::default());
    let service = Service::start(&layout, no_webhooks).await;
    let subscriptions = [service.subscribe().await, service.subscribe().await];
    let (reliable, task) = ReliableSender::new(service.handle.clone(), EventMessage::Publish);
    tokio::spawn(task);
    for n in 0..1_000 {
        reliable.post(event(EventType::TaskStarted, 1, n));
        if n % 20 == 0 {
            // Between two incarnations there is none to kill.
            let _ = service.tree.kill("events");
        }
        if n % 50 == 0 {
            reliable.flush().await.unwrap();
        }
    }
    reliable.flush().await.unwrap();
    assert!(service.tree.children()[0].restarts > 0);
    service.tree.shutdown().await;
    service.store.close();

    for mut subscription in subscriptions {
        for n in 0..1_000 {
            assert_eq!(subscription.next_event().await.unwrap().data, n);
        }
        assert_eq!(subscription.next().await, None);
    }
}

#[tokio::test]
async fn p47_runs_are_reported_once_and_in_order() {
    let (_dir, layout) = project();
    let mut mock = Mock::start([reply(200, "")]).await;
    let service = Service::start(&layout, webhooks(&mock.url)).await;
    service.deliver(Delivery { target: Recipient::Learning, ..callback("not set") }).await;
    assert!(!layout.state_dir().exists());

    for id in ["a", "b", "a", "c"] {
        service.deliver(callback(id)).await;
    }
    service.await_deliveries().await;
    let specs: Vec<_> =
        mock.requests().iter().map(|request| request.body["spec"].clone()).collect();
    assert_eq!(specs, ["a", "b", "c"]);
}

#[tokio::test]
async fn p47_a_delivery_outlasts_a_silent_endpoint_kills_and_a_shutdown() {
    let (_dir, layout) = project();
    let mut mock =
        Mock::start([vec![MockResponse::Silence; 3], vec![reply(200, "")]].concat()).await;
    let service = Service::start(&layout, webhooks(&mock.url)).await;
    service.deliver(callback("a")).await;
    let first = mock.next_request().await;
    for victim in ["events", "workers"] {
        service.tree.kill(victim).unwrap();
        assert_eq!(mock.next_request().await.body, first.body);
    }

    service.subscribe().await;
    let moment =
        service.handle.call(EventMessage::AwaitDeliveries, Duration::from_millis(10)).await;
    assert!(matches!(moment, Err(CallError::Timeout(_))));
    service.tree.shutdown().await;

    Service::start(&layout, webhooks(&mock.url)).await.await_deliveries().await;
    assert!(matches!(&mock.requests()[..], [last] if last.body == first.body));
}

#[tokio::test]
async fn after_three_retries_subscribers_are_told_and_the_next_delivery_goes_ahead() {
    let (_dir, layout) = project();
    let mut mock = Mock::start([vec![reply(500, "down"); 4], vec![reply(200, "")]].concat()).await;
    let service = Service::start(&layout, webhooks(&mock.url)).await;
    let mut subscription = service.subscribe().await;
    service.deliver(callback("a")).await;
    service.deliver(callback("b")).await;
    service.await_deliveries().await;

    let specs: Vec<_> =
        mock.requests().iter().map(|request| request.body["spec"].clone()).collect();
    assert_eq!(specs, ["a", "a", "a", "a", "b"]);
    let notice = subscription.next_event().await.unwrap();
    assert!(notice.message.starts_with("the callback webhook replied 500"), "{notice:?}");
}
