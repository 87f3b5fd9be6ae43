//! What a spec needs of a person, given the runs around it.

use super::{RunQueue, UnstartedRun};
use crate::domain::error::{Error, ErrorCode};
use crate::domain::need::{Need, NeedKind};
use crate::domain::run::{Halt, Run};
use crate::domain::spec::{Spec, SpecLocation};
use crate::domain::text::shell_word;

impl RunQueue {
    /// `run` is the spec's own, and `fault` says why the spec cannot be read, if it cannot.
    pub fn needs_of(
        &self,
        location: &SpecLocation,
        run: Option<&Run>,
        spec: &Spec,
        fault: Option<&Error>,
    ) -> Vec<Need> {
        let backlog = &self.backlog;
        let mut needs = run.map(|run| run.needs(spec)).unwrap_or_default();
        if let Some(run) = backlog.parked.iter().find(|run| run.location == *location) {
            let (location, options) = (location.clone(), run.options.clone());
            if let Some(error) = fault.cloned() {
                return vec![UnstartedRun { location, options, error }.need()];
            } else if run.halt() == Some(&Halt::Paused) {
                let error = Error::new(ErrorCode::Stopped, "the run is paused", run.command_line());
                needs.push(Need::of_run(NeedKind::Halted, &location.name, &error, &options));
            }
        }
        needs.extend(
            backlog.unstarted.iter().filter(|it| it.location == *location).map(UnstartedRun::need),
        );
        // A run that is back in the queue continues by itself.
        if backlog.runs.iter().any(|queued| queued.location == *location) {
            needs.retain(|need| need.task_id.is_some());
        }
        if let Some(other) =
            self.open_run().filter(|it| it.location != *location && !it.can_give_way())
        {
            let wait = format!(
                "\nIt can be answered once {} is paused between tasks, or has ended.",
                other.current_spec
            );
            needs.iter_mut().filter(|it| it.question.is_some()).for_each(|it| it.reason += &wait);
        }
        needs
    }
}

impl UnstartedRun {
    fn need(&self) -> Need {
        let name = &self.location.name;
        let mut need = Need::of_run(NeedKind::Unstarted, name, &self.error, &self.options);
        need.commands.push(format!("specorch dequeue {}", shell_word(name)));
        need
    }
}
