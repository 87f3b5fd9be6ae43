//! Finds specs by the layouts of the tools that write them.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::read::read;
use crate::adapters::files::normalized;
use crate::adapters::layout::CheckoutDir;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::managed::KIRO_SPECS;
use crate::domain::spec::{Dialect, SpecLocation, TaskStatus};
use crate::domain::text::{listed, one_line};

pub const TASKS_FILE: &str = "tasks.md";
/// The folders that hold specs, each with the maximum depth of a spec in it.
const SPEC_ROOTS: [(&str, usize); 4] =
    [(KIRO_SPECS, 8), ("specs", 1), (".specify/specs", 1), ("openspec/changes", 1)];
const MAX_LISTED: usize = 20;

/// Every spec of the project that has a task file, by name.
pub fn list(checkout: &CheckoutDir) -> Vec<SpecLocation> {
    let in_root = |(specs_dir, depth): (&str, usize)| {
        files_named(TASKS_FILE, &checkout.join(specs_dir), depth + 1)
    };
    let task_files = SPEC_ROOTS.into_iter().flat_map(in_root);
    let mut specs: Vec<SpecLocation> =
        task_files.map(|file| location_of(checkout, &file)).collect();
    specs.sort_by(|one, other| one.name.cmp(&other.name));
    specs
}

/// The spec that `wanted` names: a name, or the path of a folder or task file, which is absolute
/// or relative to the root. With none, the only spec that has open tasks, or else the only spec.
pub fn find(checkout: &CheckoutDir, wanted: Option<&str>) -> Result<SpecLocation> {
    let specs = list(checkout);
    let Some(wanted) = wanted else { return default_spec(checkout, specs) };
    if let Some(spec) = only_match(&specs, wanted, |name| name == wanted)? {
        return Ok(spec);
    }
    let path = normalized(&checkout.join(wanted));
    if let Some(file) = task_file_at(&path) {
        return Ok(location_of(checkout, &within_root(checkout, file)));
    }
    match only_match(&specs, wanted, |name| is_short_for(wanted, name))? {
        Some(spec) => Ok(spec),
        None => Err(not_found(checkout, wanted, &path, &specs)),
    }
}

/// The files called `name` at most `depth` levels below `folder`, in a fixed order.
pub fn files_named(name: &str, folder: &Path, depth: usize) -> Vec<PathBuf> {
    if !folder.is_dir() {
        return Vec::new();
    }
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(depth));
    let entries = walk.sort_by_file_name(Ord::cmp).build().flatten();
    let named = entries.filter(|entry| entry.file_name() == name && entry.path().is_file());
    named.map(|entry| entry.into_path()).collect()
}

fn only_match(
    specs: &[SpecLocation],
    wanted: &str,
    is_match: impl Fn(&str) -> bool,
) -> Result<Option<SpecLocation>> {
    match specs.iter().filter(|spec| is_match(&spec.name)).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [spec] => Ok(Some(spec.clone())),
        ref several => {
            let files = listed(several.iter().map(|spec| spec.tasks_file.display()), MAX_LISTED);
            let message = format!("`{wanted}` matches several specs: {files}");
            Err(Error::new(ErrorCode::InvalidRequest, message, "Give one of these paths."))
        }
    }
}

/// Matches short names: `login` for `auth/login`, and `001` or `login` for Spec Kit's `001-login`.
fn is_short_for(wanted: &str, name: &str) -> bool {
    let last = name.rsplit('/').next().unwrap_or(name);
    let numbered = last.split_once('-').filter(|(number, _)| number.parse::<u32>().is_ok());
    last == wanted || numbered.is_some_and(|(number, rest)| wanted == number || wanted == rest)
}

fn default_spec(checkout: &CheckoutDir, specs: Vec<SpecLocation>) -> Result<SpecLocation> {
    if let [only] = &specs[..] {
        return Ok(only.clone());
    }
    if specs.is_empty() {
        let message = format!(
            "no spec found in {}: expected {KIRO_SPECS}/NAME/{TASKS_FILE}, \
             specs/NNN-NAME/{TASKS_FILE} or openspec/changes/NAME/{TASKS_FILE}",
            checkout.path().display()
        );
        let hint = "Give the path of a task file, or draft a spec with `specorch new`.";
        return Err(Error::new(ErrorCode::NotFound, message, hint));
    }
    let works: Vec<RemainingWork> =
        specs.iter().map(|spec| RemainingWork::left_in(checkout, spec)).collect();
    let most = works.iter().max();
    let choices = specs.iter().zip(&works).filter(|(_, work)| Some(*work) == most);
    let choices: Vec<&SpecLocation> = choices.map(|(spec, _)| spec).collect();
    if let [only] = choices[..] {
        return Ok(only.clone());
    }
    let names = listed(choices.iter().map(|spec| &spec.name), MAX_LISTED);
    let message = match most {
        Some(RemainingWork::Nothing) => {
            format!("there are several specs, and none has open tasks: {names}")
        }
        _ => format!("several specs have open tasks: {names}"),
    };
    Err(Error::new(ErrorCode::InvalidRequest, message, "Name the spec to use."))
}

/// What is left to do in a spec.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum RemainingWork {
    Nothing,
    Optional,
    Required,
}

impl RemainingWork {
    /// A spec that cannot be read never counts as done.
    fn left_in(checkout: &CheckoutDir, location: &SpecLocation) -> Self {
        let Some(spec) = read(checkout, location).ok().filter(|spec| spec.runnable().is_ok())
        else {
            return Self::Required;
        };
        let open =
            spec.tasks.iter().filter(|it| it.status != TaskStatus::Completed && !it.is_struck);
        let work = open.map(|task| if task.is_optional { Self::Optional } else { Self::Required });
        work.max().unwrap_or(Self::Nothing)
    }
}

/// The task file for `path`, which may be that file, its folder, or another file of the spec.
fn task_file_at(path: &Path) -> Option<PathBuf> {
    let companions =
        ["requirements.md", "bugfix.md", "design.md", "spec.md", "plan.md", "proposal.md"];
    let is_companion = companions.iter().any(|name| path.ends_with(name));
    let beside = is_companion.then(|| path.with_file_name(TASKS_FILE));
    let file = beside.filter(|file| path.exists() && file.exists());
    let file =
        file.unwrap_or_else(|| if path.is_dir() { path.join(TASKS_FILE) } else { path.into() });
    file.exists().then_some(file)
}

fn not_found(checkout: &CheckoutDir, wanted: &str, path: &Path, specs: &[SpecLocation]) -> Error {
    let shown = one_line(wanted, 200);
    let in_roots = SPEC_ROOTS.iter().map(|(specs_dir, _)| checkout.join(specs_dir).join(wanted));
    let folder = in_roots.chain([path.to_owned()]).find(|folder| folder.is_dir());
    let message = match folder {
        Some(folder) => {
            let file = normalized(&folder).join(TASKS_FILE);
            format!(
                "the spec `{shown}` has no task file: {} is missing",
                checkout.relative(&file).display()
            )
        }
        None => format!("there is no spec or file named `{shown}`"),
    };
    let names = || specs.iter().map(|spec| &spec.name);
    let hint = match names().find(|name| strsim::normalized_damerau_levenshtein(name, &shown) > 0.7)
    {
        Some(near) => format!("Did you mean `{near}`?"),
        None if specs.is_empty() => {
            "Give the path of a task file with `- [ ] 1. Title` lines.".into()
        }
        None => format!("The project's specs are: {}.", listed(names(), MAX_LISTED)),
    };
    Error::new(ErrorCode::NotFound, message, hint)
}

/// The spec that has this task file, whose path is absolute.
fn location_of(checkout: &CheckoutDir, file: &Path) -> SpecLocation {
    let folder = file.parent().unwrap_or(file);
    let nested = folder.ancestors().skip(1).find(|specs_dir| specs_dir.ends_with(KIRO_SPECS));
    let nested = nested.and_then(|specs_dir| folder.strip_prefix(specs_dir).ok());
    let name = match nested {
        _ if !file.ends_with(TASKS_FILE) => file.file_stem(),
        Some(nested) => Some(nested.as_os_str()),
        None => folder.file_name(),
    };
    SpecLocation {
        name: name.map_or("tasks".into(), |name| name.to_string_lossy().into()),
        dialect: dialect_of(file),
        tasks_file: checkout.relative(file).into(),
    }
}

fn dialect_of(file: &Path) -> Dialect {
    let has = |name: &str| file.with_file_name(name).exists();
    let is_in = |specs_dir: &str| file.ancestors().any(|folder| folder.ends_with(specs_dir));
    if !file.ends_with(TASKS_FILE) {
        Dialect::Checklist
    } else if is_in("openspec/changes") {
        Dialect::OpenSpec
    } else if has("requirements.md") || has("bugfix.md") {
        Dialect::Kiro
    } else if has("proposal.md") {
        Dialect::OpenSpec
    } else if has("spec.md") || has("plan.md") {
        Dialect::SpecKit
    } else if has("design.md") || is_in(KIRO_SPECS) {
        Dialect::Kiro
    } else if file.ancestors().nth(2).is_some_and(|specs_dir| specs_dir.ends_with("specs")) {
        Dialect::SpecKit
    } else {
        Dialect::Checklist
    }
}

/// `file` as a path under the root, if it is inside it once symlinks to the root are resolved.
fn within_root(checkout: &CheckoutDir, file: PathBuf) -> PathBuf {
    let resolved = || {
        let root = checkout.path().canonicalize().ok()?;
        let real = file.parent()?.canonicalize().ok()?.join(file.file_name()?);
        Some(checkout.join(real.strip_prefix(root).ok()?))
    };
    if file.starts_with(checkout.path()) { file } else { resolved().unwrap_or(file) }
}
