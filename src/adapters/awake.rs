//! Keeps the machine from going to sleep by itself, with the system's own program for that.

use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::process::{Ending, Launcher, ProcessSpec, ignore_lines};

const LONGEST: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Lasts until it is cancelled. Gives the reason if the system refuses; a machine with no such
/// program is taken for one that does not sleep.
pub async fn stay_awake(
    launcher: &Launcher,
    dir: &Path,
    cancel: &CancellationToken,
) -> Option<String> {
    let seconds = LONGEST.as_secs().to_string();
    let argv: &[&str] = match cfg!(target_os = "macos") {
        true => &["caffeinate", "-i", "-t", &seconds],
        false => &[
            "systemd-inhibit",
            "--what=idle:sleep",
            "--who=specorch",
            "--why=A spec is being run",
            "sleep",
            &seconds,
        ],
    };
    let inhibitor = ProcessSpec::new(argv, dir, LONGEST);
    launcher.locate(&inhibitor).ok()?;
    let finished = launcher.run(inhibitor, cancel, &mut ignore_lines).await.ok()?;
    matches!(finished.ending, Ending::Exited(1..)).then(|| finished.error_summary())
}
