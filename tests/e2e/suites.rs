//! Suites that nobody configured.

use crate::support::*;

#[test]
fn a_project_that_starts_empty_gets_its_suite_from_its_first_task() {
    let mut project = Project::new("- [ ] 1. Set up the crate\n- [ ] 2. Add doubling\n");
    project.unconfigure("suite");
    project.allow_cargo();
    project.agent(
        r#"
        case $TASK.$ATTEMPT in
          1.*) printf '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2024"\n' > Cargo.toml
               mkdir src; : > src/lib.rs; exit ;;
          2.1) factor=3 ;;
          *) factor=2 ;;
        esac
        echo "pub fn double(n: u8) -> u8 { n * $factor }" > src/lib.rs
        mkdir -p tests
        echo '#[test] fn doubles() { assert_eq!(sum::double(4), 8); }' > tests/double.rs"#,
    );
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1", "2 2"]);
    assert_eq!(project.evidence(), ["1 unverified", "2 tested"]);
    assert!(!project.prompt("implement", "1", 1).contains("cargo test"));
    assert!(project.prompt("implement", "2", 1).contains("cargo test"));
    let retry = project.prompt("implement", "2", 2);
    assert!(retry.contains("tests/double.rs::doubles") && retry.contains("left: 12"), "{retry}");
    assert!(!project.git(&["ls-files"]).contains("target/"));
}

#[test]
fn tests_that_no_known_runner_runs_stop_the_run_before_the_agent_is_called() {
    let mut project = Project::new("- [ ] 1. Add a cart\n");
    project.write("pom.xml", "<project/>");
    project.write("src/test/java/CartTest.java", "class CartTest {}");
    project.unconfigure("suite");
    project.specorch(&["run"]).exits(4).says("[[suite]]").says(r#"["mvn", "-B", "test"]"#);
    assert_eq!((project.calls().len(), project.boxes().as_str()), (0, " "));
}

#[test]
fn a_failing_prepare_stops_the_run_before_the_agent_is_called() {
    let mut project = Project::new("- [ ] 1. Add a cart\n");
    let prepare = "['sh', '-c', 'echo no database; exit 9']";
    project.configure(&format!(
        "suite = [{{ runner = 'command', command = ['true'], prepare = {prepare} }}]"
    ));
    project.specorch(&["run"]).exits(4).says("no database");
    assert!(project.calls().is_empty());
}
