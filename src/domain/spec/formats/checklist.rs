//! A checklist that stands alone, such as the one that a Ralph loop works from.

use std::path::{Path, PathBuf};

use super::{Match, ProjectFiles, Reading, SpecFormat, TaskFile, UsualPlace, lower_name};
use crate::domain::spec::line::{SpecLine, lines};
use crate::domain::spec::list::CheckboxList;
use crate::domain::spec::model::SpecLocation;
use crate::domain::spec::plan::prose::{OPTIONAL_SECTIONS, is_titled};
use crate::domain::spec::plan::status::{USUAL_PRIORITY, priority};
use crate::domain::spec::problem::Problems;
use crate::domain::spec::source::SpecSource;
use crate::domain::spec::tree::ItemKind;
use crate::domain::spec::words::folded;

const SETTINGS: &str = ".ralphrc";

pub struct Checklist;

impl SpecFormat for Checklist {
    fn title(&self) -> &'static str {
        "a checklist"
    }

    fn places(&self) -> &'static [UsualPlace] {
        const { &[UsualPlace::new(".ralph", 1, is_ralphs), UsualPlace::new("", 1, is_ralphs)] }
    }

    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        (!candidate.files.is_folder(candidate.path)).then_some(Match::Possible)
    }

    fn trackers(&self, location: &SpecLocation) -> Vec<PathBuf> {
        Vec::from_iter(is_ralphs(&lower_name(&location.tasks_file)).then(|| SETTINGS.into()))
    }

    fn documents(&self, location: &SpecLocation, files: &dyn ProjectFiles) -> Vec<PathBuf> {
        if !is_ralphs(&lower_name(&location.tasks_file)) {
            return Vec::new();
        }
        let beside = |name: &str| location.tasks_file.with_file_name(name);
        let own =
            ["PROMPT.md", "PROMPT_build.md", "AGENT.md", "@AGENT.md", "AGENTS.md"].map(beside);
        [own.into(), files.below(&beside("specs"), 3)].concat()
    }

    fn read<'a>(&self, source: &'a SpecSource, problems: &mut Problems<'a>) -> Reading<'a> {
        let mut list = CheckboxList::of(&source.tasks.text);
        let (is_ralphs, optional) =
            (is_ralphs(&lower_name(&source.tasks.path)), optional_sections(source));
        for item in &mut list.items {
            // The file's own title names no section.
            let mut sections =
                item.headings.iter().filter(|it| !it.text.starts_with("# ") || it.number > 1);
            item.label.is_optional |= sections.clone().any(|it| is_titled(it, &optional));
            item.rank = sections
                .by_ref()
                .rev()
                .find_map(priority_of)
                .unwrap_or(USUAL_PRIORITY)
                .unsigned_abs() as usize;
            // The loop counts every box, whether or not others have ids.
            if is_ralphs && item.item_kind == ItemKind::Unnumbered {
                item.item_kind = ItemKind::Task;
            }
        }
        Reading::of_list(list, problems)
    }
}

fn is_ralphs(name: &str) -> bool {
    matches!(name, "fix_plan.md" | "@fix_plan.md" | "implementation_plan.md")
}

/// That of a heading such as "High Priority".
fn priority_of(heading: &SpecLine<'_>) -> Option<i64> {
    priority(heading.content()).filter(|_| folded(heading.text).contains("priority"))
}

fn optional_sections(source: &SpecSource) -> Vec<&str> {
    let settings = lines(source.text_of(Path::new(SETTINGS)).unwrap_or_default());
    let values = settings.filter_map(|it| {
        it.text.trim().trim_start_matches("export ").strip_prefix("OPTIONAL_SECTIONS=")
    });
    let titles = values.last().map(|it| it.trim_matches(['"', '\'']).split(',').collect());
    titles.unwrap_or_else(|| OPTIONAL_SECTIONS.into())
}
