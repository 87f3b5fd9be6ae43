//! Limits on memory, CPU and processes. Address space is not limited, since that breaks Node and
//! Go.

mod cgroups;
mod systemd;

use std::ffi::OsString;
use std::{fmt, fs, io};

use self::cgroups::{Cgroup, CgroupHierarchies};
use self::systemd::SystemdScopes;
use super::argv::Argv;
use crate::adapters::process::Launcher;
use crate::domain::settings::SandboxSettings;

/// Prints the limits of its own cgroup: of version 2 anywhere, and of version 1 in a container. It
/// prints none under a `systemd-run` that expands `$` in arguments, which would garble a command.
pub const SHOW_LIMITS: &str = r#"own=$(grep ^0:: /proc/self/cgroup); cd /sys/fs/cgroup || exit
test -n "${#own}" || exit; cd ".${own#0::}" 2>/dev/null
grep -sH . memory.max cpu.max pids.max memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us pids/pids.max; :"#;

/// The kernel's default period for CPU quotas, and the smallest quota that it accepts.
const PERIOD_MICROS: f64 = 100_000.0;
const MIN_QUOTA_MICROS: f64 = 1_000.0;

/// Threads count too, and a parallel build or a browser has a few thousand.
const DEFAULT_PROCESSES: u64 = 8192;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    Memory,
    Cpu,
    Processes,
}

impl Resource {
    pub const ALL: [Self; 3] = [Self::Memory, Self::Cpu, Self::Processes];

    /// The name of the cgroup controller that limits it.
    fn controller(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Cpu => "cpu",
            Self::Processes => "pids",
        }
    }
}

/// Formats as the name of the setting.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Memory => "sandbox.memory",
            Self::Cpu => "sandbox.cpus",
            Self::Processes => "sandbox.processes",
        })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ResourceLimits {
    /// In bytes.
    pub memory: Option<u64>,
    pub cpus: Option<f64>,
    pub processes: Option<u64>,
}

impl ResourceLimits {
    pub fn configured(settings: &SandboxSettings) -> Self {
        Self { memory: settings.memory, cpus: settings.cpus, processes: settings.processes }
    }

    /// Fills in defaults that allow any normal build but stop a runaway from stalling the machine.
    pub fn or_defaults(self) -> Self {
        Self {
            memory: self.memory.or_else(|| Some(physical_memory()? / 4 * 3)),
            processes: self.processes.or(Some(DEFAULT_PROCESSES)),
            ..self
        }
    }

    /// The resources that have a limit.
    pub fn resources(self) -> impl Iterator<Item = Resource> {
        Resource::ALL.into_iter().filter(move |resource| match resource {
            Resource::Memory => self.memory.is_some(),
            Resource::Cpu => self.cpus.is_some(),
            Resource::Processes => self.processes.is_some(),
        })
    }

    /// Those that a cgroup has, by what [`SHOW_LIMITS`] printed in it. An engine or systemd takes a
    /// limit that the kernel has no controller for, and goes on without it.
    pub fn shown_in(self, output: &str) -> Vec<Resource> {
        let is_in_force = |resource: &Resource| {
            let (files, most) = match resource {
                Resource::Memory => {
                    (["memory.max", "memory.limit_in_bytes"], self.memory.map(|it| it as f64))
                }
                Resource::Cpu => (
                    ["cpu.max", "cpu.cfs_quota_us"],
                    self.cpus.map(|it| (it * PERIOD_MICROS).max(MIN_QUOTA_MICROS)),
                ),
                Resource::Processes => (["pids.max"; 2], self.processes.map(|it| it as f64)),
            };
            let lines = output.lines().filter_map(|line| line.rsplit_once(':'));
            let mut values = lines
                .filter(|(file, _)| files.iter().any(|name| file.ends_with(name)))
                .filter_map(|(_, value)| value.split(' ').next()?.parse::<u64>().ok());
            // They are rounded on the way.
            values.any(|value| most.is_some_and(|most| value as f64 <= most * 1.01 + 1.0))
        };
        self.resources().filter(is_in_force).collect()
    }

    pub fn container_flags(self) -> impl Iterator<Item = OsString> {
        let flags = [
            self.memory.map(|bytes| format!("--memory={bytes}")),
            self.memory.map(|bytes| format!("--memory-swap={bytes}")),
            self.cpus.map(|cpus| format!("--cpus={cpus}")),
            self.processes.map(|count| format!("--pids-limit={count}")),
        ];
        flags.into_iter().flatten().map(OsString::from)
    }
}

fn physical_memory() -> Option<u64> {
    let table = fs::read_to_string("/proc/meminfo").ok()?;
    let total = table.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    total.trim().strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)
}

/// How this machine lets us enforce limits.
#[derive(Debug)]
pub enum LimitEnforcer {
    /// By cgroups below our own; there may be none.
    Cgroups(CgroupHierarchies),
    /// By the user's service manager, where our own cgroup can have no children with limits.
    Systemd(SystemdScopes),
}

/// One command's limits. Drop it once the command's processes are dead.
#[derive(Default)]
pub struct AppliedLimits {
    /// The prefix to put before the command.
    pub prefix: Argv,
    cgroup: Option<Cgroup>,
}

impl LimitEnforcer {
    pub async fn find(limits: ResourceLimits, launcher: &Launcher) -> Self {
        let hierarchies = CgroupHierarchies::find(limits).joinable(limits, launcher).await;
        if hierarchies.resources().is_empty()
            && let Some(scopes) = SystemdScopes::find(limits, launcher).await
        {
            return Self::Systemd(scopes);
        }
        Self::Cgroups(hierarchies)
    }

    pub fn resources(&self) -> Vec<Resource> {
        match self {
            Self::Cgroups(hierarchies) => hierarchies.resources(),
            Self::Systemd(scopes) => scopes.resources.clone(),
        }
    }

    pub fn enforce(&self, limits: ResourceLimits) -> io::Result<AppliedLimits> {
        match self {
            Self::Cgroups(hierarchies) => {
                let cgroup = hierarchies.create(limits)?;
                Ok(AppliedLimits { prefix: cgroup.prefix(), cgroup: Some(cgroup) })
            }
            Self::Systemd(scopes) => {
                Ok(AppliedLimits { prefix: scopes.prefix.clone(), cgroup: None })
            }
        }
    }
}

impl AppliedLimits {
    /// The limits at which the kernel is known to have killed or refused a process.
    pub fn reached(&self) -> Vec<Resource> {
        self.cgroup.as_ref().map(Cgroup::reached).unwrap_or_default()
    }
}
