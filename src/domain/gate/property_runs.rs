//! Checks that property tests run a minimum number of cases.

use std::sync::LazyLock;

use regex::Regex;

use super::GateInput;
use super::baseline::BaselineStatus;
use super::comparison::Comparison;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::spec::Spec;
use crate::domain::suite::{PropertyRuns, TestResult};
use crate::domain::text::listed;

static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    let setting =
        r"(?:num_?runs|max_examples|with_cases|proptest_cases|cases)[`\s]*(?:[:=(]|to|of)[`\s]*";
    let unit = r"(?:\w+ )?(?:iterations|runs|cases|examples)";
    Regex::new(&format!(r"(?-u){setting}(\d[\d,]*)|\b(\d[\d,.]*)\** {unit}\b"))
        .expect("a valid pattern")
});
const TOPICS: &[&str] =
    &["propert", "numruns", "num_runs", "max_examples", "proptest", "fast-check", "hypothesis"];

/// The number of cases that a property test tried, if it is below `min` and more were possible.
pub fn shortfall(test: &TestResult, min: u64) -> Option<u64> {
    match test.property_runs {
        Some(PropertyRuns::Counted(count)) if count < min => Some(count),
        _ => None,
    }
}

/// A count below `min` that a person wrote in the task, or else for the whole spec.
pub fn requested(spec: &Spec, task_text: &str, user_spec_text: &str, min: u64) -> Option<u64> {
    let is_on_topic = |text: &str| {
        let text = text.to_lowercase();
        TOPICS.iter().any(|topic| text.contains(topic))
    };
    let lowest = |lines: &mut dyn Iterator<Item = &str>| {
        let lines = lines.filter(|line| line.contains(|c: char| c.is_ascii_digit()));
        let counts = lines.flat_map(|line| counts_in(line).map(move |count| (line, count)));
        let written =
            counts.filter(|(line, count)| *count > 0 && user_spec_text.contains(line.trim()));
        written.map(|(_, count)| count).min()
    };
    let own = is_on_topic(task_text).then(|| lowest(&mut task_text.lines())).flatten();
    let general = || {
        let source = &spec.source;
        let documents = source.requirements.iter().chain(&source.design);
        let is_prose = |line: &&str| !line.starts_with([' ', '\t']) && !line.contains("] ");
        let lines = documents.flat_map(|file| file.text.lines());
        let lines = lines.chain(source.tasks.text.lines().filter(is_prose));
        let may_have_count = |line: &&str| {
            ["iterations", "uns", "ases", "xamples"].iter().any(|word| line.contains(word))
        };
        lowest(&mut lines.filter(may_have_count).filter(|line| is_on_topic(line)))
    };
    own.or_else(general).filter(|count| *count < min)
}

fn counts_in(line: &str) -> std::vec::IntoIter<u64> {
    let line = line.to_lowercase();
    let number = |found: regex::Captures| {
        let digits = found.get(1).or(found.get(2))?;
        // In "Property 3 runs on every commit", 3 is not a count.
        let is_name = line[..digits.start()].trim_end().ends_with("property");
        digits.as_str().replace(',', "").parse().ok().filter(|_| !is_name)
    };
    COUNT.captures_iter(&line).filter_map(number).collect::<Vec<_>>().into_iter()
}

/// Refuses a property test that this attempt added or lowered to too few cases, and returns notes
/// on the counts of the rest.
pub fn check(input: &GateInput, comparison: &Comparison) -> Result<Vec<String>, Box<Failure>> {
    let min = input.expectations.min_property_runs;
    let required = input.expectations.requested_property_runs.unwrap_or(min);
    let mut notes = Vec::new();
    let mut unknown = Vec::new();
    for (test, baseline_status) in comparison.passing() {
        match shortfall(test, min) {
            Some(_) if baseline_status == Some(BaselineStatus::TooFewCases) => {}
            Some(count) if count >= required => {
                notes.push(format!("{} ran {count} cases; the spec asks for {required}.", test.id));
            }
            Some(count) => {
                let message = format!(
                    "The property test {} ran {count} cases, and must run at least {required}.",
                    test.id
                );
                let mut failure = Failure::new(FailureSource::Gate, &message, "");
                (failure.failed_test, failure.tag) = (Some(test.id.to_string()), test.tag.clone());
                return Err(failure.into());
            }
            None if baseline_status.is_some_and(BaselineStatus::is_passing) => {}
            None => {
                let is_property =
                    || input.edits.new_source_of(&test.id).is_some_and(|it| it.is_property);
                if test.property_runs.map_or_else(is_property, |runs| runs == PropertyRuns::Unknown)
                {
                    unknown.push(&test.id);
                }
            }
        }
    }
    if !unknown.is_empty() {
        notes.push(format!("The number of cases is not known for {}.", listed(unknown, 5)));
    }
    Ok(notes)
}
