//! Finds specs by the layouts of the tools that write them.

use std::path::{Path, PathBuf};

use super::read::read;
use crate::adapters::files::normalized;
use crate::adapters::layout::CheckoutDir;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::spec::{
    self, KIRO_SPECS, Precedence, SpecLocation, TASKS_FILE, TaskStatus, numbers_in,
};
use crate::domain::text::{listed, one_line};

const MAX_LISTED: usize = 20;

/// Every spec of the project that has a task file, by name.
pub fn list(checkout: &CheckoutDir) -> Vec<SpecLocation> {
    spec::specs_in(checkout.path(), checkout, |_| true)
}

/// The spec that `wanted` names: a name, or the path of a folder or task file, which is absolute
/// or relative to the root. With none, the only spec that has open tasks, or else the only spec.
pub fn find(checkout: &CheckoutDir, wanted: Option<&str>) -> Result<SpecLocation> {
    // Plans must be read to be found, and one that lies about takes nothing from a spec's folder.
    let own = spec::specs_in(checkout.path(), checkout, |it| it.format().has_folder());
    let Some(wanted) = wanted else {
        return match &own[..] {
            [only] => Ok(only.clone()),
            _ => default_spec(checkout, &list(checkout)),
        };
    };
    let path = within_root(checkout, normalized(&checkout.join(wanted)));
    let [is_named, is_short] = [|wanted: &str, name: &str| name == wanted, is_short_for];
    let named = only_match(&own, wanted, is_named)?.or_else(|| spec_at(checkout, &path));
    if let Some(spec) =
        named.map_or_else(|| only_match(&own, wanted, is_short), |it| Ok(Some(it)))?
    {
        return Ok(spec);
    }
    let specs = list(checkout);
    for is_match in [is_named, is_short] {
        if let Some(spec) = only_match(&specs, wanted, is_match)? {
            return Ok(spec);
        }
    }
    let is_inside =
        |it: &&SpecLocation| !own.contains(it) && checkout.join(&it.tasks_file).starts_with(&path);
    match &specs.iter().filter(is_inside).cloned().collect::<Vec<_>>()[..] {
        [] => Err(not_found(checkout, wanted, &path, &specs)),
        inside => default_spec(checkout, inside),
    }
}

fn only_match(
    specs: &[SpecLocation],
    wanted: &str,
    is_match: fn(&str, &str) -> bool,
) -> Result<Option<SpecLocation>> {
    match specs.iter().filter(|spec| is_match(wanted, &spec.name)).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [spec] => Ok(Some(spec.clone())),
        ref several => {
            let files = listed(several.iter().map(|spec| spec.tasks_file.display()), MAX_LISTED);
            let message = format!("`{wanted}` matches several specs: {files}");
            Err(Error::new(ErrorCode::InvalidRequest, message, "Give one of these paths."))
        }
    }
}

/// Matches short names: `login` for `auth/login`, and `001` or `login` for `001-login`. A date or
/// a story's number at the start serves as `001` does.
fn is_short_for(wanted: &str, name: &str) -> bool {
    let last = name.rsplit('/').next().unwrap_or(name);
    let is_number = |it: &str| it.chars().all(|c| c.is_ascii_digit() || matches!(c, '-' | '.'));
    let mut splits = last.match_indices(['-', '.']).map(|(at, _)| (&last[..at], &last[at + 1..]));
    last == wanted
        || splits.any(|(number, rest)| is_number(number) && (wanted == number || wanted == rest))
}

fn default_spec(checkout: &CheckoutDir, specs: &[SpecLocation]) -> Result<SpecLocation> {
    let precedence = |spec: &SpecLocation| spec.dialect.format().precedence(spec, checkout);
    let mut specs: Vec<_> = specs.iter().map(|spec| (spec, precedence(spec))).collect();
    specs.retain(|(_, it)| *it != Precedence::OnlyByName);
    if let [(only, _)] = specs[..] {
        return Ok(only.clone());
    }
    if specs.is_empty() {
        let message = format!(
            "no spec found in {}: expected {KIRO_SPECS}/NAME/{TASKS_FILE}, specs/NNN-NAME/{TASKS_FILE}, \
             openspec/changes/NAME/{TASKS_FILE}, or a plan where its own tool keeps it",
            checkout.path().display()
        );
        let hint = "Give the path of a task file, or draft a spec with `specorch new`.";
        return Err(Error::new(ErrorCode::NotFound, message, hint));
    }
    let standing = |(spec, precedence): &(&SpecLocation, Precedence)| {
        let work = RemainingWork::left_in(checkout, spec);
        (*precedence == Precedence::Spec && work != RemainingWork::Nothing, work)
    };
    let standings: Vec<_> = specs.iter().map(standing).collect();
    let most = standings.iter().max();
    let mut choices: Vec<_> =
        specs.iter().zip(&standings).filter(|(_, it)| Some(*it) == most).map(|it| *it.0).collect();
    let is_done = matches!(most, Some((_, RemainingWork::Nothing)));
    if choices
        .iter()
        .all(|(spec, it)| *it == Precedence::InSeries && spec.dialect == choices[0].0.dialect)
    {
        choices.sort_by_cached_key(|(spec, _)| place_in_series(spec));
        choices = Vec::from_iter(if is_done { choices.last() } else { choices.first() }.copied());
    }
    if let [(only, _)] = choices[..] {
        return Ok(only.clone());
    }
    let is_unique = |name| specs.iter().filter(|(spec, _)| spec.name == name).count() == 1;
    let name = |spec: &'_ SpecLocation| match is_unique(spec.name.clone()) {
        true => spec.name.clone(),
        false => spec.tasks_file.display().to_string(),
    };
    let names = listed(choices.iter().map(|(spec, _)| name(spec)), MAX_LISTED);
    let message = match is_done {
        true => format!("there are several specs, and none has open tasks: {names}"),
        false => format!("several specs have open tasks: {names}"),
    };
    Err(Error::new(ErrorCode::InvalidRequest, message, "Name the spec to use."))
}

/// Folder by folder: by the numbers in its name, and with none by that name.
fn place_in_series(spec: &SpecLocation) -> Vec<(Vec<i64>, PathBuf)> {
    let place = |part: &std::ffi::OsStr| {
        let name = part.to_string_lossy();
        let words = name.trim_start_matches(|c: char| !c.is_ascii_digit());
        let number = words.split(char::is_alphabetic).next().unwrap_or_default();
        (numbers_in(number), part.into())
    };
    spec.tasks_file.iter().map(place).collect()
}

/// What is left to do in a spec.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum RemainingWork {
    Nothing,
    /// A plan that cannot be read, or on which its own tool would not start yet.
    Waiting,
    Optional,
    Required,
}

impl RemainingWork {
    /// A spec that cannot be read never counts as done.
    fn left_in(checkout: &CheckoutDir, location: &SpecLocation) -> Self {
        let Some(spec) = read(checkout, location).ok().filter(|spec| spec.runnable().is_ok())
        else {
            return if location.dialect.format().has_folder() {
                Self::Required
            } else {
                Self::Waiting
            };
        };
        if spec.ready().is_err() {
            return Self::Waiting;
        }
        let open =
            spec.tasks.iter().filter(|it| it.status != TaskStatus::Completed && !it.is_struck);
        let work = open.map(|task| if task.is_optional { Self::Optional } else { Self::Required });
        work.max().unwrap_or(Self::Nothing)
    }
}

/// The spec at `path`, which may be its task file, its folder, or another of its files.
fn spec_at(checkout: &CheckoutDir, path: &Path) -> Option<SpecLocation> {
    let companions =
        ["requirements.md", "bugfix.md", "design.md", "spec.md", "plan.md", "proposal.md"];
    let is_companion = path.exists() && companions.iter().any(|name| path.ends_with(name));
    let candidates = match path.is_dir() {
        true => vec![path.join(TASKS_FILE), path.into(), path.join("tasks")],
        false => is_companion
            .then(|| path.with_file_name(TASKS_FILE))
            .into_iter()
            .chain([path.into()])
            .collect(),
    };
    let mut specs = candidates
        .into_iter()
        .filter(|it| it.exists())
        .flat_map(|it| spec::specs_at(checkout.path(), &it, checkout));
    specs.next()
}

fn not_found(checkout: &CheckoutDir, wanted: &str, path: &Path, specs: &[SpecLocation]) -> Error {
    let shown = one_line(wanted, 200);
    let in_roots = spec::spec_roots().map(|specs_dir| checkout.join(specs_dir).join(wanted));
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

/// `file` as a path under the root, if it is inside it once symlinks to the root are resolved.
fn within_root(checkout: &CheckoutDir, file: PathBuf) -> PathBuf {
    let resolved = || {
        let root = checkout.path().canonicalize().ok()?;
        let real = file.parent()?.canonicalize().ok()?.join(file.file_name()?);
        Some(checkout.join(real.strip_prefix(root).ok()?))
    };
    if file.starts_with(checkout.path()) { file } else { resolved().unwrap_or(file) }
}
