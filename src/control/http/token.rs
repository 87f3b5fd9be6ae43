//! Where the bearer token comes from.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::adapters::files;
use crate::adapters::layout::{Layout, STATE_DIR};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::secrets::{OWN_TOKEN_PREFIX, find_credential};

pub const VARIABLE: &str = "SPECORCH_TOKEN";
const FILE: &str = "http-token";
const MAX_FILE_BYTES: u64 = 1024;

/// `SPECORCH_TOKEN`, or else the token in `.kiro/state/http-token`, which is generated if need be.
pub fn token(layout: &Layout) -> Result<String> {
    given_or_stored(std::env::var_os(VARIABLE), layout)
}

/// As [`token`], for a client: the service would not know a token that was generated now.
pub fn existing_token(layout: &Layout) -> Result<String> {
    let given = std::env::var_os(VARIABLE).filter(|given| !given.is_empty());
    if given.is_none() && !layout.state_dir().join(FILE).exists() {
        let message = format!("{VARIABLE} is not set, and there is no {STATE_DIR}/{FILE}");
        let hint = format!("Set {VARIABLE} as it was set for the service, or restart the service.");
        return Err(Error::new(ErrorCode::Unauthorized, message, hint));
    }
    given_or_stored(given, layout)
}

fn given_or_stored(given: Option<OsString>, layout: &Layout) -> Result<String> {
    let Some(given) = given.filter(|given| !given.is_empty()) else { return stored(layout) };
    let fits_a_header = |token: &String| token.bytes().all(|byte| byte.is_ascii_graphic());
    given.into_string().ok().filter(fits_a_header).ok_or_else(|| {
        let message = format!("{VARIABLE} has a space, a line break or a character outside ASCII");
        let hint = "Use visible ASCII characters, or unset it to have a token generated.";
        Error::new(ErrorCode::InvalidConfig, message, hint)
    })
}

fn stored(layout: &Layout) -> Result<String> {
    let folder = layout.state_dir();
    let path = folder.join(FILE);
    if path.symlink_metadata().is_err() {
        files::ignored_dir(&folder)?;
        generate(&folder, &path).map_err(|cause| Error::io("write", &path, cause))?;
    }
    let (mode, content) = read(&path).map_err(|cause| Error::io("read", &path, cause))?;
    let content = String::from_utf8_lossy(&content);
    let token = content.trim();
    let problem = if mode & 0o077 != 0 {
        "is open to other users"
    } else if !token.starts_with(OWN_TOKEN_PREFIX) || find_credential(token) != Some(token) {
        // Only a token of our own shape is masked in logs, should an agent print the file.
        "does not hold a generated token"
    } else {
        return Ok(token.to_owned());
    };
    let hint = format!("Delete it to have a new token generated, or set {VARIABLE} to your own.");
    Err(Error::new(ErrorCode::InvalidConfig, format!("{STATE_DIR}/{FILE} {problem}"), hint))
}

fn read(path: &Path) -> io::Result<(u32, Vec<u8>)> {
    let (file, mut content) = (files::open_regular(path)?, Vec::new());
    let mode = file.metadata()?.permissions().mode();
    file.take(MAX_FILE_BYTES).read_to_end(&mut content)?;
    Ok((mode, content))
}

/// The file is 0600 from its first instant. Of two processes that race, both read the winner's.
fn generate(folder: &Path, path: &Path) -> io::Result<()> {
    let mut random = [0_u8; 32];
    getrandom::fill(&mut random).map_err(|cause| io::Error::other(cause.to_string()))?;
    let hex: String = random.iter().map(|byte| format!("{byte:02x}")).collect();
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(staged, "{OWN_TOKEN_PREFIX}{hex}")?;
    staged.as_file().sync_all()?;
    match staged.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};

    use super::*;
    use crate::domain::secrets::Redactor;

    fn project() -> (tempfile::TempDir, Layout) {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout::new(folder.path());
        (folder, layout)
    }

    #[test]
    fn a_generated_token_is_private_lasting_unique_and_masked() {
        let (_folder, layout) = project();
        let token = given_or_stored(None, &layout).unwrap();
        let mode = fs::metadata(layout.state_dir().join(FILE)).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
        assert_eq!(given_or_stored(Some("".into()), &layout).unwrap(), token);
        assert_ne!(given_or_stored(None, &project().1).unwrap(), token);
        assert_eq!(Redactor::default().redact(&format!("it is {token}.")), "it is [redacted].");
    }

    #[test]
    fn processes_that_race_agree_on_the_token() {
        let (_folder, layout) = project();
        let tokens = std::thread::scope(|scope| {
            [(); 8].map(|()| scope.spawn(|| stored(&layout).unwrap())).map(|it| it.join().unwrap())
        });
        assert!(tokens.iter().all(|token| *token == tokens[0]));
    }

    #[test]
    fn the_variable_wins_and_is_not_stored() {
        let (_folder, layout) = project();
        assert_eq!(given_or_stored(Some("mine".into()), &layout).unwrap(), "mine");
        assert!(!layout.state_dir().exists());
    }

    #[test]
    fn a_token_that_no_header_can_carry_is_refused_without_being_shown() {
        for given in ["hush hush", "hush\n", "hushé"] {
            let error = given_or_stored(Some(given.into()), &project().1).unwrap_err();
            assert_eq!(error.code, ErrorCode::InvalidConfig);
            assert!(!format!("{error:?}").contains("hush"));
        }
    }

    #[test]
    fn an_open_empty_or_edited_file_is_refused() {
        let (_folder, layout) = project();
        let (token, path) = (stored(&layout).unwrap(), layout.state_dir().join(FILE));
        for (content, mode) in [(token.as_str(), 0o644), ("", 0o600), ("specorch_1", 0o600)] {
            fs::write(&path, content).unwrap();
            fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
            assert_eq!(stored(&layout).unwrap_err().code, ErrorCode::InvalidConfig, "{content}");
        }
    }
}
