//! What a person is asked and shown at a real terminal, which `script` provides.

use crate::support::*;

/// Runs specorch at a terminal, types `answer` once it asks, and gives its exit code.
fn answering(project: &Project, arguments: &str, answer: &str) -> String {
    let program = env!("CARGO_BIN_EXE_specorch");
    project.sh(&format!(
        r#"rm -f "$OUT/screen" "$OUT/ended"
        {{ until grep -qs 'y/N' "$OUT/screen" || [ -e "$OUT/ended" ]; do sleep 0.02; done; echo {answer}; }} |
        {{ code=0; script -qfec '{program} {arguments}' "$OUT/screen" > /dev/null || code=$?
           : > "$OUT/ended"; echo $code; }}"#
    ))
}

#[test]
#[ignore = "second tier: needs script"]
fn a_red_baseline_is_recorded_if_the_person_agrees() {
    for arguments in ["run", "run --detach"] {
        let project = Project::new("- [ ] 1. Build a\n");
        project.write("tests/old_test.sh", "exit 1");
        project.commit();
        assert_eq!(answering(&project, arguments, "n"), "4", "{arguments}");
        assert_eq!(answering(&project, arguments, "y"), "0", "{arguments}");
        project.specorch(&["watch"]).exits(0);
        project.specorch(&["shutdown"]);
        assert_eq!(project.evidence(), ["1 tested"]);
    }
}

#[test]
#[ignore = "second tier: needs script"]
fn run_and_watch_draw_a_line_for_each_lane() {
    let mut project = Project::new("- [ ] 1. [P] Build a\n- [ ] 2. [P] Build b\n");
    project.set_variable("TERM", "xterm");
    project.agent("hold; do_task");
    let at_a_terminal = |arguments: &str, screen: &str| {
        let (program, screen) = (env!("CARGO_BIN_EXE_specorch"), project.outside(screen));
        let command = format!("stty cols 100 rows 30; {program} {arguments}");
        let running = Running::start(
            project.program("script", &["-qfec", &command, screen.to_str().unwrap()]),
        );
        wait_until("both lines", || {
            let shown = std::fs::read_to_string(&screen).unwrap_or_default();
            shown.contains("lane 0, task 1: ") && shown.contains("lane 1, task 2: ")
        });
        running
    };
    let both = [at_a_terminal("run --jobs=2", "run"), at_a_terminal("watch", "watch")];
    project.release();
    both.into_iter().for_each(|running| drop(running.wait().exits(0)));
}
