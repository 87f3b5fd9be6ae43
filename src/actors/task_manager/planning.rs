//! Gets the dependencies of a task list that gives none: from the last plan, or from the agent.

use tokio_util::sync::CancellationToken;

use super::executor::RunExecutor;
use crate::actors::agent_runner::{AgentRequest, Meter};
use crate::adapters::{blocking, prompts, run_files};
use crate::domain::agent::Role;
use crate::domain::error::Result;
use crate::domain::job::RunView;
use crate::domain::prompt;
use crate::domain::schedule::DependencyPlan;

impl RunExecutor {
    pub(super) async fn plan(
        &self,
        run: &RunView,
        meter: &Meter,
        cancel: &CancellationToken,
    ) -> Result<DependencyPlan> {
        let spec = self.parser.load(&run.location).await?;
        if let Some(plan) = run_files::stored_plan(&self.state, &spec)? {
            return Ok(plan);
        }
        let checkout = self.checkouts.of(&run.location).await?;
        let answer = match DependencyPlan::tasks_of(&spec) {
            Ok(tasks) => {
                let template = prompts::template(&checkout.dir, Role::Plan)?;
                let request =
                    AgentRequest::new(run, &self.settings.budget, checkout, meter, cancel);
                self.agent
                    .consult(&request, Role::Plan, &prompt::plan(&template, &spec, &tasks))
                    .await?
            }
            Err(why) => Err(why),
        };
        self.reporter.undone(self.guard.restore_state().await?);
        let plan = DependencyPlan::new(&spec, answer);
        let (state, location, kept) = (self.state.clone(), run.location.clone(), plan.clone());
        blocking(move || run_files::keep_plan(&state, &location, kept)).await.map(|()| plan)
    }
}
