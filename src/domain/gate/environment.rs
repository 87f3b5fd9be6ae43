//! Failures caused by the environment and not by the attempt. They stop the run and use up no
//! correction.

use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::suite::{FaultKind, SuiteFault, SuiteRun};
use crate::domain::text::head_and_tail;

/// Whether a fault kept a suite from starting at all.
pub fn is_setup_fault(fault: &SuiteFault) -> bool {
    matches!(fault.kind, FaultKind::Prepare | FaultKind::MissingRunner)
}

/// Fails if a suite could not be started.
pub fn check_usable(runs: &[SuiteRun]) -> Result<()> {
    for run in runs {
        let Some(fault) = run.faults.iter().find(|fault| is_setup_fault(fault)) else { continue };
        let (code, hint) = match fault.kind {
            FaultKind::Prepare => (ErrorCode::PrepareFailed, "Fix the suite's `prepare` command"),
            _ => (ErrorCode::NoSuite, "Install the runner or set `command` under [[suite]]"),
        };
        let cause = head_and_tail(fault.message.trim(), 2_000);
        let message = format!("the suite {} cannot start: {cause}", run.suite);
        return Err(Error::new(code, message, format!("{hint}, then run the command again.")));
    }
    Ok(())
}

/// Fails if the sandbox seems to be why this suite failed.
pub fn check_sandbox(run: &SuiteRun) -> Result<()> {
    run.sandbox_hint.as_ref().map_or(Ok(()), |hint| {
        let message = format!("`{}` fails inside the sandbox", run.command);
        Err(Error::new(ErrorCode::Sandbox, message, hint))
    })
}
