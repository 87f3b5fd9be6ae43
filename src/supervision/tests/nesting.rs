use super::*;

const ALL: [&str; 3] = ["a", "x", "y"];
const GAVE_UP: &str = "`x` failed too often: an error";

/// A root with `a`, and with `inner`, which has `x` and `y` and allows no restart.
fn nested(fixture: &ScriptedChildren, restart: Restart) -> SupervisorBuilder {
    let inner = fixture.supervisor("inner", &["x", "y"]).limits(0, 5);
    fixture.supervisor("root", &["a"]).child(ChildSpec::supervisor(inner).restart(restart))
}

#[tokio::test(start_paused = true)]
async fn a_supervisor_that_gives_up_exits_with_shutdown_so_only_a_permanent_one_restarts() {
    for (restart, expected, journal) in [
        (Restart::Permanent, ["same", "new", "new"], "drop x, stop y, drop y, start x, start y"),
        (Restart::Transient, ["same", "down", "down"], "drop x, stop y, drop y"),
    ] {
        let fixture = ScriptedChildren::default();
        let tree = fixture.start(nested(&fixture, restart)).await;
        let before = fixture.ids(ALL);

        fixture.end("x", End::Error).await;

        assert_eq!(changes(before, fixture.ids(ALL)), expected);
        assert_eq!(fixture.journal(), journal);
        assert_eq!(
            info(&tree, "inner").last_exit,
            Some(ExitReason::Shutdown(Some(GAVE_UP.into())))
        );
        let answer = fixture.handle("y").call(ScriptedMessage::Identify, DEADLINE).await;
        assert_eq!(answer, fixture.ids(["y"])[0].ok_or(CallError::Gone));
    }
}

#[tokio::test(start_paused = true)]
async fn escalation_reaches_the_root_with_its_first_cause() {
    let fixture = ScriptedChildren::default();
    let tree = fixture.start(nested(&fixture, Restart::Permanent).limits(1, 5)).await;

    fixture.end("x", End::Error).await;
    fixture.end("x", End::Error).await;

    assert_eq!(tree.wait().await, gave_up("inner", &format!("shutdown: {GAVE_UP}")));
}

#[tokio::test(start_paused = true)]
async fn a_nested_start_failure_names_its_path() {
    let fixture = ScriptedChildren::default();
    fixture.script("y", |script| script.failing_starts = 1);
    let error = nested(&fixture, Restart::Permanent).build().unwrap().start().await.unwrap_err();
    assert_eq!(error.to_string(), "`inner/y` failed to start: will not start");
    assert_eq!(fixture.journal(), "start a, start x, refuse y, stop x, drop x, stop a, drop a");
}

#[tokio::test(start_paused = true)]
async fn a_nested_supervisor_has_all_the_time_that_its_children_take() {
    let fixture = ScriptedChildren::default();
    for name in ["x", "y"] {
        fixture.script(name, |script| script.stop_takes = seconds(4));
    }
    let tree = fixture.start(nested(&fixture, Restart::Permanent)).await;

    tree.shutdown().await;

    assert_eq!(fixture.journal(), "stop y, drop y, stop x, drop x, stop a, drop a");
    assert_eq!(info(&tree, "inner").last_exit, ASKED_TO_STOP);
}

#[tokio::test(start_paused = true)]
async fn all_descendants_of_a_killed_supervisor_are_gone_before_it_restarts() {
    let fixture = ScriptedChildren::default();
    let inner = ChildSpec::supervisor(fixture.supervisor("inner", &["x"]));
    let middle = ChildSpec::supervisor(Supervisor::builder("middle").child(inner));
    let tree = fixture.start(Supervisor::builder("root").child(middle)).await;
    // Ractor spares a descendant that is already stopping.
    fixture.script("x", |script| script.stop_takes = DEADLINE);
    fixture.end("x", End::Stop(None)).await;

    tree.kill("middle").unwrap();
    settle().await;

    assert_eq!(fixture.journal(), "drop x, start x");
    assert_eq!(info(&tree, "middle").last_exit, Some(ExitReason::Killed));
    assert_eq!([info(&tree, "middle").children[0].children[0].actor_id], fixture.ids(["x"]));
}

#[tokio::test(start_paused = true)]
async fn a_nested_child_is_named_by_its_path() {
    let fixture = ScriptedChildren::default();
    let inner = ChildSpec::supervisor(fixture.supervisor("inner", &["x", "y"]));
    let tree = fixture.start(fixture.supervisor("root", &["a"]).child(inner)).await;
    let before = fixture.ids(ALL);

    for name in ["x", "inner/", "innerx", "inner/z", "a/x", ""] {
        assert_eq!(tree.kill(name), Err(NoSuchChild { name: name.into() }));
    }
    tree.kill("inner/x").unwrap();
    tree.terminate("inner/y").await.unwrap();
    settle().await;

    assert_eq!(changes(before, fixture.ids(ALL)), ["same", "new", "down"]);
}
