//! Finds the programs that a project has installed for itself.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::suite::normalised;
use crate::adapters::process::Launcher;

pub const VIRTUAL_ENVIRONMENTS: [&str; 3] = [".venv", "venv", "env"];

pub fn is_virtual_environment(dir: &Path) -> bool {
    dir.join("pyvenv.cfg").is_file()
}

/// The `PATH` that gives `command` the project's own programs before the machine's. It starts
/// in `dir`, which is relative to `project`. `None` if the project has no such programs.
pub fn search_path(
    launcher: &Launcher,
    project: &Path,
    dir: &Path,
    command: &[String],
) -> Option<OsString> {
    let folders = || dir.ancestors().map(|folder| project.join(folder));
    // An environment that the command names, as in `.tox/py/bin/python`, comes first.
    let named = command.first().filter(|program| program.contains('/')).and_then(|program| {
        normalised(&project.join(dir).join(program)).ancestors().nth(2).map(Path::to_owned)
    });
    let nearest = folders().flat_map(|folder| VIRTUAL_ENVIRONMENTS.map(|name| folder.join(name)));
    let environment = named.into_iter().chain(nearest).find(|it| is_virtual_environment(it));

    let packages = folders().map(|folder| folder.join("node_modules/.bin"));
    let mut path: Vec<PathBuf> = packages.filter(|programs| programs.is_dir()).collect();
    path.extend(environment.iter().map(|environment| environment.join("bin")));

    if path.is_empty() {
        return None;
    }
    path.extend(launcher.variable("PATH").iter().flat_map(env::split_paths));
    env::join_paths(path).ok()
}
