//! Limits by a transient scope of the user's systemd.

use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Resource, ResourceLimits};
use crate::adapters::process::{Launcher, ProcessSpec, ignore_lines};
use crate::adapters::sandbox::argv::{Argv, os_strings};

/// Prints the controllers of its own cgroup. It also fails under a `systemd-run` that expands `$`
/// in arguments, which would garble a suite's command.
const SHOW_CONTROLLERS: &str =
    r#"own=$(grep ^0:: /proc/self/cgroup) && cat "/sys/fs/cgroup${own#0::}/cgroup.controllers""#;

/// A `systemd-run` that works, and what its scopes can limit.
#[derive(Debug)]
pub struct SystemdScopes {
    pub prefix: Argv,
    pub resources: Vec<Resource>,
}

impl SystemdScopes {
    pub async fn find(limits: ResourceLimits, launcher: &Launcher) -> Option<Self> {
        let runtime_dir = launcher.variable("XDG_RUNTIME_DIR")?;
        Path::new(&runtime_dir).join("systemd").is_dir().then_some(())?;
        let mut prefix =
            Argv::from(os_strings!["systemd-run", "--user", "--scope", "--quiet", "--collect"]);
        let properties = [
            limits.memory.map(|bytes| format!("MemoryMax={bytes}")),
            limits.memory.map(|_| "MemorySwapMax=0".to_owned()),
            limits.cpus.map(|cpus| format!("CPUQuota={:.0}%", (cpus * 100.0).max(1.0))),
            limits.processes.map(|count| format!("TasksMax={count}")),
        ];
        prefix.extend(
            properties.into_iter().flatten().flat_map(|set| os_strings!["--property", set]),
        );
        prefix.push("--".into());

        let argv = prefix.iter().cloned().chain(os_strings!["/bin/sh", "-c", SHOW_CONTROLLERS]);
        let spec = ProcessSpec::new(argv, "/", Duration::from_secs(5));
        let shown = launcher.run(spec, &CancellationToken::new(), &mut ignore_lines).await.ok()?;
        let is_shown = |resource: &Resource| {
            shown.stdout.split_whitespace().any(|name| name == resource.controller())
        };
        let resources: Vec<_> = limits.resources().filter(is_shown).collect();
        (shown.ending.is_success() && !resources.is_empty()).then_some(Self { prefix, resources })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[tokio::test]
    async fn a_scope_limits_only_what_its_cgroup_has_a_controller_for() {
        let dir = tempfile::tempdir().unwrap();
        let fake = dir.path().join("systemd-run");
        fs::write(&fake, "#!/bin/sh\necho cpuset memory pids").unwrap();
        fs::set_permissions(&fake, fs::Permissions::from_mode(0o755)).unwrap();
        let launcher = Launcher::default()
            .with_environment([("PATH", dir.path()), ("XDG_RUNTIME_DIR", dir.path())]);
        let limits = ResourceLimits { memory: Some(1024), cpus: Some(1.5), processes: None };
        assert!(SystemdScopes::find(limits, &launcher).await.is_none(), "no service manager runs");

        fs::create_dir(dir.path().join("systemd")).unwrap();
        let scopes = SystemdScopes::find(limits, &launcher).await.unwrap();
        assert_eq!(scopes.resources, [Resource::Memory]);
        assert_eq!(
            scopes.prefix.join(" ".as_ref()),
            "systemd-run --user --scope --quiet --collect --property MemoryMax=1024 \
             --property MemorySwapMax=0 --property CPUQuota=150% --"
        );
    }
}
