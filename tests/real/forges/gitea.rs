use std::net::{Ipv4Addr, TcpListener};

use super::*;

/// Starts a Gitea on loopback with the repository `dev/app`, and logs `tea` in to it.
fn start_gitea(project: &Project) -> Running {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
    let folder = project.outside("gitea").display().to_string();
    let settings = format!(
        "WORK_PATH = {folder}\nI_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\nRUN_USER = {}\n\
         [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
         DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\n\
         [security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n",
        project.sh("id -un")
    );
    let file = project.outside("app.ini");
    std::fs::write(&file, settings).unwrap();
    let token = project.sh("gitea() { command gitea --config $OUT/app.ini \"$@\"; }
         gitea migrate >&2
         gitea admin user create --username dev --email dev@example.invalid --random-password \
             --must-change-password=false >&2
         gitea admin user generate-access-token --username dev --scopes all --raw | tail -n 1");
    let server =
        Running::start(project.program("gitea", &["--config", file.to_str().unwrap(), "web"]));
    wait_until("Gitea", || std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
    project.sh(&format!(
        "tea login add --name test --url http://127.0.0.1:{port} --token {token}
         tea repo create --login test --name app
         git config credential.helper '!echo username=dev; echo password={token}; :'
         git remote add origin http://127.0.0.1:{port}/dev/app.git; git push -qu origin main"
    ));
    server
}

#[test]
#[ignore = "second tier: needs Gitea and tea"]
fn tea_keeps_one_pull_request_up_to_date_and_merging_it_closes_no_issue() {
    let project = crate::hooks::with_husky(project());
    let _server = start_gitea(&project);
    let api = |request: &str| -> Value {
        serde_json::from_str(&project.sh(&format!("tea api --remote origin {request}")))
            .unwrap_or_default()
    };
    api("-X POST -f title=Unrelated repos/dev/app/issues");
    assert_one_request_follows_the_runs(&project, || {
        let request = |it: &Value| PullRequest::new(&it["body"], it["draft"] == true);
        api("'repos/dev/app/pulls?state=all'").as_array().unwrap().iter().map(request).collect()
    });

    let answer = wait_for("Gitea to check the branch", || {
        Some(api("-X POST -f Do=merge repos/dev/app/pulls/2/merge"))
            .filter(|answer| answer["message"] != "Please try again later")
    });
    assert_eq!(api("repos/dev/app/pulls/2")["merged"], true, "{answer}");
    // Gitea reads pushed commits in turn, so ours have been read once this one has.
    api("-X POST -f title=Marker repos/dev/app/issues");
    project.sh("git stash -q; git pull -q; git commit -q --allow-empty -m 'Fixes #3'; git push -q");
    wait_until("the marker to close", || api("repos/dev/app/issues/3")["state"] == "closed");
    assert_eq!(api("repos/dev/app/issues/1/timeline").as_array().map_or(0, Vec::len), 0);
    assert_eq!(project.boxes(), "xxxx");
}
