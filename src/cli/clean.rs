//! `clean`: removes worktrees and old logs.

use super::ExitStatusCode;
use super::session::Session;
use crate::control::Request;
use crate::domain::error::Result;
use crate::domain::queue::Cleaned;
use crate::domain::text::{counted, plain};

pub async fn clean(session: &Session) -> Result<ExitStatusCode> {
    let cleaned: Cleaned = session.ask(Request::Clean {}).await?;
    session.console.result(&cleaned, || {
        let removed = cleaned
            .removed
            .iter()
            .map(|it| format!("Removed {}; no branch is deleted.", it.display()));
        let kept =
            cleaned.kept.iter().map(|it| format!("Kept {}: {}.", it.path.display(), it.reason));
        let old = (cleaned.old_files > 0)
            .then(|| format!("Removed {}.", counted(cleaned.old_files, "old file")));
        let lines: Vec<String> = removed.chain(kept).chain(old).collect();
        if lines.is_empty() {
            "There is nothing to remove.".to_owned()
        } else {
            plain(&lines.join("\n"))
        }
    });
    Ok(0)
}
