use super::*;

const FILES: &str =
    "mkdir src; echo 1 > src/a; seq 20000 > src/big; chmod +x src/a; ln -s src/a link";

#[tokio::test]
async fn undo_restores_every_change_and_keeps_what_it_replaced() {
    let edits = [
        "echo 9 > src/a; chmod 444 src/a; rm src/big; mkdir -p x/y z; echo > x/y/new",
        "rm link; echo 9 > link; rm src/a; mkdir src/a; echo > src/a/inner",
        "rm -r src; echo 9 > src",
        "mkdir ../outside; mv src/* ../outside; rmdir src; ln -s ../outside src; echo 9 > src/a",
    ];
    for edit in edits {
        let project = Fixture::committed(FILES);
        let (workspace, before) = project.start().await;
        project.sh(edit);
        let paths = paths_of(workspace.changes(&before).await.unwrap());
        let aside = workspace.undo(&before, &paths, AsideKind::Undone).await.unwrap();
        assert_eq!(workspace.changes(&before).await.unwrap(), [], "{edit}");
        project.sh(&format!("grep -rx 9 {} ../outside/a -sq", aside.name.display()));
        workspace.undo(&before, &paths, AsideKind::Undone).await.unwrap();
        assert_eq!(project.sh("git status --porcelain"), "", "{edit}");
    }
}

#[tokio::test]
async fn undo_leaves_alone_what_the_snapshot_never_saw() {
    let project = Fixture::committed("echo .env > .gitignore; echo 1 | tee .env ../outside");
    let (workspace, before) = project.start().await;
    let paths = [".env", "../outside", ".git/HEAD", ""].map(PathBuf::from);
    workspace.undo(&before, &paths, AsideKind::Undone).await.unwrap();
    project.sh("cat .env ../outside .git/HEAD");
}

#[tokio::test]
async fn a_huge_file_is_noticed_but_not_copied() {
    let project = Fixture::without_git("dd if=/dev/null of=huge bs=1048576 seek=100");
    let (workspace, before) = project.start().await;
    workspace.verify(&before).await.unwrap();
    project.sh("echo >> huge");
    assert_eq!(summary(&workspace.changes(&before).await.unwrap()), "~huge");
    let error = workspace.undo(&before, &["huge".into()], AsideKind::Undone).await.unwrap_err();
    assert!(error.message.contains("huge was too large"));
    project.sh("test -f huge");
}

#[tokio::test]
async fn a_copy_has_the_old_files_or_the_new_with_ignored_files_and_no_caches() {
    let project = Fixture::committed(&format!("{FILES}; echo gen > .gitignore"));
    project.sh("mkdir gen node_modules; echo > gen/code; echo > node_modules/x");
    let (workspace, before) = project.start().await;
    project.sh("echo 9 > src/a; rm src/big; echo > new");
    workspace.export(Some(&before), &project.home.path().join("old")).await.unwrap();
    workspace.export(None, &project.home.path().join("now")).await.unwrap();
    let describe = "test -x src/a; echo $(cat link; find . -type f | sort)";
    let old = "1 ./.gitignore ./gen/code ./src/a ./src/big";
    assert_eq!(project.sh(&format!("cd ../old; {describe}")), old);
    let now = "9 ./.gitignore ./gen/code ./new ./src/a";
    assert_eq!(project.sh(&format!("cd ../now; {describe}")), now);
}

#[tokio::test]
async fn a_snapshot_survives_the_deletion_of_the_state_folder_under_a_run() {
    let project = Fixture::without_git(FILES);
    assert_eq!(project.changes_by("rm -r .kiro; echo 9 > src/a").await, "~src/a");
    assert_eq!(project.changes_by("echo torn >> .kiro/state/*.pack; rm link").await, "-link");
}

#[tokio::test]
async fn a_damaged_snapshot_is_an_error_and_never_an_empty_project() {
    let damages = [
        "rm -r .kiro",
        "printf X | dd of=$(ls .kiro/state/*.pack) bs=1 seek=25 conv=notrunc; rm -rf .git",
        "rm -rf .git; git init -q",
    ];
    for damage in damages {
        let project = Fixture::committed(FILES);
        let (_, before) = project.start().await;
        project.open().await.verify(&before).await.unwrap();
        project.sh(damage);
        let workspace = project.open().await;
        assert!(workspace.verify(&before).await.unwrap_err().message.contains("damaged"));
        workspace.verify(&workspace.snapshot().await.unwrap()).await.unwrap();
    }
}

#[tokio::test]
async fn forgotten_snapshots_give_their_space_back() {
    let project = Fixture::without_git("echo kept > a");
    let (workspace, kept) = project.start().await;
    for round in 1..=9 {
        fs::write(project.root.join("a"), vec![round; 1 << 20]).unwrap();
        workspace.snapshot().await.unwrap();
        workspace.forget_all_but(vec![kept]).await.unwrap();
    }
    let pack = fs::metadata(project.root.join(".kiro/state/snapshots-v1.pack")).unwrap();
    assert!(pack.len() < 3 << 20);
    let read = project.open().await.read(&kept, Path::new("a")).await;
    assert_eq!(read.unwrap().unwrap(), b"kept\n");
}
