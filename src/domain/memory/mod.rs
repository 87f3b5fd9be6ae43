//! Classifies failures, and remembers them with their fixes.
