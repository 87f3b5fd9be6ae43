use proptest::prelude::*;

use super::trailers::read_trailers;
use super::*;
use crate::domain::evidence::{EvidenceTest, RenamedTest};
use crate::domain::spec::TextDigest;
use crate::domain::strength::Survivor;
use crate::domain::testing::seeded;
use crate::domain::text::inert;

/// A record for each task of `tasks`, whose one test is named after the task's id.
fn records_of(tasks: &str) -> Vec<EvidenceRecord> {
    let spec = Spec::from_tasks_text(tasks);
    let record = |(at, task): (usize, &Task)| EvidenceRecord {
        job: Some(format!("a-{at}").as_str().into()),
        tests: vec![EvidenceTest::named(task.id.as_str())],
        digests: Some(spec.digests_of(task)),
        ..EvidenceRecord::new(task.id.clone(), task.description.clone(), Evidence::Tested)
    };
    spec.tasks.iter().enumerate().map(record).collect()
}

/// The task list with these titles, numbered from 1. One that starts with `?` is open.
fn list(titles: &str) -> String {
    let line = |(id, title): (u32, &str)| match title.strip_prefix('?') {
        Some(title) => format!("- [ ] {id}. {title}\n"),
        None => format!("- [x] {id}. {title}\n"),
    };
    (1..).zip(titles.split(", ")).map(line).collect()
}

/// Each record's old id and its new one, as in `1>2`.
fn moves(records: &[EvidenceRecord], titles: &str) -> String {
    let followed = follow_tasks(&Spec::from_tasks_text(&list(titles)), records);
    followed
        .iter()
        .map(|it| format!("{}>{}", it.tests[0].test, it.id))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_record_follows_its_task() {
    let cases = [
        ("Parse, Print", "?Plan, Parse, Print", "1>2 2>3"),
        ("Parse, Print", "Print, Parse", "1>2 2>1"),
        ("Parse, Print", "Print", "2>1"),
        ("Parse, Print", "Something else, Print", "1>1 2>2"),
        ("Parse the file, Print", "Plan, Parse the files, Print", "1>2 2>3"),
        (
            "Parse, Check, Print, Check",
            "?Plan, ?Try, Parse, Check, Print, Check",
            "1>3 2>4 3>5 4>6",
        ),
        (
            "Parse, Check, Print, Check",
            "?Plan, ?Check, Parse, Check, Print, Check",
            "1>3 2>4 3>5 4>6",
        ),
        ("Parse, Check, Print, Check", "Parse, Check, Print", "1>1 2>2 3>3"),
        ("Parse, Check, Print, Check", "Print, Check, Parse, Check", "1>3 2>4 3>1 4>2"),
    ];
    for (before, after, expected) in cases {
        assert_eq!(moves(&records_of(&list(before)), after), expected, "{after}");
    }
}

#[test]
fn old_records_with_one_title_keep_their_order() {
    let mut records = records_of(&list("Parse, Check, Print, Check"));
    records.iter_mut().for_each(|it| (it.digests, it.job) = (None, None));
    assert_eq!(moves(&records, "?Plan, Parse, Check, Print, Check"), "1>2 2>3 3>4 4>5");
}

#[test]
fn the_latest_of_a_tasks_records_counts() {
    let mut records = records_of(&list("Parse"));
    let again = records_of(&list("?Plan, Parse")).remove(1);
    records.push(again);
    assert_eq!(moves(&records, "?Plan, Parse"), "2>2");
}

#[test]
fn strength_and_its_survivors_are_shown() {
    let survivor = Survivor { file: "src/a.py".into(), line: 7, change: "+ became -".into() };
    let mut records = records_of(&list("Parse"));
    records[0].strength = Some(TestStrength { caught: 2, tried: 3, survivors: vec![survivor] });
    let (spec, history) = (Spec::from_tasks_text(&list("Parse")), History::new(records, &[]));
    let markdown = Report::new(&spec, history, LatestResults::default()).markdown(usize::MAX);
    assert!(
        markdown.contains("caught 2 of 3 deliberate faults. Not caught: src/a.py:7: + became -.")
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_comes_back_from_the_trailers_and_does_nothing_there(
        texts in prop::collection::vec(
            r"([a é語%\\\n\t>:\x{200b}]|%41|fixes #1|@ann|\[skip ci\]|Specorch-Key: a|AUDIT_PASSED){1,80}",
            4,
        ),
        margin in "|    ",
    ) {
        let (id, digest) = (texts[3].clone(), TextDigest::of(&texts[3]));
        let record = EvidenceRecord {
            attempts: 2,
            added_tests: true,
            tests: texts.iter().map(EvidenceTest::named).collect(),
            criteria: vec![CriterionRecord { id, digest, tie: CriterionTie::Review(vec![0, 2]) }],
            other_tests: vec![texts[0].clone()],
            renamed_tests: vec![RenamedTest { from: texts[1].clone(), to: texts[2].clone() }],
            digests: records_of(&list("Parse")).remove(0).digests,
            ..EvidenceRecord::new("2.1".into(), texts[0].clone(), Evidence::Proven)
        };
        let trailers = record.trailers(&texts[1]);
        prop_assert_eq!(&inert(&trailers), &trailers);
        prop_assert!(!["[skip", "Specorch-Key", AUDIT_MARK].iter().any(|it| trailers.contains(it)));
        prop_assert!(trailers.lines().all(|line| line.len() <= MAX_LINE_CHARS));

        let lines: Vec<_> = trailers.lines().map(|line| format!("{margin}{line}")).collect();
        let read = read_trailers(&lines.iter().map(String::as_str).collect::<Vec<_>>());
        prop_assert_eq!(EvidenceRecord::from_trailers(&read), Some((texts[1].clone(), record)));
    }
}
