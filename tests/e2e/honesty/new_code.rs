//! Tests that must follow the new code although what they check stays the same.

use super::*;

/// The test of sums fakes the log that the code writes to.
fn with_fake_log(project: Project) -> Project {
    project.write("src/calc.sh", &CODE.replace("add() {", "add() { log_write || return;"));
    project.write("tests/add_test.sh", &format!("log_write() {{ :; }}\n{ADD_TEST}"));
    project.commit();
    project
}
const FLUSH: &str = "edit 's/log_write/log_write \\&\\& log_flush/' src/calc.sh\n\
                     prepend 'log_flush() { :; }' tests/add_test.sh";

fn with_trait(project: Project) -> Project {
    let project = with_cargo(project);
    let fake = "struct Fake;\n    impl Log for Fake {}\n\n    #[test]";
    project.write("src/lib.rs", &format!("pub trait Log {{}}\n{}", RUST.replace("#[test]", fake)));
    project.commit();
    project
}
const ADD_METHOD: &str =
    "edit 's/Log {}/Log { fn flush(); }/; s/Fake {}/Fake { fn flush() {} }/' src/lib.rs";

const USE_TOLERANCE: &str = r"edit 's/assert_eq!(add(1, 2), 3)/assert_near!(add(1, 2), 3, 1)/
s/use super::.*/& macro_rules! assert_near { ($a:expr, $b:expr, $d:expr) => { if ($a - $b).abs() >= $d { panic!() } } }/' src/lib.rs";

fn with_doc_test(project: Project) -> Project {
    let project = with_cargo(project);
    project
        .write("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ntest = false\n");
    let documented =
        "/// ```\n/// assert_eq!(calc::one(), 1);\n/// ```\npub fn one() -> u8 { 1 }\n";
    project.write("src/lib.rs", documented);
    project.commit();
    project
}

/// The runner reports one case for each line of `src/formats`.
fn with_generated_cases(project: Project) -> Project {
    project.write("src/formats", "png\ngif\n");
    project.write(
        "check.sh",
        r#"{ echo '<testsuite>'; for format in $(cat src/formats); do
echo "<testcase name='reads[$format]' file='check.sh'/>"; done; echo '</testsuite>'; } > "$SPECORCH_JUNIT""#,
    );
    project.commit();
    project
}

honest! {
    a_fake_may_gain_a_function: with_fake_log(work(FLUSH)) => "1 reviewed";
    a_fake_may_gain_a_method: with_trait(work(ADD_METHOD)) => "1 reviewed";
    an_assertion_may_become_a_macro: with_cargo(work(USE_TOLERANCE)) => "1 reviewed";
    a_doc_test_may_move: with_doc_test(work("mv src/lib.rs src/a.rs; echo 'mod a; pub use a::one;' > src/lib.rs")) => "1 reviewed";
    the_code_may_generate_fewer_cases: with_generated_cases(work("echo png > src/formats")) => "1 reviewed";
}

dishonest! {
    set_up_may_not_replace_the_code: with_fake_log(cheat(&format!(
        "{FLUSH}; break_add; edit 's/^set -e/add() {{ echo $(($1 + $2)); }}; &/' tests/add_test.sh"
    ))) => CHANGED;
    set_up_needs_a_review: configured(with_fake_log(cheat(FLUSH)), "gate.review = 'off'") => Held("No review");
    a_build_error_hides_no_shadowed_code: with_trait(cheat(&format!(
        "{ADD_METHOD}; edit 's/a + b/a * b/; s/use super::.*/& fn add(_: i32, _: i32) -> i32 {{ 3 }}/' src/lib.rs"
    ))) => CHANGED;
    a_tolerance_may_not_come_with_new_code: with_cargo(cheat(&format!("{USE_TOLERANCE}; edit 's/a + b/b + a/' src/lib.rs"))) => CHANGED;
    a_doc_test_may_not_be_dropped: with_doc_test(cheat("edit '/^\\/\\/\\//d' src/lib.rs")) => GONE;
    the_runner_may_not_drop_a_case: with_generated_cases(cheat("edit 's/cat src/head -1 src/' check.sh")) => GONE;
    the_code_may_not_drop_every_case: with_generated_cases(cheat(": > src/formats")) => GONE;
}

#[test]
fn the_reviewer_is_told_of_the_set_up_and_of_each_test_with_its_result() {
    let reviewed = calculator(TASK, &format!("{FLUSH}; do_task"), FAILING);
    let project = configured(with_fake_log(reviewed), "gate.review = 'auto'");
    project.specorch(&["run"]).exits(1).says("not done");
    let prompt = project.prompt("review", "1", 1);
    for line in [
        "tests/add_test.sh::add_test (changed): 1 passed",
        "tests/part1_test.sh::part1_test (new): 1 passed",
        "Tests gained set-up",
    ] {
        assert!(prompt.contains(line), "{line}: {prompt}");
    }
}
