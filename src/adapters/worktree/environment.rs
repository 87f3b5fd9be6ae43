//! The variables that keep a process in a worktree from using the user's checkout.

use std::env;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Worktree;
use crate::adapters::git::Git;
use crate::adapters::process::{Launcher, Variables};
use crate::adapters::{files, python};
use crate::domain::error::{Error, Result};
use crate::domain::text::shell_word;

impl Worktree {
    /// What to change in the environment that `launcher` gives. Writes the module that it names.
    pub fn variables(&self, launcher: &Launcher) -> Result<Variables> {
        let inherited = launcher.environment();
        let relocate = |(name, value): (&OsString, &OsString)| {
            let is_kept = name == "HOME" || name.to_string_lossy().starts_with("XDG_");
            let value =
                env::join_paths(env::split_paths(value).map(|it| self.by_real_name(&it))).ok()?;
            let relocated = self.relocated_text(value.to_str().filter(|_| !is_kept)?)?;
            Some((name.clone(), relocated.into()))
        };
        let mut variables: Variables = inherited.iter().filter_map(relocate).collect();
        // Tools in an ignored folder are only in the user's checkout.
        if let Some(path) =
            launcher.variable("PATH").filter(|_| variables.contains_key(&OsString::from("PATH")))
        {
            let existing = |folder: PathBuf| {
                Some(self.relocated_path(&folder)).filter(|it| it.is_dir()).unwrap_or(folder)
            };
            variables.insert(
                "PATH".into(),
                env::join_paths(env::split_paths(&path).map(existing)).unwrap_or(path),
            );
        }

        let (folder, name) = (self.own_file("python"), OsString::from("PYTHONPATH"));
        files::update(&folder.join(python::MODULE_FILE), None, |_| {
            Ok(Some(python::MODULE.into()))
        })?;
        let mut python_path = folder.into_os_string();
        if let Some(rest) =
            variables.get(&name).or(inherited.get(&name)).filter(|it| !it.is_empty())
        {
            python_path.extend([":".as_ref(), rest.as_os_str()]);
        }
        variables.insert(name, python_path);
        variables
            .insert(python::MOVES_VARIABLE.into(), python::moves(None, &self.origin, &self.top));

        // Cargo knows a build by relative paths and times, so two checkouts would get each other's.
        if self.shares_cargo_builds(launcher) {
            let own = self.own_file("target");
            variables.extend(CARGO_FOLDERS.map(|name| (name.into(), own.clone().into())));
        }
        Ok(variables)
    }

    /// What an agent needs beside those, for a stash of its own. Writes the program that it names.
    pub fn agent_variables(&self, git: &Git) -> Result<Variables> {
        let Ok(real) = git.launcher.locate(&git.command(&[])) else { return Ok(Variables::new()) };
        let folder = self.own_file("bin");
        let program = folder.join("git");
        let word = |path: &Path| shell_word(&path.to_string_lossy());
        let script = include_str!("git.sh").replace("@GIT@", &word(&real));
        files::replace(&program, script.replace("@WORKTREE@", &word(&self.top)).as_bytes())?;
        fs::set_permissions(&program, Permissions::from_mode(0o755))
            .map_err(|cause| Error::io("write", &program, cause))?;
        let mut path = folder.into_os_string();
        path.extend([":".into(), git.launcher.variable("PATH").unwrap_or_default()]);
        Ok(Variables::from([("PATH".into(), path)]))
    }

    fn shares_cargo_builds(&self, launcher: &Launcher) -> bool {
        let folder = |name| launcher.variable(name).map(PathBuf::from);
        let home = folder("CARGO_HOME").or_else(|| Some(folder("HOME")?.join(".cargo")));
        let folders = self.project.ancestors().map(|it| it.join(".cargo")).chain(home);
        let mut configurations = folders.filter_map(|it| {
            fs::read_to_string(it.join("config.toml")).ok()?.parse::<toml::Table>().ok()
        });
        let names_folder = |table: toml::Table| {
            let build = table.get("build");
            build.is_some_and(|build| build.get("target-dir").or(build.get("build-dir")).is_some())
        };
        CARGO_FOLDERS.into_iter().any(|name| folder(name).is_some())
            || configurations.any(names_folder)
    }
}

const CARGO_FOLDERS: [&str; 3] =
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
