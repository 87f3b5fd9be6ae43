//! The `specorch` command.

fn main() -> std::process::ExitCode {
    spec_orchestrator::specorch_main()
}
