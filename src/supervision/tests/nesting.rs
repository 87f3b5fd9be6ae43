use super::*;

const ALL: [&str; 3] = ["a", "x", "y"];
const GAVE_UP: &str = "`x` failed too often: an error";

/// A root with `a`, and with `inner`, which has `x` and `y` and allows no restart.
fn nested(stage: &Stage, restart: Restart) -> SupervisorBuilder {
    let inner = stage.supervisor("inner", &["x", "y"]).limits(0, 5);
    stage.supervisor("root", &["a"]).child(ChildSpec::supervisor(inner).restart(restart))
}

#[tokio::test(start_paused = true)]
async fn a_supervisor_that_gives_up_exits_with_shutdown_so_only_a_permanent_one_restarts() {
    for (restart, expected, journal) in [
        (Restart::Permanent, ["same", "new", "new"], "drop x, stop y, drop y, start x, start y"),
        (Restart::Transient, ["same", "down", "down"], "drop x, stop y, drop y"),
    ] {
        let stage = Stage::default();
        let tree = stage.start(nested(&stage, restart)).await;
        let before = stage.ids(ALL);

        stage.end("x", End::Error).await;

        assert_eq!(fates(before, stage.ids(ALL)), expected);
        assert_eq!(stage.journal(), journal);
        assert_eq!(
            info(&tree, "inner").last_exit,
            Some(ExitReason::Shutdown(Some(GAVE_UP.into())))
        );
        let answer = stage.handle("y").call(Message::Identify, DEADLINE).await;
        assert_eq!(answer, stage.ids(["y"])[0].ok_or(CallError::Gone));
    }
}

#[tokio::test(start_paused = true)]
async fn escalation_reaches_the_root_with_its_first_cause() {
    let stage = Stage::default();
    let tree = stage.start(nested(&stage, Restart::Permanent).limits(1, 5)).await;

    stage.end("x", End::Error).await;
    stage.end("x", End::Error).await;

    assert_eq!(tree.wait().await, gave_up("inner", &format!("shutdown: {GAVE_UP}")));
}

#[tokio::test(start_paused = true)]
async fn a_nested_start_failure_names_its_path() {
    let stage = Stage::default();
    stage.script("y", |script| script.failing_starts = 1);
    let error = nested(&stage, Restart::Permanent).build().unwrap().start().await.unwrap_err();
    assert_eq!(error.to_string(), "`inner/y` failed to start: will not start");
    assert_eq!(stage.journal(), "start a, start x, refuse y, stop x, drop x, stop a, drop a");
}

#[tokio::test(start_paused = true)]
async fn a_nested_supervisor_has_all_the_time_that_its_children_take() {
    let stage = Stage::default();
    for name in ["x", "y"] {
        stage.script(name, |script| script.stop_takes = seconds(4));
    }
    let tree = stage.start(nested(&stage, Restart::Permanent)).await;

    tree.shutdown().await;

    assert_eq!(stage.journal(), "stop y, drop y, stop x, drop x, stop a, drop a");
    assert_eq!(info(&tree, "inner").last_exit, ASKED_TO_STOP);
}

#[tokio::test(start_paused = true)]
async fn all_descendants_of_a_killed_supervisor_are_gone_before_it_restarts() {
    let stage = Stage::default();
    let inner = ChildSpec::supervisor(stage.supervisor("inner", &["x"]));
    let middle = ChildSpec::supervisor(Supervisor::builder("middle").child(inner));
    let tree = stage.start(Supervisor::builder("root").child(middle)).await;
    // Ractor spares a descendant that is already stopping.
    stage.script("x", |script| script.stop_takes = DEADLINE);
    stage.end("x", End::Stop(None)).await;

    tree.kill("middle").unwrap();
    settle().await;

    assert_eq!(stage.journal(), "drop x, start x");
    assert_eq!(info(&tree, "middle").last_exit, Some(ExitReason::Killed));
    assert_eq!([info(&tree, "middle").children[0].children[0].actor_id], stage.ids(["x"]));
}

#[tokio::test(start_paused = true)]
async fn a_nested_child_is_named_by_its_path() {
    let stage = Stage::default();
    let inner = ChildSpec::supervisor(stage.supervisor("inner", &["x", "y"]));
    let tree = stage.start(stage.supervisor("root", &["a"]).child(inner)).await;
    let before = stage.ids(ALL);

    for name in ["x", "inner/", "innerx", "inner/z", "a/x", ""] {
        assert_eq!(tree.kill(name), Err(NoSuchChild { name: name.into() }));
    }
    tree.kill("inner/x").unwrap();
    tree.terminate("inner/y").await.unwrap();
    settle().await;

    assert_eq!(fates(before, stage.ids(ALL)), ["same", "new", "down"]);
}
