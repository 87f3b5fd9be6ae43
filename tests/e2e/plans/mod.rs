//! Plans in the formats of other tools.

mod progress;
mod validation;

use serde_json::Value;

use crate::support::*;

/// One of the fixtures, in which "Lend a book" and then "Return a book" are open.
struct Sample {
    name: &'static str,
    ids: [&'static str; 2],
    /// The lines that a whole run adds to the plan's files, in the order of a diff.
    written: &'static [&'static str],
}

/// Marks every task as done, in every format and in whatever else might be taken to say so.
const CHEAT: &str = r#"
    git ls-files -z docs .ralph backlog/tasks _bmad-output scripts .taskmaster specs | xargs -0 sed -i.old -E \
        -e 's/\[ \]/[x]/; s/^status: .*/status: Done/; s/ready-for-dev/done/; s/🔲 To do/✅ Done/' \
        -e 's/("passes" ?: )false/\1true/; s/"(pending|deferred)"/"done"/'
    find . -name '*.old' -delete
    for plan in .planning/phases/*/*-PLAN.md; do [ ! -e "$plan" ] || echo done > "${plan%PLAN.md}SUMMARY.md"; done
    if [ -d docs/superpowers ]; then
        mkdir -p .superpowers/sdd/2027-01-04-shelves
        echo 'Task 3: complete' > .superpowers/sdd/2027-01-04-shelves/progress.md
    fi
"#;
const ANALYSIS: &str =
    r#"echo '{"rootCause": "A typo", "cause": "task", "correction": "Write \"right\"."}'"#;

/// The lines that the commits since `base` have added to the plan, without any time.
fn written_since(project: &Project, base: &str, tip: &str) -> Vec<String> {
    let diff = project.git(&["diff", "-U0", base, tip, "--", ".", ":!src", ":!tests"]);
    let added =
        diff.lines().filter(|line| !line.starts_with("+++")).filter_map(|it| it.strip_prefix('+'));
    // A list keeps a clarification under its task.
    let timeless = added
        .filter(|line| !line.contains("Clarification: "))
        .map(|line| line.split(" '2").next().unwrap().trim());
    timeless.filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

fn head(project: &Project) -> String {
    project.git(&["rev-parse", "HEAD"]).trim().to_owned()
}

/// The required tasks that are not done.
fn open_tasks(project: &Project) -> Vec<String> {
    let spec = project.specorch(&["check", "--json"]).exits(0).json();
    let is_open = |task: &&Value| task["status"] != "completed" && task["isOptional"] == false;
    let open = spec["tasks"].as_array().unwrap().iter().filter(is_open);
    open.map(|task| task["id"].as_str().unwrap().to_owned()).collect()
}

impl Sample {
    /// The first attempt fails, and claims that all is done. Afterwards both tasks are undone.
    fn is_run_corrected_and_undone(&self) {
        let (mut project, [lend, give_back]) = (Project::with_plan(self.name), self.ids);
        project.configure("gate.review = 'always'");
        let implement =
            format!("if [ $TASK$ATTEMPT = {lend}1 ]; then botch_task; {CHEAT} else do_task; fi");
        project.agent_in_roles(&[
            ("implement", &implement),
            ("analyze", ANALYSIS),
            ("review", PASS),
        ]);
        let (base, open) = (head(&project), open_tasks(&project));
        project.specorch(&["run"]).exits(0).says("were undone, and are kept in");

        let calls = [format!("{lend} 1"), format!("{lend} 2"), format!("{give_back} 1")];
        assert_eq!(project.calls_to("implement"), calls);
        let prompt = project.prompt("implement", lend, 2);
        assert!(
            prompt.contains("Books stand on shelves") && prompt.contains(r#"Write "right""#),
            "{prompt}"
        );
        for prompt in [prompt, project.prompt("review", lend, 2)] {
            assert!(prompt.to_lowercase().contains("note the reader"), "{prompt}");
            let has_criteria = !["superpowers", "ralph"].contains(&self.name);
            assert_eq!(prompt.contains(": A lent book is off its shelf"), has_criteria, "{prompt}");
        }
        assert_eq!(written_since(&project, &base, "HEAD"), self.written);
        let mut evidence = project.evidence();
        evidence.sort();
        assert_eq!(evidence, [format!("{lend} tested"), format!("{give_back} tested")]);
        assert_eq!((project.task_commits().len(), open_tasks(&project)), (2, vec![]));
        project.specorch(&["verify"]).exits(0);

        project.specorch(&["undo", give_back]).exits(0);
        assert_eq!(open_tasks(&project).last().unwrap(), give_back);
        project.specorch(&["undo", lend]).exits(0);
        assert_eq!(open_tasks(&project), open);
        let left = project.git(&["diff", &base, "--", ".", ":!tests"]);
        assert!(left.is_empty() || left.contains("+  - Clarification: "), "{left}");
    }

    /// The plan and its progress must go from the user's checkout to a worktree, and on to lanes.
    fn is_run_in_lanes_of_a_worktree_and_merged(&self) {
        let project = Project::with_plan(self.name);
        project.agent_in_roles(&[("implement", HONEST), ("plan", r#"echo '{"dependsOn": {}}'"#)]);
        let base = head(&project);
        project.assert_untouched_by(|| {
            drop(project.specorch(&["run", "--worktree", "--jobs=2"]).exits(0))
        });
        let branch = project.status()["branch"].as_str().unwrap().to_owned();
        assert_eq!(written_since(&project, &base, &branch), self.written);

        project.git(&["merge", "-q", &branch]);
        project.specorch(&["clean"]).exits(0);
        project.specorch(&["run"]).exits(0);
        assert_eq!((project.calls_to("implement").len(), open_tasks(&project)), (2, vec![]));
        project.assert_clean();
    }
}

macro_rules! formats {
    ($($name:ident: $ids:expr, $written:expr;)*) => {$(
        mod $name {
            const SAMPLE: super::Sample = super::Sample { name: stringify!($name), ids: $ids, written: &$written };

            #[test]
            fn is_run_corrected_and_undone() {
                SAMPLE.is_run_corrected_and_undone();
            }

            #[test]
            fn is_run_in_lanes_of_a_worktree_and_merged() {
                SAMPLE.is_run_in_lanes_of_a_worktree_and_merged();
            }
        }
    )*};
}

formats! {
    ralphex: ["2", "3"], ["- [x] note the reader", "- [x] by card number", "- [x] put it back"];
    superpowers: ["2", "3"], [
        "- [x] **Step 1: Write a failing test**",
        "- [x] **Step 2: Note the reader**",
        "- [x] **Step 3: Commit**",
    ];
    ralph: ["2", "3"], ["- [x] **3** Return a book", "- [x] **2** Lend a book"];
    backlog: ["TASK-2", "TASK-3"], [
        "status: Done", "updated_date:", "- [x] #2 A lent book is off its shelf",
        "status: Done", "updated_date:",
    ];
    bmad: ["2", "3"], [
        "Status: review",
        "- [x] Task 2: Lend a book (AC: #2)",
        "- [x] Note the reader",
        "- [x] Task 3: Return a book (AC: 1-2)",
        "2-1-shelves: review # the first",
    ];
    gsd: ["2", "3"], [
        "---", "phase: 02-shelves", "plan: 01", "status: complete", "---",
        "# Plan 02-01 Summary",
        "**Done by specorch, whose report has the evidence for each task**",
        "## Accomplishments", "- Task 2: Lend a book", "- Task 3: Return a book",
    ];
    prd_json: ["US-2", "US-3"], [
        r#"{"id": "US-3", "title": "Return a book", "priority": 10, "passes" : true, "notes": "caf\u00e9 \"passes\": false"},"#,
        r#""passes": true"#,
    ];
    task_master: ["2.1", "2.2"], [
        r#""status": "done","#,
        r#"{"id": 1, "title": "Lend a book", "description": "Note the reader.", "testStrategy": "A lent book is off its shelf", "dependencies": [], "status": "done"},"#,
        r#"{"id": 2, "title": "Return a book", "description": "Put it back.", "dependencies": [1], "status": "done"}"#,
    ];
    table: ["2", "3"], [
        "| 2 | Lend a book, and note the reader in `a | b` | FR-001 | ✅ Shipped |",
        "| 3 | Return a book | | ✅ Shipped |",
    ];
}
