//! The `specorch` command.

use std::process::ExitCode;

use spec_orchestrator::{GUARDIAN_COMMAND, guardian_main};

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1);
    if args.next().is_some_and(|first| first == GUARDIAN_COMMAND) {
        return guardian_main(args);
    }
    ExitCode::SUCCESS
}
