//! Kiro and cc-sdd: a folder with requirements, a design and a list of tasks.

use std::path::PathBuf;

use super::{
    Match, ProjectFiles, SpecFormat, SpecParts, TASKS_FILE, TaskFile, UsualPlace, is_tasks_file,
};
use crate::domain::spec::model::SpecLocation;

/// Where new specs are written.
pub const KIRO_SPECS: &str = ".kiro/specs";

const REQUIREMENTS: [&str; 2] = ["requirements.md", "bugfix.md"];
const DESIGN: &str = "design.md";

pub struct Kiro;

impl SpecFormat for Kiro {
    fn title(&self) -> &'static str {
        "Kiro"
    }

    fn places(&self) -> &'static [UsualPlace] {
        const { &[UsualPlace::new(KIRO_SPECS, 9, is_tasks_file)] }
    }

    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        let is_in_place = candidate.path.ends_with(TASKS_FILE) && candidate.is_in(KIRO_SPECS);
        match candidate.is_beside(&REQUIREMENTS) {
            true => Some(Match::Likely),
            false => (is_in_place || candidate.is_beside(&[DESIGN])).then_some(Match::Possible),
        }
    }

    fn requirements_file(&self) -> Option<&'static str> {
        Some(REQUIREMENTS[0])
    }

    fn design_file(&self) -> Option<&'static str> {
        Some(DESIGN)
    }

    fn parts(&self, location: &SpecLocation, _: &dyn ProjectFiles) -> SpecParts {
        let beside = |name| location.tasks_file.with_file_name(name);
        let (requirements, design) = (REQUIREMENTS.map(beside).into(), Some(beside(DESIGN)));
        SpecParts { requirements, design, ..SpecParts::of(location) }
    }

    fn documents(&self, location: &SpecLocation, _: &dyn ProjectFiles) -> Vec<PathBuf> {
        vec![location.tasks_file.with_file_name("research.md")]
    }
}
