//! Real specs, from the folder that `SPECORCH_CORPUS` names. Each lies two folders down, with an
//! `expected.json` that lists its checkboxes as an independent CommonMark parser sees them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::SpecFixture;
use crate::adapters::layout::CheckoutDir;
use crate::adapters::spec_files::{find, read};
use crate::domain::agent::Role;
use crate::domain::gate::TddHalf;
use crate::domain::job::{Feedback, RunView};
use crate::domain::prompt::{ProjectContext, TaskPrompt, Template};
use crate::domain::report::EarlierTask;
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::settings::MarkerStyle;
use crate::domain::spec::{ProjectFiles, Spec, TaskStatus};

#[derive(Deserialize)]
struct CorpusExpectation {
    items: Vec<CorpusCheckbox>,
    not_items: Vec<CorpusCheckbox>,
}

#[derive(Deserialize)]
struct CorpusCheckbox {
    line: usize,
    marker: String,
    optional: bool,
    id: Option<String>,
    why: Option<String>,
}

fn task_files() -> Vec<PathBuf> {
    let Some(corpus) = std::env::var_os("SPECORCH_CORPUS") else { return Vec::new() };
    let corpus = std::path::absolute(corpus).unwrap();
    let mut files = CheckoutDir::new(&corpus).below(&corpus, 3);
    files.retain(|file| file.ends_with("tasks.md"));
    assert!(!files.is_empty(), "SPECORCH_CORPUS holds no spec");
    files
}

fn spec_at(file: &Path) -> Spec {
    let checkout = CheckoutDir::new(file.parent().unwrap());
    read(&checkout, &find(&checkout, file.to_str()).unwrap()).unwrap()
}

#[test]
fn every_checkbox_of_the_corpus_is_read() {
    for file in task_files() {
        let spec = spec_at(&file);
        let expected = fs::read(file.with_file_name("expected.json")).unwrap();
        let CorpusExpectation { mut items, not_items } = serde_json::from_slice(&expected).unwrap();
        // CommonMark has no checkboxes in headings, and we do.
        items.extend(not_items.into_iter().filter(|item| item.why.as_deref() == Some("heading")));
        assert_eq!(spec.runnable(), Ok(()), "{}", file.display());
        if items.is_empty() {
            let is_row = |line: &&str| line.starts_with('|');
            let rows = spec.source.tasks.text.lines().filter(is_row).skip(2).count();
            assert_eq!(spec.tasks.len(), rows, "{}", file.display());
            continue;
        }
        assert_eq!(spec.tasks.len() + spec.checklist.len(), items.len(), "{}", file.display());
        for item in items {
            compare(&spec, &item, &format!("{}:{}", file.display(), item.line));
        }
    }
}

fn compare(spec: &Spec, item: &CorpusCheckbox, place: &str) {
    let Some(task) = spec.tasks.iter().find(|task| task.line == item.line) else {
        let is_listed = spec.checklist.iter().any(|listed| listed.line == item.line);
        return assert!(is_listed && item.id.is_none(), "{place}");
    };
    let status = match &*item.marker {
        "x" | "X" => TaskStatus::Completed,
        "-" | ">" => TaskStatus::InProgress,
        "~" => TaskStatus::Queued,
        _ => TaskStatus::NotStarted,
    };
    assert_eq!(task.status, status, "{place}");
    if let Some(id) = &item.id {
        assert_eq!(task.id.as_str().split('#').next(), Some(&**id), "{place}");
    }
    // The expected data recognises only a star that follows the checkbox.
    let line = spec.source.tasks.text.lines().nth(item.line - 1).unwrap().to_lowercase();
    let marks = ["(optional", "（オプション", &format!("{}*", task.id)];
    let says_so = marks.iter().any(|mark| line.contains(mark));
    let is_implied = says_so || spec.ancestors(task).any(|parent| parent.is_optional);
    assert!(task.is_optional == item.optional || (task.is_optional && is_implied), "{place}");
}

#[test]
fn ticking_each_task_of_the_corpus_changes_one_byte() {
    let project = SpecFixture::with(&[]);
    let mut store = project.store(MarkerStyle::Standard);
    for file in task_files() {
        project.write("tasks.md", fs::read(&file).unwrap());
        let location = find(&project.checkout, Some("tasks.md")).unwrap();
        let spec = store.load(&location).unwrap();
        for task in spec.tasks.iter().filter(|_| !spec.is_plan()).cloned() {
            if task.status == TaskStatus::Completed {
                store.set_markers(&location, &[(task.id.clone(), TaskStatus::NotStarted)]).unwrap();
            }
            let before = project.read("tasks.md");
            store.set_markers(&location, &[(task.id, TaskStatus::Completed)]).unwrap();

            let line_start: usize =
                before.split_inclusive('\n').take(task.line - 1).map(str::len).sum();
            let inside = line_start + before[line_start..].find('[').unwrap() + 1;
            let ticked = [&before[..inside], "x", &before[inside + 1..]].concat();
            assert!(
                ticked != before && project.read("tasks.md") == ticked,
                "{}:{}",
                file.display(),
                task.line
            );
        }
    }
}

#[test]
fn the_median_prompt_is_under_a_quarter_of_its_spec() {
    let (template, mut shares) = (Template::built_in(Role::Implement), Vec::new());
    let stride = if std::env::var_os("SPECORCH_THOROUGH").is_some() { 1 } else { 8 };
    for spec in task_files().iter().step_by(stride).map(|file| spec_at(file)) {
        let mut source = spec.source;
        source.tasks.text = source.tasks.text.replace("[x]", "[ ]");
        let spec = Spec::parse(source);
        let bytes: usize = spec.source.files().map(|file| file.text.len()).sum();
        let mut run = RunView::for_test(&spec);
        for task in Schedule::new(&spec, Selection::default()).order() {
            let prompt =
                TaskPrompt { spec: &spec, task, half: TddHalf::Whole, run: &run, note: None };
            let prompt = prompt.work(&template, &ProjectContext::default(), &Feedback::default());
            shares.push(100 * prompt.len() / bytes);
            // Each task is taken to leave three files and a note of two sentences.
            let files =
                ["src/feature/part.ts", "src/feature/index.ts", "tests/feature/part.test.ts"];
            let (id, handover) = (task.id.clone(), Some("x".repeat(150)));
            run.earlier.push(EarlierTask { id, files: files.map(Into::into).into(), handover });
        }
    }
    shares.sort_unstable();
    if let Some(median) = shares.get(shares.len() / 2) {
        println!("The median of {} prompts is {median}% of its spec", shares.len());
        assert!(*median < 25, "{median}%");
    }
}
