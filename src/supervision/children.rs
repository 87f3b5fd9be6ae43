//! The children of one running supervisor, and OTP's rules for restarting them.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use ractor::{ActorId, ActorProcessingErr, ActorRef};

use super::budget::Budget;
use super::child_list::{ChildEntry, ChildIndex, ChildState};
use super::child_spec::Start;
use super::error::StartError;
use super::incarnation::{Ancestors, Incarnation};
use super::policy::{ExitReason, Restart, Strategy};
use super::supervisor::{Blueprint, ChildPlan, SupervisorMessage, Terms};

/// The restart limit is passed.
#[derive(Debug, Clone)]
pub(super) struct GaveUp {
    pub child: String,
    pub last_error: String,
}

enum Life {
    Running(Incarnation),
    /// A restart is in progress, and has yet to reach this child.
    Waiting,
    /// It failed to start, and a [`SupervisorMessage::Retry`] is in the mailbox.
    Retrying,
    Stopped,
}

struct Child {
    plan: ChildPlan,
    life: Life,
    starts: u32,
    last_exit: Option<ExitReason>,
}

impl Child {
    fn new(plan: ChildPlan) -> Self {
        Self { plan, life: Life::Waiting, starts: 0, last_exit: None }
    }

    fn running(&self) -> Option<&Incarnation> {
        match &self.life {
            Life::Running(incarnation) => Some(incarnation),
            _ => None,
        }
    }

    async fn stop(&mut self, then: Life) {
        if let Life::Running(incarnation) = std::mem::replace(&mut self.life, then) {
            self.last_exit = Some(incarnation.stop(self.plan.terms.shutdown).await);
        }
    }

    fn entry(&self) -> ChildEntry {
        ChildEntry {
            name: self.plan.terms.name.clone(),
            actor: self.running().map(|incarnation| incarnation.cell().clone()),
            state: match self.life {
                Life::Running(_) => ChildState::Running,
                Life::Waiting | Life::Retrying => ChildState::Restarting,
                Life::Stopped => ChildState::Stopped,
            },
            restarts: self.starts.saturating_sub(1),
            last_exit: self.last_exit.clone(),
            nested: self.plan.start.child_list(),
        }
    }
}

pub(super) struct Children {
    blueprint: Arc<Blueprint>,
    supervisor: ActorRef<SupervisorMessage>,
    ancestors: Ancestors,
    budget: Budget,
    /// In start order.
    children: BTreeMap<ChildIndex, Child>,
    /// How many a pool has added.
    added: ChildIndex,
}

impl Children {
    pub fn new(
        blueprint: Arc<Blueprint>,
        supervisor: ActorRef<SupervisorMessage>,
        ancestors: Ancestors,
    ) -> Self {
        let children: BTreeMap<_, _> =
            (0..).zip(blueprint.children.iter().cloned().map(Child::new)).collect();
        *blueprint.child_list.entries() =
            children.iter().map(|(position, child)| (*position, child.entry())).collect();
        let budget = Budget::new(blueprint.limits);
        Self { blueprint, supervisor, ancestors, budget, children, added: 0 }
    }

    pub async fn start_all(&mut self) -> Result<(), StartError> {
        for position in self.positions() {
            self.start(position).await?;
        }
        Ok(())
    }

    /// Stops declared children one by one in reverse, and a pool's all at once.
    pub async fn stop_all(&mut self) {
        if self.is_pool() {
            join_all(self.children.values_mut().map(|child| child.stop(Life::Stopped))).await;
        }
        for position in self.positions().into_iter().rev() {
            self.stop(position, Life::Stopped).await;
        }
    }

    pub async fn add(
        &mut self,
        start: Arc<dyn Start>,
        name: Option<&str>,
    ) -> Result<(), StartError> {
        let Some(template) = &self.blueprint.template else {
            let child = self.blueprint.name.clone();
            return Err(StartError::Failed { child, error: "it has no template".into() });
        };
        self.added += 1;
        let position = self.added;
        let name = format!("{}-{position}", name.unwrap_or(&template.name));
        let terms = Terms { name, ..template.clone() };
        self.children.insert(position, Child::new(ChildPlan { terms, start }));
        self.start(position).await.inspect_err(|_| self.finish(position))
    }

    pub async fn terminate(&mut self, name: &str) -> Option<ExitReason> {
        let (&position, child) =
            self.children.iter_mut().find(|(_, child)| child.plan.terms.name == name)?;
        child.stop(Life::Stopped).await;
        let reason = child.last_exit.clone();
        self.finish(position);
        reason
    }

    pub async fn on_exit(
        &mut self,
        position: ChildIndex,
        id: ActorId,
        reason: ExitReason,
    ) -> Result<(), GaveUp> {
        // An incarnation that this supervisor stopped itself is no longer listed as running.
        let is_current =
            |child: &&mut Child| child.running().is_some_and(|life| life.cell().get_id() == id);
        let Some(child) = self.children.get_mut(&position).filter(is_current) else {
            return Ok(());
        };
        let is_restart_due = child.plan.terms.restart.is_due_after(&reason);
        if is_restart_due || reason.is_abnormal() {
            let (supervisor, child) = (&self.blueprint.name, &child.plan.terms.name);
            tracing::warn!(supervisor, child, %reason, "a child ended");
        }
        child.life = Life::Waiting;
        child.last_exit = Some(reason);
        if is_restart_due {
            self.restart(position).await
        } else {
            self.finish(position);
            Ok(())
        }
    }

    pub async fn retry(&mut self, position: ChildIndex) -> Result<(), GaveUp> {
        match self.children.get(&position) {
            Some(Child { life: Life::Retrying, .. }) => self.restart(position).await,
            // It has since been terminated, or started by the restart of a sibling.
            _ => Ok(()),
        }
    }

    /// Applies the strategy to the child at `failed`, at the cost of one restart.
    async fn restart(&mut self, failed: ChildIndex) -> Result<(), GaveUp> {
        self.publish(failed);
        if !self.budget.spend()
            && let Some(child) = self.children.get(&failed)
        {
            let last_error = child.last_exit.as_ref().map(ToString::to_string).unwrap_or_default();
            return Err(GaveUp { child: child.plan.terms.name.clone(), last_error });
        }

        let group = match self.blueprint.strategy {
            Strategy::OneForOne | Strategy::SimpleOneForOne => vec![failed],
            Strategy::OneForAll => self.positions(),
            Strategy::RestForOne => self.children.range(failed..).map(|(at, _)| *at).collect(),
        };
        for &position in group.iter().rev() {
            self.stop(position, Life::Waiting).await;
            if self.is_temporary(position) {
                self.finish(position);
            }
        }
        for position in group {
            if let Err(error) = self.start(position).await {
                tracing::warn!(supervisor = self.blueprint.name, %error, "a restart failed");
                let _ = self.supervisor.send_message(SupervisorMessage::Retry(position));
                break;
            }
        }
        Ok(())
    }

    async fn start(&mut self, position: ChildIndex) -> Result<(), StartError> {
        let Some(child) = self.children.get_mut(&position) else { return Ok(()) };
        let outcome = match child.plan.start.start(&self.ancestors).await {
            Ok(incarnation) => {
                let (id, exit) = (incarnation.cell().get_id(), incarnation.exit());
                let supervisor = self.supervisor.clone();
                tokio::spawn(async move {
                    let _ = supervisor.send_message(SupervisorMessage::Exited(
                        position,
                        id,
                        exit.await,
                    ));
                });
                child.life = Life::Running(incarnation);
                child.starts = child.starts.saturating_add(1);
                Ok(())
            }
            Err(cause) => {
                child.life = Life::Retrying;
                child.last_exit = Some(ExitReason::Failed(cause.to_string()));
                Err(start_error(&child.plan.terms.name, &cause))
            }
        };
        self.publish(position);
        outcome
    }

    async fn stop(&mut self, position: ChildIndex, then: Life) {
        if let Some(child) = self.children.get_mut(&position) {
            child.stop(then).await;
            self.publish(position);
        }
    }

    /// Leaves an ended child down. Only a declared one that is not temporary stays listed.
    fn finish(&mut self, position: ChildIndex) {
        if let Some(child) = self.children.get_mut(&position) {
            child.life = Life::Stopped;
            child.plan.start.retire();
        }
        if self.is_pool() || self.is_temporary(position) {
            self.children.remove(&position);
        }
        self.publish(position);
    }

    fn publish(&self, position: ChildIndex) {
        let mut entries = self.blueprint.child_list.entries();
        match self.children.get(&position) {
            Some(child) => entries.insert(position, child.entry()),
            None => entries.remove(&position),
        };
    }

    fn positions(&self) -> Vec<ChildIndex> {
        self.children.keys().copied().collect()
    }

    fn is_pool(&self) -> bool {
        self.blueprint.strategy == Strategy::SimpleOneForOne
    }

    fn is_temporary(&self, position: ChildIndex) -> bool {
        let child = self.children.get(&position);
        child.is_some_and(|child| child.plan.terms.restart == Restart::Temporary)
    }
}

/// Runs even when the supervisor is killed, which skips `post_stop`.
impl Drop for Children {
    fn drop(&mut self) {
        for position in self.positions() {
            if self.is_pool() {
                self.finish(position);
            } else if let Some(child) = self.children.get_mut(&position) {
                if child.running().is_some() {
                    child.last_exit = Some(ExitReason::Killed);
                }
                child.life = Life::Stopped;
                self.publish(position);
            }
        }
    }
}

/// Names the child that failed, however deep it lies.
fn start_error(name: &str, cause: &ActorProcessingErr) -> StartError {
    match cause.downcast_ref() {
        Some(StartError::Failed { child, error }) => {
            StartError::Failed { child: format!("{name}/{child}"), error: error.clone() }
        }
        _ => StartError::Failed { child: name.to_owned(), error: cause.to_string() },
    }
}
