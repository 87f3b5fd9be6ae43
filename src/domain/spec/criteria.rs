//! Finds the acceptance criteria that a task, a property or a test's tag names.

use std::collections::HashMap;

use super::digest::TextDigest;
use super::model::{Spec, Task};
use super::references::{EVERY_REQUIREMENT, entries, key_of};
use super::words::enclosing_ids;

/// A criterion, or a requirement that has none and so stands for itself.
#[derive(Debug)]
pub struct IndexedCriterion<'a> {
    pub id: &'a str,
    pub text: &'a str,
    pub digest: TextDigest,
    /// The index of its requirement in the spec.
    pub requirement: usize,
}

/// All the criteria of a spec. Each is known by its index in `all`.
#[derive(Debug)]
pub struct Criteria<'a> {
    spec: &'a Spec,
    pub all: Vec<IndexedCriterion<'a>>,
    /// The criteria at or under each normalised id.
    by_key: HashMap<String, Vec<usize>>,
}

impl<'a> Criteria<'a> {
    pub fn of(spec: &'a Spec) -> Self {
        let (mut all, mut by_key) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (requirement, it) in spec.requirements.iter().enumerate() {
            for (id, text) in entries(it) {
                let key = key_of(id);
                for key in enclosing_ids(&key).chain([key.as_str()]) {
                    by_key.entry(key.to_owned()).or_default().push(all.len());
                }
                all.push(IndexedCriterion { id, text, digest: TextDigest::of(text), requirement });
            }
        }
        Self { spec, all, by_key }
    }

    /// The criterion that `reference` names, or all those of the requirement that it names.
    pub fn under(&self, reference: &str) -> &[usize] {
        self.by_key.get(&key_of(reference)).map_or(&[], Vec::as_slice)
    }

    /// The one criterion that `reference` can mean.
    pub fn named(&self, reference: &str) -> Option<usize> {
        if let [only] = self.under(reference) { Some(*only) } else { None }
    }

    /// The criterion that had this id and text. Its text counts first, as it may be renumbered.
    pub fn unchanged(&self, id: &str, digest: &TextDigest) -> Option<usize> {
        let in_place = self.named(id).filter(|at| self.all[*at].digest == *digest);
        in_place.or_else(|| self.all.iter().position(|it| it.digest == *digest))
    }

    /// The criteria that a property, named as in `Property 3`, validates one by one.
    pub fn validated_by(&self, property: &str) -> impl Iterator<Item = usize> {
        let property = self.spec.properties.iter().find(|it| it.name() == property);
        property.into_iter().flat_map(|it| &it.requirement_refs).filter_map(|it| self.named(it))
    }

    /// The criteria that `task` cites one by one or, if it cites nothing, its nearest parent does.
    pub fn cited_by_number(&self, task: &'a Task) -> impl Iterator<Item = usize> {
        self.specific_references(task).filter_map(|it| self.named(it))
    }

    /// As [`Self::cited_by_number`], with the criteria of whole requirements and of properties.
    pub fn concerning(&self, task: &'a Task) -> impl Iterator<Item = usize> {
        let cited = self.specific_references(task).flat_map(|it| self.under(it)).copied();
        cited.chain(task.property_refs.iter().flat_map(|it| self.validated_by(it)))
    }

    /// For each criterion, whether some task cites it in any way.
    pub fn planned(&self) -> Vec<bool> {
        let tasks = || self.spec.tasks.iter().filter(|task| !task.is_struck);
        let mut planned = vec![tasks().any(|task| task.cites_all); self.all.len()];
        tasks().flat_map(|task| self.concerning(task)).for_each(|at| planned[at] = true);
        planned
    }

    /// "All" is read as a list of every requirement, and says nothing about any one of them.
    fn specific_references(&self, task: &'a Task) -> impl Iterator<Item = &'a String> {
        let mut lineage = [task].into_iter().chain(self.spec.ancestors(task));
        let citing = lineage.find(|it| !it.requirement_refs.is_empty()).unwrap_or(task);
        let is_whole = |id: &str| {
            id == EVERY_REQUIREMENT || self.spec.requirements.iter().any(|it| it.id == id)
        };
        citing.requirement_refs.iter().filter(move |id| !(citing.cites_all && is_whole(id)))
    }
}
