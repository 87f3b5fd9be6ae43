//! superpowers: one markdown file, in which each task is a section of steps that may have no boxes.
//!
//! Its runner leaves boxes open, and notes each finished task in a ledger.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Match, ProgressUpdate, Reading, SpecFormat, TaskFile, UsualPlace, is_markdown};
use crate::domain::spec::line::{SpecLine, lines};
use crate::domain::spec::model::SpecLocation;
use crate::domain::spec::outline::Outline;
use crate::domain::spec::plan::Unit;
use crate::domain::spec::plan::headings::{EXPECTED, SameLevel, Sections};
use crate::domain::spec::plan::prose::{labelled, paths_in};
use crate::domain::spec::plan::status::StatusWord;
use crate::domain::spec::problem::Problems;
use crate::domain::spec::source::{SpecFile, SpecSource};
use crate::domain::spec::words::{Phrases, folded, from_first_word};

const PLANS: &str = "docs/superpowers/plans";
const LEDGERS: &str = ".superpowers/sdd";
const LEDGER: &str = "progress.md";

pub struct Superpowers;

impl SpecFormat for Superpowers {
    fn title(&self) -> &'static str {
        "superpowers"
    }

    fn expected(&self) -> &'static str {
        EXPECTED
    }

    fn places(&self) -> &'static [UsualPlace] {
        const { &[UsualPlace::new(PLANS, 1, is_markdown)] }
    }

    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        let has_banner = lines(candidate.text).take(20).any(|line| is_banner(line.text));
        let units = Sections::of(candidate.lines(), SameLevel::EndsIt).units;
        let is_like =
            |unit: &Unit<'_>| candidate.is_in(PLANS) || folded(&unit.details).contains("**step 1");
        (has_banner || units.iter().any(is_like)).then_some(Match::Possible)
    }

    fn trackers(&self, location: &SpecLocation) -> Vec<PathBuf> {
        vec![Path::new(LEDGERS).join(&location.name).join(LEDGER), Path::new(LEDGERS).join(LEDGER)]
    }

    fn read<'a>(&self, source: &'a SpecSource, problems: &mut Problems<'a>) -> Reading<'a> {
        let outline = Outline::with_nested_fences(&source.tasks.text);
        let mut sections = Sections::of(&outline.lines, SameLevel::EndsIt);
        // It would have the agent work through the whole plan.
        sections.outside.retain(|line| !is_banner(line.text));
        let spec = labelled(&sections.outside, Phrases(&["spec", "design doc", "design"]));
        let mut plan = sections.into_plan(&outline, problems);
        plan.documents.extend(spec.into_iter().flat_map(paths_in));
        let ledger = ledger(source).map_or("", |file| &file.text);
        let finished: HashSet<_> = lines(ledger).filter_map(|line| finished_on(&line)).collect();
        for unit in plan
            .units
            .iter_mut()
            .filter(|it| it.id.as_deref().is_some_and(|id| finished.contains(id)))
        {
            unit.status = StatusWord::Done;
        }
        Reading::Plan(plan)
    }

    /// A ledger is kept up where the runner has begun one.
    fn update_trackers(&self, update: &ProgressUpdate<'_>, source: &mut SpecSource) {
        let Some(SpecFile { path, text }) = ledger(source).cloned() else { return };
        let is_opened = |line: &&str| {
            let id = lines(line).next().and_then(|it| finished_on(&it));
            update.opened.iter().any(|task| Some(task.id.as_str()) == id)
        };
        let mut new: String = text.split_inclusive('\n').filter(|line| !is_opened(line)).collect();
        let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
        for id in update.ticked.iter().map(|task| task.id.as_str()) {
            if !lines(&text).any(|line| finished_on(&line) == Some(id)) {
                new += &format!(
                    "{}Task {id}: complete{ending}",
                    if new.ends_with('\n') { "" } else { ending }
                );
            }
        }
        source.set_tracker(path, Some(new));
    }
}

fn is_banner(line: &str) -> bool {
    line.trim_start().starts_with('>') && folded(line).contains("superpowers:")
}

/// The one that all plans once shared counts only if it names this plan.
fn ledger(source: &SpecSource) -> Option<&SpecFile> {
    let name = &source.location.name;
    let is_its = |file: &&SpecFile| {
        file.path.ends_with(Path::new(name).join(LEDGER))
            || lines(&file.text).take(5).any(|it| it.text.contains(name))
    };
    source.trackers.iter().filter(|file| file.path.starts_with(LEDGERS)).find(is_its)
}

/// The id in a line such as `Task 2: complete`.
fn finished_on<'a>(line: &SpecLine<'a>) -> Option<&'a str> {
    let (id, state) = Phrases(&["task"]).strip(from_first_word(line.text))?.split_once(':')?;
    (StatusWord::read(state) == Some(StatusWord::Done)).then_some(id.trim())
}
