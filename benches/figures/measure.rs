//! A scratch project, and ways to measure what runs in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const TASKS: &str = ".kiro/specs/bench/tasks.md";
pub const INSTANT_AGENT: &str = r#"cat >/dev/null; echo made > "part$SPECORCH_TASK_ID.txt""#;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A committed project with an instant test command, and no review or sandbox.
    pub fn with_tasks(count: usize, agent: &str, fill: impl FnOnce(&Self)) -> Self {
        let scratch = Self::empty();
        scratch.write(TASKS, &task_list(count));
        scratch.write("agent.sh", agent);
        scratch.write("test.sh", "exit 0");
        scratch.write(
            "specorch.toml",
            "agent = { kind = 'command', command = ['sh', 'agent.sh'] }\n\
             suite = [{ runner = 'command', command = ['sh', 'test.sh'] }]\n\
             gate.review = 'off'\nsandbox.mode = 'off'\n",
        );
        fill(&scratch);
        let set_up = "git init -q && git config user.name Bench && git config user.email bench@example.invalid \
                      && git config gc.auto 0 && git add -A && git commit -qm start && sync";
        time(&mut scratch.shell(set_up));
        scratch
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn shell(&self, script: &str) -> Command {
        self.command("sh", &["-c", script])
    }

    pub fn specorch(&self, args: &[&str]) -> Command {
        self.command(
            &std::env::var("SPECORCH_BIN").unwrap_or(env!("CARGO_BIN_EXE_specorch").to_owned()),
            args,
        )
    }

    /// What a command prints with `--json`, whether or not it succeeds.
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_slice(
            &self.specorch(args).arg("--json").stdout(Stdio::piped()).output().unwrap().stdout,
        )
        .unwrap()
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.0.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }
}

pub fn task_list(count: usize) -> String {
    (1..=count)
        .map(|task| format!("- [ ] {task}. Build part {task}\n  - Put it in its own file\n"))
        .collect()
}

/// The milliseconds that a command takes to succeed.
pub fn time(command: &mut Command) -> f64 {
    let started = Instant::now();
    assert!(command.status().unwrap().success(), "{command:?} failed");
    milliseconds(started.elapsed())
}

/// As [`time`], with the peak resident memory in MiB.
pub fn time_and_memory(command: &mut Command) -> (f64, f64) {
    let started = Instant::now();
    let mut child = command.spawn().unwrap();
    let pid = child.id();
    let watcher = std::thread::spawn(move || {
        let peak =
            || memory(pid, "VmHWM").inspect(|_| std::thread::sleep(Duration::from_millis(20)));
        std::iter::from_fn(peak).last().unwrap()
    });
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    (milliseconds(started.elapsed()), watcher.join().unwrap())
}

/// A process's `VmRSS` or `VmHWM`, in MiB.
pub fn memory(pid: u32, field: &str) -> Option<f64> {
    Some(status_field(Path::new(&format!("/proc/{pid}/status")), field)? / 1024.0)
}

pub fn status_field(file: &Path, field: &str) -> Option<f64> {
    let status = fs::read_to_string(file).ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse().ok())
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

pub fn percentile(percent: usize, values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) * percent / 100]
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(50, values)
}
