//! Which changed files belong to the tests.

use super::*;
use crate::domain::change::{ChangeKind, FileDiff};

/// The owner of the first of `files`, each written as `path: text`.
fn owner(files: &[&str]) -> FileOwner {
    let file = |file: &&str| {
        let (path, text) = file.split_once(": ").unwrap_or((file, ""));
        ProjectFile { path: path.into(), text: text.into() }
    };
    let mut files: Vec<_> = files.iter().map(file).collect();
    let ProjectFile { path, text } = files[0].clone();
    files.retain(|file| FileOwners::may_use_others(&file.path));
    let diff = FileDiff { path, kind: ChangeKind::Modified, before: None, after: Some(text) };
    FileOwners::new(std::slice::from_ref(&diff), &files).of(&diff.path)
}

#[track_caller]
fn all_belong_to(expected: FileOwner, projects: &[&[&str]]) {
    let wrong: Vec<_> =
        projects.iter().map(|it| (it, owner(it))).filter(|it| it.1 != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_only_tests_use_and_what_shows_that_it_serves_them_is_theirs() {
    all_belong_to(
        FileOwner::Tests,
        &[
            &["fixtures/sum.json", "test_a.py: open('fixtures/sum.json')"],
            &[
                "test_data/a/b.txt",
                "test_a.py: Path('test_data').glob('*')",
                ".eslintrc.js: ['test_data']",
            ],
            &["pkg/golden/a.out", "pkg/a_test.go: package a\nvar d = filepath.Join(\"golden\", n)"],
            &["out/page.html", "a.test.js: expect(a).toMatchFileSnapshot('./out/page.html')"],
            &["test_a.json", "test_a.py: Path(__file__).with_suffix('.json')"],
            &["testutils.py", "test_a.py: from testutils import same"],
            &["pkg/compare.py: import pytest", "test_a.py: from pkg import compare"],
            &["src/test-utils.js", "src/a.test.js: import { same } from './test-utils'"],
            &[
                "src/fakes.js",
                "src/testUtils.js: require('./fakes.js')",
                "a.test.js: import './src/testUtils.js'",
            ],
            &["internal/testutil/a.go", "b_test.go: package b\nimport \"x/internal/testutil\""],
            &["src/samples.rs", "src/lib.rs: #[cfg(test)]\nmod samples;"],
            &[
                "config/env.js",
                "jest.config.js: module.exports = { setupFiles: ['<rootDir>/config/env.js'] }",
            ],
            &["boot.js", r#"package.json: {"jest": {"setupFilesAfterEnv": ["./boot.js"]}}"#],
        ],
    );
}

#[test]
fn what_the_product_uses_or_has_tests_of_its_own_is_the_products() {
    all_belong_to(
        FileOwner::Product,
        &[
            &["calc.py", "test_calc.py: import calc"],
            &[
                "button.js",
                "button.test.js: import './button'; expect(f('button')).toMatchSnapshot()",
            ],
            &[
                "pkg/core.py",
                "pkg/__init__.py: from .core import add",
                "test_a.py: from pkg.core import add",
            ],
            &[
                "src/index.js",
                r#"package.json: {"main": "src/index.js"}"#,
                "a.test.js: import './src'",
            ],
            &[
                "internal/parser/a.go",
                "internal/parser/a_test.go",
                "b_test.go: package b\nimport \"x/internal/parser\"",
            ],
            &["src/testing.rs", "src/lib.rs: pub mod testing;"],
            &[
                "locales/en.json",
                "a.js: read(`locales/${a}.json`)",
                "a.test.js: read('locales/en.json')",
            ],
            &["fixtures/unused.json", "test_a.py: assert 1"],
        ],
    );
}

#[test]
fn the_rest_is_unclear() {
    all_belong_to(
        FileOwner::Unclear,
        &[
            &["sums.py", "test_a.py: import sums"],
            &["pkg/snapshot.py", "test_api.py: import pkg.snapshot"],
            &["examples/basic/out.txt", "test_a.py: Path('examples').iterdir()"],
            &["openapi.yaml", "a.test.js: read('openapi.yaml')"],
            &["pkg/testing.py", "test_testing.py: import pkg.testing"],
            &["fixtures/a.json", "seed.py: load('fixtures')", "test_a.py: load('fixtures/a.json')"],
        ],
    );
}

#[test]
fn inline_tests_and_examples_are_put_back_beside_the_new_code() {
    let cases = [
        ("a.rs", "const K: u8 = CODE;\n#[cfg(test)]\nconst WANT: u8 = TEST;\n"),
        (
            "a.rs",
            "impl A {\n    /// ```\n    /// assert_eq!(f(), TEST);\n    /// ```\n    fn f() -> u8 { CODE }\n}\n",
        ),
        (
            "a.py",
            "class A:\n  def f():\n    '''\n    >>> f()\n    TEST\n    '''\n    return CODE\n",
        ),
        (
            "a.ts",
            "const f = () => CODE;\nif (import.meta.vitest) { it('a', () => expect(f()).toBe(TEST)) }\n",
        ),
    ];
    for (path, template) in cases {
        let (path, version) =
            (Path::new(path), |code, test| template.replace("CODE", code).replace("TEST", test));
        let alters = |text: &str| {
            alters_inline_tests(&Source::new(path, &version("1", "1")), &Source::new(path, text))
        };
        assert_eq!(
            (alters(&version("2", "2")), alters(&version("2", "1"))),
            (true, false),
            "{template}"
        );
        assert_eq!(
            with_inline_tests_of(path, &version("2", "2"), &version("1", "1")),
            version("2", "1")
        );
    }
}
