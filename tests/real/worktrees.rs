//! A new worktree runs the real suite with no configuration, and that suite judges its code.

use crate::support::*;
use crate::tools::tool;

/// A project whose code answers 1 in the file `code`, and whose suite is detected.
struct Sample {
    files: &'static [(&'static str, &'static str)],
    install: &'static str,
    code: &'static str,
    /// The file of a new test that wants the answer to be 2, and its text.
    new_test: (&'static str, &'static str),
}

impl Sample {
    fn project(&self) -> Project {
        let mut project = Project::new("- [ ] 1. Answer 2\n");
        project.allow_cargo();
        let folders = ["node/bin", "sandbox/bin", "runners/go/bin", "git/conda/bin"];
        project.prepend_path(folders.map(tool));
        project.set_variable("TOOLS", tool(""));
        project.write(".gitignore", "node_modules\n.venv\ntarget\n*.egg-info\n__pycache__\n");
        self.files.iter().for_each(|(path, text)| project.write(path, text));
        // Our own environment says how to reach the registries.
        let mut install = project.program("sh", &["-ec", self.install]);
        install.envs(std::env::vars_os().filter(|(name, _)| name != "PATH"));
        install.env_remove("CARGO_TARGET_DIR");
        Running::start(install).wait().exits(0);
        project.unconfigure("suite");
        project.configure("sandbox.mode = 'require'");
        project
    }

    /// The user's checkout has the right answer all along. So tests that judged it would pass the
    /// first attempt, which has a wrong one.
    fn assert_judged_in_worktree(&self, project: &Project) {
        let (code, (test, text)) = (self.code, self.new_test);
        std::fs::write(project.outside("test"), text).unwrap();
        project.sh(&format!("sed -i 's/+ 0/+ 1/' {code}"));
        project.agent(&format!(
            "cp $OUT/test {test}; [ $ATTEMPT = 1 ] && n=5 || n=1; sed -i \"s/+ [05]/+ $n/\" {code}"
        ));
        project.assert_untouched_by(|| {
            project.specorch(&["run", "--worktree"]).exits(0);
        });
        assert_eq!(project.calls_to("implement"), ["1 1", "1 2"]);
        assert_eq!(project.evidence(), ["1 tested"]);
        assert_eq!(project.files_in(BRANCH).len(), 3);
    }

    fn check(&self) {
        self.assert_judged_in_worktree(&self.project());
    }
}

const WORKSPACE: Sample = Sample {
    files: &[
        (
            "package.json",
            r#"{"type": "module", "workspaces": ["packages/*"], "scripts": {"test": "vitest"}}"#,
        ),
        (
            "packages/calc/package.json",
            r#"{"name": "calc", "version": "1.0.0", "type": "module", "main": "index.js"}"#,
        ),
        ("packages/calc/index.js", "export const answer = 1 + 0;\n"),
        (
            "old.test.js",
            "import { test, expect } from 'vitest';\nimport { answer } from 'calc';\ntest('some', () => { expect(answer).toBeGreaterThan(0); });\n",
        ),
    ],
    install: "npm install --save-dev --save-exact --no-audit --no-fund vitest@5.1.2",
    code: "packages/calc/index.js",
    new_test: (
        "new.test.js",
        "import { test, expect } from 'vitest';\nimport { answer } from 'calc';\ntest('two', () => { expect(answer).toBe(2); });\n",
    ),
};

const PYTHON: Sample = Sample {
    files: &[
        (
            "pyproject.toml",
            "[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.10'\n[dependency-groups]\ndev = ['pytest==9.2.0']\n[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n",
        ),
        ("src/calc/__init__.py", "ANSWER = 1 + 0\n"),
        ("tests/test_old.py", "import calc\n\ndef test_some():\n    assert calc.ANSWER > 0\n"),
    ],
    install: "python3 -m venv .venv; .venv/bin/pip install -q pytest==9.2.0 -e .",
    code: "src/calc/__init__.py",
    new_test: (
        "tests/test_new.py",
        "import calc\n\ndef test_two():\n    assert calc.ANSWER == 2\n",
    ),
};

const CARGO: Sample = Sample {
    files: &[
        ("Cargo.toml", "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n"),
        ("src/lib.rs", "pub const ANSWER: u32 = 1 + 0;\n"),
        ("tests/old.rs", "#[test]\nfn some() { assert!(calc::ANSWER > 0); }\n"),
    ],
    install: "cargo test -q",
    code: "src/lib.rs",
    new_test: ("tests/new.rs", "#[test]\nfn two() { assert_eq!(calc::ANSWER, 2); }\n"),
};

#[test]
#[ignore = "second tier: needs npm, its registry and bubblewrap"]
fn an_npm_workspace() {
    WORKSPACE.check();
}

#[test]
#[ignore = "second tier: needs pnpm, its registry and bubblewrap"]
fn a_pnpm_workspace() {
    let install = r#"echo 'packages: [packages/*]' > pnpm-workspace.yaml
        $TOOLS/runners/js/node_modules/.bin/pnpm add -wD vitest@5.1.2 'calc@workspace:*'"#;
    Sample { install, ..WORKSPACE }.check();
}

#[test]
#[ignore = "second tier: needs Python, its registry and bubblewrap"]
fn an_editable_install_in_the_projects_own_environment() {
    PYTHON.check();
}

#[test]
#[ignore = "second tier: needs Python, its registry and bubblewrap"]
fn an_editable_install_in_an_environment_elsewhere() {
    let install = "python3 -m venv $OUT/env; $OUT/env/bin/pip install -q pytest==9.2.0 -e .";
    let sample = Sample { install, ..PYTHON };
    let mut project = sample.project();
    project.set_variable("VIRTUAL_ENV", project.outside("env"));
    project.prepend_path([project.outside("env/bin")]);
    sample.assert_judged_in_worktree(&project);
}

#[test]
#[ignore = "second tier: needs uv, its registry and bubblewrap"]
fn a_uv_project() {
    let sample = Sample { install: "$TOOLS/runners/venv/bin/uv sync -q", ..PYTHON };
    let mut project = sample.project();
    project.sh("mkdir $OUT/bin; ln -s $TOOLS/runners/venv/bin/uv $OUT/bin");
    project.prepend_path([project.outside("bin")]);
    sample.assert_judged_in_worktree(&project);
}

#[test]
#[ignore = "second tier: needs bubblewrap"]
fn a_cargo_project() {
    CARGO.check();
}

#[test]
#[ignore = "second tier: needs bubblewrap"]
fn a_cargo_project_with_a_shared_target_folder() {
    let mut project = CARGO.project();
    project.set_variable("CARGO_TARGET_DIR", project.root().join("target"));
    CARGO.assert_judged_in_worktree(&project);
}

#[test]
#[ignore = "second tier: needs Go and bubblewrap"]
fn a_go_module() {
    let sample = Sample {
        files: &[
            ("go.mod", "module calc\n\ngo 1.22\n"),
            ("calc.go", "package calc\n\nconst Answer = 1 + 0\n"),
            (
                "old_test.go",
                "package calc\n\nimport \"testing\"\n\nfunc TestSome(t *testing.T) {\n\tif Answer < 1 {\n\t\tt.Fatal(Answer)\n\t}\n}\n",
            ),
        ],
        install: "go version",
        code: "calc.go",
        new_test: (
            "new_test.go",
            "package calc\n\nimport \"testing\"\n\nfunc TestTwo(t *testing.T) {\n\tif Answer != 2 {\n\t\tt.Fatal(Answer)\n\t}\n}\n",
        ),
    };
    sample.check();
}

#[test]
#[ignore = "second tier: needs Git LFS"]
fn files_in_lfs_have_their_content_and_a_new_one_goes_in_as_a_pointer() {
    let mut project = Project::new("- [ ] 1. Build a\n");
    project.prepend_path([tool("git/conda/bin")]);
    project.sh("git lfs install; git lfs track '*.bin'; echo content > old.bin");
    project.write("tests/data_test.sh", "grep -qx content old.bin");
    project.configure("git.max_file_size = '1MiB'");
    project.agent("do_task; head -c 2000000 /dev/zero > new.bin");
    project.assert_untouched_by(|| {
        project.specorch(&["run", "--worktree"]).exits(0);
    });
    assert!(project.sh("git show specorch/demo:new.bin").ends_with("size 2000000"));
    project.specorch(&["undo", "1"]).exits(0);
    project.specorch(&["clean"]).exits(0).says("Removed");
}
