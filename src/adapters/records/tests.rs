use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use proptest::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::log_writer::{LogLimits, MAX_LINE_BYTES};
use super::*;
use crate::adapters::layout::Layout;
use crate::domain::decision::Rationale;
use crate::domain::error::ErrorCode;
use crate::domain::healing::{Healing, HealingOutcome::Fixed};
use crate::domain::log::{LogEntry, LogQuery, LogType};
use crate::domain::memory::tests::{failure, healing, rationale};
use crate::domain::secrets::Redactor;
use crate::domain::settings::MemorySettings;
use crate::domain::testing::seeded;

const SECRET: &str = "hunter_2*hunter_2";

pub fn project() -> (TempDir, Layout) {
    let dir = tempfile::tempdir().unwrap();
    let layout = Layout::new(dir.path());
    (dir, layout)
}

/// An entry that is identified by its context, `n`.
pub fn entry(n: usize) -> LogEntry {
    LogEntry {
        run_id: None,
        timestamp: Timestamp::from_second(1_800_000_000 + n as i64).unwrap(),
        event_type: LogType::TestRun,
        task_id: Some((n % 2).to_string().as_str().into()),
        message: "tests ran".into(),
        context: json!(n),
    }
}

pub fn logged(layout: &Layout) -> Vec<LogEntry> {
    entries(layout, &LogQuery::default()).map(Result::unwrap).collect()
}

fn redactor() -> Redactor {
    Redactor::new([], [SECRET.to_owned()])
}

fn writer(layout: &Layout, file_bytes: u64) -> LogWriter {
    let mut writer = LogWriter::new(layout, redactor());
    writer.limits.file_bytes = file_bytes;
    writer
}

fn log_paths(layout: &Layout) -> Vec<PathBuf> {
    log_files::list(&layout.logs_dir()).unwrap().into_iter().map(|(_, path)| path).collect()
}

fn write_raw(layout: &Layout, bytes: &[u8]) {
    let live = log_paths(layout).pop().unwrap();
    File::options().append(true).open(live).unwrap().write_all(bytes).unwrap();
}

#[test]
fn nothing_is_written_until_there_is_something_to_record() {
    let (dir, layout) = project();
    let settings = MemorySettings::default();
    HealingRecords::new(&layout, &layout.main_checkout(), &settings, redactor())
        .record(&[])
        .unwrap();
    assert!(
        InsightGraph::new(&layout.main_checkout(), &settings, redactor())
            .similar(&failure("x"), 3)
            .is_empty()
    );
    assert_eq!(query(&layout, &LogQuery::default()).unwrap(), []);
    let mut writer = writer(&layout, 1000);
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);

    writer.append(&entry(0)).unwrap();
    assert_eq!(
        log_paths(&layout),
        [layout.logs_dir().join("execution-2027-01-15T08-00-00.000Z.log")]
    );
    assert_eq!(fs::read_to_string(layout.logs_dir().join(".gitignore")).unwrap(), "*\n");
}

#[test]
fn p31_the_log_rotates_at_ten_megabytes_and_an_answer_is_bounded() {
    let (_dir, layout) = project();
    let mut writer = LogWriter::new(&layout, Redactor::default());
    let large = |n| LogEntry { context: json!([n, "x".repeat(200_000)]), ..entry(n) };
    (0..52).for_each(|n| writer.append(&large(n)).unwrap());

    let paths = log_paths(&layout);
    assert_eq!(
        paths.iter().map(|path| path.extension().unwrap()).collect::<Vec<_>>(),
        ["1", "log"]
    );
    assert!((9_800_000..=10_000_000).contains(&fs::metadata(&paths[0]).unwrap().len()));
    assert!(logged(&layout).into_iter().eq((0..52).map(large)));
    let fitting = log_reader::MAX_QUERY_BYTES / 200_200;
    assert!(
        query(&layout, &LogQuery::default()).unwrap().into_iter().eq((52 - fitting..52).map(large))
    );
}

#[test]
fn the_log_is_bounded_in_bytes_and_in_files() {
    for (total_bytes, files) in [(1_500, 100), (100_000, 3)] {
        let (_dir, layout) = project();
        let mut writer = writer(&layout, 0);
        writer.limits = LogLimits { file_bytes: 500, total_bytes, files };
        (0..100).for_each(|n| writer.append(&entry(n)).unwrap());
        assert_eq!(log_paths(&layout).len(), 3);
        let kept = logged(&layout);
        assert_eq!(kept, (100 - kept.len()..100).map(entry).collect::<Vec<_>>());
    }
}

#[test]
fn a_partial_or_invalid_line_breaks_neither_a_query_nor_the_next_entry() {
    let (_dir, layout) = project();
    writer(&layout, 1 << 20).append(&entry(0)).unwrap();
    write_raw(&layout, &[0xff; 2 * MAX_LINE_BYTES + 1]);
    write_raw(&layout, b"\n{\"timestamp\":\"20");
    assert_eq!(logged(&layout), [entry(0)]);
    writer(&layout, 1 << 20).append(&entry(1)).unwrap();
    assert_eq!(logged(&layout), [entry(0), entry(1)]);
}

#[test]
fn an_entry_is_redacted_and_an_oversized_one_is_cut() {
    let (_dir, layout) = project();
    let message = format!("\x1b[31m{SECRET}{}", "\"".repeat(MAX_LINE_BYTES));
    let context = json!([SECRET, "\u{1}".repeat(MAX_LINE_BYTES)]);
    writer(&layout, 1 << 20).append(&LogEntry { message, context, ..entry(0) }).unwrap();
    let [found] = &logged(&layout)[..] else { panic!("the entry is lost") };
    assert!(found.message.starts_with("[redacted]\""));
    assert!(found.context["cut"].as_str().unwrap().starts_with("[\"[redacted]\""));
}

#[test]
fn a_query_filters_by_task_type_time_and_limit() {
    let (_dir, layout) = project();
    let mut writer = writer(&layout, 400);
    (0..10).for_each(|n| writer.append(&entry(n)).unwrap());
    let found = |filter: Value| {
        let found = query(&layout, &serde_json::from_value(filter).unwrap()).unwrap();
        json!(found.into_iter().map(|entry| entry.context).collect::<Vec<_>>())
    };
    assert_eq!(found(json!({"task": "1", "limit": 2})), json!([7, 9]));
    assert_eq!(
        found(json!({"since": entry(3).timestamp, "until": entry(5).timestamp})),
        json!([3, 4, 5])
    );
    assert_eq!(found(json!({"type": "test_run", "limit": 1})), json!([9]));
    assert_eq!(found(json!({"type": "notice"})), json!([]));
    assert_eq!(found(json!({"limit": 0})), json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_follower_continues_through_partial_lines_rotations_and_a_deleted_folder() {
    let (_dir, layout) = project();
    let mut follower = LogFollower::new(&layout, &LogQuery::default()).unwrap();
    let mut next = async || {
        tokio::time::timeout(std::time::Duration::from_secs(5), follower.next())
            .await
            .ok()
            .map(Result::unwrap)
    };
    let mut writer = writer(&layout, 400);
    writer.append(&entry(0)).unwrap();
    assert_eq!(next().await, Some(entry(0)));

    let line = format!("{}\n", json!(entry(1)));
    write_raw(&layout, &line.as_bytes()[..20]);
    assert_eq!(next().await, None);
    write_raw(&layout, &line.as_bytes()[20..]);
    (2..12).for_each(|n| writer.append(&entry(n)).unwrap());
    for n in 1..12 {
        assert_eq!(next().await, Some(entry(n)));
    }

    fs::remove_dir_all(layout.logs_dir()).unwrap();
    writer.append(&entry(12)).unwrap();
    assert_eq!(next().await, Some(entry(12)));
    assert!(layout.logs_dir().join(".gitignore").exists());
}

#[test]
fn a_reader_misses_nothing_while_the_log_rotates_under_it() {
    let (_dir, layout) = project();
    let mut writer = writer(&layout, 1_000);
    let writing =
        std::thread::spawn(move || (0..1_000).for_each(|n| writer.append(&entry(n)).unwrap()));
    while !writing.is_finished() {
        let found = logged(&layout);
        assert_eq!(found, (0..found.len()).map(entry).collect::<Vec<_>>());
    }
    assert_eq!(logged(&layout).len(), 1_000);
}

#[test]
fn transcripts_are_bounded_in_number_and_bytes() {
    let (_dir, layout) = project();
    let write = |transcripts: &Transcripts, bytes| {
        let path = transcripts.path("../2.1 implement").unwrap();
        assert_eq!(path.parent().unwrap(), layout.logs_dir());
        File::create_new(&path).unwrap().set_len(bytes).unwrap();
        path
    };
    let count = || fs::read_dir(layout.logs_dir()).unwrap().count() - 1;
    let earlier = Transcripts::new(layout.clone());
    let paths: Vec<_> = (0..=transcripts::MAX_FILES).map(|_| write(&earlier, 1)).collect();
    assert!(count() == transcripts::MAX_FILES && !paths[0].exists());

    let later = Transcripts::new(layout.clone());
    (0..20).for_each(|_| drop(write(&later, transcripts::MAX_BYTES / 10)));
    assert_eq!(count(), 11);
}

#[test]
fn no_secret_reaches_a_record() {
    let (dir, layout) = project();
    let settings = MemorySettings::default();
    let leaky = Healing {
        failure: failure(&format!("bad password {SECRET}")),
        root_cause: SECRET.into(),
        correction: SECRET.into(),
        spec_change: Some(SECRET.into()),
        ..healing("a", Fixed)
    };
    let graph = InsightGraph::new(&layout.main_checkout(), &settings, redactor());
    graph.remember(&leaky).unwrap();
    assert_eq!(graph.similar(&leaky.failure, 3).len(), 1);
    HealingRecords::new(&layout, &layout.main_checkout(), &settings, redactor())
        .record(&[leaky])
        .unwrap();
    let reasoned =
        Rationale { reason: SECRET.into(), alternatives: vec![SECRET.into()], ..rationale("a") };
    Rationales::new(&layout.main_checkout(), &settings, redactor()).record(&reasoned).unwrap();

    for path in ["DEVLOG.md".into(), settings.insight_graph, settings.rationales] {
        let text = fs::read_to_string(dir.path().join(path)).unwrap();
        assert!(text.contains("redacted") && !text.contains("hunter"), "{text}");
    }
}

#[test]
fn corrupt_telemetry_is_kept_aside_and_newer_telemetry_is_left_alone() {
    let (dir, layout) = project();
    let settings = MemorySettings { telemetry: "t.json".into(), ..MemorySettings::default() };
    let records = HealingRecords::new(&layout, &layout.main_checkout(), &settings, redactor());
    let path = dir.path().join("t.json");

    fs::write(&path, "{\"version\": 2}").unwrap();
    assert_eq!(records.record(&[healing("a", Fixed)]).unwrap_err().code, ErrorCode::NewerFormat);
    assert_eq!(fs::read_to_string(&path).unwrap(), "{\"version\": 2}");
    assert!(dir.path().join("DEVLOG.md").exists());

    fs::write(&path, "{\"cou").unwrap();
    records.record(&[healing("a", Fixed)]).unwrap();
    assert_eq!(fs::read(layout.state_dir().join("aside/0001-corrupt/t.json")).unwrap(), b"{\"cou");
    let telemetry: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert_eq!([&telemetry["version"], &telemetry["counts"]["ralph_loop_success"]], [1, 1]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p29_every_entry_has_its_time_type_task_message_and_context(
        n in 0..1_000_000usize,
        task in prop::option::of("[0-9]\\.[0-9]"),
        message in "[a-zé\"\\\\ \n]{0,40}",
        detail in any::<Option<String>>(),
    ) {
        let (_dir, layout) = project();
        let task_id = task.as_deref().map(Into::into);
        let entry = LogEntry { task_id, message: message.clone(), context: json!(detail), ..entry(n) };
        writer(&layout, 1 << 20).append(&entry).unwrap();
        let text = fs::read_to_string(&log_paths(&layout)[0]).unwrap();
        prop_assert_eq!(text.matches('\n').count(), 1);
        let expected = json!({
            "timestamp": entry.timestamp.to_string(),
            "eventType": "test_run",
            "taskId": task,
            "message": message,
            "context": detail,
        });
        prop_assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), expected);
    }

    #[test]
    fn p31_rotation_loses_and_splits_no_entry(
        steps in prop::collection::vec((0..300usize, 0..50usize, 0..10u8), 1..40),
    ) {
        let (_dir, layout) = project();
        let mut log = writer(&layout, 500);
        let mut written = Vec::new();
        // The clock jumps about, writers restart, and runs begin.
        for (length, time, chance) in steps {
            if chance == 0 {
                log = writer(&layout, 500);
            }
            let event_type = if chance == 1 { LogType::ExecutionStarted } else { LogType::Notice };
            written.push(LogEntry { event_type, message: "m".repeat(length), ..entry(time) });
            log.append(written.last().unwrap()).unwrap();
        }
        prop_assert_eq!(logged(&layout), written);
        for path in log_paths(&layout) {
            let text = fs::read_to_string(path).unwrap();
            prop_assert!(text.len() <= 500 && text.ends_with('\n'));
        }
    }
}
