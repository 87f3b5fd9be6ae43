//! What is asked of a person at a real terminal, which `script` provides.

use crate::support::Project;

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
