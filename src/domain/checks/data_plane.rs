//! Compares a spec's target data plane with the current one.

use std::collections::{BTreeMap, HashMap};

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

use crate::domain::text::one_line;

const TARGET_FILE: &str = "data-plane-target.yaml";
const CURRENT_FILE: &str = "data-plane-current.yaml";
/// The size limit of a document with its aliases expanded, roughly in bytes of memory.
const MAX_WEIGHT: usize = 8 << 20;
const NODE_WEIGHT: usize = 64;
const MAX_DEPTH: usize = 64;
const MAX_DIFFERENCES: usize = 50;
const MAX_SHOWN_CHARS: usize = 80;

/// Describes each difference between two YAML texts in a sentence. The order of keys and list items
/// does not matter. A text that cannot be parsed counts as a difference.
pub fn data_plane(target: &str, current: &str) -> Vec<String> {
    let (target, current) = match (load(target), load(current)) {
        (Ok(target), Ok(current)) => (target, current),
        (Err(cause), _) => return vec![format!("{TARGET_FILE} cannot be read: {cause}")],
        (_, Err(cause)) => return vec![format!("{CURRENT_FILE} cannot be read: {cause}")],
    };
    let mut differences = Vec::new();
    compare("", &target, &current, &mut differences);
    if differences.len() > MAX_DIFFERENCES {
        let more = differences.split_off(MAX_DIFFERENCES).len();
        differences.push(format!("and {more} more differences"));
    }
    differences
}

fn load(text: &str) -> Result<Yaml, String> {
    check_limits(text)?;
    let mut documents = YamlLoader::load_from_str(text).map_err(|cause| cause.to_string())?;
    Ok(match documents.len() {
        0 | 1 => documents.pop().unwrap_or(Yaml::Null),
        _ => Yaml::Array(documents),
    })
}

/// Measures the document as it would be once loaded, without expanding any alias.
fn check_limits(text: &str) -> Result<(), String> {
    struct OpenCollection {
        anchor: usize,
        weight_before: usize,
        height: usize,
    }

    let mut parser = Parser::new_from_str(text);
    let mut anchors: HashMap<usize, (usize, usize)> = HashMap::new();
    let mut open: Vec<OpenCollection> = Vec::new();
    let mut weight = 0;
    loop {
        let (event, _) = parser.next_token().map_err(|cause| cause.to_string())?;
        let (anchor, weight_before, height) = match event {
            Event::StreamEnd => return Ok(()),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push(OpenCollection { anchor, weight_before: weight, height: 0 });
                weight += NODE_WEIGHT;
                (0, weight, 0)
            }
            Event::SequenceEnd | Event::MappingEnd => match open.pop() {
                Some(node) => (node.anchor, node.weight_before, node.height + 1),
                None => continue,
            },
            Event::Scalar(value, _, anchor, _) => {
                let before = weight;
                weight += NODE_WEIGHT + value.len();
                (anchor, before, 0)
            }
            Event::Alias(anchor) => {
                let (expanded, height) = anchors.get(&anchor).copied().unwrap_or_default();
                weight += expanded;
                (0, weight, height)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, (weight - weight_before, height));
            // The loader keeps a copy of each anchored node.
            weight += weight - weight_before;
        }
        if weight > MAX_WEIGHT {
            return Err(format!("it expands to more than {} MiB", MAX_WEIGHT >> 20));
        }
        if open.len() + height > MAX_DEPTH {
            return Err(format!("it nests more than {MAX_DEPTH} deep"));
        }
        if let Some(parent) = open.last_mut() {
            parent.height = parent.height.max(height);
        }
    }
}

fn compare(at: &str, target: &Yaml, current: &Yaml, differences: &mut Vec<String>) {
    let is_same_kind = target.is_hash() == current.is_hash()
        || [target, current].iter().any(|side| side.is_null());
    let (Some(wanted), Some(found), true) = (members(target), members(current), is_same_kind)
    else {
        let (wanted, found) = (canonical(target), canonical(current));
        if wanted != found {
            let at = if at.is_empty() { "the document" } else { at };
            let (wanted, found) = (shown(&wanted), shown(&found));
            differences.push(format!("{at} is {found}, and the target is {wanted}"));
        }
        return;
    };
    let below = |name: &str| [at, if at.is_empty() { "" } else { "." }, &shown(name)].concat();
    for (name, wanted) in &wanted {
        match found.get(name) {
            Some(found) => compare(&below(name), wanted, found, differences),
            None => differences.push(format!("{} is missing", below(name))),
        }
    }
    let extra = found.keys().filter(|name| !wanted.contains_key(*name));
    differences.extend(extra.map(|name| format!("{} is not in the target", below(name))));
}

/// The members of a mapping by key, or of a list by their `name` or `id`, or else their content.
fn members(node: &Yaml) -> Option<BTreeMap<String, &Yaml>> {
    match node {
        Yaml::Hash(map) => Some(map.iter().map(|(key, value)| (canonical(key), value)).collect()),
        Yaml::Array(items) => {
            let mut members = BTreeMap::new();
            for item in items {
                let label = [&item["name"], &item["id"]].into_iter().find(|v| !v.is_badvalue());
                let label = label.map(canonical).filter(|label| !members.contains_key(label));
                members.insert(label.unwrap_or_else(|| canonical(item)), item);
            }
            Some(members)
        }
        Yaml::Null => Some(BTreeMap::new()),
        _ => None,
    }
}

/// A node as text that does not depend on order.
fn canonical(node: &Yaml) -> String {
    let sorted = |mut parts: Vec<String>| {
        parts.sort();
        parts.join(", ")
    };
    match node {
        Yaml::String(text) | Yaml::Real(text) => text.clone(),
        Yaml::Integer(number) => number.to_string(),
        Yaml::Boolean(flag) => flag.to_string(),
        Yaml::Array(items) => format!("[{}]", sorted(items.iter().map(canonical).collect())),
        Yaml::Hash(map) => {
            let pairs = map.iter().map(|(k, v)| format!("{}: {}", canonical(k), canonical(v)));
            format!("{{{}}}", sorted(pairs.collect()))
        }
        Yaml::Null | Yaml::Alias(_) | Yaml::BadValue => "null".to_owned(),
    }
}

fn shown(text: &str) -> String {
    one_line(text, MAX_SHOWN_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_aliases_make_no_difference() {
        let target = "a: &t [x, y]\nb: *t\ntables: [{name: p, size: 1}, {name: q}]";
        let current = "tables: [{name: q}, {size: 1, name: p}]\nb: [y, x]\na: [x, y]";
        assert_eq!(data_plane(target, current), [""; 0]);
    }

    #[test]
    fn missing_extra_and_changed_parts_are_named() {
        let target = "tables: [{name: users, key: id}, {name: orders}]";
        let current = "tables: [{name: users, key: email}]\nqueues: 2";
        let expected = [
            "tables.orders is missing",
            "tables.users.key is email, and the target is id",
            "queues is not in the target",
        ];
        assert_eq!(data_plane(target, current), expected);
        assert_eq!(data_plane(target, ""), ["tables is missing"]);
    }

    #[test]
    fn broken_deep_and_explosive_documents_are_refused() {
        let mut bomb = "a0: &a0 [x, x]\n".to_owned();
        (1..40).for_each(|n| bomb += &format!("a{n}: &a{n} [*a{m}, *a{m}]\n", m = n - 1));
        let cases = [("a: [", "line"), (&bomb, "expands"), (&"- ".repeat(10_000), "nests")];
        for (text, cause) in cases {
            let found = data_plane("a: 1", text).concat();
            assert!(found.starts_with(CURRENT_FILE) && found.contains(cause), "{found}");
        }
    }
}
