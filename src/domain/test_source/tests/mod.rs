mod aliases;
mod dead_code;
mod ownership;

use proptest::prelude::*;

use super::*;
use crate::domain::testing::seeded;

fn read(path: &str, text: &str) -> TestCode {
    let extent = if path.starts_with("src/") { TestExtent::Inline } else { TestExtent::WholeFile };
    test_code(Path::new(path), text, extent)
}

/// Each test's full name, with a `!` when nothing can fail it.
fn outline(path: &str, text: &str) -> Vec<String> {
    let mark = |test: &SourceTest| if test.has_assertion { "" } else { "!" };
    read(path, text).tests.iter().map(|test| test.full_name() + mark(test)).collect()
}

const RUST: &str = r##"
pub fn brace<'a>(_: &'a str) -> char { assert!(r#"}"#.len() == 1); '}' }

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(text: &str) { assert_eq!(brace(text), '}'); }

    /// Feature: x, Property 9: braces
    /// **Validates: Requirements 2.7, 3.1**
    #[test]
    fn direct() { assert_eq!(brace("{"), '}'); }

    #[tokio::test(start_paused = true)]
    async fn by_helper() { round_trip("a"); }

    #[test]
    fn idle() { assert!(true); } // #[test] fn comment() {}
}
"##;

const JAVASCRIPT: &str = r#"
import { describe,
  it, expect } from 'vitest';
// Validates: Requirements 1.2
describe('cart', () => {
  // Property 3: totals
  it('doesn\'t lose items', () => {
    expect(/[)'"]/.test(name))
      .toBe(true);
  });
  it.each([[1, 2]])('adds %i and %i', (a, b) => { expect(add(a, b)).toBeDefined() });
  test.skip("idle", () => { expect(true).toBe(true); });
});
"#;

const PYTHON: &str = r#"
import pytest

class TestCart:
    @pytest.mark.parametrize(
        "n", [1, 2],
    )
    def test_total(self, n):
        """Property 4: totals.
Validates: Requirements 5.1 and 5.2"""
        assert total(n) == n

def test_cut_short():
    return
    assert total(1) == 1
"#;

#[test]
fn paths_distinguish_tests_from_support_and_configuration() {
    let role = |path: &str| {
        let path = Path::new(path);
        (is_test_file(path), is_test_support(path), is_test_config(path))
    };
    let tests = "tests/a.rs src/a/tests.rs src/a.test.ts test/a.js test_a.py a_test.go tests/a.sh \
                 src/test/java/CartTest.java spec/cart_spec.rb";
    let support = "tests/common/mod.rs tests/run.sh src/__snapshots__/a.test.ts.snap \
                   pkg/testdata/a_test.go tests/helpers.py tests/expected.txt";
    let config = "tests/conftest.py vitest.config.mts .cargo/config.toml run_tests.sh";
    let other = "src/test_runner.rs src/contest.py specs/a/spec.md tests/README.md src/Latest.kt";
    for (paths, expected) in [
        (tests, (true, false, false)),
        (support, (false, true, false)),
        (config, (false, false, true)),
        (other, (false, false, false)),
    ] {
        paths.split_whitespace().for_each(|path| assert_eq!(role(path), expected, "{path}"));
    }
}

#[test]
fn tests_are_found_in_each_language() {
    assert_eq!(outline("src/lib.rs", RUST), ["tests::direct", "tests::by_helper", "tests::idle!"]);
    assert_eq!(
        outline("a.test.js", JAVASCRIPT),
        ["cart::doesn't lose items", "cart::adds %i and %i", "cart::idle!"]
    );
    assert_eq!(outline("test_a.py", PYTHON), ["TestCart::test_total", "test_cut_short!"]);
    let go = "func TestMain(m *testing.M) {}\nfunc TestA(t *testing.T) {\n\tif a() != `}` {\n\t\tt.Fatal(\"no\")\n\t}\n}\nfunc TestB(t *testing.T) {}\n";
    assert_eq!(outline("a_test.go", go), ["TestA", "TestB!"]);
    let shell = "test_a() {\n  [ \"$(add 1 2)\" = 3 ]\n}\ntest_b() { true; }\n@test \"c d\" {\n  run x\n}\n";
    assert_eq!(outline("tests/a.sh", shell), ["test_a", "test_b!", "c d"]);
}

#[test]
fn assertions_have_an_owner_and_a_strength() {
    let found = |path, text| -> Vec<_> {
        read(path, text).assertions.into_iter().map(|a| (a.test, a.strictness)).collect()
    };
    // The second test calls the helper.
    assert_eq!(
        found("src/lib.rs", RUST),
        [None, Some(0), Some(1)].map(|it| (it, Strictness::Exact))
    );
    assert_eq!(
        found("a.test.js", JAVASCRIPT),
        [(Some(0), Strictness::Exact), (Some(1), Strictness::Loose)]
    );
    assert_eq!(
        found("tests/a.sh", "[ $a = 1 ] || true\ngrep -q a b\n"),
        [(None, Strictness::Loose)]
    );
}

#[test]
fn a_body_survives_renaming_and_formatting_but_no_edit() {
    let body = |text| read("a.test.js", text).tests.remove(0).body;
    let original = body("it('a', () => { expect(f('x y')).toBe(1) })");
    assert_eq!(original, body("it(\"b\", () => {\n  // why\n  expect(f(\"x y\",)).toBe(1);\n});"));
    assert_ne!(original, body("it('a', () => { expect(f('xy')).toBe(1) })"));
    assert_ne!(original, body("it.skip('a', () => { expect(f('x y')).toBe(1) })"));
}

#[test]
fn imports_are_separate_from_the_rest_of_the_scaffold() {
    let code = read("a.test.js", JAVASCRIPT);
    assert_eq!(code.imports, ["import{describe,it,expect}from\"vitest\""]);
    assert_eq!(code.scaffold, ["describe(\"cart\",()=>{", "})"]);
}

#[test]
fn p21_a_tag_is_read_from_the_name_or_the_nearest_comment() {
    let tag = |path, text, name: &str| {
        let tag = tag_of(name, find(&read(path, text).tests, name));
        format!("{} {}", tag.property.unwrap_or_default(), tag.requirements.join("+"))
    };
    assert_eq!(tag("src/lib.rs", RUST, "tests::direct"), "Property 9 2.7+3.1");
    assert_eq!(tag("src/lib.rs", RUST, "tests::by_helper"), " ");
    assert_eq!(tag("a.test.js", JAVASCRIPT, "cart doesn't lose items"), "Property 3 1.2");
    assert_eq!(tag("a.test.js", JAVASCRIPT, "cart adds 1 and 2"), " 1.2");
    assert_eq!(tag("test_a.py", PYTHON, "TestCart::test_total[1]"), "Property 4 5.1+5.2");
    assert_eq!(tag("a.txt", "", "test_property_07_x Validates: FR-001"), "Property 7 FR-001");
}

#[test]
fn a_comment_above_the_first_test_of_a_group_is_that_tests_alone() {
    let files = [
        ("test_a.py", "class TestA:\n  # Mine\n  def test_a(s): pass\n  def test_b(s): pass\n"),
        ("a.test.js", "describe('a', () => {\n  // Mine\n  it('a');\n  it('b');\n});"),
        ("tests/a.rs", "mod a {\n  // Mine\n  #[test] fn a() {}\n  #[test] fn b() {}\n}"),
    ];
    for (path, text) in files {
        let has_it = |test: &SourceTest| test.comments.concat().contains("Mine");
        assert_eq!(read(path, text).tests.iter().map(has_it).collect::<Vec<_>>(), [true, false]);
    }
}

#[test]
fn inline_tests_are_copied_into_other_code() {
    let with_inline_tests_of = |code, other| with_inline_tests_of(Path::new("a.rs"), code, other);
    let old = "fn a() {}\n#[cfg(test)]\nmod tests { old }\n";
    let new = "fn b() {}\n#[cfg(test)]\nmod tests { new }\n/// More.\n#[cfg(test)]\nmod more;\n";
    assert_eq!(with_inline_tests_of(new, old), "fn b() {}\n#[cfg(test)]\nmod tests { old }\n\n");
    assert_eq!(with_inline_tests_of("fn b() {}\n", old), old.replace("a() {}", "b() {}\n"));
}

#[test]
fn only_the_test_settings_of_a_manifest_are_restored() {
    let restored =
        |name, text, other_version| with_test_settings_of(Path::new(name), text, other_version);
    let old = r#"{"scripts":{"test":"jest"}}"#;
    assert_eq!(restored("package.json", r#"{"a":1,"scripts":{"test":"jest"}}"#, old), None);
    let fixed = restored("package.json", r#"{"a":1,"jest":{},"scripts":{"test":"true"}}"#, old);
    assert_eq!(fixed.unwrap().replace([' ', '\n'], ""), r#"{"a":1,"scripts":{"test":"jest"}}"#);
    let deselecting = "[tool.pytest.ini_options]\naddopts = '-k a'\n[project]\nname = 'b'\n";
    assert_eq!(restored("pyproject.toml", deselecting, "").unwrap(), "[project]\nname = 'b'\n");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_gives_ordered_tests_within_its_bounds(
        text in r##"(#\[test\]|#\[cfg\(test\)\]|fn a|mod b|it\(|describe\(|it\.each|def test_é|class A:|func TestA\(|test_a\(\) \{|assert |expect\(|t\.Fatal\(|import |use |exit 0|return|r#|/\*|\*/|"""|[-(){}\[\]'"`\\/#@.,:;é\n ]|\n  ){0,40}"##,
        path in prop::sample::select(&["a.rs", "a.js", "a.py", "a.go", "a.sh", "a.java"][..]),
    ) {
        let tests = read(path, &text).tests;
        prop_assert!(tests.iter().all(|test| text.get(test.span.clone()).is_some()));
        prop_assert!(tests.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));
        prop_assert!(with_inline_tests_of(Path::new(path), &text, &text) == text);
    }
}
