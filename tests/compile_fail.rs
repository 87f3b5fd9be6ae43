//! Programs that must not compile. They are checked against the library that cargo has just built,
//! since a package of their own would build every dependency again.

use std::env;
use std::path::Path;
use std::process::Command;

/// What rustc says of the program at `path`.
fn errors_of(path: &str) -> String {
    let dependencies = env::current_exe().unwrap().with_file_name("");
    let library = (dependencies.read_dir().unwrap().map(|entry| entry.unwrap().path()))
        .filter(|file| file.extension().is_some_and(|it| it == "rlib"))
        .filter(|file| file.to_string_lossy().contains("/libspec_orchestrator-"))
        .max_by_key(|file| file.metadata().unwrap().modified().unwrap())
        .unwrap();
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--emit=metadata", "--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .arg(format!("-Ldependency={}", dependencies.display()))
        .arg(format!("--extern=spec_orchestrator={}", library.display()))
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(path))
        .output()
        .unwrap();
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_start_function_that_yields_no_actor_is_error_e0018() {
    let errors = errors_of("tests/ui/start_function_yields_no_actor.rs");
    let expected = [
        "error[E0277]: E0018: this start function does not yield an actor",
        "it returns `&str`",
        "note: return `(actor, arguments)`, where the actor takes the handle's message type",
    ];
    assert!(expected.iter().all(|line| errors.contains(line)), "{errors}");
}
