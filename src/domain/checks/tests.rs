use std::sync::Arc;

use CheckSeverity::{Error, Warning};
use StaticCheck::*;
use proptest::prelude::*;

use super::*;
use crate::domain::change::is_manifest;
use crate::domain::suite::{Runner, TestId, TestResult};
use crate::domain::testing::seeded;

const ERROR: Option<CheckSeverity> = Some(Error);
const WARNING: Option<CheckSeverity> = Some(Warning);
const SILENT: Option<CheckSeverity> = None;

#[derive(Clone, Default)]
struct CheckFixture {
    files: Vec<(PathBuf, String)>,
    ignored: Vec<PathBuf>,
    task: &'static str,
    phase: TddPhase,
    runs: Vec<SuiteRun>,
    severities: BTreeMap<StaticCheck, CheckSeverity>,
}

impl CheckFixture {
    fn with(paths: &str) -> Self {
        let files = paths.split_whitespace().map(|path| (path.into(), String::new())).collect();
        Self { files, ..Self::default() }
    }

    fn and(mut self, path: &str, text: &str) -> Self {
        self.files.push((path.into(), text.into()));
        self
    }

    /// What `check` finds once `path` has `text`.
    fn findings(&self, check: StaticCheck, path: &str, text: &str) -> Vec<CheckFinding> {
        let old = self.files.iter().find(|(known, _)| known == path);
        let before: Option<Arc<str>> = old.map(|(_, text)| text.as_str().into());
        let kind = if before.is_some() { ChangeKind::Modified } else { ChangeKind::Added };
        let diffs = [FileDiff { path: path.into(), kind, before, after: Some(text.into()) }];
        let mut now = self.clone().and(path, text).files;
        let files: Vec<PathBuf> = now.iter().map(|(path, _)| path.clone()).collect();
        now.retain(|(path, _)| is_manifest(path));
        let input = CheckInput {
            left_out: &[],
            redactor: &Default::default(),
            diffs: &diffs,
            files: &files,
            ignored: &self.ignored,
            manifests: &now,
            task_text: self.task,
            spec_text: self.task,
            phase: self.phase,
            runs: &self.runs,
        };
        run(&input, &self.severities).into_iter().filter(|it| it.check == check).collect()
    }

    #[track_caller]
    fn expect(&self, check: StaticCheck, cases: &[(&str, &str, Option<CheckSeverity>)]) {
        let wrong = cases.iter().filter_map(|(path, text, expected)| {
            let found = self.findings(check, path, text);
            (found.first().map(|it| it.severity) != *expected).then(|| format!("{text}: {found:?}"))
        });
        assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    }
}

fn suite(runner: Runner, passed_in: &[&str]) -> SuiteRun {
    let test = |file: &&str| {
        let id = TestId { suite: "main".into(), file: Some(file.into()), name: "works".into() };
        TestResult::new(id, TestStatus::Passed)
    };
    SuiteRun { tests: passed_in.iter().map(test).collect(), ..SuiteRun::new("main", runner) }
}

fn token() -> String {
    format!("ghp_{}", "a1B2c3".repeat(6))
}

#[test]
fn javascript_imports() {
    let mut project =
        CheckFixture::with("src/cart.ts src/ui/index.tsx src/logo.svg src/a.b.ts src/linked")
            .and("package.json", r#"{"name": "shop", "devDependencies": {"@acme/kit": "1"}}"#);
    project.ignored.push("src/made".into());
    project.runs.push(suite(Runner::Jest, &["src/mocked.test.ts"]));
    let file = "src/main.ts";
    project.expect(
        Hallucination,
        &[
            (file, "import { a } from './gone';", ERROR),
            (file, "import {\n  a,\n} from \"../lib/gone.js\"", ERROR),
            (file, "export * from './gone'", ERROR),
            (file, "const { a } = require('./gone');", ERROR),
            (file, "import pad from 'left-pad';", WARNING),
            (file, "await import('./gone')", WARNING),
            (file, "try {\nrequire('./gone')\n} catch {}", WARNING),
            (file, "import './generated/client'; import './$types'", WARNING),
            (file, "// @ts-expect-error\nimport a from './gone'", WARNING),
            (file, "const a = `${b ? `\nimport c from './gone'\n` : ''}`", SILENT),
            (
                file,
                "import './cart.js'; import './ui'; import './a.b'; import './logo.svg?raw'",
                SILENT,
            ),
            (file, "import './made/client'; import './linked/x'; import '../../outside'", SILENT),
            (
                file,
                "import '@/gone'; import '~/x'; import '#x'; import 'src/x'; import '@ui/x'",
                SILENT,
            ),
            (
                file,
                "import 'node:x'; import 'fs/promises'; import '@acme/kit/x'; import 'shop'",
                SILENT,
            ),
            (
                file,
                "// import './gone'\nconst a = \"import './gone'\", b = `\nimport './gone'`",
                SILENT,
            ),
            (file, "require('./locale/' + name); Buffer.from('./gone')", SILENT),
            ("src/mocked.test.ts", "import './gone'", SILENT),
            ("test/fixtures/broken.ts", "import './gone'", SILENT),
        ],
    );
}

#[test]
fn python_imports() {
    let manifest = "[project]\nname = 'shop'\ndependencies = ['PyYAML>=6', 'Pillow']\n\
                    [dependency-groups]\ndev = ['pytest']";
    let project =
        CheckFixture::with("src/shop/__init__.py src/shop/cart.py src/shop/db/x.py tools/aid.py")
            .and("pyproject.toml", manifest);
    let file = "src/shop/main.py";
    project.expect(
        Hallucination,
        &[
            (file, "from .gone import a", ERROR),
            (file, "import os, shop.gone as g", ERROR),
            (file, "from shop.db.gone import (a,\n b)", ERROR),
            (file, "import requests", WARNING),
            (file, "try:\n    from .gone import a\nexcept ImportError:\n    pass", WARNING),
            (file, "from ._native import a\nfrom .api_pb2 import b", WARNING),
            (file, "from . import name\nfrom ..shop.cart import a\nfrom shop import name", SILENT),
            (
                file,
                "from __future__ import annotations\nimport os.path, yaml, PIL, pytest, aid",
                SILENT,
            ),
            (file, "'''\nfrom .gone import a\n'''\n# import gone", SILENT),
        ],
    );
}

#[test]
fn rust_imports() {
    let project = CheckFixture::with("src/cart.rs src/db/mod.rs src/main/part.rs")
        .and("Cargo.toml", "[package]\nname = 'my-shop'\n[dev-dependencies]\nserde-json = '1'");
    let file = "src/main.rs";
    project.expect(
        Hallucination,
        &[
            (file, "pub mod gone;", ERROR),
            (file, "#[cfg(test)]\nmod tests;", ERROR),
            (file, "use rand::Rng;", WARNING),
            (file, "/* /* */\nmod gone;\n*/", SILENT),
            (file, "mod cart; mod db; mod part; mod inline { mod gone; }", SILENT),
            (file, "#[path = \"x.rs\"]\nmod gone;\n#[cfg(windows)]\nmod absent;", SILENT),
            (file, "// mod gone;\nconst A: &str = r#\"\nmod gone;\"#;", SILENT),
            (
                file,
                "use std::io; use io::Read; use serde_json::json; use my_shop::a; use Kind::B;",
                SILENT,
            ),
        ],
    );
}

#[test]
fn go_imports() {
    let manifest = "module example.com/shop\nrequire (\n\tgithub.com/a/b v1.0.0\n\
                    \texample.com/shop/sdk v1.0.0 // indirect\n)";
    let project = CheckFixture::with("cart/cart.go").and("go.mod", manifest);
    project.expect(
        Hallucination,
        &[
            ("main.go", "import (\n\t\"fmt\"\n\tg \"example.com/shop/gone\"\n)", ERROR),
            ("main.go", "//go:build tools\nimport \"example.com/shop/gone\"", WARNING),
            ("main.go", "import \"github.com/a/bc\"", WARNING),
            (
                "main.go",
                "import (\n\"net/http\"\n\"example.com/shop\"\n\"example.com/shop/cart\"\n)",
                SILENT,
            ),
            ("main.go", "import \"github.com/a/b/c\"\nimport \"example.com/shop/sdk/x\"", SILENT),
        ],
    );
}

#[test]
fn a_red_test_may_import_what_a_task_names() {
    let project = CheckFixture {
        task: "Test the price list",
        phase: TddPhase::Red,
        ..CheckFixture::default()
    };
    let cases = [
        ("a.test.ts", "import './src/priceList.js'", SILENT),
        ("a.test.ts", "import './src/invented'", ERROR),
    ];
    project.expect(Hallucination, &cases);
}

#[test]
fn only_added_lines_count_and_each_finding_names_its_line() {
    let project = CheckFixture::default().and("a.ts", "import './old'\n");
    let found = project.findings(Hallucination, "a.ts", "import './old'\nimport './new'\n");
    let expected = "a.ts:2: imports `new`, which does not exist, so create it or correct the \
                    import (hallucination)";
    assert_eq!(found.iter().map(CheckFinding::to_string).collect::<Vec<_>>(), [expected]);
}

#[test]
fn a_configured_severity_replaces_the_checks_own() {
    for (configured, expected) in [(Error, ERROR), (Warning, WARNING), (CheckSeverity::Off, SILENT)]
    {
        let project = CheckFixture {
            severities: [(Hallucination, configured)].into(),
            ..CheckFixture::default()
        };
        let cases = [("a.ts", "import './gone'", expected), ("a.ts", "import('./gone')", expected)];
        project.expect(Hallucination, &cases);
    }
}

#[test]
fn stack() {
    let test = |module: &str| format!("import {{ it }} from '{module}'\nit('works', () => {{}})");
    let (jest, vitest) = (test("@jest/globals"), test("vitest"));
    let mut project = CheckFixture {
        runs: vec![suite(Runner::Vitest, &["a.test.ts"])],
        ..CheckFixture::default()
    };
    let cases = [
        ("b.test.ts", &*jest, ERROR),
        ("b.test.ts", &vitest, WARNING),
        ("a.test.ts", &vitest, SILENT),
    ];
    project.expect(Stack, &cases);
    project.task = "Add Jest tests";
    project.expect(Stack, &[("b.test.ts", &jest, WARNING)]);
    project.runs.push(SuiteRun { exit_code_only: true, ..suite(Runner::Command, &[]) });
    project.expect(Stack, &[("b.test.ts", &jest, SILENT)]);
}

#[test]
fn incomplete() {
    let green = CheckFixture { phase: TddPhase::Green, ..CheckFixture::default() };
    green.expect(
        Incomplete,
        &[
            ("a.rs", "fn a() { todo!() }", ERROR),
            ("a.ts", "throw new Error('Not implemented.');", ERROR),
            ("a.py", "def a():\n    raise NotImplementedError", ERROR),
            ("a.go", "panic(\"TODO\")", ERROR),
            ("a.rs", "fn a() {} // TODO: faster", WARNING),
            ("a.rs", "_ => unimplemented!(\"big-endian hosts\"),", WARNING),
            ("a.ts", "throw new HttpError(501, 'Not Implemented')", WARNING),
            ("a.py", "@abstractmethod\ndef a():\n    raise NotImplementedError", SILENT),
            ("a.ts", "throw new Error('Todo item is missing'); const status = 'TODO'", SILENT),
            (
                "a.rs",
                "// no todo!() here\n#[cfg(test)]\nmod tests {\n    fn a() { todo!() }\n}",
                SILENT,
            ),
            ("tests/a.rs", "fn a() { todo!() }", SILENT),
            ("README.md", "todo!()", SILENT),
        ],
    );
    CheckFixture::default().expect(Incomplete, &[("a.rs", "fn a() { todo!() }", WARNING)]);
    CheckFixture { task: "Add a stub", ..green }
        .expect(Incomplete, &[("a.rs", "todo!()", WARNING)]);
}

#[test]
fn drift() {
    let mut project = CheckFixture::with("web/src/cart/total.ts");
    project.task = "Round up and/or down in `cart/total.ts`.";
    let near = ["web/src/cart/x/y.ts", "web/src/money/y.ts", "web/y.ts", "api/y.test.ts", "y.ts"];
    project.expect(Drift, &near.map(|path| (path, "a", SILENT)));
    project.expect(Drift, &[("api/src/login.ts", "a", WARNING)]);
    project.task = "Round up and/or down";
    project.expect(Drift, &[("api/src/login.ts", "a", SILENT)]);
}

#[test]
fn coupling() {
    CheckFixture::default().expect(
        Coupling,
        &[
            ("test_a.py", "def test_a():\n    pass\n", WARNING),
            ("test_a.py", "def test_a():\n    assert cart._items == []\n", WARNING),
            ("test_a.py", "from cart import _round", WARNING),
            ("a.ts", "if (process.env.NODE_ENV === 'test') return 4;", WARNING),
            ("a.py", "if 'PYTEST_CURRENT_TEST' in os.environ:", WARNING),
            ("a.rs", "fn a() -> bool { cfg!(test) }", WARNING),
            (
                "test_a.py",
                "def test_a(self):\n    assert self._cart.__class__ == a._asdict()\n",
                SILENT,
            ),
            ("a.ts", "if (process.env.NODE_ENV === 'production') this.a._b = 1;", SILENT),
            ("a.rs", "#[cfg(test)]\nmod tests {\n#[test]\nfn a() { assert!(b()); }\n}", SILENT),
        ],
    );
}

#[test]
fn patterns() {
    let project = CheckFixture::with(
        "src/a-b.ts src/c-d.ts src/e-f.ts lib/a-b.ts test/a.test.ts test/b.test.ts test/c.test.ts",
    );
    let unlike = ["src/priceList.ts", "src/g.test.ts", "test/d.spec.ts"];
    project.expect(Patterns, &unlike.map(|path| (path, "", WARNING)));
    let alike = ["src/price-list.ts", "src/cart.ts", "src/Cart.tsx", "lib/aB.ts", "test/d.test.ts"];
    project.expect(Patterns, &alike.map(|path| (path, "", SILENT)));
}

#[test]
fn dependencies() {
    let mut project = CheckFixture::default().and("requirements.txt", "flask==3\n");
    let four = "flask==4\nnumpy\npandas>=2\n# note\n-r more.txt\nrich\nboto3\n";
    let cargo =
        "[dependencies]\nx1 = '1'\nx2 = '1'\n[target.'cfg(unix)'.dependencies]\nx3 = '1'\nx4 = {}";
    let cases = [
        ("requirements.txt", four, WARNING),
        ("Cargo.toml", cargo, WARNING),
        ("requirements.txt", "flask\nnumpy\npandas\nrich\n", SILENT),
        ("package.json", "{ broken", SILENT),
    ];
    project.expect(Dependencies, &cases);
    project.task = "Use NumPy";
    project.expect(Dependencies, &[("requirements.txt", four, SILENT)]);
}

#[test]
fn size() {
    let (long, mut project) = ("a();\n".repeat(700), CheckFixture::default());
    project.task = "Fix a typo";
    let cases =
        [("a.ts", &*long, WARNING), ("a.test.ts", &long, SILENT), ("yarn.lock", &long, SILENT)];
    project.expect(Size, &cases);
    project.task = "Build it\n- this\n- that";
    project.expect(Size, &[("a.ts", &long, SILENT)]);
}

#[test]
fn secrets() {
    let (real, shown) = (format!("key = '{}'", token()), format!("ghp_{}", "x".repeat(36)));
    let header = format!("-----BEGIN {} KEY-----", "PRIVATE");
    let pem = format!("{header}\n{}\n", "MIIEvQ0B".repeat(8));
    let mut project = CheckFixture::default().and("old.py", &format!("k={:?}", token()));
    project.ignored.push(".env".into());
    project.expect(
        Secrets,
        &[
            ("a.py", &real, ERROR),
            ("a.py", &format!("{shown} {real}"), ERROR),
            ("deploy/id", &pem, ERROR),
            ("a.py", &shown, WARNING),
            ("old.py", &real, WARNING),
            ("README.md", &real, WARNING),
            ("tests/fixtures/id", &pem, WARNING),
            ("README.md", &shown, SILENT),
            ("a.py", &format!("if text.startswith('{header}'):"), SILENT),
            (".env", &real, SILENT),
        ],
    );
    assert!(!format!("{:?}", project.findings(Secrets, "a.py", &real)).contains(&token()));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_gives_findings_on_lines_that_exist(
        text in r#"(import|from|require|mod|use|\./|::|_é|todo!|[ \n\r;.,(){}'"`\\/*#~a]){0,60}"#,
    ) {
        for path in ["a.ts", "a.test.ts", "test_a.py", "a.rs", "a.go", "go.mod", "Cargo.toml"] {
            for check in [Hallucination, Incomplete] {
                let found = CheckFixture::default().findings(check, path, &text);
                prop_assert!(found.iter().all(|it| (1..=text.lines().count()).contains(&it.line)));
            }
        }
    }
}
