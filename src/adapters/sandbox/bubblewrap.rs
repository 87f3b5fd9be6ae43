//! The command line for bubblewrap.

use std::io;
use std::path::Path;

use super::argv::{Argv, words};
use super::scratch::Scratch;
use super::view::{Access, View};
use crate::adapters::process::{Ending, Finished};

/// Everything up to the confined command, which starts in `dir`.
pub fn prefix(
    bwrap: &Path,
    view: &View,
    network: bool,
    dir: &Path,
    scratch: &mut Scratch,
) -> io::Result<Argv> {
    let mut argv = Argv::from(words![bwrap, "--unshare-all", "--die-with-parent", "--new-session"]);
    argv.extend(words!["--cap-drop", "ALL"]);
    if network {
        argv.push("--share-net".into());
    }
    let is_all_writable = view.access(Path::new("/")) == Some(&Access::Write);
    argv.extend(words![
        if is_all_writable { "--bind" } else { "--ro-bind" },
        "/",
        "/",
        "--dev",
        "/dev",
        "--proc",
        "/proc"
    ]);
    // A sealed folder turns read-only last, since other mounts may have to be made inside it.
    let mut last = Argv::new();
    for (path, access) in view.entries().filter(|(path, _)| path.parent().is_some()) {
        match access {
            Access::Private => argv.extend(words!["--tmpfs", path]),
            Access::Sealed if path.is_dir() => {
                argv.extend(words!["--tmpfs", path]);
                last.extend(words!["--remount-ro", path]);
            }
            Access::Sealed => argv.extend(words!["--ro-bind", scratch.file("")?, path]),
            Access::Replaced(text) => argv.extend(words!["--ro-bind", scratch.file(text)?, path]),
            Access::Read | Access::Protected => argv.extend(words!["--ro-bind", path, path]),
            Access::Write => argv.extend(words!["--bind", path, path]),
            Access::Link(target) => argv.extend(words!["--symlink", target, path]),
        }
    }
    argv.extend(last);
    argv.extend(words!["--chdir", dir, "--"]);
    Ok(argv)
}

/// What bubblewrap said, if it failed before the command started.
pub fn own_failure(finished: &Finished) -> Option<&str> {
    let said = finished.stderr.trim_end();
    let is_own = finished.ending == Ending::Exited(1)
        && finished.stdout.is_empty()
        && said.starts_with("bwrap: ")
        && !said.contains('\n');
    is_own.then_some(said)
}
