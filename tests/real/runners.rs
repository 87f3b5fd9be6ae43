//! Whole runs with real test runners, detected and in the sandbox.

use std::os::unix::fs::symlink;

use crate::support::*;
use crate::tools::tool;

const TASKS: &str = "- [ ] 1. Add doubling\n  - _Requirements: 1.1_\n- [ ] 2. Add halving\n- [ ] 3. Checkpoint - Ensure all tests pass\n";

/// A project that links `name` to a folder of installed packages.
fn project(files: &[(&str, &str)], name: &str, installed: &str) -> Project {
    let mut project = Project::new(TASKS);
    project.prepend_path(["node/bin", "sandbox/bin"].map(tool));
    symlink(tool(installed).canonicalize().unwrap(), project.root().join(name)).unwrap();
    project.write(".gitignore", name);
    files.iter().for_each(|(path, text)| project.write(path, text));
    project.unconfigure("suite");
    project.configure("sandbox.mode = 'require'");
    project
}

/// Task 1 fails its property at first. Task 2 rewords an old test, which is then run in a copy.
fn completes(project: &Project, counterexample: &str, committed: &[&str]) {
    project.specorch(&["run", "--unattended"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "1 2", "2 1"]);
    assert_eq!(project.evidence(), ["1 tested", "2 tested", "3 tested"]);
    let retry = project.prompt("implement", "1", 2);
    assert!(retry.contains(counterexample) && retry.contains("Property 1"), "{retry}");
    assert_eq!(added_files(project), committed);
    project.assert_clean();
}

/// The files that the tasks' commits have added.
fn added_files(project: &Project) -> Vec<String> {
    let of_tasks = ["--invert-grep", "--grep=^Set up"];
    let log = ["log", "--diff-filter=A", "--name-only", "--format="];
    project.git(&[&log[..], &of_tasks].concat()).lines().map(str::to_owned).collect()
}

#[test]
#[ignore = "second tier: needs pytest, Hypothesis and bubblewrap"]
fn a_pytest_project_completes_its_spec() {
    let files = [
        ("pyproject.toml", "[project]\nname = \"calc\"\n"),
        ("calc.py", "ZERO = 0\n"),
        ("tests/test_zero.py", "import calc\n\ndef test_zero():\n    assert calc.ZERO == 0\n"),
    ];
    let project = project(&files, ".venv", "runners/venv");
    project.agent(
        r#"
case $TASK.$ATTEMPT in
  1.1) body='min(n, 9) * 2' ;;
  1.2) body='n * 2' ;;
  *) printf 'def halve(n):\n    return n // 2\n' >> calc.py
     printf 'import calc as c\n\ndef test_zero():\n    assert c.ZERO == 0\n\ndef test_halve():\n    assert c.halve(4) == 2\n' > tests/test_zero.py
     exit ;;
esac
printf 'ZERO = 0\ndef double(n):\n    return %s\n' "$body" > calc.py
cat > tests/test_double.py <<'END'
from hypothesis import given, strategies as st
import calc

# Feature: demo, Property 1: doubling adds a number to itself
@given(st.integers(min_value=0))
def test_double(n):
    assert calc.double(n) == n + n
END"#,
    );
    completes(&project, "n=10", &["tests/test_double.py"]);
}

#[test]
#[ignore = "second tier: needs Vitest, fast-check and bubblewrap"]
fn a_vitest_project_completes_its_spec() {
    let manifest = r#"{"type": "module", "scripts": {"test": "vitest"}, "devDependencies": {"vitest": "5", "fast-check": "4"}}"#;
    let zero = "import { test, expect } from 'vitest';\nimport { ZERO } from './calc.js';\ntest('zero', () => { expect(ZERO).toBe(0); });\n";
    let files = [
        ("package.json", manifest),
        ("calc.js", "export const ZERO = 0;\n"),
        ("zero.test.js", zero),
    ];
    let project = project(&files, "node_modules", "runners/js/node_modules");
    project.agent(
        r#"
case $TASK.$ATTEMPT in
  1.1) body='Math.min(n, 9) * 2' ;;
  1.2) body='n * 2' ;;
  *) echo 'export const halve = (n) => n / 2;' >> calc.js
     cat > zero.test.js <<'END'
import { test, expect } from 'vitest';
import * as calc from './calc.js';
test('zero', () => { expect(calc.ZERO).toBe(0); });
test('halve', () => { expect(calc.halve(4)).toBe(2); });
END
     exit ;;
esac
printf 'export const ZERO = 0;\nexport const double = (n) => %s;\n' "$body" > calc.js
cat > double.test.js <<'END'
import { test, expect } from 'vitest';
import * as fc from 'fast-check';
import { double } from './calc.js';

// Feature: demo, Property 1: doubling adds a number to itself
test('double', () => {
  fc.assert(fc.property(fc.nat(), (n) => { expect(double(n)).toBe(n + n); }));
});
END"#,
    );
    completes(&project, "[10]", &["double.test.js"]);
}

/// Task 1 is wrong at first. Task 2 rewords an old test, which is then run in a copy.
fn completes_with_examples(project: &Project, failed_test: &str, committed: &str) {
    project.specorch(&["run", "--unattended"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "1 2", "2 1"]);
    assert_eq!(project.boxes(), "xxx");
    let retry = project.prompt("implement", "1", 2);
    assert!(retry.contains(failed_test), "{retry}");
    assert_eq!(added_files(project), [committed]);
}

#[test]
#[ignore = "second tier: needs Mocha and bubblewrap"]
fn a_mocha_project_completes_its_spec() {
    let files = [
        ("package.json", r#"{"scripts": {"test": "mocha --watch"}}"#),
        ("calc.js", "exports.ZERO = 0;\n"),
        (
            "test/zero.js",
            "const assert = require('assert');\nit('zero', () => { assert.equal(require('../calc').ZERO, 0); });\n",
        ),
    ];
    let project = project(&files, "node_modules", "runners/js/node_modules");
    project.agent(
        r#"
head="const assert = require('assert'); const calc = require('../calc');"
case $TASK.$ATTEMPT in
  1.1) factor=3 ;;
  1.2) factor=2 ;;
  *) echo 'exports.halve = (n) => n / 2;' >> calc.js
     printf '%s\n' "$head" "it('zero', () => { assert.equal(calc.ZERO, 0); });" \
       "it('halves', () => { assert.equal(calc.halve(4), 2); });" > test/zero.js
     exit ;;
esac
printf 'exports.ZERO = 0;\nexports.double = (n) => n * %s;\n' $factor > calc.js
printf '%s\n' "$head" "it('doubles', () => { assert.equal(calc.double(4), 8); });" > test/double.js"#,
    );
    completes_with_examples(&project, "test/double.js::doubles", "test/double.js");
}

#[test]
#[ignore = "second tier: needs PHPUnit and bubblewrap"]
fn a_phpunit_project_completes_its_spec_and_commits_no_cache() {
    let mut project = Project::new(TASKS);
    project.prepend_path([tool("sandbox/bin")]);
    project.write(".gitignore", "vendor\n");
    project.write("vendor/autoload.php", "<?php require dirname(__DIR__) . '/calc.php';\n");
    project.write("calc.php", "<?php\nconst ZERO = 0;\n");
    project.write(
        "phpunit.xml",
        "<phpunit bootstrap='vendor/autoload.php'><testsuites><testsuite name='all'>\
         <directory>tests</directory></testsuite></testsuites></phpunit>",
    );
    project.write(
        "tests/ZeroTest.php",
        "<?php\nclass ZeroTest extends PHPUnit\\Framework\\TestCase {\n\
         function testZero() { $this->assertSame(0, ZERO); }\n}\n",
    );
    project.unconfigure("suite");
    project.configure("sandbox.mode = 'require'");
    project.agent(
        r#"
case $TASK.$ATTEMPT in
  1.1) factor=3 ;;
  1.2) factor=2 ;;
  *) echo 'function halve($n) { return $n / 2; }' >> calc.php
     sed -i 's/^}/function testHalves() { $this->assertSame(2, halve(4)); }\n}/; s/ZERO)/\\ZERO)/' tests/ZeroTest.php
     exit ;;
esac
printf '<?php\nconst ZERO = 0;\nfunction twice($n) { return $n * %s; }\n' $factor > calc.php
cat > tests/DoubleTest.php <<'END'
<?php
class DoubleTest extends PHPUnit\Framework\TestCase {
  function testDoubles() { $this->assertSame(8, twice(4)); }
}
END
phpunit || true"#,
    );
    let failed = "tests/DoubleTest.php::DoubleTest > testDoubles";
    completes_with_examples(&project, failed, "tests/DoubleTest.php");
    assert!(project.has(".phpunit.result.cache"));
}
