//! What holds for any spec, however damaged. The fuzz target and a property test both check it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;

use super::{
    ProjectFiles, Spec, SpecFile, SpecLocation, SpecSource, TaskStatus, plan_correction, specs_at,
    specs_in,
};
use crate::domain::analysis::{Analysis, Cause, ProposedEdit};
use crate::domain::settings::MarkerStyle;

const ROOT: &str = "/project";

/// Finds, reads, ticks, restores and corrects the specs of the project that `input` describes.
///
/// The byte 0x01 parts its files, each of which has its path on the first line. After the files may
/// come 0x02, a text to find, 0x02, and a text to put in its place.
///
/// Returns how many specs there were, and panics if one breaks a rule.
pub fn check_specs(input: &str) -> usize {
    let mut parts = input.split('\x02');
    let project = MemoryProject::of(parts.next().unwrap_or_default());
    let (root, edit) = (Path::new(ROOT), parts.next().zip(parts.next()));
    let mut locations = specs_in(root, &project, |_| true);
    if locations.is_empty() {
        locations.extend(project.0.keys().take(1).flat_map(|it| specs_at(root, it, &project)));
    }
    let specs = locations.iter().filter_map(|it| project.source(it)).map(Spec::parse);
    let check = |spec: &Spec| {
        is_a_tree(spec);
        ticks_change_only_marks(spec);
        edit.inspect(|(find, replace)| corrections_can_be_repeated(spec, find, replace));
    };
    specs.inspect(check).count()
}

fn is_a_tree(spec: &Spec) {
    let mut seen = HashSet::new();
    for task in &spec.tasks {
        assert!(task.parent_id.as_ref().is_none_or(|parent| seen.contains(parent)));
        assert!(seen.insert(task.id.clone()), "{} is there twice", task.id);
        assert!(task.depends_on.iter().all(|id| spec.task(id).is_some()));
    }
    assert!(!spec.tasks.is_empty() || spec.runnable().is_err());
}

fn ticks_change_only_marks(spec: &Spec) {
    let ticks: Vec<_> =
        spec.tasks.iter().map(|it| (it.id.clone(), TaskStatus::Completed)).collect();
    let ticked = if spec.is_plan() {
        Spec::parse(spec.with_statuses(&ticks, DateTime::default()))
    } else {
        let mut in_place = spec.clone();
        in_place.splice(&spec.splices(&ticks, MarkerStyle::Standard));
        let read_again = Spec::parse(in_place.source.clone());
        assert_eq!(read_again.tasks, in_place.tasks);
        read_again
    };
    assert_eq!(ticked.tasks.iter().map(|it| (it.id.clone(), it.status)).collect::<Vec<_>>(), ticks);
    let restored = Spec::parse(ticked.restore_marks(spec).map_or(ticked.source, |it| it.source));
    assert_eq!(restored.source, spec.source);
}

fn corrections_can_be_repeated(spec: &Spec, find: &str, replace: &str) {
    let Some(task) = spec.tasks.first() else { return };
    let causes = [Cause::Task, Cause::Requirement, Cause::Design];
    for (file, cause) in spec.source.files().flat_map(|file| causes.map(|cause| (file, cause))) {
        let file = file.path.display().to_string();
        let analysis = Analysis {
            root_cause: String::new(),
            cause,
            correction: replace.into(),
            edit: Some(ProposedEdit { file, find: find.into(), replace: replace.into() }),
            alternatives: Vec::new(),
        };
        let Ok(edit) = plan_correction(spec, &task.id, &analysis) else { continue };
        let edited = spec.edited(&edit).expect("a planned edit fits").expect("and is not made yet");
        assert_eq!(edited.tasks.len(), spec.tasks.len());
        assert_eq!(edited.edited(&edit), Ok(None));
    }
}

/// The texts of files, by their absolute paths.
struct MemoryProject<'a>(BTreeMap<PathBuf, &'a str>);

impl<'a> MemoryProject<'a> {
    fn of(input: &'a str) -> Self {
        let files = input.split('\x01').filter_map(|file| file.split_once('\n'));
        Self(files.map(|(path, text)| (Path::new(ROOT).join(path), text)).collect())
    }

    fn source(&self, location: &SpecLocation) -> Option<SpecSource> {
        let read = |path: &PathBuf| Some(SpecFile { path: path.clone(), text: self.text(path)? });
        let parts = location.dialect.format().parts(location, self);
        let mut task_files = parts.tasks.iter().filter_map(read);
        Some(SpecSource {
            location: location.clone(),
            tasks: task_files.next()?,
            more_tasks: task_files.collect(),
            requirements: parts.requirements.iter().filter_map(read).collect(),
            design: parts.design.as_ref().and_then(read),
            trackers: location.trackers().iter().filter_map(read).collect(),
            outside: parts.outside,
        })
    }
}

impl ProjectFiles for MemoryProject<'_> {
    fn exists(&self, path: &Path) -> bool {
        self.text(path).is_some() || self.is_folder(path)
    }

    fn text(&self, path: &Path) -> Option<String> {
        self.0.get(&Path::new(ROOT).join(path)).map(|text| (*text).to_owned())
    }

    fn is_folder(&self, path: &Path) -> bool {
        !self.below(path, usize::MAX).is_empty()
    }

    fn below(&self, folder: &Path, depth: usize) -> Vec<PathBuf> {
        let absolute = Path::new(ROOT).join(folder);
        let inside = self.0.keys().filter_map(|path| path.strip_prefix(&absolute).ok());
        let near = inside.filter(|it| (1..=depth).contains(&it.iter().count()));
        near.map(|it| folder.join(it)).collect()
    }
}
