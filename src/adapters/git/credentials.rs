//! The logins in git's settings, which an agent prints with `git remote -v` or `git config -l`.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::{Git, MAX_BATCH_BYTES, records};
use crate::adapters::process::{Guard, Launcher};
use crate::domain::secrets::{is_secret_name, is_stand_in, url_passwords};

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
    let in_header = header.and_then(|(_, value)| value.split_whitespace().next_back());
    let in_urls = url_passwords(setting).map(|(password, _)| password);
    in_urls.chain(in_header).filter(|it| !is_stand_in(it)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_found_in_a_url_or_a_header() {
        let cases: [(&str, &[&str]); 7] = [
            ("remote.origin.url\nhttp://bot:horse@gitea:3000/a.git", &["horse"]),
            ("url.https://bot:horse@localhost/.insteadof\ngit@localhost:", &["horse"]),
            ("http.https://a.test/.extraheader\nAUTHORIZATION: basic Ym90Og==", &["Ym90Og=="]),
            ("http.extraheader\nPRIVATE-TOKEN:horse", &["horse"]),
            ("http.extraheader\nX-Stage: production", &[]),
            ("remote.origin.url\nhttps://bot:password@a.test/a.git", &[]),
            ("remote.origin.url\ngit@a.test:a.git", &[]),
        ];
        for (setting, expected) in cases {
            assert_eq!(credentials_in(setting), expected, "{setting}");
        }
    }
}
