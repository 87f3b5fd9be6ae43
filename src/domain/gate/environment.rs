//! Failures caused by the environment and not by the attempt. They stop the run and use up no
//! correction.

use std::path::Path;

use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::spec::{Spec, TaskStatus};
use crate::domain::suite::{FaultKind, SuiteFault, SuiteRun};
use crate::domain::text::head_and_tail;
use crate::domain::text::path_words;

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

/// Fails if a suite gave no results to compare with, which is not the same as failing tests.
pub fn check_complete(runs: &[SuiteRun]) -> Result<()> {
    for run in runs {
        if let Some(fault) = run.fault(FaultKind::MissingFile) {
            let message = format!("the suite {} cannot start: {}", run.suite, fault.message);
            let hint = "Correct the [[suite]], or name that path in the task that is to create it.";
            return Err(Error::new(ErrorCode::NoSuite, message, hint));
        }
        if let Some(fault) = run.fault(FaultKind::Timeout) {
            check_sandbox(run)?;
            let message = format!(
                "`{}` did not finish before the task, in two tries: {}",
                run.command,
                head_and_tail(fault.message.trim(), 2_000)
            );
            let hint = "If the suite is slow, set a longer `timeout` under [[suite]]. If a test \
                        hangs, fix it.";
            return Err(Error::new(ErrorCode::Timeout, message, hint));
        }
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

/// Whether an open task of `spec` names `path`, and so may be the one to create it.
pub fn is_planned(path: &Path, spec: &Spec) -> bool {
    let is_named = |word: &str| path.ends_with(word) || Path::new(word).starts_with(path);
    let mut open = spec.tasks.iter().filter(|task| task.status != TaskStatus::Completed);
    open.any(|task| path_words(&spec.text_of(task)).any(is_named))
}
