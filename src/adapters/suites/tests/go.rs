//! The real `go test`, in the real sandbox.

use std::time::Duration;

use super::fixture::*;
use crate::domain::suite::{Runner, SuiteOutcome};

/// Each package's name, its one import beside `testing`, and its tests.
fn module(packages: &[(&str, &str, &str)]) -> TestProject {
    let mut project = TestProject::real(&[("go.mod", "module example.test/m\ngo 1.24\n")]);
    project.environment.insert("GOCACHE".into(), tool("runners/go-cache").into());
    for (name, import, tests) in packages {
        let source = format!("package {name}\nimport \"testing\"\n{import}\n{tests}\n");
        project.write(&[(&format!("{name}/a_test.go"), &source)]);
    }
    project
}

#[tokio::test]
#[ignore = "second tier: needs Go and bubblewrap"]
async fn a_broken_package_neither_passes_nor_hides_the_others() {
    let wrong = "// Property 3\nfunc TestA(t *testing.T) { t.Error(\"off\") }";
    let project = module(&[
        (
            "good",
            "",
            "func TestA(t *testing.T) { t.Run(\"x y\", func(t *testing.T) {}) }\nfunc TestB(t *testing.T) { t.Skip() }",
        ),
        ("broken", "", "func TestA(t *testing.T) { missing() }"),
        ("imports", "import _ \"example.test/m/absent\"", "func TestA(t *testing.T) {}"),
        (
            "swallows",
            "import \"os\"",
            &format!("func TestMain(m *testing.M) {{ m.Run(); os.Exit(0) }}\n{wrong}"),
        ),
        ("idle", "", &format!("func TestMain(m *testing.M) {{}}\n{wrong}")),
        ("crashes", "", "func TestA(t *testing.T) { go panic(\"elsewhere\"); select {} }"),
        (
            "exits",
            "import \"syscall\"",
            "func TestA(t *testing.T) { syscall.Exit(0) }\nfunc TestB(t *testing.T) { t.Fail() }",
        ),
    ]);
    let run = project.run().await;
    let expected = [
        "pass good/a_test.go::TestA",
        "pass good/a_test.go::TestA/x_y",
        "skip good/a_test.go::TestB",
        "Build broken/a_test.go",
        "Build imports/a_test.go",
        "fail swallows/a_test.go::TestA",
        "skip idle/a_test.go::TestA",
        "fail crashes/a_test.go::TestA",
        "Runtime",
        "fail exits/a_test.go::TestA",
        "Incomplete",
    ];
    assert_results(&run, &expected);

    let run = project.run_files(&["swallows/a_test.go"]).await;
    assert_results(&run, &["fail swallows/a_test.go::TestA"]);
    assert_eq!(failure(&run, "TestA").message, "a_test.go:6: off");
    assert_eq!(test(&run, "TestA").tag.property.as_deref(), Some("Property 3"));
    assert_eq!(project.run_files(&["good/a_test.go"]).await.outcome(), SuiteOutcome::Passed);

    // Last, so that the build cache is warm.
    let hangs = module(&[("hangs", "", "func TestA(t *testing.T) { for {} }")]);
    let run = hangs.with_deadline(Runner::Go, Duration::from_secs(3)).run().await;
    assert!(faults(&run).contains("timed out"), "{run:#?}");
    let untested = module(&[]);
    untested.write(&[("a.go", "package m")]);
    assert_eq!(untested.run().await.outcome(), SuiteOutcome::NoTests);
}

#[tokio::test]
#[ignore = "second tier: needs Go and bubblewrap"]
async fn a_module_may_require_its_sibling_in_a_workspace() {
    let mut project =
        module(&[("a", "import \"example.test/b\"", "func TestA(t *testing.T) { b.B() }")]);
    project.environment.insert("GOPROXY".into(), "off".into());
    project.write(&[
        ("go.work", "go 1.24\nuse .\nuse ./b\n"),
        ("go.mod", "module example.test/m\ngo 1.24\nrequire example.test/b v0.0.0\n"),
        ("b/go.mod", "module example.test/b\ngo 1.24\n"),
        ("b/b.go", "package b\nfunc B() {}\n"),
    ]);
    assert_results(&project.run_files(&["a/a_test.go"]).await, &["pass a/a_test.go::TestA"]);
}
