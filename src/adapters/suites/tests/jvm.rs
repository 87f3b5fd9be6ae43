//! Tests against the real Maven and Gradle, with Debian's JUnit. Each run takes seconds.

use super::fixture::*;

const CART: &str = "core/src/main/java/com/example/Cart.java";
const CART_TEST: &str = "core/src/test/java/com/example/CartTest.java";
const HOOK_TEST: &str = "core/src/test/java/com/example/HookTest.java";
const APP_TEST: &str = "app/src/test/java/com/example/AppTest.java";

/// Two modules, of which `app` depends on `core`.
const SOURCES: Files = &[
    (CART, "package com.example; public class Cart { public static int total() { return 1; } }"),
    (
        CART_TEST,
        "package com.example; import org.junit.jupiter.api.*;
         class CartTest {
           @Test void adds() { Assertions.assertEquals(1, Cart.total()); }
           @Test void taxes() { Assertions.assertEquals(2, Cart.total()); }
           @Test @Disabled void later() {}
           @Nested class Empty { @Test void isFree() {} }
         }",
    ),
    (
        HOOK_TEST,
        r#"package com.example; import org.junit.jupiter.api.*;
           class HookTest { @BeforeAll static void up() { throw new Error("boom"); } @Test void t() {} }"#,
    ),
    (
        APP_TEST,
        "package com.example; class AppTest { @org.junit.jupiter.api.Test void starts() { Cart.total(); } }",
    ),
];

fn jvm_project() -> TestProject {
    let mut project = TestProject::real(SOURCES);
    // These JVMs end too soon to gain from the optimising compiler, which doubles their cost.
    let options = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
    project.environment.insert("JAVA_TOOL_OPTIONS".into(), options.into());
    project
}

fn maven_project() -> TestProject {
    let coordinates = "<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>";
    let plugin = |name, version| {
        format!(
            "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
        )
    };
    let plugins =
        [plugin("resources", "3.3.0"), plugin("compiler", "3.10.1"), plugin("surefire", "2.22.3")];
    let dependency = |group, name, version| {
        format!(
            "<dependencies><dependency><groupId>{group}</groupId><artifactId>{name}</artifactId>
             <version>{version}</version></dependency></dependencies>"
        )
    };
    let pom = |body: String| format!("<project><modelVersion>4.0.0</modelVersion>{body}</project>");
    let parent = pom(format!(
        "{coordinates}<packaging>pom</packaging>
         <modules><module>core</module><module>app</module></modules>
         <properties><maven.compiler.release>17</maven.compiler.release></properties>
         {}<build><plugins>{}</plugins></build>",
        dependency("org.junit.jupiter", "junit-jupiter-engine", "debian"),
        plugins.concat(),
    ));
    let module = |name, rest| {
        pom(format!("<parent>{coordinates}</parent><artifactId>{name}</artifactId>{rest}"))
    };
    let project = jvm_project();
    project.write(&[
        ("pom.xml", &parent),
        ("core/pom.xml", &module("core", String::new())),
        ("app/pom.xml", &module("app", dependency("shop", "core", "1"))),
        (".mvn/maven.config", "-Dmaven.repo.local=/usr/share/maven-repo"),
    ]);
    project
}

fn gradle_project() -> TestProject {
    let build = "subprojects {
          apply plugin: 'java'
          dependencies { testImplementation fileTree('/usr/share/java') {
            include 'junit-jupiter-api.jar', 'junit-jupiter-engine.jar', 'junit-platform-commons.jar',
              'junit-platform-engine.jar', 'junit-platform-launcher.jar', 'opentest4j*.jar', 'apiguardian-api.jar'
          } }
          test { useJUnitPlatform(); failFast = true; reports.junitXml.required = false }
        }
        project(':app') { dependencies { implementation project(':core') } }";
    let mut project = jvm_project();
    project.write(&[("settings.gradle", "include 'core', 'app'"), ("build.gradle", build)]);
    project.put_on_path(&tool("runners/gradle/bin"));
    project
}

/// `call` is what the runner puts after a method's name.
async fn check_results_files_and_build_errors(project: TestProject, call: &str) {
    let of_cart = [
        format!("pass {CART_TEST}::CartTest > adds{call}"),
        format!("fail {CART_TEST}::CartTest > taxes{call}"),
        format!("skip {CART_TEST}::CartTest > later{call}"),
        format!("pass {CART_TEST}::CartTest > Empty > isFree{call}"),
    ];
    let others =
        [format!("Runtime {HOOK_TEST}"), format!("pass {APP_TEST}::AppTest > starts{call}")];
    let of_cart = of_cart.each_ref().map(String::as_str);
    let run = project.run().await;
    assert_results(&run, &[&of_cart[..], &others.each_ref().map(String::as_str)].concat());
    let taxes = failure(&run, &format!("CartTest > taxes{call}"));
    assert!(taxes.message.contains("expected: <2> but was: <1>"), "{taxes:?}");

    // Nothing in `core` has changed, and `app` still has its passing report.
    project.write(&[(APP_TEST, "class AppTest { Missing missing; }")]);
    let run = project.run_files(&[CART_TEST]).await;
    assert_results(&run, &[&of_cart[..], &["Build"]].concat());
    assert!(faults(&run).contains("cannot find symbol"), "{}", faults(&run));
}

#[tokio::test]
#[ignore = "second tier: needs Maven and JUnit"]
async fn maven_reports_every_module() {
    let project = maven_project();
    // This Surefire idles for ten seconds before a forked JVM ends.
    let options = project.read(".mvn/maven.config") + " -DforkCount=0";
    project.write(&[(".mvn/maven.config", &options)]);
    check_results_files_and_build_errors(project, "").await;
}

#[tokio::test]
#[ignore = "second tier: needs Gradle and JUnit"]
async fn gradle_reports_every_module() {
    check_results_files_and_build_errors(gradle_project(), "()").await;
}

#[tokio::test]
#[ignore = "second tier: needs Maven and JUnit"]
async fn a_test_that_ends_maven_s_jvm_is_a_fault() {
    let project = maven_project();
    let exits = "package com.example; class AppTest { @org.junit.jupiter.api.Test void t() { System.exit(0); } }";
    project.write(&[(APP_TEST, exits)]);
    assert!(
        faults(&project.run_files(&[APP_TEST]).await).contains("without properly saying goodbye")
    );
}
