//! Writes a spec's files in a checkout.

use std::path::Path;

use crate::adapters::files;
use crate::adapters::layout::CheckoutDir;
use crate::domain::error::Result;
use crate::domain::spec::PROGRESS_DIR;

/// Gives the file at `path` this content; with none, removes it.
pub fn write(checkout: &CheckoutDir, path: &Path, content: Option<&[u8]>) -> Result<()> {
    // A worktree has no state folder to ignore it.
    if path.starts_with(PROGRESS_DIR) {
        files::ignored_dir(&checkout.join(PROGRESS_DIR))?;
    }
    let file = checkout.join(path);
    content.map_or_else(|| files::remove(&file), |content| files::replace(&file, content))
}
