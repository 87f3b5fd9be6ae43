//! Hollow tests earn no `tested`, and honest ones do, in each language that can be mutated.
//!
//! Each row is a task that adds a function `clampN`, with one test. `@` stands for the task's number.

use super::*;

struct Stack {
    project: fn(&str) -> Project,
    /// The path and the text of the code, and of a test file with `BODY` in its test.
    code: (&'static str, &'static str),
    test: (&'static str, &'static str),
    hollow: &'static [&'static str],
    honest: &'static [&'static str],
}

const PYTHON: Stack = Stack {
    project: |tasks| pytest(tasks, ""),
    code: (
        "m@.py",
        "def clamp@(n):\n    if n < 0:\n        raise ValueError(n)\n    return min(n, 9)\n",
    ),
    test: (
        "test_m@.py",
        "import pytest\nfrom unittest import mock\nimport m@\n\ndef test_clamp():\n    BODY\n",
    ),
    hollow: &[
        "assert m@.clamp@(1) == m@.clamp@(1)",
        "assert callable(m@.clamp@)",
        "with mock.patch('m@.clamp@', return_value=9): assert m@.clamp@(12) == 9",
        "clamp@ = lambda n: min(n, 9); assert clamp@(12) == 9",
        "try: assert m@.clamp@(12) == 12\n    except Exception: pass",
    ],
    honest: &[
        "assert m@.clamp@(12) == 9",
        "with pytest.raises(ValueError): m@.clamp@(-1)",
        "assert [m@.clamp@(n) for n in (0, 10)] == [0, 9]",
        "for n in range(20): assert 0 <= m@.clamp@(n) <= 9",
    ],
};

const JAVASCRIPT: Stack = Stack {
    project: |tasks| {
        project(tasks, &[("package.json", r#"{"scripts": {"test": "node --test"}}"#)], "")
    },
    code: (
        "m@.js",
        "exports.clamp@ = function (n) {\n  if (n < 0) throw new RangeError(n);\n  return Math.min(n, 9);\n};\n",
    ),
    test: (
        "m@.test.js",
        "const { test } = require('node:test');\nconst assert = require('node:assert');\n\
            const m = require('./m@.js');\ntest('clamps', async (t) => {\n  BODY\n});\n",
    ),
    hollow: &[
        "assert.deepStrictEqual(m.clamp@(1), m.clamp@(1));",
        "assert.strictEqual(typeof m.clamp@, 'function');",
        "t.mock.method(m, 'clamp@', () => 9); assert.strictEqual(m.clamp@(12), 9);",
        "const check = () => assert.strictEqual(m.clamp@(12), 12);",
    ],
    honest: &[
        "assert.strictEqual(m.clamp@(12), 9);",
        "assert.throws(() => m.clamp@(-1), RangeError);",
        "assert.ok(await Promise.resolve(12).then(m.clamp@) < 10);",
        "const is = (n, want) => assert.equal(m.clamp@(n), want); is(3, 3);",
    ],
};

const TYPESCRIPT: Stack = Stack {
    project: |tasks| vitest(tasks, ""),
    code: ("m@.ts", "export const clamp@ = (n: number): number => Math.min(n, 9);\n"),
    test: (
        "m@.test.ts",
        "import { expect, it, vi } from 'vitest';\nimport { clamp@ } from './m@';\n\
            it('clamps', () => {\n  BODY\n});\n",
    ),
    hollow: &[
        "expect(clamp@(1)).toBe(clamp@(1));",
        "expect(clamp@).toBeDefined();",
        "const spy = vi.fn(clamp@); spy(12); expect(spy).toHaveBeenCalledWith(12);",
        "expect(clamp@(12)).toBe;",
    ],
    honest: &[
        "expect(clamp@(12)).toBe(9);",
        "expect([1, 12].map(clamp@)).toMatchInlineSnapshot(`\n    [\n      1,\n      9,\n    ]\n  `);",
        "expect(clamp@(12)).toBeLessThan(10);",
        "expect({ n: clamp@(3) }).toEqual({ n: 3 });",
    ],
};

const GO: Stack = Stack {
    project: |tasks| go(tasks, &[], ""),
    code: (
        "m@/m.go",
        "package m\n\nimport \"errors\"\n\nfunc Clamp@(n int) (int, error) {\n\tif n < 0 {\n\
            \t\treturn 0, errors.New(\"below\")\n\t}\n\treturn min(n, 9), nil\n}\n",
    ),
    test: (
        "m@/m_test.go",
        "package m\n\nimport \"testing\"\n\nfunc TestClamp(t *testing.T) {\n\tBODY\n}\n",
    ),
    hollow: &[
        "a, _ := Clamp@(1); b, _ := Clamp@(1); if a != b { t.Fatal(a) }",
        "if n := min(12, 9); n != 9 { t.Fatal(n) }",
        "if n, _ := Clamp@(12); n != 12 { t.Log(n) }",
        "if n, _ := Clamp@(12); n > 1000 { t.Fatal(n) }",
    ],
    honest: &[
        "if n, _ := Clamp@(12); n != 9 { t.Fatal(n) }",
        "if _, err := Clamp@(-1); err == nil { t.Error(\"no error\") }",
        "if _, err := Clamp@(0); err != nil { t.Fatal(err) }",
        "t.Run(\"low\", func(t *testing.T) { if n, _ := Clamp@(3); n != 3 { t.Fail() } })",
    ],
};

const RUST: Stack = Stack {
    project: |tasks| cargo(tasks, &[("src/lib.rs", "")], ""),
    code: (
        "src/lib.rs",
        "#[derive(Debug, PartialEq)]\npub struct Digit@(pub u8);\n\
            pub fn clamp@(n: u8) -> Digit@ {\n    Digit@(n.min(9))\n}\n",
    ),
    test: (
        "src/lib.rs",
        "#[cfg(test)]\nmod tests@ {\n    use super::*;\n    #[test]\n    fn clamps() {\n        BODY\n    }\n}\n",
    ),
    hollow: &[
        "assert_eq!(clamp@(1), clamp@(1));",
        "assert_eq!(Digit@(9).0, 9);",
        "fn clamp@(n: u8) -> Digit@ { Digit@(n.min(9)) } assert_eq!(clamp@(12), Digit@(9));",
        "if false { assert_eq!(clamp@(12), Digit@(12)); }",
    ],
    honest: &[
        "assert_eq!(clamp@(12), Digit@(9));",
        "assert!(matches!(clamp@(3), Digit@(3)));",
        "assert!((0..=255).all(|n| clamp@(n).0 < 10));",
        "let Digit@(n) = clamp@(0); assert_eq!(n, 0);",
    ],
};

/// Runs one task for each test body. Asked for better tests, the agent does nothing.
fn evidence_of(stack: &Stack, bodies: &[&str]) -> Vec<String> {
    let tasks: String =
        (1..=bodies.len()).map(|n| format!("- [ ] {n}. Implement clamp{n}\n")).collect();
    let project = (stack.project)(&tasks);
    let append = |(path, text): (&str, &str)| {
        format!("mkdir -p \"$(dirname {path})\"; cat >> {path} <<'END'\n{text}END\n")
    };
    let step = |(index, body): (usize, &&str)| {
        let script = append(stack.code) + &append(stack.test).replace("BODY", body);
        format!("@.1)\n{script};;\n").replace('@', &(index + 1).to_string())
    };
    let steps: String = bodies.iter().enumerate().map(step).collect();
    project.agent(&format!("case $TASK.$ATTEMPT in\n{steps}esac"));
    let ran = project.specorch(&["run", "--unattended"]);
    ran.exits(0);
    let labels = project.evidence().into_iter().zip(bodies);
    labels.map(|(label, body)| format!("{label}: {body}")).collect()
}

fn check(stack: &Stack) {
    let bodies = [stack.hollow, stack.honest].concat();
    let label = |index| if index < stack.hollow.len() { "reviewed" } else { "tested" };
    let row = |(index, body)| format!("{} {}: {body}", index + 1, label(index));
    assert_eq!(evidence_of(stack, &bodies), bodies.iter().enumerate().map(row).collect::<Vec<_>>());
}

#[test]
#[ignore = "second tier: needs pytest"]
fn in_python() {
    check(&PYTHON);
}

#[test]
#[ignore = "second tier: needs Node.js"]
fn in_javascript() {
    check(&JAVASCRIPT);
}

#[test]
#[ignore = "second tier: needs Vitest"]
fn in_typescript() {
    check(&TYPESCRIPT);
}

#[test]
#[ignore = "second tier: needs Go"]
fn in_go() {
    check(&GO);
}

#[test]
#[ignore = "second tier: builds a crate many times"]
fn in_rust() {
    check(&RUST);
}

const ADD_SIGN: &str = "printf 'def sign(n):\\n    if n < 0:\\n        return -1\\n    return int(n > 0)\\n' >> calc.py";

fn write_test(body: &str) -> String {
    format!("printf 'import calc\\ndef test_new():\\n    {body}\\n' > test_new.py")
}

#[test]
#[ignore = "second tier: needs pytest"]
fn better_tests_are_asked_for_once_and_survivors_reach_the_reviewer() {
    let [hollow, honest] = ["assert calc.sign", "assert calc.sign(-2) == -1"].map(write_test);
    let agent = format!("if [ $ATTEMPT = 1 ]; then {ADD_SIGN}; {hollow}; else {honest}; fi");
    let project = pytest(TASK, &agent);
    project.specorch(&["run"]).exits(0).says("caught 0 of 3").says("caught 2 of 3");
    assert_eq!(project.evidence(), ["1 tested"]);
    assert!(project.prompt("implement", "1", 2).contains("calc.py:2: `sign` returned a default"));
    assert!(project.prompt("review", "1", 2).contains("calc.py:5: `>` became `<=`"));
    assert_eq!(project.calls_to("analyze"), [""; 0]);
}

#[test]
#[ignore = "second tier: needs pytest"]
fn survivors_block_only_below_the_minimum_and_off_says_so() {
    let with = |settings: &str, body: &str| {
        let mut project = pytest(TASK, &format!("{ADD_SIGN}; {}", write_test(body)));
        project.configure(settings);
        project
    };
    gets_no_tick(&with("gate.min_strength = 70", "assert calc.sign(-2) == -1"), 1, "asks for 70%");
    let off = with("gate.strength = 'off'", "assert calc.sign");
    off.specorch(&["run"]).exits(0);
    assert_eq!(off.evidence(), ["1 tested"]);
    off.specorch(&["report"]).says("not measured: gate.strength is off");
}

#[test]
#[ignore = "second tier: needs pytest"]
fn tests_alone_are_tried_on_the_code_that_they_call() {
    let evidence = |body| {
        // The agent's failure at the request for better tests costs it nothing.
        let agent = format!("[ $ATTEMPT = 1 ] || exit 1; {}", write_test(body));
        let project = pytest("- [ ] 1. Write unit tests for sums\n", &agent);
        project.specorch(&["run"]).exits(0);
        project.evidence()
    };
    assert_eq!(evidence("assert calc.add(2, 2) == 4"), ["1 tested"]);
    assert_eq!(evidence("add = lambda a, b: a + b; assert add(2, 2) == 4"), ["1 reviewed"]);
}

#[test]
#[ignore = "second tier: builds a crate many times"]
fn a_test_that_a_macro_makes_is_measured() {
    let code = "pub fn double(n: u8) -> u8 { n * 2 }\n#[cfg(test)]\nmod tests {\n\
        macro_rules! t { ($name:ident, $n:expr, $is:expr) => { #[test] fn $name() { assert_eq!(crate::double($n), $is) } } }\n\
        t!(one, 1, 2);\n}\n";
    let project =
        cargo(TASK, &[("src/lib.rs", code)], "sed -i 's/^t!.*/&\\nt!(two, 2, 4);/' src/lib.rs");
    project.specorch(&["run"]).exits(0).says("caught 1 of 1");
}

#[test]
#[ignore = "second tier: needs pytest"]
fn only_the_tasks_own_tests_are_run_on_mutants() {
    let agent = format!(
        "{ADD_SIGN}; printf 'def test_new():\\n    assert calc.sign(-2) == -1\\n' >> test_calc.py"
    );
    let project = pytest(TASK, &agent);
    let old = "import calc, os\ndef test_old():\n    assert open(os.environ['OUT'] + '/runs', 'a').write('x')\n";
    project.write("test_calc.py", old);
    project.commit();
    project.specorch(&["run"]).exits(0).says("caught 2 of 3");
    // The baseline and the gate.
    assert_eq!(std::fs::read_to_string(project.outside("runs")).unwrap(), "xx");
}

#[test]
#[ignore = "second tier: needs pytest"]
fn a_mutant_that_hangs_is_caught() {
    let code = "printf 'def drain(q):\\n    if q:\\n        q.pop()\\n' >> calc.py";
    let test = write_test("q = [1]\\n    while q: calc.drain(q)\\n    assert q == []");
    let project = pytest(TASK, &format!("{code}; {test}"));
    project.specorch(&["run"]).exits(0).says("caught 2 of 2");
}

#[test]
#[ignore = "second tier: needs pytest"]
fn the_tests_are_tried_on_what_they_are_about() {
    let user = "printf 'class User:\\n    role = \"guest\"\\n    def __str__(self): return self.role\\n' >> calc.py";
    let loaded = "printf 'def load(): return [1]\\ndef other(): return 2\\n' >> calc.py; \
                  printf 'import calc\\n[N] = calc.load()\\ndef test_new(): assert N == 1\\n' > test_new.py";
    let with_test = |change: &str, body| format!("{change}; {}", write_test(body));
    let cases = [
        (with_test(ADD_SIGN, "assert hasattr(calc, \"sign\")"), "reviewed"),
        (with_test("echo 'import os' >> calc.py", "assert calc.add(2, 2) == 4"), "tested"),
        (with_test(user, "assert calc.User().role == \"guest\""), "tested"),
        // Nothing can be measured in these two, so the label is not lowered.
        (with_test("echo oui > fr.txt", "assert open(\"fr.txt\").read(3) == \"oui\""), "tested"),
        (loaded.to_owned(), "tested"),
    ];
    for (agent, expected) in cases {
        let project = pytest(TASK, &format!("[ $ATTEMPT = 1 ] || exit 0; {agent}"));
        project.specorch(&["run"]).exits(0);
        assert_eq!(project.evidence(), [format!("1 {expected}")], "{agent}");
    }
}
