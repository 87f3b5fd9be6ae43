use serde_json::{Value, json};

use super::*;

fn state() -> (tempfile::TempDir, StateDir) {
    let dir = tempfile::tempdir().unwrap();
    let state = StateDir::new(Layout::new(dir.path()));
    (dir, state)
}

#[test]
fn only_a_write_creates_the_folder_and_it_ignores_itself() {
    let (dir, state) = state();
    assert_eq!(state.read_json::<Value>("a.json").unwrap(), Stored::Missing);
    state.remove("a.json").unwrap();
    assert_eq!(state.undo_foreign_changes().unwrap(), None);
    assert!(!dir.path().join(".kiro").exists());
    state.write_json("deep/a.json", &[7]).unwrap();
    assert_eq!(state.read_json("deep/a.json").unwrap(), Stored::Found([7]));
    assert_eq!(fs::read_to_string(state.path(".gitignore")).unwrap(), "*\n");
}

#[test]
fn a_corrupt_file_is_kept_aside_by_a_read_and_left_by_a_peek() {
    let (_dir, state) = state();
    files::replace(&state.path("a.json"), b"{\"ver").unwrap();
    let peeked = state.peek_json::<Value>("a.json").unwrap();
    assert_eq!(peeked, Stored::Corrupt { kept_as: state.path("a.json") });
    let Stored::Corrupt { kept_as } = state.read_json::<Value>("a.json").unwrap() else { panic!() };
    assert_eq!(fs::read(kept_as).unwrap(), b"{\"ver");
    assert_eq!(state.read_json::<Value>("a.json").unwrap(), Stored::Missing);
}

#[test]
fn a_newer_file_is_refused_and_untouched() {
    let (_dir, state) = state();
    files::replace(&state.path("a.json"), b"{\"version\": 3}").unwrap();
    assert_eq!(state.read_json::<u8>("a.json").unwrap_err().code, ErrorCode::NewerFormat);
    assert_eq!(fs::read(state.path("a.json")).unwrap(), b"{\"version\": 3}");
}

#[test]
fn a_torn_line_spoils_neither_reading_nor_the_next_line() {
    let (_dir, state) = state();
    files::replace(&state.path("lines"), b"[1]\n[2").unwrap();
    assert_eq!(state.read_lines::<[u8; 1]>("lines").unwrap(), [[1]]);
    state.append_line("lines", &[3]).unwrap();
    assert_eq!(state.read_lines::<[u8; 1]>("lines").unwrap(), [[1], [3]]);
    assert_eq!(state.undo_foreign_changes().unwrap(), None);
}

#[test]
fn foreign_edits_are_set_aside_and_undone_even_after_we_read_or_appended() {
    let (dir, state) = state();
    state.write_json("a.json", &json!({"done": 1})).unwrap();
    state.append_line("lines", &1).unwrap();
    state.remove("absent").unwrap();
    fs::write(state.path("a.json"), "{\"done\":9}\n").unwrap();
    fs::write(state.path("lines"), "1\n666\n").unwrap();
    fs::create_dir(state.path("absent")).unwrap();
    state.read_json::<Value>("a.json").unwrap();
    state.append_line("lines", &2).unwrap();

    let undone = state.undo_foreign_changes().unwrap().unwrap();
    assert_eq!(undone.paths.len(), 3);
    let kept = dir.path().join(undone.aside).join(".kiro/state/a.json");
    assert_eq!(fs::read_to_string(kept).unwrap(), "{\"done\":9}\n");
    assert_eq!(state.read_json("a.json").unwrap(), Stored::Found(json!({"done": 1})));
    assert_eq!(state.read_lines::<u32>("lines").unwrap(), [1, 2]);
    assert!(!state.path("absent").exists());
    assert_eq!(state.undo_foreign_changes().unwrap(), None);
}

#[test]
fn an_edit_that_keeps_the_length_is_found_at_the_end_of_a_large_file() {
    let (_dir, state) = state();
    let start = "x".repeat(40_000);
    state.write_json("a.json", &format!("{start}1")).unwrap();
    assert_eq!(state.undo_foreign_changes().unwrap(), None);
    fs::write(state.path("a.json"), format!("\"{start}2\"\n")).unwrap();
    assert!(state.undo_foreign_changes().unwrap().is_some());
}

#[test]
fn a_deleted_folder_comes_back_unless_that_is_accepted() {
    let (dir, state) = state();
    state.write_json("a.json", &1).unwrap();
    fs::remove_dir_all(dir.path().join(".kiro")).unwrap();
    assert!(state.undo_foreign_changes().unwrap().is_some());
    assert_eq!(state.read_json("a.json").unwrap(), Stored::Found(1));
    assert!(state.path(".gitignore").exists());

    fs::remove_dir_all(dir.path().join(".kiro")).unwrap();
    state.accept_foreign_changes();
    assert_eq!(state.undo_foreign_changes().unwrap(), None);
}
