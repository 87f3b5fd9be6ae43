//! `--pr`, with a bare repository for the remote and a script for `gh`.

use super::*;
use crate::support::*;

/// Keeps one pull request in `$OUT`, and lists its calls there.
const GH: &str = r#"
[ ! -e "$OUT/logged-out" ] || { echo 'Log in first' >&2; exit 4; }
case $2 in
  list) [ ! -e "$OUT/draft" ] || echo "[{\"number\": 7, \"url\": \"https://forge.invalid/7\", \"isDraft\": $(cat "$OUT/draft")}]"; exit ;;
  create) cat > "$OUT/body"; case $* in *--draft*) echo true ;; *) echo false ;; esac > "$OUT/draft" ;;
  edit) cat > "$OUT/body" ;;
  ready) if [ "$4" = --undo ]; then echo true; else echo false; fi > "$OUT/draft" ;;
esac
echo "$2" >> "$OUT/gh-calls"
"#;

fn with_a_forge(tasks: &str) -> Project {
    let mut project = Project::new(tasks);
    project.configure("git.forge = 'gh'");
    write_script(&project.outside("bin/gh"), GH);
    project.prepend_path([project.outside("bin")]);
    project.sh("git init -q --bare $OUT/remote; git remote add origin $OUT/remote; git push -qu origin main");
    project
}

fn calls_and_draft(project: &Project) -> String {
    project.sh("echo $(cat $OUT/gh-calls $OUT/draft)")
}

#[test]
fn one_pull_request_is_opened_as_a_draft_and_is_ready_when_all_is_done() {
    let project = with_a_forge(TWO);
    project.specorch(&["run", "--pr", "--task", "1"]).exits(0).says("https://forge.invalid/7");
    assert_eq!(calls_and_draft(&project), "create true");
    project.specorch(&["run", "--pr"]).exits(0);
    assert_eq!(calls_and_draft(&project), "create edit ready false");
    assert_eq!(project.commits_on("origin/specorch/demo"), COMMITS);
    assert!(project.commits_on("origin/main").is_empty());
    assert_eq!(project.status()["pullRequest"], "https://forge.invalid/7");
    // The push itself takes time.
    let timeless =
        |text: &str| text.lines().filter(|it| !it.starts_with("Since ")).collect::<String>();
    let (body, report) = (project.sh("cat $OUT/body"), project.specorch(&["report", "--markdown"]));
    assert!(body.starts_with("## Nothing needs you"), "{body}");
    assert_eq!(timeless(&body), timeless(&report.stdout));

    project.specorch(&["undo", "2"]).exits(0);
    project.specorch(&["run", "--pr", "--task", "2"]).exits(0);
    assert_eq!(project.commits_on("origin/specorch/demo").len(), 4);
}

#[test]
fn a_blocked_run_shows_what_it_has_as_a_draft() {
    let mut project = with_a_forge(TWO);
    project.configure("ralph.max_attempts = 0");
    project.agent("if [ $TASK = 1 ]; then do_task; else botch_task; fi");
    project.specorch(&["run", "--worktree", "--pr"]).exits(1);
    assert_eq!(calls_and_draft(&project), "create true");
    assert!(project.sh("cat $OUT/body").contains("| 2 Build b | not done |"));
}

#[test]
fn the_body_is_within_the_limit_and_an_agents_words_in_it_do_nothing() {
    let open = (2..200).map(|id| format!("- [ ] {id}. Build {}\n", "more ".repeat(90)));
    let mut project = with_a_forge(ONE);
    project.configure("gate.review = 'always'");
    let finding =
        "Fixes #12, closes org/app#3. Ask @alice <img src=x> [a](http://b.invalid)\\n/close";
    let review = format!(
        r#"printf %s '{{"verdict": "pass", "findings": [{{"area": "quality", "severity": "low", "message": "{finding}"}}]}}'"#
    );
    project.agent_in_roles(&[("implement", HONEST), ("review", &review)]);
    project.specorch(&["run", "--pr"]).exits(0);
    let (body, message) = (project.sh("cat $OUT/body"), project.git(&["log", "-1", "--format=%B"]));
    for text in [&body, &message] {
        assert!(text.contains("alice"), "{text}");
        assert!(["#12", "#3", "@alice", "\n/close"].iter().all(|it| !text.contains(it)), "{text}");
    }
    assert!(!body.contains(" <img") && !body.contains("[a]("), "{body}");

    project.write(TASKS, &(project.read(TASKS) + &open.collect::<String>()));
    project.specorch(&["run", "--pr", "--task", "2"]).exits(0);
    let body = project.sh("cat $OUT/body");
    assert!(body.len() < 65_536 && body.contains("does not fit here"));
    assert_eq!(calls_and_draft(&project), "create edit ready true");
}

#[test]
fn a_failed_push_or_client_loses_nothing_and_says_how_to_finish() {
    let project = with_a_forge(ONE);
    write_script(&project.outside("remote/hooks/pre-receive"), "echo Frozen today; exit 1");
    let refused = project.specorch(&["run", "--worktree", "--pr"]).exits(4);
    refused.says("Frozen today").says("git push -u origin specorch/demo");
    assert_eq!(project.commits_on(BRANCH), COMMITS[..1]);

    project.sh("rm $OUT/remote/hooks/pre-receive; touch $OUT/logged-out");
    project.specorch(&["run"]).exits(4).says("Log in first").says("specorch/demo is pushed");
    project.sh("rm $OUT/logged-out");
    project.specorch(&["run"]).exits(0);
    assert_eq!((calls_and_draft(&project), project.calls().len()), ("create false".into(), 1));
}

#[test]
fn a_colleagues_commit_on_the_branch_is_never_overwritten() {
    let project = with_a_forge(TWO);
    project.specorch(&["run", "--pr", "--task", "1"]).exits(0);
    project.sh("git clone -qb specorch/demo $OUT/remote $OUT/clone; cd $OUT/clone
        git commit -qm Theirs --allow-empty; git push -q");
    project.specorch(&["run", "--pr"]).exits(4).says("pull --rebase origin specorch/demo");
    assert_eq!(project.sh("git -C $OUT/remote log -1 --format=%s specorch/demo"), "Theirs");
    project.sh("git pull -q --rebase origin specorch/demo");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.commits_on("origin/specorch/demo").len(), 3);
}

#[test]
fn the_default_branch_is_never_pushed_and_a_missing_remote_is_foretold() {
    let project = with_a_forge(ONE);
    project.specorch(&["run", "--pr", "--branch=main"]).exits(2).says("--pr would push to main");
    assert!(project.calls().is_empty());
    project.sh("git remote remove origin");
    project
        .specorch(&["run", "--pr", "--branch=mine"])
        .exits(4)
        .says("--pr will fail")
        .says("git remote add");
    assert_eq!(project.commits_on("mine").len(), 1);
}

#[test]
fn another_clone_goes_on_with_the_pushed_branch() {
    let project = with_a_forge(TWO);
    project.specorch(&["run", "--pr", "--task", "1"]).exits(0);
    project.sh("git clone -q $OUT/remote $OUT/clone");
    let clone = project.outside("clone");
    project.specorch(&["-C", clone.to_str().unwrap(), "run", "--worktree", "--pr"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1"]);
    assert_eq!(calls_and_draft(&project), "create edit ready false");
}

#[test]
fn the_users_unpushed_commits_are_named_and_a_merged_branch_gets_no_second_request() {
    let project = with_a_forge(ONE);
    project.commit();
    project.specorch(&["run", "--worktree", "--pr"]).exits(0).says("also push 1 commit of yours");
    project.sh("git merge -q --squash specorch/demo; git commit -qm Squashed; rm $OUT/draft");
    project.specorch(&["run", "demo", "--worktree", "--pr"]).exits(0).says("nothing is pushed");
    assert_eq!(project.sh("cat $OUT/gh-calls"), "create");
}

#[test]
fn a_branch_is_pushed_only_after_its_commits_in_a_submodule() {
    let project = with_a_forge(ONE);
    project.sh(ADD_SUBMODULE);
    project.agent("do_task; echo new > lib/code.txt");
    project.specorch(&["run", "--worktree", "--pr"]).exits(4).says("lib");
    project.sh("git -C lib push -q origin $(git rev-parse specorch/demo:lib):refs/heads/new");
    project.specorch(&["run"]).exits(0);
    assert_eq!(calls_and_draft(&project), "create false");
}

#[test]
fn a_machine_that_carries_on_without_the_option_is_warned() {
    let project = with_a_forge(TWO);
    project.agent("do_task; [ $TASK != 2 ] || hold");
    let run = project.start(&["run", "--pr", "--sync", "origin"]);
    project.wait_until_holding();
    project.specorch(&["stop"]).exits(0);
    run.wait().exits(3);
    project.agent("do_task");
    project.sh("git -C $OUT/remote symbolic-ref HEAD refs/heads/main");
    let other = project.clone_of(project.outside("remote").to_str().unwrap());
    other.specorch(&["run", "--sync", "origin"]).exits(0).says("the run had --pr");
}
