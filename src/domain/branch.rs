//! The branch that a run commits on.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::error::{Error, ErrorCode, Result};
use super::id::CommitId;

/// The branch that a run is asked to commit on. In JSON and TOML it is `false`, `true` or a name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Option<FlagOrName>", into = "FlagOrName")]
#[non_exhaustive]
pub enum Branch {
    /// The one that is checked out.
    #[default]
    Current,
    /// One of the run's own: the one that the spec last ran on, or else `specorch/SPEC`.
    Own,
    /// The one with this name, which is created if need be.
    Named(String),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "true, false or the name of a branch")]
enum FlagOrName {
    Flag(bool),
    Name(String),
}

impl From<Option<FlagOrName>> for Branch {
    fn from(value: Option<FlagOrName>) -> Self {
        match value {
            None | Some(FlagOrName::Flag(false)) => Self::Current,
            Some(FlagOrName::Flag(true)) => Self::Own,
            Some(FlagOrName::Name(name)) => Self::Named(name),
        }
    }
}

impl From<Branch> for FlagOrName {
    fn from(branch: Branch) -> Self {
        match branch {
            Branch::Named(name) => Self::Name(name),
            other => Self::Flag(other == Branch::Own),
        }
    }
}

impl JsonSchema for Branch {
    fn schema_name() -> Cow<'static, str> {
        "Branch".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["boolean", "string"]})
    }
}

impl Branch {
    /// The more specific of the two; `self` if both have a name.
    pub(crate) fn or(self, other: &Self) -> Self {
        match (&self, other) {
            (Self::Current, _) | (Self::Own, Self::Named(_)) => other.clone(),
            _ => self,
        }
    }
}

/// A branch's name, without `refs/heads/`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BranchName(String);

impl BranchName {
    /// `specorch/SPEC`, with whatever git would refuse in it replaced.
    pub fn for_spec(spec: &str) -> Self {
        let words = spec.split(|c: char| !c.is_alphanumeric() && c != '_');
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let name = if name.is_empty() { "spec" } else { &name[..name.floor_char_boundary(100)] };
        Self(format!("specorch/{name}"))
    }

    pub fn as_ref_name(&self) -> String {
        format!("refs/heads/{self}")
    }
}

impl From<&str> for BranchName {
    fn from(name: &str) -> Self {
        Self(name.to_owned())
    }
}

impl fmt::Display for BranchName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a checkout is on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Head {
    Branch(BranchName),
    Detached,
}

impl Head {
    pub fn of_ref(name: &str) -> Self {
        Self::Branch(name.strip_prefix("refs/heads/").unwrap_or(name).into())
    }

    pub fn branch(&self) -> Option<&BranchName> {
        if let Self::Branch(branch) = self { Some(branch) } else { None }
    }

    /// The ref that a commit moves.
    pub fn as_ref_name(&self) -> String {
        self.branch().map_or_else(|| "HEAD".to_owned(), BranchName::as_ref_name)
    }

    /// Fails unless the checkout, which is on `current`, is still on this.
    pub fn check(&self, current: &Self) -> Result<()> {
        if self == current {
            return Ok(());
        }
        let quoted = |branch: &BranchName| super::text::shell_word(&branch.0);
        let mut hint = match self {
            Self::Branch(own) => {
                format!("Return with `git switch {}`, then run again", quoted(own))
            }
            Self::Detached => "Check that commit out again, then run again".to_owned(),
        };
        hint += &match current {
            Self::Branch(new) => format!("; or continue there with `--branch={}`.", quoted(new)),
            Self::Detached => ".".to_owned(),
        };
        let message =
            format!("the checkout was switched to {current}, but this run commits on {self}");
        Err(Error::new(ErrorCode::Git, message, hint))
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Branch(branch) => branch.fmt(f),
            Self::Detached => f.write_str("a detached HEAD"),
        }
    }
}

/// A repository's refs before a call to the agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitState {
    pub head: Head,
    pub commit: Option<CommitId>,
    /// Newest first.
    pub stash: Vec<StashEntry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StashEntry {
    pub commit: CommitId,
    pub message: String,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_branch_is_a_flag_or_a_name() {
        let cases = [
            (json!(false), Branch::Current),
            (json!(true), Branch::Own),
            (json!("true"), Branch::Named("true".into())),
        ];
        for (json, branch) in cases {
            assert_eq!(serde_json::to_value(&branch).unwrap(), json);
            assert_eq!(serde_json::from_value::<Branch>(json).unwrap(), branch);
        }
    }

    #[test]
    fn any_spec_gets_a_name_that_git_takes() {
        let specs = ["auth/login", "001-a b", "..x.lock", "@{-1}", "?"];
        let names =
            specs.map(|spec| BranchName::for_spec(spec).to_string().replace("specorch/", ""));
        assert_eq!(names, ["auth-login", "001-a-b", "x-lock", "1", "spec"]);
    }
}
