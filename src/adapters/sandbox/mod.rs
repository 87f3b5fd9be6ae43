//! Confines suites and checks, which run code that nobody has read yet.
