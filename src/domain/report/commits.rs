//! Recovers the evidence of ticks from a branch's commit messages.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::trailers::{MAX_LINE_CHARS, TRAILER_PREFIX, Trailer, read_trailers, unescaped};
use super::{EvidenceRecord, History, LatestResults, follow_tasks};
use crate::domain::evidence::{Evidence, EvidenceTest};
use crate::domain::id::{CommitId, JobId, TaskId};
use crate::domain::spec::{Spec, Task};
use crate::domain::text::one_line;

/// How many tests a commit named before there were trailers for them.
const MAX_TESTS_IN_BODY: usize = 20;

/// One commit's message.
#[derive(Debug, Clone)]
pub struct CommitMessage {
    pub hash: CommitId,
    pub text: String,
}

impl History {
    /// What `commits`, which are oldest first, say about `spec`.
    pub fn of_commits(commits: &[CommitMessage], spec: &Spec, results: &LatestResults) -> Self {
        let (mut own, mut others, mut undone) = (Vec::new(), Vec::new(), HashSet::new());
        let name = &spec.source.location.name;
        for commit in commits {
            // A squashed commit has the messages of several, each of which ends with its key.
            let key = format!("{TRAILER_PREFIX}Key: ");
            let lines: Vec<_> = commit.text.lines().map(str::trim).collect();
            for lines in lines.split_inclusive(|line| line.starts_with(&key)) {
                let trailers = read_trailers(lines);
                let Some(key) = value_of(&trailers, "Key") else { continue };
                undone.extend(value_of(&trailers, "Undoes"));
                undone.extend(key.strip_prefix("undo-").map(str::to_owned));
                let found = EvidenceRecord::from_trailers(&trailers);
                let Some((of_spec, mut record)) = found.or_else(|| from_body(lines, spec, results))
                else {
                    continue;
                };
                (record.job, record.commit) =
                    (Some(key.as_str().into()), Some(commit.hash.clone()));
                if of_spec == *name { own.push(record) } else { others.push(record) }
            }
        }
        for record in &mut own {
            let job = record.job.iter().map(JobId::to_string);
            let mut names = job.chain(record.commit.iter().map(CommitId::to_string));
            record.is_undone = names.any(|name| undone.contains(&name));
        }
        // `git merge --squash` lists the newest first.
        own.sort_by_key(|record| record.job.as_ref().and_then(JobId::order));
        Self::new(own, &others)
    }
}

/// The tasks with no mark of which the branch's `commits` tell, each with whether it is done there.
/// `stored` is the project's evidence, from any branch.
pub fn done_on_branch(
    spec: &Spec,
    commits: &[CommitMessage],
    stored: &[EvidenceRecord],
) -> Vec<(TaskId, bool)> {
    let committed = History::of_commits(commits, spec, &LatestResults::default()).records;
    let [committed, stored] = [&committed, stored].map(|records| {
        follow_tasks(spec, records)
            .into_iter()
            .map(|it| (it.id.clone(), it))
            .collect::<HashMap<_, _>>()
    });
    let state_of = |task: &Task| {
        let is_done = match (committed.get(&task.id), stored.get(&task.id)) {
            (Some(here), _) if here.is_undone => false,
            // A person's yes may have left no commit.
            (Some(here), Some(known)) if known.job == here.job => known.held_for.is_none(),
            (Some(here), _) => here.held_for.is_none(),
            (None, known) => known?.commit.as_ref().map(|_| false)?,
        };
        Some((task.id.clone(), is_done))
    };
    spec.unmarked_tasks().filter_map(state_of).collect()
}

fn value_of(trailers: &[Trailer], name: &str) -> Option<String> {
    trailers.iter().find(|it| it.name == name).map(|it| unescaped(&it.value))
}

/// The spec's name and the record in a message from before there were trailers for them. Its body
/// was written for people, with long names cut short.
fn from_body(
    lines: &[&str],
    spec: &Spec,
    results: &LatestResults,
) -> Option<(String, EvidenceRecord)> {
    let lines: Vec<_> = lines.iter().map(|line| line.replace('\u{200b}', "")).collect();
    let start = lines.iter().position(|line| line.starts_with("Spec: "))?;
    let (head, body) = lines.split_at(start);
    let all = |label: &'static str| body.iter().filter_map(move |line| line.strip_prefix(label));
    let (evidence, attempts) = (all("Evidence: ").next()?, all("Attempts: ").next()?);

    let own_name = &spec.source.location.name;
    let is_own = body[0] == one_line(&format!("Spec: {own_name}"), MAX_LINE_CHARS);
    let name = if is_own { own_name } else { all("Spec: ").next()? };
    let subject = head.iter().rfind(|line| !line.is_empty())?;
    let (id, title) = task_in_subject(subject, if is_own { &spec.tasks } else { &[] });

    let mut record = EvidenceRecord::new(id, title, Evidence::named(evidence)?);
    record.attempts = attempts.parse().ok()?;
    for name in all("Test: ") {
        let whole = name.strip_suffix('…').into_iter().flat_map(|it| results.starting_with(it));
        let whole: Vec<_> = whole.collect();
        let names = if whole.is_empty() { vec![name] } else { whole };
        record.tests.extend(names.into_iter().map(EvidenceTest::named));
    }
    record.may_lack_tests = all("Test: ").count() >= MAX_TESTS_IN_BODY;
    Some((name.to_owned(), record))
}

/// The id and the title in a subject. Its form is the user's choice, and its title may be cut.
fn task_in_subject(subject: &str, tasks: &[Task]) -> (TaskId, String) {
    let subject = subject.trim_end_matches(" [AUDIT_PASSED]");
    let by_default = subject.split_once(": task ").and_then(|(_, rest)| rest.split_once(' '));
    let has_id = |task: &Task| match by_default {
        Some((id, _)) => id == task.id.as_str(),
        None => subject.split([' ', ':', '(', ')', '[', ']']).any(|it| it == task.id.as_str()),
    };
    let text = by_default.map_or(subject, |(_, title)| title);
    let has_title = |task: &&Task| {
        let title = one_line(task.description.trim_end_matches('.'), usize::MAX);
        match (text.split_once('…'), by_default) {
            (Some((cut, _)), Some(_)) => title.starts_with(cut),
            (Some((cut, _)), None) => {
                let mut ends = cut.match_indices(' ').map(|(at, _)| &cut[at + 1..]).chain([cut]);
                ends.any(|end| end.len() > cut.len() / 2 && title.starts_with(end))
            }
            (None, Some(_)) => text == title,
            (None, None) => text.contains(&title),
        }
    };
    let titled = tasks.iter().filter(has_title);
    let task = titled.min_by_key(|it| Reverse((it.description.len(), has_id(it))));
    let task = task.or_else(|| tasks.iter().find(|it| by_default.is_none() && has_id(it)));
    let id = by_default.map(|(id, _)| id.into()).or(task.map(|it| it.id.clone()));
    (id.unwrap_or_else(|| "".into()), task.map_or(text, |it| &it.description).to_owned())
}
