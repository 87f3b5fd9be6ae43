//! Measures the figures in `docs/performance.md`, on Linux.
//!
//! Arguments name the benchmarks to run. `SPECORCH_BIN` names the build of the program to measure,
//! and `SPECORCH_CORPUS` a folder of real specs.

mod lanes;
mod measure;
mod overhead;
mod report;
mod service;
mod specs;
mod strength;

const BENCHMARKS: [(&str, fn()); 11] = [
    ("overhead", overhead::against_a_shell_loop),
    ("large", overhead::in_a_large_repository),
    ("flood", overhead::with_a_flood_of_output),
    ("strength", strength::of_a_typical_task),
    ("lanes", lanes::of_independent_tasks),
    ("graphs", lanes::of_real_graphs),
    ("report", report::of_500_tasks),
    ("service", service::status_and_idling),
    ("scaling", specs::check_by_size),
    ("corpus", specs::check_over_the_corpus),
    ("prompts", specs::prompts_over_the_corpus),
];

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if std::env::args().all(|arg| arg != "--bench") {
        return;
    }
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (name, benchmark) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("{name}");
            benchmark();
        }
    }
}
