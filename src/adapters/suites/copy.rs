//! Gives a job access to installed dependencies, and links them into copies of the project.
//!
//! A copy must test its own code, and must not change the original's build output.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::WalkBuilder;

use super::inventory::{ProjectInventory, folder_of};
use super::job::{SuiteAbort, SuiteJob};
use super::programs::{VIRTUAL_ENVIRONMENTS, is_virtual_environment, search_path};
use super::suite::{Suite, normalised};
use crate::adapters::{files, python};
use crate::domain::change::file_name;
use crate::domain::error::{Error, Result};
use crate::domain::suite::Runner;

/// The target folder for copies. Cargo identifies builds by relative path and mtime alone.
const COPIES_TARGET: &str = "specorch-copies";
const COMPOSER_AUTOLOADER: &str = "vendor/autoload.php";

/// Links what is installed in `root` into `copy`. Safe to repeat.
pub fn link_dependencies(root: &Path, copy: &Path, inventory: &ProjectInventory) -> Result<()> {
    let folders = inventory.dependency_files().map(folder_of);
    let folders: BTreeSet<_> = folders.chain([Path::new("")]).collect();
    let link_all = || {
        for folder in folders {
            let (from, to) = (root.join(folder), copy.join(folder));
            if from.join("node_modules").is_dir() {
                mirror_packages(&from.join("node_modules"), &to.join("node_modules"), root, copy)?;
            }
            // Composer's autoloader finds the project from its own real path.
            if from.join(COMPOSER_AUTOLOADER).is_file() {
                copy_tree(&from.join("vendor"), &to.join("vendor"))?;
            }
            let environments =
                VIRTUAL_ENVIRONMENTS.iter().filter(|name| is_virtual_environment(&from.join(name)));
            for name in
                environments.chain(&["vendor", ".bundle"]).filter(|name| from.join(name).is_dir())
            {
                link(&from.join(name), &to.join(name))?;
            }
        }
        if inventory.folders_with("Cargo.toml").next().is_some() {
            touch_all(copy);
        }
        Ok(())
    };
    link_all().map_err(|cause: io::Error| Error::io("link dependencies into", copy, cause))
}

/// Links package by package, since a workspace's own packages must lead into the copy.
fn mirror_packages(from: &Path, to: &Path, root: &Path, copy: &Path) -> io::Result<()> {
    if to.is_symlink() {
        return Ok(());
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let source = entry?.path();
        let name = file_name(&source);
        let is_scope = (name.starts_with('@') || name == ".bin") && source.is_dir();
        if is_scope {
            mirror_packages(&source, &to.join(name), root, copy)?;
        } else if !name.starts_with(".vite") && name != ".cache" {
            let real = source.is_symlink().then(|| source.canonicalize().ok()).flatten();
            let own = real.as_deref().and_then(|real| real.strip_prefix(root).ok());
            let own = own.filter(|path| !path.iter().any(|part| part == "node_modules"));
            link(&own.map_or(source.clone(), |path| copy.join(path)), &to.join(name))?;
        }
    }
    Ok(())
}

/// Copies a folder. Links keep their text, so that a relative one leads into the copy.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    // It was copied before, or is tracked.
    if to.symlink_metadata().is_ok() {
        return Ok(());
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, target, kind) = (entry.path(), to.join(entry.file_name()), entry.file_type()?);
        if kind.is_dir() {
            copy_tree(&source, &target)?;
        } else if kind.is_symlink() {
            link(&fs::read_link(source)?, &target)?;
        } else if kind.is_file() {
            fs::copy(source, target)?;
        }
    }
    Ok(())
}

fn link(target: &Path, path: &Path) -> io::Result<()> {
    match symlink(target, path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}

/// Makes every file newer than what an earlier copy built, so that cargo builds this one.
fn touch_all(copy: &Path) {
    let now = SystemTime::now();
    let entries = WalkBuilder::new(copy).standard_filters(false).build().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
        let _ = File::open(entry.path()).and_then(|file| file.set_modified(now));
    }
}

/// Adds the project's own tools to the job's `PATH`, and exposes their real location in the
/// sandbox.
pub fn expose_dependencies(job: &mut SuiteJob) -> Result<(), SuiteAbort> {
    let (root, project) = (job.context.root, job.context.project);
    let Suite { dir, command, .. } = job.suite;
    if let Some(path) = search_path(job.context.launcher, project, dir, command) {
        job.set("PATH", path);
    }
    for folder in dir.ancestors() {
        // Expose only recognisable package folders, since an attempt can point a link anywhere.
        let names = VIRTUAL_ENVIRONMENTS.iter().chain(&["node_modules"]);
        let stores = names.filter_map(|name| root.join(folder).join(name).canonicalize().ok());
        let is_store =
            |real: &PathBuf| real.ends_with("node_modules") || is_virtual_environment(real);
        job.access.readable.extend(stores.filter(|real| !real.starts_with(root)).filter(is_store));
    }
    if !job.context.is_copy() {
        return Ok(());
    }
    job.access.readable.push(root.into());
    // uv would install the copy into the original's environment.
    job.set("UV_NO_SYNC", "1");
    job.write(&format!("site/{}", python::MODULE_FILE), python::MODULE)?;
    job.prepend("PYTHONPATH", job.scratch("site"), ":");
    job.set(
        python::MOVES_VARIABLE,
        python::moves(job.variable(python::MOVES_VARIABLE), root, project),
    );
    if job.suite.runner == Runner::Command && job.dir.join("pyproject.toml").exists() {
        job.prepend("PYTHONPATH", job.dir.clone(), ":");
        job.prepend("PYTHONPATH", job.dir.join("src"), ":");
    }
    Ok(use_separate_target_dir(job)?)
}

fn use_separate_target_dir(job: &mut SuiteJob) -> Result<()> {
    let holds_suite =
        |folder: &&Path| job.suite.dir.starts_with(folder) || folder.starts_with(&job.suite.dir);
    let Some(workspace) = job.context.inventory.folders_with("Cargo.toml").find(holds_suite) else {
        return Ok(());
    };
    let configured = job.variable("CARGO_TARGET_DIR").map_or("target".into(), PathBuf::from);
    let target = normalised(&job.context.root.join(workspace).join(configured)).join(COPIES_TARGET);
    files::ignored_dir(&target)?;
    // For scripts that look for what they built in the usual place.
    let _ = link(&target, &job.context.project.join(workspace).join("target"));
    job.set("CARGO_TARGET_DIR", &target);
    job.set("CARGO_BUILD_BUILD_DIR", &target);
    job.access.writable.push(target);
    Ok(())
}
