//! What an agent may do in each role. Each adapter translates this into its own permissions.
//!
//! A build tool runs whatever the project tells it to, so these lists guard against accidents.
//! They do not confine an agent.

use std::path::{Component, Path, PathBuf};

use crate::domain::agent::Role;

/// Programs that build, test, format and add dependencies, by ecosystem.
const TOOLCHAINS: [&str; 9] = [
    "cargo, rustc, rustfmt",
    "node, npm, npx, pnpm, yarn, bun, bunx, deno, tsc, vitest, jest, eslint, prettier",
    "python, python3, pip, pip3, uv, poetry, pytest, ruff, mypy",
    ".venv/bin/python, .venv/bin/pip, .venv/bin/pytest",
    "go, gofmt, make, cmake, ctest",
    "java, javac, mvn, ./mvnw, gradle, ./gradlew, dotnet",
    "ruby, bundle, rake, php, composer, mix",
    "swift, dart, flutter",
    "git status, git diff, git log, git show, git ls-files, git grep, git blame",
];

/// Commands that look at, move and remove files.
pub const FILE_COMMANDS: [&str; 21] = [
    "cd", "pwd", "ls", "cat", "head", "tail", "wc", "sort", "grep", "rg", "find", "diff", "echo",
    "which", "sed", "mkdir", "touch", "cp", "mv", "rm", "chmod",
];

/// Toolchain commands that are denied because they cannot be undone.
pub const PUBLISHING_COMMANDS: [&str; 13] = [
    "cargo publish",
    "cargo yank",
    "npm publish",
    "npm unpublish",
    "pnpm publish",
    "yarn publish",
    "yarn npm publish",
    "bun publish",
    "deno publish",
    "uv publish",
    "poetry publish",
    "mvn deploy",
    "dotnet nuget push",
];

/// The level of access that a role has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AgentAccess {
    /// Read the project.
    Read,
    /// Also edit it.
    Edit,
    /// Also build it, test it and add dependencies.
    Develop,
}

impl From<Role> for AgentAccess {
    fn from(role: Role) -> Self {
        match role {
            Role::Analyze | Role::Review => Self::Read,
            Role::WriteSpec => Self::Edit,
            Role::Implement | Role::WriteTests => Self::Develop,
        }
    }
}

/// The command prefixes that [`AgentAccess::Develop`] allows.
///
/// A test command is left out if it contains characters that are special in a permission rule.
pub fn development_commands(test_commands: &[String]) -> impl Iterator<Item = &str> {
    let fits_a_rule = |command: &&str| {
        !command.is_empty() && !command.contains(|c: char| "()*?,".contains(c) || c.is_control())
    };
    let toolchains = TOOLCHAINS.into_iter().flat_map(|ecosystem| ecosystem.split(", "));
    let steps = test_commands.iter().flat_map(|command| command.split(" && ")).map(str::trim);
    toolchains.chain(steps.filter(fits_a_rule))
}

/// Whether `path`, which is absolute or relative to `root`, names something under `root`.
pub fn is_inside(root: &Path, path: &Path) -> bool {
    let mut resolved = PathBuf::new();
    for component in root.join(path).components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved.starts_with(root)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_commands_are_allowed_unless_they_would_widen_a_rule() {
        let suites = ["cd web && ./check --all", "sh -c 'x) Bash(*'", " "].map(String::from);
        let added: Vec<_> =
            development_commands(&suites).skip(development_commands(&[]).count()).collect();
        assert_eq!(added, ["cd web", "./check --all"]);
    }

    #[test]
    fn parent_components_and_a_shared_prefix_are_not_inside_the_project() {
        let inside = |path: &str| is_inside(Path::new("/code/app"), Path::new(path));
        assert!(inside("src/a.rs") && inside("/code/app/src/../b.rs"));
        assert!(!inside("../other") && !inside("/code/app2/a") && !inside("/code/app/../../etc"));
    }
}
