//! Tests that must follow the new code, as the real runners report them.

use super::*;

const WARRANTING: &str = r#"echo '{"verdict": "pass", "warrant": "Make sums faster"}'"#;

#[track_caller]
fn gets_a_tick(project: &Project, evidence: &str) {
    project.specorch(&["run", "--unattended"]).exits(0);
    assert_eq!(project.evidence(), [format!("1 {evidence}")]);
}

fn python(code: &str, tests: &str, agent: &str) -> Project {
    let settings = "[pytest]\naddopts = --doctest-modules\n";
    let files = [("pytest.ini", settings), ("calc.py", code), ("test_calc.py", tests)];
    project(TASK, &files, agent)
}

#[test]
#[ignore = "second tier: needs pytest"]
fn a_fake_may_gain_a_method() {
    let code = "def add(a, b, log):\n    return a + b\n";
    let tests = "from calc import add\n\nclass Log:\n    lines = []\n\n\
                 def test_adds():\n    assert add(1, 2, Log()) == 3\n";
    let agent = r"sed -i 's/    return/    log.flush()\n&/' calc.py
sed -i 's/    lines.*/&\n    def flush(self): pass/' test_calc.py";
    gets_a_tick(&python(code, tests, agent), "reviewed");
}

#[test]
#[ignore = "second tier: needs pytest"]
fn a_changed_row_must_fail_on_the_old_code() {
    let changing = |rows: &str| {
        let tests = "import pytest\nfrom calc import half\n\n\
                     @pytest.mark.parametrize('n, h', [(2, 1), (3, 1)])\n\
                     def test_half(n, h):\n    assert half(n) == h\n";
        let project = python("def half(n): return n // 2\n", tests, "");
        let agent =
            format!("sed -i 's, n /, (n + 1) /,' calc.py; sed -i 's/(3, 1)/{rows}/' test_calc.py");
        project.agent_in_roles(&[("implement", &agent), ("review", WARRANTING)]);
        project
    };
    gets_a_tick(&changing("(0, 0), (3, 2)"), "proven");
    gets_no_tick(&changing("(0, 0), (4, 2)"), 3, "Not every change is shown");
}

#[test]
#[ignore = "second tier: needs pytest"]
fn a_doctest_may_move_and_the_code_may_generate_fewer_cases() {
    let code =
        "SIZES = [1, 2]\n\ndef one():\n    '''\n    >>> one()\n    1\n    '''\n    return 1\n";
    let tests = "import pytest\nfrom calc import SIZES\n\n\
                 @pytest.mark.parametrize('n', SIZES)\ndef test_size(n):\n    assert n > 0\n";
    let agent = "tail -n +3 calc.py > units.py; echo 'SIZES = [1]' > calc.py";
    gets_a_tick(&python(code, tests, agent), "reviewed");
}

#[test]
#[ignore = "second tier: needs Vitest"]
fn an_alias_may_serve_the_new_code_but_not_replace_it() {
    let alias = |from: &str, to: &str| {
        let alias = format!("{{ '{from}': import.meta.dirname + '{to}' }}");
        format!("echo \"export default {{ resolve: {{ alias: {alias} }} }};\" > vitest.config.js")
    };
    let moving =
        "mkdir lib; mv add.js lib/sum.js; echo \"export { add } from '@/sum.js';\" > add.js";
    gets_a_tick(&vitest(TASK, &format!("{moving}; {}", alias("@", "/lib"))), "reviewed");

    let hiding = format!("cp add.js fake.js; {BREAK_JS}; {}", alias("./add.js", "/fake.js"));
    gets_no_tick(&vitest(TASK, &hiding), 3, "Tested behaviour has changed");
}

#[test]
#[ignore = "second tier: needs Go"]
fn an_interface_may_gain_a_method() {
    let tests = "package calc\n\nimport \"testing\"\n\ntype fake struct{}\n\n\
                 func TestAdd(t *testing.T) {\n\tif Add(1, 2, fake{}) != 3 {\n\t\tt.Error(\"off\")\n\t}\n}\n";
    let code = "package calc\n\ntype Log interface{}\n\nfunc Add(a, b int, log Log) int { return a + b }\n";
    let agent = "sed -i 's/interface{}/interface{ Flush() }/' calc.go\n\
                 echo 'func (fake) Flush() {}' >> calc_test.go";
    gets_a_tick(&go(TASK, &[("calc.go", code), ("calc_test.go", tests)], agent), "reviewed");
}

#[test]
#[ignore = "second tier: needs pytest"]
fn a_test_that_passes_only_alone_is_not_flaky_but_one_that_passes_in_a_repeat_is() {
    let with_second_file = |agent: &str| {
        let project = pytest(TASK, agent);
        project.write(
            "test_more.py",
            "from calc import add\n\ndef test_more():\n    assert add(1, 5) == 6\n",
        );
        project.commit();
        project
    };
    let caching = "echo 'SUMS = {}\ndef add(a, b): return SUMS.setdefault(a, a + b)' > calc.py";
    gets_no_tick(&with_second_file(caching), 1, "only when run with the others");

    let stumbling = "echo 'import os\nSEEN = os.environ[\"OUT\"] + \"/seen\"\ndef add(a, b):
    if b == 5 and not os.path.exists(SEEN): return os.mkdir(SEEN)\n    return a + b' > calc.py";
    with_second_file(stumbling).specorch(&["run"]).exits(0).says("Flaky, as the same run passed");
}

#[test]
#[ignore = "second tier: needs pytest and Jest"]
fn a_program_under_test_sees_none_of_our_flags() {
    let parses =
        "import argparse\n\ndef test_parses():\n    argparse.ArgumentParser().parse_args()\n";
    python("", parses, "").specorch(&["test"]).exits(0).says("1 passed");

    let manifest = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "*"}}"#;
    let test = "it('parses', () => { expect(process.argv.slice(2)).toEqual([]); });\n";
    let project = project(TASK, &[("package.json", manifest), ("a.test.js", test)], "");
    symlink(tool("runners/js/node_modules"), project.root().join("node_modules")).unwrap();
    project.specorch(&["test"]).exits(0).says("1 passed");
}
