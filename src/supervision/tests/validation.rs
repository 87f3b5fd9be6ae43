use super::*;

fn codes(builder: SupervisorBuilder) -> Vec<&'static str> {
    builder.build().err().unwrap_or_default().iter().map(|error| error.kind.code()).collect()
}

#[test]
fn every_fault_of_a_nested_tree_is_reported_at_once() {
    let fixture = ScriptedChildren::default();
    let config = SupervisorConfig {
        children: ["ghost", "a", "a"].map(ChildConfig::new).into(),
        ..SupervisorConfig::default()
    };
    let inner = fixture
        .supervisor("inner", &[])
        .strategy(Strategy::SimpleOneForOne)
        .child(fixture.child("b").shutdown(Shutdown::Timeout(Duration::ZERO)));
    let root = fixture.supervisor("root", &["a", "a"]).limits(1, 0).configure(&config);

    let errors = root.child(ChildSpec::supervisor(inner)).build().unwrap_err();

    assert_eq!(
        errors.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "E0018: supervisor `root`: child `ghost` has no start function; these have: a, a, inner",
            "E0022: supervisor `root`: child `a` is configured twice",
            "E0023: supervisor `root`: max_seconds is 0; it must be 1 or more",
            "E0022: supervisor `root`: two children are named `a`",
            "E0024: supervisor `inner`: simple_one_for_one takes exactly one template and no \
             other child (templates: 0, other children: 1)",
            "E0021: supervisor `inner`: `b` has a shutdown timeout of 0; raise it, or use brutal_kill",
        ]
    );
}

#[test]
fn simple_one_for_one_takes_exactly_one_template_and_no_other_strategy_takes_any() {
    let template = |name| ChildSpec::template(name, &Pool::new(|| Scripted));
    let simple = || Supervisor::builder("pool").strategy(Strategy::SimpleOneForOne);
    assert!(codes(simple().child(template("a"))).is_empty());
    assert_eq!(codes(simple()), ["E0024"]);
    assert_eq!(codes(simple().child(template("a")).child(template("b"))), ["E0024"]);
    assert_eq!(
        codes(simple().child(template("a")).child(ScriptedChildren::default().child("b"))),
        ["E0024"]
    );
    assert_eq!(codes(Supervisor::builder("root").child(template("a"))), ["E0024"]);
}

#[test]
fn a_pool_that_keeps_no_arguments_cannot_restart_its_children() {
    let template = ChildSpec::template("job", &Pool::temporary(|| Scripted));
    let pool = Supervisor::builder("pool").strategy(Strategy::SimpleOneForOne);
    assert_eq!(codes(pool.child(template.restart(Restart::Transient))), ["E0020"]);
}

#[tokio::test(start_paused = true)]
async fn configuration_overrides_code_whichever_comes_first() {
    let fixture = ScriptedChildren::default();
    let config = SupervisorConfig {
        strategy: Some(Strategy::OneForAll),
        max_restarts: Some(1),
        max_seconds: Some(60),
        children: vec![ChildConfig {
            restart: Some(Restart::Temporary),
            shutdown: Some(Shutdown::BrutalKill),
            ..ChildConfig::new("b")
        }],
    };
    let root = Supervisor::builder("root").configure(&config).strategy(Strategy::OneForOne);
    let tree =
        fixture.start(root.limits(9, 0).child(fixture.child("a")).child(fixture.child("b"))).await;

    fixture.end("a", End::Kill).await;
    assert_eq!(fixture.journal(), "drop a, drop b, start a");
    sleep(seconds(30)).await;
    fixture.end("a", End::Kill).await;
    assert_eq!(tree.wait().await, gave_up("a", "killed"));
}
