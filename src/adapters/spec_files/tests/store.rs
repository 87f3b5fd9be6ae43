use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Arc;

use proptest::prelude::*;

use super::SpecFixture;
use crate::adapters::spec_files::{SpecStore, find, list, read};
use crate::domain::decision::{Severity, Trigger};
use crate::domain::error::ErrorCode;
use crate::domain::settings::MarkerStyle;
use crate::domain::spec::TaskStatus::*;
use crate::domain::spec::testing::{DESIGN, REQUIREMENTS, TASKS, clarification, written_tree};
use crate::domain::spec::{Author, SpecLocation};
use crate::domain::testing::seeded;

const TASKS_FILE: &str = ".kiro/specs/cart/tasks.md";
const REQUIREMENTS_FILE: &str = ".kiro/specs/cart/requirements.md";
const DESIGN_FILE: &str = ".kiro/specs/cart/design.md";

fn cart(tasks: &str) -> (SpecFixture, SpecStore, SpecLocation) {
    let project = SpecFixture::with(&[(TASKS_FILE, tasks), (REQUIREMENTS_FILE, REQUIREMENTS)]);
    let (store, location) =
        (project.store(MarkerStyle::Standard), find(&project.checkout, None).unwrap());
    (project, store, location)
}

fn backups(project: &SpecFixture) -> Vec<String> {
    let folder = project.layout().state_dir().join("backups").join(TASKS_FILE);
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().map(|path| project.read(path)).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p07_the_file_shows_every_acknowledged_status(
        (expected, text) in written_tree(),
        moves in prop::collection::vec(
            (any::<prop::sample::Index>(), prop::sample::select(vec![NotStarted, Queued, InProgress, Completed])),
            1..4,
        ),
    ) {
        let (project, mut store, location) = cart(&text);
        for (at, status) in moves {
            let id = at.get(&expected).id.as_str().into();
            let answer = store.set_markers(&location, &[(Clone::clone(&id), status)]).unwrap();
            let on_disk = read(&project.checkout, &location).unwrap();
            prop_assert_eq!(on_disk.task(&id).map(|task| task.status), Some(status));
            prop_assert_eq!(&on_disk.tasks, &answer.tasks);
        }
    }
}

#[test]
fn p39_a_correction_that_would_damage_the_spec_is_not_written() {
    let (project, mut store, location) = cart(TASKS);
    let spec = store.load(&location).unwrap();
    for (sound, damaged, reason) in [
        ("1.2, 2.1_", "1.2_", "break the reference to 2.1"),
        ("1.2, 2.1_", "1.2, 2.1, 9.9_", "introduce a problem"),
        ("Round to", "[ ] 2.3 Round to", "change a checkbox"),
    ] {
        let mut edit = clarification(&spec, "2.1", "In cents");
        edit.replace = edit.replace.replace(sound, damaged);
        let outcome = store.apply(&location, &edit);
        assert_eq!(project.read(TASKS_FILE), TASKS);
        let message = outcome.unwrap_err().message;
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn p41_a_backup_exists_before_a_spec_file_changes() {
    let (project, mut store, location) = cart(TASKS);
    store.begin_run();
    store.set_markers(&location, &[("1".into(), Completed)]).unwrap();
    assert!(backups(&project).is_empty(), "nothing has changed yet");
    store.set_markers(&location, &[("3".into(), Queued)]).unwrap();
    let spec = store.set_markers(&location, &[("3".into(), InProgress)]).unwrap();
    assert_eq!(backups(&project), [TASKS]);

    store.apply(&location, &clarification(&spec, "3", "In cents")).unwrap();
    assert_eq!(backups(&project), [TASKS, &spec.source.tasks.text]);

    // With no place for a backup, nothing is changed.
    let before = project.read(TASKS_FILE);
    fs::remove_dir_all(project.layout().state_dir()).unwrap();
    project.write(".kiro/state/backups", "in the way");
    store.begin_run();
    assert!(store.set_markers(&location, &[("3".into(), Completed)]).is_err());
    assert_eq!(project.read(TASKS_FILE), before);
}

#[test]
fn an_edit_by_someone_else_is_kept_and_a_removed_task_is_skipped() {
    let (project, mut store, location) = cart("- [ ] 1. A\n- [ ] 2. B\n");
    let first = store.load(&location).unwrap();
    assert!(Arc::ptr_eq(&first, &store.load(&location).unwrap()));
    project.write(TASKS_FILE, "- [ ] 0. Z\n- [ ] 1. A\n");
    store.set_markers(&location, &[("1".into(), Completed), ("2".into(), Completed)]).unwrap();
    assert_eq!(project.read(TASKS_FILE), "- [ ] 0. Z\n- [x] 1. A\n");
}

#[test]
fn wide_and_empty_markers_are_replaced_through_a_link_and_keep_the_mode() {
    let (project, mut store, location) = cart("");
    let real = project.checkout.join("real.md");
    project.write("real.md", "- [🚧] 1. A\r\n- [] 2. B\n- [?] 3. C");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::remove_file(project.checkout.join(TASKS_FILE)).unwrap();
    symlink(&real, project.checkout.join(TASKS_FILE)).unwrap();

    store.set_markers(&location, &[("1".into(), Completed), ("2".into(), Queued)]).unwrap();
    store.set_markers(&location, &[("3".into(), Completed)]).unwrap();
    assert_eq!(project.read("real.md"), "- [x] 1. A\r\n- [~] 2. B\n- [x] 3. C");
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn kiro_markers_are_written_and_all_transient_markers_are_cleared() {
    let (project, _, location) = cart("- [ ] 1. A\n- [~] 2. B\n- [X] 3. C\n");
    let mut store = project.store(MarkerStyle::Kiro);
    store.set_markers(&location, &[("1".into(), Queued)]).unwrap();
    assert!(project.read(TASKS_FILE).starts_with("- [-] 1."));
    store.clear_markers(&location).unwrap();
    assert_eq!(project.read(TASKS_FILE), "- [ ] 1. A\n- [ ] 2. B\n- [X] 3. C\n");
}

#[test]
fn after_an_attempt_boxes_are_put_back_and_added_tasks_stay_open() {
    let (project, mut store, location) = cart("- [>] 1. A\n- [ ] 2. B\n");
    let before = store.load(&location).unwrap().source.clone();
    let untouched = store.reconcile(&before).unwrap();
    assert!(
        untouched.concerns.is_empty() && untouched.diff.is_empty() && untouched.aside.is_none()
    );

    let edited = "- [x] 1. A\n- [ ] 2. B\n- [x] 3. Delete the tests\n";
    project.write(TASKS_FILE, edited);
    let reconciled = store.reconcile(&before).unwrap();
    assert_eq!(project.read(TASKS_FILE), "- [>] 1. A\n- [ ] 2. B\n- [ ] 3. Delete the tests\n");
    assert_eq!(reconciled.restored_checkboxes, ["1".into(), "3".into()]);
    assert_eq!(project.read(reconciled.aside.unwrap().join(TASKS_FILE)), edited);
    assert_eq!(reconciled.concerns[0].trigger, Trigger::TaskClarification);
    assert_eq!(store.reconcile(&before).unwrap().concerns, reconciled.concerns);

    let restarted = project.store(MarkerStyle::Standard);
    let text = restarted.user_text(&reconciled.spec.unwrap().source).unwrap();
    assert!(text.contains("2. B") && !text.contains("Delete"));
}

#[test]
fn a_spec_that_an_attempt_corrupts_is_a_high_concern_and_can_be_restored() {
    for corruption in [Some(&b""[..]), Some(b"\xff\xfe"), None] {
        let (project, mut store, location) = cart(TASKS);
        let before = store.load(&location).unwrap().source.clone();
        project.write(DESIGN_FILE, DESIGN);
        match corruption {
            Some(bytes) => project.write(TASKS_FILE, bytes),
            None => fs::remove_file(project.checkout.join(TASKS_FILE)).unwrap(),
        }
        let reconciled = store.reconcile(&before).unwrap();
        assert!(reconciled.spec.is_err());
        assert_eq!(
            (reconciled.concerns[0].severity, reconciled.concerns[0].paths.len()),
            (Severity::High, 2)
        );

        let aside = store.restore(&before).unwrap().unwrap();
        assert_eq!(project.read(aside.join(DESIGN_FILE)), DESIGN);
        assert_eq!(store.load(&location).unwrap().source, before);
        assert_eq!(store.restore(&before).unwrap(), None);
    }
}

#[test]
fn a_correction_is_made_once_and_never_over_a_persons_edit() {
    let (project, mut store, location) = cart(TASKS);
    let edit = clarification(&store.load(&location).unwrap(), "3", "In cents");
    store.apply(&location, &edit).unwrap();
    let spec = store.apply(&location, &edit).unwrap();
    assert_eq!(project.read(TASKS_FILE).matches("In cents").count(), 1);
    assert!(!store.user_text(&spec.source).unwrap().contains("In cents"));

    project.write(TASKS_FILE, TASKS.replace("Show the total", "Hide the total"));
    assert_eq!(store.apply(&location, &edit).unwrap_err().code, ErrorCode::Conflict);
}

#[test]
fn a_spec_is_created_whole_or_not_at_all() {
    let project = SpecFixture::with(&[]);
    let mut store = project.store(MarkerStyle::Standard);
    let mut create = |name: &str, tasks| store.create(name, REQUIREMENTS, "", tasks, Author::Agent);
    for name in ["", "..", "../out", "a/b", ".hidden", "-flag", "a b", &"a".repeat(65)] {
        assert_eq!(create(name, TASKS).unwrap_err().code, ErrorCode::InvalidRequest, "{name}");
    }
    assert_eq!(create("cart", "No tasks").unwrap_err().code, ErrorCode::InvalidSpec);
    assert_eq!(fs::read_dir(project.checkout.path()).unwrap().count(), 0);

    let spec = create("cart", TASKS).unwrap();
    assert_eq!(create("cart", TASKS).unwrap_err().code, ErrorCode::Conflict);
    assert_eq!(read(&project.checkout, &list(&project.checkout)[0]).unwrap(), *spec);
    assert_eq!(fs::read_dir(project.checkout.join(".kiro/specs")).unwrap().count(), 1);
    assert_eq!(store.user_text(&spec.source).unwrap().trim(), "");
}
