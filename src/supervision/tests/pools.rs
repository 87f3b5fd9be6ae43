use super::*;

async fn start_pool(fixture: &ScriptedChildren, template: ChildSpec) -> Tree {
    let workers =
        Supervisor::builder("workers").strategy(Strategy::SimpleOneForOne).child(template);
    fixture.start(Supervisor::builder("root").child(ChildSpec::supervisor(workers))).await
}

async fn id_of(handle: &Handle<ScriptedMessage>) -> Result<ActorId, CallError> {
    handle.call(ScriptedMessage::Identify, DEADLINE).await
}

#[tokio::test(start_paused = true)]
async fn a_pool_starts_empty_and_restarts_a_child_with_its_first_arguments() {
    let (fixture, pool) = (ScriptedChildren::default(), Pool::new(|| Scripted));
    let tree = start_pool(&fixture, ChildSpec::template("job", &pool)).await;
    assert_eq!(info(&tree, "workers").children, []);
    let x = pool.start_child(fixture.args("x")).await.unwrap();
    let y = pool.start_child(fixture.args("y")).await.unwrap();
    let before = [id_of(&x).await.ok(), id_of(&y).await.ok()];

    tree.kill("workers/job-1").unwrap();

    assert_eq!(changes(before, [id_of(&x).await.ok(), id_of(&y).await.ok()]), ["new", "same"]);
    assert_eq!(fixture.journal(), "start x, start y, drop x, start x");
    assert_eq!(names(&info(&tree, "workers").children), ["job-1", "job-2"]);
}

#[tokio::test(start_paused = true)]
async fn a_pool_forgets_a_child_that_needs_no_restart() {
    for (pool, restart, end) in [
        (Pool::temporary(|| Scripted), Restart::Temporary, End::Panic),
        (Pool::new(|| Scripted), Restart::Transient, End::Stop(None)),
    ] {
        let fixture = ScriptedChildren::default();
        let tree = start_pool(&fixture, ChildSpec::template("job", &pool).restart(restart)).await;
        for _ in 0..3 {
            let child = pool.start_child(fixture.args("x")).await.unwrap();
            child.send(ScriptedMessage::End(end)).unwrap();
            assert_eq!(id_of(&child).await, Err(CallError::Gone));
        }
        let workers = info(&tree, "workers");
        assert_eq!((workers.restarts, workers.children), (0, vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_child_that_fails_to_start_is_reported_and_costs_nothing() {
    let (fixture, pool) = (ScriptedChildren::default(), Pool::new(|| Scripted));
    let tree = start_pool(&fixture, ChildSpec::template("job", &pool)).await;
    fixture.script("x", |script| script.failing_starts = 3);
    for number in 1..=3 {
        let error = pool.start_child(fixture.args("x")).await.unwrap_err();
        assert_eq!(error.to_string(), format!("`job-{number}` failed to start: will not start"));
    }
    let workers = info(&tree, "workers");
    assert_eq!((workers.restarts, workers.children), (0, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_pools_children_stop_together_under_one_deadline() {
    let (fixture, pool) = (ScriptedChildren::default(), Pool::temporary(|| Scripted));
    let tree = start_pool(&fixture, ChildSpec::template("job", &pool)).await;
    for (name, takes) in [("x", 3), ("y", 4), ("stuck", 60), ("stuck", 60)] {
        fixture.script(name, |script| script.stop_takes = seconds(takes));
        pool.start_child(fixture.args(name)).await.unwrap();
    }
    fixture.journal();
    let began = Instant::now();

    tree.shutdown().await;

    assert_eq!(began.elapsed(), seconds(5));
    assert_eq!(fixture.journal(), "stop x, drop x, stop y, drop y, drop stuck, drop stuck");
    let refusal = pool.start_child(fixture.args("late")).await.unwrap_err();
    assert_eq!(refusal, StartError::Unreachable(CallError::Gone));
}

#[tokio::test(start_paused = true)]
async fn a_restarted_supervisor_forgets_its_children_and_its_pool_goes_on_working() {
    let (fixture, pool) = (ScriptedChildren::default(), Pool::new(|| Scripted));
    let tree = start_pool(&fixture, ChildSpec::template("job", &pool)).await;
    let old = pool.start_child(fixture.args("old")).await.unwrap();

    tree.kill("workers").unwrap();
    let new = pool.start_child(fixture.args("new")).await.unwrap();

    assert_eq!(fixture.journal(), "start old, drop old, start new");
    assert_eq!(id_of(&old).await, Err(CallError::Gone));
    let listed: Vec<_> = info(&tree, "workers").children.iter().map(|job| job.actor_id).collect();
    assert_eq!(listed, [id_of(&new).await.ok()]);
}

#[tokio::test(start_paused = true)]
async fn arguments_that_die_with_their_supervisor_are_reported_lost() {
    let (fixture, pool) = (ScriptedChildren::default(), Pool::temporary(|| Scripted));
    let tree = start_pool(&fixture, ChildSpec::template("job", &pool)).await;
    fixture.script("x", |script| script.start_takes = seconds(1));

    let (started, ()) = tokio::join!(pool.start_child(fixture.args("x")), async {
        settle().await;
        tree.kill("workers").unwrap();
    });

    assert!(started.unwrap_err().to_string().ends_with("its arguments are lost"));
    assert_eq!(fixture.journal(), "");
}
