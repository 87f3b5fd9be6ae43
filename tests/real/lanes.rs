//! Two lanes that each add a dependency, with the real package managers.

use crate::support::*;
use crate::tools::tool;

/// Each task makes a package with `add`, in which `$NAME` is its name, and then runs `lock`.
fn assert_regenerated(files: &[(&str, &str)], add: &str, lock: &str, lockfile: &str, check: &str) {
    let mut project = Project::new("- [ ] 1. [P] Add a package\n- [ ] 2. [P] Add another\n");
    project
        .prepend_path(["node/bin", "runners/js/node_modules/.bin", "runners/venv/bin"].map(tool));
    project.write(".gitignore", "node_modules\n.venv\n");
    files.iter().for_each(|(path, text)| project.write(path, text));
    project.sh(lock);
    project.commit();
    project.agent(&format!(
        r#": > "$OUT/started-$TASK"; until [ -e "$OUT/started-$((3 - TASK))" ]; do sleep 0.02; done
        NAME=part$TASK; mkdir -p packages/$NAME; (cd packages/$NAME; {add}); {lock}; do_task"#
    ));
    let ran = project.specorch(&["run", "--jobs=2", "--unattended"]);
    ran.exits(0).says(&format!("Regenerated {lockfile}"));
    assert_eq!(project.calls().len(), 2);
    let locked = project.read(lockfile);
    assert!(locked.contains("part1") && locked.contains("part2"), "{locked}");
    project.sh(check);
    project.assert_clean();
}

const PACKAGE: &str = r#"echo "{\"name\": \"$NAME\", \"version\": \"1.0.0\"}" > package.json"#;

#[test]
#[ignore = "second tier: needs npm"]
fn npms_lock_file_is_regenerated() {
    let files = [("package.json", r#"{"name": "top", "workspaces": ["packages/*"]}"#)];
    let lock = "npm install --package-lock-only --offline --no-audit";
    assert_regenerated(&files, PACKAGE, lock, "package-lock.json", "npm ci --offline --no-audit");
}

#[test]
#[ignore = "second tier: needs pnpm"]
fn pnpms_lock_file_is_regenerated() {
    let files = [("package.json", "{}"), ("pnpm-workspace.yaml", "packages: ['packages/*']")];
    let (lock, check) =
        ("pnpm install --lockfile-only --offline", "pnpm install --frozen-lockfile --offline");
    assert_regenerated(&files, PACKAGE, lock, "pnpm-lock.yaml", check);
}

#[test]
#[ignore = "second tier: needs uv"]
fn uvs_lock_file_is_regenerated() {
    let top = "[project]\nname = 'top'\nversion = '1'\nrequires-python = '>=3.8'\n\
               [tool.uv.workspace]\nmembers = ['packages/*']\n";
    let add = r#"printf '[project]\nname = "%s"\nversion = "1"\n' $NAME > pyproject.toml"#;
    assert_regenerated(
        &[("pyproject.toml", top)],
        add,
        "uv lock --offline",
        "uv.lock",
        "uv lock --check --offline",
    );
}
