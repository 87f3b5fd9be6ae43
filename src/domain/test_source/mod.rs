//! Reads test files as text: which files are tests, and what each test's body is.
