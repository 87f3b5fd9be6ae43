//! The command line for macOS's `sandbox-exec`.
//!
//! Seatbelt mounts nothing: it only allows or denies. So a private folder is denied, and the command
//! gets a home and a temporary folder elsewhere.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use super::argv::{Argv, os_strings};
use super::view::{FilesystemView, PathAccess};
use crate::adapters::files;

pub const PROGRAM: &str = "sandbox-exec";

/// Of two rules for one operation, the later wins. Launch Services, Apple events and launchd would
/// each start a program outside the sandbox.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev/fd") (regex #"^/dev/(null|zero|ptmx|dtracehelper|tty.*)$"))
(deny signal)
(allow signal (target same-sandbox))
(deny lsopen appleevent-send job-creation)
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.pasteboard.1"))
"#;

const ONLY_LOOPBACK: &str = r#"(deny network-outbound)
(allow network-outbound (remote ip "localhost:*"))
(deny network-inbound (local ip "*:*"))
(allow network-inbound (local ip "localhost:*"))
"#;

/// A profile, whose paths are parameters so that no character in them can be taken for a rule.
struct Profile {
    rules: String,
    parameters: Argv,
}

impl Profile {
    /// `rules` name the path as `PATH`.
    fn add(&mut self, path: &Path, rules: &[&str]) {
        let name = format!("P{}", self.parameters.len() / 2);
        for rule in rules {
            self.rules += &format!("({})\n", rule.replace("PATH", &format!("(param \"{name}\")")));
        }
        self.parameters.extend(["-D".into(), OsString::from_iter(os_strings![name, "=", path])]);
    }
}

/// The arguments that precede the sandboxed command.
pub fn prefix(sandbox_exec: &Path, view: &FilesystemView, network: bool) -> Argv {
    let rules = [BASE, if network { "" } else { ONLY_LOOPBACK }].concat();
    let mut profile = Profile { rules, parameters: Argv::new() };
    let mut on_the_way = BTreeSet::new();
    for (path, access) in view.entries() {
        // A connection to a socket file counts as `network-outbound` on its path.
        let rules: &[&str] = match access {
            PathAccess::Private | PathAccess::Masked | PathAccess::Replaced(_) => {
                &["deny file-read* file-write* network-outbound (subpath PATH)"]
            }
            PathAccess::Read => &["allow file-read* network-outbound (subpath PATH)"],
            PathAccess::Protected => &["deny file-write* (subpath PATH)"],
            PathAccess::Write => &[
                "allow file-read* file-write* network-outbound (subpath PATH)",
                // Once it was renamed, no rule would cover what is protected inside it.
                "deny file-write-unlink (literal PATH)",
            ],
            PathAccess::Link(_) => &["allow file-read* (literal PATH)"],
        };
        profile.add(path, rules);
        if matches!(access, PathAccess::Read | PathAccess::Write | PathAccess::Link(_)) {
            on_the_way.extend(path.ancestors().skip(1).filter(|parent| view.hides(parent)));
        }
    }
    // Programs look at each folder above their own.
    for folder in on_the_way {
        profile.add(folder, &["allow file-read* (literal PATH)"]);
    }
    [&os_strings![sandbox_exec, "-p", profile.rules][..], &profile.parameters, &os_strings!["--"]]
        .concat()
}

/// Fills the folder `stand_in` with what `view` shows of `home`.
pub fn fill_home(view: &FilesystemView, home: &Path, stand_in: &Path) -> io::Result<()> {
    for (path, access) in view.entries() {
        let Ok(below) = path.strip_prefix(home) else { continue };
        let place = stand_in.join(below);
        // Past a link it would write in the real folder.
        if place.ancestors().take_while(|it| *it != stand_in).any(Path::is_symlink) {
            continue;
        }
        match access {
            PathAccess::Private | PathAccess::Masked => {}
            PathAccess::Replaced(text) => files::with_parents(&place, || fs::write(&place, text))?,
            _ => files::with_parents(&place, || symlink(path, &place))?,
        }
    }
    Ok(())
}
