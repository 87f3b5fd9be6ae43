//! `report`: the evidence by task and by requirement, as text or markdown.

use super::args::ReportArgs;
use super::console::{CAUTION, FAINT, STRONG, paint};
use super::session::Session;
use super::{ExitStatusCode, status};
use crate::control::Request;
use crate::domain::error::Result;
use crate::domain::report::{Report, RequirementReport, TaskReport};
use crate::domain::text::{counted, listed, markdown_inline, plain};

const MAX_LISTED: usize = 10;
const UNCOVERED: &str = "no test covers it";

pub async fn report(session: &Session, args: ReportArgs) -> Result<ExitStatusCode> {
    let report: Report =
        session.ask(Request::Report { spec: session.spec_argument(args.spec) }).await?;
    session
        .console
        .result(&report, || if args.markdown { as_markdown(&report) } else { as_text(&report) });
    Ok(0)
}

fn short_commit(task: &TaskReport) -> String {
    task.commit.iter().flat_map(|hash| hash.chars().take(8)).collect()
}

fn coverage(requirement: &RequirementReport) -> String {
    if requirement.tests.is_empty() {
        UNCOVERED.to_owned()
    } else {
        counted(requirement.tests.len(), "test")
    }
}

fn as_text(report: &Report) -> String {
    let mut lines =
        vec![paint(STRONG, format!("{}: {}", report.spec, status::evidence_tally(report)))];
    for task in &report.tasks {
        let mut facts =
            vec![counted(task.attempts as usize, "attempt"), status::duration(task.duration_ms)];
        facts.extend(status::usage(&task.usage));
        facts.extend(task.commit.is_some().then(|| short_commit(task)));
        lines.push(format!("\n{} {}", paint(STRONG, &task.id), plain(&task.description)));
        lines.push(format!(
            "    {} {}",
            paint(STRONG, task.evidence),
            paint(FAINT, format!("({})", facts.join(", ")))
        ));
        lines.extend(
            (!task.tests.is_empty())
                .then(|| plain(&format!("    tests: {}", listed(&task.tests, MAX_LISTED)))),
        );
        lines.extend(task.notes.iter().map(|note| plain(&format!("    note: {note}"))));
    }
    lines.extend((!report.open.is_empty()).then(|| format!("\n{}", paint(CAUTION, "Not done"))));
    lines.extend(
        report
            .open
            .iter()
            .map(|task| format!("{} {}", paint(STRONG, &task.id), plain(&task.description))),
    );
    lines.extend(
        (!report.requirements.is_empty()).then(|| format!("\n{}", paint(STRONG, "Requirements"))),
    );
    for requirement in &report.requirements {
        let tasks = if requirement.tasks.is_empty() {
            "none".to_owned()
        } else {
            listed(&requirement.tasks, MAX_LISTED)
        };
        let tests = if requirement.tests.is_empty() {
            paint(CAUTION, UNCOVERED)
        } else {
            coverage(requirement)
        };
        lines.push(format!("{} {tests}; tasks: {}", paint(STRONG, &requirement.id), plain(&tasks)));
    }
    lines.join("\n")
}

fn as_markdown(report: &Report) -> String {
    let row = |cells: &[&str]| {
        let cells: Vec<String> = cells.iter().map(|cell| markdown_inline(cell, 500)).collect();
        format!("| {} |", cells.join(" | "))
    };
    let header = |cells: &[&str]| format!("\n{}\n|{}", row(cells), " --- |".repeat(cells.len()));
    let mut lines = vec![
        format!(
            "## Evidence for {}\n\n{}.",
            markdown_inline(&report.spec, 200),
            status::evidence_tally(report)
        ),
        header(&["Task", "Evidence", "Attempts", "Tests", "Commit", "Notes"]),
    ];
    lines.extend(report.tasks.iter().map(|task| {
        let (title, tests) = (format!("{} {}", task.id, task.description), listed(&task.tests, 3));
        row(&[
            &title,
            &task.evidence.to_string(),
            &task.attempts.to_string(),
            &tests,
            &short_commit(task),
            &task.notes.join(" "),
        ])
    }));
    lines.extend(report.open.iter().map(|task| {
        row(&[&format!("{} {}", task.id, task.description), "not done", "", "", "", ""])
    }));
    lines.extend(
        (!report.requirements.is_empty()).then(|| header(&["Requirement", "Tasks", "Tests"])),
    );
    lines.extend(
        report
            .requirements
            .iter()
            .map(|it| row(&[&it.id, &listed(&it.tasks, MAX_LISTED), &coverage(it)])),
    );
    lines.join("\n")
}
