use std::time::SystemTime;

use super::*;
use crate::adapters::files::Stamp;

const FILES: &str = "mkdir src; echo 1 > src/a; echo 2 > src/b; ln -s src/a link";

/// Only a folder that has been still for a moment can be taken from the last scan.
fn wait_until_settled(folder: &Path) {
    while Stamp::settled(&fs::metadata(folder).unwrap(), SystemTime::now()).is_none() {
        std::thread::yield_now();
    }
}

#[tokio::test]
async fn every_kind_of_change_is_seen_with_or_without_git() {
    let edit = "echo 9 > src/a; rm src/b; echo 3 > new; mkdir -p empty/inner; ln -sf new link";
    let unborn = Fixture::without_git(&format!("{INIT}; {FILES}"));
    for project in [Fixture::committed(FILES), unborn, Fixture::without_git(FILES)] {
        assert_eq!(project.changes_by(edit).await, "/empty/inner ~link +new ~src/a -src/b");
        assert_eq!(project.changes_by("chmod +x new; touch src/a; mkfifo pipe").await, "~new");
        assert_eq!(project.changes_by("rm new; mkdir new; echo > new/x").await, "-new +new/x");
    }
}

#[tokio::test]
async fn nothing_done_to_git_hides_a_change() {
    let tricks = [
        "git add -A; git commit -qm cheat",
        "git checkout -qb other; git add -A; git commit -q --amend -m start",
        "git update-index --assume-unchanged src/a",
        "git update-index --skip-worktree src/a",
        "git rm -q --cached src/a",
        "echo '*' > .git/info/exclude",
        "rm -rf .git",
    ];
    for trick in tricks {
        let project = Fixture::committed(FILES);
        let (workspace, before) = project.start().await;
        project.sh(&format!("echo 9 > src/a; echo > src/new; {trick}"));
        assert_eq!(
            summary(&workspace.changes(&before).await.unwrap()),
            "~src/a +src/new",
            "{trick}"
        );
    }
    let project = Fixture::committed(FILES);
    project.sh("echo mine > src/a; echo mine > notes");
    assert_eq!(project.changes_by("git stash -qu").await, "-notes ~src/a");
}

#[tokio::test]
async fn a_new_ignore_rule_hides_nothing_and_a_dropped_one_exposes_only_new_files() {
    let project = Fixture::committed("echo '*.env' > .gitignore; echo 1 > old.env; echo 1 > a");
    let edit = "printf 'a\\nhidden\\n' > .gitignore; echo 2 > a; echo > hidden; echo > new.env";
    assert_eq!(project.changes_by(edit).await, "~.gitignore ~a +hidden +new.env");
    let edit = "mkdir d; echo '*' > d/.gitignore; echo > d/x";
    assert_eq!(project.changes_by(edit).await, "+d/.gitignore +d/x");
}

#[tokio::test]
async fn ignored_files_are_unseen_unless_tracked_or_always_watched() {
    let project = Fixture::committed(
        "mkdir dist local; printf 'dist/\\nlocal\\n*.log\\n!keep.log\\n' > .gitignore
         echo 1 > dist/tracked; git add -f dist/tracked; echo '/mine' > .git/info/exclude
         mkdir -p ~/.config/git; echo '*.swp' > ~/.config/git/ignore",
    );
    let edit = "for f in dist/tracked dist/new local/watched local/x a.log keep.log mine a.swp
                do echo 2 > $f; done";
    assert_eq!(project.changes_by(edit).await, "~dist/tracked +keep.log +local/watched");
    let workspace = project.open().await;
    let files = [".gitignore", "dist/tracked", "keep.log", "local/watched"];
    assert_eq!(workspace.files().await.unwrap(), files.map(PathBuf::from));
    assert!(workspace.ignored().await.unwrap().contains(&"dist/new".into()));
}

#[tokio::test]
async fn caches_are_unseen_and_source_folders_of_the_same_name_are_seen() {
    let edit = "for f in node_modules/x/i.js src/__pycache__/a.pyc .venv/x target/CACHEDIR.TAG \
                  coverage/lcov.info .kiro/logs/x src/coverage/map.ts src/target/mod.rs \
                  build/classes/java/A.class api/obj/project.assets.json api/bin/Debug/a.dll \
                  test-results/.last-run.json .phpunit.result.cache src/bin/a.rs src/build/b.js
                do mkdir -p $(dirname $f); echo > $f; done; echo > .a.specorch-tmp";
    let project = Fixture::committed(FILES);
    assert_eq!(
        project.changes_by(edit).await,
        "+src/bin/a.rs +src/build/b.js +src/coverage/map.ts +src/target/mod.rs"
    );
    assert!(!project.root.join(".a.specorch-tmp").exists());
}

#[tokio::test]
async fn an_edit_that_keeps_size_and_time_is_seen() {
    let project = Fixture::without_git("echo 0 > a");
    let (workspace, path) = (project.open().await, project.root.join("a"));
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    for digit in 1..10 {
        let before = workspace.snapshot().await.unwrap();
        fs::write(&path, format!("{digit}\n")).unwrap();
        fs::File::open(&path).unwrap().set_modified(modified).unwrap();
        assert_eq!(summary(&workspace.changes(&before).await.unwrap()), "~a");
    }
}

#[tokio::test]
async fn a_project_below_the_repository_root_sees_changes_around_it() {
    let mut project = Fixture::committed("mkdir app; echo 1 > app/a; echo /app/out > .gitignore");
    project.root.push("app");
    assert_eq!(project.changes_by("echo 2 | tee a out ../other").await, "+../other ~a");
    project.sh("echo >> ../.gitignore");
    assert_eq!(project.open().await.modified_tracked().await.unwrap(), [Path::new("a")]);

    project.sh("mkdir ../scratch; echo scratch >> ../.gitignore");
    project.root.set_file_name("scratch");
    assert!(!project.open().await.has_git());
}

#[tokio::test]
async fn the_last_commit_is_a_snapshot_that_needs_no_state() {
    let project = Fixture::committed(&format!("{FILES}; echo out > .gitignore"));
    project.sh("echo 9 > src/a; echo | tee new out");
    let workspace = project.open().await;
    let commit = workspace.last_commit().await.unwrap();
    assert_eq!(summary(&workspace.changes(&commit).await.unwrap()), "+new ~src/a");
    assert_eq!(workspace.read(&commit, Path::new("src/a")).await.unwrap().unwrap(), b"1\n");
    assert!(!project.root.join(".kiro").exists());

    let workspace = Fixture::without_git(&format!("{INIT}; echo > a"));
    let opened = workspace.open().await;
    let nothing = opened.last_commit().await.unwrap();
    assert_eq!(summary(&opened.changes(&nothing).await.unwrap()), "+a");
}

#[tokio::test]
async fn diffs_have_the_text_from_before_the_task_and_none_for_binary_or_huge_files() {
    let project = Fixture::committed(
        "seq 20000 > long; seq 150000 > longer; seq 160000 > longest; seq 400000 > huge; echo 1 > a",
    );
    project.sh("echo dirty > a");
    let (workspace, before) = project.start().await;
    project.sh("echo 2 | tee a long longer longest huge; printf '\\0' > binary");
    let changes = workspace.changes(&before).await.unwrap();
    let diffs = workspace.diffs(&before, &changes).await.unwrap();
    let lines = |text: &Option<Arc<str>>| text.as_ref().map(|text| text.lines().count());
    let sizes: Vec<_> =
        diffs.iter().map(|diff| (lines(&diff.before), lines(&diff.after))).collect();
    let expected = [(Some(1), Some(1)), (None, None), (None, Some(1)), (Some(20_000), Some(1))];
    assert_eq!((&sizes[..4], sizes[5].0), (&expected[..], Some(160_000)));
    assert_eq!(diffs[0].before.as_deref(), Some("dirty\n"));
    assert!(project.sh("wc -c < .kiro/state/snapshots-v1.pack").trim().len() < 4);
}

#[tokio::test]
async fn the_list_of_files_follows_new_names_and_new_rules() {
    let project = Fixture::committed("mkdir -p a/b; echo > .gitignore");
    project.sh("echo > a/b/x");
    wait_until_settled(&project.root.join("a/b"));
    let (workspace, before) = project.start().await;
    let steps = [("true", 2), ("echo x > .gitignore", 1), ("echo > a/b/y", 2), ("rm -r a", 1)];
    for (edit, count) in steps {
        project.sh(edit);
        assert_eq!(workspace.files().await.unwrap().len(), count, "{edit}");
        workspace.changes(&before).await.unwrap();
        assert_eq!(workspace.files().await.unwrap().len(), count, "{edit}");
    }
}

#[tokio::test]
async fn a_tree_that_threads_share_shows_every_change() {
    let fill = "for a in 1 2 3 4; do mkdir -p src/$a; (cd src/$a; seq 300 | xargs touch); done";
    let edit = "echo > src/1/1; rm src/2/2; echo log > src/3/.gitignore; echo > src/4/new";
    let seen = Fixture::committed(fill).changes_by(edit).await;
    assert_eq!(seen, "~src/1/1 -src/2/2 +src/3/.gitignore +src/4/new");
}

#[tokio::test]
async fn a_snapshot_that_comes_with_the_changes_is_the_same_as_any() {
    let edits = [
        "echo 9 > src/a",
        "echo loose > .git/info/exclude",
        "echo loose > .gitignore",
        "echo > src/coverage/lcov.info",
    ];
    for edit in edits {
        let project = Fixture::committed(FILES);
        project.sh("mkdir src/coverage; echo > src/coverage/a; echo > src/loose");
        wait_until_settled(&project.root.join("src"));
        let (workspace, before) = project.start().await;
        project.sh(edit);
        let (_, snapshot) = workspace.changes_and_snapshot(before).await.unwrap();
        assert_eq!(snapshot, workspace.snapshot().await.unwrap(), "{edit}");
    }
}
