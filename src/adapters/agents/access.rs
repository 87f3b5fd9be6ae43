//! What an agent may do in each role. Each adapter translates this into its own permissions.

use std::path::{Component, Path, PathBuf};

use crate::domain::agent::Role;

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
            Role::Analyze | Role::Review | Role::Plan => Self::Read,
            Role::WriteSpec => Self::Edit,
            Role::Implement | Role::WriteTests => Self::Develop,
        }
    }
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
    fn parent_components_and_a_shared_prefix_are_not_inside_the_project() {
        let inside = |path: &str| is_inside(Path::new("/code/app"), Path::new(path));
        assert!(inside("src/a.rs") && inside("/code/app/src/../b.rs"));
        assert!(!inside("../other") && !inside("/code/app2/a") && !inside("/code/app/../../etc"));
    }
}
