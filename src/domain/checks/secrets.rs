//! Keys and tokens.

use super::*;
use crate::domain::secrets::find_credential;

pub fn check(input: &CheckInput, severity: CheckSeverity) -> Vec<Finding> {
    let mut findings = Vec::new();
    for diff in input.diffs {
        for (line, _) in diff.added_lines().into_iter().filter(|l| find_credential(l.1).is_some()) {
            let (file, message) = (diff.path.clone(), "this looks like a key or token".into());
            findings.push(Finding { check: StaticCheck::Secrets, severity, file, line, message });
        }
    }
    findings
}
