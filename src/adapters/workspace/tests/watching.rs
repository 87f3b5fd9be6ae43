use std::os::unix::fs::{PermissionsExt, symlink};

use fastrand::Rng;

use super::*;
use crate::domain::job::CallStart;

const FILES: &str = "mkdir -p a/b b; echo 1 | tee a/b/a b/a; printf 'a/a/\\n' > .gitignore";

async fn watched(project: &Fixture) -> (Workspace, Snapshot) {
    let (workspace, _) = project.start().await;
    workspace.store.lock().unwrap().watch(0);
    let snapshot = workspace.snapshot().await.unwrap();
    (workspace, snapshot)
}

/// Does one thing to the files, or nothing if it cannot be done.
fn disturb(root: &Path, random: &mut Rng) {
    let names = ["a", "a", "a", "b", "b", "b", "venv", "pyvenv.cfg", ".gitignore"];
    let mut path = || -> PathBuf {
        root.join(
            (0..random.usize(1..4)).map(|_| random.choice(names).unwrap()).collect::<PathBuf>(),
        )
    };
    let (one, other) = (path(), path());
    let text = random.choice(["a", "b/", "/a/b", "*", "!b", "z"]).unwrap();
    let _ = match random.u8(0..12) {
        0..4 => fs::write(one, text),
        4..6 => fs::create_dir_all(one),
        6 => fs::remove_dir_all(&one).or_else(|_| fs::remove_file(&one)),
        7..9 => fs::rename(one, other),
        9 => symlink("nowhere", one),
        10 => fs::set_permissions(one, fs::Permissions::from_mode(0o755)),
        _ => fs::write(root.join(".git/info/exclude"), text),
    };
}

#[tokio::test]
async fn a_watched_checkout_reads_the_same_as_one_whose_every_file_is_looked_at() {
    for seed in 0..25 {
        let (project, mut random) = (Fixture::committed(FILES), Rng::with_seed(seed));
        let (workspace, first) = watched(&project).await;
        let launcher = Launcher::default().with_environment(project.environment());
        let (layout, root) = (Layout::new(project.home.path()), CheckoutDir::new(&project.root));
        let plain = Workspace::open(layout, root, launcher, Vec::new()).await.unwrap();
        assert_eq!(plain.snapshot().await.unwrap(), first);

        let mut snapshots = vec![first];
        for step in 0..60 {
            (0..random.u8(0..6)).for_each(|_| disturb(&project.root, &mut random));
            let back = random.usize(0..6).saturating_sub(3).min(snapshots.len() - 1);
            let before = snapshots[snapshots.len() - 1 - back];
            if random.bool() {
                let changes = workspace.changes(&before).await;
                assert_eq!(changes, plain.changes(&before).await, "seed {seed}, step {step}");
            }
            if random.bool() {
                snapshots.push(plain.snapshot().await.unwrap());
                let snapshot = workspace.snapshot().await.ok();
                assert_eq!(snapshot.as_ref(), snapshots.last(), "seed {seed}, step {step}");
            }
        }
    }
}

#[tokio::test]
async fn a_file_that_has_become_an_ignored_folder_is_left_out_from_the_next_snapshot_on() {
    let project = Fixture::committed(FILES);
    project.sh("echo > a/a");
    let (workspace, before) = watched(&project).await;
    project.sh("rm a/a; mkdir a/a; echo > a/a/x");
    assert_eq!(summary(&workspace.changes(&before).await.unwrap()), "-a/a");
    workspace.snapshot().await.unwrap();
    assert!(workspace.ignored().await.unwrap().contains(&"a/a".into()));
}

#[tokio::test]
async fn a_replaced_root_and_more_changes_than_the_kernel_queues_are_seen() {
    let project = Fixture::committed(FILES);
    let (workspace, before) = watched(&project).await;
    for round in 0..10_000 {
        fs::write(project.root.join("b/a"), round.to_string()).unwrap();
    }
    project.sh("echo 2 > a/b/a");
    assert_eq!(summary(&workspace.changes(&before).await.unwrap()), "~a/b/a ~b/a");

    let before = workspace.snapshot().await.unwrap();
    project.sh("cd ..; mv project old; cp -Rp old project; echo 3 > project/a/b/a");
    assert_eq!(summary(&workspace.changes(&before).await.unwrap()), "~a/b/a");
}

#[tokio::test]
async fn a_write_that_the_kernel_does_not_tell_of_is_seen_after_a_call_and_before_a_commit() {
    let project = Fixture::committed(FILES);
    let (workspace, _) = watched(&project).await;
    let (files, git) = workspace.begin_call().await.unwrap();
    project.sh("ln b/a ../link; echo 2 > ../link");
    let start = CallStart { files, git, spec: Default::default() };
    workspace.repair_after_call(&start, None).await.unwrap();
    assert_eq!(summary(&workspace.changes(&files).await.unwrap()), "~b/a");

    let tested = workspace.snapshot().await.unwrap();
    let commit = Commit::for_test("run/1", "Do it", vec!["b/a".into()]);
    let commit = commit.expecting(tested, workspace.head().await.unwrap());
    project.sh("echo 3 > ../link");
    let result = workspace.commit(&commit, &CancellationToken::new()).await;
    assert_eq!(result, Ok(Err(LandingFailure::Stale(vec!["b/a".into()]))));
}
