//! Caches the parsed spec, and makes every change to its files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::create;
use super::read::{possible_paths, read_bounded, read_source};
use super::write::write;
use crate::adapters::files::{self, Aside, AsideKind, Backups};
use crate::adapters::layout::CheckoutDir;
use crate::adapters::state_dir::{StateDir, Stored};
use crate::domain::decision::Concern;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::job::Marker;
use crate::domain::run::Ticks;
use crate::domain::settings::MarkerStyle;
use crate::domain::spec::{
    self, Author, Authorship, ChangedFile, Spec, SpecEdit, SpecLocation, SpecSource, Splice,
    TaskId, TaskStatus,
};

const AUTHORSHIP_FILE: &str = "agent-lines.json";
/// How many times a write is tried when another program keeps changing the file.
const MAX_REAPPLIES: usize = 16;

/// The only writer of spec files. Every write is safe to repeat.
#[derive(Debug)]
pub struct SpecStore {
    checkout: CheckoutDir,
    state: StateDir,
    backups: Backups,
    style: MarkerStyle,
    /// The spec that was last read.
    parsed: Arc<Spec>,
    /// The files that have their backup for this run.
    backed_up: HashSet<PathBuf>,
}

/// The result of reconciling a spec after an attempt.
#[derive(Debug, Clone)]
pub struct Reconciled {
    /// The current spec, or why it cannot be used. An error is also reported as a high concern.
    pub spec: Result<Arc<Spec>>,
    pub restored_checkboxes: Vec<TaskId>,
    pub concerns: Vec<Concern>,
    pub added_tasks: usize,
    /// The changes that were kept, as a unified diff.
    pub diff: String,
    /// The folder, relative to the root, with the files from before their marks were restored.
    pub aside: Option<PathBuf>,
}

impl SpecStore {
    pub fn new(checkout: CheckoutDir, state: StateDir, style: MarkerStyle) -> Self {
        let backups = Backups::new(state.layout(), &checkout);
        Self { checkout, state, backups, style, parsed: Arc::default(), backed_up: HashSet::new() }
    }

    /// Works in `checkout` from now on.
    pub fn move_to(&mut self, checkout: CheckoutDir) {
        if checkout != self.checkout {
            *self = Self::new(checkout, self.state.clone(), self.style);
        }
    }

    /// The spec as it is on disk. It is parsed only if someone else has changed it.
    pub fn load(&mut self, location: &SpecLocation) -> Result<Arc<Spec>> {
        self.refresh(location)?;
        Ok(Arc::clone(&self.parsed))
    }

    /// Makes the next marker change take a backup first. Later changes in the run share that
    /// backup.
    pub fn begin_run(&mut self) {
        self.backed_up.clear();
    }

    /// Any move is allowed, since a crash repeats effects. A task that is gone is skipped.
    pub fn mark(&mut self, location: &SpecLocation, markers: &[(TaskId, Marker)]) -> Result<()> {
        let changes: Vec<_> =
            markers.iter().map(|(task, to)| (task.clone(), (*to).into())).collect();
        self.set_markers(location, &changes).map(drop)
    }

    /// Ticks these boxes, and leaves no other task queued or in progress.
    pub fn tick(&mut self, location: &SpecLocation, ticks: &Ticks) -> Result<()> {
        let changes: Vec<_> =
            ticks.tasks().map(|task| (task.clone(), TaskStatus::Completed)).collect();
        self.set_markers(location, &changes)?;
        self.clear_markers(location).map(drop)
    }

    pub(super) fn set_markers(
        &mut self,
        location: &SpecLocation,
        changes: &[(TaskId, TaskStatus)],
    ) -> Result<Arc<Spec>> {
        if self.load(location)?.is_plan() {
            let now = TimeZone::UTC.to_datetime(Timestamp::now());
            return self.rewrite(location, |spec| spec.with_statuses(changes, now));
        }
        let style = self.style;
        self.splice(location, |spec| spec.splices(changes, style))
    }

    /// Sets what we keep of the tasks that have no mark, each with whether it is done.
    pub fn keep(&mut self, location: &SpecLocation, tasks: &[(TaskId, bool)]) -> Result<()> {
        self.rewrite(location, |spec| spec.with_kept(tasks)).map(drop)
    }

    /// Clears every checkbox that shows queued or in progress.
    pub fn clear_markers(&mut self, location: &SpecLocation) -> Result<Arc<Spec>> {
        let style = self.style;
        self.splice(location, |spec| {
            let changes = Marker::cleared(spec).into_iter().map(|(task, to)| (task, to.into()));
            let changes: Vec<_> = changes.collect();
            spec.splices(&changes, style)
        })
    }

    /// Restores the checkboxes that changed since `before`, and reports the other changes.
    pub fn reconcile(&mut self, before: &SpecSource) -> Result<Reconciled> {
        let mut reconciled = Reconciled {
            spec: self.load(&before.location),
            restored_checkboxes: Vec::new(),
            concerns: Vec::new(),
            added_tasks: 0,
            diff: String::new(),
            aside: None,
        };
        if reconciled.spec.as_ref().is_ok_and(|spec| spec.source == *before) {
            return Ok(reconciled);
        }
        let old = Spec::parse(before.clone());
        for _ in 0..MAX_REAPPLIES {
            let Some(put_back) =
                reconciled.spec.as_ref().ok().and_then(|it| it.restore_marks(&old))
            else {
                return self.judge(&old, reconciled);
            };
            let aside = Aside::create(self.state.layout(), &AsideKind::Boxes)?;
            for ChangedFile { path, old, .. } in put_back.source.changed_since(&self.parsed.source)
            {
                old.map(|text| files::replace(&aside.join(path), text.as_bytes())).transpose()?;
            }
            reconciled.aside = Some(aside.name);
            self.exchange_all(&put_back.source)?;
            reconciled.restored_checkboxes = put_back.tasks;
            reconciled.spec = self.load(&before.location);
        }
        Err(keeps_changing(&before.tasks.path))
    }

    fn judge(&self, old: &Spec, mut reconciled: Reconciled) -> Result<Reconciled> {
        if let Ok(spec) = &reconciled.spec {
            self.remember(|authorship| authorship.note(&old.source, &spec.source))?;
            reconciled.diff = spec.source.diff_since(&old.source);
            reconciled.added_tasks = spec.tasks.len().saturating_sub(old.tasks.len());
        }
        reconciled.spec = reconciled.spec.and_then(|spec| spec.runnable().map(|()| spec));
        reconciled.concerns = match &reconciled.spec {
            Ok(spec) => spec.concerns_since(old),
            Err(cause) => vec![spec::unusable(cause, self.paths_changed_since(&old.source))],
        };
        Ok(reconciled)
    }

    /// Restores the spec's files to `before`. Returns the folder, relative to the root, that holds
    /// the undone changes, or `None` if nothing had changed.
    pub fn restore(&mut self, before: &SpecSource) -> Result<Option<PathBuf>> {
        let changed = self.paths_changed_since(before);
        if changed.is_empty() {
            return Ok(None);
        }
        let aside = Aside::create(self.state.layout(), &AsideKind::Spec)?;
        for path in changed {
            let file = self.checkout.join(&path);
            let copy = aside.join(&path);
            match fs::symlink_metadata(&file).is_ok_and(|it| it.is_symlink()) && file.is_file() {
                true => files::replace(&copy, &files::read(&file)?.unwrap_or_default())?,
                false => files::copy_or_move_aside(&file, &copy)?,
            }
            write(&self.checkout, &path, before.text_of(&path).map(str::as_bytes))?;
        }
        Ok(Some(aside.name))
    }

    /// Applies `edit`, unless it is already applied. If its section has changed since the edit was
    /// planned, returns a conflict and writes nothing.
    pub fn apply(&mut self, location: &SpecLocation, edit: &SpecEdit) -> Result<Arc<Spec>> {
        for _ in 0..MAX_REAPPLIES {
            let spec = self.load(location)?;
            let edited = spec.edited(edit).map_err(|why| {
                let message =
                    format!("the correction of {} is not made: {why}", edit.file.display());
                Error::conflict(message, "Make it by hand if it still applies.")
            })?;
            let Some(edited) = edited else { return Ok(spec) };
            self.remember(|authorship| authorship.note(&spec.source, &edited.source))?;
            let files = spec.source.files().zip(edited.source.files());
            for (old, new) in files.filter(|(old, new)| old != new) {
                self.exchange(&old.path, &old.text, &new.text, Some(&self.backups))?;
            }
            self.parsed = Arc::new(edited);
        }
        Err(keeps_changing(&edit.file))
    }

    /// Takes these clarifications of `task` out of the task file.
    pub fn remove_hints(
        &mut self,
        location: &SpecLocation,
        task: &TaskId,
        hints: &[String],
    ) -> Result<()> {
        for _ in 0..MAX_REAPPLIES {
            let spec = self.load(location)?;
            let Some(text) = spec.without_clarifications(task, hints) else { return Ok(()) };
            self.exchange(&spec.source.tasks.path, &spec.source.tasks.text, &text, None)?;
        }
        Err(keeps_changing(&location.tasks_file))
    }

    /// The text of `source` without the lines that an agent wrote. Only this text can justify a
    /// change.
    pub fn user_text(&self, source: &SpecSource) -> Result<String> {
        Ok(self.authorship()?.user_text(source))
    }

    /// Writes a new Kiro spec atomically. An empty requirements or design file is left out.
    pub fn create(
        &mut self,
        name: &str,
        requirements: &str,
        design: &str,
        tasks: &str,
        author: Author,
    ) -> Result<Arc<Spec>> {
        let spec = create::draft(&self.checkout, name, requirements, design, tasks)?;
        self.remember(|authorship| authorship.note_new(&spec.source, author))?;
        create::publish(&self.checkout, &spec.source)?;
        Ok(Arc::new(spec))
    }

    fn refresh(&mut self, location: &SpecLocation) -> Result<()> {
        let source = read_source(&self.checkout, location)?;
        if self.parsed.source != source {
            self.parsed = Arc::new(Spec::parse(source));
        }
        Ok(())
    }

    fn splice(
        &mut self,
        location: &SpecLocation,
        plan: impl Fn(&Spec) -> Vec<Splice>,
    ) -> Result<Arc<Spec>> {
        for _ in 0..MAX_REAPPLIES {
            self.refresh(location)?;
            let splices = plan(&self.parsed);
            if splices.is_empty() {
                return Ok(Arc::clone(&self.parsed));
            }
            self.back_up(&location.tasks_file)?;
            if self.write(&splices)? {
                Arc::make_mut(&mut self.parsed).splice(&splices);
                return Ok(Arc::clone(&self.parsed));
            }
        }
        Err(keeps_changing(&location.tasks_file))
    }

    /// Gives a plan the text that `edit` makes of it.
    fn rewrite(
        &mut self,
        location: &SpecLocation,
        edit: impl Fn(&Spec) -> SpecSource,
    ) -> Result<Arc<Spec>> {
        for _ in 0..MAX_REAPPLIES {
            let spec = self.load(location)?;
            let source = edit(&spec);
            for file in source.changed_since(&spec.source).filter(|it| it.old.is_some()) {
                if file.path != location.progress_file() {
                    self.back_up(file.path)?;
                }
            }
            if self.exchange_all(&source)? {
                return self.load(location);
            }
        }
        Err(keeps_changing(&location.tasks_file))
    }

    fn back_up(&mut self, path: &Path) -> Result<()> {
        if !self.backed_up.contains(path) {
            self.backups.save(path)?;
            self.backed_up.insert(path.to_owned());
        }
        Ok(())
    }

    /// Writes the files of `source` that differ from those last read. Returns false if one has
    /// changed since.
    ///
    /// The task files come last, since they decide whether a repeat still has anything to do. Our
    /// own comes first, since it has what a later write overwrites.
    fn exchange_all(&self, source: &SpecSource) -> Result<bool> {
        let (mut files, own): (Vec<_>, _) =
            (source.changed_since(&self.parsed.source).collect(), source.location.progress_file());
        let trackers = source.location.trackers();
        files.sort_by_key(|file| (file.path != own, !trackers.iter().any(|it| it == file.path)));
        for ChangedFile { path, old, new } in files {
            match old.zip(new) {
                Some((old, new)) if !self.exchange(path, old, new, None)? => return Ok(false),
                Some(_) => {}
                None => write(&self.checkout, path, new.map(str::as_bytes))?,
            }
        }
        Ok(true)
    }

    /// Applies `splices` to the task file. Returns false if the file changed since it was parsed.
    fn write(&self, splices: &[Splice]) -> Result<bool> {
        let tasks = &self.parsed.source.tasks;
        let path = self.checkout.join(&tasks.path);
        let in_place = splices.iter().all(Splice::is_in_place);
        // A file that cannot be opened for writing may still be replaced.
        match in_place.then(|| File::options().read(true).write(true).open(&path)) {
            Some(Ok(file)) => overwrite(&file, &path, &tasks.text, splices)
                .map_err(|cause| Error::io("write", &tasks.path, cause)),
            _ => self.exchange(&tasks.path, &tasks.text, &self.parsed.spliced(splices), None),
        }
    }

    /// Replaces the text `old` of a file with `new`. Returns false if it has another.
    fn exchange(
        &self,
        path: &Path,
        old: &str,
        new: &str,
        backups: Option<&Backups>,
    ) -> Result<bool> {
        let edit = |now: Option<&str>| Ok((now == Some(old)).then(|| new.to_owned()));
        files::update(&self.checkout.join(path), backups, edit)
    }

    /// The spec's files that differ from `before`, including those that cannot be read.
    fn paths_changed_since(&self, before: &SpecSource) -> Vec<PathBuf> {
        let known = before.files().map(|file| file.path.clone());
        let mut paths: Vec<PathBuf> =
            known.chain(possible_paths(&self.checkout, &before.location)).collect();
        paths.sort();
        paths.dedup();
        paths.retain(|path| {
            let file = files::if_present(files::open_regular(&self.checkout.join(path)));
            let now = file.and_then(|file| file.as_ref().map(read_bounded).transpose());
            !now.is_ok_and(|now| now.as_deref() == before.text_of(path).map(str::as_bytes))
        });
        paths
    }

    fn authorship(&self) -> Result<Authorship> {
        Ok(match self.state.read_json(AUTHORSHIP_FILE)? {
            Stored::Found(authorship) => authorship,
            Stored::Missing | Stored::Corrupt { .. } => Authorship::default(),
        })
    }

    /// Updates the authorship record. Call it before the write, so that a crash cannot make an
    /// agent's lines look like the user's.
    fn remember(&self, note: impl FnOnce(&mut Authorship)) -> Result<()> {
        let known = self.authorship()?;
        let mut authorship = known.clone();
        note(&mut authorship);
        if authorship == known {
            Ok(())
        } else {
            self.state.write_json(AUTHORSHIP_FILE, &authorship)
        }
    }
}

/// Writes each splice's byte through `file`, if it still holds `parsed` and is still at `path`.
///
/// A one-byte write is atomic, and markers can be rebuilt from the state, so nothing is synced.
fn overwrite(file: &File, path: &Path, parsed: &str, splices: &[Splice]) -> io::Result<bool> {
    files::boundary("marker:before");
    if read_bounded(file)? != parsed.as_bytes() {
        return Ok(false);
    }
    // Write from the end, so that a crash leaves no parent ticked before its child.
    for splice in splices.iter().rev() {
        file.write_all_at(&[splice.byte], splice.place.start as u64)?;
        files::boundary("marker:written");
    }
    // An editor that saves by renaming may have put another file there meanwhile.
    let written = file.metadata()?;
    let current = files::if_present(fs::metadata(path))?;
    Ok(current.is_some_and(|it| (it.dev(), it.ino()) == (written.dev(), written.ino())))
}

fn keeps_changing(path: &Path) -> Error {
    let message = format!("cannot write {}: another program keeps changing it", path.display());
    Error::new(ErrorCode::Io, message, "Close that program, then run the command again.")
}
