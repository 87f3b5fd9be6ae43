//! Tests of the rules, the probe and the container engines, against fakes. The tests in
//! `tests/real` use the real bubblewrap.

use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use tempfile::TempDir;

use super::view::{FilesystemView, PathAccess};
use super::*;
use crate::adapters::process::ignore_lines;
use crate::domain::error::ErrorCode;
use crate::domain::settings::SandboxBackend;
use crate::domain::settings::SandboxMode;

/// Logs each call as a line. `run` imitates a container that prints a line and exits, or hangs.
const FAKE_ENGINE: &str = r#"#!/bin/sh
case "$*" in
    *--entrypoint=sh*) echo memory.max:max; echo pids/pids.max:8192; exit ;;
esac
echo "$*" >>"$HOME/calls"
case "$*" in
    image*missing) echo "No such image" >&2; exit 1 ;;
    ps*) echo specorch-2147483646-0-dead; echo specorch-1-0-alive; echo database ;;
    run*hang) echo started; exec /bin/sleep 600 ;;
    run*) read -r line; echo "read $line"; exit 3 ;;
esac"#;

/// A home folder with a project in it, and a `PATH` of nothing but `~/bin`.
struct FakeHost {
    home: PathBuf,
    root: PathBuf,
    _dir: TempDir,
}

impl FakeHost {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().canonicalize().unwrap();
        let host = Self { root: home.join("work/app"), home, _dir: dir };
        host.write("work/app/.kiro/state/token", "");
        host
    }

    fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn install(&self, path: &str, script: &str) -> PathBuf {
        let path = self.write(path, script);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    fn launcher(&self) -> Launcher {
        Launcher::default().with_environment([
            ("HOME", self.home.clone()),
            ("PATH", self.home.join("bin")),
            ("API_TOKEN", "inherited".into()),
        ])
    }

    fn sandbox(&self, settings: SandboxSettings) -> Sandbox {
        Sandbox::new(&settings, &CheckoutDir::new(&self.root), Path::new("conf/ours.toml"))
    }

    fn access(&self) -> SandboxAccess {
        SandboxAccess { project: self.root.clone(), ..SandboxAccess::default() }
    }

    fn view(&self, writable: &[&str], search_dirs: &[&str]) -> FilesystemView {
        let writable = writable.iter().map(PathBuf::from).collect();
        let sandbox = self.sandbox(SandboxSettings { writable, ..SandboxSettings::default() });
        let mut variables = self.launcher().environment();
        let path = std::env::join_paths(search_dirs.iter().map(|dir| self.home.join(dir)));
        variables.insert("PATH".into(), path.unwrap());
        sandbox.0.rules.host_view(&self.access(), &Environment(variables), None)
    }

    /// The engine's calls, with host paths and the container's name normalised.
    fn calls(&self) -> Vec<String> {
        let own_name = format!("specorch-{}-", std::process::id());
        let plain = |word: &str| match word {
            name if name.starts_with(&own_name) => "NAME".to_owned(),
            word => word.replace(self.home.to_str().unwrap(), "~"),
        };
        let calls = fs::read_to_string(self.home.join("calls")).unwrap();
        calls.lines().map(|call| call.split(' ').map(plain).collect::<Vec<_>>().join(" ")).collect()
    }

    fn command(&self, argv: &[&str]) -> ProcessSpec {
        ProcessSpec::new(argv, &self.root, Duration::from_secs(60))
    }
}

fn with_image(image: &str) -> SandboxSettings {
    SandboxSettings { image: Some(image.into()), memory: Some(1 << 30), ..Default::default() }
}

#[test]
fn the_project_is_writable_except_for_protected_paths() {
    let host = FakeHost::new();
    let protected = [".git/HEAD", ".kiro/specs/a", "specorch.toml", "conf/ours.toml"];
    let protected = protected.map(|path| host.write(&format!("work/app/{path}"), ""));
    let view = host.view(&["~/data", ".git"], &[]);
    for path in protected {
        assert_eq!(view.access(&path), Some(&PathAccess::Protected), "{path:?}");
    }
    assert!(view.hides(&host.root.join(".kiro/state/token")));
    assert_eq!(view.access(&host.root.join("src/new.rs")), Some(&PathAccess::Write));
    assert_eq!(view.access(&host.home.join("data/new")), Some(&PathAccess::Write));
    assert!(view.entries().any(|(path, _)| path == host.root.join("conf")), "cannot be renamed");
}

#[test]
fn toolchains_in_the_home_folder_are_visible_and_their_credentials_are_not() {
    let host = FakeHost::new();
    let shown = [
        host.install(".cargo/bin/cargo", ""),
        host.write(".cargo/registry/index", ""),
        host.write(".rustup/settings.toml", ""),
        host.write(".cloud/lib/runtime", ""),
        host.install("opt/tool/bin/tool", ""),
        host.write("opt/tool/share/data", ""),
        host.write("work/.git/HEAD", ""),
    ];
    let hidden = [".cargo/credentials.toml", ".cloud/login.json", ".local/share/a", "notes.txt"];
    let hidden = hidden.map(|path| host.write(path, ""));
    host.install(".cloud/bin/cloud", "");
    host.install(".local/bin/other", "");
    symlink(&shown[4], host.home.join(".local/bin/tool")).unwrap();
    let view = host.view(&[], &[".cargo/bin", ".cloud/bin", ".local/bin", "."]);
    for path in shown {
        assert_eq!(view.access(&path), Some(&PathAccess::Read), "{path:?}");
    }
    for path in hidden {
        assert!(view.hides(&path), "{path:?}");
    }
}

#[test]
fn credentials_stay_hidden_when_the_home_folder_is_writable() {
    let host = FakeHost::new();
    let key = host.write(".ssh/id_ed25519", "");
    let settings = host.write(".cargo/config.toml", "[registry]\ntoken = \"abc\"\n");
    let view = host.view(&["~"], &[]);
    assert!(view.hides(&key));
    assert_eq!(view.access(&settings), Some(&PathAccess::Replaced("[registry]\n".into())));
}

#[test]
fn symlinks_in_the_project_expose_nothing() {
    let host = FakeHost::new();
    let diary = host.write("documents/diary", "");
    host.write("work/app/.venv/pyvenv.cfg", "");
    fs::create_dir(host.root.join(".venv/bin")).unwrap();
    symlink(&diary, host.root.join(".venv/bin/python")).unwrap();
    for name in ["target", "node_modules", "tools"] {
        symlink(host.home.join("documents"), host.root.join(name)).unwrap();
    }
    let hook = host.write("work/app/.git/hooks/pre-commit", "");
    symlink(".git/hooks", host.root.join("build")).unwrap();
    let view = host.view(&["target", "build"], &["work/app/tools"]);
    assert!(view.hides(&diary));
    assert_eq!(view.access(&hook), Some(&PathAccess::Protected));
}

#[test]
fn linked_dependencies_and_their_interpreter_are_shown() {
    let host = FakeHost::new();
    let package = host.write("store/node_modules/a/index.js", "");
    symlink(host.home.join("store/node_modules"), host.root.join("node_modules")).unwrap();
    let library = host.write("python-3.13.1/lib/os.py", "");
    host.install("python-3.13.1/bin/python", "");
    symlink("python-3.13.1", host.home.join("python-3.13")).unwrap();
    host.write("work/app/.venv/pyvenv.cfg", "");
    host.write("work/app/.venv/bin/activate", "");
    symlink(host.home.join("python-3.13/bin/python"), host.root.join(".venv/bin/python")).unwrap();
    let view = host.view(&[], &[]);
    assert!(!view.hides(&package) && !view.hides(&library));
    let link = PathAccess::Link("python-3.13.1".into());
    assert_eq!(view.access(&host.home.join("python-3.13")), Some(&link));
    assert_eq!(view.access(&host.root.join(".venv/bin")), Some(&PathAccess::Write));
}

#[tokio::test]
async fn without_a_backend_auto_warns_and_runs_while_require_refuses() {
    let host = FakeHost::new();
    host.install("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1");
    let (launcher, cancel) = (host.launcher(), CancellationToken::new());
    let run = async |sandbox: &Sandbox| {
        let spec = host.command(&["/bin/sh", "-c", "exit 7"]);
        sandbox.run(&launcher, spec, &host.access(), &cancel, &mut ignore_lines).await
    };

    let auto = host.sandbox(SandboxSettings::default());
    let report = auto.probe(&launcher).await.unwrap();
    assert!(matches!(&report.warnings[..], [only] if only.contains("bwrap: No permissions")));
    assert_eq!((report.backend, run(&auto).await.unwrap().ending), (None, Ending::Exited(7)));
    assert_eq!(auto.explain("a: Read-only file system", &host.access()), None);

    let require =
        host.sandbox(SandboxSettings { mode: SandboxMode::Require, ..Default::default() });
    assert_eq!(require.probe(&launcher).await.unwrap_err().code, ErrorCode::Sandbox);
    assert!(run(&require).await.is_err());
    assert_eq!(Sandbox::off().probe(&launcher).await.unwrap(), SandboxReport::default());
}

#[tokio::test]
async fn a_container_gets_the_same_rules() {
    let host = FakeHost::new();
    host.install("bin/docker", FAKE_ENGINE);
    let (sandbox, launcher) = (host.sandbox(with_image("node:24")), host.launcher());
    let spec = host.command(&["npm", "test"]).env("CI", "1").stdin("input\n");
    let (access, cancel) = (host.access(), CancellationToken::new());
    let finished = sandbox.run(&launcher, spec, &access, &cancel, &mut ignore_lines).await.unwrap();
    assert_eq!((finished.ending, finished.stdout.as_str()), (Ending::Exited(3), "read input\n"));

    let calls = host.calls();
    let [_, _, sweep, run] = &calls[..] else { panic!("{calls:#?}") };
    assert_eq!(sweep, "rm --force specorch-2147483646-0-dead");
    for part in [
        "run --rm --init --interactive --pull=never --name NAME --label specorch.project=~/work/app",
        "--cap-drop=ALL --security-opt=no-new-privileges --read-only --network=none --user=",
        "--memory=1073741824 --memory-swap=1073741824 --pids-limit=8192",
        r#"--mount type=bind,"source=~/work/app","target=~/work/app" --mount"#,
        r#""source=~/work/app/.git","target=~/work/app/.git",readonly"#,
        r#""source=~/work/app/.kiro","target=~/work/app/.kiro",readonly"#,
        r#"/1","target=~/work/app/.kiro/state",readonly"#,
        r#""target=~/work/app/specorch.toml",readonly"#,
    ] {
        assert!(run.contains(part), "{part} is not in {run}");
    }
    assert_eq!(run.matches("--mount").count(), 5, "{run}");
    assert!(
        run.ends_with("readonly --env HOME=/tmp --env SPECORCH_RUN --env CI -- node:24 npm test")
    );
    assert!(!host.root.join(".git").exists());
}

#[tokio::test]
async fn a_container_that_is_stopped_early_is_removed() {
    let host = FakeHost::new();
    host.install("bin/podman", FAKE_ENGINE);
    let (sandbox, launcher) = (host.sandbox(with_image("node:24")), host.launcher());
    assert_eq!(sandbox.probe(&launcher).await.unwrap().backend, Some("podman"));
    let access = SandboxAccess { network: true, ..host.access() };
    let (spec, cancel) = (host.command(&["hang"]), CancellationToken::new());
    let give_up = &mut |_, _: &str| ControlFlow::Break(());
    let finished = sandbox.run(&launcher, spec, &access, &cancel, give_up).await.unwrap();
    assert_eq!(finished.ending, Ending::StoppedByReader);
    let calls = host.calls();
    assert!(calls[3].contains("--network=host"));
    assert_eq!(calls.last().unwrap(), "rm --force NAME");
}

#[tokio::test]
async fn a_limit_that_an_engine_has_dropped_is_reported() {
    let host = FakeHost::new();
    host.install("bin/docker", FAKE_ENGINE);
    let report = host.sandbox(with_image("node:24")).probe(&host.launcher()).await.unwrap();
    assert_eq!(report.unenforced, ["sandbox.memory"]);
    assert!(report.warnings[0].starts_with("Not enforced"));
}

#[test]
fn apparmor_is_named_only_where_it_restricts_namespaces() {
    let host = FakeHost::new();
    let bwrap = host.install("bin/bwrap", "");
    let refusal = |value| probe::apparmor_refusal(&host.write("setting", value), &bwrap);
    assert!(
        refusal("1\n").unwrap().contains(&format!("profile bwrap {bwrap:?} flags=(unconfined)"))
    );
    assert_eq!(refusal("0\n"), None);
}

/// Keeps its profile and parameters, and runs the command unconfined.
const FAKE_SEATBELT: &str = r#"#!/bin/sh
echo "$2" >"${0%/*}/profile"; shift 2
while [ "$1" = -D ]; do echo "$2"; shift 2; done >"${0%/*}/parameters"
shift; exec "$@""#;

impl FakeHost {
    fn seatbelt(&self) -> Sandbox {
        self.install("bin/sandbox-exec", FAKE_SEATBELT);
        let (backend, cpus) = (SandboxBackend::Seatbelt, Some(1.0));
        self.sandbox(SandboxSettings { backend, cpus, ..SandboxSettings::default() })
    }

    /// Whether the last profile allows `operation` on `path`, if its last rule that fits decides.
    fn profile_allows(&self, operation: &str, path: &Path) -> bool {
        let read = |name| fs::read_to_string(self.home.join("bin").join(name)).unwrap();
        let (profile, parameters) = (read("profile"), read("parameters"));
        let fits = |rule: &&str| match rule.split_once("(param \"") {
            Some((_, name)) => {
                let name = format!("{}=", name.trim_end_matches(['"', ')']));
                let value = parameters.lines().find_map(|it| it.strip_prefix(&name)).unwrap();
                path == Path::new(value) || rule.contains("(subpath") && path.starts_with(value)
            }
            None => rule.matches('(').count() == 1,
        };
        let mut rules = profile.lines().filter(|rule| rule.contains(operation)).filter(fits);
        rules.next_back().is_none_or(|rule| rule.starts_with("(allow"))
    }
}

#[tokio::test]
async fn seatbelt_gets_the_same_rules_and_a_home_of_its_own() {
    let host = FakeHost::new();
    let key = host.write(".ssh/id_ed25519", "");
    host.write(".rustup/settings.toml", "stable\n");
    let settings = host.write(".cargo/config.toml", "[registry]\ntoken = \"abc\"\n");
    let script =
        "/bin/cat ~/.rustup/settings.toml ~/.cargo/config.toml; : >~/litter >$TMPDIR/litter
                  test ! -e ~/.ssh && test -z \"$API_TOKEN\"";
    let (sandbox, launcher, cancel) = (host.seatbelt(), host.launcher(), CancellationToken::new());
    assert!(sandbox.probe(&launcher).await.unwrap().warnings[0].ends_with("sandbox.cpus."));
    let spec = host.command(&["/bin/sh", "-c", script]);
    let ran =
        sandbox.run(&launcher, spec, &host.access(), &cancel, &mut ignore_lines).await.unwrap();
    assert_eq!((ran.ending, ran.stdout.as_str()), (Ending::Exited(0), "stable\n[registry]\n"));
    assert!(!host.home.join("litter").exists());

    let access = |path: &Path| {
        ["file-read*", "file-write*", "network-outbound"].map(|it| host.profile_allows(it, path))
    };
    assert_eq!(access(&host.root.join("src/new.rs")), [true, true, true]);
    assert_eq!(access(&host.root.join(".git/hooks/pre-commit"))[..2], [true, false]);
    assert_eq!(access(&host.home.join("work")), [true, false, false]);
    assert_eq!(access(Path::new("/usr/lib")), [true, false, false]);
    for hidden in [key, settings, host.root.join(".kiro/state/control.sock")] {
        assert_eq!(access(&hidden), [false; 3], "{hidden:?}");
    }
}

#[tokio::test]
async fn a_denial_by_seatbelt_names_the_setting_that_lifts_it() {
    let host = FakeHost::new();
    let sandbox = host.seatbelt();
    sandbox.probe(&host.launcher()).await.unwrap();
    let denied = |path: &str| {
        let line =
            format!("Error: EPERM: operation not permitted, open '{}/{path}'", host.home.display());
        sandbox.explain(&line, &host.access())
    };
    assert!(denied("data/out").unwrap().contains("sandbox.writable"));
    assert_eq!(
        [".ssh/id", "work/app/.kiro/state/token", "work/app/a"].map(denied),
        [None, None, None]
    );
    let offline = sandbox.explain("Error: getaddrinfo ENOTFOUND api.github.com", &host.access());
    assert!(offline.unwrap().contains("network = true"));
}

#[tokio::test]
async fn an_image_that_is_missing_is_named() {
    let host = FakeHost::new();
    host.install("bin/docker", FAKE_ENGINE);
    let (mode, backend) = (SandboxMode::Require, SandboxBackend::Docker);
    let sandbox = host.sandbox(SandboxSettings { mode, backend, ..with_image("missing") });
    let error = sandbox.probe(&host.launcher()).await.unwrap_err();
    assert!(
        error.message.ends_with("missing, which must be pulled first: No such image"),
        "{error}"
    );
}

#[test]
fn gradle_gets_its_downloads_and_can_lock_them_but_not_its_settings() {
    let host = FakeHost::new();
    let installed = ".gradle/wrapper/dists/gradle-9-bin/hash";
    let files = [
        (format!("{installed}/gradle-9/lib/gradle.jar"), PathAccess::Read),
        (format!("{installed}/gradle-9-bin.zip.lck"), PathAccess::Private),
        (".gradle/caches/modules-2/modules-2.lock".into(), PathAccess::Write),
        (".gradle/gradle.properties".into(), PathAccess::Private),
        (".gradle/init.d/login.gradle".into(), PathAccess::Private),
    ];
    let files = files.map(|(path, access)| (host.write(&path, ""), access));
    let view = host.view(&[], &[]);
    for (path, access) in files {
        assert_eq!(view.access(&path), Some(&access), "{}", path.display());
    }
}

#[test]
fn gems_are_readable_and_the_login_beside_them_is_not() {
    let host = FakeHost::new();
    let (gem, login) = (host.write(".gem/ruby/3/a.rb", ""), host.write(".gem/credentials", ""));
    for view in [host.view(&[], &[]), host.view(&["~/.gem"], &[])] {
        assert_eq!((view.hides(&gem), view.hides(&login)), (false, true));
    }
}
