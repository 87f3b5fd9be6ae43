//! The dependencies that an agent proposes for a task list that gives none.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Schedule, Selection};
use crate::domain::spec::{Spec, Task, TaskId, TaskKind};
use crate::domain::text::one_line;

/// Past this, the question would not fit a prompt.
const MAX_PLANNED_TASKS: usize = 500;

/// The answer of the `plan` role.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProposedDependencies {
    pub depends_on: BTreeMap<String, Vec<String>>,
}

/// What came of asking for the dependencies of one version of a task list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DependencyPlan {
    digest: String,
    /// Each task's dependencies, or why the answer cannot be used.
    depends_on: Result<BTreeMap<TaskId, Vec<TaskId>>, String>,
}

impl DependencyPlan {
    /// The tasks to ask about, or why there is no asking. A later run may select other tasks, so
    /// these are all that are open.
    pub fn tasks_of(spec: &Spec) -> Result<Vec<&Task>, String> {
        let schedule = Schedule::new(spec, everything());
        let tasks: Vec<_> = schedule.open().filter(|it| it.kind != TaskKind::Checkpoint).collect();
        match tasks.len() > MAX_PLANNED_TASKS {
            true => Err(format!("more than {MAX_PLANNED_TASKS} tasks are open")),
            false => Ok(tasks),
        }
    }

    pub fn new(spec: &Spec, answer: Result<ProposedDependencies, String>) -> Self {
        let mut plan =
            Self { digest: digest_of(spec), depends_on: answer.and_then(|it| resolve(spec, it)) };
        let with_plan = Schedule::new(spec, Selection { plan: Some(&plan), ..everything() });
        let open: Vec<_> = with_plan.open().collect();
        let order = with_plan.order();
        if let Some(task) = open.iter().find(|task| order.iter().all(|it| it.id != task.id)) {
            plan.depends_on = Err(format!("task {} would wait for a circle of tasks", task.id));
        }
        plan
    }

    /// Whether the task list is still the one that it was made for. Ticks make no difference.
    pub fn is_for(&self, spec: &Spec) -> bool {
        self.digest == digest_of(spec)
    }

    /// Why it cannot be used, if it cannot.
    pub fn fault(&self) -> Option<&str> {
        self.depends_on.as_ref().err().map(String::as_str)
    }

    pub(super) fn dependencies(&self) -> Option<&BTreeMap<TaskId, Vec<TaskId>>> {
        self.depends_on.as_ref().ok()
    }
}

fn everything() -> Selection<'static> {
    Selection { include_optional: true, ..Selection::default() }
}

fn resolve(
    spec: &Spec,
    proposed: ProposedDependencies,
) -> Result<BTreeMap<TaskId, Vec<TaskId>>, String> {
    let known = |id: &String| {
        let task = spec.task(&id.as_str().into()).map(|task| task.id.clone());
        task.ok_or_else(|| format!("there is no task {}", one_line(id, 80)))
    };
    let entry = |(id, needed): (&String, &Vec<String>)| {
        let (id, needed) = (known(id)?, needed.iter().map(known).collect::<Result<Vec<_>, _>>()?);
        match needed.contains(&id) {
            true => Err(format!("task {id} would wait for itself")),
            false => Ok((id, needed)),
        }
    };
    proposed.depends_on.iter().map(entry).collect()
}

fn digest_of(spec: &Spec) -> String {
    let entry = |task: &Task| format!("{} {}\n", task.id, spec.digests_of(task).text);
    let hash = Sha256::digest(spec.tasks.iter().map(entry).collect::<String>());
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}
