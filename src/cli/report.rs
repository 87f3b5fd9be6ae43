//! `report`: the summary, and the evidence by task and by requirement.

use super::args::{ReportArgs, ReportFormat};
use super::console::{BAD, CAUTION, FAINT, Format, GOOD, STRONG, paint};
use super::session::Session;
use super::{ExitStatusCode, status, summary};
use crate::adapters::blocking;
use crate::control::tasks::Archive;
use crate::control::{Request, disk, http};
use crate::domain::error::Result;
use crate::domain::report::{CriterionState, Report, RequirementReport, TaskReport, duration};
use crate::domain::text::{counted, listed, plain};

const MAX_LISTED: usize = 10;
const MAX_TESTS_OF_CRITERION: usize = 3;

pub async fn report(session: &Session, args: ReportArgs) -> Result<ExitStatusCode> {
    let (format, spec) = (args.format(), session.spec_argument(args.spec));
    // Only a service knows the time of the step under way. The rest is on disk.
    let status = session.ask(Request::Status { spec: spec.clone() }).await.unwrap_or_default();
    if format == ReportFormat::Html && session.console.format() == Format::Text {
        let archive = Archive::open(&session.layout, session.config_file.as_deref())?;
        let page = blocking(move || http::report_file(&archive, spec.as_deref(), &status)).await?;
        session.console.out(&page);
        return Ok(0);
    }
    let report = disk::report(&session.layout, spec.as_deref(), &status)?;
    session.console.result(&report, || match format {
        ReportFormat::Markdown => report.markdown(usize::MAX),
        _ => as_text(&report),
    });
    Ok(0)
}

fn as_text(report: &Report) -> String {
    let mut lines = vec![
        summary::describe(&report.summary, usize::MAX),
        format!("\n{}", paint(STRONG, format!("Evidence for {}: {}", report.spec, report.tally()))),
    ];
    lines.extend(report.tasks.iter().flat_map(task_lines));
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
    if let Some(tally) = report.criteria_tally() {
        lines.push(format!("\n{}\n{tally}", paint(STRONG, "Requirements")));
    }
    lines.extend(report.requirements.iter().flat_map(requirement_lines));
    lines.join("\n")
}

fn task_lines(task: &TaskReport) -> Vec<String> {
    let mut facts = vec![counted(task.attempts as usize, "attempt")];
    facts.extend((task.duration_ms > 0).then(|| duration(task.duration_ms)));
    facts.extend(status::usage(&task.usage));
    facts.extend(task.commit.is_some().then(|| task.short_commit()));
    let mut lines = vec![
        format!("\n{} {}", paint(STRONG, &task.id), plain(&task.description)),
        format!(
            "    {} {}",
            paint(if task.stale { CAUTION } else { STRONG }, task.standing()),
            paint(FAINT, format!("({})", facts.join(", ")))
        ),
    ];
    let files = listed(task.files.iter().map(|file| file.display()), MAX_LISTED);
    let lists = [("tests", listed(&task.tests, MAX_LISTED)), ("files", files)];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let details = (task.stale_reason.clone().into_iter())
        .chain(lists.map(|(label, list)| format!("{label}: {list}")))
        .chain(task.strength_sentence())
        .chain(task.survivors().iter().map(|survivor| format!("not caught: {survivor}")))
        .chain(task.who())
        .chain(task.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(details.map(|line| plain(&format!("    {line}"))));
    lines
}

fn requirement_lines(requirement: &RequirementReport) -> Vec<String> {
    let tasks = match requirement.tasks.is_empty() {
        true => "none".to_owned(),
        false => plain(&listed(&requirement.tasks, MAX_LISTED)),
    };
    let id = paint(STRONG, format!("Requirement {}:", requirement.id));
    let mut lines = vec![format!("{id} {}; tasks: {tasks}", requirement.coverage())];
    for criterion in &requirement.criteria {
        let style = match criterion.state {
            CriterionState::Passing if !criterion.stale => GOOD,
            CriterionState::Failing => BAD,
            _ => CAUTION,
        };
        let links = plain(&criterion.described_links(MAX_TESTS_OF_CRITERION));
        let colon = if links.is_empty() { "" } else { ": " };
        let (id, standing) = (plain(&criterion.id), paint(style, criterion.standing()));
        lines.push(format!("    {id} {standing}{colon}{links}"));
    }
    lines
}
