//! Finds and reads `specorch.toml`.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::files;
use super::layout::Layout;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::secrets::Redactor;
use crate::domain::settings::UrlSource;
use crate::domain::settings::{self, MAX_FILE_BYTES, Settings};
use crate::supervision::{ChildConfig, Restart, Shutdown, Strategy, SupervisorConfig};

#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    pub settings: Settings,
    /// The strategy and the limits are always set.
    pub supervisor: SupervisorConfig,
    /// Absolute. The project's own file need not exist.
    pub path: PathBuf,
}

/// Masks the secrets in this process's environment, the values of the webhooks' headers, and the
/// URLs of the chats.
pub fn redactor(settings: &Settings) -> Redactor {
    let environment = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let headers = settings.webhooks.headers.values().filter_map(|name| std::env::var(name).ok());
    let chats = settings.notify.chats().filter_map(|source| match source {
        UrlSource::Url(url) => Some(url.clone()),
        UrlSource::Variable(name) => std::env::var(name).ok(),
    });
    Redactor::new(environment, headers.chain(chats))
}

/// Reads the `explicit` file, which must exist, or else the project's own, which need not.
///
/// A relative `explicit` starts from the current folder. Every fault in the file is reported at
/// once, as the error's diagnostics.
pub fn load(layout: &Layout, explicit: Option<&Path>) -> Result<Config> {
    let path = match explicit {
        Some(path) => std::path::absolute(path).map_err(|cause| unreadable(path, cause))?,
        None => layout.config_file(),
    };
    let name = layout.relative(&path);
    let bytes = match read_head(&path) {
        Ok(bytes) => bytes,
        // A link that leads nowhere is a file that was meant to be read.
        Err(cause)
            if cause.kind() == io::ErrorKind::NotFound
                && explicit.is_none()
                && !path.is_symlink() =>
        {
            Vec::new()
        }
        Err(cause) => return Err(unreadable(name, cause)),
    };
    let (settings, supervisor) = settings::parse::<SupervisorTable>(name, &bytes)?;
    Ok(Config { settings, supervisor: supervisor.into(), path })
}

/// Reads settings that a host gives in place of a file.
pub fn from_code(layout: &Layout, text: &str) -> Result<Config> {
    let name = Path::new("the settings given in code");
    let (settings, supervisor) = settings::parse::<SupervisorTable>(name, text.as_bytes())?;
    Ok(Config { settings, supervisor: supervisor.into(), path: layout.config_file() })
}

/// Enough of the file to tell whether it is too long.
fn read_head(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    files::open_regular(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    Error {
        code: ErrorCode::InvalidConfig,
        ..Error::io("read the configuration file", path, cause)
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SupervisorTable {
    strategy: Strategy,
    max_restarts: u32,
    max_seconds: u64,
    child: BTreeMap<String, ChildTable>,
}

impl Default for SupervisorTable {
    fn default() -> Self {
        Self {
            strategy: Strategy::OneForOne,
            max_restarts: 3,
            max_seconds: 5,
            child: BTreeMap::new(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChildTable {
    restart: Option<Restart>,
    shutdown: Option<ShutdownValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ShutdownValue {
    BrutalKill,
    #[serde(untagged)]
    Milliseconds(u64),
}

impl From<SupervisorTable> for SupervisorConfig {
    fn from(table: SupervisorTable) -> Self {
        let child = |(name, child): (String, ChildTable)| ChildConfig {
            name,
            restart: child.restart,
            shutdown: child.shutdown.map(|shutdown| match shutdown {
                ShutdownValue::BrutalKill => Shutdown::BrutalKill,
                ShutdownValue::Milliseconds(ms) => Shutdown::Timeout(Duration::from_millis(ms)),
            }),
        };
        Self {
            strategy: Some(table.strategy),
            max_restarts: Some(table.max_restarts),
            max_seconds: Some(table.max_seconds),
            children: table.child.into_iter().map(child).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;
    use crate::adapters::layout::CONFIG_FILE;

    fn project() -> (TempDir, Layout) {
        let dir = TempDir::new().unwrap();
        let layout = Layout::new(dir.path());
        (dir, layout)
    }

    fn load_text(text: &str) -> Result<Config> {
        let (dir, layout) = project();
        fs::write(dir.path().join(CONFIG_FILE), text).unwrap();
        load(&layout, None)
    }

    #[test]
    fn no_file_and_the_annotated_file_both_give_the_defaults() {
        let (dir, layout) = project();
        let absent = load(&layout, None).unwrap();
        assert_eq!(absent.path, dir.path().join(CONFIG_FILE));
        assert_eq!(absent.settings, Settings::default());
        assert_eq!(
            (absent.supervisor.max_restarts, absent.supervisor.max_seconds),
            (Some(3), Some(5))
        );

        let annotated = load_text(settings::ANNOTATED_DEFAULTS).unwrap();
        assert_eq!(annotated.settings, absent.settings);
        assert_eq!(annotated.supervisor, absent.supervisor);
    }

    #[test]
    fn an_explicit_file_replaces_the_projects_own() {
        let (dir, layout) = project();
        fs::write(dir.path().join(CONFIG_FILE), "nonsense").unwrap();
        let other = dir.path().join("other.toml");
        fs::write(&other, "ralph.max_attempts = 7").unwrap();
        let config = load(&layout, Some(&other)).unwrap();
        assert_eq!((config.settings.ralph.max_attempts, config.path), (7, other));
    }

    #[test]
    fn a_file_that_cannot_be_read_is_bad_configuration() {
        let (dir, layout) = project();
        std::os::unix::fs::symlink("nowhere", dir.path().join(CONFIG_FILE)).unwrap();
        fs::create_dir(dir.path().join("folder")).unwrap();
        for (explicit, name) in [(true, "missing.toml"), (true, "folder"), (false, CONFIG_FILE)] {
            let error = load(&layout, explicit.then_some(&dir.path().join(name))).unwrap_err();
            assert_eq!(error.code, ErrorCode::InvalidConfig);
            assert!(error.message.contains(name), "{error}");
        }
    }

    #[test]
    fn diagnostics_name_the_file_from_the_project_root() {
        let error = load_text("\n[agnet]").unwrap_err();
        assert_eq!(error.message, "specorch.toml:2: unknown key `agnet`");
        assert_eq!(error.code.exit_code(), 2);
    }

    #[test]
    fn an_overlong_file_is_refused_and_not_cut() {
        let error = load_text(&"#\n".repeat(MAX_FILE_BYTES)).unwrap_err();
        assert!(error.message.contains("1 MiB"), "{error}");
    }

    #[test]
    fn the_supervisor_table_becomes_a_supervisor_config() {
        let config = load_text(
            "[supervisor]
             strategy = 'rest_for_one'
             max_restarts = 0
             max_seconds = 60
             child.log = { restart = 'transient', shutdown = 250 }
             child.parser = { restart = 'temporary', shutdown = 'brutal_kill' }
             child.workers = { restart = 'permanent' }",
        );
        let child =
            |name, restart, shutdown| ChildConfig { restart, shutdown, ..ChildConfig::new(name) };
        let timeout = Shutdown::Timeout(Duration::from_millis(250));
        let expected = SupervisorConfig {
            strategy: Some(Strategy::RestForOne),
            max_restarts: Some(0),
            max_seconds: Some(60),
            children: vec![
                child("log", Some(Restart::Transient), Some(timeout)),
                child("parser", Some(Restart::Temporary), Some(Shutdown::BrutalKill)),
                child("workers", Some(Restart::Permanent), None),
            ],
        };
        assert_eq!(config.unwrap().supervisor, expected);
        let config = load_text("supervisor.strategy = 'one_for_all'").unwrap();
        assert_eq!(config.supervisor.strategy, Some(Strategy::OneForAll));
    }
}
