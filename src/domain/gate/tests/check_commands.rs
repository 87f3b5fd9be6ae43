//! Which of a check's complaints count against an attempt.

use super::*;
use crate::domain::failure::FailureSource;

fn failing(output: &str) -> CheckRun {
    let mut reader = ComplaintReader::default();
    output.lines().for_each(|line| reader.line(line));
    CheckRun::new("lint".into(), Some("exit 1".into()), output.into(), Some(reader))
}

fn frozen(files: &[&str]) -> Baseline {
    baseline_of(suite(""), files, RedPolicy::Stop).unwrap()
}

fn allows(run: &CheckRun, before: &Baseline, next: &Baseline, last: Option<FailureSource>) -> bool {
    run.judge(
        &GateInput::new(Expectations::default(), before, &[], &Default::default()),
        next,
        last,
    )
    .is_ok()
}

#[test]
fn only_a_new_complaint_counts() {
    let rustc = |line: u32, file: &str, count: &str| {
        format!(
            "    Checking a{line}x v0.1.0\nerror: unused variable: `x`\n --> src/{file}:{line}:9\n  |\n\
             {line} |     let x = near_{line};\n  = note: on by default\n\n\
             error: could not compile `a` (lib) due to {count}\n"
        )
    };
    let eslint = |files: &[(&str, u32)]| -> String {
        let report =
            |(file, line): &(&str, u32)| format!("/p/{file}\n  {line}:1  error  no var\n\n");
        files.iter().map(report).chain([format!("{} problems", files.len())]).collect()
    };
    let cases = [
        (
            "a.py:3: unused x\nb.py:1: unused y\nFound 2 errors.",
            "a.py:9: unused x\nFound 1 error.",
            true,
        ),
        ("a.py:3: unused x", "a.py:3: unused y", false),
        ("a.py:3: unused x", "a.py:3: unused x\na.py:8: unused x", false),
        ("a.py:3: unused x", "cannot read the configuration", false),
        ("", "", true),
        (&rustc(3, "a.rs", "2 previous errors"), &rustc(7, "a.rs", "1 previous error"), true),
        (&rustc(3, "a.rs", "1 previous error"), &rustc(3, "b.rs", "1 previous error"), false),
        (&eslint(&[("a.js", 1), ("b.js", 1)]), &eslint(&[("b.js", 5)]), true),
        (&eslint(&[("a.js", 1), ("b.js", 1)]), &eslint(&[("b.js", 1), ("b.js", 5)]), false),
    ];
    for (before, after, is_allowed) in cases {
        let mut baseline = Baseline::default();
        failing(before).record(&mut baseline);
        assert_eq!(allows(&failing(after), &baseline, &baseline, None), is_allowed, "{after}");
    }
}

#[test]
fn a_check_that_passed_or_was_cut_short_has_no_excuse() {
    let mut baseline = Baseline::default();
    let passed = CheckRun::new("lint".into(), None, String::new(), Some(Default::default()));
    passed.record(&mut baseline);
    assert!(!allows(&failing(""), &baseline, &baseline, None));

    failing("").record(&mut baseline);
    let timed_out = CheckRun::new("lint".into(), Some("timed out".into()), String::new(), None);
    assert!(!allows(&timed_out, &baseline, &baseline, None));
}

#[test]
fn missing_code_is_excused_only_while_its_test_is_frozen() {
    let run = failing("b.test.js:1: cannot find `minus`\nnpm error code 1");
    let mut red = frozen(&["b.test.js"]);
    assert!(allows(&run, &frozen(&[]), &red, None));
    run.record(&mut red);
    assert!(allows(&run, &red, &red, None));
    assert!(!allows(&run, &red, &frozen(&[]), None));
    let also_elsewhere = failing("b.test.js:1: cannot find `minus`\nadd.js:1: unused x");
    assert!(!allows(&also_elsewhere, &red, &red, None));
}

#[test]
fn any_other_complaint_about_a_frozen_test_is_for_its_writer_alone() {
    let (run, none, red) = (failing("b.test.js:1: unused x"), frozen(&[]), frozen(&["b.test.js"]));
    assert!(!allows(&run, &none, &red, None));
    assert!(allows(&run, &none, &red, Some(FailureSource::Check)));
    assert!(allows(&run, &red, &none, None));
}
