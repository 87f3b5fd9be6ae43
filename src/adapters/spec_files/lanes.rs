//! Keeps a lane's copy of a spec in step with the run's. Text goes both ways, and boxes neither: a
//! lane's boxes say what its own files have, and only landing ticks the run's.

use std::path::PathBuf;

use super::carry::all_files;
use super::read::read_source;
use super::write::write;
use crate::adapters::files::{self, Aside, AsideKind};
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::adapters::worktree::Worktree;
use crate::domain::error::{Error, Result};
use crate::domain::job::Marker;
use crate::domain::spec::{FileEdit, Merged, Spec, SpecLocation, SpecSource, TaskId, Versions};

/// The text that both copies last had in common.
const BASE_FILE: &str = "spec.json";

pub struct LaneSpec<'a> {
    pub layout: &'a Layout,
    pub location: &'a SpecLocation,
    /// Where the run's own copy is.
    pub checkout: &'a CheckoutDir,
}

/// Which of the two copies a merge writes.
#[derive(Clone, Copy)]
enum Target<'a> {
    Lane(&'a Worktree),
    Run,
}

impl LaneSpec<'_> {
    /// Gives `lane` the run's `spec`. The tasks `under_way` are open there, even if one has just
    /// been ticked: the lane may lack its code.
    pub fn copy_to(&self, lane: &Worktree, spec: &Spec, under_way: &[TaskId]) -> Result<()> {
        let open = Marker::cleared(spec).into_iter().map(|(task, _)| task);
        let base = spec.with_open(open.chain(under_way.iter().cloned()));
        for path in base.location.trackers().iter().filter(|it| base.text_of(it).is_none()) {
            if path.is_relative() && lane.dir().join(path).exists() {
                write(&lane.dir(), path, None)?;
            }
        }
        for path in all_files(self.checkout, &base).iter().filter(|path| path.is_relative()) {
            let content = match base.text_of(path) {
                Some(text) => Some(text.as_bytes().to_vec()),
                None => files::read(&self.checkout.join(path))?,
            };
            let copy = lane.dir().join(path);
            if let Some(content) = content
                && files::read(&copy)?.as_ref() != Some(&content)
            {
                write(&lane.dir(), path, Some(&content))?;
            }
        }
        write_base(lane, &base)
    }

    /// Brings what a person has edited since into `lane`. Returns what they should know.
    pub fn refresh(&self, lane: &Worktree) -> Result<Vec<String>> {
        let Some(mut base) = read_base(lane)? else { return Ok(Vec::new()) };
        let edits = read_source(self.checkout, self.location)?.edits_since(&base);
        if edits.is_empty() {
            return Ok(Vec::new());
        }
        let notices = self.merge(&edits, Target::Lane(lane))?;
        base.apply(edits);
        write_base(lane, &base).map(|()| notices)
    }

    /// What the job in `lane` has changed in the text.
    pub fn edits_in(&self, lane: &Worktree) -> Result<Vec<FileEdit>> {
        let now = read_source(&lane.dir(), self.location).ok();
        Ok(now.zip(read_base(lane)?).map(|(now, base)| now.edits_since(&base)).unwrap_or_default())
    }

    /// Makes a job's `edits` in the run's copy. Returns what the user should know.
    pub fn take_over(&self, edits: &[FileEdit]) -> Result<Vec<String>> {
        self.merge(edits, Target::Run)
    }

    /// Where both copies have changed the same lines, the run's stands. Safe to repeat.
    fn merge(&self, edits: &[FileEdit], target: Target<'_>) -> Result<Vec<String>> {
        let (source, mut notices) = (read_source(self.checkout, self.location)?, Vec::new());
        for FileEdit { path, before: base, after } in
            edits.iter().filter(|it| it.path.is_relative())
        {
            let file: PathBuf = match target {
                Target::Lane(lane) => lane.dir().join(path),
                Target::Run => self.checkout.join(path),
            };
            let mut lost = None;
            files::update(&file, None, |now| {
                let (user, run) = match (target, now.unwrap_or_default()) {
                    (Target::Lane(_), now) => (after.as_str(), now),
                    (Target::Run, now) => (now, after.as_str()),
                };
                let Merged { text, has_lost_edits } =
                    Versions { base, user, run }.merge(&source, path);
                lost = has_lost_edits.then(|| run.to_owned());
                Ok(Some(text))
            })?;
            if let Some(text) = lost {
                let aside = Aside::holding(self.layout, &AsideKind::Spec, path, text.as_bytes())?;
                notices.push(format!(
                    "Its edits to {} conflict with others, which stand; its own are kept in {}",
                    path.display(),
                    aside.name.display()
                ));
            }
        }
        Ok(notices)
    }
}

fn read_base(lane: &Worktree) -> Result<Option<SpecSource>> {
    Ok(files::read(&lane.own_file(BASE_FILE))?.and_then(|it| serde_json::from_slice(&it).ok()))
}

fn write_base(lane: &Worktree, base: &SpecSource) -> Result<()> {
    let json =
        serde_json::to_vec(base).map_err(|cause| Error::unexpected("encode the spec", cause))?;
    files::replace(&lane.own_file(BASE_FILE), &json)
}
