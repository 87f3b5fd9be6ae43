use super::*;

#[tokio::test(start_paused = true)]
async fn children_start_one_by_one_in_declared_order() {
    let fixture = ScriptedChildren::default();
    fixture.script("c", |script| script.start_takes = seconds(2));
    fixture.script("a", |script| script.start_takes = seconds(1));
    let began = Instant::now();

    let tree = fixture.supervisor("root", &["c", "a", "b"]).build().unwrap().start().await.unwrap();

    assert_eq!(
        (fixture.journal().as_str(), began.elapsed()),
        ("start c, start a, start b", seconds(3))
    );
    let listed: Vec<_> = tree.children().iter().map(|child| child.actor_id).collect();
    assert_eq!(listed, fixture.ids(["c", "a", "b"]));
}

#[tokio::test(start_paused = true)]
async fn an_initial_failure_stops_those_started_and_is_not_retried() {
    let fixture = ScriptedChildren::default();
    fixture.script("c", |script| script.failing_starts = 1);

    let outcome = fixture.supervisor("root", &["a", "b", "c", "d"]).build().unwrap().start().await;

    let failure = StartError::Failed { child: "c".into(), error: "will not start".into() };
    assert_eq!(outcome.unwrap_err(), failure);
    assert_eq!(fixture.journal(), "start a, start b, refuse c, stop b, drop b, stop a, drop a");
    assert_eq!(
        fixture.handle("d").call(ScriptedMessage::Identify, DEADLINE).await,
        Err(CallError::Gone)
    );
}

#[tokio::test(start_paused = true)]
async fn a_start_function_that_panics_is_a_failed_start() {
    let child =
        ChildSpec::new("a", &Handle::new(), || -> (Scripted, ScriptedArgs) { panic!("a panic") });
    let error =
        Supervisor::builder("root").child(child).build().unwrap().start().await.unwrap_err();
    assert_eq!(error.to_string(), "`a` failed to start: its start function panicked");
}

#[tokio::test(start_paused = true)]
async fn children_stop_in_reverse_and_each_death_is_awaited() {
    let fixture = ScriptedChildren::default();
    fixture.script("c", |script| script.stop_takes = seconds(2));
    fixture.script("b", |script| script.stop_takes = seconds(1));
    let tree = fixture.start(fixture.supervisor("root", &["a", "b", "c"])).await;
    let began = Instant::now();

    assert_eq!(tree.shutdown().await, Exit::Shutdown);

    assert_eq!(fixture.journal(), "stop c, drop c, stop b, drop b, stop a, drop a");
    assert_eq!(began.elapsed(), seconds(3));
    for child in tree.children() {
        assert_eq!((child.state, child.last_exit), (ChildState::Stopped, ASKED_TO_STOP));
    }
    assert_eq!(tree.shutdown().await, Exit::Shutdown, "a second shutdown is harmless");
}

#[tokio::test(start_paused = true)]
async fn shutdown_asks_waits_and_kills_as_the_child_spec_says() {
    let killed = || Some(ExitReason::Killed);
    for (shutdown, took, journal, exit) in [
        (None, 5, "drop a", killed()),
        (Some(Shutdown::Timeout(seconds(2))), 2, "drop a", killed()),
        (Some(Shutdown::Timeout(seconds(90))), 60, "stop a, drop a", ASKED_TO_STOP),
        (Some(Shutdown::Infinity), 60, "stop a, drop a", ASKED_TO_STOP),
        (Some(Shutdown::BrutalKill), 0, "drop a", killed()),
    ] {
        let fixture = ScriptedChildren::default();
        fixture.script("a", |script| script.stop_takes = seconds(60));
        let child = shutdown.into_iter().fold(fixture.child("a"), ChildSpec::shutdown);
        let tree = fixture.start(Supervisor::builder("root").child(child)).await;
        let began = Instant::now();

        tree.shutdown().await;

        let seen = (began.elapsed(), fixture.journal(), info(&tree, "a").last_exit);
        assert_eq!(seen, (seconds(took), journal.into(), exit), "{shutdown:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_child_that_is_stuck_in_a_handler_is_killed_at_its_timeout() {
    let fixture = ScriptedChildren::default();
    let tree = fixture.start(fixture.supervisor("root", &["a"])).await;
    fixture.handle("a").send(ScriptedMessage::Busy(DEADLINE)).unwrap();
    settle().await;
    let began = Instant::now();

    tree.shutdown().await;

    assert_eq!(
        (began.elapsed(), info(&tree, "a").last_exit),
        (seconds(5), Some(ExitReason::Killed))
    );
}

#[tokio::test(start_paused = true)]
async fn a_requested_termination_triggers_nothing() {
    let fixture = ScriptedChildren::default();
    let root = fixture.supervisor("root", &["a", "b"]).strategy(Strategy::OneForAll).limits(0, 5);
    let tree = fixture.start(root).await;
    let before = fixture.ids(["a", "b"]);

    assert_eq!(tree.terminate("a").await, Ok(ExitReason::Shutdown(None)));
    settle().await;

    assert_eq!(changes(before, fixture.ids(["a", "b"])), ["down", "same"]);
    assert_eq!(info(&tree, "a").state, ChildState::Stopped);
    assert_eq!(tree.kill("a"), Err(NoSuchChild { name: "a".into() }));
    assert_eq!(tree.shutdown().await, Exit::Shutdown);
}

#[tokio::test(start_paused = true)]
async fn the_exit_of_an_unknown_child_triggers_nothing() {
    let fixture = ScriptedChildren::default();
    let root = fixture.supervisor("root", &["a"]).strategy(Strategy::OneForAll).limits(0, 5);
    let supervisor = root.build().unwrap();
    let child_list = crate::supervision::child_spec::Start::child_list(&supervisor).unwrap();
    let tree = supervisor.start().await.unwrap();
    let before = fixture.ids(["a"]);

    let root = child_list.supervisor.current().unwrap().get_cell();
    let (stranger, _) = root.spawn_linked(None, Scripted, fixture.args("stranger")).await.unwrap();
    stranger.send_message(ScriptedMessage::End(End::Error)).unwrap();
    settle().await;

    assert_eq!(changes(before, fixture.ids(["a"])), ["same"]);
    assert_eq!(tree.shutdown().await, Exit::Shutdown);
}

#[tokio::test(start_paused = true)]
async fn two_trees_with_the_same_names_do_not_touch_each_other() {
    let (one, other) = (ScriptedChildren::default(), ScriptedChildren::default());
    let tree = one.start(one.supervisor("root", &["a"])).await;
    other.start(other.supervisor("root", &["a"])).await;
    let before = other.ids(["a"]);

    tree.kill("a").unwrap();
    settle().await;
    tree.shutdown().await;

    assert_eq!(changes(before, other.ids(["a"])), ["same"]);
    assert_eq!(other.handle("a").current().unwrap().get_name(), None);
}
