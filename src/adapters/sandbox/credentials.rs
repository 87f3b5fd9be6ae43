//! Hides the user's credentials from sandboxed commands.

use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::toolchains::cargo_home;
use super::view::FilesystemView;
use crate::domain::secrets::{Redactor, find_credential, is_secret_name};

/// Paths under the home folder that stay hidden even when a parent folder is made visible.
const HOME_CREDENTIALS: &[&str] = &[
    ".aws",
    ".azure",
    ".claude",
    ".claude.json",
    ".codex",
    ".config/cursor",
    ".config/gcloud",
    ".config/gh",
    ".copilot",
    ".cursor",
    ".docker",
    ".gem/credentials",
    ".gemini",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/gem/credentials",
    ".local/share/keyrings",
    ".local/share/opencode",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".ssh",
    "Library/Keychains",
];

/// Settings under the home folder that tools need, and that can hold a credential.
const HOME_SETTINGS: [&str; 3] = [".gitconfig", ".config/git/config", ".config/go/env"];

/// Words that mark a variable as a credential, in addition to those that the redactor uses.
const CREDENTIAL_WORDS: [&str; 9] =
    ["AUTH", "ASKPASS", "COOKIE", "CREDENTIAL", "DSN", "KUBECONFIG", "PASS", "PAT", "WEBHOOK"];
/// Git fails when it finds `GIT_CONFIG_COUNT` without the `GIT_CONFIG_KEY_n` that it counts.
const CREDENTIAL_PREFIXES: [&str; 5] =
    ["DBUS_", "GPG_AGENT_", "GIT_CONFIG_COUNT", "GIT_CONFIG_VALUE_", "GIT_CONFIG_PARAMETERS"];

/// The names of the variables that a sandboxed command must not inherit.
pub fn secret_variables<'a>(
    environment: &'a Environment,
    redactor: &'a Redactor,
) -> impl Iterator<Item = &'a OsString> {
    let is_secret = |name: &str, value: &str| {
        let name = name.to_ascii_uppercase();
        is_secret_name(&name)
            || name.split('_').any(|word| CREDENTIAL_WORDS.contains(&word))
            || name.ends_with("_PWD")
            || CREDENTIAL_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || redactor.is_secret(value)
            || find_credential(value).is_some()
            || url_credentials(value).is_some()
    };
    let variables = environment.0.iter();
    variables
        .filter(move |(name, value)| is_secret(&name.to_string_lossy(), &value.to_string_lossy()))
        .map(|(name, _)| name)
}

/// Hides the credential files that `view` would show, and strips credentials from settings files.
pub fn hide_files(view: &mut FilesystemView, environment: &Environment, root: &Path) {
    let under = |dir: Option<PathBuf>, names: &'static [&str]| {
        dir.into_iter().flat_map(move |dir| names.iter().map(move |name| dir.join(name)))
    };
    let (home, cargo) = (environment.path("HOME"), cargo_home(environment));
    let cargo_logins = under(cargo.clone(), &["credentials.toml", "credentials"]);
    for path in under(home.clone(), HOME_CREDENTIALS).chain(cargo_logins) {
        view.mask(&path);
    }
    let settings = under(home, &HOME_SETTINGS).chain(under(cargo, &["config.toml", "config"]));
    for path in settings.chain([root.join(".git/config")]) {
        let Ok(text) = fs::read_to_string(&path) else { continue };
        match without_credentials(&text) {
            clean if clean == text => view.allow_reading(&path),
            clean => view.replace(&path, clean),
        }
    }
}

/// The text of a settings file without its secret values, or the logins in its URLs.
fn without_credentials(text: &str) -> String {
    let is_secret_setting = |line: &&str| {
        line.split_once('=').is_some_and(|(key, _)| {
            let key = key.trim().replace(['-', '.'], "_").to_ascii_lowercase();
            is_secret_name(&key) || ["extraheader", "smtppass"].contains(&key.as_str())
        })
    };
    let mut clean = String::new();
    for mut line in text.split_inclusive('\n').filter(|line| !is_secret_setting(line)) {
        while let Some(login) = url_credentials(line) {
            clean.push_str(&line[..login.start]);
            line = &line[login.end..];
        }
        clean.push_str(line);
    }
    Redactor::default().redact(&clean).into_owned()
}

/// The `user:password@` of the first URL that has one. Localhost URLs are not treated as secret.
fn url_credentials(text: &str) -> Option<Range<usize>> {
    text.match_indices("://").find_map(|(at, separator)| {
        let start = at + separator.len();
        let authority = text[start..].split(['/', ' ', '"', '\n', ',']).next()?;
        let (login, host) = authority.rsplit_once('@')?;
        let is_local = ["localhost", "127.0.0.1", "[::1]"].iter().any(|local| {
            host.strip_prefix(local).is_some_and(|port| port.is_empty() || port.starts_with(':'))
        });
        let is_secret = login.contains(':') || text[..at].ends_with("https");
        (is_secret && !is_local).then_some(start..start + login.len() + 1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_distinguished_from_ordinary_variables() {
        let secret = [
            ("AWS_SECRET_ACCESS_KEY", "x"),
            ("DATABASE_URL", "postgres://app:pw@localhost.example.org/db"),
            ("GIT_CONFIG_COUNT", "1"),
            ("HOOK_HEADER", "named-by-settings"),
            ("MYSQL_PWD", "x"),
            ("SSH_AUTH_SOCK", "/run/agent"),
            ("npm_config__auth", "x"),
        ];
        let ordinary = [
            ("GIT_AUTHOR_NAME", "A"),
            ("PATH", "/opt/named-by-settings/bin"),
            ("REMOTE", "ssh://git@example.org/a"),
            ("TEST_DATABASE_URL", "postgres://app:pw@localhost:5432/db"),
        ];
        let all = secret.iter().chain(&ordinary).map(|(name, value)| (name.into(), value.into()));
        let environment = Environment(all.collect());
        let redactor = Redactor::new([], ["named-by-settings".to_owned()]);
        let found: Vec<_> = secret_variables(&environment, &redactor).collect();
        assert_eq!(found, secret.map(|(name, _)| name));
    }

    #[test]
    fn settings_keep_everything_but_their_credentials() {
        let text = "[url \"https://me:pw@example.org/\"]\n\tname = A\ntoken = \"abc\"\n\
                    \textraheader = AUTHORIZATION: basic abc\nGOPROXY=https://t@a.org,https://t@b.org";
        assert_eq!(
            without_credentials(text),
            "[url \"https://example.org/\"]\n\tname = A\nGOPROXY=https://a.org,https://b.org"
        );
    }
}
