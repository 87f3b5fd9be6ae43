//! Puts reports and summaries together from a project's files. It takes no lock and writes nothing.

use super::branches::Branches;
use super::layout::{CheckoutDir, Layout};
use super::lock::ProjectLock;
use super::records::LoggedRuns;
use super::state_dir::StateDir;
use super::{run_files, spec_files};
use crate::domain::error::Result;
use crate::domain::queue::RunQueue;
use crate::domain::report::{EvidenceRecord, Report, SpecFacts, Summary, follow_tasks};
use crate::domain::run::{Halt, Phase, Run};
use crate::domain::spec::{Spec, SpecLocation, TaskId, TaskStatus};
use crate::domain::status::Status;
use crate::domain::timeline::Timeline;

/// Which specs a summary is about.
#[derive(Debug, Clone, Copy)]
pub enum SummaryScope<'a> {
    /// Those that have lately run, and all that wait for a person.
    Project,
    Spec(&'a SpecLocation),
}

/// A project's runs, as they were last saved.
pub struct ProjectRecords {
    layout: Layout,
    queue: RunQueue,
}

impl ProjectRecords {
    pub fn open(layout: &Layout) -> Result<Self> {
        let mut queue = run_files::peek(&StateDir::new(layout.clone()))?;
        queue.run = queue.run.map(Run::settled);
        if let Some(run) = queue.run.as_mut().filter(|run| run.halt().is_none())
            && !ProjectLock::is_held(layout)
        {
            run.phase = Phase::Halted(Halt::Interrupted);
        }
        Ok(Self { layout: layout.clone(), queue })
    }

    /// Takes in the time of the step under way, which only the process that runs it knows.
    pub fn with_time_of(mut self, status: &Status) -> Self {
        let is_same = |run: &&mut Run| status.run_id == Some(run.run_id.to_string());
        self.queue.run.iter_mut().filter(is_same).for_each(|run| run.active_ms = status.active_ms);
        self
    }

    pub fn queue(&self) -> &RunQueue {
        &self.queue
    }

    /// The checkout that has a spec's latest ticks.
    pub fn dir_of(&self, location: &SpecLocation) -> Result<CheckoutDir> {
        self.branches().dir_to_read(location)
    }

    pub fn spec(&self, location: &SpecLocation) -> Result<Spec> {
        spec_files::read(&self.dir_of(location)?, location)
    }

    /// The spec's run, with the ids that its tasks have now.
    pub fn run_of(&self, spec: &Spec, location: &SpecLocation) -> Option<Run> {
        let mut run = self.queue.run_of(location)?.clone();
        run.follow_renumbering(spec);
        Some(run)
    }

    /// The evidence of a spec, with no summary.
    pub fn evidence(&self, spec: &Spec, location: &SpecLocation) -> Result<Report> {
        let reasons = self.run_of(spec, location).map(|run| run.reasons(spec)).unwrap_or_default();
        let report = run_files::report(&self.layout, &self.dir_of(location)?, spec)?;
        Ok(Report { spec: location.name.clone(), ..report.with_reasons(reasons) })
    }

    pub fn report(&self, location: &SpecLocation, scope: SummaryScope<'_>) -> Result<Report> {
        let report = self.evidence(&self.spec(location)?, location)?;
        let summary = match self.summary(scope)? {
            // Nothing has run.
            none if none.specs.is_empty() => self.summary(SummaryScope::Spec(location))?,
            summary => summary,
        };
        Ok(Report { summary, ..report })
    }

    pub fn summary(&self, scope: SummaryScope<'_>) -> Result<Summary> {
        let (timeline, locations) = self.sitting(scope)?;
        // Its attempts go before the evidence is read, which takes as much memory again.
        let timeline = timeline.only_runs();
        let facts = locations.iter().filter_map(|location| self.facts(location).transpose());
        Ok(Summary::new(facts.collect::<Result<_>>()?, &timeline))
    }

    /// The latest runs, and the specs that a summary of them covers.
    pub fn sitting(&self, scope: SummaryScope<'_>) -> Result<(Timeline, Vec<SpecLocation>)> {
        let log = LoggedRuns::find(&self.layout)?;
        let (specs, timeline) = match scope {
            SummaryScope::Spec(it) => (vec![it.clone()], log.of_spec(&it.name).latest()?),
            SummaryScope::Project => log.latest().map(|it| (self.specs_in(&it), it))?,
        };
        Ok((self.with_own_times(timeline), specs))
    }

    /// The run with this id; by default, the latest sitting.
    pub fn timeline(&self, run: Option<&str>) -> Result<Timeline> {
        let log = LoggedRuns::find(&self.layout)?;
        let timeline = run.map_or_else(|| log.latest(), |id| log.one(id))?;
        Ok(self.with_own_times(timeline).in_brief())
    }

    fn branches(&self) -> Branches {
        Branches::new(StateDir::new(self.layout.clone()))
    }

    fn with_own_times(&self, mut timeline: Timeline) -> Timeline {
        for run in self.queue.unfinished_runs().chain(&self.queue.run) {
            timeline.set_active_ms(&run.run_id.to_string(), run.active_ms);
        }
        timeline
    }

    /// In the order in which they ran.
    fn specs_in(&self, timeline: &Timeline) -> Vec<SpecLocation> {
        let known: Vec<_> = self.queue.specs().collect();
        let listed = spec_files::list(&self.layout.main_checkout());
        let named = |name: &str| known.iter().copied().chain(&listed).find(|it| it.name == name);
        let logged = timeline.runs.iter().filter_map(|run| named(&run.start.spec));
        let mut specs = Vec::new();
        for location in logged.chain(known.iter().copied()) {
            specs.extend((!specs.contains(location)).then(|| location.clone()));
        }
        specs
    }

    /// `None` for a spec that is gone or broken, unless something waits for a person there.
    fn facts(&self, location: &SpecLocation) -> Result<Option<SpecFacts>> {
        let found = self.spec(location);
        let (fault, spec) = (found.as_ref().err().cloned(), found.unwrap_or_default());
        let run = self.run_of(&spec, location);
        let needs = self.queue.needs_of(location, run.as_ref(), &spec, fault.as_ref());
        if fault.is_some() && needs.is_empty() {
            return Ok(None);
        }
        let mut status =
            run.as_ref().map_or_else(|| Status::of_spec(&spec), |run| run.status(&spec));
        let mut unmerged = Vec::new();
        if let Some(branch) = self.branches().current(location)? {
            status.branch = Some(branch.name.to_string());
            status.worktree = branch.worktree.map(|it| it.dir().path().to_owned());
            unmerged = self.unmerged(&spec, location)?;
        }
        let consequences = run.map(|run| run.consequences(&spec)).unwrap_or_default();
        Ok(Some(SpecFacts {
            report: self.evidence(&spec, location)?,
            status,
            needs,
            consequences,
            unmerged,
        }))
    }

    /// The commits of a spec's tasks that stand, ticked in `spec` or not.
    pub fn landed(&self, spec: &Spec, location: &SpecLocation) -> Result<Vec<EvidenceRecord>> {
        let mut records =
            follow_tasks(spec, &run_files::ticks(&StateDir::new(self.layout.clone()), location)?);
        records.retain(|it| !it.is_undone && it.held_for.is_none() && it.commit.is_some());
        Ok(records)
    }

    /// The tasks that have landed, and that the user's checkout has not ticked.
    fn unmerged(&self, spec: &Spec, location: &SpecLocation) -> Result<Vec<TaskId>> {
        let users = spec_files::read(&self.layout.main_checkout(), location).unwrap_or_default();
        let is_ticked =
            |id: &TaskId| users.task(id).is_some_and(|it| it.status == TaskStatus::Completed);
        Ok(self
            .landed(spec, location)?
            .into_iter()
            .map(|it| it.id)
            .filter(|id| !is_ticked(id))
            .collect())
    }
}
