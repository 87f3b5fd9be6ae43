//! Looks up the requirements and properties that tasks cite.

use std::collections::{HashMap, HashSet};

use super::fields::{LineFields, Mention};
use super::line::SpecLine;
use super::model::{Property, Requirement, Spec, Task};
use super::problem::{Problem, Problems};
use super::words::{enclosing_ids, prefix_of};

/// The limit on references per task or property.
const MAX_REFERENCES: usize = 256;
/// Means every requirement, when they cannot be listed.
pub const EVERY_REQUIREMENT: &str = "All";

/// The parts of a spec that a task must satisfy.
#[derive(Debug, Default)]
pub struct Cited<'a> {
    /// Ids with their text. A requirement that has no criteria is listed itself.
    pub criteria: Vec<(&'a str, &'a str)>,
    pub properties: Vec<&'a Property>,
}

impl Spec {
    /// What `task` cites or, if it cites nothing, what its nearest parent does.
    pub(crate) fn cited<'a>(&'a self, task: &'a Task) -> Cited<'a> {
        let nearest = |refs: fn(&Task) -> &Vec<String>| {
            let mut lineage = [task].into_iter().chain(self.ancestors(task)).map(refs);
            lineage.find(|refs| !refs.is_empty()).map_or(&[][..], Vec::as_slice)
        };
        let named = nearest(|task| &task.property_refs);
        let properties = self.properties.iter().filter(|it| named.contains(&it.name())).collect();

        let references = nearest(|task| &task.requirement_refs);
        let cites_all = references.iter().any(|reference| reference == EVERY_REQUIREMENT);
        let keys: HashSet<String> = references.iter().map(|id| key_of(id)).collect();
        let is_cited = |id: &str| {
            let key = key_of(id);
            cites_all || keys.contains(&key) || enclosing_ids(&key).any(|it| keys.contains(it))
        };
        let entries = self.requirements.iter().filter(|_| !references.is_empty()).flat_map(entries);
        Cited { criteria: entries.filter(|(id, _)| is_cited(id)).collect(), properties }
    }

    /// The requirement that `reference` names, or names a criterion of.
    pub(crate) fn requirement_of(&self, reference: &str) -> Option<&Requirement> {
        let key = key_of(reference);
        let named = |key: &str| self.requirements.iter().find(|it| key_of(&it.id) == key);
        [key.as_str()].into_iter().chain(enclosing_ids(&key)).find_map(named)
    }
}

impl Property {
    /// As tasks cite it: `Property 3`.
    pub(crate) fn name(&self) -> String {
        property_name(self.number)
    }
}

fn property_name(number: u32) -> String {
    format!("Property {number}")
}

/// The ids and text of the criteria of `requirement`, or its own if it has none.
pub fn entries(requirement: &Requirement) -> impl Iterator<Item = (&str, &str)> {
    let criteria = &requirement.acceptance_criteria;
    let itself = criteria.is_empty().then_some((&*requirement.id, &*requirement.user_story));
    criteria.iter().map(|criterion| (&*criterion.id, &*criterion.text)).chain(itself)
}

/// Normalises an id, so that `NFR-001` matches `NFR1`, and `FR-2.1` matches `R2.1` and `2.1`.
pub fn key_of(id: &str) -> String {
    let prefix = prefix_of(id);
    let letters = prefix.replace('-', "").to_uppercase();
    let letters = if matches!(&*letters, "R" | "REQ" | "FR") { "" } else { &letters };
    let numbers: Vec<&str> =
        id[prefix.len()..].split('.').map(|it| it.trim_start_matches('0')).collect();
    format!("{letters}{}", numbers.join("."))
}

/// The ids that can be cited. If a file is missing, references into it are not reported as unknown.
#[derive(Default)]
pub struct Catalogue {
    requirement_ids: Vec<String>,
    /// The ids of all criteria, in order.
    entry_ids: Vec<String>,
    /// The first entry at or under each key; none without a requirements file.
    positions: Option<HashMap<String, usize>>,
    properties: Option<HashSet<u32>>,
}

impl Catalogue {
    pub fn learn_requirements(&mut self, requirements: &[Requirement]) {
        self.requirement_ids = requirements.iter().map(|it| it.id.clone()).collect();
        self.entry_ids = requirements.iter().flat_map(entries).map(|(id, _)| id.into()).collect();
        let positions = self.positions.insert(HashMap::new());
        for (at, id) in self.entry_ids.iter().enumerate() {
            let key = key_of(id);
            for key in enclosing_ids(&key).chain([key.as_str()]) {
                positions.entry(key.to_owned()).or_insert(at);
            }
        }
    }

    pub fn learn_properties(&mut self, properties: &[Property]) {
        self.properties = Some(properties.iter().map(|property| property.number).collect());
    }

    /// Adds the requirements that `line` cites to `cited`, and reports those that do not exist.
    pub fn cite_requirements(
        &self,
        fields: &LineFields,
        cited: &mut Vec<String>,
        line: &SpecLine<'_>,
        problems: &mut Problems<'_>,
    ) {
        if fields.cites_all && (1..MAX_REFERENCES).contains(&self.requirement_ids.len()) {
            self.requirement_ids.iter().for_each(|id| _ = push_new(cited, id));
        } else if fields.cites_all {
            push_new(cited, EVERY_REQUIREMENT);
        }
        for mention in &fields.requirements {
            for id in self.expand_range(mention, MAX_REFERENCES.saturating_sub(cited.len())) {
                let exists = self.position(&id).is_some();
                let is_new = (exists || mention.is_field) && push_new(cited, &id);
                if is_new && !exists && self.positions.is_some() {
                    problems.add(line, Problem::UnknownRequirement(id));
                }
            }
        }
    }

    /// Adds the properties that `line` cites to `cited`, and reports those that do not exist.
    pub fn cite_properties(
        &self,
        fields: &LineFields,
        cited: &mut Vec<String>,
        line: &SpecLine<'_>,
        problems: &mut Problems<'_>,
    ) {
        for mention in &fields.properties {
            let room = MAX_REFERENCES - cited.len();
            let numbers = mention.expanded(room).unwrap_or_else(|| mention.ends());
            for number in numbers.iter().filter_map(|number| number.parse().ok()) {
                let exists = self.properties.as_ref().is_some_and(|known| known.contains(&number));
                let name = property_name(number);
                let is_new = (exists || mention.is_field) && push_new(cited, &name);
                if is_new && !exists && self.properties.is_some() {
                    problems.add(line, Problem::UnknownProperty(name));
                }
            }
        }
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.positions.as_ref()?.get(&key_of(id)).copied()
    }

    /// The ids of a range, by counting (`1.1-1.5`) or by their order in the file (`1.3-2.2`).
    fn expand_range(&self, mention: &Mention, most: usize) -> Vec<String> {
        let by_order = || {
            let (from, to) =
                (self.position(&mention.first)?, self.position(mention.last.as_ref()?)?);
            let ids = self.entry_ids.get(from..=to)?;
            (1..=most).contains(&ids.len()).then(|| ids.to_vec())
        };
        mention.expanded(most).or_else(by_order).unwrap_or_else(|| mention.ends())
    }
}

fn push_new(list: &mut Vec<String>, id: &str) -> bool {
    let is_new = list.len() < MAX_REFERENCES && !list.iter().any(|known| known == id);
    list.extend(is_new.then(|| id.to_owned()));
    is_new
}
