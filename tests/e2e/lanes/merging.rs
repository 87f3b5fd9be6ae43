//! Work that meets another task's as it lands.

use super::*;

#[test]
fn two_tasks_that_pass_alone_and_fail_together_are_not_both_ticked() {
    let script = r#"
        [ $TASK = 1 ] && meet 2 || after 1
        do_task; echo "test ! -e src/part$((3 - TASK)).txt" > tests/only${TASK}_test.sh"#;
    let mut project = project(TWO, script);
    project.configure("ralph.max_attempts = 1");
    project.specorch(&RUN).exits(1).says("costs no correction");

    assert_eq!((project.boxes(), landed(&project, "main")), ("x ".into(), vec!["1".into()]));
    assert_eq!(project.calls_to("implement").len(), 4);
    let prompt = project.prompt("implement", "2", 2);
    assert!(
        prompt.contains("only1_test") && prompt.contains("+test ! -e src/part2.txt"),
        "{prompt}"
    );
    project.assert_clean();
}

#[test]
fn a_conflict_goes_back_with_both_sides_and_no_marker() {
    let script = r#"
        [ $TASK = 1 ] && meet 2 || after 1
        [ $ATTEMPT = 1 ] && do_task
        echo "line of $TASK" >> list.txt"#;
    let mut project = project(TWO, script);
    project.write("list.txt", "start\n");
    project.configure("ralph.max_attempts = 0\ngate.review = 'always'");
    project.specorch(&RUN).exits(0).says("conflicts with what has landed, in list.txt");

    assert_eq!(project.read("list.txt"), "start\nline of 1\nline of 2\n");
    assert_eq!(
        project.files_in("HEAD"),
        [TASKS, "list.txt", "src/part2.txt", "tests/part2_test.sh"]
    );
    let prompt = project.prompt("implement", "2", 2);
    assert!(prompt.contains("+line of 1") && prompt.contains("+line of 2"), "{prompt}");
    assert_eq!(sorted(project.calls_to("review")), ["1 1", "2 1", "2 2"]);
    assert_nothing_is_left(&project);
}

#[test]
fn edits_to_different_lines_merge_with_no_further_call() {
    let script = r#"
        [ $TASK = 1 ] && meet 2 || after 1
        do_task; sed "s/^old $TASK/new $TASK/" list.txt > "$OUT/$TASK" && cp "$OUT/$TASK" list.txt"#;
    let mut project = project(TWO, script);
    project.write("list.txt", "old 1\n\n\n\nold 2\n");
    project.configure("gate.review = 'always'");
    project.specorch(&RUN).exits(0);
    assert_eq!((&*project.read("list.txt"), project.calls().len()), ("new 1\n\n\n\nnew 2\n", 4));
    project.specorch(&["report"]).says("ran on the merged tree");
}

#[test]
fn a_change_that_a_conflict_has_cost_is_named_in_the_evidence() {
    let script = r#"
        [ $TASK = 1 ] && meet 2 || after 1
        [ $ATTEMPT = 2 ] || { do_task; echo $TASK > shared.txt; }"#;
    let project = project(TWO, script);
    project.specorch(&RUN).exits(0);
    project
        .specorch(&["report"])
        .says("shared.txt conflicted with another task's, and were not made again");
}

#[test]
fn after_a_second_conflict_the_task_runs_alone_in_the_runs_checkout() {
    let script = r#"
        case $TASK$ATTEMPT in
          11) meet 2; meet 3; echo 1 >> a.txt ;;
          21) until [ -e "$OUT/again" ]; do sleep 0.02; done; echo 2 >> b.txt ;;
          31) after 1; echo 3 >> a.txt ;;
          32) : > "$OUT/again"; after 2; echo 3 >> a.txt; echo 3 >> b.txt ;;
          33) pwd > "$OUT/place"; echo 3 >> b.txt ;;
        esac
        do_task"#;
    let project = project(THREE, script);
    project.specorch(&["run", "--jobs=3"]).exits(0).says("It will run alone");
    assert_eq!(noted(&project, "place"), [project.root().to_str().unwrap()]);
    assert_eq!([project.read("a.txt"), project.read("b.txt")], ["1\n3\n", "2\n3\n"]);
    assert_nothing_is_left(&project);
}

#[test]
fn a_lock_file_is_regenerated_and_not_merged() {
    let script = r#"
        [ $TASK = 1 ] && meet 2 || after 1
        do_task; mkdir -p crates/c$TASK/src; : > crates/c$TASK/src/lib.rs
        printf '[package]\nname = "c%s"\nedition = "2021"\n' $TASK > crates/c$TASK/Cargo.toml
        cargo update --workspace --offline --quiet"#;
    let mut project = project(TWO, script);
    project.allow_cargo();
    project.write("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['crates/*']\n");
    project.write("crates/c0/Cargo.toml", "[package]\nname = 'c0'\nedition = '2021'\n");
    project.write("crates/c0/src/lib.rs", "");
    project.sh("cargo update --workspace --offline --quiet");
    project.commit();
    project.specorch(&["run", "--jobs=2", "--unattended"]).exits(0).says("Regenerated Cargo.lock");
    assert_eq!(project.calls().len(), 2);
    project.sh("cargo metadata --locked --offline --format-version 1 && grep -q c1 Cargo.lock");
    project.assert_clean();
}

#[test]
fn what_no_commit_can_hold_is_kept_and_named() {
    let project = project(TWO, "do_task; [ $TASK = 2 ] || echo KEY=1 > .env");
    project.specorch(&RUN).exits(0).says("Its changes to .env cannot leave its lane");
    assert_eq!(project.sh("cat .kiro/state/aside/*/.env").trim(), "KEY=1");
}

#[test]
fn a_task_that_an_agent_adds_in_its_lane_reaches_the_list_and_its_own_tick_does_not() {
    let script = format!(
        r#"if [ $TASK = 1 ]; then
             sed 's/\[ \] 2/[x] 2/' {TASKS} > "$OUT/t"; cp "$OUT/t" {TASKS}
             after 2; echo '- [ ] 3. Build c' >> {TASKS}
           fi; do_task"#
    );
    let project = project(TWO, &script);
    project.specorch(&["run", "--jobs=2", "--unattended"]).exits(0);
    assert_eq!((project.boxes(), landed(&project, "main").concat()), ("xxx".into(), "213".into()));
    project.assert_clean();
}

#[test]
fn a_hooks_refusal_goes_back_to_the_lane_and_leaves_the_checkout_clean() {
    let project = project(TWO, "do_task; rm -f bad; [ $TASK$ATTEMPT != 11 ] || : > bad");
    project.add_hook("pre-commit", "if [ -e bad ]; then echo 'bad is here'; exit 1; fi");
    project.specorch(&RUN).exits(0);
    assert!(project.prompt("implement", "1", 2).contains("bad is here"));
    assert_eq!((project.calls().len(), project.has("bad")), (3, false));
    assert_nothing_is_left(&project);
}

#[test]
fn an_agents_own_commits_and_branches_in_a_lane_do_not_land() {
    let script = "[ $TASK = 1 ] || git switch -qc mine; do_task; git add -A; git commit -qm own";
    let project = project(TWO, script);
    project.specorch(&RUN).exits(0);
    assert_eq!(project.task_commits().len(), 2);
    assert_eq!(sorted(project.evidence()), ["1 tested", "2 tested"]);
    assert_nothing_is_left(&project);
}
