//! `report`: the evidence by task and by requirement, as text or markdown.

use super::args::ReportArgs;
use super::console::{CAUTION, FAINT, STRONG, paint};
use super::session::Session;
use super::{ExitStatusCode, status};
use crate::control::Request;
use crate::domain::error::Result;
use crate::domain::report::Report;
use crate::domain::text::{counted, listed, plain};

const MAX_LISTED: usize = 10;

pub async fn report(session: &Session, args: ReportArgs) -> Result<ExitStatusCode> {
    let report: Report =
        session.ask(Request::Report { spec: session.spec_argument(args.spec) }).await?;
    session.console.result(&report, || {
        if args.markdown { report.markdown(usize::MAX) } else { as_text(&report) }
    });
    Ok(0)
}

fn as_text(report: &Report) -> String {
    let mut lines = vec![paint(STRONG, format!("{}: {}", report.spec, report.tally()))];
    for task in &report.tasks {
        let mut facts =
            vec![counted(task.attempts as usize, "attempt"), status::duration(task.duration_ms)];
        facts.extend(status::usage(&task.usage));
        facts.extend(task.commit.is_some().then(|| task.short_commit()));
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
        lines.extend(task.who().map(|who| plain(&format!("    {who}"))));
        lines.extend(task.notes.iter().map(|note| plain(&format!("    note: {note}"))));
    }
    for parent in &report.parents {
        lines.push(format!("\n{} {}", paint(STRONG, &parent.id), plain(&parent.description)));
        lines.push(plain(&format!("    closed with {}", listed(&parent.children, MAX_LISTED))));
    }
    lines.extend((!report.open.is_empty()).then(|| format!("\n{}", paint(CAUTION, "Not done"))));
    for task in &report.open {
        lines.push(format!("{} {}", paint(STRONG, &task.id), plain(&task.description)));
        let reason = task.reason.iter().flat_map(|reason| reason.lines());
        lines.extend(reason.map(|line| plain(&format!("    {line}"))));
    }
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
            paint(CAUTION, requirement.coverage())
        } else {
            requirement.coverage()
        };
        lines.push(format!("{} {tests}; tasks: {}", paint(STRONG, &requirement.id), plain(&tasks)));
    }
    lines.join("\n")
}
