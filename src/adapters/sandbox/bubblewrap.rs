//! The command line for bubblewrap.

use std::io;
use std::path::Path;

use super::argv::{Argv, os_strings};
use super::scratch::ScratchDir;
use super::view::{FilesystemView, PathAccess};
use crate::adapters::process::{Ending, Finished};

/// The arguments that precede the sandboxed command, which starts in `dir`.
pub fn prefix(
    bwrap: &Path,
    view: &FilesystemView,
    network: bool,
    dir: &Path,
    scratch: &mut ScratchDir,
) -> io::Result<Argv> {
    let mut argv =
        Argv::from(os_strings![bwrap, "--unshare-all", "--die-with-parent", "--new-session"]);
    argv.extend(os_strings!["--cap-drop", "ALL"]);
    if network {
        argv.push("--share-net".into());
    }
    let is_all_writable = view.access(Path::new("/")) == Some(&PathAccess::Write);
    argv.extend(os_strings![
        if is_all_writable { "--bind" } else { "--ro-bind" },
        "/",
        "/",
        "--dev",
        "/dev",
        "--proc",
        "/proc"
    ]);
    // A masked folder is made read-only last, since other mounts may have to be made inside it.
    let mut last = Argv::new();
    for (path, access) in view.entries().filter(|(path, _)| path.parent().is_some()) {
        match access {
            PathAccess::Private => argv.extend(os_strings!["--tmpfs", path]),
            PathAccess::Masked if path.is_dir() => {
                argv.extend(os_strings!["--tmpfs", path]);
                last.extend(os_strings!["--remount-ro", path]);
            }
            PathAccess::Masked => argv.extend(os_strings!["--ro-bind", scratch.file("")?, path]),
            PathAccess::Replaced(text) => {
                argv.extend(os_strings!["--ro-bind", scratch.file(text)?, path])
            }
            PathAccess::Read | PathAccess::Protected => {
                argv.extend(os_strings!["--ro-bind", path, path])
            }
            PathAccess::Write => argv.extend(os_strings!["--bind", path, path]),
            PathAccess::Link(target) => argv.extend(os_strings!["--symlink", target, path]),
        }
    }
    argv.extend(last);
    argv.extend(os_strings!["--chdir", dir, "--"]);
    Ok(argv)
}

/// Bubblewrap's error message, if it failed before the command started.
pub fn setup_error(finished: &Finished) -> Option<&str> {
    let stderr = finished.stderr.trim_end();
    let is_own = finished.ending == Ending::Exited(1)
        && finished.stdout.is_empty()
        && stderr.starts_with("bwrap: ")
        && !stderr.contains('\n');
    is_own.then_some(stderr)
}
