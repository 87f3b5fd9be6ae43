//! The `specorch` command.

fn main() {}
