//! GSD: one plan of a phase, whose tasks are elements that look like XML and are not.
//!
//! The plan is never edited. It is done once a summary lies beside it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{
    Match, Precedence, ProgressUpdate, ProjectFiles, Reading, SpecFormat, SpecParts, TaskFile,
    UsualPlace, lower_name, numbers_in,
};
use crate::domain::spec::label::Label;
use crate::domain::spec::line::{SpecLine, before, lines};
use crate::domain::spec::model::{SpecLocation, TaskKind};
use crate::domain::spec::outline::Outline;
use crate::domain::spec::plan::elements::Element;
use crate::domain::spec::plan::front_matter::FrontMatter;
use crate::domain::spec::plan::headings::{SameLevel, Sections};
use crate::domain::spec::plan::prose::{self, paths_in};
use crate::domain::spec::plan::status::StatusWord;
use crate::domain::spec::plan::{ParsedPlan, Unit, commands};
use crate::domain::spec::problem::{Problem, Problems};
use crate::domain::spec::source::SpecSource;
use crate::domain::text::{markdown_inline, one_line};

const PLAN: &str = "plan.md";
const SUMMARY: &str = "SUMMARY.md";

pub struct Gsd;

impl SpecFormat for Gsd {
    fn title(&self) -> &'static str {
        "GSD"
    }

    fn expected(&self) -> &'static str {
        "a task is a `<task>` element inside `<tasks>`"
    }

    fn places(&self) -> &'static [UsualPlace] {
        const {
            &[
                UsualPlace::new(".planning/phases", 2, is_plan),
                UsualPlace::new(".planning/quick", 2, is_plan),
            ]
        }
    }

    fn fit(&self, candidate: &TaskFile<'_>) -> Option<Match> {
        let (lines, front) = (candidate.lines(), FrontMatter::of(candidate.lines()));
        let has_keys = ["phase", "plan"].iter().all(|key| front.line(key).is_some());
        let has_tasks = lines
            .iter()
            .any(|it| !it.is_literal() && it.text.trim().eq_ignore_ascii_case("<tasks>"));
        (has_tasks || (is_plan(&candidate.name()) && (has_keys || candidate.is_in(".planning"))))
            .then_some(Match::Possible)
    }

    fn names(&self, candidate: &TaskFile<'_>) -> Vec<String> {
        vec![id_of(candidate.path)]
    }

    fn precedence(&self, _: &SpecLocation, _: &dyn ProjectFiles) -> Precedence {
        Precedence::InSeries
    }

    fn parts(&self, location: &SpecLocation, files: &dyn ProjectFiles) -> SpecParts {
        SpecParts { outside: awaited_plans(&location.tasks_file, files), ..SpecParts::of(location) }
    }

    fn trackers(&self, location: &SpecLocation) -> Vec<PathBuf> {
        summaries_of(&location.tasks_file)
    }

    fn written_trackers(&self, location: &SpecLocation) -> Vec<PathBuf> {
        self.trackers(location)
    }

    fn documents(&self, _: &SpecLocation, _: &dyn ProjectFiles) -> Vec<PathBuf> {
        vec!["CLAUDE.md".into()]
    }

    fn read<'a>(&self, source: &'a SpecSource, problems: &mut Problems<'a>) -> Reading<'a> {
        let outline = Outline::with_nested_fences(&source.tasks.text);
        let (front, whole) =
            (FrontMatter::of(&outline.lines), Element::whole(&source.tasks.text, &outline.lines));
        let [tasks, feature, objective, context] =
            ["tasks", "feature", "objective", "context"].map(|it| whole.blocks(it).next());
        let elements: Vec<_> =
            whole.blocks("task").chain(feature.filter(|_| tasks.is_none())).collect();
        let mut plan = ParsedPlan::default();
        if elements.is_empty() {
            plan.units = Sections::of(tasks.unwrap_or(whole).lines(), SameLevel::EndsIt).units;
            // Only the summary shows progress.
            plan.units.iter_mut().for_each(|unit| unit.marks.clear());
        }
        plan.units.extend((1..).zip(&elements).map(|(number, it)| task(it, number, problems)));
        keep_order(&mut plan.units, &elements);
        plan.background = objective.map(Element::text).unwrap_or_default();
        if let Some(context) = context {
            let (paths, words): (Vec<&SpecLine<'_>>, Vec<_>) =
                context.lines().iter().partition(|it| it.text.trim_start().starts_with('@'));
            plan.documents.extend(paths.iter().flat_map(|it| paths_in(it.text)));
            plan.background.extend(words.iter().flat_map(|it| ["\n", it.text]));
        }
        let conditions = ["verification", "success_criteria"].map(|it| whole.blocks(it).next());
        plan.criteria = front.passages("must_haves", "truths");
        plan.criteria
            .extend(conditions.iter().flatten().flat_map(|it| prose::list_items(it.lines())));

        if summaries_of(&source.tasks.path).iter().any(|it| source.text_of(it).is_some()) {
            plan.units.iter_mut().for_each(|unit| unit.status = StatusWord::Done);
            return Reading::Plan(plan);
        }
        if let Some(first) = elements.first() {
            let inside: Vec<_> =
                elements.iter().chain(conditions.iter().flatten()).map(|it| it.lines()).collect();
            prose::report_boxes(
                &prose::without(&outline.lines, &inside),
                self.expected(),
                problems,
            );
            if let Some((other, _)) = source.outside.iter().find(|(_, is_done)| !**is_done) {
                let (reason, remedy) = (
                    format!("it waits for the plan {other}, which has no summary"),
                    format!("Run {other} first."),
                );
                problems.add(
                    &front.line("depends_on").unwrap_or(first.line()),
                    Problem::NotReady { reason, remedy },
                );
            }
        }
        Reading::Plan(plan)
    }

    fn update_trackers(&self, update: &ProgressUpdate<'_>, source: &mut SpecSource) {
        let paths = summaries_of(&source.tasks.path);
        if !update.opened.is_empty() {
            paths.into_iter().for_each(|path| source.set_tracker(path, None));
        } else if update.is_finished && paths.iter().all(|path| source.text_of(path).is_none()) {
            source.set_tracker(paths[0].clone(), Some(summary(update)));
        }
    }
}

fn is_plan(name: &str) -> bool {
    name == PLAN || name.ends_with("-plan.md")
}

/// What a plan's file name has before `PLAN.md`.
fn stem_of(plan: &Path) -> String {
    let name = plan.file_name().unwrap_or_default().to_string_lossy();
    match name.len().checked_sub(PLAN.len()).and_then(|at| name.split_at_checked(at)) {
        Some((stem, rest)) if rest.eq_ignore_ascii_case(PLAN) => stem.to_owned(),
        _ => format!("{}-", plan.file_stem().unwrap_or_default().to_string_lossy()),
    }
}

/// `04-01` of `04-01-some-words`.
fn number_in(name: &str) -> &str {
    before(name, name.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '-' | '.')))
        .trim_end_matches(['-', '.'])
}

/// `01-02`. A plan with less in its name than that is known by its folder too.
fn id_of(plan: &Path) -> String {
    let (stem, folder) = (stem_of(plan), plan.parent().map(lower_name).unwrap_or_default());
    match (number_in(&stem), number_in(&folder)) {
        (own, _) if own.contains('-') => own.to_owned(),
        ("", _) if !stem.is_empty() => stem.trim_end_matches('-').to_owned(),
        (own, phase)
            if own.is_empty()
                || phase.is_empty()
                || folder.starts_with(&format!("{own}-"))
                    && plan.ancestors().any(|it| it.ends_with("quick")) =>
        {
            folder
        }
        (own, phase) => format!("{phase}-{own}"),
    }
}

/// The first is the one to write.
fn summaries_of(plan: &Path) -> Vec<PathBuf> {
    let stem = stem_of(plan);
    let short = Some(number_in(&stem)).filter(|it| !it.is_empty()).map(|it| format!("{it}-"));
    let mut paths: Vec<_> = [stem.clone()]
        .into_iter()
        .chain(short)
        .map(|it| plan.with_file_name(it + SUMMARY))
        .collect();
    paths.dedup();
    paths
}

/// The plans that `plan` names, and those of an earlier wave in its phase. With each, whether it is done.
fn awaited_plans(plan: &Path, files: &dyn ProjectFiles) -> BTreeMap<String, bool> {
    let keys_of = |plan: &Path| {
        let text = files.text(plan).unwrap_or_default();
        let front = FrontMatter::of(&lines(&text).collect::<Vec<_>>());
        (front.text("wave").and_then(|it| it.parse::<u32>().ok()), front.list("depends_on"))
    };
    let (wave, named) = keys_of(plan);
    let mut others = plan
        .ancestors()
        .nth(2)
        .filter(|it| it.file_name().is_some())
        .map(|it| files.below(it, 2))
        .unwrap_or_default();
    others.retain(|other| other != plan && is_plan(&lower_name(other)));
    let is_sibling = |other: &Path| other.parent() == plan.parent();
    // A number by itself is a plan of the same phase if there is one, and else a whole phase.
    let is_named = |other: &Path, name: &str| {
        let (wanted, own) = (numbers_in(number_in(name)), numbers_in(&id_of(other)));
        let is_that_sibling =
            |it: &Path| is_sibling(it) && numbers_in(&id_of(it)).last() == wanted.first();
        match wanted.len() == 1
            && number_in(name) == name
            && others.iter().any(|it| is_that_sibling(it))
        {
            true => is_that_sibling(other),
            false => {
                !wanted.is_empty()
                    && (own == wanted
                        || (!is_sibling(other)
                            && own.split_last().is_some_and(|(_, phase)| *phase == wanted)))
            }
        }
    };
    let is_awaited = |other: &&PathBuf| {
        named.iter().any(|name| is_named(other, name))
            || (is_sibling(other) && keys_of(other).0.zip(wave).is_some_and(|(its, own)| its < own))
    };
    others
        .iter()
        .filter(is_awaited)
        .map(|it| (id_of(it), summaries_of(it).iter().any(|it| files.exists(it))))
        .collect()
}

fn task<'a>(element: &Element<'a, '_>, number: usize, problems: &mut Problems<'_>) -> Unit<'a> {
    let child = |name: &str| element.children().find(|it| it.name.eq_ignore_ascii_case(name));
    let name = child("name").map(|it| Label::read(&it.text()).title).filter(|it| !it.is_empty());
    let written = child("name").and_then(|it| {
        Some(Label::read(&it.text()).id.filter(|id| id.is_certain)?.text.to_owned())
    });
    let other = || element.children().next().map(|it| one_line(&it.text(), 100));
    let title = name.or_else(other).unwrap_or_else(|| one_line(&element.text(), 100));
    let mut unit =
        Unit::new(element.line(), element.span(), written.or(Some(number.to_string())), title);
    unit.kind = element.has_type("checkpoint").then_some(TaskKind::Manual);
    for child in element.children() {
        match &*child.name.to_ascii_lowercase() {
            "name" => {}
            "done" | "acceptance_criteria" => unit.criteria.extend(child.passages()),
            name => {
                unit.details += &format!("{}:\n{}\n\n", name.replace(['-', '_'], " "), child.text())
            }
        }
    }
    unit.documents.extend(child("read_first").iter().flat_map(|it| paths_in(it.raw())));
    if let Some(verify) = child("verify").filter(|_| unit.kind.is_none()) {
        let automated: Vec<_> = verify
            .children()
            .filter(|it| it.name.eq_ignore_ascii_case("automated"))
            .map(Element::text)
            .collect();
        unit.commands = match automated.is_empty() {
            true => commands::in_prose(&verify.text(), &verify.line(), problems),
            false => {
                let given =
                    automated.iter().filter(|it| !it.to_ascii_uppercase().starts_with("MISSING"));
                commands::given(
                    given.map(|it| it.trim_matches('`').to_owned()),
                    &verify.line(),
                    problems,
                )
            }
        };
    }
    unit
}

/// What follows a person's decision or action needs it, and so the whole plan is a chain.
fn keep_order(units: &mut [Unit<'_>], elements: &[Element<'_, '_>]) {
    let is_needed = |it: &Element<'_, '_>| !it.has_type("checkpoint:human-verify");
    if elements.iter().any(|it| it.has_type("checkpoint") && is_needed(it)) {
        let mut last = None;
        for (unit, element) in units.iter_mut().zip(elements) {
            unit.depends_on.extend(last.clone());
            last = if is_needed(element) { unit.id.clone() } else { last };
        }
    }
}

fn summary(ProgressUpdate { spec, .. }: &ProgressUpdate<'_>) -> String {
    let lines: Vec<_> = lines(&spec.source.tasks.text).collect();
    let keys = ["phase", "plan"].map(|key| FrontMatter::of(&lines).line(key));
    let keys: String = keys.iter().flatten().map(|line| format!("{}\n", line.text)).collect();
    let tasks = spec
        .tasks
        .iter()
        .map(|it| format!("- Task {}: {}\n", it.id, markdown_inline(&it.description, 200)));
    let name = markdown_inline(&spec.feature_name, 200);
    format!(
        "---\n{keys}status: complete\n---\n\n# Plan {name} Summary\n\n**Done by specorch, whose report has the evidence for each task**\n\n## Accomplishments\n\n{}",
        tasks.collect::<String>()
    )
}
