//! Tests against the real Mocha, Bun and Playwright.

use super::fixture::*;
use crate::domain::suite::Runner;

#[tokio::test]
#[ignore = "second tier: needs Mocha"]
async fn mocha_reports_each_test_whatever_its_configuration_says() {
    let cart = "const assert = require('node:assert');
        describe('cart', () => {
          it('taxes', () => { assert.strictEqual(1, 2, 'wrong tax'); });
          describe('total', () => { it('adds', () => {}); });
          it('later');
          let tries = 0;
          it('retries', function () { this.retries(1); assert(++tries > 1); });
        });";
    let hook = "describe('hook', () => { before(() => { throw new Error('boom'); }); it('t', () => {}); });";
    let files = [
        (".mocharc.json", r#"{"watch": true, "bail": true, "reporter": "dot"}"#),
        ("test/cart.js", cart),
        ("test/hook.js", hook),
    ];
    let project = javascript_project(Runner::Mocha, None, &files);
    let of_cart = [
        "fail test/cart.js::cart > taxes",
        "pass test/cart.js::cart > total > adds",
        "skip test/cart.js::cart > later",
        "fail test/cart.js::cart > retries",
    ];
    let all = [&of_cart[..], &["Runtime test/hook.js"]].concat();
    let run = project.run().await;
    assert_results(&run, &all);
    assert!(failure(&run, "cart > taxes").message.ends_with("actual: 1\nexpected: 2"));
    project.write(&[(".mocharc.json", r#"{"parallel": true, "jobs": 2}"#)]);
    assert_results(&project.run().await, &all);

    project.write(&[(".mocharc.json", "{}")]);
    for (source, fault) in [
        ("require('./missing');", "Build"),
        ("it.only('t', () => {});", "Build"),
        ("it('t', () => process.exit(0));", "Incomplete"),
    ] {
        project.write(&[("test/hook.js", source)]);
        assert_results(&project.run().await, &[fault]);
    }
    assert_results(&project.run_files(&["test/cart.js"]).await, &of_cart);
}

#[tokio::test]
#[ignore = "second tier: needs Bun"]
async fn bun_reports_each_test_and_each_file_that_does_not_load() {
    let cart = "import { describe, expect, test } from 'bun:test';
        describe('cart', () => {
          describe('total', () => { test('adds', () => {}); });
          test('taxes', () => { expect(1).toBe(2); });
          test.todo('later');
          test.failing('known bug', () => { expect(1).toBe(2); });
        });";
    let files = [
        ("cart.test.ts", cart),
        ("import.test.ts", "import './missing';"),
        ("hook.test.ts", "afterAll(() => { throw new Error('boom'); }); test('t', () => {});"),
    ];
    let project = javascript_project(Runner::Bun, None, &files);
    let of_cart = [
        "pass cart.test.ts::cart > total > adds",
        "fail cart.test.ts::cart > taxes",
        "skip cart.test.ts::cart > later",
        "skip cart.test.ts::cart > known bug",
    ];
    let others = ["Build import.test.ts", "Runtime hook.test.ts", "pass hook.test.ts::t"];
    assert_results(&project.run().await, &[&of_cart[..], &others].concat());

    project.write(&[("hook.test.ts", "test('t', () => process.exit(0));")]);
    assert_results(&project.run().await, &["Incomplete"]);
    assert_results(&project.run_files(&["cart.test.ts"]).await, &of_cart);
}

#[tokio::test]
#[ignore = "second tier: needs Playwright and Chromium"]
async fn playwright_drives_a_browser_in_the_sandbox_and_leaves_nothing() {
    let configuration = format!(
        "module.exports = {{ testDir: 'e2e', reporter: 'html', projects: [{{ name: 'chromium' }}],
           use: {{ launchOptions: {{ executablePath: {:?} }} }} }};",
        tool("dashboard/bin/chromium").canonicalize().unwrap()
    );
    let cart = "const { test, expect } = require('@playwright/test');
        test('shows', async ({ page }) => {
          await page.setContent('<h1>Cart</h1>');
          await expect(page.locator('h1')).toHaveText('Cart');
        });
        test.fixme('later', () => {});
        test.fail('known bug', () => { expect(1).toBe(2); });
        test('looks right', () => { expect('a').toMatchSnapshot(); });
        test.describe('total', () => {
          test.describe.configure({ retries: 1 });
          test('retries', ({}, { retry }) => { expect(retry).toBe(1); });
        });";
    let files = [
        ("playwright.config.js", configuration.as_str()),
        ("e2e/(cart).spec.js", cart),
        ("e2e/import.spec.js", "require('./missing');"),
    ];
    let project = javascript_project(Runner::Playwright, None, &files);
    let entries = project.entries();
    assert_results(&project.run().await, &["Build"]);
    let run = project.run_files(&["e2e/(cart).spec.js"]).await;
    let expected = [
        "pass e2e/(cart).spec.js::shows [chromium]",
        "skip e2e/(cart).spec.js::later [chromium]",
        "skip e2e/(cart).spec.js::known bug [chromium]",
        "fail e2e/(cart).spec.js::looks right [chromium]",
        "fail e2e/(cart).spec.js::total > retries [chromium]",
    ];
    assert_results(&run, &expected);
    assert!(failure(&run, "total > retries [chromium]").message.contains("Received: 0"));
    assert_eq!(project.entries(), entries);
    assert!(!project.root.join("e2e/(cart).spec.js-snapshots").exists());
}
