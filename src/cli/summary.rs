//! The summary, laid out for a terminal.

use super::console::{CAUTION, FAINT, GOOD, STRONG, paint};
use crate::domain::report::{Entry, Part, PartKind, Summary};
use crate::domain::text::plain;

/// Where the summary comes beside something else, a part shows so many entries.
pub const FEW: usize = 20;

/// Each part has at most `most` entries.
pub fn describe(summary: &Summary, most: usize) -> String {
    let (mut lines, flag) = (Vec::new(), if summary.specs.len() > 1 { " --spec SPEC" } else { "" });
    for Part { kind, title, entries } in summary.parts(most) {
        lines.push(match kind {
            PartKind::NeedsYou => paint(CAUTION, title),
            PartKind::WorthALook => {
                format!(
                    "{} {}",
                    paint(STRONG, title),
                    paint(FAINT, format!("`specorch diff TASK{flag}` shows a change"))
                )
            }
            PartKind::Rest if lines.is_empty() => paint(GOOD, title),
            PartKind::Rest => paint(STRONG, title),
        });
        for Entry { head, lines: details, commands } in entries {
            lines.push(format!("  {}", paint(STRONG, head)));
            lines.extend(details.iter().map(|line| plain(format!("    {line}").trim_end())));
            lines.extend(
                commands.iter().map(|it| format!("    {} {}", paint(FAINT, "$"), plain(it))),
            );
        }
        lines.push(String::new());
    }
    lines.extend(summary.spending());
    lines.join("\n").trim_end().to_owned()
}
