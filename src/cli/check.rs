//! `check`: a spec as it is read, with all that is wrong in it.

use super::ExitStatusCode;
use super::args::CheckArgs;
use super::console::{BAD, CAUTION, FAINT, Format, GOOD, STRONG, paint};
use super::session::Session;
use crate::adapters::spec_files;
use crate::adapters::{config, prompts};
use crate::control::disk::{self, WaveBasis, Waves};
use crate::domain::agent::Role;
use crate::domain::diagnostic::Level;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::spec::{Spec, Task, TaskKind, TaskStatus};
use crate::domain::text::{counted, listed, one_line, plain};

pub fn check(session: &Session, args: &CheckArgs) -> Result<ExitStatusCode> {
    let config = config::load(&session.layout, session.config_file.as_deref())?;
    for role in Role::ALL {
        prompts::template(&session.layout.main_checkout(), role)?;
    }
    let spec = disk::spec(&session.layout, session.spec_argument(args.spec.clone()).as_deref())?;
    let spec = if args.strict { spec.into_strict() } else { spec };
    let verdict = spec.runnable();

    let console = session.console;
    let waves = args.waves && verdict.is_ok();
    let waves =
        waves.then(|| disk::waves(&session.layout, &config.settings.run, &spec)).transpose()?;
    if console.format() == Format::Json {
        let mut value = serde_json::json!(spec);
        if let Err(error) = &verdict {
            value["error"] = serde_json::json!(error.clone().with_diagnostics(Vec::new()));
        }
        if let Some(waves) = waves {
            value["waves"] = serde_json::json!(waves.tasks);
        }
        console.result(&value, String::new);
    } else {
        console.out(&heading(&spec));
        console.out(&waves.map_or_else(|| describe(&spec), |it| describe_waves(&spec, &it)));
        console.diagnostics(&spec.diagnostics);
        let unapproved =
            spec_files::unapproved(&session.layout.main_checkout(), &spec.source.location);
        unapproved.iter().for_each(|warning| console.warn(warning));
        console.out(&counts(&spec));
    }
    Ok(verdict.map_or(ErrorCode::InvalidSpec.exit_code(), |()| 0))
}

/// How the spec is read, and what is run after each of its tasks.
fn heading(spec: &Spec) -> String {
    let (file, format) = (spec.source.location.tasks_file.display(), spec.dialect.format().title());
    let mut lines = vec![plain(&format!("{file} is read as {format}"))];
    lines.extend(
        spec.validation_commands.iter().map(|it| format!("After each task: {}", one_line(it, 200))),
    );
    lines.join("\n")
}

pub fn describe(spec: &Spec) -> String {
    let lines = spec
        .tasks
        .iter()
        .map(|task| format!("{}{}", "  ".repeat(spec.ancestors(task).count()), task_line(task)));
    lines.collect::<Vec<_>>().join("\n")
}

fn describe_waves(spec: &Spec, waves: &Waves) -> String {
    let mut lines = Vec::new();
    for (number, wave) in (1..).zip(&waves.tasks) {
        lines.push(paint(STRONG, format!("Wave {number}")));
        let tasks = wave.iter().filter_map(|id| spec.task(id));
        lines.extend(tasks.map(|task| format!("  {}", task_line(task))));
    }
    let widths = || waves.tasks.iter().map(Vec::len);
    lines.push(format!(
        "{} in {}, up to {} at once. {}",
        counted(widths().sum(), "open task"),
        counted(waves.tasks.len(), "wave"),
        widths().max().unwrap_or(0),
        match &waves.basis {
            WaveBasis::Spec => "This follows from the spec.".to_owned(),
            WaveBasis::Plan => "This follows from the agent's plan.".to_owned(),
            WaveBasis::UnusablePlan(fault) =>
                plain(&format!("The agent's plan cannot be used: {fault}.")),
            WaveBasis::Unplanned => "The spec does not say which tasks can run together, so \
                                     `specorch run --jobs N` will ask the agent."
                .to_owned(),
        }
    ));
    lines.join("\n")
}

pub fn task_line(task: &Task) -> String {
    let checkbox = match task.status {
        TaskStatus::NotStarted => "[ ]".to_owned(),
        TaskStatus::Queued => paint(CAUTION, "[~]"),
        TaskStatus::InProgress => paint(CAUTION, "[>]"),
        TaskStatus::Completed => paint(GOOD, "[x]"),
    };
    let mut marks = Vec::new();
    if task.kind != TaskKind::Code {
        marks.push(format!("{:?}", task.kind).to_lowercase());
    }
    marks.extend(task.is_optional.then(|| "optional".to_owned()));
    marks.extend(task.is_struck.then(|| "struck".to_owned()));
    marks.extend(
        (!task.depends_on.is_empty()).then(|| format!("after {}", listed(&task.depends_on, 4))),
    );
    marks.extend(task.validation_commands.iter().map(|it| format!("runs `{}`", one_line(it, 80))));
    let marks = if marks.is_empty() {
        String::new()
    } else {
        paint(FAINT, format!("  ({})", marks.join(", ")))
    };
    format!("{checkbox} {} {}{marks}", paint(STRONG, &task.id), one_line(&task.description, 100))
}

pub fn counts(spec: &Spec) -> String {
    let tasks = |wanted: fn(&&Task) -> bool| spec.tasks.iter().filter(wanted).count();
    let problems = |level| spec.diagnostics.iter().filter(|it| it.severity == level).count();
    let verdict = match (problems(Level::Error), problems(Level::Warning)) {
        (0, 0) => paint(GOOD, "no problems"),
        (0, warnings) => paint(CAUTION, counted(warnings, "warning")),
        (errors, warnings) => {
            paint(BAD, format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")))
        }
    };
    format!(
        "{}: {} ({} optional, {} completed), {}, {} {}; {verdict}",
        plain(&spec.feature_name),
        counted(spec.tasks.len(), "task"),
        tasks(|task| task.is_optional),
        tasks(|task| task.status == TaskStatus::Completed),
        counted(spec.requirements.len(), "requirement"),
        spec.properties.len(),
        if spec.properties.len() == 1 { "property" } else { "properties" },
    )
}
