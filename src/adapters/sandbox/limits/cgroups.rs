//! Limits by cgroups of version 1 or 2. We only ever create and remove children of our own cgroup.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tokio_util::sync::CancellationToken;

use super::{MIN_QUOTA_MICROS, PERIOD_MICROS, Resource, ResourceLimits};
use crate::adapters::process::{Launcher, ProcessSpec, ignore_lines};
use crate::adapters::sandbox::argv::{Argv, os_strings};
use crate::adapters::sandbox::naming;

/// Moves the shell into each cgroup whose file is named before `--`, then execs the command.
const JOIN_AND_EXEC: &str =
    r#"while [ "$1" != -- ]; do echo 0 >"$1" || exit 125; shift; done; shift; exec "$@""#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Version {
    V1,
    V2,
}

/// A cgroup, as seen by the controller of one resource.
#[derive(Debug, Clone, PartialEq, Eq)]
struct CgroupDir {
    resource: Resource,
    version: Version,
    dir: PathBuf,
}

/// Our own cgroup, for each resource that we may limit below it.
#[derive(Debug, Default)]
pub struct CgroupHierarchies(Vec<CgroupDir>);

impl CgroupHierarchies {
    /// Tests each limit on an empty cgroup. Also removes cgroups left by a crash.
    pub fn find(limits: ResourceLimits) -> Self {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let (memberships, mounts) = (read("/proc/self/cgroup"), read("/proc/self/mountinfo"));
        let groups =
            limits.resources().filter_map(|resource| locate(resource, &memberships, &mounts));
        let usable = groups.filter(|group| Self(vec![group.clone()]).create(limits).is_ok());
        Self(usable.inspect(|group| remove_stale(&group.dir)).collect())
    }

    /// Keeps those that a command can be moved into, which takes other rights than making them.
    pub async fn joinable(self, limits: ResourceLimits, launcher: &Launcher) -> Self {
        let mut kept = Vec::new();
        for group in self.0 {
            let Ok(trial) = Self(vec![group.clone()]).create(limits) else { continue };
            let argv = trial.prefix().into_iter().chain(os_strings!["/bin/sh", "-c", ":"]);
            let spec = ProcessSpec::new(argv, "/", Duration::from_secs(5));
            let joined = launcher.run(spec, &CancellationToken::new(), &mut ignore_lines).await;
            kept.extend(joined.is_ok_and(|it| it.ending.is_success()).then_some(group));
        }
        Self(kept)
    }

    pub fn resources(&self) -> Vec<Resource> {
        self.0.iter().map(|group| group.resource).collect()
    }

    pub fn create(&self, limits: ResourceLimits) -> io::Result<Cgroup> {
        let (name, mut cgroup) = (naming::new_name(), Cgroup(Vec::new()));
        for parent in &self.0 {
            let group = CgroupDir { dir: parent.dir.join(&name), ..*parent };
            if !cgroup.0.iter().any(|made| made.dir == group.dir) {
                fs::create_dir(&group.dir)?;
            }
            cgroup.0.push(group.clone());
            group.limit(limits)?;
        }
        Ok(cgroup)
    }
}

impl CgroupDir {
    fn limit(&self, limits: ResourceLimits) -> io::Result<()> {
        // The files exist only where the controller is on, so they are never created.
        let set = |file: &str, value: String| {
            let mut file = fs::File::options().write(true).open(self.dir.join(file))?;
            io::Write::write_all(&mut file, value.as_bytes())
        };
        let bytes = limits.memory.unwrap_or(u64::MAX).to_string();
        let quota = (limits.cpus.unwrap_or(1.0) * PERIOD_MICROS).max(MIN_QUOTA_MICROS);
        // Not every kernel accounts for swap, so those limits may fail.
        match (self.resource, self.version) {
            (Resource::Memory, Version::V1) => set("memory.limit_in_bytes", bytes.clone())
                .inspect(|()| drop(set("memory.memsw.limit_in_bytes", bytes))),
            (Resource::Memory, Version::V2) => {
                set("memory.max", bytes).inspect(|()| drop(set("memory.swap.max", "0".into())))
            }
            (Resource::Cpu, Version::V1) => set("cpu.cfs_quota_us", format!("{quota:.0}")),
            (Resource::Cpu, Version::V2) => set("cpu.max", format!("{quota:.0} {PERIOD_MICROS}")),
            (Resource::Processes, _) => set("pids.max", limits.processes.unwrap_or(0).to_string()),
        }
    }

    fn was_reached(&self) -> bool {
        let (file, counter) = match (self.resource, self.version) {
            (Resource::Memory, Version::V1) => ("memory.oom_control", "oom_kill "),
            (Resource::Memory, Version::V2) => ("memory.events", "oom_kill "),
            (Resource::Processes, _) => ("pids.events", "max "),
            (Resource::Cpu, _) => return false,
        };
        let counters = fs::read_to_string(self.dir.join(file)).unwrap_or_default();
        counters.lines().any(|line| line.strip_prefix(counter).is_some_and(|count| count != "0"))
    }
}

/// The cgroup of one command, in each hierarchy. Dropping it removes it, if it is empty.
pub struct Cgroup(Vec<CgroupDir>);

impl Cgroup {
    /// The command prefix that starts a command inside this cgroup.
    pub fn prefix(&self) -> Argv {
        // Moving one thread through `tasks` avoids a global lock that takes milliseconds.
        let join_file = |group: &CgroupDir| match group.version {
            Version::V1 => group.dir.join("tasks").into_os_string(),
            Version::V2 => group.dir.join("cgroup.procs").into_os_string(),
        };
        let mut join_files: Argv = self.0.iter().map(join_file).collect();
        join_files.dedup();
        if join_files.is_empty() {
            return join_files;
        }
        [&os_strings!["/bin/sh", "-c", JOIN_AND_EXEC, "sh"][..], &join_files, &os_strings!["--"]]
            .concat()
    }

    pub fn reached(&self) -> Vec<Resource> {
        self.0.iter().filter(|group| group.was_reached()).map(|group| group.resource).collect()
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        for group in &self.0 {
            let _ = fs::remove_dir(&group.dir);
        }
    }
}

/// Removes cgroups left by a crash. The kernel refuses to remove one that still has a process.
fn remove_stale(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(naming::is_stale) {
            let _ = fs::remove_dir(entry.path());
        }
    }
}

/// Our own cgroup for `resource`, from the texts of `/proc/self/cgroup` and `mountinfo`.
fn locate(resource: Resource, memberships: &str, mounts: &str) -> Option<CgroupDir> {
    let lists_it = |list: &str| list.split(',').any(|name| name == resource.controller());
    let membership = |is_it: &dyn Fn(&str) -> bool| {
        let mut rows =
            memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        rows.find(|(controllers, _)| is_it(controllers)).map(|(_, path)| Path::new(path))
    };
    let (version, own) = match membership(&lists_it) {
        Some(own) => (Version::V1, own),
        None => (Version::V2, membership(&str::is_empty)?),
    };
    mounts.lines().find_map(|line| {
        let (mount, filesystem) = line.split_once(" - ")?;
        let is_it = match version {
            Version::V1 => {
                filesystem.starts_with("cgroup ") && lists_it(filesystem.rsplit(' ').next()?)
            }
            Version::V2 => filesystem.starts_with("cgroup2 "),
        };
        let mut fields = mount.split(' ').skip(3).filter(|_| is_it);
        let (root, mount_point) = (fields.next()?, fields.next()?);
        let below = own.strip_prefix(root).ok().filter(|below| !below.starts_with(".."))?;
        Some(CgroupDir { resource, version, dir: Path::new(mount_point).join(below) })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_cgroup_is_found_in_either_version() {
        let memberships = "3:cpuset:/other\n2:cpu,cpuacct:/box/job\n0::/user/app\n";
        let mounts = "1 0 0:1 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n\
                      2 0 0:2 /box /cg/cpu rw shared:1 - cgroup cgroup rw,cpu,cpuacct\n\
                      3 0 0:3 / /cg/unified rw - cgroup2 cgroup2 rw\n";
        let found = |resource| locate(resource, memberships, mounts).map(|at| (at.version, at.dir));
        assert_eq!(found(Resource::Cpu), Some((Version::V1, "/cg/cpu/job".into())));
        assert_eq!(found(Resource::Memory), Some((Version::V2, "/cg/unified/user/app".into())));
        assert_eq!(locate(Resource::Memory, "0::/../outside\n", mounts), None);
    }

    #[tokio::test]
    async fn a_cgroup_that_takes_no_limit_or_no_process_is_not_counted_on() {
        let dir = tempfile::tempdir().unwrap();
        let group = CgroupDir {
            resource: Resource::Processes,
            version: Version::V2,
            dir: dir.path().into(),
        };
        let limits = ResourceLimits { processes: Some(7), ..ResourceLimits::default() };
        let kept = CgroupHierarchies(vec![group]).joinable(limits, &Launcher::default()).await;
        assert_eq!(kept.resources(), []);
    }

    #[test]
    fn version_2_gets_its_own_files_and_a_missing_controller_is_an_error() {
        let dir = tempfile::tempdir().unwrap();
        let group = |resource| CgroupDir { resource, version: Version::V2, dir: dir.path().into() };
        let limits = ResourceLimits { memory: Some(4096), cpus: Some(0.5), processes: Some(7) };
        for (resource, file, value) in [
            (Resource::Memory, "memory.max", "4096"),
            (Resource::Cpu, "cpu.max", "50000 100000"),
            (Resource::Processes, "pids.max", "7"),
        ] {
            assert!(group(resource).limit(limits).is_err());
            fs::write(dir.path().join(file), "").unwrap();
            group(resource).limit(limits).unwrap();
            assert_eq!(fs::read_to_string(dir.path().join(file)).unwrap(), value);
        }
        fs::write(dir.path().join("memory.events"), "max 9\noom_kill 1\n").unwrap();
        fs::write(dir.path().join("pids.events"), "max 0\n").unwrap();
        let cgroup = Cgroup(Resource::ALL.map(group).into());
        assert_eq!(cgroup.reached(), [Resource::Memory]);
        assert_eq!(cgroup.prefix()[4..], os_strings![dir.path().join("cgroup.procs"), "--"]);
    }
}
