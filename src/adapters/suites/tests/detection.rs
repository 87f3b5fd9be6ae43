//! Tests of suite and check detection.

use std::time::Duration;

use super::fixture::*;
use crate::adapters::suites::arguments::shell_line;
use crate::adapters::suites::{Scope, TestRunner, detect, propose_checks};
use crate::domain::error::ErrorCode;
use crate::domain::suite::{Runner, SuiteOutcome};

const VITEST: &str = r#"{"devDependencies": {"vitest": "5"}}"#;
const XUNIT: &str = r#"<Project><PackageReference Include="xunit" /></Project>"#;
const PHPUNIT: &str = r#"{"require-dev": {"phpunit/phpunit": "^12"}}"#;

#[track_caller]
fn assert_detects(files: Files, expected: &[&str]) {
    let project = TestProject::new(files);
    let runners = detect(&project.root).into_iter().map(|suite| suite.runner.name());
    let found: Vec<_> = runners
        .zip(project.suites().commands())
        .map(|(runner, typed)| format!("{runner}: {typed}"))
        .collect();
    assert_eq!(found, expected, "{files:?}");
}

#[test]
fn the_test_script_gives_the_runner_and_its_flags() {
    for (scripts, expected) in [
        (r#""test": "vitest""#, "vitest: npx vitest run"),
        (r#""test": "vitest watch --config unit.ts""#, "vitest: npx vitest run --config unit.ts"),
        (r#""test": "jest --watchAll -i && playwright test""#, "jest: npx jest -i"),
        (r#""test": "cross-env TZ=UTC jest""#, "jest: env TZ=UTC jest"),
        (
            r#""test": "node --no-warnings node_modules/jest/bin/jest.js""#,
            "jest: node --no-warnings node_modules/jest/bin/jest.js",
        ),
        (r#""test": "react-scripts test""#, "jest: npx react-scripts test"),
        (
            r#""test": "npm run unit -- --silent", "unit": "vitest --run""#,
            "vitest: npx vitest --run --silent",
        ),
        (r#""test": "node --import tsx --test""#, "node: node --import tsx --test"),
        (
            r#""test": "tsc && node --test dist""#,
            r#"node: sh -c 'tsc && exec "$@"' sh node --test dist"#,
        ),
        (r#""test": "jest", "pretest": "make""#, r#"jest: sh -c '(make) && exec "$@"' sh jest"#),
        (r#""test": "mocha -r tsx --recursive""#, "mocha: npx mocha -r tsx --recursive"),
        (r#""test": "eslint && c8 mocha""#, r#"mocha: sh -c 'eslint && exec "$@"' sh c8 mocha"#),
        (r#""test": "TZ=UTC bun test --watch""#, "bun: env TZ=UTC bun test"),
        (r#""test": "npx playwright test""#, "playwright: npx playwright test"),
        (r#""test": "mocha && jest""#, r#"jest: sh -c 'mocha && exec "$@"' sh jest"#),
        (r#""test": "mocha && eslint""#, "command: npm run test"),
        (r#""test": "mocha", "posttest": "eslint""#, "command: npm run test"),
        (r#""test": "npm run unit && tsc", "unit": "mocha""#, "command: npm run test"),
        (r#""test": "karma start --reporters mocha""#, "command: npm run test"),
        (r#""test": "bun test src/*.test.ts""#, "command: npm run test"),
        (r#""test": "ava""#, "command: npm run test"),
        (r#""test": "jest $FLAGS""#, "command: npm run test"),
        (r#""test": "npm test""#, "command: npm run test"),
    ] {
        let manifest = format!(r#"{{"scripts": {{{scripts}}}}}"#);
        assert_detects(&[("package.json", &manifest), ("a.test.js", "")], &[expected]);
    }
}

#[test]
fn javascript_packages_are_run_once_each() {
    let scripted = r#"{"scripts": {"test": "vitest"}}"#;
    assert_detects(&[("package.json", VITEST)], &["vitest: npx vitest run"]);
    assert_detects(
        &[("package.json", VITEST), (".pnp.cjs", "")],
        &["vitest: yarn exec vitest run"],
    );
    assert_detects(&[("package.json", "{}"), ("jest.config.js", "")], &["jest: npx jest"]);
    assert_detects(&[("test/a.js", "require('node:test')")], &["node: node --test"]);
    let top = r#"{"workspaces": ["p/*"], "scripts": {"test": "vitest"}}"#;
    assert_detects(
        &[("package.json", top), ("p/a/package.json", scripted)],
        &["vitest: npx vitest run"],
    );
    let top = r#"{"scripts": {"test": "pnpm -r test"}, "devDependencies": {"vitest": "5"}}"#;
    assert_detects(
        &[
            ("package.json", top),
            ("p/a/package.json", scripted),
            ("p/b/package.json", "{}"),
            ("p/b/b.test.ts", ""),
            ("p/c/package.json", "{}"),
        ],
        &["vitest: cd p/a && npx vitest run", "vitest: cd p/b && npx vitest run"],
    );
}

#[test]
fn without_a_script_mocha_bun_and_playwright_are_known_by_their_tests() {
    let mocha = ("package.json", r#"{"devDependencies": {"mocha": "12"}}"#);
    assert_detects(&[mocha], &[]);
    assert_detects(&[mocha, ("test/a.js", "")], &["mocha: npx mocha"]);
    let bun = ("a.test.ts", "import { test } from 'bun:test'");
    assert_detects(&[bun], &["bun: bun test"]);
    assert_detects(&[("package.json", "{}"), bun], &["bun: bun test"]);
    let typed = ("package.json", r#"{"devDependencies": {"@types/bun": "1"}}"#);
    assert_detects(&[typed, ("a.test.ts", "")], &["bun: bun test"]);
    let browser =
        [("e2e/package.json", "{}"), ("e2e/playwright.config.ts", ""), ("e2e/a.spec.ts", "")];
    assert_detects(&browser, &["playwright: cd e2e && npx playwright test"]);
    let with_unit_tests = [&browser[..], &[("web/package.json", VITEST)]].concat();
    assert_detects(&with_unit_tests, &["vitest: cd web && npx vitest run"]);
}

#[test]
fn a_jvm_build_is_one_suite_with_all_its_modules() {
    let test = ("core/src/test/java/com/example/TestCart.java", "");
    let parent = ("pom.xml", "<modules><module>core</module></modules>");
    assert_detects(&[("pom.xml", ""), ("src/main/java/Cart.java", "")], &[]);
    assert_detects(&[parent, ("core/pom.xml", ""), test], &["maven: mvn test"]);
    assert_detects(&[("pom.xml", ""), ("core/pom.xml", ""), test], &["maven: cd core && mvn test"]);
    assert_detects(&[parent, ("mvnw", ""), ("build.gradle", ""), test], &["maven: sh ./mvnw test"]);
    assert_detects(&[("core/build.gradle", ""), test], &["gradle: cd core && gradle test"]);
    assert_detects(
        &[
            ("settings.gradle.kts", ""),
            ("core/build.gradle.kts", ""),
            test,
            ("app/src/test/ATest.kt", ""),
        ],
        &["gradle: gradle test"],
    );
}

#[test]
fn a_dotnet_test_project_is_run_through_its_solution() {
    let tests = [("tests/Unit/Unit.csproj", XUNIT), ("tests/Unit/UnitTest1.cs", "")];
    assert_detects(&[("Shop.csproj", "<Project/>"), ("Cart.cs", "")], &[]);
    assert_detects(&tests, &["dotnet: cd tests/Unit && dotnet test Unit.csproj"]);
    let others = [
        ("Shop.sln", r#"Project("") = "Unit", "tests\Unit\Unit.csproj""#),
        ("Tools.slnx", r#"<Project Path="tools/MoreUnit.csproj" />"#),
    ];
    assert_detects(&[tests, others].concat(), &["dotnet: dotnet test Shop.sln"]);
}

#[test]
fn rspec_and_phpunit_are_the_project_s_own_where_it_declares_them() {
    let spec = ("spec/models/cart_spec.rb", "");
    assert_detects(&[(".rspec", ""), spec], &["rspec: rspec"]);
    assert_detects(&[("Gemfile", "gem 'rspec-rails'"), spec], &["rspec: bundle exec rspec"]);
    let test = ("tests/CartTest.php", "");
    assert_detects(&[("phpunit.xml.dist", ""), test], &["phpunit: phpunit"]);
    assert_detects(&[("composer.json", PHPUNIT), test], &["phpunit: vendor/bin/phpunit tests"]);
    let pest = r#"{"require-dev": {"pestphp/pest": "^4"}}"#;
    assert_detects(&[("composer.json", pest), ("phpunit.xml", ""), test], &[]);
}

#[test]
fn beside_another_suite_a_build_is_run_only_if_this_machine_builds_it() {
    let mut files = vec![
        ("package.json", VITEST),
        ("android/settings.gradle", ""),
        ("android/gradlew", ""),
        ("android/app/src/test/java/ExampleUnitTest.java", ""),
        ("api/composer.json", PHPUNIT),
        ("api/tests/CartTest.php", ""),
    ];
    assert_detects(&files, &["vitest: npx vitest run"]);
    files.push(("api/vendor/bin/phpunit", ""));
    assert_detects(
        &files,
        &["vitest: npx vitest run", "phpunit: cd api && vendor/bin/phpunit tests"],
    );
}

#[tokio::test]
async fn a_script_keeps_the_runner_by_which_the_baseline_knows_it() {
    for (script, known, expected) in [
        ("mocha", None, "mocha"),
        ("mocha", Some("command"), "command"),
        ("mocha", Some("command:gone"), "mocha"),
        ("mocha && eslint", None, "command"),
        ("mocha && eslint", Some("mocha"), "mocha"),
    ] {
        let manifest = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        let mut project = TestProject::new(&[("package.json", &manifest), ("test/a.js", "")]);
        project.fake_program("npm", "true");
        project.fake_program("mocha", "true");
        let mut request = project.request(Scope::All);
        request.usual_durations.extend(known.map(|name| (name.to_owned(), Duration::ZERO)));
        assert_eq!(only(project.suites().run(request).await).suite, expected, "{script} {known:?}");
    }
}

#[test]
fn python_uses_the_project_s_own_environment() {
    for (marker, expected) in [
        ("requirements.txt", "pytest: python3 -m pytest"),
        ("README.md", "pytest: python3 -m pytest"),
        ("venv/pyvenv.cfg", "pytest: venv/bin/python -m pytest"),
        ("uv.lock", "pytest: .venv/bin/python -m pytest"),
        ("poetry.lock", "pytest: poetry run python -m pytest"),
    ] {
        assert_detects(&[(marker, ""), ("tests/test_a.py", "")], &[expected]);
    }
    assert_detects(
        &[("manage.py", ""), ("requirements.txt", ""), ("app/tests.py", "")],
        &["command: python3 manage.py test"],
    );
    assert_detects(
        &[
            ("setup.py", ""),
            ("test_a.py", ""),
            (".venv/pyvenv.cfg", ""),
            ("api/pyproject.toml", ""),
            ("api/test_b.py", ""),
        ],
        &[
            "pytest: .venv/bin/python -m pytest --ignore=api",
            "pytest: cd api && ../.venv/bin/python -m pytest",
        ],
    );
}

#[test]
fn each_suite_has_its_folder_and_samples_are_skipped() {
    assert_detects(
        &[
            (".gitignore", "out\n"),
            ("Cargo.toml", "[workspace]\nexclude = [\"tool\"]"),
            ("core/Cargo.toml", ""),
            ("core/src/lib.rs", ""),
            ("tool/Cargo.toml", ""),
            ("tool/src/main.rs", ""),
            ("api/go.mod", ""),
            ("api/main.go", ""),
            ("web/package.json", VITEST),
            ("web/node_modules/x/package.json", VITEST),
            ("out/package.json", VITEST),
            ("examples/a/package.json", VITEST),
            ("core/tests/sample/package.json", VITEST),
            ("scripts/test_release.py", ""),
        ],
        &[
            "cargo: cargo test --workspace",
            "cargo: cd tool && cargo test",
            "go: cd api && go test ./...",
            "vitest: cd web && npx vitest run",
        ],
    );
}

#[tokio::test]
async fn a_project_with_no_tests_yet_is_neutral_until_it_has_some() {
    let fresh = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let mut project = TestProject::new(&[]);
    project.fake_program("npm", "exit 1");
    let suites = project.suites();
    for manifest in [
        ("README.md", ""),
        ("Cargo.toml", "[package]"),
        ("go.mod", ""),
        ("pyproject.toml", ""),
        ("package.json", fresh),
    ] {
        project.write(&[manifest]);
        assert_eq!(suites.run(project.request(Scope::All)).await, Ok(vec![]), "{manifest:?}");
    }
    project.write(&[("package.json", VITEST)]);
    assert_eq!(
        only(suites.run(project.request(Scope::All)).await).outcome(),
        SuiteOutcome::NoTests
    );
    project.write(&[("a.test.js", "")]);
    assert_results(&only(suites.run(project.request(Scope::All)).await), &["Prepare"]);
}

#[tokio::test]
async fn a_configured_suite_may_not_exist_yet() {
    let mut project = TestProject::new(&[]);
    project.configure(Runner::Cargo, &[]).dir = "core".into();
    assert_eq!(project.run().await.outcome(), SuiteOutcome::NoTests);
    project.write(&[("kore/src/lib.rs", "")]);
    assert!(faults(&project.run().await).contains("`core` does not exist"));

    let mut project = TestProject::new(&[("examples/shop/test_a.py", "")]);
    project.configure(Runner::Pytest, &["no-such-runner"]).dir = "examples".into();
    assert_results(&project.run().await, &["MissingRunner"]);
}

#[tokio::test]
async fn tests_with_no_known_runner_get_a_suite_to_copy() {
    let cases: [(Files, &str, &str); 4] = [
        (&[("api/build.sbt", ""), ("api/src/test/CartTest.scala", "")], "sbt", "api"),
        (&[("Gemfile", "gem 'minitest'"), ("spec/cart_spec.rb", "")], "bundle", "."),
        (
            &[
                ("global.json", r#"{"test": {"runner": "Microsoft.Testing.Platform"}}"#),
                ("Shop.Tests/Shop.Tests.csproj", XUNIT),
                ("Shop.Tests/CartTests.cs", ""),
            ],
            "dotnet",
            "Shop.Tests",
        ),
        (&[("tests/test_a.sh", "")], "sh", "."),
    ];
    for (files, program, dir) in cases {
        let error = TestProject::new(files).try_run(Scope::All).await.unwrap_err();
        assert_eq!(error.code, ErrorCode::NoSuite);
        let table: toml::Table = toml::from_str(error.hint.split_once("\n\n").unwrap().1).unwrap();
        let suite = &table["suite"][0];
        assert_eq!(
            (suite["command"][0].as_str(), suite["dir"].as_str()),
            (Some(program), Some(dir))
        );
    }
}

#[test]
fn the_project_s_linters_are_proposed_but_no_fixer() {
    let manifest = r#"{"scripts": {"lint": "eslint --fix", "typecheck": "tsc"}, "devDependencies": {"eslint": "9"}}"#;
    let files = [
        ("package.json", manifest),
        ("pnpm-lock.yaml", ""),
        ("go.mod", ""),
        ("pyproject.toml", "[tool.ruff]"),
    ];
    let checks: Vec<_> = propose_checks(&TestProject::new(&files).root)
        .iter()
        .map(|check| shell_line(check))
        .collect();
    assert_eq!(
        checks,
        ["go vet ./...", "pnpm run typecheck", "npx --no -- eslint .", "python3 -m ruff check ."]
    );
    assert!(propose_checks(&TestProject::new(&[]).root).is_empty());
}
