use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use proptest::prelude::*;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::super::ring::{MAX_EVENTS, is_urgent};
use super::super::{EventStore, Pace, Subscription};
use super::event;
use crate::domain::event::{Event, EventType, EventType::*};
use crate::domain::secrets::Redactor;
use crate::domain::testing::seeded;

const KINDS: [EventType; 7] = [
    TaskProgress,
    TaskProgress,
    TaskStarted,
    TestCompleted,
    TaskFailed,
    DecisionNeeded,
    ExecutionCompleted,
];

fn store() -> EventStore {
    EventStore::new(Redactor::default())
}

fn progress(count: usize) -> Vec<Event> {
    (0..count).map(|n| event(TaskProgress, 1, n)).collect()
}

/// What an unpaced subscription has ready.
fn ready(subscription: &mut Subscription) -> Vec<Arc<Event>> {
    let mut next =
        || tokio::task::unconstrained(subscription.next_event()).now_or_never().flatten();
    std::iter::from_fn(&mut next).collect()
}

#[test]
fn a_slow_subscriber_is_told_of_its_gap_and_can_resume_from_it() {
    let store = store();
    let mut slow = store.subscribe(None, Pace::Immediate);
    store.push(progress(MAX_EVENTS + 10));
    let events = ready(&mut slow);
    assert_eq!((events[0].kind, &events[1].data, events.len()), (Gap, &json!(10), MAX_EVENTS + 1));
    assert_eq!(ready(&mut store.subscribe(Some(events[0].seq), Pace::Immediate)), events[1..]);
}

#[test]
fn an_id_from_another_process_gets_a_gap_at_once() {
    let earlier = store();
    let mut subscription = earlier.subscribe(None, Pace::Immediate);
    earlier.push(progress(1));
    let last = ready(&mut subscription)[0].seq;
    assert!(last < 1 << 53);
    while jiff::Timestamp::now().as_microsecond() <= last as i64 {}

    for id in [0, last, u64::MAX] {
        let later = store();
        let mut resumed = later.subscribe(Some(id), Pace::Immediate);
        assert_eq!(ready(&mut resumed).iter().map(|event| event.kind).collect::<Vec<_>>(), [Gap]);
        later.push(progress(1));
        assert!(matches!(&ready(&mut resumed)[..], [event] if event.seq > last));
    }
}

#[test]
fn large_events_are_bounded_by_their_size() {
    let store = store();
    let mut subscription = store.subscribe(None, Pace::Immediate);
    store.push(vec![Event { data: json!("x".repeat(100_000)), ..event(Notice, 1, 0) }; 40]);
    assert_eq!(ready(&mut subscription).len(), 1 + 20);
}

#[test]
fn events_are_redacted() {
    let store = EventStore::new(Redactor::new([], ["hunter2hunter2".to_owned()]));
    let mut subscription = store.subscribe(None, Pace::Immediate);
    let (message, data) = ("\x1b[1mhunter2hunter2".into(), json!(["hunter2hunter2"]));
    store.push(vec![Event { message, data, ..event(Notice, 1, 0) }]);
    let event = &ready(&mut subscription)[0];
    assert_eq!((event.message.as_str(), &event.data), ("[redacted]", &json!(["[redacted]"])));
}

#[test]
fn p35_subscribers_share_events_and_free_all_when_they_leave() {
    let store = store();
    let mut subscriptions: Vec<_> =
        (0..500).map(|_| store.subscribe(None, Pace::Immediate)).collect();
    store.push(progress(2));
    for subscription in &mut subscriptions {
        let first = tokio::task::unconstrained(subscription.next_event()).now_or_never();
        assert_eq!(first.flatten().unwrap().data, 0);
    }
    let second = Arc::downgrade(&ready(&mut subscriptions[0])[0]);
    assert_eq!((second.strong_count(), store.subscribers()), (1 + 499, 500));

    drop(subscriptions);
    assert_eq!((second.strong_count(), store.subscribers()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_batch_merges_repeats_but_not_across_a_failure_nor_different_notices() {
    let store = store();
    let mut subscription = store.subscribe(None, Pace::Batched);
    let steps = [
        (TaskStarted, 1),
        (TaskProgress, 1),
        (TaskProgress, 2),
        (TaskProgress, 1),
        (TaskFailed, 1),
        (TaskStarted, 1),
        (TaskFailed, 1),
        (Notice, 1),
    ];
    store.push(
        steps.into_iter().enumerate().map(|(n, (kind, task))| event(kind, task, n)).collect(),
    );
    store.push(vec![Event { message: "another".into(), ..event(Notice, 1, 8) }]);
    let frame = subscription.next().await.unwrap();
    assert_eq!(
        frame.iter().map(|event| event.data.clone()).collect::<Vec<_>>(),
        [0, 2, 3, 4, 5, 6, 7, 8]
    );
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_wait_neither_loses_nor_delays_its_batch() {
    let store = store();
    let mut subscription = store.subscribe(None, Pace::Batched);
    store.push(progress(1));
    let start = Instant::now();
    while tokio::time::timeout(Duration::from_millis(30), subscription.next()).await.is_err() {
        assert!(start.elapsed() < Duration::from_millis(100));
    }
    assert_eq!(start.elapsed(), Duration::from_millis(100));
}

#[tokio::test]
async fn a_subscription_gives_what_is_left_and_then_ends() {
    for pace in [Pace::Immediate, Pace::Batched] {
        let (closed, dropped) = (store(), store());
        let subscriptions = [&closed, &dropped].map(|store| {
            let subscription = store.subscribe(None, pace);
            store.push(progress(1));
            subscription
        });
        closed.close();
        drop(dropped);
        for mut subscription in subscriptions {
            assert_eq!(subscription.next().await.unwrap().len(), 1);
            assert_eq!(subscription.next().await, None);
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p32_a_stream_is_valid_and_has_no_hole_without_a_gap(
        bursts in prop::collection::vec((prop_oneof![9 => 0..9usize, 1 => Just(MAX_EVENTS)], 0..6usize), 1..6),
    ) {
        let store = store();
        let mut subscription = store.subscribe(None, Pace::Immediate);
        store.push(progress(1));
        let mut stream = ready(&mut subscription);
        for &(published, read) in &bursts {
            store.push(progress(published));
            stream.extend((0..read).filter_map(|_| subscription.next_event().now_or_never().flatten()));
        }
        stream.extend(ready(&mut subscription));

        for pair in stream.windows(2) {
            prop_assert!(pair[1].seq > pair[0].seq);
            prop_assert!(pair[1].seq == pair[0].seq + 1 || pair[1].kind == Gap);
        }
        let published: usize = bursts.iter().map(|(published, _)| published).sum();
        prop_assert_eq!(stream.last().unwrap().seq - stream[0].seq, published as u64);
        for event in stream.iter().take(8) {
            let json = json!(event);
            let keys: Vec<_> = json.as_object().unwrap().keys().collect();
            prop_assert_eq!(keys, ["seq", "type", "taskId", "message", "progress", "timestamp", "data"]);
            prop_assert_eq!(&json["progress"], 25);
        }
    }

    #[test]
    fn p36_frames_are_100_ms_apart_but_for_urgent_events_which_go_at_once(
        steps in prop::collection::vec((0..80u64, prop::sample::select(&KINDS[..]), 0..3usize), 1..60),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        let (published, frames) = runtime.unwrap().block_on(async {
            let store = store();
            let mut subscription = store.subscribe(None, Pace::Batched);
            let publish = async {
                let mut times = Vec::new();
                for (n, &(pause, kind, task)) in steps.iter().enumerate() {
                    sleep(Duration::from_millis(pause)).await;
                    store.push(vec![event(kind, task, n)]);
                    times.push(Instant::now());
                }
                sleep(Duration::from_secs(1)).await;
                store.close();
                times
            };
            let receive = async {
                let mut frames = Vec::new();
                while let Some(frame) = subscription.next().await {
                    frames.push((Instant::now(), frame));
                }
                frames
            };
            tokio::join!(publish, receive)
        });

        for pair in frames.windows(2) {
            let has_urgent = pair[1].1.iter().any(|event| is_urgent(event.kind));
            prop_assert!(has_urgent || pair[1].0 - pair[0].0 >= Duration::from_millis(100));
        }
        for (n, &(_, kind, task)) in steps.iter().enumerate() {
            let sent = event(kind, task, n);
            let stands_for_it = |event: &Arc<Event>| {
                (event.kind, &event.task_id) == (kind, &sent.task_id) && event.data.as_u64() >= Some(n as u64)
            };
            let (time, frame) = frames.iter().find(|(_, frame)| frame.iter().any(stands_for_it)).unwrap();
            if matches!(kind, TaskFailed | DecisionNeeded | ExecutionCompleted) {
                prop_assert!(*time == published[n] && frame.iter().any(|event| event.data == n));
            } else {
                prop_assert!(*time - published[n] <= Duration::from_millis(100));
            }
        }
    }
}
