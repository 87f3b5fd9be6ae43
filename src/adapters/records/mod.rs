//! The execution log, DEVLOG.md and the memory files.
