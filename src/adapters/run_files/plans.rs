//! The file that keeps a spec's planned dependencies from run to run.

use serde::{Deserialize, Serialize};

use super::evidence::stem;
use crate::adapters::state_dir::StateDir;
use crate::domain::error::Result;
use crate::domain::schedule::DependencyPlan;
use crate::domain::spec::{Spec, SpecLocation};

#[derive(Serialize, Deserialize)]
struct PlanFile {
    version: u32,
    plan: DependencyPlan,
}

/// The plan, unless the task list has changed since it was made.
pub fn stored_plan(state: &StateDir, spec: &Spec) -> Result<Option<DependencyPlan>> {
    let file = state.peek_json::<PlanFile>(&plan_file(&spec.source.location))?.found();
    Ok(file.map(|it| it.plan).filter(|plan| plan.is_for(spec)))
}

pub fn keep_plan(state: &StateDir, spec: &SpecLocation, plan: DependencyPlan) -> Result<()> {
    state.write_json(&plan_file(spec), &PlanFile { version: 1, plan })
}

fn plan_file(spec: &SpecLocation) -> String {
    format!("plan-{}.json", stem(spec))
}
