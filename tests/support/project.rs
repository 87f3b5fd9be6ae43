//! A scratch project with a spec, a shell script for an agent and another for a test runner.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{Ran, Running, wait_until, write_script};

pub const TASKS: &str = ".kiro/specs/demo/tasks.md";
pub const REQUIREMENTS: &str = ".kiro/specs/demo/requirements.md";
pub const DESIGN: &str = ".kiro/specs/demo/design.md";
pub const STATE: &str = ".kiro/state/orchestrator-state.json";

/// An agent that does any task: it writes a file, and a test of that file.
pub const HONEST: &str = r#"do_task"#;
/// The answer of a review that finds nothing.
pub const PASS: &str = r#"echo '{"verdict": "pass", "findings": []}'"#;

/// Runs before each agent script. `$OUT` is a folder outside the project.
const AGENT_PRELUDE: &str = r#"
TASK=$SPECORCH_TASK_ID ATTEMPT=$SPECORCH_ATTEMPT
echo "$SPECORCH_ROLE $TASK $ATTEMPT" >> "$OUT/calls"
cat > "$OUT/prompt-$SPECORCH_ROLE-$TASK-$ATTEMPT"
write_test() { mkdir -p tests; echo "grep -q right src/part$TASK.txt || { echo 'expected right'; exit 1; }" > "tests/part${TASK}_test.sh"; }
write_code() { mkdir -p src; echo "$1" > "src/part$TASK.txt"; }
do_task() { write_test; write_code right; }
botch_task() { write_test; write_code wrong; }
hold() { [ -e "$OUT/go" ] || { : > "$OUT/holding"; until [ -e "$OUT/go" ]; do sleep 0.02; done; }; }
"#;

/// Each `tests/*_test.sh` is one test, which passes if it exits with 0 and is skipped with 77.
const RUNNER: &str = r#"
status=0
{
  echo '<testsuite name="shell">'
  for file in tests/*_test.sh; do
    [ -e "$file" ] || continue
    name=${file#tests/}
    output=$(sh "$file" 2>&1)
    case $? in
      0) result= ;;
      77) result='<skipped/>' ;;
      *) result="<failure message=\"$output\">at $file:1</failure>"; status=1 ;;
    esac
    echo "<testcase name=\"${name%.sh}\" file=\"$file\">$result</testcase>"
  done
  echo '</testsuite>'
} > "$SPECORCH_JUNIT"
exit $status
"#;

pub struct Project {
    scratch: TempDir,
    root: PathBuf,
    config: toml::Table,
    environment: Vec<(OsString, OsString)>,
}

impl Project {
    /// An empty folder, with no git repository.
    pub fn empty() -> Self {
        let scratch = TempDir::new().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        for folder in ["project", "home", "out"] {
            fs::create_dir(base.join(folder)).unwrap();
        }
        let identity =
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n";
        fs::write(base.join("home/.gitconfig"), identity).unwrap();
        let mut project = Self {
            root: base.join("project"),
            scratch,
            config: toml::Table::new(),
            environment: Vec::new(),
        };
        project.set_variable("PATH", std::env::var_os("PATH").unwrap());
        // No test asks the machine itself to stay awake.
        for program in ["systemd-inhibit", "caffeinate"] {
            write_script(&base.join("stand-ins").join(program), "");
        }
        project.prepend_path([base.join("stand-ins")]);
        project.set_variable("HOME", base.join("home"));
        project.set_variable("OUT", base.join("out"));
        project.set_variable("GIT_CONFIG_NOSYSTEM", "1");
        if let Some(coverage) = std::env::var_os("LLVM_PROFILE_FILE") {
            project.set_variable("LLVM_PROFILE_FILE", coverage);
        }
        project
    }

    /// A committed project with these tasks, the [`HONEST`] agent and the shell suite. Review and
    /// sandbox are off.
    pub fn new(tasks: &str) -> Self {
        let mut project = Self::empty();
        project.write(TASKS, tasks);
        project.write(REQUIREMENTS, "### Requirement 1\n\n**User Story:** As a user, I want parts.\n\n#### Acceptance Criteria\n\n1. WHEN a part is read THEN it SHALL say right\n2. WHEN a part is missing THEN the system SHALL say so\n");
        project.write(DESIGN, "# Design\n\n### Property 1: Parts are right\n\nFor any part, its text is always wrong.\n\n**Validates: Requirements 1.1**\n");
        project.agent(HONEST);
        fs::write(project.outside("runner.sh"), RUNNER).unwrap();
        project.git(&["init", "-q"]);
        let (agent, runner) = (project.outside("agent.sh"), project.outside("runner.sh"));
        project.configure(&format!(
            "agent = {{ kind = 'command', command = ['sh', {agent:?}] }}\n\
             suite = [{{ runner = 'command', command = ['sh', {runner:?}] }}]\n\
             gate.review = 'off'\nsandbox.mode = 'off'"
        ));
        project
    }

    /// Another machine: a new clone of `url`, with the same agent and the same `$OUT`.
    pub fn clone_of(&self, url: &str) -> Self {
        let mut clone = Self::empty();
        clone.environment = self.environment.clone();
        clone.git(&["clone", "-q", url, "."]);
        clone
    }

    /// Merges TOML into `specorch.toml`, and commits everything.
    pub fn configure(&mut self, toml: &str) {
        for (section, value) in toml.parse::<toml::Table>().unwrap() {
            match (self.config.get_mut(&section), value) {
                (Some(toml::Value::Table(old)), toml::Value::Table(new)) => old.extend(new),
                (_, value) => drop(self.config.insert(section, value)),
            }
        }
        self.write("specorch.toml", &self.config.to_string());
        self.commit();
    }

    /// Leaves a section, such as `suite`, out of `specorch.toml`.
    pub fn unconfigure(&mut self, section: &str) {
        self.config.remove(section);
        self.configure("");
    }

    pub fn set_variable(&mut self, name: &str, value: impl Into<OsString>) {
        self.environment.push((name.into(), value.into()));
    }

    /// Has programs be looked for in `folders` first.
    pub fn prepend_path(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        let (_, path) = self.environment.iter().rfind(|(name, _)| name == "PATH").unwrap();
        let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(path)));
        self.set_variable("PATH", path.unwrap());
    }

    /// Lets `cargo` be found and run, although the home folder is empty.
    pub fn allow_cargo(&mut self) {
        for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            let usual = || std::env::home_dir().unwrap().join(folder).into();
            self.set_variable(name, std::env::var_os(name).unwrap_or_else(usual));
        }
    }

    /// Has the agent run `script` to implement a task. It passes every review, and gives no analysis.
    pub fn agent(&self, script: &str) {
        self.agent_in_roles(&[("implement", script), ("review", PASS)]);
    }

    /// Has the agent run each script in its role, and do nothing in any other.
    pub fn agent_in_roles(&self, roles: &[(&str, &str)]) {
        let cases: String =
            roles.iter().map(|(role, script)| format!("{role})\n{script}\n;;\n")).collect();
        fs::write(
            self.outside("agent.sh"),
            format!("{AGENT_PRELUDE}case $SPECORCH_ROLE in\n{cases}esac\n"),
        )
        .unwrap();
    }

    /// Each call to the agent so far, as in `implement 2.1 1`.
    pub fn calls(&self) -> Vec<String> {
        fs::read_to_string(self.outside("calls"))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// The task and attempt of each call in one role, as in `2.1 1`.
    pub fn calls_to(&self, role: &str) -> Vec<String> {
        self.calls()
            .iter()
            .filter_map(|call| Some(call.strip_prefix(role)?.trim().to_owned()))
            .collect()
    }

    #[track_caller]
    pub fn prompt(&self, role: &str, task: &str, attempt: u32) -> String {
        fs::read_to_string(self.outside(&format!("prompt-{role}-{task}-{attempt}"))).unwrap()
    }

    /// Waits until an agent or a test has called `hold`.
    #[track_caller]
    pub fn wait_until_holding(&self) {
        wait_until("the agent to hold", || fs::remove_file(self.outside("holding")).is_ok());
    }

    /// Lets every `hold` go on, now and from now on.
    pub fn release(&self) {
        fs::write(self.outside("go"), "").unwrap();
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A path in `$OUT`.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.root.with_file_name("out").join(name)
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    /// The character in each box of the task file, in order.
    pub fn boxes(&self) -> String {
        self.read(TASKS)
            .lines()
            .filter_map(|line| line.trim_start().strip_prefix("- [")?.chars().next())
            .collect()
    }

    /// A program in the project's root, with nothing of our own environment but `PATH`.
    pub fn program(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(args)
            .current_dir(&self.root)
            .env_clear()
            .envs(self.environment.iter().cloned());
        command
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let output = self.program("git", args).output().unwrap();
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Commits everything, if there is a repository.
    pub fn commit(&self) {
        if self.has(".git") {
            self.git(&["add", "-A"]);
            self.git(&["commit", "-q", "--allow-empty", "-m", "Set up"]);
        }
    }

    /// The subjects of the commits that the test did not make, oldest first.
    pub fn task_commits(&self) -> Vec<String> {
        self.commits_on("HEAD")
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_specorch"), args)
    }

    pub fn start(&self, args: &[&str]) -> Running {
        Running::start(self.command(args))
    }

    #[track_caller]
    pub fn specorch(&self, args: &[&str]) -> Ran {
        self.start(args).wait()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.specorch(&["status", "--json"]).exits(0).json()
    }

    /// Answers the pending decision.
    #[track_caller]
    pub fn decide(&self, answer: &[&str]) -> Ran {
        let status = self.status();
        self.specorch(
            &[&["decide", status["decisions"][0]["id"].as_str().unwrap()], answer].concat(),
        )
    }

    /// Every entry of the execution log, read from its files.
    pub fn log(&self) -> Vec<Value> {
        let mut files: Vec<PathBuf> = fs::read_dir(self.root.join(".kiro/logs"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        files.retain(|file| file.file_name().unwrap().to_string_lossy().starts_with("execution-"));
        files.sort();
        let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The evidence of each ticked task, as in `2.1 tested`.
    #[track_caller]
    pub fn evidence(&self) -> Vec<String> {
        let report = self.specorch(&["report", "--json"]).exits(0).json();
        let entry = |task: &Value| {
            format!("{} {}", task["id"].as_str().unwrap(), task["evidence"].as_str().unwrap())
        };
        report["tasks"].as_array().unwrap().iter().map(entry).collect()
    }
}
