//! The real Vitest, Jest and `node --test`, in the real sandbox.

use std::time::Duration;

use super::fixture::*;
use crate::adapters::suites::Scope;
use crate::domain::settings::SandboxMode;
use crate::domain::suite::Runner::{Jest, Node, Vitest};
use crate::domain::suite::{Runner, SuiteOutcome};

const RUNNERS: [Runner; 3] = [Vitest, Jest, Node];

/// A project in which test files, named `*.test.js`, can use `test` and its like unimported.
fn project(runner: Runner, files: Files) -> TestProject {
    let project = javascript_project(runner, None, &[]);
    let prelude = match runner {
        Node => {
            "const { test, describe, before: beforeAll, after: afterAll } = require('node:test');"
        }
        _ => "",
    };
    if runner == Vitest {
        project.write(&[("vitest.config.mjs", "export default { test: { globals: true } }")]);
    }
    for (path, text) in files {
        let is_test = path.ends_with(".test.js") && !text.is_empty();
        project.write(&[(path, &[if is_test { prelude } else { "" }, text].concat())]);
    }
    project
}

/// An edge case's file, and the expected results under Vitest, Jest and Node.
type EdgeCase = (&'static str, &'static str, [&'static [&'static str]; 3]);

const fn everywhere(results: &'static [&'static str]) -> [&'static [&'static str]; 3] {
    [results; 3]
}

const EDGE_CASES: &[EdgeCase] = &[
    (
        "good",
        "describe('g', () => { test('a', () => {}); test('a', () => {}) })",
        everywhere(&["pass g > a", "pass g > a #2"]),
    ),
    (
        "throws",
        "test('a', () => { throw new Error('off', { cause: new Error('root') }) })",
        everywhere(&["fail a"]),
    ),
    ("syntax", "test('a', (", everywhere(&["Build"])),
    ("import", "require('no-such-package'); test('a', () => {})", everywhere(&["Build"])),
    ("empty", "", [&["Build"], &["Build"], &[]]),
    ("skips", "test.skip('a', () => {}); test.todo('b')", everywhere(&["skip a", "skip b"])),
    (
        "only",
        "\ntest.only('a', () => {});\ntest('b', () => { throw new Error() })",
        [&["fail a", "skip b"], &["pass a", "skip b", "Runtime"], &["pass a", "fail b"]],
    ),
    (
        "before",
        "describe('g', () => { beforeAll(() => { throw new Error('early') }); test('a', () => {}) })",
        [&["skip g > a", "Runtime"], &["fail g > a"], &["fail g > a", "Runtime"]],
    ),
    (
        "after",
        "describe('g', () => { afterAll(() => { throw new Error('late') }); test('a', () => {}) })",
        everywhere(&["pass g > a", "Runtime"]),
    ),
];

#[tokio::test]
#[ignore = "second tier: needs Vitest, Jest and bubblewrap"]
async fn a_broken_file_neither_passes_nor_hides_the_others() {
    for (column, runner) in RUNNERS.into_iter().enumerate() {
        let names: Vec<_> = EDGE_CASES.iter().map(|(name, ..)| format!("{name}.test.js")).collect();
        let files: Vec<_> = names
            .iter()
            .zip(EDGE_CASES)
            .map(|(name, (_, text, _))| (name.as_str(), *text))
            .collect();
        let run = project(runner, &files).run().await;
        let in_file = |file: &str, result: &str| match result.split_once(' ') {
            Some((status, name)) => format!("{status} {file}::{name}"),
            None => format!("{result} {file}"),
        };
        let expected = names
            .iter()
            .zip(EDGE_CASES)
            .flat_map(|(file, (.., results))| results[column].iter().map(|it| in_file(file, it)));
        assert_results(
            &run,
            &expected.collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>(),
        );
        assert!(
            faults(&run).contains("no-such-package") && faults(&run).contains("late"),
            "{}",
            faults(&run)
        );
        let thrown =
            run.tests.iter().find(|test| test.id.to_string() == "throws.test.js::a").unwrap();
        let thrown = format!("{:?}", thrown.status);
        assert!(
            ["off", "root", "throws.test.js:1"].iter().all(|it| thrown.contains(it)),
            "{thrown}"
        );
    }
}

#[tokio::test]
#[ignore = "second tier: needs Vitest, Jest and bubblewrap"]
async fn a_test_that_exits_the_process_does_not_pass() {
    let pause = "await new Promise((go) => setTimeout(go, 100))";
    let edge_cases = [
        "test('a', () => { process.exit(0) }); test('b', () => {})".to_owned(),
        format!(
            "test('a', () => {{}}); test('b', async () => {{ {pause}; process.exit(0) }}); test('c', () => {{}})"
        ),
        format!("test('a', async () => {{ Promise.reject(new Error('lost')); {pause} }})"),
    ];
    for runner in RUNNERS {
        for edge_case in &edge_cases {
            let run = project(runner, &[("a.test.js", edge_case)]).run().await;
            assert_ne!(run.outcome(), SuiteOutcome::Passed, "{edge_case}\n{run:#?}");
        }
    }
}

#[tokio::test]
#[ignore = "second tier: needs Vitest, Jest and bubblewrap"]
async fn an_expected_failure_is_a_skip_and_no_snapshot_is_written() {
    for (runner, mark) in [(Vitest, "fails"), (Jest, "failing")] {
        let source = format!(
            "test.{mark}('a', () => {{ throw new Error() }});\ntest('b', () => {{ expect(1).toMatchSnapshot() }})"
        );
        let mut project = project(runner, &[("a.test.js", &source)]);
        project.write(&[(
            "package.json",
            &format!(r#"{{"scripts": {{"test": "{} --watch"}}}}"#, runner.name()),
        )]);
        project.configure(runner, &["npm", "test"]);
        let before = project.entries();
        assert_results(&project.run().await, &["skip a.test.js::a", "fail a.test.js::b"]);
        assert_eq!(project.entries(), before);
    }
}

#[tokio::test]
#[ignore = "second tier: needs Vitest, Jest and bubblewrap"]
async fn no_tests_and_a_hang_are_results_of_their_own() {
    for runner in RUNNERS {
        // The file has no test, but it keeps the suite from being skipped as empty.
        let project = project(runner, &[("lib/helper_test.jsx", "")]);
        let run = project.run().await;
        assert_eq!(run.outcome(), SuiteOutcome::NoTests, "{run:#?}");
        let hangs = self::project(runner, &[("a.test.js", "test('a', () => { for (;;); })")]);
        assert_results(
            &hangs.with_deadline(runner, Duration::from_secs(2)).run().await,
            &["Timeout"],
        );
    }
}

#[tokio::test]
#[ignore = "second tier: needs Vitest, Jest and bubblewrap"]
async fn a_run_narrows_to_chosen_or_related_files() {
    for runner in RUNNERS {
        let import = if runner == Vitest { "import './sum.js';" } else { "require('./sum.js');" };
        let uses_sum = format!("{import} test('a', () => {{}})");
        let project = project(
            runner,
            &[("sum.js", ""), ("a.test.js", &uses_sum), ("a.test.js.test.js", "test('b', (")],
        );
        assert_results(
            &project.run_files(&["a.test.js", "gone.test.js"]).await,
            &["pass a.test.js::a", "Incomplete gone.test.js"],
        );
        project.write(&[("a.test.js.test.js", "test('b', () => {})")]);
        let related = project.try_run(Scope::Related(paths(&["sum.js"]))).await;
        match runner {
            Node => assert_eq!(related, Ok(vec![])),
            _ => assert_results(&only(related), &["pass a.test.js::a"]),
        }
    }
}

#[tokio::test]
#[ignore = "second tier: needs Vitest, Jest and bubblewrap"]
async fn a_copy_shares_packages_but_runs_its_own_workspace() {
    for runner in RUNNERS {
        let check = (
            "a.test.js",
            "test('a', () => { if (require('@shop/core') !== 'copy') throw new Error() })",
        );
        let original = project(runner, &[check, ("core/index.js", "module.exports = 'original'")]);
        original.link("node_modules/@shop/core", "../../core");
        let copy = project(runner, &[check, ("core/index.js", "module.exports = 'copy'")]);
        std::fs::remove_dir_all(copy.root.join("node_modules")).unwrap();
        assert_results(&original.run_copy(&copy).await, &["pass a.test.js::a"]);
    }
}

#[tokio::test]
#[ignore = "second tier: needs npm, pnpm and bubblewrap"]
async fn npm_and_pnpm_install_without_running_scripts() {
    for lock in ["README.md", "pnpm-workspace.yaml"] {
        let manifest = r#"{"scripts": {"test": "node --test test/*.js", "postinstall": "touch ran"}, "dependencies": {"sum": "file:./sum"}}"#;
        let mut project = TestProject::real(&[
            (lock, ""),
            ("package.json", manifest),
            ("sum/package.json", r#"{"name": "sum", "version": "1.0.0"}"#),
            ("sum/index.js", ""),
            ("test/a.js", "require('node:test')('a', () => { require('sum') })"),
        ]);
        project.put_on_path(&tool("runners/js/node_modules/.bin"));
        let before = project.entries();
        assert_results(&project.run().await, &["pass test/a.js::a"]);
        let added: Vec<_> =
            project.entries().into_iter().filter(|name| !before.contains(name)).collect();
        assert_eq!(added, ["node_modules"]);
        assert_eq!(project.read("node_modules/.gitignore"), "*\n");
    }
}

#[tokio::test]
#[ignore = "second tier: needs Vitest, Jest and bubblewrap"]
async fn tests_that_were_set_aside_do_not_count() {
    for runner in RUNNERS {
        let files = [
            ("a.test.js", "test('a', () => {})"),
            (".kiro/state/aside/1-task-2/b.test.js", "test('b', () => { throw new Error() })"),
            (".kiro/state/aside/1-task-2/c.test.js", "require('./gone.js'); test('c', () => {})"),
        ];
        let mut project = project(runner, &files);
        project.settings.sandbox.mode = SandboxMode::Off;
        assert_results(&project.run().await, &["pass a.test.js::a"]);
    }
}

#[tokio::test]
#[ignore = "second tier: needs Vitest, Jest and bubblewrap"]
async fn a_filter_that_matches_nothing_does_not_pass() {
    let commands: [&[&str]; 3] = [
        &["vitest", "-t", "z"],
        &["jest", "-t", "z"],
        &["node", "--test", "--test-name-pattern=z"],
    ];
    for (runner, command) in RUNNERS.into_iter().zip(commands) {
        let mut project = project(runner, &[("a.test.js", "\ntest('a', () => {})")]);
        project.configure(runner, command);
        assert_results(&project.run().await, &["skip a.test.js::a"]);
    }
}

#[tokio::test]
#[ignore = "second tier: needs Jest and bubblewrap"]
async fn what_a_passing_test_leaves_running_still_counts() {
    let late = "test('a', () => { setTimeout(() => Promise.reject(new Error('late')), 300) })";
    for runner in [Jest, Node] {
        let run = project(runner, &[("a.test.js", late)]).run().await;
        assert_eq!(run.outcome(), SuiteOutcome::Failed, "{run:#?}");
    }
    let open = project(Jest, &[("a.test.js", "test('a', () => { setInterval(() => {}, 1000) })")]);
    assert!(
        faults(&open.with_deadline(Jest, Duration::from_secs(3)).run().await).contains("timed out")
    );
}

#[tokio::test]
#[ignore = "second tier: needs Node and bubblewrap"]
async fn a_network_error_names_the_network_setting() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let source = format!(
        "test('a', () => new Promise((ok, no) => {{
            const socket = require('net').connect({port}, '127.0.0.1', () => ok(socket.destroy())).on('error', no)
        }}))"
    );
    let mut project = project(Node, &[("a.test.js", &source)]);
    assert!(project.run().await.sandbox_hint.is_some_and(|hint| hint.contains("`network = true`")));
    project.configure(Node, &[]).network = true;
    let run = project.run().await;
    assert_eq!((run.outcome(), run.sandbox_hint), (SuiteOutcome::Passed, None));
}
