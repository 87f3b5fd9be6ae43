//! What we keep of a plan's progress ourselves: which of the tasks with no mark are done, and what
//! a tick has overwritten.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::digest::TextDigest;
use super::model::{Spec, SpecLocation, Task, TaskId};
use super::source::SpecSource;

/// Relative to a checkout, since each has its own progress.
pub const PROGRESS_DIR: &str = ".kiro/state/progress";

/// One line of the file for each tick.
#[derive(Debug, Default)]
pub struct KeptTicks(Vec<KeptTick>);

#[derive(Debug, Serialize, Deserialize)]
pub struct KeptTick {
    id: TaskId,
    title: TextDigest,
    /// The keys and texts of the task's marks before the tick.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<(String, String)>,
    /// The same for the marks of the whole plan, if this tick finished it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<(String, String)>,
}

impl KeptTick {
    pub fn of(task: &Task) -> Self {
        let title = TextDigest::of(&task.description);
        Self { id: task.id.clone(), title, marks: Vec::new(), plan: Vec::new() }
    }
}

impl KeptTicks {
    pub fn read(source: &SpecSource) -> Self {
        let text = source.text_of(&source.location.progress_file()).unwrap_or_default();
        Self(text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    pub fn write(&self, source: &mut SpecSource) {
        let lines = self.0.iter().filter_map(|tick| serde_json::to_string(tick).ok());
        let text: String = lines.map(|line| line + "\n").collect();
        source.set_tracker(source.location.progress_file(), Some(text).filter(|it| !it.is_empty()));
    }

    /// For each of `tasks`, its tick. That goes by the title, so it follows a renumbered task and
    /// is not for other work under the same id.
    pub fn into_ticks_of(self, tasks: &[Task]) -> Vec<Option<KeptTick>> {
        let mut ticks: Vec<Option<KeptTick>> = tasks.iter().map(|_| None).collect();
        if self.0.is_empty() {
            return ticks;
        }
        let mut titled = HashMap::<_, Vec<usize>>::new();
        for (at, task) in tasks.iter().enumerate() {
            titled.entry(TextDigest::of(&task.description)).or_default().push(at);
        }
        for tick in self.0 {
            let found = match titled.get(&tick.title).map(Vec::as_slice).unwrap_or_default() {
                [only] => Some(only),
                several => several.iter().find(|at| tasks[**at].id == tick.id),
            };
            if let Some(&at) = found {
                ticks[at] = Some(KeptTick { id: tasks[at].id.clone(), ..tick });
            }
        }
        ticks
    }
}

impl FromIterator<KeptTick> for KeptTicks {
    fn from_iter<I: IntoIterator<Item = KeptTick>>(ticks: I) -> Self {
        Self(ticks.into_iter().collect())
    }
}

impl SpecLocation {
    /// Where we keep it. Two specs may share a name, and two may share a file.
    pub fn progress_file(&self) -> PathBuf {
        let digest = TextDigest::of(&format!("{}:{}", self.tasks_file.display(), self.name));
        PathBuf::from(PROGRESS_DIR).join(format!("{digest}.jsonl"))
    }
}

impl Spec {
    /// The tasks whose progress only we keep. A parent's follows from its children's.
    pub(crate) fn unmarked_tasks(&self) -> impl Iterator<Item = &Task> {
        let parents: HashSet<_> =
            self.tasks.iter().filter_map(|task| task.parent_id.as_ref()).collect();
        self.tasks.iter().filter(move |task| task.marks.is_empty() && !parents.contains(&task.id))
    }

    /// The spec with what we keep of these tasks changed, and with every other file as it is.
    pub(crate) fn with_kept(&self, changes: &[(TaskId, bool)]) -> SpecSource {
        let mut ticks = KeptTicks::read(&self.source).into_ticks_of(&self.tasks);
        for (at, is_done) in changes.iter().filter_map(|(id, it)| Some((self.position(id)?, *it))) {
            let tick = ticks[at].take().unwrap_or_else(|| KeptTick::of(&self.tasks[at]));
            ticks[at] = is_done.then_some(tick);
        }
        let mut source = self.source.clone();
        ticks.into_iter().flatten().collect::<KeptTicks>().write(&mut source);
        source
    }
}
