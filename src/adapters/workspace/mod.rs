//! The project's files: what changed, undoing it, and committing it.
