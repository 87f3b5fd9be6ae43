use futures_util::future::join_all;

use super::*;
use crate::supervision::handle::MAX_CALLS_IN_FLIGHT;

#[tokio::test(start_paused = true)]
async fn a_call_waits_for_the_first_start_and_a_send_does_not() {
    let fixture = ScriptedChildren::default();
    fixture.script("a", |script| script.start_takes = seconds(3));
    let handle = fixture.handle("a");
    assert_eq!(handle.send(ScriptedMessage::Busy(seconds(1))), Err(SendError));

    let (answer, _) = tokio::join!(
        handle.call(ScriptedMessage::Identify, DEADLINE),
        fixture.start(fixture.supervisor("root", &["a"]))
    );

    assert_eq!(answer, Ok(fixture.ids(["a"])[0].unwrap()));
}

#[tokio::test(start_paused = true)]
async fn a_request_in_a_dead_mailbox_is_sent_again() {
    for end in [End::Stop(None), End::Error, End::Panic, End::Kill] {
        let fixture = ScriptedChildren::default();
        fixture.start(fixture.supervisor("root", &["a"])).await;
        let (before, began) = (fixture.ids(["a"]), Instant::now());

        fixture.handle("a").send(ScriptedMessage::End(end)).unwrap();
        let answer = fixture.handle("a").call(ScriptedMessage::Identify, DEADLINE).await;

        assert_eq!(changes(before, [answer.ok()]), ["new"], "{end:?}");
        assert_eq!(began.elapsed(), Duration::ZERO);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_whose_port_outlives_the_actor_is_sent_again() {
    let fixture = ScriptedChildren::default();
    fixture.start(fixture.supervisor("root", &["a"])).await;
    let handle = fixture.handle("a");

    let (answer, id) = tokio::join!(handle.call(ScriptedMessage::Park, DEADLINE), async {
        settle().await;
        fixture.end("a", End::Kill).await;
        let [old, new] =
            fixture.script("a", |s| std::mem::take(&mut s.parked)).try_into().ok().unwrap();
        assert!(old.is_closed());
        let id = fixture.ids(["a"])[0].unwrap();
        new.send(id).unwrap();
        id
    });

    assert_eq!(answer, Ok(id));
}

#[tokio::test(start_paused = true)]
async fn a_call_says_why_it_got_no_answer() {
    let fixture = ScriptedChildren::default();
    let tree = fixture.start(fixture.supervisor("root", &["a"])).await;
    let handle = fixture.handle("a");

    assert_eq!(
        handle.call(ScriptedMessage::Park, seconds(2)).await,
        Err(CallError::Timeout(seconds(2)))
    );
    let drop_port = |_: RpcReplyPort<()>| ScriptedMessage::Busy(Duration::ZERO);
    assert_eq!(handle.call(drop_port, DEADLINE).await, Err(CallError::Unanswered));

    let began = Instant::now();
    let (waiting, _) = tokio::join!(handle.call(ScriptedMessage::Park, DEADLINE), tree.shutdown());
    assert_eq!(waiting, Err(CallError::Gone));
    assert_eq!(handle.call(ScriptedMessage::Identify, DEADLINE).await, Err(CallError::Gone));
    assert_eq!(began.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn during_shutdown_earlier_children_answer_and_later_ones_are_gone() {
    let fixture = ScriptedChildren::default();
    fixture.script("b", |script| script.stop_takes = seconds(4));
    let tree = fixture.start(fixture.supervisor("root", &["a", "b", "c"])).await;

    tokio::join!(tree.shutdown(), async {
        settle().await;
        assert_eq!(
            fixture.handle("c").call(ScriptedMessage::Identify, seconds(1)).await,
            Err(CallError::Gone)
        );
        assert!(fixture.handle("a").call(ScriptedMessage::Identify, seconds(1)).await.is_ok());
    });
}

#[tokio::test(start_paused = true)]
async fn calls_in_flight_are_bounded() {
    let fixture = ScriptedChildren::default();
    fixture.start(fixture.supervisor("root", &["a"])).await;
    let handle = fixture.handle("a");
    let id = fixture.ids(["a"])[0].unwrap();
    let calls = (0..MAX_CALLS_IN_FLIGHT + 10).map(|_| handle.call(ScriptedMessage::Park, DEADLINE));

    let (answers, ()) = tokio::join!(join_all(calls), async {
        for expected in [MAX_CALLS_IN_FLIGHT, 10] {
            settle().await;
            let parked = fixture.script("a", |script| std::mem::take(&mut script.parked));
            assert_eq!(parked.len(), expected);
            parked.into_iter().for_each(|reply| reply.send(id).unwrap());
        }
    });

    assert!(answers.iter().all(|answer| *answer == Ok(id)));
}

/// On real threads, where a reply port's end can be seen before its actor's.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_call_is_lost_and_no_two_incarnations_overlap_under_many_kills() {
    const KILLS: usize = 300;
    let fixture = ScriptedChildren::default();
    let inner = ChildSpec::supervisor(fixture.supervisor("inner", &["a"]).limits(1000, 1));
    let tree = fixture.start(Supervisor::builder("root").limits(1000, 1).child(inner)).await;
    let handle = fixture.handle("a");

    for round in 0..KILLS {
        let old = handle.current().unwrap();
        let killed = if round % 2 == 0 { "inner/a" } else { "inner" };
        // The handle can lead to an actor a moment before the tree lists it.
        let is_listed = |inner: ChildInfo| {
            inner.state == ChildState::Running && inner.children[0].actor_id == Some(old.get_id())
        };
        while !is_listed(info(&tree, "inner")) {
            tokio::task::yield_now().await;
        }
        tree.kill(killed).unwrap();
        while handle.call(ScriptedMessage::Identify, DEADLINE).await.unwrap() == old.get_id() {}
    }

    assert_eq!(fixture.journal(), ["drop a, start a"; KILLS].join(", "));
    assert_eq!(tree.shutdown().await, Exit::Shutdown);
}
