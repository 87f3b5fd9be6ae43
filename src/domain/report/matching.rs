//! Finds the task that each record is about, in a spec that may have been renumbered or reworded.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::EvidenceRecord;
use crate::domain::spec::{Spec, Task, TaskDigests, TaskStatus, TextDigest};

/// From here up, two titles are taken for wordings of one task.
const MIN_SIMILARITY: f64 = 0.7;
/// How many tasks without a record are compared with a title that is gone.
const MAX_COMPARED: usize = 100;

/// How well a record fits a task. Earlier fields outweigh later ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    has_title: bool,
    has_text: bool,
    has_similar_title: bool,
    has_place: bool,
    has_id: bool,
}

struct KnownTask<'a> {
    task: &'a Task,
    title: TextDigest,
    digests: TaskDigests,
}

/// The record that counts for each task that has one, with that task's present id. `records` are
/// oldest first, and so is the result.
pub fn follow_tasks(spec: &Spec, records: &[EvidenceRecord]) -> Vec<EvidenceRecord> {
    let matched = match_tasks(spec, records).into_iter();
    matched.map(|(at, record)| renumbered(record, &spec.tasks[at])).collect()
}

/// The same records as they are stored, each with its task's index in the spec.
pub(super) fn match_tasks<'a>(
    spec: &Spec,
    records: &'a [EvidenceRecord],
) -> Vec<(usize, &'a EvidenceRecord)> {
    if records.is_empty() {
        return Vec::new();
    }
    let tasks: Vec<_> = spec.tasks.iter().map(|task| KnownTask::new(spec, task)).collect();
    let mut by_title = HashMap::<_, Vec<usize>>::new();
    tasks.iter().enumerate().for_each(|(at, it)| by_title.entry(&it.title).or_default().push(at));
    let recorded: HashSet<_> = records.iter().map(|it| TextDigest::of(&it.title)).collect();
    let is_unrecorded = |at: &usize| !recorded.contains(&tasks[*at].title);
    let unrecorded: Vec<_> = (0..tasks.len()).filter(is_unrecorded).collect();

    let mut claims: Vec<(Fit, usize, Vec<usize>)> = Vec::new();
    let mut seen = HashSet::new();
    for (age, record) in records.iter().rev().enumerate() {
        let title = TextDigest::of(&record.title);
        // A held task's record is written again when it is ticked, and any record when it is undone.
        let identity = record.job.as_ref().ok_or((&record.id, &record.title));
        if !seen.insert(identity) {
            continue;
        }
        let has_status = |at: &usize| {
            let is_ticked = tasks[*at].task.status == TaskStatus::Completed;
            is_ticked == (record.held_for.is_none() && !record.is_undone)
        };
        let candidates = by_title.get(&title).cloned().unwrap_or_else(|| {
            let similar = unrecorded.iter().copied().filter(has_status).take(MAX_COMPARED);
            let similar = similar.filter(|at| tasks[*at].is_worded_like(record));
            similar.chain(spec.position(&record.id).filter(is_unrecorded)).collect()
        });
        let rank = |at: &usize| (has_status(at), tasks[*at].fit(record, &title));
        if let Some(best) = candidates.iter().map(rank).max() {
            claims.push((
                best.1,
                age,
                candidates.into_iter().filter(|at| rank(at) == best).collect(),
            ));
        }
    }

    // Among tasks that fit alike, the newest record takes the last, as tasks are done in order.
    claims.sort_by_key(|(fit, age, _)| (Reverse(*fit), *age));
    let mut ages = HashMap::new();
    for (_, age, candidates) in claims {
        if let Some(free) = candidates.into_iter().rfind(|at| !ages.contains_key(at)) {
            ages.insert(free, age);
        }
    }
    let mut matched: Vec<_> = ages.into_iter().collect();
    matched.sort_by_key(|(_, age)| Reverse(*age));
    matched.into_iter().map(|(at, age)| (at, &records[records.len() - 1 - age])).collect()
}

pub(super) fn renumbered(record: &EvidenceRecord, task: &Task) -> EvidenceRecord {
    let mut record = EvidenceRecord { id: task.id.clone(), ..record.clone() };
    if let Some(decision) = &mut record.held_for {
        decision.task_id = task.id.clone();
    }
    record
}

impl<'a> KnownTask<'a> {
    fn new(spec: &Spec, task: &'a Task) -> Self {
        Self { task, title: TextDigest::of(&task.description), digests: spec.digests_of(task) }
    }

    fn is_worded_like(&self, record: &EvidenceRecord) -> bool {
        let (now, then) = (&self.task.description, &record.title);
        now.contains(then) || strsim::sorensen_dice(now, then) >= MIN_SIMILARITY
    }

    fn fit(&self, record: &EvidenceRecord, title: &TextDigest) -> Fit {
        let (digests, has_title) = (record.digests.as_ref(), self.title == *title);
        Fit {
            has_title,
            has_text: digests.is_some_and(|it| it.text == self.digests.text),
            has_similar_title: has_title || self.is_worded_like(record),
            has_place: digests.is_some_and(|it| it.place == self.digests.place),
            has_id: record.id == self.task.id,
        }
    }
}
