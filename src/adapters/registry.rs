//! The test registry's file.
