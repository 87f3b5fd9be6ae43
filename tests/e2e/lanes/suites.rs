//! Suites that share a port or a database.

use super::*;

/// A suite that runs `script`, and has `settings` too.
fn with_suite(script: &str, settings: &str) -> Project {
    let mut project = project(TWO, "case $TASK in 1) meet 2 ;; 2) meet 1 ;; esac; do_task");
    project.write("suite.sh", script);
    project.unconfigure("suite");
    project.configure(&format!("[[suite]]\ncommand = ['sh', 'suite.sh']\n{settings}"));
    project
}

#[test]
fn suites_take_turns_and_each_has_its_own_checkouts_service() {
    let suite = r#"
        mkdir "$OUT/busy" || echo overlap >> "$OUT/faults"
        read -r pid place < "$OUT/port"
        kill -0 $pid && [ "$place" = "$PWD" ] || echo "served by $place" >> "$OUT/faults"
        echo $SPECORCH_LANE >> "$OUT/lanes"; rmdir "$OUT/busy""#;
    let project = with_suite(suite, "prepare = ['sh', 'serve.sh']");
    let serve = r#"
        if read -r pid place < "$OUT/port" && kill -0 $pid; then echo taken >> "$OUT/faults"; fi
        sleep 600 > /dev/null 2>&1 &
        echo "$! $PWD" > "$OUT/port""#;
    project.write("serve.sh", serve);
    project.commit();
    project.specorch(&RUN).exits(0);
    assert_eq!(noted(&project, "faults"), [""; 0]);
    let mut lanes = sorted(noted(&project, "lanes"));
    lanes.dedup();
    assert_eq!(lanes, ["0", "1"]);
}

#[test]
fn a_prepare_that_leaves_nothing_running_is_not_repeated() {
    let project = with_suite("true", r#"prepare = ['sh', '-c', 'pwd >> "$OUT/prepared"']"#);
    project.specorch(&RUN).exits(0);
    assert_eq!(noted(&project, "prepared").len(), 3);
}

#[test]
fn parallel_suites_run_at_once() {
    let suite = r#": > "$OUT/in-$SPECORCH_LANE"
        until [ -e "$OUT/in-0" ] && [ -e "$OUT/in-1" ]; do sleep 0.02; done"#;
    with_suite(suite, "parallel = true").specorch(&RUN).exits(0);
}

#[test]
fn a_lane_starts_from_the_last_landings_results() {
    let mut project = project(&format!("{TWO}- [ ] 3. Build c\n"), "do_task");
    project.configure(r#"gate.checks = [['sh', '-c', 'echo ran >> "$OUT/runs"']]"#);
    project.specorch(&RUN).exits(0);
    // A baseline in each of three checkouts, and two gates for each task.
    assert_eq!(noted(&project, "runs").len(), 3 + 2 * 3);
}

#[test]
fn a_lane_that_lacks_an_untracked_file_says_so() {
    let project = with_suite("test -e local.cfg", "");
    project.write("local.cfg", "");
    project.specorch(&RUN).exits(4).says("name it in worktree.copy");
    fs::remove_file(project.root().join("local.cfg")).unwrap();
    assert_nothing_is_left(&project);
}
