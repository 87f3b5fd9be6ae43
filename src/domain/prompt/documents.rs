//! The files beside a spec that its own tool gives to an agent, such as a constitution.

use std::path::PathBuf;

use yaml_rust2::Yaml;

use super::titled;
use crate::domain::text::path_words;
use crate::domain::text::{fenced, listed};
use crate::domain::yaml::yaml;

/// A longer file is quoted only for a task that names it.
const SHORT_BYTES: usize = 2_500;
const MAX_QUOTED_BYTES: usize = 10_000;
const MAX_LISTED: usize = 30;

#[derive(Debug, Clone)]
pub struct Document {
    path: PathBuf,
    text: String,
}

impl Document {
    pub fn new(path: PathBuf, text: &str) -> Self {
        Self {
            path,
            text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim().to_owned(),
        }
    }

    /// The parts of OpenSpec's `config.yaml` that are about doing tasks; all of it, if it is no YAML.
    pub fn of_openspec_config(path: PathBuf, text: &str) -> Self {
        let whole = Self::new(path, text);
        let Some(config) = yaml(&whole.text) else { return whole };
        let lists = [&config["rules"]["tasks"], &config["operations"]["apply"]["guidance"]];
        let rules = lists.into_iter().filter_map(Yaml::as_vec).flatten().filter_map(Yaml::as_str);
        let rules: String = rules.map(|rule| format!("\n- {rule}")).collect();
        Self::new(whole.path, &format!("{}{rules}", config["context"].as_str().unwrap_or_default()))
    }

    fn is_named_in(&self, task_text: &str) -> bool {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy().replace('-', " ");
        let is_in_words = self.path.extension().is_some_and(|it| it == "md")
            && task_text.to_lowercase().contains(&stem);
        is_in_words || path_words(task_text).any(|word| self.path.ends_with(word))
    }
}

/// Quotes the files that the task names and those that are short, and lists the others.
pub fn section(documents: &[Document], task_text: &str) -> String {
    let documents = documents.iter().filter(|it| !it.text.is_empty());
    let (named, others): (Vec<_>, Vec<_>) = documents.partition(|it| it.is_named_in(task_text));
    let limited = named.into_iter().map(|it| (it, MAX_QUOTED_BYTES));
    let (mut body, mut unquoted) = (String::new(), Vec::new());
    for (Document { path, text }, most) in
        limited.chain(others.into_iter().map(|it| (it, SHORT_BYTES)))
    {
        match text.len() <= most && body.len() + text.len() <= MAX_QUOTED_BYTES {
            true => body += &format!("From {}:\n\n{}\n\n", path.display(), fenced(text)),
            false => unquoted.push(path.display()),
        }
    }
    if !unquoted.is_empty() {
        body +=
            &format!("Read these where they bear on the task: {}", listed(unquoted, MAX_LISTED));
    }
    titled("What goes with the spec", &body)
}
