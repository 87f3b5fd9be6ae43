//! What a remote keeps beside a run's branch, and the rules of its lease.
//!
//! Every change is a compare-and-swap of one ref, so only the holder can move the branch. No rule
//! compares clocks: a lease has lapsed once it was watched for its whole length without a renewal.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::branch::BranchName;
use super::error::{Error, ErrorCode, Result};
use super::id::{CommitId, Key};
use super::run::{Halt, RemoteAnswer, Run};
use super::settings::MAX_LEASE;
use super::spec::SpecLocation;
use super::text::one_line;

const MAX_ANSWERS: usize = 200;

/// The state of one branch's run, as any machine can take it up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncRecord {
    /// The latest, even once it is released.
    pub lease: Option<Lease>,
    /// The clone whose `run` this is.
    pub writer: Option<Key>,
    pub run: Option<Run>,
    /// The folder of its project, from the repository's root. Older records do not say.
    pub project: Option<String>,
    pub base: Option<BranchName>,
    pub is_branch_ours: bool,
    /// The commit of each ref with work that was set aside.
    pub work: BTreeMap<String, CommitId>,
    /// What people have said since, oldest first. Anyone may add to them, without the lease.
    pub answers: Vec<RemoteAnswer>,
    /// Why the last holder could not push, and so has left `run` as it was.
    pub failed_push: Option<Error>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lease {
    pub holder: Holder,
    pub length_ms: u64,
    /// Each of the holder's writes raises it.
    pub serial: u64,
    /// By the holder's clock, and only for people to read.
    pub renewed: Timestamp,
    pub is_released: bool,
}

/// One clone on one machine. The project's lock lets only one process speak for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub id: Key,
    /// For people.
    pub name: String,
}

/// How long another's lease has been seen to stay as it is.
#[derive(Debug, Default)]
pub struct LeaseWatch(Option<(Lease, Duration)>);

impl Lease {
    pub fn length(&self) -> Duration {
        Duration::from_millis(self.length_ms).min(MAX_LEASE)
    }

    pub fn holder_name(&self) -> String {
        one_line(&self.holder.name, 200)
    }

    /// The error for whoever finds its holder alive.
    pub fn refusal(&self) -> Error {
        let hint = "Wait for that run, or end it. `specorch status --sync REMOTE` shows it.";
        Error::new(
            ErrorCode::ProjectLocked,
            format!("{} holds the lease", self.holder_name()),
            hint,
        )
    }
}

impl SyncRecord {
    pub fn held_lease(&self) -> Option<&Lease> {
        self.lease.as_ref().filter(|lease| !lease.is_released)
    }

    /// The lease, if it is in the way of `us`.
    pub fn lease_of_other(&self, us: &Holder) -> Option<&Lease> {
        self.held_lease().filter(|lease| lease.holder.id != us.id)
    }

    /// The run, unless it has completed.
    pub fn open_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.halt() != Some(&Halt::Completed))
    }

    /// Projects in one repository may have specs of the same name.
    pub fn is_of_project(&self, project: &str) -> bool {
        self.project.as_ref().is_none_or(|it| it == project)
    }

    /// Whether its run is of this spec.
    pub fn is_about(&self, project: &str, spec: &SpecLocation) -> bool {
        self.is_of_project(project) && self.run.as_ref().is_some_and(|run| run.location == *spec)
    }

    /// Its run's spec, for a person in `project`.
    pub fn spec_name(&self, project: &str) -> String {
        let spec = self.run.as_ref().map_or("", |run| &run.current_spec);
        match self.project.as_ref().filter(|it| *it != project) {
            Some(other) => format!("{spec} of the project in ./{}", one_line(other, 200)),
            None => spec.to_owned(),
        }
    }

    /// Takes the lease if it is free, ours, or still the one that has `lapsed`.
    pub fn take(
        &mut self,
        us: &Holder,
        lapsed: Option<&Lease>,
        length: Duration,
        now: Timestamp,
    ) -> Result<()> {
        if let Some(other) = self.lease_of_other(us).filter(|other| Some(*other) != lapsed) {
            return Err(other.refusal());
        }
        self.lease = Some(Lease {
            holder: us.clone(),
            length_ms: length.as_millis().try_into().unwrap_or(u64::MAX),
            serial: self.lease.as_ref().map_or(0, |lease| lease.serial.wrapping_add(1)),
            renewed: now,
            is_released: false,
        });
        Ok(())
    }

    /// Fails if anyone else has taken the lease since `us`, even if they have released it.
    pub fn renew(&mut self, us: &Holder, now: Timestamp) -> Result<()> {
        let message = match &mut self.lease {
            Some(lease) if lease.holder.id == us.id => {
                (lease.serial, lease.renewed) = (lease.serial.wrapping_add(1), now);
                return Ok(());
            }
            Some(lease) => format!("the lease was lost to {}", lease.holder_name()),
            None => "the lease was deleted from the remote".to_owned(),
        };
        let hint = "Nothing more was pushed. Run again to carry on from what the remote has.";
        Err(Error::new(ErrorCode::ProjectLocked, message, hint))
    }

    /// Call it only after [`Self::renew`] has shown the lease to be ours.
    pub fn release(&mut self) {
        self.lease.iter_mut().for_each(|lease| lease.is_released = true);
    }

    /// Safe to repeat.
    pub fn add_answer(&mut self, answer: &RemoteAnswer) -> Result<()> {
        self.answers.retain(|it| it.key != answer.key);
        if self.answers.len() >= MAX_ANSWERS {
            let message = format!("{MAX_ANSWERS} answers are waiting already");
            return Err(Error::conflict(message, "Have a run take them first."));
        }
        self.answers.push(answer.clone());
        Ok(())
    }
}

impl LeaseWatch {
    /// Says whether `lease` has lapsed, and fails if it was renewed. The look at it began and ended
    /// at these times of our own steady clock.
    pub fn observe(&mut self, lease: &Lease, began: Duration, ended: Duration) -> Result<bool> {
        match self.0.get_or_insert_with(|| (lease.clone(), ended)) {
            (first, since) if first == lease => Ok(began.saturating_sub(*since) >= lease.length()),
            _ => Err(lease.refusal()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LENGTH: Duration = Duration::from_secs(60);

    fn holder(name: &str) -> Holder {
        Holder { id: name.into(), name: name.into() }
    }

    fn held_by(name: &str, now: Timestamp) -> SyncRecord {
        let mut record = SyncRecord::default();
        record.take(&holder(name), None, LENGTH, now).unwrap();
        record
    }

    #[test]
    fn a_lease_lapses_by_the_watchers_clock_whatever_the_holders_says() {
        for holders_time in [Timestamp::MIN, Timestamp::MAX] {
            let lease = held_by("a", holders_time).lease.unwrap();
            let mut watch = LeaseWatch::default();
            let mut look = |began, ended| {
                watch.observe(&lease, Duration::from_secs(began), Duration::from_secs(ended))
            };
            // A slow look shows only that it was unchanged at some moment during that look.
            let seen = [look(0, 10), look(69, 500), look(70, 71)].map(Result::unwrap);
            assert_eq!(seen, [false, false, true]);
        }
    }

    #[test]
    fn a_renewal_at_the_last_moment_keeps_the_lease() {
        let mut record = held_by("a", Timestamp::MIN);
        let lapsed = record.lease.clone();
        record.renew(&holder("a"), Timestamp::MIN).unwrap();
        let refusal = record.take(&holder("b"), lapsed.as_ref(), LENGTH, Timestamp::MIN);
        assert_eq!(refusal.unwrap_err().message, "a holds the lease");
    }

    #[test]
    fn a_lost_lease_stays_lost_once_its_taker_has_released_it() {
        let mut record = held_by("a", Timestamp::MIN);
        let lapsed = record.lease.clone();
        record.take(&holder("b"), lapsed.as_ref(), LENGTH, Timestamp::MIN).unwrap();
        record.release();
        let lost = record.renew(&holder("a"), Timestamp::MIN).unwrap_err();
        assert_eq!(lost.message, "the lease was lost to b");
    }
}
