//! The formats of specs. Each is one file here, and nothing else tells them apart.

mod backlog;
mod bmad;
mod checklist;
mod gsd;
mod kiro;
mod open_spec;
mod prd_json;
mod ralphex;
mod spec_kit;
mod superpowers;
mod task_master;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::line::SpecLine;
use super::list::CheckboxList;
use super::model::{Dialect, Spec, SpecLocation, Task};
use super::plan::headings::{SameLevel, Sections};
use super::plan::{ParsedPlan, table};
use super::problem::Problems;
use super::source::SpecSource;

pub use self::kiro::KIRO_SPECS;

pub const TASKS_FILE: &str = "tasks.md";

/// Of two formats that fit a file equally well, the earlier one reads it.
const DIALECTS: [Dialect; 11] = {
    use Dialect::*;
    [
        Kiro,
        OpenSpec,
        SpecKit,
        TaskMaster,
        PrdJson,
        Gsd,
        Backlog,
        Bmad,
        Superpowers,
        Ralphex,
        Checklist,
    ]
};

impl Dialect {
    pub(crate) fn format(self) -> &'static dyn SpecFormat {
        match self {
            Self::Kiro => &kiro::Kiro,
            Self::SpecKit => &spec_kit::SpecKit,
            Self::OpenSpec => &open_spec::OpenSpec,
            Self::Checklist => &checklist::Checklist,
            Self::Ralphex => &ralphex::Ralphex,
            Self::Superpowers => &superpowers::Superpowers,
            Self::Backlog => &backlog::BacklogMd,
            Self::Bmad => &bmad::Bmad,
            Self::Gsd => &gsd::Gsd,
            Self::PrdJson => &prd_json::PrdJson,
            Self::TaskMaster => &task_master::TaskMaster,
        }
    }
}

/// How one tool lays out a spec, writes its tasks and marks them as done.
pub trait SpecFormat {
    /// Its name for people.
    fn title(&self) -> &'static str;

    /// What a task is, as a clause for a message.
    fn expected(&self) -> &'static str {
        "a task is a line such as `- [ ] 1. Title`"
    }

    /// Where its tool keeps task files.
    fn places(&self) -> &'static [UsualPlace];

    /// Whether `candidate` is one of its task files, even one that lacks something.
    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match>;

    /// The names of the specs in a file that fits.
    fn names(&self, candidate: &TaskFile<'_>) -> Vec<String> {
        vec![usual_name(candidate.path)]
    }

    fn precedence(&self, _location: &SpecLocation, _files: &dyn ProjectFiles) -> Precedence {
        if self.has_folder() { Precedence::Spec } else { Precedence::Plan }
    }

    /// Whether each spec has a folder to itself.
    fn has_folder(&self) -> bool {
        self.requirements_file().is_some()
    }

    /// The requirements file that a spec is expected to have.
    fn requirements_file(&self) -> Option<&'static str> {
        None
    }

    /// The design file that a spec is expected to have.
    fn design_file(&self) -> Option<&'static str> {
        None
    }

    /// Whether its tasks are meant to cite no requirements, although it has some.
    fn leaves_requirements_uncited(&self) -> bool {
        false
    }

    fn parts(&self, location: &SpecLocation, _files: &dyn ProjectFiles) -> SpecParts {
        let beside = |name| location.tasks_file.with_file_name(name);
        SpecParts {
            requirements: Vec::from_iter(self.requirements_file().map(beside)),
            design: self.design_file().map(beside),
            ..SpecParts::of(location)
        }
    }

    /// Where the files are, or would be, that decide what counts as done.
    fn trackers(&self, _location: &SpecLocation) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Those of the trackers that go into a task's commit.
    fn written_trackers(&self, _location: &SpecLocation) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The files that its tool has an agent read, besides those that the spec names.
    fn documents(&self, _location: &SpecLocation, _files: &dyn ProjectFiles) -> Vec<PathBuf> {
        Vec::new()
    }

    /// By default the tasks are checkboxes; with none, they are the rows of a table, or headings.
    fn read<'a>(&self, source: &'a SpecSource, problems: &mut Problems<'a>) -> Reading<'a> {
        Reading::of_list(CheckboxList::of(&source.tasks.text), problems)
    }

    /// Makes the trackers in `source` agree with an update, which its marks show already.
    fn update_trackers(&self, _update: &ProgressUpdate<'_>, _source: &mut SpecSource) {}
}

/// A project's files. A path is relative to its root, or absolute.
pub trait ProjectFiles {
    fn exists(&self, path: &Path) -> bool;

    /// `None` if the file is missing, too large or not text.
    fn text(&self, path: &Path) -> Option<String>;

    fn is_folder(&self, path: &Path) -> bool;

    /// The files at most `depth` levels below `folder`, sorted, and but for hidden ones.
    fn below(&self, folder: &Path, depth: usize) -> Vec<PathBuf>;
}

/// Where task files are kept: at most `depth` levels below `folder`, with a name that `is_named`
/// takes in lower case. With a depth of 0, the folder is the plan.
pub struct UsualPlace {
    folder: &'static str,
    depth: usize,
    is_named: fn(&str) -> bool,
}

/// A file or a folder that may hold tasks. Its path is absolute.
pub struct TaskFile<'a> {
    path: &'a Path,
    /// Empty if it cannot be read.
    text: &'a str,
    files: &'a dyn ProjectFiles,
    /// Several formats look at it, and it is costly.
    markdown: OnceCell<CheckboxList<'a>>,
}

/// How sure a format is of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    Certain,
    Likely,
    Possible,
}

/// Which specs are considered when none is named: those of the first kind that has any to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Spec,
    Plan,
    /// A plan that its tool takes in turn with others, in the order of their numbers.
    InSeries,
    OnlyByName,
}

/// The paths of a spec's files. Only the task files must exist.
#[derive(Debug, Default)]
pub struct SpecParts {
    pub tasks: Vec<PathBuf>,
    pub requirements: Vec<PathBuf>,
    pub design: Option<PathBuf>,
    /// As in [`SpecSource`].
    pub outside: BTreeMap<String, bool>,
}

pub enum Reading<'a> {
    List(CheckboxList<'a>),
    Plan(ParsedPlan<'a>),
}

/// Tasks of `spec` that are being marked. Those that are `ticked` may be done already.
pub struct ProgressUpdate<'a> {
    pub spec: &'a Spec,
    pub ticked: Vec<&'a Task>,
    pub opened: Vec<&'a Task>,
    /// Whether no required task is open afterwards.
    pub is_finished: bool,
}

impl SpecParts {
    fn of(location: &SpecLocation) -> Self {
        Self { tasks: vec![location.tasks_file.clone()], ..Self::default() }
    }
}

impl<'a> Reading<'a> {
    fn of_list(list: CheckboxList<'a>, problems: &mut Problems<'a>) -> Self {
        if !list.items.is_empty() {
            return Self::List(list);
        }
        let (rows, lines) = (table::units(&list.outline.lines), &list.outline.lines);
        let plan = match rows.is_empty() {
            true => Sections::of(lines, SameLevel::EndsIt).into_plan(&list.outline, problems),
            false => ParsedPlan { units: rows, ..ParsedPlan::default() },
        };
        if plan.units.is_empty() {
            Self::List(list)
        } else {
            Self::Plan(ParsedPlan { has_fields: true, ..plan })
        }
    }
}

impl<'a> TaskFile<'a> {
    fn new(path: &'a Path, text: &'a str, files: &'a dyn ProjectFiles) -> Self {
        Self { path, text, files, markdown: OnceCell::new() }
    }

    fn markdown(&self) -> &CheckboxList<'a> {
        self.markdown.get_or_init(|| CheckboxList::of(self.text))
    }

    fn lines(&self) -> &[SpecLine<'a>] {
        &self.markdown().outline.lines
    }

    fn name(&self) -> String {
        lower_name(self.path)
    }

    fn is_in(&self, folder: &str) -> bool {
        self.path.ancestors().any(|it| it.ends_with(folder))
    }

    /// Whether it is a `tasks.md` with a file of one of these `names` beside it.
    fn is_beside(&self, names: &[&str]) -> bool {
        self.path.ends_with(TASKS_FILE)
            && names.iter().any(|it| self.files.exists(&self.path.with_file_name(it)))
    }
}

impl UsualPlace {
    const fn new(folder: &'static str, depth: usize, is_named: fn(&str) -> bool) -> Self {
        Self { folder, depth, is_named }
    }

    fn task_files(&self, files: &dyn ProjectFiles) -> Vec<PathBuf> {
        let folder = Path::new(self.folder);
        match self.depth {
            0 => Vec::from_iter(files.exists(folder).then(|| folder.to_owned())),
            depth => files
                .below(folder, depth)
                .into_iter()
                .filter(|it| (self.is_named)(&lower_name(it)))
                .collect(),
        }
    }

    fn has(&self, path: &Path) -> bool {
        let depth = path.strip_prefix(self.folder).map(|inside| inside.iter().count());
        depth.is_ok_and(|it| it <= self.depth.max(1)) && (self.is_named)(&lower_name(path))
    }
}

impl SpecLocation {
    /// With the one in which we keep progress ourselves.
    pub fn trackers(&self) -> Vec<PathBuf> {
        let mut trackers = self.dialect.format().trackers(self);
        trackers.push(self.progress_file());
        trackers.sort();
        trackers
    }
}

/// The specs that the project at `root` has in the usual places of the `wanted` formats, by name.
pub fn specs_in(
    root: &Path,
    files: &dyn ProjectFiles,
    wanted: impl Fn(Dialect) -> bool,
) -> Vec<SpecLocation> {
    let mut specs = Vec::new();
    for dialect in DIALECTS.into_iter().filter(|it| wanted(*it)) {
        let format = dialect.format();
        for path in format.places().iter().flat_map(|place| place.task_files(files)) {
            let path = root.join(path);
            let mut found = specs_at(root, &path, files);
            // A place may have other documents too, and any file at all is taken for a checklist.
            // One that cannot be read is listed, so that the user is told why.
            if !format.has_folder() && dialect != Dialect::Checklist {
                match files.text(&path).is_none() && !files.is_folder(&path) {
                    true => found.iter_mut().for_each(|spec| spec.dialect = dialect),
                    false => found.retain(|spec| spec.dialect != Dialect::Checklist),
                }
            }
            specs.extend(found);
        }
    }
    specs.sort_by(|one, other| (&one.name, &one.tasks_file).cmp(&(&other.name, &other.tasks_file)));
    specs.dedup_by(|one, other| one.name == other.name && one.tasks_file == other.tasks_file);
    specs
}

/// The specs in the file or folder at the absolute `path`, in the format that fits it best.
pub fn specs_at(root: &Path, path: &Path, files: &dyn ProjectFiles) -> Vec<SpecLocation> {
    let text = files.text(path).unwrap_or_default();
    let candidate = TaskFile::new(path, &text, files);
    // A folder's other files say more than any text does, and cost less to look at.
    let fit = |it: Dialect| Some((it.format().fit(&candidate)?, it));
    let (with_folders, others): (Vec<_>, Vec<_>) =
        DIALECTS.iter().partition(|it| it.format().has_folder());
    let best = with_folders.into_iter().filter_map(fit).min_by_key(|(fit, _)| *fit);
    let dialect = best.or_else(|| others.into_iter().find_map(fit)).map(|(_, dialect)| dialect);
    let tasks_file = path.strip_prefix(root).unwrap_or(path);
    let location = |dialect, name| SpecLocation { name, dialect, tasks_file: tasks_file.into() };
    let of = |dialect: Dialect| {
        dialect.format().names(&candidate).into_iter().map(move |name| location(dialect, name))
    };
    dialect.into_iter().flat_map(of).collect()
}

/// The folders in which each spec has a folder of its own.
pub fn spec_roots() -> impl Iterator<Item = &'static str> {
    let formats = DIALECTS.into_iter().map(Dialect::format).filter(|format| format.has_folder());
    formats.flat_map(|format| format.places()).map(|place| place.folder)
}

/// Whether some tool keeps tasks at `path`, which is relative to the root.
pub fn in_usual_place(path: &Path) -> bool {
    DIALECTS.iter().flat_map(|it| it.format().places()).any(|place| place.has(path))
}

/// The numbers in `text`, by which `1.10` comes after `1.9`.
pub fn numbers_in(text: &str) -> Vec<i64> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// A `tasks.md` is named after its folder, and any other file after itself.
fn usual_name(path: &Path) -> String {
    let folder = path.parent().unwrap_or(path);
    let nested = folder.ancestors().skip(1).find(|specs_dir| specs_dir.ends_with(KIRO_SPECS));
    let name = match nested.and_then(|specs_dir| folder.strip_prefix(specs_dir).ok()) {
        _ if !path.ends_with(TASKS_FILE) => path.file_stem(),
        Some(nested) => Some(nested.as_os_str()),
        None => folder.file_name(),
    };
    name.map_or("tasks".into(), |name| name.to_string_lossy().into())
}

fn lower_name(path: &Path) -> String {
    path.file_name().map(OsStr::to_string_lossy).unwrap_or_default().to_lowercase()
}

fn is_markdown(name: &str) -> bool {
    name.ends_with(".md")
}

fn is_tasks_file(name: &str) -> bool {
    name == TASKS_FILE
}
