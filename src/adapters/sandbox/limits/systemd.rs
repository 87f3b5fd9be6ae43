//! Limits by a transient scope of the user's systemd.

use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Resource, ResourceLimits, SHOW_LIMITS};
use crate::adapters::process::{Launcher, ProcessSpec, ignore_lines};
use crate::adapters::sandbox::argv::{Argv, os_strings};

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

        let argv = prefix.iter().cloned().chain(os_strings!["/bin/sh", "-c", SHOW_LIMITS]);
        let spec = ProcessSpec::new(argv, "/", Duration::from_secs(5));
        let shown = launcher.run(spec, &CancellationToken::new(), &mut ignore_lines).await.ok()?;
        let resources = limits.shown_in(&shown.stdout);
        (shown.ending.is_success() && !resources.is_empty()).then_some(Self { prefix, resources })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[tokio::test]
    async fn a_scope_is_trusted_only_with_the_limits_that_its_cgroup_shows() {
        let dir = tempfile::tempdir().unwrap();
        let fake = dir.path().join("systemd-run");
        fs::write(&fake, "#!/bin/sh\necho memory.max:1024; echo cpu.max:max 100000").unwrap();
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
