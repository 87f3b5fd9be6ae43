//! Has a package manager bring its lock file up to date. A lock file that is merged line by line
//! may name versions that no resolver would choose together.

use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::process::{Ending, Launcher, ProcessSpec, ignore_lines};
use crate::domain::change::file_name;
use crate::domain::error::{Error, Result};

const DEADLINE: Duration = Duration::from_secs(10 * 60);

/// The commands for a lock file, to try in order. Each keeps the versions that are locked already,
/// and runs no package's install script.
fn commands(lockfile: &Path) -> &'static [&'static str] {
    match file_name(lockfile) {
        "Cargo.lock" => &["cargo update --workspace --offline", "cargo update --workspace"],
        "package-lock.json" | "npm-shrinkwrap.json" => {
            &["npm install --package-lock-only --ignore-scripts --no-audit --no-fund"]
        }
        "pnpm-lock.yaml" => &[
            "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts --ignore-pnpmfile",
        ],
        "uv.lock" => &["uv lock"],
        "go.sum" => &["go mod tidy"],
        _ => &[],
    }
}

/// Says whether `lockfile`, an absolute path, now fits the manifests.
pub async fn regenerate(
    launcher: &Launcher,
    lockfile: &Path,
    cancel: &CancellationToken,
) -> Result<bool> {
    for (command, folder) in
        commands(lockfile).iter().filter_map(|it| Some(it).zip(lockfile.parent()))
    {
        let spec = ProcessSpec::new(command.split(' '), folder, DEADLINE).env("CI", "true");
        match launcher.run(spec, cancel, &mut ignore_lines).await.map(|it| it.ending) {
            Ok(Ending::Cancelled) => return Err(Error::cancelled()),
            Ok(ending) if ending.is_success() => return Ok(true),
            ended => tracing::debug!(command, ?ended, "the lock file was not regenerated"),
        }
    }
    Ok(false)
}
