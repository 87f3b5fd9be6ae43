//! Where the records go, so that they are in no commit and no merge.

use std::path::{Path, PathBuf};

use crate::adapters::layout::STATE_DIR;
use crate::domain::settings::MemorySettings;

impl MemorySettings {
    pub fn files(&self) -> [&PathBuf; 4] {
        [&self.devlog, &self.insight_graph, &self.rationales, &self.telemetry]
    }

    /// These settings, with each file that `must_stay` names replaced by one in our state folder.
    pub fn redirected(&self, must_stay: impl Fn(&Path) -> bool) -> Self {
        let place = |file: &PathBuf, name: &str| match file.is_relative() && must_stay(file) {
            true => Path::new(STATE_DIR).join("memory").join(name),
            false => file.clone(),
        };
        Self {
            devlog: place(&self.devlog, "DEVLOG.md"),
            insight_graph: place(&self.insight_graph, "insight-graph.md"),
            rationales: place(&self.rationales, "rationales.md"),
            telemetry: place(&self.telemetry, "telemetry.json"),
        }
    }
}
