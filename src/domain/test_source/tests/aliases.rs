//! Assertions that are called by another name than their library's.

use super::*;

/// How strict each assertion is, in a file with `import` and one test that makes `call`.
fn strictness(language: &str, import: &str, call: &str) -> Vec<Strictness> {
    let (path, text) = match language {
        "py" => ("test_a.py", format!("{import}\ndef test_a():\n    {call}\n")),
        "go" => {
            ("a_test.go", format!("package a\n{import}\nfunc TestA(t *testing.T) {{\n{call}\n}}"))
        }
        _ => ("a.test.ts", format!("{import}\nit('a', () => {{ {call} }});")),
    };
    read(path, &text).assertions.iter().map(|it| it.strictness).collect()
}

#[test]
fn an_assertion_is_as_strict_under_any_name() {
    use Strictness::{Circular, Exact, Loose};
    let cases = [
        ("js", "import { equal } from 'node:assert/strict'", "equal(f(), 1)", Exact),
        ("js", "import { deepEqual as same } from 'assert'", "same(f(), [])", Exact),
        ("js", "import { notEqual as other } from 'assert'", "other(f(), 1)", Loose),
        ("js", "import { ok } from 'node:assert'", "ok(f())", Loose),
        ("js", "import { equal } from 'node:assert'", "equal(f(), f())", Circular),
        ("js", "import a from 'node:assert'", "a(f())", Loose),
        ("js", "import * as a from 'uvu/assert'", "a.equal(f(), 1)", Exact),
        ("js", "import { strict as a } from 'node:assert'", "a.equal(f(), 1)", Exact),
        ("js", "import assert from 'node:assert'", "assert.strict.equal(f(), 1)", Exact),
        ("js", "import { expect as e } from 'vitest'", "e(f()).toBe(1)", Exact),
        ("js", "import { check as expect } from './help'", "expect(f()).toBe(1)", Exact),
        ("js", "const a = require('node:assert')", "a.strictEqual(f(), 1)", Exact),
        ("js", "const { throws: fails } = require('assert')", "fails(f)", Exact),
        ("js", "const { equal } = require('chai').assert", "equal(f(), 1)", Exact),
        ("js", "const { equal } = assert", "equal(f(), 1)", Exact),
        ("js", "const eq = assert.equal", "eq(f(), 1)", Exact),
        ("py", "from numpy.testing import assert_equal as eq", "eq(f(), 1)", Exact),
        ("py", "from pytest import raises as fails", "with fails(E): f()", Exact),
        ("py", "import pytest as pt", "with pt.raises(E): f()", Exact),
        ("go", "import r \"github.com/stretchr/testify/require\"", "r.Equal(t, f(), 1)", Exact),
    ];
    for (language, import, call, expected) in cases {
        assert_eq!(strictness(language, import, call), [expected], "{import}");
    }
}

#[test]
fn another_name_makes_no_assertion_of_what_is_none() {
    let cases = [
        ("js", "import { equal } from 'node:assert'", "equal(1, 1)"),
        ("js", "import { expect as e } from 'vitest'", "e(f())"),
        ("js", "import { equal } from 'lodash'", "equal(f(), 1)"),
        ("js", "import { equal } from '../src/assert'", "equal(f(), 1)"),
        ("js", "const a = require('./assert')", "a.equal(f(), 1)"),
        ("js", "const a = load('assert')", "a.equal(f(), 1)"),
        ("js", "import { equal } from '#src/assert'", "equal(f(), 1)"),
        ("js", "import { match } from 'node:assert'", "const match = x => x; match(f())"),
        ("js", "import { ok } from 'node:assert'", "g((ok) => ok(f()))"),
        ("py", "from pytest import approx", "approx(f())"),
    ];
    for (language, import, call) in cases {
        assert_eq!(strictness(language, import, call), [], "{import}");
    }
}
