//! Whole specs, done by Claude Code.

use std::fs;
use std::path::Path;

use super::*;
use crate::support::TASKS;
use crate::tools::tool;

const CART_TASKS: &str = "\
- [ ] 1. Build the cart
  - [ ] 1.1 Add up the prices
    - _Requirements: 1.1_
  - [ ] 1.2 Take off a discount
    - _Requirements: 1.2_
- [ ] 2. Show the amount
  - _Requirements: 1.3_
- [ ] 3. Checkpoint - Ensure all tests pass
";
const CART_REQUIREMENTS: &str = "\
### Requirement 1

**User Story:** As a shopper, I want to know what I owe.

#### Acceptance Criteria

1. WHEN a cart has prices THEN its total SHALL be their sum
2. WHEN a discount applies THEN the amount SHALL fall by that percentage
3. WHEN an amount is shown THEN it SHALL have two decimals
";

/// Writes the function `name` and a test that `call` gives `result`, and runs the tests.
fn function_with_test(name: &str, definition: &str, call: &str, result: &str) -> Vec<Step> {
    let test = format!(
        "import {{ expect, test }} from 'vitest';\nimport {{ {name} }} from './{name}.js';\n\n\
         test('{name} works', () => {{\n  expect({call}).toBe({result});\n}});\n"
    );
    vec![
        write(&format!("src/{name}.js"), &format!("export const {name} = {definition};\n")),
        write(&format!("src/{name}.test.js"), &test),
    ]
}

/// The prompt's own task, which it names before the earlier ones.
fn task_of(prompt: &str) -> Option<&str> {
    let mut named = prompt.split("Task ").skip(1).filter_map(|rest| rest.split(':').next());
    named.find(|id| id.starts_with(|c: char| c.is_ascii_digit()))
}

fn cart_script(prompt: &str) -> Vec<Step> {
    const CORRECTION: &str = "Divide the percentage by a hundred";
    if is_review(prompt) {
        vec![say(PASSING_REVIEW)]
    } else if is_analysis(prompt) {
        vec![say(&format!(
            r#"{{"rootCause": "The percentage is used as an amount", "cause": "code",
                 "correction": "{CORRECTION}", "edit": null, "alternatives": []}}"#
        ))]
    } else if task_of(prompt) == Some("1.1") {
        let sum = "(prices) => prices.reduce((sum, price) => sum + price, 0)";
        [function_with_test("total", sum, "total([2, 3])", "5"), vec![run("npm test")]].concat()
    } else if task_of(prompt) == Some("2") {
        function_with_test("show", "(amount) => amount.toFixed(2)", "show(5)", "'5.00'")
    } else if prompt.contains("expected 190 to be 180") && prompt.contains(CORRECTION) {
        let mended = "export const discount = (amount, rate) => amount - (amount * rate) / 100;\n";
        vec![read("src/discount.js"), write("src/discount.js", mended)]
    } else {
        function_with_test(
            "discount",
            "(amount, rate) => amount - rate",
            "discount(200, 10)",
            "180",
        )
    }
}

#[test]
#[ignore = "second tier: needs Claude Code and Vitest"]
fn claude_completes_a_vitest_spec_with_one_task_failing_first() {
    let mut project = Project::empty();
    project.write(TASKS, CART_TASKS);
    project.write(".kiro/specs/demo/requirements.md", CART_REQUIREMENTS);
    project.write(".gitignore", "node_modules\n");
    project.write(
        "package.json",
        r#"{"type": "module", "scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "*"}}"#,
    );
    // Vitest writes in this folder, so for Claude Code's sandbox it must lie in the project.
    let modules = tool("runners/js/node_modules");
    fs::create_dir(project.root().join("node_modules")).unwrap();
    for name in [".bin", "vitest"] {
        let link = project.root().join("node_modules").join(name);
        std::os::unix::fs::symlink(modules.join(name), link).unwrap();
    }
    project.git(&["init", "-q"]);
    let model = CLAUDE.hire(&mut project, cart_script);

    project.specorch(&["run", "--unattended"]).exits(0);
    assert_eq!(project.boxes(), "xxxxx");
    assert_eq!(attempts(&project)[..3], [1, 2, 1]);
    assert_eq!(project.evidence(), ["1.1 tested", "1.2 tested", "2 tested", "3 tested"]);
    assert!(project.read("DEVLOG.md").contains("The percentage is used as an amount"));
    assert!(model.tool_results().contains("1 passed"), "{}", model.tool_results());
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

/// The demo's own edits, made through the agent's tools.
fn demo_script(prompt: &str) -> Vec<Step> {
    const EDITS: [(&str, &str, &str); 6] = [
        ("1.1", "src/", "split.rs"),
        ("1.2", "src/", "normalize.rs"),
        ("2.1", "src/", "count.rs"),
        ("2.2", "src/", "rank.rs"),
        ("4.1", "tests/", "whole_texts.rs"),
        ("5.1", "", "README.md"),
    ];
    let edit = EDITS.iter().find(|(task, ..)| task_of(prompt) == Some(task));
    let Some((_, folder, file)) = edit.filter(|_| !is_review(prompt)) else {
        return vec![say(PASSING_REVIEW)];
    };
    let source = format!("{}/config/demo/edits/{file}", env!("CARGO_MANIFEST_DIR"));
    let mut steps = vec![write(&format!("{folder}{file}"), &fs::read_to_string(source).unwrap())];
    if *folder == "src/" {
        let declaration = format!(r"pub mod {};\n", file.trim_end_matches(".rs"));
        let append = format!("require('fs').appendFileSync('src/lib.rs', '{declaration}')");
        steps.push(run(&format!(r#"node -e "{append}""#)));
    }
    steps
}

#[test]
#[ignore = "second tier: needs Claude Code"]
fn claude_completes_the_demo() {
    let mut project = Project::empty();
    let model = MockModel::start(demo_script);
    for (name, mut value) in model.environment(&project.outside("home")) {
        if name == "PATH" {
            value += &format!(":{}", Path::new(env!("CARGO")).parent().unwrap().display());
        }
        project.set_variable(name, value);
    }
    project.allow_cargo();
    let ran = project.specorch(&["demo", "--agent", "claude", "--json"]).exits(0).says("claude");
    assert_eq!(ran.json()["state"], "completed");
    assert_eq!(ran.json()["usage"]["outputTokens"], model.requests() as u64 * OUTPUT_TOKENS);
}
