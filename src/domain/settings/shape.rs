//! The kinds of value that a key can take.

use std::time::Duration;

use super::fault::ConfigErrorCode;

#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub about: &'static str,
    /// Overrides the code of any error in the value.
    pub code: Option<ConfigErrorCode>,
}

impl Key {
    pub const fn new(name: &'static str, shape: Shape, about: &'static str) -> Self {
        Self { name, shape, about, code: None }
    }

    pub const fn coded(self, code: ConfigErrorCode) -> Self {
        Self { code: Some(code), ..self }
    }
}

#[derive(Debug)]
pub enum Shape {
    Scalar(Scalar),
    /// A program and its arguments, or `[]` for none.
    Command,
    /// A list of commands, none of them empty.
    Commands,
    List(Scalar),
    Table(&'static [Key]),
    /// Any number of tables, each under `[[name]]`.
    Tables(&'static [Key]),
    /// The root supervisor's children by name, each with a table of these keys.
    Children(&'static [&'static str], &'static [Key]),
    /// HTTP header names, each with the environment variable that holds its value.
    Headers,
}

#[derive(Debug, Clone, Copy)]
pub enum Scalar {
    Flag,
    /// A flag, or a string that is not blank.
    FlagOrName,
    /// A template for a commit's subject.
    Subject,
    /// Any string that a program can be given.
    Argument,
    /// The first words of a command, for a permission rule.
    CommandStart,
    /// A string that is not blank.
    Name,
    Word(&'static [&'static str]),
    Integer {
        min: u64,
        max: u64,
    },
    Positive,
    Duration {
        max: Duration,
    },
    /// A duration of at most an hour, or `"off"`.
    DurationOrOff,
    Size,
    Glob,
    Url,
    UrlOrVariable,
    Path,
    ProjectDir,
    ProjectFile,
    Address,
    Variable,
    Shutdown,
}

/// The largest integer that TOML has.
pub const UNBOUNDED: u64 = i64::MAX as u64;

impl Scalar {
    /// What is allowed, worded to follow "must be".
    pub fn expected(self) -> String {
        let text = match self {
            Self::Word(words) => return format!("one of \"{}\"", words.join("\", \"")),
            Self::Integer { min, max: UNBOUNDED } => {
                return format!("a whole number, {min} or more");
            }
            Self::Integer { min, max } => {
                return format!("a whole number from {min} to {max}");
            }
            Self::Duration { max } => {
                let max = humantime::format_duration(max);
                return format!("a duration such as \"90s\" or \"5m\", above 0 and at most {max}");
            }
            Self::DurationOrOff => "a duration such as \"60s\", at most 1h, or \"off\"",
            Self::Flag => "true or false",
            Self::FlagOrName => "true, false or a name",
            Self::Subject => "a subject such as \"PROJ-123: {title}\"",
            Self::Argument => "a string with no NUL character",
            Self::CommandStart => "the first words of a command, such as \"make deploy\"",
            Self::Name => "a string that is not blank",
            Self::Positive => "a number above 0",
            Self::Size => "a size such as \"512MiB\" or \"4GiB\", at least 1MiB",
            Self::Glob => "a glob relative to the project root, such as \"docs/**\"",
            Self::Url => "an http:// or https:// URL",
            Self::UrlOrVariable => {
                "an http:// or https:// URL, or the name of a variable that holds one"
            }
            Self::Path => "a path",
            Self::ProjectDir => "a folder in the project, relative to its root",
            Self::ProjectFile => "a file in the project, relative to its root",
            Self::Address => "an IP address and a port, such as \"127.0.0.1:7878\"",
            Self::Variable => "the name of an environment variable, such as \"N8N_TOKEN\"",
            Self::Shutdown => "a positive whole number of milliseconds, or \"brutal_kill\"",
        };
        text.to_owned()
    }

    /// The error code for a value that has the right type but is not allowed.
    pub fn code(self) -> ConfigErrorCode {
        match self {
            Self::Flag | Self::FlagOrName | Self::Name | Self::Subject => {
                ConfigErrorCode::WrongType
            }
            Self::Argument | Self::CommandStart => ConfigErrorCode::Command,
            Self::Word(_) => ConfigErrorCode::UnknownWord,
            Self::Integer { .. } | Self::Positive => ConfigErrorCode::OutOfRange,
            Self::Duration { .. } | Self::DurationOrOff => ConfigErrorCode::Duration,
            Self::Size => ConfigErrorCode::Size,
            Self::Glob => ConfigErrorCode::Glob,
            Self::Url | Self::UrlOrVariable => ConfigErrorCode::Url,
            Self::Path | Self::ProjectDir | Self::ProjectFile => ConfigErrorCode::Path,
            Self::Address => ConfigErrorCode::Address,
            Self::Variable => ConfigErrorCode::Header,
            Self::Shutdown => ConfigErrorCode::Shutdown,
        }
    }

    /// Whether an invalid value is likely to contain a token.
    pub fn may_be_secret(self) -> bool {
        matches!(self, Self::Url | Self::UrlOrVariable | Self::Variable)
    }
}
