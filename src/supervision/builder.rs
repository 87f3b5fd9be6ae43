//! Builds a supervisor, and validates it before anything starts.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::budget::RestartLimits;
use super::child_list::ChildList;
use super::child_spec::{ChildSource, ChildSpec, Start};
use super::error::{SpecError, SpecErrorKind};
use super::handle::Handle;
use super::policy::{Restart, Shutdown, Strategy};
use super::supervisor::{Blueprint, ChildPlan, Supervisor, Terms};

/// Settings that override those given in code, such as a configuration file's.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SupervisorConfig {
    /// Overrides [`SupervisorBuilder::strategy`].
    pub strategy: Option<Strategy>,
    /// Overrides the first of the [`SupervisorBuilder::limits`].
    pub max_restarts: Option<u32>,
    /// Overrides the second of the [`SupervisorBuilder::limits`].
    pub max_seconds: Option<u64>,
    /// Overrides for individual children.
    pub children: Vec<ChildConfig>,
}

/// Settings that override those of one [`ChildSpec`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChildConfig {
    /// The child's name.
    pub name: String,
    /// Overrides [`ChildSpec::restart`].
    pub restart: Option<Restart>,
    /// Overrides [`ChildSpec::shutdown`].
    pub shutdown: Option<Shutdown>,
}

impl ChildConfig {
    /// An empty override for the child with this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), restart: None, shutdown: None }
    }
}

/// The description of a supervisor; see [`Supervisor::builder`].
#[derive(Debug)]
#[must_use]
pub struct SupervisorBuilder {
    pub(super) name: String,
    strategy: Strategy,
    limits: RestartLimits,
    children: Vec<ChildSpec>,
    config: SupervisorConfig,
}

impl SupervisorBuilder {
    pub(super) fn new(name: String) -> Self {
        Self {
            name,
            strategy: Strategy::default(),
            limits: RestartLimits::default(),
            children: Vec::new(),
            config: SupervisorConfig::default(),
        }
    }

    /// Sets which children are restarted when one must be.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Gives up on the restart that would exceed `max_restarts` within `max_seconds`.
    pub fn limits(self, max_restarts: u32, max_seconds: u64) -> Self {
        Self { limits: RestartLimits { max_restarts, max_seconds }, ..self }
    }

    /// Adds a child, which starts after those added before it and stops before them.
    pub fn child(mut self, child: ChildSpec) -> Self {
        self.children.push(child);
        self
    }

    /// Applies `config`, which overrides the other methods regardless of call order.
    pub fn configure(self, config: &SupervisorConfig) -> Self {
        Self { config: config.clone(), ..self }
    }

    /// Validates the whole tree, and reports every error in it.
    pub fn build(self) -> Result<Supervisor, Vec<SpecError>> {
        let mut errors = Vec::new();
        let supervisor = self.assemble(&mut errors);
        if errors.is_empty() { Ok(supervisor) } else { Err(errors) }
    }

    fn assemble(mut self, errors: &mut Vec<SpecError>) -> Supervisor {
        self.apply_config();
        let faults = self.config_errors().into_iter().chain(self.faults());
        errors.extend(faults.map(|(kind, message)| SpecError {
            kind,
            supervisor: self.name.clone(),
            message,
        }));

        let mut handle = Handle::new();
        let mut template = None;
        let mut children = Vec::new();
        for ChildSpec { name, restart, shutdown, source } in self.children {
            let terms = Terms { name, restart, shutdown };
            let start: Arc<dyn Start> = match source {
                ChildSource::Actor(start) => start,
                ChildSource::Supervisor(nested) => Arc::new(nested.assemble(errors)),
                ChildSource::Template(pool) => {
                    handle = pool.supervisor;
                    template = Some(terms);
                    continue;
                }
            };
            children.push(ChildPlan { terms, start });
        }
        let Self { name, strategy, limits, .. } = self;
        let child_list = ChildList::new(handle);
        Supervisor::new(Blueprint { name, strategy, limits, children, template, child_list })
    }

    fn apply_config(&mut self) {
        let config = &self.config;
        self.strategy = config.strategy.unwrap_or(self.strategy);
        self.limits.max_restarts = config.max_restarts.unwrap_or(self.limits.max_restarts);
        self.limits.max_seconds = config.max_seconds.unwrap_or(self.limits.max_seconds);
        for child in &mut self.children {
            if let Some(config) = config.children.iter().find(|config| config.name == child.name) {
                child.restart = config.restart.unwrap_or(child.restart);
                child.shutdown = config.shutdown.unwrap_or(child.shutdown);
            }
        }
    }

    fn config_errors(&self) -> Vec<(SpecErrorKind, String)> {
        let known: Vec<&str> = self.children.iter().map(|child| child.name.as_str()).collect();
        let mut seen = BTreeSet::new();
        let mut faults = Vec::new();
        for ChildConfig { name, .. } in &self.config.children {
            if !seen.insert(name) {
                let message = format!("child `{name}` is configured twice");
                faults.push((SpecErrorKind::DuplicateChild, message));
            } else if !known.contains(&name.as_str()) {
                let known = known.join(", ");
                let message = format!("child `{name}` has no start function; these have: {known}");
                faults.push((SpecErrorKind::NoStartFunction, message));
            }
        }
        faults
    }

    fn faults(&self) -> Vec<(SpecErrorKind, String)> {
        let mut faults = Vec::new();
        if self.limits.max_seconds == 0 {
            faults.push((SpecErrorKind::Limits, "max_seconds is 0; it must be 1 or more".into()));
        }
        faults.extend(self.template_error().map(|message| (SpecErrorKind::Template, message)));

        let mut seen = BTreeSet::new();
        for ChildSpec { name, restart, shutdown, source } in &self.children {
            if !seen.insert(name) {
                let message = format!("two children are named `{name}`");
                faults.push((SpecErrorKind::DuplicateChild, message));
            }
            if matches!(shutdown, Shutdown::Timeout(patience) if patience.is_zero()) {
                let message =
                    format!("`{name}` has a shutdown timeout of 0; raise it, or use brutal_kill");
                faults.push((SpecErrorKind::Shutdown, message));
            }
            let can_restart = !matches!(source, ChildSource::Template(pool) if !pool.can_restart);
            if !can_restart && *restart != Restart::Temporary {
                let message = format!("`{name}` must be temporary, as its pool keeps no arguments");
                faults.push((SpecErrorKind::Restart, message));
            }
        }
        faults
    }

    fn template_error(&self) -> Option<String> {
        let is_template = |child: &&ChildSpec| matches!(child.source, ChildSource::Template(_));
        let templates = self.children.iter().filter(is_template).count();
        let others = self.children.len() - templates;
        match (self.strategy, templates, others) {
            (Strategy::SimpleOneForOne, 1, 0) => None,
            (Strategy::SimpleOneForOne, ..) => Some(format!(
                "simple_one_for_one takes exactly one template and no other child \
                 (templates: {templates}, other children: {others})"
            )),
            (_, 0, _) => None,
            _ => Some("a template needs the strategy simple_one_for_one".into()),
        }
    }
}
