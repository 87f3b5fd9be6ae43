//! Finds the compilers, interpreters and caches in folders that the sandbox hides.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::view::FilesystemView;

/// Under the home folder.
const HOME_TOOLCHAINS: &[&str] = &[
    ".asdf",
    ".bun",
    ".cache/Cypress",
    ".cache/ms-playwright",
    ".cache/node/corepack",
    ".cache/puppeteer",
    ".cache/pypoetry/virtualenvs",
    ".config/mise",
    ".deno/bin",
    ".fnm",
    ".gem/ruby",
    ".goenv",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/gem/ruby",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/pnpm",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/virtualenvs",
    ".m2/repository",
    ".m2/toolchains.xml",
    ".nvm",
    ".pyenv",
    ".rbenv",
    ".rubies",
    ".rustup",
    ".rvm",
    ".sdkman",
    ".tool-versions",
    ".virtualenvs",
    ".volta",
    "sdk",
];

/// Variables that list what a toolchain reads.
const TOOLCHAIN_VARIABLES: &[&str] = &[
    "ANDROID_HOME",
    "ASDF_DATA_DIR",
    "BUNDLE_PATH",
    "CONDA_PREFIX",
    "CURL_CA_BUNDLE",
    "DOTNET_ROOT",
    "GEM_HOME",
    "GEM_PATH",
    "GOROOT",
    "HOMEBREW_PREFIX",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "MISE_DATA_DIR",
    "NODE_EXTRA_CA_CERTS",
    "NODE_PATH",
    "NVM_DIR",
    "PLAYWRIGHT_BROWSERS_PATH",
    "PNPM_HOME",
    "PYENV_ROOT",
    "PYTHONPATH",
    "REQUESTS_CA_BUNDLE",
    "RUSTUP_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "UV_PYTHON_INSTALL_DIR",
    "VIRTUAL_ENV",
    "VOLTA_HOME",
];

/// Files that mark the folder above a `bin` as a toolchain and nothing else.
const PREFIX_MARKER_FILES: [&str; 4] = ["pyvenv.cfg", "conda-meta", "go.env", "release"];
/// The subfolders of an installation prefix to expose. The prefix itself may hold credentials.
const PREFIX_PARTS: [&str; 8] =
    ["bin", "boot", "conf/logging", "lib", "lib64", "libexec", "include", "share"];
/// Where a project keeps its dependencies, perhaps as a link to elsewhere.
const DEPENDENCY_DIRS: [&str; 3] = ["node_modules", ".venv", "venv"];

/// Makes the toolchains readable. `is_in_project` identifies paths whose links cannot be trusted.
pub fn allow(
    view: &mut FilesystemView,
    environment: &Environment,
    program: Option<&Path>,
    is_in_project: &dyn Fn(&Path) -> bool,
) {
    let home = environment.path("HOME");
    let in_home = home.iter().flat_map(|home| HOME_TOOLCHAINS.iter().map(|dir| home.join(dir)));
    let named = TOOLCHAIN_VARIABLES.iter().flat_map(|name| environment.paths(name));
    let stores = dependency_stores(environment).chain(gradle_installations(environment));
    for path in in_home.chain(named).chain(stores).filter(|path| !is_in_project(path)) {
        view.allow_reading(&path);
    }
    if let Some(venv) = environment.path("VIRTUAL_ENV") {
        allow_program(view, &venv.join("bin/python"));
    }
    for dir in environment.paths("PATH").filter(|dir| !is_in_project(dir)) {
        allow_search_dir(view, &dir);
    }
    if let Some(program) = program {
        allow_program(view, program);
    }
}

/// Exposes a folder on the `PATH`, and the targets of the links in it.
fn allow_search_dir(view: &mut FilesystemView, dir: &Path) {
    let Ok(real) = dir.canonicalize() else { return };
    view.allow_reading(dir);
    allow_prefix(view, &real);
    // The system's own folders hold hundreds of links, none of them into a home folder.
    if ["/usr/bin", "/usr/sbin", "/bin", "/sbin"].iter().any(|system| real == Path::new(system)) {
        return;
    }
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
        // A link within the same folder exposes nothing new.
        if fs::read_link(link.path()).is_ok_and(|target| target.components().count() > 1) {
            allow_program(view, &link.path());
        }
    }
}

/// Exposes a program and its installation. Only executables count, so a link cannot expose a
/// secret.
fn allow_program(view: &mut FilesystemView, program: &Path) {
    let is_executable =
        |file: fs::Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
    let Ok(real) = program.canonicalize() else { return };
    if !real.metadata().is_ok_and(is_executable) {
        return;
    }
    view.allow_reading(program);
    if let Some(dir) = real.parent().filter(|dir| view.hides(dir)) {
        allow_prefix(view, dir);
    }
    // A virtual environment's interpreter is a link, and finds its packages beside that link.
    if let Some(venv) = program.ancestors().nth(2).filter(|dir| dir.join("pyvenv.cfg").is_file()) {
        view.allow_reading(venv);
    }
}

/// Exposes the installation that a resolved `bin` folder belongs to.
fn allow_prefix(view: &mut FilesystemView, dir: &Path) {
    if let Some(packages) = dir.ancestors().filter(|dir| dir.ends_with("node_modules")).last() {
        view.allow_reading(packages);
    }
    let Some(prefix) = dir.parent().filter(|_| dir.ends_with("bin")) else { return };
    if view.is_private(prefix) || prefix.ends_with(".local") {
        view.allow_reading(dir);
    } else if PREFIX_MARKER_FILES.iter().any(|mark| prefix.join(mark).exists()) {
        view.allow_reading(prefix);
    } else if view.hides(prefix) {
        PREFIX_PARTS.iter().for_each(|part| view.allow_reading(&prefix.join(part)));
    }
}

/// Makes the dependencies that `project` links to readable, and its interpreter.
pub fn allow_linked_dependencies(view: &mut FilesystemView, project: &Path) {
    for dir in DEPENDENCY_DIRS.map(|name| project.join(name)) {
        if dir.canonicalize().is_ok_and(|real| is_dependency_dir(&real)) {
            view.allow_reading(&dir);
            // A container has its own system folders, which host mounts must not cover.
            if !view.is_private(Path::new("/")) {
                allow_program(view, &dir.join("bin/python"));
            }
        }
    }
}

/// Whether a real folder holds installed packages.
pub fn is_dependency_dir(dir: &Path) -> bool {
    dir.ends_with("node_modules") || dir.join("pyvenv.cfg").is_file()
}

/// Whether a real folder is one that Cargo has built in.
pub fn is_build_dir(dir: &Path) -> bool {
    dir.join(".rustc_info.json").is_file()
}

pub fn cargo_home(environment: &Environment) -> Option<PathBuf> {
    environment.path("CARGO_HOME").or_else(|| Some(environment.path("HOME")?.join(".cargo")))
}

pub fn go_modules(environment: &Environment) -> Option<PathBuf> {
    let go_path = environment.paths("GOPATH").next();
    let go_path = go_path.or_else(|| Some(environment.path("HOME")?.join("go")));
    environment.path("GOMODCACHE").or_else(|| Some(go_path?.join("pkg/mod")))
}

pub fn gradle_home(environment: &Environment) -> Option<PathBuf> {
    environment.path("GRADLE_USER_HOME").or_else(|| Some(environment.path("HOME")?.join(".gradle")))
}

/// The versions of Gradle and of Java that Gradle has installed. They are listed entry by entry,
/// so that the folders around them stay private and Gradle can put its lock files there.
fn gradle_installations(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let entries =
        |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
    let folders = gradle_home(environment).into_iter().flat_map(move |home| {
        entries(home.join("wrapper/dists")).flat_map(entries).chain([home.join("jdks")])
    });
    let is_lock = |path: &PathBuf| path.extension().is_some_and(|it| it == "lck" || it == "lock");
    folders.flat_map(entries).filter(move |path| !is_lock(path))
}

/// The folders outside a project that hold fetched dependencies.
pub fn dependency_stores(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let crates = cargo_home(environment).map(|home| [home.join("registry"), home.join("git")]);
    crates.into_iter().flatten().chain(go_modules(environment))
}

/// The build caches outside a project: those that a variable names, and existing ones at their
/// default location.
pub fn build_caches(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let named = ["CARGO_TARGET_DIR", "GOCACHE", "CCACHE_DIR", "SCCACHE_DIR"];
    let usual = ["go-build", "ccache", "sccache"].map(|name| usual_cache(environment, name));
    // Gradle cannot use its downloads without locking them.
    let gradle = gradle_home(environment).map(|home| home.join("caches"));
    let usual = usual.into_iter().chain([gradle]).flatten().filter(|dir| dir.is_dir());
    named.into_iter().filter_map(|name| environment.path(name)).chain(usual)
}

/// Creates Go's cache. Go would otherwise put it in the private home and recompile on every run.
pub fn create_cache_for(program: &Path, environment: &Environment) {
    if program.ends_with("go")
        && environment.path("GOCACHE").is_none()
        && let Some(cache) = usual_cache(environment, "go-build")
    {
        let _ = fs::create_dir_all(cache);
    }
}

fn usual_cache(environment: &Environment, name: &str) -> Option<PathBuf> {
    let in_home = || Some(environment.path("HOME")?.join(".cache"));
    Some(environment.path("XDG_CACHE_HOME").or_else(in_home)?.join(name))
}
