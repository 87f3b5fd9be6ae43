//! ralphex: one markdown file, in which each task is a section with a box for each step.
//!
//! It also reads any other plan whose tasks are such sections.

use std::path::{Path, PathBuf};

use super::{Match, ProjectFiles, Reading, SpecFormat, TaskFile, UsualPlace, is_markdown};
use crate::domain::spec::line::LineRole;
use crate::domain::spec::list::CheckboxList;
use crate::domain::spec::model::SpecLocation;
use crate::domain::spec::outline::Outline;
use crate::domain::spec::plan::headings::{EXPECTED, SameLevel, Sections};
use crate::domain::spec::plan::prose::part;
use crate::domain::spec::problem::Problems;
use crate::domain::spec::source::SpecSource;
use crate::domain::spec::tree::CheckboxItem;
use crate::domain::spec::words::{Phrases, STEP, from_first_word};

const PLANS: &str = "docs/plans";

pub struct Ralphex;

impl SpecFormat for Ralphex {
    fn title(&self) -> &'static str {
        "ralphex"
    }

    fn expected(&self) -> &'static str {
        EXPECTED
    }

    fn places(&self) -> &'static [UsualPlace] {
        const {
            &[
                UsualPlace::new(PLANS, 1, is_markdown),
                UsualPlace::new(".ralphex/plans", 1, is_markdown),
            ]
        }
    }

    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        let CheckboxList { outline, items } = candidate.markdown();
        let units = Sections::of(&outline.lines, SameLevel::StaysInside).units;
        let is_most = |count: usize| 2 * count > items.len();
        // Boxes that have ids of their own are tasks, and the headings only group them.
        let has_own_id = |it: &&CheckboxItem<'_>| {
            let is_step = STEP.begin(from_first_word(it.checkbox.text));
            it.label.id.is_some_and(|id| id.is_certain) && it.checkbox.ordinal.is_none() && !is_step
        };
        let is_list = is_most(items.iter().filter(has_own_id).count())
            || items.iter().any(|it| it.line.role != LineRole::Prose);
        let has_steps = items.is_empty() || is_most(units.iter().map(|it| it.marks.len()).sum());
        let is_in_place = candidate.is_in(PLANS) || candidate.is_in(".ralphex");
        let fits = match units.is_empty() {
            true => {
                items.is_empty()
                    && !part(&outline.lines, Phrases(&["validation commands"])).is_empty()
            }
            false => is_in_place || (has_steps && !is_list),
        };
        fits.then_some(Match::Possible)
    }

    fn documents(&self, location: &SpecLocation, _: &dyn ProjectFiles) -> Vec<PathBuf> {
        vec![Path::new(".ralphex/progress").join(format!("progress-{}.txt", location.name))]
    }

    fn read<'a>(&self, source: &'a SpecSource, problems: &mut Problems<'a>) -> Reading<'a> {
        let outline = Outline::with_nested_fences(&source.tasks.text);
        Reading::Plan(
            Sections::of(&outline.lines, SameLevel::StaysInside).into_plan(&outline, problems),
        )
    }
}
