//! Finds, reads and writes a project's specs.
