//! How long specs take to read, and how much of them goes into a prompt.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::measure::*;

fn check_time(scratch: &Scratch, spec: &Path) -> Option<f64> {
    let check = || scratch.specorch(&["check", spec.to_str().unwrap()]);
    check().status().unwrap().success().then(|| median((0..7).map(|_| time(&mut check()))))
}

pub fn check_by_size() {
    let [few, many] = [500, 5_000].map(|count| {
        let scratch = Scratch::empty();
        scratch.write(TASKS, &task_list(count));
        check_time(&scratch, Path::new("bench")).unwrap()
    });
    println!(
        "  check: {few:.1} ms for 500 tasks, {many:.1} ms for 5,000, {:.1} times as long",
        many / few
    );
}

/// The folders of `$SPECORCH_CORPUS/*/*` that have a task file.
pub fn corpus() -> Option<Vec<PathBuf>> {
    let Some(root) = std::env::var_os("SPECORCH_CORPUS") else {
        println!("  not measured: SPECORCH_CORPUS is not set");
        return None;
    };
    let inside = |folder: PathBuf| {
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
    };
    Some(
        inside(fs::canonicalize(root).unwrap())
            .flat_map(inside)
            .filter(|folder| folder.join("tasks.md").exists())
            .collect(),
    )
}

pub fn check_over_the_corpus() {
    let (scratch, Some(specs)) = (Scratch::empty(), corpus()) else { return };
    let times: Vec<f64> = specs.iter().filter_map(|spec| check_time(&scratch, spec)).collect();
    println!(
        "  check over {} specs: {:.1} ms median, {:.1} ms at most",
        times.len(),
        median(times.clone()),
        percentile(100, times)
    );
}

pub fn prompts_over_the_corpus() {
    let Some(specs) = corpus() else { return };
    let (mut cited, mut missing) = (0, 0);
    for spec in specs {
        let scratch = Scratch::empty();
        let files = fs::read_dir(&spec).unwrap().map(|entry| entry.unwrap().path());
        let copy = |file: PathBuf| {
            fs::copy(&file, scratch.path(TASKS).with_file_name(file.file_name().unwrap())).unwrap();
        };
        scratch.write(TASKS, "");
        files.filter(|file| file.extension().is_some_and(|it| it == "md")).for_each(copy);
        let (checked, text) =
            (scratch.json(&["check", "bench"]), fs::read_to_string(scratch.path(TASKS)).unwrap());
        let tasks = checked["tasks"].as_array().map_or(&[][..], Vec::as_slice);
        for task in tasks {
            scratch.write(TASKS, &with_only_this_open(&text, task));
            let plan = scratch.json(&["run", "bench", "--dry-run", "--include-optional"]);
            let Some(prompt) =
                plan["prompt"].as_str().filter(|_| plan["order"][0]["id"] == task["id"])
            else {
                continue;
            };
            for words in words_cited_by(task, &checked) {
                cited += 1;
                missing += usize::from(!prompt.contains(words));
            }
        }
    }
    println!("  of {cited} cited criteria and properties, {missing} are not in their prompt");
}

fn with_only_this_open(text: &str, task: &Value) -> String {
    let set = |(number, line): (u64, &str)| {
        let wanted = if task["line"] == number { "[ ]" } else { "[x]" };
        ["[ ]", "[x]", "[X]", "[-]", "[~]"]
            .iter()
            .fold(line.to_owned(), |line, marker| line.replacen(marker, wanted, 1))
    };
    (1..).zip(text.split_inclusive('\n')).map(set).collect()
}

fn words_cited_by<'a>(task: &'a Value, spec: &'a Value) -> Vec<&'a str> {
    let each = |list: &'a Value| list.as_array().unwrap().iter();
    let cites = |field: &str, id: &Value| task[field].as_array().unwrap().contains(id);
    let criteria = each(&spec["requirements"]).flat_map(|requirement| {
        let is_whole = cites("requirementRefs", &requirement["id"]);
        each(&requirement["acceptanceCriteria"])
            .filter(move |it| is_whole || cites("requirementRefs", &it["id"]))
            .map(|it| &it["text"])
    });
    let properties = each(&spec["properties"])
        .filter(|it| cites("propertyRefs", &format!("Property {}", it["number"]).into()));
    criteria.chain(properties.map(|it| &it["statement"])).filter_map(Value::as_str).collect()
}
