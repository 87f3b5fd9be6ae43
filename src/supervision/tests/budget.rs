use super::*;

#[tokio::test(start_paused = true)]
async fn a_limit_of_n_permits_n_restarts() {
    for limit in [0, 1, 3] {
        let fixture = ScriptedChildren::default();
        let tree = fixture.start(fixture.supervisor("root", &["a"]).limits(limit, 5)).await;
        for _ in 0..limit {
            let before = fixture.ids(["a"]);
            fixture.end("a", End::Kill).await;
            assert_eq!(changes(before, fixture.ids(["a"])), ["new"]);
        }
        fixture.end("a", End::Error).await;
        assert_eq!(tree.wait().await, gave_up("a", "an error"));
        assert_eq!(info(&tree, "a").restarts, limit);
    }
}

#[tokio::test(start_paused = true)]
async fn children_share_one_budget_and_a_group_restart_costs_one() {
    for strategy in [Strategy::OneForOne, Strategy::RestForOne, Strategy::OneForAll] {
        let fixture = ScriptedChildren::default();
        let root = fixture.supervisor("root", &["a", "b", "c"]).strategy(strategy).limits(2, 5);
        let tree = fixture.start(root).await;
        for name in ["a", "b", "c"] {
            fixture.end(name, End::Kill).await;
        }
        assert_eq!(tree.wait().await, gave_up("c", "killed"), "{strategy:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_window_is_inclusive_and_counts_whole_seconds() {
    for (first_ms, second_ms, fate) in
        [(0, 5000, "down"), (0, 5990, "down"), (0, 6000, "new"), (990, 6000, "new")]
    {
        let fixture = ScriptedChildren::default();
        let epoch = Instant::now();
        fixture.start(fixture.supervisor("root", &["a"]).limits(1, 5)).await;
        let mut before = fixture.ids(["a"]);
        for ms in [first_ms, second_ms] {
            tokio::time::sleep_until(epoch + Duration::from_millis(ms)).await;
            before = fixture.ids(["a"]);
            fixture.end("a", End::Kill).await;
        }
        assert_eq!(changes(before, fixture.ids(["a"])), [fate], "at {first_ms} and {second_ms} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn every_retry_of_a_failed_restart_counts() {
    for (failing_starts, journal, exit) in [
        (2, "drop a, refuse a, refuse a, start a", Exit::Shutdown),
        (3, "drop a, refuse a, refuse a, refuse a", gave_up("a", "will not start")),
    ] {
        let fixture = ScriptedChildren::default();
        let tree = fixture.start(fixture.supervisor("root", &["a"]).limits(3, 5)).await;
        fixture.script("a", |script| script.failing_starts = failing_starts);

        fixture.end("a", End::Kill).await;

        assert_eq!(fixture.journal(), journal);
        assert_eq!(tree.shutdown().await, exit);
    }
}

#[tokio::test(start_paused = true)]
async fn giving_up_stops_the_others_in_reverse_and_names_the_child() {
    let fixture = ScriptedChildren::default();
    let tree = fixture.start(fixture.supervisor("root", &["a", "b", "c"]).limits(0, 5)).await;

    fixture.end("b", End::Panic).await;

    assert_eq!(tree.wait().await, gave_up("b", "a panic"));
    assert_eq!(fixture.journal(), "drop b, stop c, drop c, stop a, drop a");
    assert_eq!(info(&tree, "a").last_exit, ASKED_TO_STOP);
}
