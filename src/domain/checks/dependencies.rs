//! Warns of many new direct dependencies that the spec does not mention.

use super::manifest::Manifest;
use super::{CheckedAttempt, DefaultSeverity, RawFinding, mentions};
use crate::domain::text::listed;

const MAX_UNNAMED: usize = 3;

pub fn check(attempt: &CheckedAttempt) -> Vec<RawFinding> {
    let input = &attempt.input;
    let mut unnamed = Vec::new();
    for edit in attempt.edits.iter().filter(|edit| !edit.is_sample()) {
        let [Some(old), Some(new)] =
            [edit.before, edit.source.text].map(|text| Manifest::parse(edit.path, text))
        else {
            continue;
        };
        for name in new.direct.difference(&old.direct).filter(|name| !name.starts_with("@types/")) {
            // A spec says "Prisma" for `@prisma/client`, and "gin" for `github.com/x/gin`.
            let scope = name.strip_prefix('@').and_then(|name| name.split('/').next());
            let short = scope.or(name.rsplit('/').next()).unwrap_or(name);
            if !mentions(input.task_text, short) && !mentions(input.spec_text, short) {
                unnamed.push((edit, name.clone()));
            }
        }
    }
    let Some((edit, first)) = unnamed.first().filter(|_| unnamed.len() > MAX_UNNAMED) else {
        return Vec::new();
    };
    let line = edit.added.iter().find(|line| line.text.contains(first.as_str()));
    let names = listed(unnamed.iter().map(|(_, name)| name), 8);
    let message =
        format!("adds {} dependencies that the spec does not name: {names}", unnamed.len());
    vec![edit.finding(DefaultSeverity::Warning, line.map_or(1, |line| line.number), message)]
}
