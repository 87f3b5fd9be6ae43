use std::os::unix::process::ExitStatusExt;

use super::*;
use crate::adapters::files::arm_boundaries;

const FILES: &str = "echo 1 | tee a b c; echo '*.log' > .gitignore";
const LAST_COMMIT: &str = "echo $(git show --name-status --no-renames --format=)";

const KEY: &str = "run-1/2";

fn request(paths: &[&str]) -> Commit {
    Commit::for_test(KEY, "Do the task", paths.iter().map(PathBuf::from).collect())
}

async fn commit(project: &Fixture, request: Commit) -> Result<CommitResult> {
    project.open().await.commit(&request, &CancellationToken::new()).await
}

fn head(project: &Fixture) -> Committed {
    let id = |name| project.sh(&format!("git rev-parse {name}"));
    Committed { commit: id("HEAD").as_str().into(), tree: id("HEAD:").as_str().into() }
}

fn add_hook(project: &Fixture, name: &str, body: &str) {
    let path = format!(".git/hooks/{name}");
    project
        .sh(&format!("mkdir -p .git/hooks; printf '#!/bin/sh\\n{body}' > {path}; chmod +x {path}"));
}

#[tokio::test]
async fn only_the_given_paths_are_committed_and_what_is_staged_stays_staged() {
    let cases: [(&[&str], &str, &str); 3] = [
        (&["a", "new"], "M a A new", " D b\nM  c\n?? other"),
        (&["a", "new", "x.log"], "M a A new", " D b\nM  c\n?? other"),
        (
            &["a", "b", "new", "x.log", "gone", "dir", ".gitignore"],
            "M a D b A new",
            "M  c\n?? other",
        ),
    ];
    for (paths, committed, left) in cases {
        let project = Fixture::committed(FILES);
        project.sh("echo 2 | tee a c new other x.log; git add c; rm b; mkdir dir");
        let made = commit(&project, request(paths)).await.unwrap();
        assert_eq!(made, Ok(Some(head(&project))));
        assert_eq!(project.sh(LAST_COMMIT), committed);
        assert_eq!(project.sh("git status --porcelain"), left);
    }
}

#[tokio::test]
async fn whatever_changes_reports_can_be_committed() {
    let edits = [
        "echo | tee -- '*' ':!a' '-f' 'two words' \"$(printf 'line\\nbreak')\"",
        #[cfg(target_os = "linux")]
        "echo > \"$(printf 'caf\\351')\"",
        "rm a; mkdir a; echo > a/inner",
        "mv a folder; ln -s folder a",
        "rm -r a; echo > a",
        "git mv b moved; git rm -q c",
        "echo 3 > a; git update-index --assume-unchanged a",
        "echo moved >> .gitignore; echo 4 > moved",
        "chmod +x a; ln -s a link; git checkout -q --detach",
    ];
    let project = Fixture::committed(FILES);
    let workspace = project.open().await;
    for edit in edits {
        let before = workspace.snapshot().await.unwrap();
        project.sh(edit);
        let changes = workspace.changes(&before).await.unwrap();
        let changes = serde_json::from_str(&serde_json::to_string(&changes).unwrap()).unwrap();
        let request = Commit::for_test(KEY, "Do the task", paths_of(changes));
        let made = workspace.commit(&request, &CancellationToken::new()).await;
        assert!(matches!(made, Ok(Ok(Some(_)))), "{edit}: {made:?}");
        let head = workspace.last_commit().await.unwrap();
        assert_eq!(workspace.changes(&head).await.unwrap(), [], "{edit}");
        assert_eq!(project.sh("git status --porcelain"), "", "{edit}");
    }
}

#[tokio::test]
async fn a_file_is_read_again_whatever_its_times_and_gits_settings_say() {
    let project = Fixture::committed(FILES);
    project.sh("git config core.trustCtime false; git config core.checkStat minimal");
    project.sh("git config core.ignoreStat true");
    let workspace = project.open().await;
    let backdate = "touch -t 200001010000 a";
    for (text, then) in [("2", backdate), ("3", backdate), ("4", ":"), ("5", ":")] {
        project.sh(&format!("echo {text} > a; {then}"));
        workspace.commit(&request(&["a"]), &CancellationToken::new()).await.unwrap().unwrap();
        assert_eq!(project.sh("git show HEAD:a"), text);
    }
}

#[tokio::test]
async fn nothing_done_to_the_kept_index_or_by_a_refused_commit_reaches_the_next_commit() {
    let project = Fixture::committed(FILES);
    let (workspace, never) = (project.open().await, CancellationToken::new());
    project.sh("echo 2 | tee a b");
    workspace.commit(&request(&["a"]), &never).await.unwrap().unwrap();
    project.sh("GIT_INDEX_FILE=$(ls .git/specorch-tree-*) git add b; echo 3 > a");
    workspace.commit(&request(&["a"]), &never).await.unwrap().unwrap();
    assert_eq!(project.sh(LAST_COMMIT), "M a");

    add_hook(&project, "pre-commit", "rm $0; echo 3 > c; git add c");
    workspace.commit(&request(&["b"]), &never).await.unwrap().unwrap_err();
    project.sh("echo 4 > a");
    workspace.commit(&request(&["a"]), &never).await.unwrap().unwrap();
    assert_eq!(project.sh(LAST_COMMIT), "M a");
    drop(workspace);
    assert_eq!(project.sh("ls .git | grep -c specorch || true"), "0");
}

#[tokio::test]
async fn every_form_of_index_gives_the_same_commits() {
    let forms = [
        "git config core.splitIndex true; git update-index --split-index",
        "git config feature.manyFiles true; git update-index --index-version 4",
        "git config core.untrackedCache true; git status",
        "git sparse-checkout set --sparse-index other",
        "git worktree add -q ../linked",
    ];
    for form in forms {
        let mut project = Fixture::committed(&format!("{FILES}; mkdir dir; echo > dir/d"));
        project.sh(form);
        project.root = project.sh("cd ../linked 2>/dev/null || :; pwd").into();
        let (workspace, never) = (project.open().await, CancellationToken::new());
        for file in ["a", "b"] {
            project.sh(&format!("echo 2 > {file}"));
            workspace.commit(&request(&[file]), &never).await.unwrap().unwrap();
            assert_eq!(project.sh(LAST_COMMIT), format!("M {file}"), "{form}");
            assert_eq!(project.sh("git status --porcelain"), "", "{form}");
        }
    }
}

#[tokio::test]
async fn a_tree_that_has_lost_another_file_is_not_committed() {
    let project = Fixture::committed(FILES);
    let before = head(&project);
    add_hook(&project, "post-index-change", "rm $0; git update-index --force-remove b");
    project.sh("echo 2 > a");
    let error = commit(&project, request(&["a"])).await.unwrap_err();
    assert_eq!(error.to_string(), "the commit would delete b, which is not the task's");
    assert_eq!(head(&project), before);
    commit(&project, request(&["a"])).await.unwrap().unwrap();
    assert_eq!(project.sh(LAST_COMMIT), "M a");
}

#[tokio::test]
async fn a_variable_that_only_git_config_reads_does_not_switch_signing_off() {
    let project = Fixture::committed(FILES);
    project.sh("echo 2 > a; git config commit.gpgSign true; git config gpg.program false");
    let variables = project.environment().into_iter().chain([("GIT_CONFIG", "/dev/null".into())]);
    let workspace = project.open_with(variables).await;
    let error = workspace.commit(&request(&["a"]), &CancellationToken::new()).await.unwrap_err();
    assert!(error.to_string().contains("sign"), "{error}");
}

#[tokio::test]
async fn a_commit_and_its_reflog_entry_are_the_same_with_hooks_and_without() {
    let described = |hooks: &'static str| async move {
        let project = Fixture::committed(FILES);
        project.sh(&format!("echo 2 > a; {hooks}"));
        let message = "\n Do it  \n\n\n\n  # Because\t\r\n \nof this\n\n";
        commit(&project, Commit::for_test(KEY, message, vec!["a".into()])).await.unwrap().unwrap();
        project.sh("git log -1 --walk-reflogs --format='%gs|%T|%an %ae|%cn %ce|%B|' main")
    };
    assert_eq!(described(":").await, described("git config core.hooksPath hooks").await);
}

#[tokio::test]
async fn a_hook_that_is_installed_between_two_commits_runs_for_the_second() {
    let installs = [
        "mkdir -p .git/hooks; mv hook .git/hooks/commit-msg",
        "mkdir own; mv hook own/commit-msg; git config --global core.hooksPath own",
    ];
    for install in installs {
        let project = Fixture::committed(FILES);
        let (workspace, never) = (project.open().await, CancellationToken::new());
        project.sh("echo 2 | tee a b");
        workspace.commit(&request(&["a"]), &never).await.unwrap().unwrap();
        project.sh(&format!("printf '#!/bin/sh\\ntouch ran' > hook; chmod +x hook; {install}"));
        workspace.commit(&request(&["b"]), &never).await.unwrap().unwrap();
        assert!(project.root.join("ran").exists(), "{install}");
    }
}

#[tokio::test]
async fn the_first_commit_can_be_made_from_below_the_repository_root() {
    let mut project = Fixture::without_git(&format!("{INIT}; mkdir app; echo | tee app/a other"));
    project.root.push("app");
    commit(&project, request(&["a"])).await.unwrap().unwrap();
    assert_eq!(project.sh(LAST_COMMIT), "A app/a");
    assert_eq!(project.sh("git status --porcelain"), "?? other");
}

#[tokio::test]
async fn nothing_to_commit_is_not_an_error() {
    let project = Fixture::committed(FILES);
    project.sh("echo 2 | tee c x.log; git add c");
    for paths in [&[][..], &["a"], &["gone"], &["x.log"], &["../a"]] {
        assert_eq!(commit(&project, request(paths)).await, Ok(Ok(None)));
    }
    let project = Fixture::without_git(FILES);
    assert_eq!(commit(&project, request(&["a"])).await, Ok(Ok(None)));
}

#[tokio::test]
async fn work_in_a_submodule_is_committed_there_and_then_its_pointer() {
    let nested = format!("mkdir sub; (cd sub; {INIT}; echo 1 > x; git add x; git commit -qm x)");
    let project = Fixture::committed(&format!("{FILES}; {nested}"));
    assert_eq!(project.changes_by("echo 2 | tee a sub/x").await, "~a ~sub/x");
    commit(&project, request(&["a", "sub/x"])).await.unwrap().unwrap();
    assert_eq!(project.sh(LAST_COMMIT), "M a M sub");
    assert_eq!(project.sh(&format!("cd sub; {LAST_COMMIT}")), "M x");
    assert_eq!(project.open().await.modified_tracked().await, Ok(vec![]));
}

#[tokio::test]
async fn a_refusal_carries_the_hooks_output_and_leaves_the_index_alone() {
    let project = Fixture::committed(FILES);
    add_hook(&project, "pre-commit", "echo lint: $(git diff --cached --name-only); exit 7");
    let index = project.sh("echo 2 | tee a c new > /dev/null; git add c; git ls-files --stage");
    let refused = commit(&project, request(&["a", "new"])).await;
    assert_eq!(
        refused,
        Ok(Err(LandingFailure::HookRefused { output: "lint: a new".into(), changed: vec![] }))
    );
    assert_eq!(project.sh("git ls-files --stage"), index);
}

#[tokio::test]
async fn no_hook_gets_other_content_into_the_commit() {
    let hooks = [
        ("pre-commit", "echo 3 > a; git add a", "a"),
        ("pre-commit", "echo 3 > b; git add b", "b"),
        ("pre-commit", "git rm -q --cached b", "b"),
        ("post-commit", "rm $0; echo 3 > a; git commit -q --amend --no-edit a", "a"),
    ];
    for (name, body, changed) in hooks {
        let project = Fixture::committed(FILES);
        let before = head(&project);
        add_hook(&project, name, body);
        project.sh("echo 2 > a");
        let result = commit(&project, request(&["a"])).await;
        assert_eq!(result, Ok(Err(LandingFailure::HookChanged(vec![changed.into()]))), "{body}");
        assert_eq!(head(&project), before, "{body}");
        assert_eq!(project.sh("git diff --cached --name-only"), "", "{body}");
    }
}

#[tokio::test]
async fn an_amended_commit_is_neither_found_again_nor_taken_back_from_under_another() {
    let project = Fixture::committed(FILES);
    let amend = "rm $0; echo 3 > a; git commit -q --amend --no-edit a";
    add_hook(&project, "post-commit", &format!("{amend}; git commit -q --allow-empty -m Mine"));
    project.sh("echo 2 > a");
    let result = commit(&project, request(&["a"])).await;
    assert_eq!(result, Ok(Err(LandingFailure::HookChanged(vec!["a".into()]))));
    assert_eq!(project.sh("git log -2 --format=%s"), "Mine\nDo the task");
    assert_eq!(project.open().await.find_commit(&KEY.into()).await, Ok(None));
}

#[tokio::test]
async fn a_salting_filter_and_a_sparse_checkout_do_not_stop_a_commit() {
    let salt = "echo 'new filter=salt' > .git/info/attributes; git config filter.salt.clean 'cat; echo $$'";
    for (setup, path) in [(salt, "new"), ("git sparse-checkout set other", "dir/new")] {
        let project = Fixture::committed(FILES);
        project.sh(&format!("mkdir -p .git/info; {setup}; mkdir dir; echo 2 > {path}"));
        assert_eq!(
            commit(&project, request(&[path])).await,
            Ok(Ok(Some(head(&project)))),
            "{setup}"
        );
        assert_eq!(project.sh(LAST_COMMIT), format!("A {path}"));
    }
}

#[tokio::test]
async fn a_lock_that_appears_after_the_commit_leaves_the_index_current() {
    let project = Fixture::committed(FILES);
    add_hook(&project, "post-commit", "touch .git/index.lock");
    project.sh("echo 2 | tee a new; rm b");
    let made = commit(&project, request(&["a", "b", "new"])).await;
    assert_eq!(made, Ok(Ok(Some(head(&project)))));
    assert_eq!(project.sh("rm .git/index.lock; git status --porcelain"), "");
}

#[tokio::test]
async fn what_a_hook_stages_meanwhile_is_kept() {
    let project = Fixture::committed(FILES);
    add_hook(&project, "post-commit", "unset GIT_INDEX_FILE; git add c");
    project.sh("echo 2 | tee a c");
    commit(&project, request(&["a"])).await.unwrap().unwrap();
    assert_eq!(project.sh("git status --porcelain"), "M  c");
}

#[tokio::test]
async fn other_failures_are_errors_with_a_next_step() {
    let cases = [
        ("git config --unset user.email; git config user.useConfigOnly true", "user.email"),
        ("git config commit.gpgSign true; git config gpg.program false", "sign"),
        ("touch .git/index.lock", "index.lock"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", "merge"),
    ];
    for (setup, words) in cases {
        let project = Fixture::committed(FILES);
        project.sh(&format!("echo 2 > a; {setup}"));
        let error = commit(&project, request(&["a"])).await.unwrap_err();
        assert_eq!(error.code, ErrorCode::Git);
        assert!(format!("{error} {}", error.hint).contains(words), "{error}");
        assert_eq!(project.root.join(".git/index.lock").exists(), words == "index.lock");
        assert_eq!(project.open().await.check_identity().await.is_err(), words == "user.email");
    }
}

#[tokio::test]
async fn a_message_stays_text_and_cannot_forge_a_key() {
    let project = Fixture::committed(FILES);
    project.sh("echo 2 | tee a b");
    let message = "--amend $(id)\0\x1b[31m\n\n# kept\nSpecorch-Key: run-1/2";
    let first = Commit::for_test("run-1/1", message, vec!["a".into()]);
    commit(&project, first).await.unwrap().unwrap();
    let trailers = format!("Specorch-Tree: {}\nSpecorch-Key: run-1/1", head(&project).tree);
    let expected = format!("--amend $(id)\n\n# kept\nSpecorch Key: run-1/2\n\n{trailers}");
    assert_eq!(project.sh("git log -1 --format=%B"), expected);
    let workspace = project.open().await;
    assert_eq!(workspace.find_commit(&KEY.into()).await, Ok(None));
    assert_eq!(workspace.find_commit(&"run-1/1".into()).await, Ok(Some(head(&project))));
}

#[tokio::test]
async fn a_killed_git_does_not_wedge_the_next_commit() {
    let project = Fixture::committed(FILES);
    add_hook(&project, "pre-commit", "rm $0; kill -9 $PPID");
    project.sh("echo 2 > a");
    commit(&project, request(&["a"])).await.unwrap_err();
    commit(&project, request(&["a"])).await.unwrap().unwrap();
    assert_eq!(project.sh(LAST_COMMIT), "M a");
}

/// Runs itself again as the process that crashes.
#[tokio::test]
async fn a_repeat_after_a_crash_at_any_boundary_makes_one_commit() {
    if std::env::var_os("COMMIT_HERE").is_some() {
        arm_boundaries();
        let layout = Layout::new(std::env::current_dir().unwrap());
        let workspace =
            Workspace::open(layout.clone(), layout.main_checkout(), Launcher::default(), vec![])
                .await
                .unwrap();
        let request = request(&["a", "new"]);
        workspace.commit(&request, &CancellationToken::new()).await.unwrap().unwrap();
        return;
    }
    let boundaries = ["before", "index-locked", "staged", "made", "after"];
    let setups = [":", "git config core.hooksPath hooks"];
    for (boundary, setup) in boundaries.into_iter().flat_map(|it| setups.map(|setup| (it, setup))) {
        let project = Fixture::committed(FILES);
        project.sh(&format!("echo 2 | tee a c new; git add c; {setup}"));
        let child = Command::new(std::env::current_exe().unwrap())
            .arg("a_repeat_after_a_crash_at_any_boundary_makes_one_commit")
            .current_dir(&project.root)
            .env_clear()
            .envs(project.environment())
            .envs([("COMMIT_HERE", "1"), ("FAILPOINTS", &format!("commit:{boundary}=return"))])
            .output();
        assert!(child.unwrap().status.signal().is_some(), "{boundary}");
        let (workspace, request) = (project.open().await, request(&["a", "new"]));
        workspace.unstage(&request).await.unwrap();
        let made = match workspace.find_commit(request.key()).await.unwrap() {
            None => commit(&project, request).await.unwrap().unwrap(),
            found => found,
        };
        assert_eq!(made, Some(head(&project)));
        assert_eq!(
            project.sh("git rev-list --count HEAD; git status -suno"),
            "2\nM  c",
            "{boundary}"
        );
        assert_eq!(project.sh("echo .git/*index*"), ".git/index");
    }
}
