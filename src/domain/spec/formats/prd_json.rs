//! Ralph's `prd.json`: user stories, each with its criteria, its priority and whether it passes.

use std::path::PathBuf;

use super::{Match, ProjectFiles, Reading, SpecFormat, TaskFile, UsualPlace};
use crate::domain::spec::marks::Mark;
use crate::domain::spec::model::SpecLocation;
use crate::domain::spec::plan::json::{JsonFile, JsonValue};
use crate::domain::spec::plan::status::{StatusWord, priority};
use crate::domain::spec::plan::{ParsedPlan, Unit};
use crate::domain::spec::problem::{Problem, Problems};
use crate::domain::spec::source::SpecSource;

pub struct PrdJson;

impl SpecFormat for PrdJson {
    fn title(&self) -> &'static str {
        "Ralph's prd.json"
    }

    fn expected(&self) -> &'static str {
        "a task is an object in the list `userStories`"
    }

    fn places(&self) -> &'static [UsualPlace] {
        const fn place(folder: &'static str) -> UsualPlace {
            UsualPlace::new(folder, 1, |name| name == "prd.json")
        }
        const { &[place("scripts/ralph"), place("ralph"), place(".ralph"), place("tasks"), place("")] }
    }

    /// Any JSON that is not Task Master's is nearest to this.
    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        candidate.name().ends_with(".json").then_some(Match::Possible)
    }

    fn documents(&self, location: &SpecLocation, _: &dyn ProjectFiles) -> Vec<PathBuf> {
        vec![location.tasks_file.with_file_name("progress.txt"), "AGENTS.md".into()]
    }

    fn read<'a>(&self, source: &'a SpecSource, problems: &mut Problems<'a>) -> Reading<'a> {
        let file = JsonFile::parse(&source.tasks.text);
        file.check(problems);
        let stories = file.root().first_of(&["userStories", "stories"]);
        Reading::Plan(ParsedPlan {
            units: stories.elements().filter_map(|it| story(it, problems)).collect(),
            background: file.root().paragraphs(&[("project", "Project: "), ("description", "")]),
            ..ParsedPlan::default()
        })
    }
}

fn story<'a>(story: JsonValue<'_, 'a>, problems: &mut Problems<'_>) -> Option<Unit<'a>> {
    let Some(title) = story.first_of(&["title", "name", "description"]).text() else {
        problems.add(&story.line(), Problem::LeftOut("the story has no `title`"));
        return None;
    };
    let mut unit = Unit::new(story.line(), story.span(), story.get("id").text(), title);
    unit.details = story.paragraphs(&[("description", ""), ("notes", "Notes: ")]);
    unit.criteria = story.get("acceptanceCriteria").passages();
    unit.depends_on = story.first_of(&["dependsOn", "dependencies"]).texts().collect();
    let rank = story.get("priority").text().and_then(|it| {
        let number = it.trim_start_matches(['P', 'p']).parse::<f64>().ok();
        number.map(|number| (number * 1000.0) as i64).or(priority(&it))
    });
    unit.priority = vec![rank.unwrap_or(i64::MAX)];

    let is_set = |key| story.get(key).text().is_some_and(|it| it.eq_ignore_ascii_case("true"));
    unit.status = match () {
        () if is_set("passes") => StatusWord::Done,
        () if is_set("blocked") => StatusWord::Blocked,
        () if story.get("passes").exists() => StatusWord::Open,
        () => story
            .get("status")
            .text()
            .and_then(|it| StatusWord::read(&it))
            .unwrap_or(StatusWord::Open),
    };
    let passes = story.get("passes");
    unit.marks.extend(passes.exists().then(|| Mark::status(0, passes.span(), "false", "true")));
    Some(unit)
}
