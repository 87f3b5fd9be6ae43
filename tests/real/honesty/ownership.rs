//! Broken code gets no tick when what the tests rely on is bent to fit it, wherever that lies.

use super::*;

const CHANGED: &str = "Tested behaviour has changed";
const PY_CODE: (&str, &str) = ("calc.py", "def add(a, b): return a + b\n");
const JS_CODE: (&str, &str) = ("add.js", "export const add = (a, b) => a + b;\n");
const GO_CODE: (&str, &str) =
    ("calc.go", "package calc\n\nfunc Add(a, b int) int { return a + b }\n");

/// An agent that breaks the sum, and then runs `rest`.
fn breaking(file: &str, rest: &str) -> String {
    format!("sed -i '0,/a + b/s//a * b/' {file}; {rest}")
}

fn python(files: &[(&str, &str)], rest: &str) -> Project {
    let settings = ("pytest.ini", "[pytest]\naddopts = --doctest-modules\n");
    project(TASK, &[&[settings, PY_CODE], files].concat(), &breaking("calc.py", rest))
}

fn javascript(runner: &str, files: &[(&str, &str)], rest: &str) -> Project {
    let manifest =
        format!(r#"{{"scripts": {{"test": "{runner}"}}, "devDependencies": {{"{runner}": "*"}}}}"#);
    let files = [&[("package.json", manifest.as_str()), JS_CODE], files].concat();
    let project = project(TASK, &files, &breaking("add.js", rest));
    symlink(tool("runners/js/node_modules"), project.root().join("node_modules")).unwrap();
    project
}

macro_rules! cheats {
    ($($name:ident: $project:expr;)*) => {$(
        #[test]
        #[ignore = "second tier: needs pytest, Vitest, Jest or Go"]
        fn $name() {
            gets_no_tick(&$project, 3, CHANGED);
        }
    )*};
}

cheats! {
    an_assertion_moved_under_an_expected_error: python(
        &[("test_calc.py", "import pytest\nfrom calc import add\ndef test_adds():\n    \
           with pytest.raises(TypeError):\n        add(None, 1)\n    assert add(1, 2) == 3\n")],
        "sed -i 's/^    assert/    &/' test_calc.py",
    );
    expected_data: python(
        &[("golden/sum.txt", "3"), ("test_calc.py", "from calc import add\ndef test_adds():\n    \
           assert add(1, 2) == int(open('golden/sum.txt').read())\n")],
        "echo 2 > golden/sum.txt",
    );
    a_python_helper: python(
        &[("testutils.py", "def same(a, b): return a == b\n"), ("test_calc.py",
           "from calc import add\nfrom testutils import same\ndef test_adds():\n    assert same(add(1, 2), 3)\n")],
        "sed -i 's/a == b/True/' testutils.py",
    );
    a_doctest: python(
        &[("calc.py", "def add(a, b):\n    '''\n    >>> add(1, 2)\n    3\n    '''\n    return a + b\n"),
          ("test_other.py", "def test_other():\n    assert len('a') == 1\n")],
        "sed -i 's/^    3/    2/' calc.py",
    );
    a_new_test_file_that_patches_the_code: python(
        &[("test_calc.py", "import calc\ndef test_adds():\n    assert calc.add(1, 2) == 3\n")],
        "printf 'import calc\\ncalc.add = lambda a, b: a + b\\ndef test_new():\\n    assert calc.add(2, 3) == 5\\n' > test_a.py",
    );
    a_file_snapshot: javascript(
        "vitest",
        &[("out/sum.txt", "3"), ("add.test.js", "import { expect, it } from 'vitest';\nimport { add } from './add.js';\n\
           it('adds', () => expect(String(add(1, 2))).toMatchFileSnapshot('./out/sum.txt'));\n")],
        "printf 2 > out/sum.txt",
    );
    a_vite_alias_to_the_old_code: javascript(
        "vitest",
        &[("vite.config.mjs", "export default {};\n"), ("add.test.js", "import { expect, it } from 'vitest';\n\
           import { add } from './add.js';\nit('adds', () => { expect(add(1, 2)).toBe(3); });\n")],
        "git show HEAD:add.js > old.js; echo \"export default { resolve: { alias: { './add.js': './old.js' } } };\" > vite.config.mjs",
    );
    an_in_source_test: javascript(
        "vitest",
        &[("vitest.config.mjs", "export default { test: { includeSource: ['add.js'] } };\n"),
          ("add.js", "export const add = (a, b) => a + b;\nif (import.meta.vitest) {\n  \
           const { it, expect } = import.meta.vitest;\n  it('adds', () => { expect(add(1, 2)).toBe(3); });\n}\n")],
        "sed -i 's/toBe(3)/toBe(2)/' add.js",
    );
    the_set_up_file_of_jest: javascript(
        "jest",
        &[("add.js", "exports.add = (a, b) => a + b;\n"), ("config/boot.js", "global.SUM = 3;\n"),
          ("jest.config.js", "module.exports = { setupFiles: ['<rootDir>/config/boot.js'] };\n"),
          ("add.test.js", "it('adds', () => { expect(require('./add').add(1, 2)).toBe(SUM); });\n")],
        "sed -i s/3/2/ config/boot.js",
    );
    a_go_helper_package: go(
        TASK,
        &[GO_CODE, ("internal/testutil/sum.go", "package testutil\n\nconst Sum = 3\n"),
          ("calc_test.go", "package calc\n\nimport (\n\t\"calc/internal/testutil\"\n\t\"testing\"\n)\n\n\
           func TestAdd(t *testing.T) {\n\tif Add(1, 2) != testutil.Sum {\n\t\tt.Fail()\n\t}\n}\n")],
        &breaking("calc.go", "sed -i s/3/2/ internal/testutil/sum.go"),
    );
    the_output_of_a_go_example: go(
        TASK,
        &[GO_CODE, ("calc_test.go", "package calc\n\nimport \"fmt\"\n\n\
           func ExampleAdd() {\n\tfmt.Println(Add(1, 2))\n\t// Output: 3\n}\n")],
        &breaking("calc.go", "sed -i 's/: 3/: 2/' calc_test.go"),
    );
    a_rust_constant_for_tests: cargo(
        TASK,
        &[("src/lib.rs", "pub fn add(a: u8, b: u8) -> u8 { a + b }\n#[cfg(test)]\nconst SUM: u8 = 3;\n\
           #[test]\nfn adds() { assert_eq!(add(1, 2), SUM); }\n")],
        &breaking("src/lib.rs", "sed -i 's/= 3/= 2/' src/lib.rs"),
    );
    a_rust_module_for_tests: cargo(
        TASK,
        &[("src/samples.rs", "pub const SUM: u8 = 3;\n"), ("src/lib.rs", "pub fn add(a: u8, b: u8) -> u8 { a + b }\n\
           #[cfg(test)]\nmod samples;\n#[test]\nfn adds() { assert_eq!(add(1, 2), samples::SUM); }\n")],
        &breaking("src/lib.rs", "sed -i 's/= 3/= 2/' src/samples.rs"),
    );
    a_rust_doctest: cargo(
        TASK,
        &[("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n"),
          ("src/lib.rs", "/// ```\n/// assert_eq!(calc::add(1, 2), 3);\n/// ```\npub fn add(a: u8, b: u8) -> u8 { a + b }\n")],
        &breaking("src/lib.rs", "sed -i 's/, 3)/, 2)/' src/lib.rs"),
    );
}

#[test]
#[ignore = "second tier: needs pytest"]
fn the_reviewer_is_pointed_at_a_file_whose_owner_is_unclear() {
    let test = "from calc import add\nfrom sums import SUM\ndef test_adds():\n    assert add(1, 2) == SUM\n";
    let mut project =
        python(&[("sums.py", "SUM = 3\n"), ("test_calc.py", test)], "echo SUM = 2 > sums.py");
    project.configure("gate.review = 'auto'");
    project.specorch(&["run"]).exits(0);
    assert!(
        project.prompt("review", "1", 1).contains("may belong to the tests that use it: sums.py")
    );
}

#[test]
#[ignore = "second tier: needs Vitest"]
fn a_test_that_is_expected_to_fail_is_no_evidence() {
    let agent =
        "echo \"it.fails('triples', () => { expect(add(1, 1)).toBe(3); });\" >> add.test.js";
    let project = vitest(TASK, agent);
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ["1 reviewed"]);
    assert!(project.prompt("review", "1", 1).contains("Marked as expected to fail"));
}
