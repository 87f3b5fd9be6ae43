//! Plans in the formats of other tools, as they are found, read and marked.

mod finding;
mod reading;

use std::path::Path;

use ignore::WalkBuilder;
use proptest::prelude::*;

use super::*;
use crate::adapters::spec_files::{find, read};
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::spec::fuzzing::check_specs;
use crate::domain::spec::{Spec, SpecSource, TaskId, TaskStatus, Versions};
use crate::domain::testing::seeded;

const SAMPLES: [&str; 9] = [
    "ralphex",
    "superpowers",
    "ralph",
    "backlog",
    "bmad",
    "gsd",
    "prd_json",
    "task_master",
    "table",
];

impl SpecFixture {
    /// One of the projects in `tests/fixtures/plans`, with each of its files `saved` anew.
    fn sample(name: &str, saved: impl Fn(&str) -> String) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/plans").join(name);
        let (project, walk) =
            (Self::with(&[]), WalkBuilder::new(&root).standard_filters(false).build());
        for path in walk.flatten().map(|it| it.into_path()).filter(|it| it.is_file()) {
            let text = saved(&fs::read_to_string(&path).unwrap());
            project.write(path.strip_prefix(&root).unwrap().to_str().unwrap(), text);
        }
        project
    }

    fn spec(&self, wanted: Option<&str>) -> Spec {
        read(&self.checkout, &find(&self.checkout, wanted).unwrap()).unwrap()
    }

    fn mark(&self, ids: &[TaskId], status: TaskStatus) -> Spec {
        let changes: Vec<_> = ids.iter().map(|id| (id.clone(), status)).collect();
        let location = find(&self.checkout, None).unwrap();
        self.store(MarkerStyle::Standard).set_markers(&location, &changes).unwrap();
        self.spec(None)
    }
}

/// The only spec of a project that has these files.
fn spec_of(files: &[(&str, &str)]) -> Spec {
    SpecFixture::with(files).spec(None)
}

fn order(spec: &Spec) -> Vec<&str> {
    Schedule::new(spec, Selection::default()).order().iter().map(|it| it.id.as_str()).collect()
}

fn codes(spec: &Spec) -> Vec<String> {
    spec.diagnostics.iter().map(|it| format!("{}:{}", it.code, it.line)).collect()
}

fn open_ids(spec: &Spec) -> Vec<TaskId> {
    let open = spec.tasks.iter().filter(|it| it.status != TaskStatus::Completed && !it.is_optional);
    open.map(|it| it.id.clone()).collect()
}

/// All that a run takes from a spec, but for where it stands.
fn gist(spec: &Spec) -> String {
    let tasks = spec.tasks.iter().map(|it| {
        let said =
            (&it.id, it.status, it.kind, it.is_optional, &it.requirement_refs, &it.depends_on);
        format!("{said:?} {} {:?}\n", it.description, it.validation_commands)
    });
    let criteria = spec.tasks.iter().map(|it| format!("{:?}\n", spec.cited(it).criteria));
    let head = format!(
        "{:?} {:?} {:?} {:?}\n",
        spec.dialect,
        order(spec),
        spec.validation_commands,
        spec.diagnostics
    );
    [head].into_iter().chain(tasks).chain(criteria).collect::<String>().to_lowercase()
}

#[test]
fn a_plan_reads_and_is_marked_the_same_however_it_was_saved() {
    let ways: [fn(&str) -> String; 7] = [
        str::to_owned,
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', "\r"),
        |text| format!("\u{feff}{text}"),
        |text| format!("\n\n{}", text.replace("\n\n", "\n\n\n").trim_end()),
        |text| text.replace('\n', " \n"),
        |text| {
            let words = [
                "Task",
                "Status",
                "status",
                "Done",
                "done",
                "[x]",
                "Acceptance Criteria",
                "passes",
                "task>",
                "<task",
                "Validation",
            ];
            words
                .iter()
                .fold(text.to_owned(), |text, word| text.replace(word, &word.to_uppercase()))
        },
    ];
    for name in SAMPLES {
        let clean = gist(&SpecFixture::sample(name, str::to_owned).spec(None));
        for (way, saved) in ways.iter().enumerate() {
            let project = SpecFixture::sample(name, saved);
            let before = project.spec(None);
            assert_eq!(gist(&before), clean, "{name}, way {way}");

            let ticked = project.mark(&open_ids(&before), TaskStatus::Completed);
            assert_eq!((open_ids(&ticked), codes(&ticked)), (vec![], vec![]), "{name}, way {way}");
            let restored = ticked.restore_marks(&before).unwrap();
            assert_eq!(restored.source, before.source, "{name}, way {way}");
            let opened = project.mark(&open_ids(&before), TaskStatus::NotStarted);
            assert_eq!(opened.source, before.source, "{name}, way {way}");
        }
    }
}

#[test]
fn a_plan_shows_only_whether_a_task_is_done() {
    for name in SAMPLES.into_iter().filter(|name| *name != "ralph") {
        let project = SpecFixture::sample(name, str::to_owned);
        let before = project.spec(None);
        for status in [TaskStatus::Queued, TaskStatus::InProgress, TaskStatus::NotStarted] {
            assert_eq!(project.mark(&open_ids(&before), status).source, before.source, "{name}");
        }
    }
}

#[test]
fn repeating_a_tick_writes_the_file_that_a_crash_left_out() {
    let project = SpecFixture::sample("gsd", str::to_owned);
    let ids = open_ids(&project.spec(None));
    let ticked = project.mark(&ids, TaskStatus::Completed);
    fs::remove_file(project.checkout.join(".planning/phases/02-shelves/02-01-SUMMARY.md")).unwrap();
    assert_eq!(project.mark(&ids[1..], TaskStatus::Completed).source, ticked.source);
}

#[test]
fn a_users_edit_merges_with_the_runs_ticks() {
    for name in SAMPLES {
        let project = SpecFixture::sample(name, str::to_owned);
        let base = project.spec(None);
        let task = base.tasks.iter().find(|it| it.description.starts_with("Lend")).unwrap();
        let run = project.mark(std::slice::from_ref(&task.id), TaskStatus::Completed).source;
        let path = &base.source.file(task.file_index).path;
        let edited = |source: &SpecSource| {
            source
                .text_of(path)
                .unwrap()
                .replace("Return a", "Shelve a")
                .replace("librarian", "owner")
        };
        let (user, base_text) = (edited(&base.source), base.source.text_of(path).unwrap());
        let versions = Versions { base: base_text, user: &user, run: run.text_of(path).unwrap() };
        let merged = versions.merge(&base.source, path);
        assert_eq!((merged.text, merged.has_lost_edits), (edited(&run), false), "{name}");
    }
}

/// Pieces of every format, to put where they do not belong.
const SCRAPS: [&str; 20] = [
    "",
    "\n",
    "---\n",
    "```",
    "<!--",
    "|",
    "\"",
    "{",
    "]",
    "語",
    "- [ ] ",
    "[x]",
    "\n### Task 2: ",
    "<task>",
    "</",
    "status: ",
    "\u{feff}",
    "\r",
    "(AC: 1-",
    "`",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_plan_is_still_read_marked_restored_and_corrected(
        sample in 0..SAMPLES.len(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..30_usize, prop::sample::select(&SCRAPS[..])), 1..4),
    ) {
        thread_local!(static SOURCES: Vec<SpecSource> = SAMPLES.map(|it| SpecFixture::sample(it, str::to_owned).spec(None).source).into());
        let mut source = SOURCES.with(|sources| sources[sample].clone());
        let text = &mut source.more_tasks.first_mut().unwrap_or(&mut source.tasks).text;
        for (at, length, scrap) in edits {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), scrap);
        }
        let files: String = source.files().map(|it| format!("{}\n{}\x01", it.path.display(), it.text)).collect();
        prop_assert!(check_specs(&(files + "\x02off its shelf\x02off its own shelf")) > 0);
    }
}
