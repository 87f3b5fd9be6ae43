//! Tells a parent that orders work of its own from one that only groups its children.

use std::collections::HashSet;

use super::wording::Wording;
use crate::domain::spec::model::{OwnWork, TaskKind};
use crate::domain::spec::tasks::ParsedTask;
use crate::domain::text::file_names;

/// What the tasks below a parent take on.
#[derive(Default, Clone)]
struct Below<'a> {
    has_code: bool,
    files: HashSet<&'a str>,
}

/// The own work of each task, given the `kinds` of all.
pub fn own_work(tasks: &[ParsedTask<'_>], kinds: &[TaskKind]) -> Vec<OwnWork> {
    let mut below: Vec<Option<Below>> = vec![None; tasks.len()];
    let mut found = vec![OwnWork::None; tasks.len()];
    let is_required = |it: &ParsedTask<'_>, parent: usize| {
        !it.task.is_struck && it.task.is_optional == tasks[parent].task.is_optional
    };
    let with_required_child: HashSet<usize> =
        tasks.iter().filter_map(|it| it.parent.filter(|parent| is_required(it, *parent))).collect();
    // Children come after their parents.
    for (at, ParsedTask { task, item, parent, .. }) in tasks.iter().enumerate().rev() {
        let files = || file_names(&task.description).chain(file_names(&task.details));
        let own = below[at].take();
        if let (Some(own), TaskKind::Code) = (&own, kinds[at]) {
            let words = Wording::of(item);
            let asks_for_more =
                words.has_orders() || files().any(|file| !own.files.contains(base_name(file)));
            found[at] = match (own.has_code, asks_for_more) {
                (true, false) => OwnWork::None,
                (true, true) => OwnWork::Unclear,
                (false, true) => OwnWork::Ordered,
                (false, false) if words.is_titled_as_order() => OwnWork::Ordered,
                (false, false) => OwnWork::Unclear,
            };
        }
        if let Some(parent) = parent {
            let (own, above) = (own.unwrap_or_default(), below[*parent].get_or_insert_default());
            // Where all are optional, the parent closes with them only in a run that has them.
            let are_all_optional = !with_required_child.contains(parent);
            if is_required(&tasks[at], *parent) || (are_all_optional && !task.is_struck) {
                above.has_code |= own.has_code || kinds[at] == TaskKind::Code;
                above.files.extend(own.files.into_iter().chain(files().map(base_name)));
            }
        }
    }
    found
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
