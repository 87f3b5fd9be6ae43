//! Tests against the real PHPUnit.

use super::fixture::*;

const CONFIGURATION: (&str, &str) = (
    "phpunit.xml",
    r#"<phpunit bootstrap="vendor/autoload.php">
      <testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites>
    </phpunit>"#,
);

const CART_TEST: (&str, &str) = (
    "tests/CartTest.php",
    r#"<?php namespace Shop;
    class CartTest extends \PHPUnit\Framework\TestCase {
      function testAdds() { $this->assertSame(1, total()); }
      function testTaxes() { $this->assertSame(2, total()); }
      function testLater() { $this->markTestIncomplete(); }
      function testRisky() {}
      function testWarns() { $this->addWarning('no'); $this->assertTrue(true); }
      /** @dataProvider rows */ function testRow($n) { $this->assertSame(1, $n); }
      static function rows() { return ['one' => [1]]; }
    }"#,
);

#[tokio::test]
#[ignore = "second tier: needs PHPUnit"]
async fn phpunit_reports_each_test_and_a_copy_loads_its_own_code() {
    let other = |body: &str| {
        format!(r"<?php class OtherTest extends \PHPUnit\Framework\TestCase {{ {body} }}")
    };
    let project = TestProject::real(&[
        CONFIGURATION,
        CART_TEST,
        ("tests/OtherTest.php", &other("function testEnds() { exit(0); }")),
        ("src/total.php", "<?php function total() { return 1; }"),
        ("vendor/autoload.php", "<?php require dirname(__DIR__) . '/src/total.php';"),
    ]);
    let expected = [
        "pass tests/CartTest.php::CartTest > testAdds",
        "fail tests/CartTest.php::CartTest > testTaxes",
        "skip tests/CartTest.php::CartTest > testLater",
        "pass tests/CartTest.php::CartTest > testRisky",
        "skip tests/CartTest.php::CartTest > testWarns",
        r#"pass tests/CartTest.php::CartTest > testRow with data set "one""#,
    ];
    assert_results(&project.run_files(&[CART_TEST.0]).await, &expected);
    assert_results(&project.run().await, &["Incomplete"]);
    project.write(&[("tests/OtherTest.php", &other("function"))]);
    assert_results(&project.run().await, &["Build"]);

    let changed = ("src/total.php", "<?php function total() { return 2; }");
    let run = project.run_copy(&TestProject::new(&[CONFIGURATION, CART_TEST, changed])).await;
    assert!(failure(&run, "CartTest > testAdds").message.contains("2 is identical to 1"));
}
