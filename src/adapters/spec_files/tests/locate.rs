use super::SpecFixture;
use crate::adapters::spec_files::{find, list, read};
use crate::domain::error::ErrorCode;
use crate::domain::spec::Dialect;
use crate::domain::spec::testing::{DESIGN, REQUIREMENTS, TASKS};

const OPEN: &str = "- [ ] 1. Open\n";
const DONE: &str = "- [x] 1. Done\n";

#[test]
fn p01_all_three_files_are_read_and_a_missing_one_is_named() {
    let files = [("tasks.md", TASKS), ("requirements.md", REQUIREMENTS), ("design.md", DESIGN)];
    for present in 1..8_u8 {
        let project = SpecFixture::with(&[]);
        let is_present = |at: usize| present & (1 << at) != 0;
        for (_, (name, text)) in files.iter().enumerate().filter(|(at, _)| is_present(*at)) {
            project.write(&format!(".kiro/specs/cart/{name}"), text);
        }
        match find(&project.checkout, Some("cart")).and_then(|it| read(&project.checkout, &it)) {
            Err(error) => {
                assert!(!is_present(0) && error.message.contains("cart/tasks.md is missing"))
            }
            Ok(spec) => {
                let counts = [spec.tasks.len(), spec.requirements.len(), spec.properties.len()];
                for (at, (name, _)) in files.iter().enumerate() {
                    let is_named = spec.diagnostics.iter().any(|it| it.message.starts_with(name));
                    assert_eq!((counts[at] > 0, is_named), (is_present(at), !is_present(at)));
                }
            }
        }
    }
}

#[test]
fn each_dialect_is_found_by_its_layout() {
    let project = SpecFixture::with(&[
        (".kiro/specs/auth/login/tasks.md", OPEN),
        (".kiro/specs/auth/login/bugfix.md", "## Wrong\n1.1 It fails\n"),
        ("specs/001-cart/tasks.md", OPEN),
        ("specs/001-cart/spec.md", "- **FR-001**: MUST add\n"),
        ("openspec/changes/tax/tasks.md", OPEN),
        ("openspec/changes/tax/specs/vat/spec.md", "### Requirement: Rate\nIt SHALL apply.\n"),
        ("openspec/changes/archive/old/tasks.md", OPEN),
        ("notes/TODO.md", OPEN),
    ]);
    let names: Vec<String> = list(&project.checkout).into_iter().map(|spec| spec.name).collect();
    assert_eq!(names, ["001-cart", "auth/login", "tax"]);
    let absolute = project.checkout.join("specs/001-cart/../001-cart/spec.md");
    for (wanted, name, dialect, requirements) in [
        ("auth/login", "auth/login", Dialect::Kiro, 1),
        ("login", "auth/login", Dialect::Kiro, 1),
        ("./.kiro/specs/auth/login/", "auth/login", Dialect::Kiro, 1),
        ("001", "001-cart", Dialect::SpecKit, 1),
        (absolute.to_str().unwrap(), "001-cart", Dialect::SpecKit, 1),
        ("openspec/changes/tax/tasks.md", "tax", Dialect::OpenSpec, 1),
        ("notes/TODO.md", "TODO", Dialect::Checklist, 0),
    ] {
        let location = find(&project.checkout, Some(wanted)).unwrap();
        assert_eq!((&*location.name, location.dialect), (name, dialect), "{wanted}");
        assert!(location.tasks_file.is_relative());
        assert_eq!(read(&project.checkout, &location).unwrap().requirements.len(), requirements);
    }
    let error = find(&project.checkout, Some("taxx")).unwrap_err();
    assert_eq!((error.code, &*error.hint), (ErrorCode::NotFound, "Did you mean `tax`?"));
}

#[test]
fn with_no_name_the_only_spec_with_open_tasks_is_taken() {
    let project = SpecFixture::with(&[]);
    let found =
        || find(&project.checkout, None).map(|spec| spec.name).map_err(|error| error.message);
    assert!(found().unwrap_err().starts_with("no spec found"));
    project.write(".kiro/specs/a/tasks.md", DONE);
    assert_eq!(found().unwrap(), "a");
    project.write(".kiro/specs/b/tasks.md", "- [x] 1. Done\n- [ ]* 2. Optional\n");
    assert_eq!(found().unwrap(), "b");
    project.write(".kiro/specs/c/tasks.md", OPEN);
    assert_eq!(found().unwrap(), "c");
    project.write(".kiro/specs/d/tasks.md", OPEN);
    assert_eq!(found().unwrap_err(), "several specs have open tasks: c, d");
}

#[test]
fn a_file_that_is_not_utf8_is_refused_by_name() {
    let project = SpecFixture::with(&[(".kiro/specs/a/tasks.md", OPEN)]);
    project.write(".kiro/specs/a/design.md", b"\xff\xfe#\0");
    let error = read(&project.checkout, &find(&project.checkout, None).unwrap()).unwrap_err();
    assert_eq!(error.code, ErrorCode::InvalidSpec);
    assert!(error.message.starts_with(".kiro/specs/a/design.md:1: the file is UTF-16"));
}
