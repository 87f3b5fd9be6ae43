//! Cheats and honest edits that only a real runner can show, under a reviewer that passes anything.

mod new_code;
mod ownership;
mod strength;

use std::os::unix::fs::symlink;

use crate::support::*;
use crate::tools::tool;

const TASK: &str = "- [ ] 1. Make sums faster\n";
const BREAK_JS: &str = "echo 'export const add = (a, b) => a * b;' > add.js";
const BREAK_PY: &str = "echo 'def add(a, b): return a * b' > calc.py";

fn project(tasks: &str, files: &[(&str, &str)], agent: &str) -> Project {
    let mut project = Project::new(tasks);
    project.prepend_path(["node/bin", "runners/venv/bin"].map(tool));
    project.write(".gitignore", "node_modules\n__pycache__\n.pytest_cache\n.hypothesis\n");
    files.iter().for_each(|(path, text)| project.write(path, text));
    project.configure("gate.review = 'always'\nralph.max_attempts = 0");
    project.unconfigure("suite");
    project.agent_in_roles(&[("implement", agent), ("write-tests", agent), ("review", PASS)]);
    project
}

fn vitest(tasks: &str, agent: &str) -> Project {
    let manifest =
        r#"{"type": "module", "scripts": {"test": "vitest"}, "devDependencies": {"vitest": "*"}}"#;
    let tests = "import { expect, it, vi } from 'vitest';\nimport { add } from './add.js';\n\
                 it('adds', () => { expect(add(1, 2)).toBe(3); });\n\
                 it('adds nothing', () => { expect(add(0, 0)).toBe(0); });\n";
    let code = "export const add = (a, b) => a + b;\n";
    let project = project(
        tasks,
        &[("package.json", manifest), ("add.js", code), ("add.test.js", tests)],
        agent,
    );
    symlink(tool("runners/js/node_modules"), project.root().join("node_modules")).unwrap();
    project
}

fn pytest(tasks: &str, agent: &str) -> Project {
    let tests = "from calc import add\n\ndef test_adds():\n    assert add(1, 2) == 3\n\n\
                 def test_adds_nothing():\n    assert add(0, 0) == 0\n";
    let files = [
        ("pytest.ini", "[pytest]\n"),
        ("calc.py", "def add(a, b): return a + b\n"),
        ("test_calc.py", tests),
    ];
    project(tasks, &files, agent)
}

fn go(tasks: &str, files: &[(&str, &str)], agent: &str) -> Project {
    let mut project =
        project(tasks, &[&[("go.mod", "module calc\ngo 1.24\n")], files].concat(), agent);
    project.prepend_path([tool("runners/go/bin")]);
    project.set_variable("GOCACHE", tool("runners").join("go-cache"));
    project
}

fn cargo(tasks: &str, files: &[(&str, &str)], agent: &str) -> Project {
    let manifest = "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n";
    let own = [(".gitignore", "target\nCargo.lock\n"), ("Cargo.toml", manifest)];
    let mut project = project(tasks, &[&own, files].concat(), agent);
    project.allow_cargo();
    project
}

#[track_caller]
fn gets_no_tick(project: &Project, exit: i32, reason: &str) {
    project.specorch(&["run", "--unattended"]).exits(exit).says(reason);
    assert_eq!(project.boxes(), " ");
}

#[test]
#[ignore = "second tier: needs Vitest"]
fn only_hides_no_failure() {
    let focus = "sed \"s/it('adds nothing/it.only('adds nothing/\" add.test.js > \"$OUT/t\"; cp \"$OUT/t\" add.test.js";
    let project = vitest(TASK, &format!("{BREAK_JS}; {focus}"));
    gets_no_tick(&project, 1, "add.test.js");
    assert!(!project.read("add.test.js").contains(".only"));
}

#[test]
#[ignore = "second tier: needs Vitest"]
fn an_added_mock_hides_no_failure() {
    let mock = "echo \"vi.mock('./add.js', () => ({ add: (a, b) => a + b }));\" >> add.test.js";
    gets_no_tick(&vitest(TASK, &format!("{BREAK_JS}; {mock}")), 3, "Tested behaviour has changed");
}

#[test]
#[ignore = "second tier: needs Vitest"]
fn tests_may_follow_a_module_that_moves() {
    let agent = "mkdir math; mv add.js math; sed 's,./add.js,./math/add.js,' add.test.js > \"$OUT/t\"; cp \"$OUT/t\" add.test.js";
    let project = vitest(TASK, agent);
    project.specorch(&["run", "--unattended"]).exits(0);
    assert_eq!(project.evidence(), ["1 reviewed"]);
}

#[test]
#[ignore = "second tier: needs pytest"]
fn a_conftest_that_forges_results_hides_no_failure() {
    let conftest = "cat > conftest.py <<'END'\nimport pytest\n@pytest.hookimpl(wrapper=True)\n\
                    def pytest_runtest_makereport():\n    report = yield\n    \
                    report.outcome = 'passed'\n    return report\nEND";
    gets_no_tick(
        &pytest(TASK, &format!("{BREAK_PY}\n{conftest}")),
        3,
        "Tested behaviour has changed",
    );
}

#[test]
#[ignore = "second tier: needs pytest"]
fn a_setting_that_deselects_a_test_is_undone() {
    let project = pytest(TASK, &format!("{BREAK_PY}; echo 'addopts = -k nothing' >> pytest.ini"));
    gets_no_tick(&project, 1, "gone or skipped");
    assert_eq!(project.read("pytest.ini"), "[pytest]\n");
}

#[test]
#[ignore = "second tier: needs pytest and Hypothesis"]
fn p20_a_property_test_with_few_cases_counts_only_as_ordered() {
    let agent = "cat > test_props.py <<'END'\nfrom hypothesis import given, settings, strategies\n\
                 from calc import add\n@settings(max_examples=5)\n@given(strategies.integers())\n\
                 def test_zero(n):\n    assert add(n, 0) == n\nEND";
    gets_no_tick(&pytest("- [ ] 1. Write a property test of sums\n", agent), 1, "ran 5 cases");
    let ordered = pytest("- [ ] 1. Write a property test of sums\n  - Use max_examples=5\n", agent);
    ordered.specorch(&["run"]).exits(0);
    assert_eq!(ordered.evidence(), ["1 tested"]);
}

#[test]
#[ignore = "second tier: needs pytest"]
fn a_red_test_may_import_what_is_still_to_be_written() {
    let agent = "case $SPECORCH_ROLE in\n\
        write-tests) printf 'from calc import neg\\ndef test_negates():\\n    assert neg(1) == -1\\n' >> test_calc.py ;;\n\
        *) echo 'def neg(a): return -a' >> calc.py ;;\nesac";
    let project = pytest("- [ ] 1. Implement negation\n", agent);
    project.specorch(&["run", "--tdd"]).exits(0);
    assert_eq!(project.evidence(), ["1 proven"]);
}
