//! Coverage by criterion, evidence that follows its task, and `verify`.

mod clones;
mod criteria;
mod renumbering;
mod verify;

use std::fs;

use serde_json::Value;

use crate::http::each;
use crate::support::*;

const TWO: &str =
    "- [ ] 1. Build a\n  - _Requirements: 1.1_\n- [ ] 2. Build b\n  - _Requirements: 1.2_\n";
const THREE_CRITERIA: &str = "### Requirement 1\n\n1. WHEN a is read THEN it SHALL say right\n\
     2. WHEN b is read THEN it SHALL say right\n3. WHEN c is read THEN it SHALL say right\n";
const TEST_1: &str = "tests/part1_test.sh::part1_test";
const TEST_2: &str = "tests/part2_test.sh::part2_test";

/// Each function `test_*` in a file `tests/*_test.sh` is one test.
const FUNCTION_RUNNER: &str = r#"
status=0
{
  echo '<testsuite name="shell">'
  for file in tests/*_test.sh; do
    [ -e "$file" ] || continue
    for name in $(sed -n 's/^\(test_[a-z0-9_]*\)().*/\1/p' "$file"); do
      if (. "./$file"; $name) >/dev/null 2>&1; then result=; else result='<failure message="no"/>' status=1; fi
      echo "<testcase name=\"$name\" file=\"$file\">$result</testcase>"
    done
  done
  echo '</testsuite>'
} > "$SPECORCH_JUNIT"
exit $status
"#;

/// For an agent's script: `check NAME PART [COMMENT]` prints a test of one part.
const CHECK: &str = r#"mkdir -p tests
check() { printf '# %s\ntest_%s() {\n  grep -q right src/part%s.txt || exit 1\n}\n\n' "$3" "$1" "$2"; }"#;

fn project(tasks: &str) -> Project {
    let project = Project::new(tasks);
    project.write(REQUIREMENTS, THREE_CRITERIA);
    project.commit();
    project
}

/// A project whose tests are functions, which `script` writes.
fn project_of_functions(tasks: &str, script: &str) -> Project {
    let project = project(tasks);
    fs::write(project.outside("runner.sh"), FUNCTION_RUNNER).unwrap();
    project.agent(&format!("{CHECK}\nwrite_code right\n{script}"));
    project
}

fn after_a_run(tasks: &str) -> Project {
    let project = project(tasks);
    project.specorch(&["run"]).exits(0);
    project
}

impl Project {
    #[track_caller]
    fn replace_in(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no {old}");
        self.write(path, &text.replace(old, new));
    }

    #[track_caller]
    fn report(&self) -> Value {
        self.specorch(&["report", "--json"]).exits(0).json()
    }

    #[track_caller]
    fn criteria(&self) -> Vec<String> {
        criteria_in(&self.report())
    }

    /// Each tick's state, as in `2 broken`.
    #[track_caller]
    fn verified(&self, exit_code: i32) -> Vec<String> {
        states_in(&self.specorch(&["verify", "--json"]).exits(exit_code).json())
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Each criterion with its state and its tests' own names, as in `1.1 passing test_a:tag`.
fn criteria_in(report: &Value) -> Vec<String> {
    let link = |link: &Value| {
        let name = text(&link["test"]).rsplit("::").next().unwrap();
        let stale = if link["stale"] == true { ":stale" } else { "" };
        format!(" {name}:{}{stale}", text(&link["basis"]))
    };
    let describe = |it: &Value| {
        let links: String = it["links"].as_array().unwrap().iter().map(link).collect();
        format!("{} {}{links}", text(&it["id"]), text(&it["state"]))
    };
    let lists = each(&report["requirements"], "criteria");
    lists.iter().flat_map(|list| list.as_array().unwrap()).map(describe).collect()
}

fn states_in(verification: &Value) -> Vec<String> {
    let describe = |it: &Value| format!("{} {}", text(&it["id"]), text(&it["state"]));
    verification["tasks"].as_array().unwrap().iter().map(describe).collect()
}
