//! The test runners, behind one trait.
