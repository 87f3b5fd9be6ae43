//! OpenSpec: a change, with a proposal, a spec for each capability and a list of tasks.

use std::path::{Path, PathBuf};

use super::{
    Match, ProjectFiles, SpecFormat, SpecParts, TASKS_FILE, TaskFile, UsualPlace, is_tasks_file,
};
use crate::domain::spec::model::SpecLocation;

const CHANGES: &str = "openspec/changes";
const PROPOSAL: &str = "proposal.md";
const MAX_CAPABILITIES: usize = 64;

pub struct OpenSpec;

impl SpecFormat for OpenSpec {
    fn title(&self) -> &'static str {
        "OpenSpec"
    }

    fn places(&self) -> &'static [UsualPlace] {
        const { &[UsualPlace::new(CHANGES, 2, is_tasks_file)] }
    }

    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        match candidate.path.ends_with(TASKS_FILE) && candidate.is_in(CHANGES) {
            true => Some(Match::Certain),
            false => candidate.is_beside(&[PROPOSAL]).then_some(Match::Likely),
        }
    }

    fn requirements_file(&self) -> Option<&'static str> {
        Some(PROPOSAL)
    }

    fn leaves_requirements_uncited(&self) -> bool {
        true
    }

    fn parts(&self, location: &SpecLocation, files: &dyn ProjectFiles) -> SpecParts {
        let beside = |name| location.tasks_file.with_file_name(name);
        let capabilities =
            files.below(&beside("specs"), 4).into_iter().filter(|it| it.ends_with("spec.md"));
        SpecParts {
            requirements: capabilities.take(MAX_CAPABILITIES).chain([beside(PROPOSAL)]).collect(),
            design: Some(beside("design.md")),
            ..SpecParts::of(location)
        }
    }

    fn documents(&self, _: &SpecLocation, _: &dyn ProjectFiles) -> Vec<PathBuf> {
        ["config.yaml", "config.yml", "project.md"].map(|it| Path::new("openspec").join(it)).into()
    }
}
