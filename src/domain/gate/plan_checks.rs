//! Judges the validation commands that a plan lists.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Baseline, CheckRun};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::spec::{Spec, TaskId};
use crate::domain::text::{one_line, shell_word};

/// The shell commands for one task, as they stood before its first attempt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlanChecks {
    /// They may be about work that is still to come, so until the last task they are judged as
    /// configured checks are.
    pub of_plan: Vec<String>,
    /// These must pass.
    pub of_task: Vec<String>,
}

impl PlanChecks {
    pub fn of(spec: &Spec, task: &TaskId) -> Self {
        let of_task = spec.task(task).map(|it| it.validation_commands.clone()).unwrap_or_default();
        Self { of_plan: spec.validation_commands.clone(), of_task }
    }

    pub fn is_empty(&self) -> bool {
        self.of_plan.is_empty() && self.of_task.is_empty()
    }

    /// Those of which `baseline` should have a run, and has none.
    pub fn unrecorded_in(&self, baseline: &Baseline) -> Vec<String> {
        self.of_plan.iter().filter(|it| !baseline.checks.contains_key(*it)).cloned().collect()
    }
}

/// `command` as it runs in any checkout of the project at `root`, which it may name. An error
/// gives the folder outside the project that it would start in.
pub fn for_checkout(command: &str, root: &Path, home: Option<&Path>) -> Result<String, String> {
    let Some((folder, rest)) = command.strip_prefix("cd ").and_then(|it| it.split_once("&&"))
    else {
        return Ok(command.to_owned());
    };
    let folder = folder.trim().trim_matches(['"', '\'']);
    let in_home = folder.strip_prefix("~/").or(folder.strip_prefix("$HOME/")).zip(home);
    let path = in_home.map_or_else(|| folder.into(), |(inside, home)| home.join(inside));
    // On its author's machine the project lay elsewhere, most likely under the same name.
    let namesake = path
        .ancestors()
        .filter(|it| path.is_absolute() && it.file_name() == root.file_name())
        .last();
    let project = if path.starts_with(root) { root } else { namesake.unwrap_or(root) };
    match path.strip_prefix(project) {
        Ok(inside) => Ok(format!("cd {} &&{rest}", shell_word(&format!("./{}", inside.display())))),
        Err(_) if path.is_absolute() || folder.starts_with('~') || folder.contains(':') => {
            Err(folder.to_owned())
        }
        Err(_) => Ok(command.to_owned()),
    }
}

impl CheckRun {
    /// The program that was not found on the path, if that is why it failed. A shell says so with
    /// the exit code 127, which make only quotes.
    pub fn missing_program(&self) -> Option<&str> {
        let is_127 = |text: &str| text.ends_with(" 127");
        let is_absent = |line: &&str| line.ends_with("not found") || line.ends_with("or directory");
        let line = self.output.lines().rfind(is_absent)?;
        let program = line.rsplit(": ").nth(1).filter(|it| !it.contains(['/', ' ']))?;
        (is_127(self.failure.as_deref()?) || self.output.lines().any(is_127)).then_some(program)
    }

    /// Refuses the attempt unless the command has passed.
    pub fn require(&self) -> Result<(), Box<Failure>> {
        let Some(ending) = &self.failure else { return Ok(()) };
        let message = format!(
            "The plan's validation command `{}` failed ({ending}): {}",
            self.command,
            one_line(&self.output, 400)
        );
        Err(Failure::new(FailureSource::Check, &message, &self.output).into())
    }
}

impl Baseline {
    pub fn saw_check_pass(&self, command: &str) -> bool {
        self.checks.get(command).is_some_and(|it| !it.fails)
    }

    /// A warning if `command` fails before any work, since the last task will be held to it.
    pub fn warning_about(&self, command: &str) -> Option<String> {
        self.checks.get(command).filter(|it| it.fails)?;
        Some(format!(
            "Warning: the plan's validation command `{}` fails already, and must pass by the last task",
            one_line(command, 200)
        ))
    }
}
