//! The logins in git's settings, which an agent prints with `git remote -v` or `git config -l`.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::{Git, MAX_BATCH_BYTES, records};
use crate::adapters::process::{Guard, Launcher};
use crate::domain::secrets::is_secret_name;

/// A shorter name or password may be an ordinary word, and is masked only as the pair.
const MIN_TOKEN_LEN: usize = 20;

/// Those that apply in `folder`; none if git is not installed.
pub async fn configured_credentials(folder: &Path) -> Vec<String> {
    let (git, never) = (Git::new(Launcher::default(), folder), CancellationToken::new());
    let list = git.command(&["config", "--list", "--null"]);
    let listed = git.launcher.output(list, MAX_BATCH_BYTES, Guard::GroupOnly, &never).await;
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    records(&listed).flat_map(|it| credentials_in(&String::from_utf8_lossy(it))).collect()
}

/// `setting` is a name and, on the next line, its value. A URL may be in either.
fn credentials_in(setting: &str) -> Vec<String> {
    let header = setting.split_once(".extraheader\n").and_then(|(_, it)| it.split_once(':'));
    let header = header.filter(|(name, _)| is_secret_name(&name.replace('-', "_")));
    // Its last word, since a scheme such as `Bearer` may come first.
    let mut found = Vec::from_iter(header.and_then(|(_, it)| it.split_whitespace().next_back()));
    let hosts = setting.split("://").skip(1).filter_map(|url| url.split(['/', '\n']).next());
    for (login, _) in hosts.filter_map(|host| host.rsplit_once('@')) {
        found.extend(login.contains(':').then_some(login));
        found.extend(login.split(':').filter(|part| part.len() >= MIN_TOKEN_LEN));
    }
    found.into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_found_in_a_url_or_a_header() {
        let cases: [(&str, &[&str]); 8] = [
            ("remote.origin.url\nhttp://bot:horse@gitea:3000/a.git", &["bot:horse"]),
            ("url.https://bot:horse@localhost/.insteadof\ngit@localhost:", &["bot:horse"]),
            ("http.https://a.test/.extraheader\nAUTHORIZATION: basic Ym90Og==", &["Ym90Og=="]),
            ("http.extraheader\nPRIVATE-TOKEN:horse", &["horse"]),
            ("http.extraheader\nX-Stage: production", &[]),
            ("remote.origin.url\nhttps://0123456789abcdef0123@a.test", &["0123456789abcdef0123"]),
            ("remote.origin.url\nssh://git@a.test:22/a@b.git", &[]),
            ("remote.origin.url\ngit@a.test:a.git", &[]),
        ];
        for (setting, expected) in cases {
            assert_eq!(credentials_in(setting), expected, "{setting}");
        }
    }
}
