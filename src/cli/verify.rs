//! `test`, `gate` and `verify`: the verification of a run, with no agent.

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use tokio_util::sync::CancellationToken;

use super::ExitStatusCode;
use super::console::{BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use super::session::Session;
use super::signals::Signals;
use crate::actors::test_runner::{GateRunner, TestProgress};
use crate::control::{Request, disk, verify};
use crate::domain::error::{ErrorCode, Result};
use crate::domain::event::Announcement;
use crate::domain::gate::{GatePhase, GateReport, GateResult, TestReport, TestSelection};
use crate::domain::settings::CheckSeverity;
use crate::domain::spec::SpecLocation;
use crate::domain::text::{listed, plain};
use crate::domain::verification::{TickState, Verification};

#[derive(Debug, Args)]
pub struct TestArgs {
    /// Leave out the files that the registry lists as new
    #[arg(long, conflicts_with = "new_only")]
    baseline_only: bool,
    /// Run only the files that the registry lists as new
    #[arg(long)]
    new_only: bool,
    /// Read this registry, relative to the project root [default: gate.registry]
    #[arg(long, value_name = "FILE")]
    test_registry: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct VerifyArgs {
    /// A spec's name, folder or task file [default: the current run's, or the last one's]
    spec: Option<String>,
    /// Also exit with 1 if a tick is stale or has no evidence
    #[arg(long)]
    strict: bool,
}

pub async fn verify(session: &Session, args: VerifyArgs) -> Result<ExitStatusCode> {
    let show = |verification: Verification| {
        session.console.result(&verification, || describe_verification(&verification));
        let has = |state| verification.has(state);
        let is_doubtful = has(TickState::Stale) || has(TickState::NoEvidence);
        match has(TickState::Broken) || (args.strict && is_doubtful) {
            true => 1,
            false if has(TickState::Unknown) => ErrorCode::Git.exit_code(),
            false => 0,
        }
    };
    let spec = session.spec_argument(args.spec);
    match session.ask(Request::Verify { spec: spec.clone() }).await {
        Err(error) if error.code == ErrorCode::NoService => {
            let spec = disk::reported_spec(&session.layout, spec.as_deref())?;
            until_signalled(session, Some(&spec.source.location), async |gate_runner, cancel| {
                gate_runner.verify(&spec, cancel).await.map(show)
            })
            .await
        }
        answer => answer.map(show),
    }
}

pub async fn test(session: &Session, args: TestArgs) -> Result<ExitStatusCode> {
    let which = match (args.baseline_only, args.new_only) {
        (true, _) => TestSelection::BaselineOnly,
        (_, true) => TestSelection::NewOnly,
        _ => TestSelection::All,
    };
    until_signalled(session, None, async |gate_runner, cancel| {
        let report = gate_runner.run_tests(which, args.test_registry.as_deref(), cancel).await?;
        session.console.result(&report, || describe_tests(&report));
        Ok(ExitStatusCode::from(report.failed > 0))
    })
    .await
}

pub async fn gate(session: &Session, phase: GatePhase) -> Result<ExitStatusCode> {
    until_signalled(session, None, async |gate_runner, cancel| {
        let report = gate_runner.gate(phase, cancel).await?;
        session.console.result(&report, || describe_gate(&report));
        Ok(ExitStatusCode::from(report.result == GateResult::Blocked))
    })
    .await
}

/// A signal cancels `work`, which is then awaited so that it leaves no process or copy behind.
async fn until_signalled(
    session: &Session,
    spec: Option<&SpecLocation>,
    work: impl AsyncFnOnce(&GateRunner, &CancellationToken) -> Result<ExitStatusCode>,
) -> Result<ExitStatusCode> {
    let (console, mut signals, cancel) =
        (session.console, Signals::catch()?, CancellationToken::new());
    let show = move |progress| {
        if !matches!(progress, TestProgress::Completed { .. }) {
            console.remark(&paint(FAINT, Announcement::from(progress).message));
        }
    };
    let gate_runner =
        verify::gate_runner(&session.layout, session.config_file.as_deref(), spec, show).await?;
    let mut work = std::pin::pin!(work(&gate_runner, &cancel));
    let exit = tokio::select! {
        exit = &mut work => exit,
        signalled = signals.next() => {
            cancel.cancel();
            work.await.or(Ok(signalled))
        }
    };
    gate_runner.end_services();
    exit
}

fn describe_verification(verification: &Verification) -> String {
    let mut lines = Vec::new();
    for task in &verification.tasks {
        let style = match task.state {
            TickState::Holds => GOOD,
            TickState::Broken => BAD,
            _ => CAUTION,
        };
        let state = paint(style, format!("{:<11}", task.state));
        lines.push(format!("{state} {} {}", paint(STRONG, &task.id), plain(&task.description)));
        let reason = if task.state == TickState::Holds {
            paint(FAINT, &task.reason)
        } else {
            plain(&task.reason)
        };
        lines.push(format!("{:<11} {reason}", ""));
    }
    let broken: HashSet<_> = verification.tasks.iter().flat_map(|task| &task.broken).collect();
    let others = listed(verification.failures.iter().filter(|it| !broken.contains(it)), 10);
    lines.extend(
        (!others.is_empty()).then(|| plain(&format!("Failing, though behind no tick: {others}"))),
    );
    lines.extend(
        verification
            .worktree
            .iter()
            .map(|it| plain(&format!("Checked in the worktree {}", it.display()))),
    );
    let style = if verification.holds { GOOD } else { BAD };
    lines.push(format!("{}: {}", paint(style, &verification.spec), verification.tally()));
    lines.join("\n")
}

fn describe_tests(report: &TestReport) -> String {
    let mut lines = Vec::new();
    for failed in report.results.iter().filter(|result| !result.success) {
        lines.push(format!("{} {}", paint(BAD, "FAIL"), failed.name));
        lines.extend(failed.output.lines().map(|line| format!("    {line}")));
    }
    lines.push(paint(if report.failed > 0 { BAD } else { GOOD }, report.counts()));
    lines.join("\n")
}

fn describe_gate(report: &GateReport) -> String {
    let findings = report.static_checks.iter().map(|finding| {
        let label = match finding.severity {
            CheckSeverity::Error => paint(BAD, "error:"),
            _ => paint(CAUTION, "warning:"),
        };
        format!("{label} {}", plain(&finding.to_string()))
    });
    let differences =
        report.data_plane.iter().map(|it| format!("{} {}", paint(CAUTION, "warning:"), plain(it)));
    let messages = report.dynamic_verification.messages.iter();
    let messages =
        messages.filter(|message| !report.summary.ends_with(*message)).map(|it| plain(it));
    let result = match report.result {
        GateResult::Pass => paint(GOOD, "PASS"),
        GateResult::Warning => paint(CAUTION, "WARNING"),
        GateResult::Blocked => paint(BAD, "BLOCKED"),
    };
    let verdict = format!("{result} {}", plain(&report.summary));
    findings.chain(differences).chain(messages).chain([verdict]).collect::<Vec<_>>().join("\n")
}
