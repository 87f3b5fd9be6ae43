//! The first line of a commit's message: `git.message`, filled in.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

use super::change::{declares_dependencies, file_name, is_lockfile};
use super::test_source::{is_test_file, is_test_support};
use super::text::one_line;

pub const MAX_SUBJECT_CHARS: usize = 72;
const PLACEHOLDERS: [&str; 4] = ["type", "spec", "id", "title"];

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([^{}]*)\}").expect("a valid pattern"));

/// A subject with placeholders.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct SubjectTemplate(String);

/// What a subject says.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub commit_type: CommitType,
    pub spec: &'a str,
    pub id: &'a str,
    pub title: &'a str,
}

/// A type of the Conventional Commits form.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommitType {
    Feat,
    Fix,
    Refactor,
    Perf,
    Test,
    Docs,
    Build,
    Ci,
    Chore,
    Revert,
}

impl SubjectTemplate {
    /// Why `text` cannot be a template, if it cannot.
    pub fn fault(text: &str) -> Option<String> {
        let mut names = PLACEHOLDER.captures_iter(text).map(|found| found[1].to_owned());
        if let Some(name) = names.find(|name| !PLACEHOLDERS.contains(&name.as_str())) {
            let known = PLACEHOLDERS.join("}, {");
            return Some(format!("{{{name}}} is no placeholder. Use {{{known}}}."));
        }
        let own_chars = PLACEHOLDER.replace_all(text, "").chars().count();
        (text.trim().is_empty() || text.contains('\n') || own_chars > MAX_SUBJECT_CHARS)
            .then(|| format!("Write one line of at most {MAX_SUBJECT_CHARS} characters."))
    }

    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The title is shortened first, since a hook may insist on the text around it.
    pub fn fill(&self, subject: Subject<'_>) -> String {
        let with_title = |title: &str| {
            let filled = PLACEHOLDER.replace_all(&self.0, |found: &Captures| match &found[1] {
                "type" => subject.commit_type.to_string(),
                "spec" => subject.spec.to_owned(),
                "id" => subject.id.to_owned(),
                _ => title.to_owned(),
            });
            one_line(&filled, usize::MAX)
        };
        let room = MAX_SUBJECT_CHARS.saturating_sub(with_title("…").chars().count() - 1);
        let title = one_line(subject.title.trim_end_matches('.'), room);
        one_line(&with_title(&title), MAX_SUBJECT_CHARS)
    }
}

impl CommitType {
    /// The type of a change to `files`, for a task with this title.
    pub fn of(title: &str, files: &[&PathBuf]) -> Self {
        type IsSuch = fn(&Path) -> bool;
        let by_files: [(Self, IsSuch); 4] = [
            (Self::Test, |path| is_test_file(path) || is_test_support(path)),
            (Self::Build, |path| declares_dependencies(path) || is_lockfile(path)),
            (Self::Ci, |path| CI_PATHS.iter().any(|known| path.starts_with(known))),
            (Self::Docs, is_documentation),
        ];
        let fits = |is_such: IsSuch| files.iter().all(|path| is_such(path));
        match by_files.into_iter().find(|(_, is_such)| fits(*is_such)) {
            _ if files.is_empty() => Self::Chore,
            Some((commit_type, _)) => commit_type,
            None => Self::of_verb(title),
        }
    }

    fn of_verb(title: &str) -> Self {
        let verb = title.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
        match &*verb.unwrap_or_default().to_lowercase() {
            "fix" | "repair" | "correct" => Self::Fix,
            "refactor" | "rename" | "extract" | "simplify" | "restructure" | "clean" => {
                Self::Refactor
            }
            "optimize" | "optimise" | "speed" => Self::Perf,
            "document" => Self::Docs,
            _ => Self::Feat,
        }
    }
}

const CI_PATHS: [&str; 4] =
    [".github/workflows", ".gitea/workflows", ".gitlab-ci.yml", ".circleci"];

fn is_documentation(path: &Path) -> bool {
    let is_prose = [".md", ".mdx", ".rst", ".adoc"].iter().any(|it| file_name(path).ends_with(it));
    is_prose || path.starts_with("docs") || path.starts_with("doc")
}

impl fmt::Display for CommitType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_title_is_cut_and_the_text_around_it_is_kept() {
        let title = "word {id} ".repeat(20);
        let subject =
            Subject { commit_type: CommitType::Fix, spec: "cart", id: "2.1", title: &title };
        let filled = SubjectTemplate::new("{type}({spec}): {title} [PROJ-{id}]").fill(subject);
        assert!(filled.starts_with("fix(cart): word {id} ") && filled.ends_with("… [PROJ-2.1]"));
        assert_eq!(filled.chars().count(), MAX_SUBJECT_CHARS);
    }

    #[test]
    fn a_template_is_one_short_line_with_known_placeholders() {
        assert_eq!(SubjectTemplate::fault("PROJ-1: {title}"), None);
        for bad in ["{titel}", "a\nb", " ", &"x".repeat(73)] {
            assert!(SubjectTemplate::fault(bad).is_some(), "{bad}");
        }
    }

    #[test]
    fn the_type_follows_the_files_and_then_the_title() {
        let cases = [
            ("Fix the typo", "README.md docs/a.png", "docs"),
            ("Add totals", "tests/test_a.py", "test"),
            ("Add serde", "Cargo.toml Cargo.lock", "build"),
            ("Run it nightly", ".github/workflows/a.yml", "ci"),
            ("Refactor the cart", "a.py tests/test_a.py", "refactor"),
            ("**Fix** rounding", "a.py README.md", "fix"),
            ("Add a fix-up step", "a.py", "feat"),
            ("Verify it", "", "chore"),
        ];
        for (title, files, expected) in cases {
            let files: Vec<PathBuf> = files.split_whitespace().map(PathBuf::from).collect();
            let commit_type = CommitType::of(title, &files.iter().collect::<Vec<_>>());
            assert_eq!(commit_type.to_string(), expected, "{title}");
        }
    }
}
