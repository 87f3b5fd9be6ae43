//! Spec Kit: a numbered folder with a spec, a plan and a list of tasks.

use std::path::PathBuf;

use super::{Match, ProjectFiles, SpecFormat, TASKS_FILE, TaskFile, UsualPlace, is_tasks_file};
use crate::domain::spec::model::SpecLocation;

const REQUIREMENTS: &str = "spec.md";
const DESIGN: &str = "plan.md";

pub struct SpecKit;

impl SpecFormat for SpecKit {
    fn title(&self) -> &'static str {
        "Spec Kit"
    }

    fn places(&self) -> &'static [UsualPlace] {
        const {
            &[
                UsualPlace::new("specs", 2, is_tasks_file),
                UsualPlace::new(".specify/specs", 2, is_tasks_file),
            ]
        }
    }

    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        let is_in_place = candidate.path.ends_with(TASKS_FILE)
            && candidate.path.ancestors().nth(2).is_some_and(|it| it.ends_with("specs"));
        match candidate.is_beside(&[REQUIREMENTS, DESIGN]) {
            true => Some(Match::Likely),
            false => is_in_place.then_some(Match::Possible),
        }
    }

    fn requirements_file(&self) -> Option<&'static str> {
        Some(REQUIREMENTS)
    }

    fn design_file(&self) -> Option<&'static str> {
        Some(DESIGN)
    }

    fn documents(&self, location: &SpecLocation, files: &dyn ProjectFiles) -> Vec<PathBuf> {
        let beside = |name: &str| location.tasks_file.with_file_name(name);
        let constitutions = [".specify/memory/constitution.md", "memory/constitution.md"];
        let own = ["data-model.md", "research.md", "quickstart.md"].map(beside);
        [constitutions.map(PathBuf::from).into(), own.into(), files.below(&beside("contracts"), 8)]
            .concat()
    }
}
