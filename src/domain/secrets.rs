//! Recognises secrets, and keeps them out of logs, prompts, events and webhooks.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex, RegexBuilder};
use serde_json::Value;

const MASK: &str = "[redacted]";
/// Shorter values, such as `true` or `dummy`, would mask ordinary words.
const MIN_SECRET_LEN: usize = 8;
/// Shorter values may be ordinary words in code, as the password `postgres` is.
const MIN_UNIQUE_LEN: usize = 16;

/// The prefix of the HTTP token that we generate, by which it is recognised.
pub const OWN_TOKEN_PREFIX: &str = "specorch_";

/// The prefixes of well-known credentials: a cheap test before the pattern is compiled.
const PREFIXES: [&str; 19] = [
    OWN_TOKEN_PREFIX,
    "sk-",
    "k_live_",
    "AKIA",
    "ASIA",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "ghu_",
    "ghr_",
    "npm_",
    "pypi-",
    "hf_",
    "xox",
    "AIza",
    "PRIVATE KEY-",
    "glpat-",
    "gldt-",
];

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"specorch_[0-9a-f]{64}",
        r"\bsk-(?:ant-|proj-)[\w-]{20,}",
        r"\bsk-[A-Za-z0-9]{32,}",
        r"\b[sr]k_live_\w{16,}",
        r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
        r"\bgh[posur]_\w{30,}",
        r"\bgithub_pat_\w{30,}",
        r"\bgl(?:pat|dt)-[\w-]{20,}",
        r"\bnpm_[A-Za-z0-9]{36}\b",
        r"\bpypi-AgE[\w-]{50,}",
        r"\bhf_[A-Za-z]{34}\b",
        r"\bxox[abprs]-[\w-]{10,}",
        r"\bAIza[\w-]{35}",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\sA-Za-z0-9+/=]*",
    ];
    RegexBuilder::new(&kinds.join("|")).unicode(false).build().expect("a valid pattern")
});

fn may_hold_credential(text: &str) -> bool {
    PREFIXES.iter().any(|prefix| text.contains(prefix))
}

/// The first substring of `text` that looks like a well-known key or token.
pub fn find_credential(text: &str) -> Option<&str> {
    may_hold_credential(text).then(|| CREDENTIAL.find(text)).flatten().map(|found| found.as_str())
}

/// A URL's start, its password and its host.
static URL_WITH_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?-u:\b)([a-zA-Z][a-zA-Z0-9+.-]*://[^ \t\n:/@"'`]*:)([^ \t\n/@"'`]+)@([a-zA-Z0-9_.-]*)"#,
    )
    .expect("a valid pattern")
});

fn may_hold_password(text: &str) -> bool {
    text.contains("://") && text.contains('@')
}

/// The password and the host of each URL in `text` that has a password.
pub fn url_passwords(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let found = may_hold_password(text).then(|| URL_WITH_PASSWORD.captures_iter(text));
    found
        .into_iter()
        .flatten()
        .map(|url| url.extract().1)
        .map(|[_, password, host]| (password, host))
}

/// Whether a URL's password is worth keeping secret: it is no variable or stand-in, and the host
/// is neither this machine nor a container beside it.
pub fn is_real_password(password: &str, host: &str) -> bool {
    const STAND_INS: [&str; 6] = ["password", "passwd", "pass", "pwd", "secret", "token"];
    let is_variable = password.contains(['{', '<', '[', '*']) || password.starts_with(['$', '%']);
    let is_local = !host.contains('.') || host.starts_with("127.") || host == "0.0.0.0";
    !is_variable && !is_local && !STAND_INS.contains(&&*password.to_lowercase())
}

/// Whether an environment variable of this name is likely to hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    const WORDS: [&str; 9] = [
        "KEY",
        "APIKEY",
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "CREDENTIALS",
        "AUTHORIZATION",
    ];
    let name = name.to_ascii_uppercase();
    name.split('_').any(|word| WORDS.contains(&word)) || name.ends_with("PASSWORD")
}

/// Masks known secret values, and anything shaped like a well-known credential.
#[derive(Clone, Default)]
pub struct Redactor {
    values: Arc<[String]>,
}

impl Redactor {
    /// Masks the values of the secret-looking variables in `environment`, and `also`.
    pub fn new(
        environment: impl IntoIterator<Item = (String, String)>,
        also: impl IntoIterator<Item = String>,
    ) -> Self {
        let mut values: Vec<String> = environment
            .into_iter()
            .filter(|(name, _)| is_secret_name(name))
            .map(|(_, value)| value)
            .chain(also)
            .filter(|value| value.len() >= MIN_SECRET_LEN)
            .collect();
        // Mask longer secrets first, or part of one that contains another would stay visible.
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self { values: values.into() }
    }

    /// The same with further values.
    pub fn with(&self, also: impl IntoIterator<Item = String>) -> Self {
        Self::new([], self.values.iter().cloned().chain(also))
    }

    /// The same without the values that are no secret.
    pub fn except(&self, mut is_public: impl FnMut(&str) -> bool) -> Self {
        Self { values: self.values.iter().filter(|value| !is_public(value)).cloned().collect() }
    }

    /// A known secret in `text` that is too long to be there by chance.
    pub fn find_value(&self, text: &str) -> Option<&str> {
        let values = self.values.iter().map(String::as_str);
        values.take_while(|value| value.len() >= MIN_UNIQUE_LEN).find(|value| text.contains(value))
    }

    /// Whether the whole of `value` is one of the known secrets.
    pub fn is_secret(&self, value: &str) -> bool {
        self.values.iter().any(|secret| secret == value)
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for value in self.values.iter() {
            if text.contains(value.as_str()) {
                text = text.replace(value.as_str(), MASK).into();
            }
        }
        if find_credential(&text).is_some() {
            text = CREDENTIAL.replace_all(&text, MASK).into_owned().into();
        }
        if url_passwords(&text).any(|(password, host)| is_real_password(password, host)) {
            let mask = |url: &Captures| match is_real_password(&url[2], &url[3]) {
                true => format!("{}{MASK}@{}", &url[1], &url[3]),
                false => url[0].to_owned(),
            };
            text = URL_WITH_PASSWORD.replace_all(&text, mask).into_owned().into();
        }
        text
    }

    pub fn redact_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.redact(text) {
            *text = masked;
        }
    }

    pub fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.redact_in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(map) => {
                let masked = |(mut key, mut item): (String, Value)| {
                    self.redact_in_place(&mut key);
                    self.redact_json(&mut item);
                    (key, item)
                };
                *map = std::mem::take(map).into_iter().map(masked).collect();
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor(variables: &[(&str, &str)]) -> Redactor {
        Redactor::new(variables.iter().map(|(k, v)| (k.to_string(), v.to_string())), [])
    }

    #[test]
    fn values_of_secret_variables_are_masked_and_others_are_not() {
        let redactor = redactor(&[
            ("DB_PASSWORD", "hunter2hunter2"),
            ("KEYBOARD", "dvorak-left"),
            ("A_KEY", "on"),
        ]);
        assert_eq!(redactor.redact("hunter2hunter2 on dvorak-left"), "[redacted] on dvorak-left");
    }

    #[test]
    fn credentials_are_masked_by_their_shape() {
        let mut value = serde_json::json!({"a": [format!("ghp_{} task-runner", "a1".repeat(18))]});
        redactor(&[]).redact_json(&mut value);
        assert_eq!(value["a"][0], "[redacted] task-runner");
    }
}
