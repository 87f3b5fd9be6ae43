use super::*;

const ALL: [&str; 4] = ["a", "b", "c", "d"];

#[tokio::test(start_paused = true)]
async fn each_restart_type_with_each_exit_reason() {
    let failed = |error: &str| ExitReason::Failed(error.into());
    let ends = [
        (End::Stop(None), ExitReason::Normal, "down"),
        (End::Stop(Some("normal")), ExitReason::Normal, "down"),
        (End::Drain, ExitReason::Normal, "down"),
        (End::Stop(Some("shutdown")), ExitReason::Shutdown(None), "down"),
        (End::Stop(Some("shutdown: done")), ExitReason::Shutdown(Some("done".into())), "down"),
        (End::Stop(Some("trouble")), failed("trouble"), "new"),
        (End::Error, failed("an error"), "new"),
        (End::Panic, failed("a panic"), "new"),
        (End::Kill, ExitReason::Killed, "new"),
    ];
    for (end, reason, if_transient) in ends {
        for (restart, fate) in [
            (Restart::Permanent, "new"),
            (Restart::Transient, if_transient),
            (Restart::Temporary, "down"),
        ] {
            let fixture = ScriptedChildren::default();
            let root = Supervisor::builder("root").child(fixture.child("a").restart(restart));
            let tree = fixture.start(root).await;
            let before = fixture.ids(["a"]);

            fixture.end("a", end).await;

            assert_eq!(changes(before, fixture.ids(["a"])), [fate], "{restart:?} after {end:?}");
            let listed = tree.children().pop().map(|a| (a.actor_id, a.restarts, a.last_exit));
            let kept = (fixture.ids(["a"])[0], u32::from(fate == "new"), Some(reason.clone()));
            assert_eq!(listed, (restart != Restart::Temporary).then_some(kept));
        }
    }
}

#[test]
fn a_cancelled_task_counts_as_killed() {
    assert_eq!(ExitReason::of_termination(Some("actor_task_cancelled")), ExitReason::Killed);
}

#[tokio::test(start_paused = true)]
async fn the_defaults_are_one_for_one_permanent_and_one_restart_in_five_seconds() {
    let fixture = ScriptedChildren::default();
    let root = Supervisor::builder("root").child(fixture.child("a")).child(fixture.child("b"));
    let tree = fixture.start(root).await;
    for pause in [6, 5] {
        let before = fixture.ids(["a", "b"]);
        fixture.end("a", End::Stop(None)).await;
        assert_eq!(changes(before, fixture.ids(["a", "b"])), ["new", "same"]);
        sleep(seconds(pause)).await;
    }
    fixture.end("a", End::Stop(None)).await;
    assert_eq!(tree.wait().await, gave_up("a", "normal"));
}

#[tokio::test(start_paused = true)]
async fn each_strategy_stops_its_group_backwards_and_starts_it_forwards() {
    for (strategy, expected, journal) in [
        (Strategy::OneForOne, ["same", "new", "same", "same"], "drop b, start b"),
        (
            Strategy::RestForOne,
            ["same", "new", "new", "new"],
            "drop b, stop d, drop d, stop c, drop c, start b, start c, start d",
        ),
        (
            Strategy::OneForAll,
            ["new"; 4],
            "drop b, stop d, drop d, stop c, drop c, stop a, drop a, \
             start a, start b, start c, start d",
        ),
    ] {
        let fixture = ScriptedChildren::default();
        let tree = fixture.start(fixture.supervisor("root", &ALL).strategy(strategy)).await;
        let before = fixture.ids(ALL);

        tree.kill("b").unwrap();
        settle().await;

        assert_eq!(changes(before, fixture.ids(ALL)), expected, "{strategy:?}");
        assert_eq!(fixture.journal(), journal);
        assert_eq!(info(&tree, "b").last_exit, Some(ExitReason::Killed));
        assert_eq!(info(&tree, "d").last_exit, ASKED_TO_STOP.filter(|_| expected[3] == "new"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_exit_that_needs_no_restart_disturbs_no_sibling_and_costs_nothing() {
    let fixture = ScriptedChildren::default();
    let root = Supervisor::builder("root")
        .strategy(Strategy::OneForAll)
        .limits(0, 5)
        .child(fixture.child("a").restart(Restart::Transient))
        .child(fixture.child("b").restart(Restart::Temporary))
        .child(fixture.child("c"));
    let tree = fixture.start(root).await;
    let before = fixture.ids(["a", "b", "c"]);

    fixture.end("a", End::Stop(None)).await;
    fixture.end("b", End::Panic).await;

    assert_eq!(changes(before, fixture.ids(["a", "b", "c"])), ["down", "down", "same"]);
    assert_eq!(tree.shutdown().await, Exit::Shutdown);
}

#[tokio::test(start_paused = true)]
async fn a_group_restart_removes_temporary_siblings_and_revives_finished_transient_ones() {
    for strategy in [Strategy::OneForAll, Strategy::RestForOne] {
        let fixture = ScriptedChildren::default();
        let root = fixture
            .supervisor("root", &["a"])
            .strategy(strategy)
            .child(fixture.child("b").restart(Restart::Temporary))
            .child(fixture.child("c").restart(Restart::Transient));
        let tree = fixture.start(root).await;
        let before = fixture.ids(["a", "b", "c"]);
        fixture.end("c", End::Stop(None)).await;
        assert_eq!(fixture.journal(), "stop c, drop c");

        fixture.end("a", End::Error).await;

        assert_eq!(fixture.journal(), "drop a, stop b, drop b, start a, start c");
        assert_eq!(changes(before, fixture.ids(["a", "b", "c"])), ["new", "down", "new"]);
        assert_eq!(names(&tree.children()), ["a", "c"]);
        assert_eq!(
            fixture.handle("b").call(ScriptedMessage::Identify, DEADLINE).await,
            Err(CallError::Gone)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn siblings_that_die_together_are_restarted_as_a_group_once() {
    let fixture = ScriptedChildren::default();
    let root = fixture.supervisor("root", &["a", "b"]).strategy(Strategy::OneForAll).limits(1, 5);
    let tree = fixture.start(root).await;

    tree.kill("a").unwrap();
    tree.kill("b").unwrap();
    settle().await;

    for child in tree.children() {
        let seen = (child.state, child.restarts, child.last_exit);
        assert_eq!(seen, (ChildState::Running, 1, Some(ExitReason::Killed)));
    }
}

#[tokio::test(start_paused = true)]
async fn the_strategy_reapplies_from_the_child_that_failed_to_start() {
    for (strategy, retry) in [
        (Strategy::RestForOne, "start b, start c"),
        (Strategy::OneForAll, "stop a, drop a, start a, start b, start c"),
    ] {
        let fixture = ScriptedChildren::default();
        let tree =
            fixture.start(fixture.supervisor("root", &["a", "b", "c"]).strategy(strategy)).await;
        let before = fixture.ids(["a", "b", "c"]);
        fixture.script("b", |script| script.failing_starts = 1);

        fixture.end("a", End::Kill).await;

        let first_try = "drop a, stop c, drop c, stop b, drop b, start a, refuse b";
        assert_eq!(fixture.journal(), format!("{first_try}, {retry}"));
        assert_eq!(changes(before, fixture.ids(["a", "b", "c"])), ["new"; 3]);
        assert_eq!(info(&tree, "b").last_exit, Some(ExitReason::Failed("will not start".into())));
    }
}

#[tokio::test(start_paused = true)]
async fn shutdown_stays_possible_while_a_restart_keeps_failing() {
    let fixture = ScriptedChildren::default();
    let tree = fixture.start(fixture.supervisor("root", &["a"])).await;
    fixture
        .script("a", |script| (script.failing_starts, script.start_takes) = (u32::MAX, seconds(1)));
    fixture.end("a", End::Kill).await;
    sleep(seconds(2)).await;
    assert_eq!(info(&tree, "a").state, ChildState::Restarting);
    assert_eq!(tree.kill("a"), Ok(()), "it is known, though between two lives");

    assert_eq!(tree.shutdown().await, Exit::Shutdown);

    assert_eq!(fixture.journal(), "drop a, refuse a, refuse a, refuse a");
}
