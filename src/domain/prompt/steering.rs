//! The standing guidance in the project's and the user's `.kiro/steering`, and which of it a task gets.

use super::key_words;
use std::path::PathBuf;

use yaml_rust2::Yaml;

use crate::domain::risk::glob_set;
use crate::domain::text::one_line;
use crate::domain::text::path_words;
use crate::domain::yaml::yaml;

/// Past this, files are named and not quoted.
const MAX_QUOTED_BYTES: usize = 32_000;
const MAX_FRONT_MATTER_BYTES: usize = 2_000;

#[derive(Debug, Clone, PartialEq, Eq)]
enum Inclusion {
    Always,
    /// For files that match one of these globs.
    FileMatch(Vec<String>),
    /// For tasks that are about what this describes.
    Auto {
        name: String,
        description: String,
    },
    /// Where a task names it, as `#name`.
    Manual,
}

#[derive(Debug, Clone)]
pub struct Steering {
    path: PathBuf,
    inclusion: Inclusion,
    body: String,
}

impl Steering {
    pub fn parse(path: PathBuf, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let split = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
        let (front, body) =
            split.filter(|(front, _)| front.len() < MAX_FRONT_MATTER_BYTES).unwrap_or(("", &text));
        let front = yaml(front).unwrap_or(Yaml::Null);
        let inclusion = match front["inclusion"].as_str() {
            Some("fileMatch") => {
                let patterns = &front["fileMatchPattern"];
                let patterns =
                    patterns.as_vec().map_or(std::slice::from_ref(patterns), Vec::as_slice);
                Inclusion::FileMatch(
                    patterns.iter().filter_map(Yaml::as_str).map(str::to_owned).collect(),
                )
            }
            Some("auto") => {
                let field = |name: &str| one_line(front[name].as_str().unwrap_or_default(), 300);
                Inclusion::Auto {
                    name: field("name").to_lowercase(),
                    description: field("description"),
                }
            }
            Some("manual") => Inclusion::Manual,
            _ => Inclusion::Always,
        };
        Self { path, inclusion, body: body.trim().to_owned() }
    }

    fn applies_to(&self, task_text: &str) -> bool {
        match &self.inclusion {
            Inclusion::Always => true,
            Inclusion::FileMatch(globs) => glob_set(globs).is_ok_and(|globs| {
                let matches = |word: &str| {
                    globs.is_match(word)
                        || word.rsplit('/').take(1).any(|name| globs.is_match(name))
                };
                path_words(task_text).any(matches)
            }),
            Inclusion::Auto { name, description } => {
                let shared = key_words(description).intersection(&key_words(task_text)).count();
                let has_name = path_words(&task_text.to_lowercase()).any(|word| word == name);
                has_name || shared >= 2 || self.is_named_in(task_text)
            }
            Inclusion::Manual => self.is_named_in(task_text),
        }
    }

    fn is_named_in(&self, task_text: &str) -> bool {
        self.path
            .file_stem()
            .is_some_and(|name| task_text.contains(&format!("#{}", name.display())))
    }
}

/// The section of a prompt that holds the files that apply to a task.
pub fn section(files: &[Steering], task_text: &str) -> String {
    let mut section = String::new();
    for file in files {
        let path = file.path.display();
        match &file.inclusion {
            _ if file.applies_to(task_text)
                && section.len() + file.body.len() <= MAX_QUOTED_BYTES =>
            {
                section += &format!("From {path}:\n\n{}\n\n", file.body);
            }
            _ if file.applies_to(task_text) => section += &format!("Read {path} too.\n\n"),
            Inclusion::FileMatch(globs) => {
                section += &format!("Read {path} before you change {}.\n\n", globs.join(" or "));
            }
            Inclusion::Auto { name, description } => {
                let subject = if description.is_empty() { name } else { description };
                section += &format!("Read {path} if this bears on the task: {subject}\n\n");
            }
            Inclusion::Always | Inclusion::Manual => {}
        }
    }
    super::titled("Project guidance", &section)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_gets_the_files_that_apply_to_it() {
        let files = [
            Steering::parse("a.md".into(), "ALWAYS"),
            Steering::parse(
                "b.md".into(),
                "---\r\ninclusion: fileMatch\r\nfileMatchPattern: '*.tsx'\r\n---\r\nREACT",
            ),
            Steering::parse("c.md".into(), "---\ninclusion: manual\n---\nRARE"),
        ];
        let quoted = |task: &str| {
            ["ALWAYS", "REACT", "RARE"].map(|body| section(&files, task).contains(body))
        };
        assert_eq!(quoted("Edit main.rs"), [true, false, false]);
        assert_eq!(quoted("Edit `src/App.tsx`, see #c"), [true, true, true]);
        assert!(section(&files, "").contains("Read b.md before you change *.tsx."));
    }
}
