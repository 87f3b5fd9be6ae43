//! `specs`: the project's specs.

use super::ExitStatusCode;
use super::console::{STRONG, paint};
use super::session::Session;
use crate::control::spec_list::{SpecList, SpecSummary};
use crate::domain::text::{one_line, plain};

pub fn list(session: &Session) -> ExitStatusCode {
    let list = SpecList::read(&session.layout);
    let line = |spec: &SpecSummary| {
        let standing = match &spec.error {
            Some(error) => format!("cannot run: {}", one_line(&error.message, 200)),
            None => format!("{} of {} tasks done", spec.completed_count, spec.total_count),
        };
        format!("{}: {}", paint(STRONG, plain(&spec.name)), plain(&standing))
    };
    session.console.result(&list, || match list.specs.is_empty() {
        true => "No spec was found; `specorch check` says where they are looked for.".to_owned(),
        false => list.specs.iter().map(line).collect::<Vec<_>>().join("\n"),
    });
    0
}
