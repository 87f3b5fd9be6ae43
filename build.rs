//! Refuses a target that is not Unix, before the compiler lists all that it lacks.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_CFG_UNIX").is_none() {
        println!(
            "cargo::error=specorch needs Linux or macOS. On Windows, install it inside WSL 2: \
             https://learn.microsoft.com/windows/wsl/install"
        );
    }
}
