//! Reads, ticks, compares and corrects arbitrary specs.
//!
//! The byte 0x01 parts the input into tasks, requirements, design, a text to find and one to put
//! in its place.
#![no_main]

/// The spec rules and what they use, compiled without the rest of the crate and its dependencies.
#[allow(dead_code, unused_imports)]
#[path = "../../src/domain"]
mod domain {
    pub mod change;
    pub mod decision;
    pub mod diagnostic;
    pub mod error;
    pub mod failure;
    pub mod healing;
    #[path = "settings/model.rs"]
    pub mod settings;
    pub mod spec;
    pub mod suite;
    pub mod text;
}

use std::collections::HashSet;

use domain::healing::{Analysis, Cause, ProposedEdit};
use domain::settings::MarkerStyle;
use domain::spec::{Spec, SpecFile, SpecSource, TaskStatus, plan_correction};

libfuzzer_sys::fuzz_target!(init: domain::spec::silence_expected_panics(), |bytes: &[u8]| {
    let input = String::from_utf8_lossy(bytes);
    let mut parts = input.split('\x01').map(str::to_owned);
    let mut file = |name: &str| parts.next().map(|text| SpecFile { path: name.into(), text });
    let spec = Spec::parse(SpecSource {
        tasks: file("tasks.md").unwrap_or_default(),
        requirements: file("requirements.md").into_iter().collect(),
        design: file("design.md"),
        ..SpecSource::default()
    });
    is_a_tree(&spec);
    ticks_change_only_boxes(&spec);
    if let (Some(find), Some(replace)) = (parts.next(), parts.next()) {
        corrections_can_be_repeated(&spec, &find, &replace);
    }
});

fn is_a_tree(spec: &Spec) {
    let mut seen = HashSet::new();
    for task in &spec.tasks {
        assert!(task.parent_id.as_ref().is_none_or(|parent| seen.contains(parent)));
        assert!(seen.insert(task.id.clone()), "{} is there twice", task.id);
        assert!(task.depends_on.iter().all(|id| spec.task(id).is_some()));
    }
    assert!(!spec.tasks.is_empty() || spec.runnable().is_err());
}

fn ticks_change_only_boxes(spec: &Spec) {
    let ticks: Vec<_> =
        spec.tasks.iter().map(|it| (it.id.clone(), TaskStatus::Completed)).collect();
    let mut ticked = spec.clone();
    ticked.splice(&spec.splices(&ticks, MarkerStyle::Standard));
    let read_again = Spec::parse(ticked.source.clone());
    assert_eq!(read_again.tasks, ticked.tasks);
    assert!(read_again.tasks.iter().map(|it| (it.id.clone(), it.status)).eq(ticks));
    assert_eq!(read_again.concerns_since(spec), []);
    let put_back = read_again.with_boxes_of(spec).map_or(ticked.source.tasks.text, |it| it.text);
    assert_eq!(put_back, spec.source.tasks.text);
}

fn corrections_can_be_repeated(spec: &Spec, find: &str, replace: &str) {
    let Some(task) = spec.tasks.first() else { return };
    let targets = [
        (Cause::Task, "tasks.md"),
        (Cause::Requirement, "requirements.md"),
        (Cause::Design, "design.md"),
    ];
    for (cause, file) in targets {
        let edit = ProposedEdit { file: file.into(), find: find.into(), replace: replace.into() };
        let analysis = Analysis {
            root_cause: String::new(),
            cause,
            correction: replace.into(),
            edit: Some(edit),
            alternatives: Vec::new(),
        };
        let Ok(edit) = plan_correction(spec, &task.id, &analysis) else { continue };
        let edited = spec.edited(&edit).expect("a planned edit fits").expect("and is not made yet");
        assert_eq!(edited.tasks.len(), spec.tasks.len());
        assert_eq!(edited.edited(&edit), Ok(None));
    }
}
