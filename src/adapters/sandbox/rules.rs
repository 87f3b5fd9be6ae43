//! Decides which paths a sandboxed command can see and write.

use std::fs;
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::view::FilesystemView;
use super::{SandboxAccess, credentials, toolchains};
use crate::adapters::layout::{CONFIG_FILE, STATE_DIR};

/// Folders that hold users' files and programs' sockets.
const PRIVATE_DIRS: [&str; 7] =
    ["/tmp", "/var/tmp", "/run", "/var/run", "/home", "/root", "/Users"];
/// What a command with network needs from under `/run`: name lookup and local databases.
const NETWORK_PATHS: [&str; 5] =
    ["/etc/resolv.conf", "/var/run/mDNSResponder", "/run/postgresql", "/run/mysqld", "/run/redis"];
/// The folders of a project that no sandboxed command may write.
pub const PROTECTED_DIRS: [&str; 2] = [".git", ".kiro"];

/// The rules shared by all commands of one project.
#[derive(Debug, Default)]
pub struct SandboxRules {
    pub root: PathBuf,
    pub config_file: PathBuf,
    /// As configured: absolute, relative to the root, or starting with `~`.
    pub writable: Vec<PathBuf>,
}

impl SandboxRules {
    /// The view of the host's file system, including its toolchains and `program`.
    pub fn host_view(
        &self,
        access: &SandboxAccess,
        environment: &Environment,
        program: Option<&Path>,
    ) -> FilesystemView {
        let mut view = FilesystemView::default();
        let named = ["HOME", "XDG_RUNTIME_DIR", "TMPDIR"].map(|name| environment.path(name));
        let named = named.into_iter().flatten().filter(|dir| !self.is_inside(dir, access));
        for dir in PRIVATE_DIRS.map(PathBuf::from).into_iter().chain(named) {
            view.make_private(&dir);
        }
        let is_inside = |path: &Path| self.is_inside(path, access);
        toolchains::allow(&mut view, environment, program, &is_inside);
        if access.network {
            NETWORK_PATHS.iter().for_each(|path| view.allow_reading(Path::new(path)));
        }
        self.complete(view, access, environment)
    }

    /// The mounts of a container, whose image provides the system and the toolchains.
    pub fn container_view(
        &self,
        access: &SandboxAccess,
        environment: &Environment,
    ) -> FilesystemView {
        let mut view = FilesystemView::empty();
        for dir in toolchains::dependency_stores(environment) {
            view.allow_reading(&dir);
        }
        self.complete(view, access, environment)
    }

    fn complete(
        &self,
        mut view: FilesystemView,
        access: &SandboxAccess,
        env: &Environment,
    ) -> FilesystemView {
        let project = &access.project;
        view.allow_reading(&self.root);
        self.allow_repository(&mut view, env);
        for dir in [project, &self.root] {
            toolchains::allow_linked_dependencies(&mut view, dir);
        }
        for path in &access.readable {
            if self.has_safe_links(path, access, toolchains::is_dependency_dir) {
                view.allow_reading(path);
            }
        }
        view.allow_writing(project);
        let configured = self.writable.iter().map(|path| self.expand(path, env));
        let caches = toolchains::build_caches(env);
        for path in configured.chain(access.writable.iter().cloned()).chain(caches) {
            if self.has_safe_links(&path, access, toolchains::is_build_dir) {
                let _ = fs::create_dir_all(&path);
                view.allow_writing(&path);
            }
        }

        let mut view = view.without_redundancy();
        for path in self.protected(access) {
            view.protect(&path);
        }
        credentials::hide_files(&mut view, env, &self.root);
        for dir in self.socket_dirs(env) {
            view.mask(&dir);
        }
        view.without_redundancy()
    }

    /// The paths that no sandboxed command may write.
    pub fn protected(&self, access: &SandboxAccess) -> impl Iterator<Item = PathBuf> {
        let names = PROTECTED_DIRS.into_iter().chain([CONFIG_FILE]);
        let in_both = names.flat_map(|name| [access.project.join(name), self.root.join(name)]);
        in_both.chain([self.config_file.clone()])
    }

    fn socket_dirs(&self, environment: &Environment) -> impl Iterator<Item = PathBuf> {
        let in_tmp = format!("/tmp/specorch-{}", rustix::process::getuid().as_raw());
        let in_runtime_dir = environment.path("XDG_RUNTIME_DIR").map(|dir| dir.join("specorch"));
        [self.root.join(STATE_DIR), in_tmp.into()].into_iter().chain(in_runtime_dir)
    }

    /// Exposes the enclosing repository: a package reads its siblings, and a worktree its main
    /// `.git`.
    fn allow_repository(&self, view: &mut FilesystemView, environment: &Environment) {
        let home = environment.path("HOME");
        let is_repository = |dir: &&Path| {
            let git = dir.join(".git");
            git.is_file() || git.join("HEAD").exists()
        };
        let holds_home = |dir: &&Path| home.as_ref().is_some_and(|home| home.starts_with(dir));
        let mut candidates = self.root.ancestors().take_while(|dir| !holds_home(dir));
        let Some(repository) = candidates.find(is_repository) else { return };
        view.allow_reading(repository);
        if let Ok(pointer) = fs::read_to_string(repository.join(".git"))
            && let Some(git_dir) = pointer.trim_end().strip_prefix("gitdir: ")
            && let Some(main) =
                repository.join(git_dir).ancestors().find(|dir| dir.ends_with(".git"))
        {
            view.allow_reading(main);
        }
    }

    fn expand(&self, path: &Path, environment: &Environment) -> PathBuf {
        match (path.strip_prefix("~"), environment.path("HOME")) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.root.join(path),
        }
    }

    /// Whether an earlier sandboxed command could have written the path.
    fn is_inside(&self, path: &Path, access: &SandboxAccess) -> bool {
        path.starts_with(&self.root) || path.starts_with(&access.project)
    }

    /// Whether the path's symlinks are safe to follow. A sandboxed command could turn `target` into
    /// a link to the home folder or `.git/hooks` for its next run. So a link in the project must
    /// lead to an unprotected part of the project, or to a folder that `is_fit` accepts.
    fn has_safe_links(
        &self,
        path: &Path,
        access: &SandboxAccess,
        is_allowed_target: fn(&Path) -> bool,
    ) -> bool {
        let is_below = |path: &&Path| {
            self.is_inside(path, access) && *path != self.root && *path != access.project
        };
        let mut links = path.ancestors().take_while(is_below).filter(|step| step.is_symlink());
        links.all(|link| {
            let Ok(real) = link.canonicalize() else { return false };
            if self.is_inside(&real, access) {
                !self.protected(access).any(|protected| real.starts_with(protected))
            } else if link == path {
                is_allowed_target(&real)
            } else {
                toolchains::is_dependency_dir(&real)
            }
        })
    }
}
