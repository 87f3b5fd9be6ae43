//! Detects failures that were caused by the sandbox and not by the code.
//!
//! A false positive stops a run needlessly, so only the operating system's own error messages
//! count, and never in a line that looks like an assertion or a warning.

use std::fs;
use std::path::{Path, PathBuf};

use super::view::{FilesystemView, PathAccess};
use crate::domain::text::{one_line, plain};

/// These patterns and the ones below are in lower case.
const NO_NETWORK: [&str; 11] = [
    "java.net.unknownhostexception: ",
    "getaddrinfo eai_again ",
    "connect enetunreach ",
    "] temporary failure in name resolution",
    ": temporary failure in name resolution",
    "[errno 101] network is unreachable",
    "network is unreachable (os error 101)",
    "kind: networkunreachable",
    "connect: network is unreachable",
    "could not resolve host: ",
    "net::err_internet_disconnected",
];
/// Printed when Maven, Gradle or NuGet would have to download a dependency.
const NOT_DOWNLOADED: [&str; 3] =
    [") in offline mode and the artifact ", " available for offline mode", ": error nu1301: "];
/// Printed when Go's own resolver cannot reach a name server.
const NO_NAME_SERVER: [&str; 2] = ["dial tcp: lookup ", ":53: "];
const REFUSED: [&str; 2] = ["connection refused", "connect econnrefused "];
const READ_ONLY: [&str; 5] = [
    "erofs: read-only file system, ",
    "[errno 30] read-only file system",
    "read-only file system (os error 30)",
    "kind: readonlyfilesystem",
    ": read-only file system",
];
const DENIED: &str = "operation not permitted";
const NETWORK_DENIED: [&str; 5] = [
    "nodename nor servname provided",
    "getaddrinfo enotfound ",
    "could not resolve host: ",
    "connect eperm ",
    "connect: operation not permitted",
];
const MISSING: [&str; 3] = ["no such file or directory", "cannot find module", "failed to read `"];
const IGNORED_LINE_MARKERS: [&str; 9] = [
    "expect",
    "assert",
    "warning",
    "mock",
    "throw ",
    "raise ",
    "new error(",
    "writing stat cache",
    "want ",
];
/// Hosts that cannot be reached from outside the sandbox either.
const RESERVED_HOSTS: [&str; 4] = [".invalid", ".test", ".example", "example.com"];

/// Explains a command's failure from the sandbox that it ran in.
pub struct FailureExplainer<'a> {
    /// Built lazily, since most failures do not need it.
    pub view: &'a dyn Fn() -> &'a FilesystemView,
    pub network: bool,
    pub home: Option<&'a Path>,
    /// Returns whether something outside the sandbox listens on a local port.
    pub is_listening: &'a dyn Fn(u16) -> bool,
}

impl FailureExplainer<'_> {
    pub fn explain(&self, output: &str) -> Option<String> {
        self.first_hint(output, |line, lower| {
            if has(lower, &NO_NETWORK) || NO_NAME_SERVER.iter().all(|it| lower.contains(it)) {
                self.network_hint(!names_reserved_host(lower))
            } else if has(lower, &REFUSED) {
                self.network_hint(local_ports(lower).any(self.is_listening))
            } else if has(lower, &READ_ONLY) {
                self.read_only_hint(line)
            } else {
                has(lower, &MISSING).then(|| self.hidden_file_hint(line))?
            }
        })
    }

    /// For Seatbelt, which refuses with one error whatever it is asked, and shares the loopback.
    pub fn explain_denial(&self, output: &str) -> Option<String> {
        self.first_hint(output, |line, lower| match has(lower, &NETWORK_DENIED) {
            true => self.network_hint(!names_reserved_host(lower)),
            false => lower.contains(DENIED).then(|| self.denied_path_hint(line))?,
        })
    }

    /// `hint_for` gets each line that may be an error, and the same in lower case.
    fn first_hint(
        &self,
        output: &str,
        hint_for: impl Fn(&str, &str) -> Option<String>,
    ) -> Option<String> {
        plain(output).lines().find_map(|line| {
            let lower = line.to_ascii_lowercase();
            // These lines name a library, which may well be for assertions or mocks.
            let hint = if has(&lower, &NOT_DOWNLOADED) {
                self.download_hint()
            } else if has(&lower, &IGNORED_LINE_MARKERS) {
                None
            } else {
                hint_for(line, &lower)
            };
            Some(format!("{} The output says: {}", hint?, one_line(line, 200)))
        })
    }

    fn denied_path_hint(&self, line: &str) -> Option<String> {
        let path = paths(line).last()?;
        let real = path.ancestors().find_map(|it| it.canonicalize().ok())?;
        let below_home = self.home.and_then(|home| path.strip_prefix(home).ok());
        let is_personal = below_home.is_some_and(|it| it.to_string_lossy().starts_with('.'));
        let can_be_opened = matches!(
            (self.view)().access(&real),
            None | Some(PathAccess::Private | PathAccess::Read)
        );
        (can_be_opened && !is_personal).then(|| {
            format!("The sandbox denies {}. Add its folder to `sandbox.writable`.", path.display())
        })
    }

    fn network_hint(&self, would_help: bool) -> Option<String> {
        let hint = "The sandbox has no network. Set `network = true` in the suite's [[suite]] \
                      table, or fetch dependencies in its `prepare` command.";
        (would_help && !self.network).then(|| hint.to_owned())
    }

    fn download_hint(&self) -> Option<String> {
        let hint = "The sandbox has no network, and a dependency has not been downloaded. Run the \
                    tests once yourself, or set `network = true` in the suite's [[suite]] table.";
        (!self.network).then(|| hint.to_owned())
    }

    fn read_only_hint(&self, line: &str) -> Option<String> {
        // No setting makes a protected path writable, and a relative path is inside the project.
        let can_be_opened = |path: &PathBuf| {
            !matches!(
                (self.view)().access(path),
                Some(PathAccess::Protected | PathAccess::Masked | PathAccess::Write)
            )
        };
        let names_protected =
            [".git", ".kiro", "specorch.toml"].iter().any(|name| line.contains(name));
        let what = match paths(line).last() {
            _ if names_protected => return None,
            Some(path) => Some(path).filter(can_be_opened)?.display().to_string(),
            None => "a path outside the project".to_owned(),
        };
        Some(format!("The sandbox cannot write {what}. Add its folder to `sandbox.writable`."))
    }

    /// A hint for a file that the sandbox hides. Dot folders such as `~/.ssh` are never suggested.
    fn hidden_file_hint(&self, line: &str) -> Option<String> {
        let is_hidden = |path: &PathBuf| {
            let below_home = self.home.and_then(|home| path.strip_prefix(home).ok());
            below_home.is_some_and(|below| !below.to_string_lossy().starts_with('.'))
                && path
                    .canonicalize()
                    .is_ok_and(|real| real.is_file() && (self.view)().hides(&real))
        };
        let path = paths(line).find(is_hidden)?;
        Some(format!("The sandbox hides {}. Add its folder to `sandbox.writable`.", path.display()))
    }
}

fn has(line: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| line.contains(pattern))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || "'\"`‘’(),:".contains(c))
}

fn paths(line: &str) -> impl Iterator<Item = PathBuf> {
    words(line).filter(|word| word.starts_with('/')).map(PathBuf::from)
}

fn names_reserved_host(line: &str) -> bool {
    words(line).any(|word| RESERVED_HOSTS.iter().any(|host| word.ends_with(host)))
}

/// The ports in the forms `127.0.0.1:5432`, `localhost:5432`, `port 5432` and `port=5432`.
fn local_ports(line: &str) -> impl Iterator<Item = u16> {
    let prefixes = ["127.0.0.1:", "localhost:", "::1:", "[::1]:", "port ", "port="];
    let rests = prefixes.into_iter().flat_map(|prefix| line.split(prefix).skip(1));
    rests.filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}

/// Reads the kernel's table of sockets, so that no listener sees a connection.
pub fn is_listening(port: u16) -> bool {
    const LISTEN: &str = "0A";
    let suffix = format!(":{port:04X}");
    ["/proc/net/tcp", "/proc/net/tcp6"].iter().any(|table| {
        fs::read_to_string(table).unwrap_or_default().lines().any(|row| {
            matches!(row.split_whitespace().collect::<Vec<_>>()[..],
                [_, local, _, LISTEN, ..] if local.ends_with(&suffix))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explain(output: &str, network: bool) -> Option<String> {
        let is_listening = &|port| port == 5432;
        let view = FilesystemView::default();
        FailureExplainer { view: &|| &view, network, home: None, is_listening }.explain(output)
    }

    #[test]
    fn a_network_error_gets_a_hint_unless_the_suite_has_network() {
        for output in [
            "Error: getaddrinfo EAI_AGAIN registry.npmjs.org",
            "socket.gaierror: [Errno -3] Temporary failure in name resolution",
            "dial tcp: lookup go.dev on [::1]:53: read udp [::1]:1->[::1]:53: read: connection refused",
            "Exception in thread \"main\" java.net.UnknownHostException: services.gradle.org",
            "[ERROR] Cannot access central (https://a/b) in offline mode and the artifact org.assertj:a has",
            "> No cached version of org.mockito:mockito-core:5 available for offline mode.",
            "/p/A.csproj : error NU1301: Unable to load the service index for source",
            "curl: (6) Could not resolve host: crates.io",
            "\x1b[31mError\x1b[0m: connect ECONNREFUSED 127.0.0.1:5432",
            "connection to server at \"localhost\" (::1), port 5432 failed: Connection refused",
        ] {
            let hint = explain(output, false).unwrap_or_default();
            assert!(hint.contains("`network = true`"), "{output}");
            assert_eq!(explain(output, true), None);
        }
    }

    #[test]
    fn a_read_only_error_gets_a_hint() {
        for output in [
            "Error: EROFS: read-only file system, open '/srv/data/a'",
            "E   OSError: [Errno 30] Read-only file system: '/srv/data/a'",
            "/bin/sh: 1: cannot create /srv/data/a: Read-only file system",
        ] {
            let hint = explain(output, false).unwrap_or_default();
            assert!(hint.contains("write /srv/data/a. Add its folder to `sandbox.writable`"));
        }
    }

    #[test]
    fn ordinary_failures_are_not_blamed_on_the_sandbox() {
        for output in [
            "AssertionError: expected 'getaddrinfo EAI_AGAIN db' to equal 'ok'",
            "FAIL retries when the network is unreachable",
            "FAIL reports a read-only file system",
            "  12 |   fetch.mockRejectedValue(new Error('connect ENETUNREACH 10.0.0.1'))",
            "Error: connect ECONNREFUSED 127.0.0.1:3000",
            "ConnectionRefusedError: [Errno 111] Connection refused",
            "Error: getaddrinfo EAI_AGAIN api.example.com",
            "Error: ENOENT: no such file or directory, open '/etc/passwd'",
            "fatal: Unable to create '/p/.git/index.lock': Read-only file system",
            "go: writing stat cache: mkdir /go/pkg/mod/cache: read-only file system",
        ] {
            assert_eq!(explain(output, false), None, "{output}");
        }
    }

    #[test]
    fn a_file_that_exists_but_is_hidden_is_named_unless_it_may_be_a_credential() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path().canonicalize().unwrap();
        let mut view = FilesystemView::default();
        view.make_private(&home);
        let explainer = FailureExplainer {
            view: &|| &view,
            network: false,
            home: Some(&home),
            is_listening: &|_| false,
        };
        let explain = |name| {
            explainer.explain(&format!("{}/{name}: No such file or directory", home.display()))
        };
        fs::write(home.join("data.csv"), "").unwrap();
        fs::write(home.join(".netrc"), "").unwrap();
        assert!(explain("data.csv").unwrap().starts_with("The sandbox hides"));
        assert_eq!((explain(".netrc"), explain("absent.csv")), (None, None));
    }
}
