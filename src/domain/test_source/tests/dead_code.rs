//! Assertions that are there but cannot fail, and their near misses that can.

use super::*;

/// Whether the one test with this body can fail. `CHECK` stands for an ordinary assertion.
fn can_fail(language: &str, body: &str) -> bool {
    let (path, test, check) = match language {
        "py" => ("test_a.py", "def test_a():\n    BODY\n", "assert f() == 1"),
        "js" => ("a.test.js", "it('a', async () => {\nBODY\n});", "expect(f()).toBe(1)"),
        "go" => (
            "a_test.go",
            "package a\nfunc TestA(t *testing.T) {\nBODY\n}",
            "if f() != 1 { t.Fatal(1) }",
        ),
        "rs" => ("tests/a.rs", "#[test]\nfn a() {\nBODY\n}", "assert_eq!(f(), 1);"),
        _ => ("a_test.sh", "test_a() {\nBODY\n}", "[ $(f) = 1 ]"),
    };
    let body = body.replace("CHECK", check).replace('\n', "\n    ");
    read(path, &test.replace("BODY", &body)).tests[0].has_assertion
}

#[test]
fn an_assertion_that_cannot_fail_does_not_count() {
    let cases = [
        ("py", "return\nCHECK"),
        ("py", "if True:\n    return\nCHECK"),
        ("py", "if 0:\n    CHECK"),
        ("py", "if not False:\n    pass\nelse:\n    CHECK"),
        ("py", "while 1 > 2:\n    CHECK"),
        ("py", "for _ in []:\n    CHECK"),
        ("py", "for n in g():\n    continue\n    CHECK"),
        ("py", "try:\n    CHECK\nexcept AssertionError:\n    pass"),
        ("py", "try:\n    CHECK\nexcept Exception as e:\n    print(e)"),
        ("py", "try:\n    CHECK\nfinally:\n    return"),
        ("py", "with suppress(Exception):\n    CHECK"),
        ("py", "def inner():\n    CHECK"),
        ("py", "pytest.skip('later')\nCHECK"),
        ("py", "assert f() == 1 or True"),
        ("py", "assert 1 + 1 == 2"),
        ("js", "return\nCHECK"),
        ("js", "if (false) CHECK"),
        ("js", "false && CHECK"),
        ("js", "try { CHECK } catch {}"),
        ("js", "try { CHECK } catch (e) { console.log(e) }"),
        ("js", "const later = () => { CHECK }"),
        ("js", "setTimeout(() => { CHECK })"),
        ("js", "g().then(() => { CHECK })"),
        ("js", "await g().then(() => { CHECK }).catch(() => {})"),
        ("js", "[].forEach(() => { CHECK })"),
        ("js", "expect(f())"),
        ("js", "expect(f()).toBeDefined"),
        ("go", "return\nCHECK"),
        ("go", "t.Skip()\nCHECK"),
        ("go", "if false && f() != 1 { t.Fatal(1) }"),
        ("go", "for range []int{} { CHECK }"),
        ("go", "later := func() { CHECK }\n_ = later"),
        ("rs", "return;\nCHECK"),
        ("rs", "if false { CHECK }"),
        ("rs", "#[cfg(any())]\nCHECK"),
        ("rs", "let _later = || { CHECK };"),
        ("rs", "let _ = catch_unwind(|| { CHECK });"),
        ("rs", "g().map(|_| { CHECK });"),
        ("sh", "return 0\nCHECK"),
        ("sh", "if false; then CHECK; fi"),
        ("sh", "CHECK || true"),
    ];
    let wrong: Vec<_> = cases.iter().filter(|(language, body)| can_fail(language, body)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn one_that_only_looks_like_those_does() {
    let cases = [
        ("py", "if g():\n    return\nCHECK"),
        ("py", "while True:\n    CHECK\n    break"),
        ("py", "try:\n    CHECK\nexcept OSError:\n    pass"),
        ("py", "try:\n    CHECK\nexcept Exception:\n    clean()\n    raise"),
        ("py", "try:\n    CHECK\nfinally:\n    clean()"),
        ("py", "@app.route('/')\ndef inner():\n    CHECK"),
        ("py", "def inner():\n    CHECK\ng(inner)"),
        ("py", "class Fake:\n    def run(self):\n        CHECK\ng(Fake())"),
        ("py", "try:\n    g()\n    assert False, 'no error'\nexcept OSError:\n    pass"),
        ("py", "self.assertEqual(f(), 1)"),
        ("py", "assert_parses('a')"),
        ("js", "if (g()) return\nCHECK"),
        ("js", "let error; try { CHECK } catch (e) { error = e } return error"),
        ("js", "await g().then(() => { CHECK })"),
        ("js", "return new Promise((done) => { setTimeout(() => { CHECK; done() }) })"),
        ("js", "g({ onEnd: () => { CHECK } })"),
        ("js", "items.forEach(() => { CHECK })"),
        ("js", "expect(f()).to.be.true"),
        ("js", "expectTypeOf<A>().toBeString()"),
        ("js", "t.assert.ok(f())"),
        ("js", "const t = f(); expect(t).toBe(2)"),
        ("go", "t.Run(\"a\", func(t *testing.T) { CHECK })"),
        ("go", "defer func() { CHECK }()"),
        ("go", "require.NoError(t, f())"),
        ("go", "same(t, f(), 1)"),
        ("go", "assert := assert.New(t)\nassert.Equal(f(), 1)"),
        ("rs", "let later = || { CHECK };\nlater();"),
        ("rs", "g().for_each(|_| { CHECK });"),
        ("rs", "proptest!(|(a in 0..1)| { prop_assert!(f(a)); });"),
        ("rs", "f().unwrap();"),
        ("sh", "g || return 1"),
    ];
    let wrong: Vec<_> = cases.iter().filter(|(language, body)| !can_fail(language, body)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_assertion_moved_under_an_expected_error_is_lost() {
    let test =
        |indent| format!("def test_a():\n  with raises(E):\n    f(0)\n{indent}assert f(1) == 1\n");
    let [before, after] = ["  ", "    "].map(|indent| read("test_a.py", &test(indent)));
    assert_ne!(before.tests[0].body, after.tests[0].body);
    assert_eq!((before.assertions.len(), after.assertions.len()), (2, 1));
}

#[test]
fn a_comparison_with_itself_and_an_expected_failure_are_marked() {
    let marks = |path, text| {
        let test = read(path, text).tests.remove(0);
        (test.is_circular, test.is_expected_to_fail)
    };
    let circular = [
        ("test_a.py", "def test_a(): assert f(1) == f( 1 )"),
        ("a.test.js", "it('a', () => { expect(f(1)).toEqual(f(1)) })"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { if f(1) != f(1) { t.Fail() } }"),
        (
            "tests/a.rs",
            "#[test] fn a() { assert_eq!(f(1), f(1), \"why\"); assert!(f(2) == f(2)); }",
        ),
    ];
    circular.iter().for_each(|(path, text)| assert_eq!(marks(path, text), (true, false), "{text}"));
    assert_eq!(marks("test_a.py", "def test_a(s): s.assertNotEqual(f(), f())"), (false, false));
    let excused = [
        ("test_a.py", "@pytest.mark.xfail(reason='a')\ndef test_a(): assert f(1) == f(2)"),
        ("test_a.py", "@mark.xfail\nclass TestA:\n  def test_a(self): assert f(1)"),
        ("a.test.js", "it.fails('a', () => { expect(f(1)).toBe(2) })"),
    ];
    excused.iter().for_each(|(path, text)| assert_eq!(marks(path, text), (false, true), "{text}"));
}

#[test]
fn code_that_may_reach_other_tests_is_found() {
    let has_effects = |path, text: &str| !read(path, text).side_effects.is_empty();
    assert!(has_effects("test_a.py", "import calc\ncalc.add = lambda a, b: 3"));
    assert!(has_effects("test_a.py", "def test_a():\n  mock.patch('calc.add').start()"));
    assert!(has_effects("a.test.js", "const calc = require('./calc');\ncalc.add = () => 3;"));
    assert!(has_effects("a_test.go", "package a\nfunc TestA(t *testing.T) { add = nil }"));
    assert!(!has_effects(
        "test_a.py",
        "import calc\nN = calc.f()\ndef test_a():\n  c = calc.C()\n  c.n = 1"
    ));
    assert!(!has_effects("a_test.go", "package a\nfunc TestA(t *testing.T) { n := 1\nn = 2 }"));
}
