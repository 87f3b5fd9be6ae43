use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use rustix::io::Errno;
use tempfile::{TempDir, tempdir};

use super::aside::{MAX_DISPOSABLE, MAX_FOLDERS};
use super::backups::MAX_BACKUPS;
use super::*;
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::domain::testing::seeded;

fn file_with(content: &str) -> (TempDir, PathBuf) {
    let dir = tempdir().unwrap();
    let path = dir.path().join("tasks.md");
    fs::write(&path, content).unwrap();
    (dir, path)
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn count(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

fn add(path: &Path, backups: Option<&Backups>, more: &str) {
    update(path, backups, |old| Ok(Some(format!("{}{more}", old.unwrap_or_default())))).unwrap();
}

/// Runs itself again as the process that crashes.
#[test]
fn p37_a_crash_at_any_boundary_leaves_the_old_file_or_the_new() {
    if let Some(path) = std::env::var_os("FILE_TO_REPLACE") {
        arm_boundaries();
        return replace(Path::new(&path), b"new").unwrap();
    }
    let cases = [
        ("any=return", "old"),
        ("any=1*off->return", "old"),
        ("any=2*off->return", "new"),
        ("replace:staged=return", "old"),
    ];
    for (failpoints, expected) in cases {
        let (dir, path) = file_with("old");
        let child = Command::new(std::env::current_exe().unwrap())
            .arg("p37_a_crash_at_any_boundary")
            .current_dir(dir.path())
            .env("FILE_TO_REPLACE", &path)
            .env("FAILPOINTS", failpoints)
            .output()
            .unwrap();
        assert!(child.status.signal().is_some(), "{failpoints}");
        assert_eq!(text(&path), expected, "{failpoints}");
        replace(&path, b"next").unwrap();
        let mut entries = fs::read_dir(dir.path()).unwrap();
        assert!(!entries.any(|entry| is_temporary(&entry.unwrap().path())));
    }
}

#[test]
fn p37_a_reader_never_sees_part_of_a_file() {
    let versions = ["a".repeat(100_000), "b".repeat(50_000)];
    let (_dir, path) = file_with(&versions[0]);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            (0..20).for_each(|turn| replace(&path, versions[turn % 2].as_bytes()).unwrap());
        });
        while !writer.is_finished() {
            assert!(versions.contains(&text(&path)));
        }
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p39_content_that_fails_validation_replaces_nothing(old: String, new: String, valid: bool) {
        let (dir, path) = file_with(&old);
        let result = update(&path, None, |_| {
            if valid { Ok(Some(new.clone())) } else { Err(Error::internal("invalid")) }
        });
        prop_assert_eq!(result.ok(), valid.then_some(old != new));
        prop_assert_eq!(text(&path), if valid { new } else { old });
        prop_assert_eq!(count(dir.path()), 1);
    }
}

#[test]
fn p40_concurrent_updates_are_all_kept() {
    let (dir, path) = file_with("");
    std::thread::scope(|scope| {
        for mark in ["a", "b", "c", "d"] {
            let path = &path;
            scope.spawn(move || (0..25).for_each(|_| add(path, None, mark)));
        }
    });
    assert_eq!(text(&path).len(), 100);
    assert_eq!(count(dir.path()), 1);
}

#[test]
fn p40_an_edit_is_reapplied_to_what_a_person_saved_meanwhile() {
    let (_dir, path) = file_with("a long first version");
    update(&path, None, |old| {
        fs::write(&path, "theirs").unwrap();
        Ok(Some(format!("{}, ours", old.unwrap())))
    })
    .unwrap();
    assert_eq!(text(&path), "theirs, ours");
}

#[test]
fn a_file_that_never_rests_is_an_error() {
    let (dir, path) = file_with("");
    let error = update(&path, None, |old| {
        fs::write(&path, format!("{}x", old.unwrap())).unwrap();
        Ok(Some("ours".into()))
    });
    assert!(error.unwrap_err().message.contains("keeps changing"));
    assert_eq!(count(dir.path()), 1);
}

#[test]
fn mode_and_symlink_are_kept() {
    let (dir, path) = file_with("old");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();
    let link = dir.path().join("link");
    symlink("tasks.md", &link).unwrap();
    replace(&link, b"new").unwrap();
    assert!(link.is_symlink());
    assert_eq!(text(&path), "new");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn unusable_paths_are_errors_that_name_them() {
    let (dir, path) = file_with("");
    let cycle = dir.path().join("cycle");
    symlink("cycle", &cycle).unwrap();
    assert!(replace(&cycle, b"").unwrap_err().message.contains("cycle"));
    assert!(replace(&path.join("below"), b"").unwrap_err().message.contains("below"));
    assert!(read(dir.path()).unwrap_err().message.contains("not a regular file"));
    fs::write(&path, [0xff]).unwrap();
    assert!(update(&path, None, |_| Ok(None)).unwrap_err().message.contains("UTF-8"));
}

#[test]
fn only_transient_errors_are_retried() {
    for (errno, expected) in [(Errno::BUSY, 4), (Errno::NOSPC, 1), (Errno::ACCESS, 1)] {
        let mut tries = 0;
        let result = retrying::<()>("write", Path::new("a"), || {
            tries += 1;
            Err(errno.into())
        });
        assert_eq!((result.unwrap_err().code, tries), (ErrorCode::Io, expected));
    }
}

#[test]
fn backups_hold_the_old_content_once_and_are_bounded() {
    let (dir, path) = file_with("x");
    let backups = Backups::new(&Layout::new(dir.path()), &CheckoutDir::new(dir.path()));
    let folder = dir.path().join(".kiro/state/backups/tasks.md");
    backups.save(&path).unwrap();
    add(&path, Some(&backups), "x");
    assert_eq!((count(&folder), text(&folder.join("0001-tasks.md"))), (1, "x".into()));
    (0..MAX_BACKUPS + 2).for_each(|_| add(&path, Some(&backups), "x"));
    assert_eq!(count(&folder), MAX_BACKUPS);
    assert!(!folder.join("0001-tasks.md").exists());
}

#[test]
fn work_that_is_set_aside_is_never_evicted() {
    let dir = tempdir().unwrap();
    let layout = Layout::new(dir.path());
    let work = AsideKind::Task("1/2-state".into());
    let work = Aside::holding(&layout, &work, Path::new("../../a/b"), b"kept").unwrap();
    assert_eq!(work.name, Path::new(".kiro/state/aside/0001-task-1-2-state"));
    for kind in [AsideKind::Undone, AsideKind::Boxes, AsideKind::State] {
        (0..=MAX_DISPOSABLE).for_each(|_| drop(Aside::create(&layout, &kind).unwrap()));
    }
    assert_eq!(text(&dir.path().join(&work.name).join("a/b")), "kept");
    assert_eq!(count(&layout.state_dir().join("aside")), 1 + (MAX_DISPOSABLE + 1) + MAX_DISPOSABLE);
}

#[test]
fn a_full_aside_folder_is_an_error_that_names_the_way_out() {
    let dir = tempdir().unwrap();
    let layout = Layout::new(dir.path());
    let folder = |number| layout.state_dir().join(format!("aside/{number}-undone"));
    (1..=MAX_FOLDERS).for_each(|number| fs::create_dir_all(folder(number)).unwrap());
    let error = Aside::create(&layout, &AsideKind::Undone).unwrap_err();
    assert!(error.hint.contains("Delete") && folder(1).exists(), "{error}");
}

#[test]
fn a_stamp_vouches_only_once_the_clock_has_moved_on() {
    let before = SystemTime::now();
    let (_dir, path) = file_with("a");
    let metadata = fs::metadata(&path).unwrap();
    assert_eq!(Stamp::settled(&metadata, before), None);
    let later = SystemTime::now() + Duration::from_secs(5);
    assert_eq!(Stamp::settled(&metadata, later), Some(Stamp::of(&metadata)));
}
