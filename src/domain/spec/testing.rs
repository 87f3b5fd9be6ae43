//! Specs for tests.

use proptest::prelude::*;

use super::{Spec, SpecEdit, SpecFile, TaskStatus, plan_correction};
use crate::domain::analysis::{Analysis, Cause};

pub const TASKS: &str = "\
# Plan

- [x] 1. Set up the cart
  - _Requirements: 1.1_

- [ ] 2. Totals
  - [ ] 2.1 Add up the lines
    - Round to whole cents
    - _Requirements: 1.2, 2.1_
  - [ ]* 2.2 Write property test for totals
    - **Property 1: Order does not matter**

- [ ] 3. Show the total

## Done when

- [ ] The shop opens
";

pub const REQUIREMENTS: &str = "\
# Requirements

## Introduction

A cart for a shop.

### Requirement 1: Lines

**User Story:** As a buyer, I want a cart.

#### Acceptance Criteria

1. THE cart SHALL start empty
2. THE cart SHALL hold each line once

### Requirement 2: Totals

#### Acceptance Criteria

1. THE total SHALL be the sum of the lines
";

pub const DESIGN: &str = "\
# Design

## Storage

Lines are kept in a list.

## Properties

### Property 1: Order does not matter

For any lines, every order gives the same total.

**Validates: Requirements 2.1**

### Property 2: Totals are positive

For any cart, the total is above zero.
";

pub fn spec_of(tasks: &str, requirements: &str, design: &str) -> Spec {
    let mut source = Spec::from_tasks_text(tasks).source;
    let path = source.tasks.path.clone();
    let file = |name, text: &str| SpecFile { path: path.with_file_name(name), text: text.into() };
    source.requirements = vec![file("requirements.md", requirements)];
    source.design = Some(file("design.md", design));
    Spec::parse(source)
}

/// The edit that puts `text` under `task`.
pub fn clarification(spec: &Spec, task: &str, text: &str) -> SpecEdit {
    let (root_cause, correction) = ("The task is unclear".into(), text.into());
    let analysis =
        Analysis { root_cause, cause: Cause::Task, correction, edit: None, alternatives: vec![] };
    plan_correction(spec, &task.into(), &analysis).unwrap()
}

/// The task that a generated line should parse to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExpectedTask {
    pub id: String,
    pub parent: Option<String>,
    pub title: String,
    pub status: TaskStatus,
    pub is_optional: bool,
    pub references: Vec<String>,
}

/// A tree of tasks, and a task file that writes it in one of the ways that authors do.
pub fn written_tree() -> impl Strategy<Value = (Vec<ExpectedTask>, String)> {
    use TaskStatus::*;
    let marks = vec![
        (' ', NotStarted),
        ('~', Queued),
        ('>', InProgress),
        ('-', InProgress),
        ('X', Completed),
    ];
    let task = (
        0..4_usize,
        "(Add|Wire|実装|Écrire) [a-zé語🙂]{1,8}( `[a-z*_]{1,6}`)?",
        prop::sample::select(marks),
        prop::bool::weighted(0.15),
        prop::collection::btree_set("[1-9]\\.[1-9]", 0..3),
    );
    let style =
        ("|\u{feff}", "\n|\r\n", "|  |    |\t", "[-*+]", "\\*|\\\\\\*", 0..3_usize, any::<bool>());
    (prop::collection::vec(task, 1..40), style).prop_map(|(tasks, style)| {
        let (mut text, ending, step, bullet, star, gap, ends_bare) = style;
        let (mut numbers, mut expected) = (Vec::<u32>::new(), Vec::<ExpectedTask>::new());
        for (depth, title, (marker, status), is_starred, references) in tasks {
            let depth = depth.min(numbers.len());
            numbers.resize(depth + 1, 0);
            numbers[depth] += 1;
            let id = numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(".");
            let parent = id.rsplit_once('.').map(|(parent, _)| parent.to_owned());
            let is_optional = is_starred
                || expected.iter().any(|it| it.is_optional && parent.as_ref() == Some(&it.id));
            let (margin, star) = (step.repeat(depth), if is_starred { &star } else { "" });
            text += &format!(
                "{margin}{bullet} [{marker}]{star} {id}. {title}{}",
                ending.repeat(1 + gap)
            );
            let references: Vec<String> = references.into_iter().collect();
            if !references.is_empty() {
                text += &format!("{margin}  - _Requirements: {}_{ending}", references.join(", "));
            }
            expected.push(ExpectedTask { id, parent, title, status, is_optional, references });
        }
        text.truncate(if ends_bare { text.trim_end().len() } else { text.len() });
        (expected, text)
    })
}
