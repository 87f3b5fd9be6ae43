//! A project whose only spec is one of the plans in `tests/fixtures/plans`.

use super::Project;

impl Project {
    pub fn with_plan(name: &str) -> Self {
        let project = Self::new("");
        let plan = format!("{}/tests/fixtures/plans/{name}", env!("CARGO_MANIFEST_DIR"));
        project.sh(&format!("rm -r .kiro/specs; cp -R '{plan}/.' ."));
        project.commit();
        project
    }
}
