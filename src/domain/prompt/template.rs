//! Prompt templates: the built-in ones, and what a project may put in their place.

use std::borrow::Cow;
use std::path::Path;

use crate::domain::agent::Role;
use crate::domain::error::{Error, ErrorCode, Result};

const TASK_FIELDS: &[&str] = &[
    "task",
    "criteria",
    "spec_files",
    "context",
    "steering",
    "other_tasks",
    "test_command",
    "checks",
    "feedback",
    "tagging",
];

/// The text of a prompt, with `{{name}}` where each field goes.
#[derive(Debug, Clone)]
pub struct Template(Cow<'static, str>);

impl Template {
    pub fn built_in(role: Role) -> Self {
        Self(Cow::Borrowed(match role {
            Role::Implement => include_str!("../../../config/prompts/implement.md"),
            Role::WriteTests => include_str!("../../../config/prompts/write-tests.md"),
            Role::WriteSpec => include_str!("../../../config/prompts/write-spec.md"),
            Role::Analyze => include_str!("../../../config/prompts/analyze.md"),
            Role::Review => include_str!("../../../config/prompts/review.md"),
            Role::Plan => include_str!("../../../config/prompts/plan.md"),
        }))
    }

    /// A project's own template, read from `file`. A misspelt field is refused.
    pub fn custom(role: Role, file: &Path, text: String) -> Result<Self> {
        let known = fields(role);
        for (line, content) in (1..).zip(text.lines()) {
            if let Some(name) =
                placeholders(content).map(|(_, name)| name).find(|name| !known.contains(name))
            {
                let message =
                    format!("{}:{line}: there is no field {{{{{name}}}}}", file.display());
                let hint = format!("This template's fields are {}.", known.join(", "));
                return Err(Error::new(ErrorCode::InvalidConfig, message, hint));
            }
        }
        Ok(Self(text.into()))
    }

    /// Fills in the fields in one pass, so that no value is read as a template. An empty field
    /// takes its paragraph with it.
    pub fn render(&self, values: &[(&str, &str)]) -> String {
        let mut prompt = String::new();
        let mut copied = 0;
        for (at, name) in placeholders(&self.0) {
            let Some((_, value)) = values.iter().find(|(field, _)| *field == name) else {
                continue;
            };
            prompt += &self.0[copied..at];
            prompt += value.trim_end();
            copied = at + name.len() + "{{}}".len();
            if value.is_empty() && prompt.ends_with("\n\n") {
                copied = self.0.len() - self.0[copied..].trim_start_matches('\n').len();
            }
        }
        prompt + &self.0[copied..]
    }
}

fn fields(role: Role) -> &'static [&'static str] {
    match role {
        Role::Implement | Role::WriteTests => TASK_FIELDS,
        Role::WriteSpec => &["name", "folder", "description", "feedback"],
        Role::Analyze => &["task", "criteria", "spec_files", "failure", "remembered"],
        Role::Plan => &["tasks", "spec_files"],
        Role::Review => &[
            "task",
            "criteria",
            "spec_files",
            "other_tasks",
            "results",
            "report",
            "diff",
            "coverage",
        ],
    }
}

/// Each `{{name}}` in `text`, with its offset.
fn placeholders(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices("{{").filter_map(|(at, _)| {
        let rest = &text[at + 2..];
        let (name, after) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_lowercase() && c != '_')?);
        (!name.is_empty() && after.starts_with("}}")).then_some((at, name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn custom(text: &str) -> Result<Template> {
        Template::custom(Role::Implement, Path::new("implement.md"), text.to_owned())
    }

    #[test]
    fn a_value_is_never_read_as_a_template() {
        let template = custom("{{task}}\n\n{{steering}}\n\n{{feedback}} {{ x }}").unwrap();
        let prompt =
            template.render(&[("task", "{{feedback}}"), ("steering", ""), ("feedback", "f")]);
        assert_eq!(prompt, "{{feedback}}\n\nf {{ x }}");
    }

    #[test]
    fn a_misspelt_field_is_refused_with_its_line() {
        assert_eq!(
            custom("a\n{{tsak}}").unwrap_err().message,
            "implement.md:2: there is no field {{tsak}}"
        );
    }

    #[test]
    fn each_built_in_template_uses_exactly_its_fields() {
        for role in Role::ALL {
            let template = Template::built_in(role);
            let used: std::collections::BTreeSet<_> =
                placeholders(&template.0).map(|(_, name)| name).collect();
            assert_eq!(used, fields(role).iter().copied().collect(), "{role:?}");
        }
    }
}
