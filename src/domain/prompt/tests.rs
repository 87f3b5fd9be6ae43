use super::*;
use crate::domain::failure::FailureSource;
use crate::domain::report::EarlierTask;
use crate::domain::spec::{Dialect, SpecFile};

const DESIGN: &str = "\
# Design

## Overview

All about everything.

## Components

### 1. TokenStore (src/tokens.rs)

Keeps tokens for an hour.

```sh
# Not a heading
```

### 2. Mailer

Sends plain text.

## Error Handling

Nothing is swallowed.
";

fn file(name: &str, text: &str) -> SpecFile {
    SpecFile { path: name.into(), text: text.to_owned() }
}

fn with_design(tasks: &str, design: &str) -> Spec {
    let mut source = Spec::from_tasks_text(tasks).source;
    source.design = Some(file("design.md", design));
    Spec::parse(source)
}

fn first_prompt(
    spec: &Spec,
    run: &RunView,
    project: &ProjectContext,
    feedback: &Feedback,
) -> String {
    let prompt = TaskPrompt { spec, task: &spec.tasks[0], half: TddHalf::Whole, run, note: None };
    prompt.work(&Template::built_in(Role::Implement), project, feedback)
}

fn plain_prompt(spec: &Spec) -> String {
    first_prompt(spec, &RunView::for_test(spec), &ProjectContext::default(), &Feedback::default())
}

#[test]
fn a_task_gets_the_sections_of_the_design_that_it_names_and_no_others() {
    let sentences = ["for an hour", "plain text", "is swallowed", "about everything"];
    let quoted = |task: &str, design: &str| -> Vec<&str> {
        let prompt = plain_prompt(&with_design(&format!("- [ ] 1. {task}\n"), design));
        sentences.into_iter().filter(|it| prompt.contains(it)).collect()
    };
    for design in [DESIGN.to_owned(), format!("\u{feff}{}", DESIGN.replace('\n', "\r\n"))] {
        assert_eq!(quoted("Build `TokenStore`", &design), ["for an hour"]);
        assert_eq!(
            quoted("Fill in tokens.rs, with error handling", &design),
            ["for an hour", "is swallowed"]
        );
        assert_eq!(quoted("Build the mailer", &design), ["plain text"]);
        assert_eq!(quoted("Build it (design §2)", &design), ["plain text"]);
        assert_eq!(quoted("See design.md#overview", &design), ["about everything"]);
        assert_eq!(quoted("Give an overview of the components", &design), [""; 0]);
    }
}

#[test]
fn a_long_section_is_named_with_its_line() {
    let design = format!("# Design\n\n## Token Store\n\n{}", "Long. ".repeat(1_000));
    let prompt = plain_prompt(&with_design("- [ ] 1. Build the token store\n", &design));
    assert!(prompt.contains("Token Store (line 3)") && !prompt.contains("Long."), "{prompt}");
}

#[test]
fn an_openspec_task_gets_the_nearest_scenarios() {
    let requirement = |name: &str| {
        let filler = "and so on ".repeat(180);
        format!(
            "### Requirement: {name}\nIt SHALL work.\n\n#### Scenario: {name} works\n- **WHEN** {filler}\n\n"
        )
    };
    let mut source = Spec::from_tasks_text("- [ ] 1.1 Add the export\n").source;
    source.location.dialect = Dialect::OpenSpec;
    source.requirements = vec![file("spec.md", &["Login", "Export"].map(requirement).concat())];
    let prompt = plain_prompt(&Spec::parse(source));
    assert!(prompt.contains("Scenario: Export works") && !prompt.contains("Login"), "{prompt}");
}

#[test]
fn old_notes_outlast_lists_of_files_and_both_are_bounded() {
    let spec = Spec::from_tasks_text("- [ ] 99. Build a\n");
    let done = |id: usize| EarlierTask {
        id: id.to_string().as_str().into(),
        files: (0..50).map(|it| format!("src/a/rather/long/path/{id}/{it}.rs").into()).collect(),
        handover: (id == 1).then(|| "Money is in cents.".to_owned()),
    };
    let run = RunView { earlier: (1..=30).map(done).collect(), ..RunView::for_test(&spec) };
    let prompt = first_prompt(&spec, &run, &ProjectContext::default(), &Feedback::default());
    assert!(prompt.contains("Money is in cents.") && prompt.contains("Task 30:"));
    assert!(!prompt.contains("Task 2:") && prompt.len() < 5_000, "{prompt}");
}

#[test]
fn a_retry_says_the_failure_and_the_correction_once() {
    let spec = Spec::from_tasks_text("- [ ] 1. Build a\n  - Clarification: Round up.\n");
    let failure =
        Failure::new(FailureSource::Test, "sum failed: 2 is not 3", "2 is not 3\nat sum.rs:4");
    let feedback = Feedback {
        failure: Some(failure),
        root_cause: Some("It rounds down.".into()),
        correction: Some("Round up.".into()),
        ..Feedback::default()
    };
    let prompt =
        first_prompt(&spec, &RunView::for_test(&spec), &ProjectContext::default(), &feedback);
    for text in ["2 is not 3", "at sum.rs:4", "It rounds down.", "Round up."] {
        assert_eq!(prompt.matches(text).count(), 1, "{text} in {prompt}");
    }
}

#[test]
fn automatic_steering_is_quoted_where_it_fits_and_offered_elsewhere() {
    let text = "---\ninclusion: auto\nname: api\ndescription: Routes & their status codes\n---\nUse nouns.";
    let steering = [Steering::parse("api.md".into(), text)];
    assert!(
        steering::section(&steering, "Return a status code from each route").contains("Use nouns.")
    );
    let offered = steering::section(&steering, "Style the footer");
    assert!(
        offered.contains("api.md if this bears on the task: Routes & their")
            && !offered.contains("nouns")
    );
}
