//! Every kind of change arrives in the run's checkout as it was made.

use super::*;

#[test]
fn folders_links_modes_and_odd_names_land_with_one_call() {
    let script = r#"
        mv conf c; mkdir conf; mv c conf/main; rm -r was_folder gone; echo file > was_folder
        echo 'test ! -e gone' > tests/gone_test.sh
        chmod +x run.sh; ln -s conf/main link; echo odd > 'a "quoted\\ é.txt'
        printf 'three\r\n' >> make.bat"#;
    let project = project("- [ ] 1. [P] Tidy up\n", script);
    for path in ["conf", "was_folder/deep/a", "gone/deep/b", "run.sh", "tests/a_test.sh"] {
        project.write(path, "true\n");
    }
    project.write(".gitattributes", "*.bat text eol=crlf\n");
    project.write("make.bat", "one\ntwo\n");
    project.commit();
    project.specorch(&["run", "--jobs=2", "--unattended"]).exits(0);

    assert_eq!(project.calls().len(), 1);
    let files = ["conf/main", "was_folder", "link", "a \"quoted\\\\ é.txt", "make.bat"];
    assert_eq!(
        files.map(|it| project.read(it)),
        ["true\n", "file\n", "true\n", "odd\n", "one\ntwo\nthree\n"]
    );
    project.sh("test -x run.sh -a -L link");
    assert_nothing_is_left(&project);
}

#[test]
fn a_new_file_that_another_task_has_git_ignore_is_a_conflict() {
    let script = r#"
        case $TASK$ATTEMPT in
          11) meet 2; echo '*.dat' > .gitignore ;;
          21) after 1; echo data > fix.dat ;;
          22) echo '!fix.dat' >> .gitignore; echo data > fix.dat ;;
        esac; do_task"#;
    let project = project(TWO, script);
    project.specorch(&RUN).exits(0);
    assert!(project.prompt("implement", "2", 2).contains("git now ignores them"));
    assert_eq!(project.git(&["show", "HEAD:fix.dat"]).trim(), "data");
}

#[test]
fn the_refs_of_a_task_that_was_set_aside_go_once_it_lands() {
    let script = "[ $TASK = 1 ] && meet 2 || after 1; [ $ATTEMPT = 1 ] && do_task || botch_task; echo $TASK > shared.txt";
    let mut project = project(TWO, script);
    project.configure("ralph.max_attempts = 0");
    project.specorch(&["run", "--jobs=2", "--keep-going"]).exits(1);
    project.specorch(&["retry", "2"]).exits(0);
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.git(&["for-each-ref", "refs/specorch/lanes"]), "");
}
