//! The programs that `.ci/install` has put under `$SPECORCH_TOOLS`.

use std::path::PathBuf;

#[track_caller]
pub fn tool(path: &str) -> PathBuf {
    let tools = std::env::var_os("SPECORCH_TOOLS").expect("SPECORCH_TOOLS is set");
    let path = PathBuf::from(tools).join(path);
    assert!(path.exists(), "{} is missing: run the scripts in .ci/install", path.display());
    path
}
