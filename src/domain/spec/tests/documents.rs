use proptest::prelude::*;

use super::{codes, parse};
use crate::domain::spec::Spec;
use crate::domain::spec::testing::{DESIGN, TASKS, spec_of};
use crate::domain::testing::seeded;

fn entries(requirements: &str) -> Vec<String> {
    let spec = spec_of("- [ ] 1. A\n  - _Requirements: All_", requirements, "");
    spec.cited(&spec.tasks[0]).criteria.iter().map(|(id, text)| format!("{id}={text}")).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn p43_every_citation_is_looked_up_and_a_missing_one_is_reported(
        ids in prop::collection::btree_set("[1-3]\\.[1-3]", 1..6),
        number in 1..5_u32,
    ) {
        let list = ids.iter().cloned().collect::<Vec<_>>().join(", ");
        let spec = parse(&format!("- [ ] 1. A\n  - **Property {number}: B**\n  - _Requirements: {list}_"));
        let cited = spec.cited(&spec.tasks[0]);
        let is_reported = |name: String| spec.diagnostics.iter().any(|it| it.message.starts_with(&name));
        for id in ids {
            let exists = ["1.1", "1.2", "2.1"].contains(&id.as_str());
            prop_assert_eq!(cited.criteria.iter().any(|(cited, _)| *cited == id), exists);
            prop_assert_eq!(is_reported(format!("requirement {id} ")), !exists);
        }
        prop_assert_eq!(cited.properties.iter().any(|it| it.number == number), number <= 2);
        prop_assert_eq!(is_reported(format!("Property {number} ")), number > 2);
    }
}

#[test]
fn references_come_in_many_spellings() {
    for (line, expected) in [
        ("_Requirements: 1.1, 2.1_", "1.1 2.1"),
        ("_Requirements:_ 1.1 and 2.1", "1.1 2.1"),
        ("**Validates: Requirements 1.2**", "1.2"),
        ("**Valide : Requirements 1.2**", "1.2"),
        ("_対応要件: 1系, 2.1_", "1 2.1"),
        ("_需求：1.1、1.2_", "1.1 1.2"),
        ("_Requisitos: 1.1_", "1.1"),
        ("_Requirements: 1.1,\n    2.1_", "1.1 2.1"),
        ("_Requirements: 1.1–1.2_", "1.1 1.2"),
        ("_Requirements: 1.2-2.1_", "1.2 2.1"),
        ("_Requirements: Requirement 2, R1_", "2 R1"),
        ("_Requirements: 1.1 (100 of them), 2.x_", "1.1 2"),
        ("_Requirements: All_", "1 2"),
        ("_Requirements: All requirements verification_", "1 2"),
        ("_Requirements: All write operations_", ""),
        ("_Requirements: GA4 integration_", ""),
        ("Keep the order (Req 1.2), at 100 req 50 times", "1.2"),
        ("Print `_Requirements: 9.9_` under each", ""),
    ] {
        let spec = parse(&format!("- [ ] 1. A\n  - {line}"));
        assert_eq!(
            (spec.tasks[0].requirement_refs.join(" "), codes(&spec)),
            (expected.into(), vec![]),
            "{line}"
        );
    }
}

#[test]
fn a_task_that_cites_nothing_takes_what_its_parent_cites() {
    let spec = parse("- [ ] 1. A\n  - _Requirements: 1_\n  - _Properties: 1-2_\n  - [ ] 1.1 B");
    let cited = spec.cited(&spec.tasks[1]);
    assert_eq!(
        cited.criteria,
        [("1.1", "THE cart SHALL start empty"), ("1.2", "THE cart SHALL hold each line once")]
    );
    assert_eq!(cited.properties.len(), 2);
}

#[test]
fn a_missing_file_is_one_warning_that_names_what_it_would_define() {
    let spec = Spec::from_tasks_text(TASKS);
    assert_eq!(codes(&spec), ["W0101:1", "W0101:1"]);
    assert!(
        spec.diagnostics[0].message.starts_with("requirements.md is missing, so 1.1, 1.2, 2.1 ")
    );
}

#[test]
fn requirements_come_in_many_forms() {
    for (text, expected) in [
        ("### 要件 1: 名\n#### 受入基準\n1. 甲\n1. 乙\n   丙\n", &["1.1=甲", "1.2=乙 丙"][..]),
        ("### 3. Title\n**Acceptance Criteria**:\n- one\n- [ ] two\n", &["3.1=one", "3.2=two"]),
        (
            "### Requirement 2\n1. aside\n### Acceptance Criteria\n2.1 one\n\n2.4 two",
            &["2.1=one", "2.4=two"],
        ),
        (
            "### Expected\n\n2.1 WHEN a\nTHEN b\n\n2.2 WHEN c\n",
            &["2.1=WHEN a THEN b", "2.2=WHEN c"],
        ),
        ("### FR-1.2: Query\n\nIt is quick.\n", &["FR-1.2=It is quick."]),
        (
            "### User Story 1 - Buy\n1. **Given** a\n## Needs\n- **FR-001**: MUST b\n",
            &["US1.1=**Given** a", "FR-001=MUST b"],
        ),
        ("| Id | Text |\n|---|---|\n| NFR-1 | Quick |\n", &["NFR-1=Quick"]),
        (
            "### Requirement: Login\nIt SHALL.\n#### Scenario: Good\n- **WHEN** a\n",
            &["Login.1=Good **WHEN** a"],
        ),
        ("```\n### Requirement 1\n1. example\n```\n", &[]),
    ] {
        assert_eq!(entries(text), expected, "{text}");
    }
    assert_eq!(parse(TASKS).requirements[0].user_story, "As a buyer, I want a cart.");
}

#[test]
fn spec_kit_tasks_cite_by_tag_and_by_bare_id() {
    let requirements =
        "### User Story 1 - Buy\n1. Given a\n## Needs\n- **FR-001**: MUST b\n- **FR-002**: MUST c";
    let spec = spec_of("- [ ] T001 [P] [US1] Store it in UTF-8 (FR-002)", requirements, "");
    assert_eq!(spec.tasks[0].requirement_refs, ["US1", "FR-002"]);
}

#[test]
fn properties_come_in_many_forms() {
    for opening in [
        "### Property 7: Sum",
        "**Property 7: Sum**",
        "Property 7: Sum",
        "#### 属性 7：Sum",
        "### P7: Sum",
    ] {
        let design = format!(
            "- Property 7: listed first\n\n{opening}\n*For any* a,\nb.\n\n**Validates: Requirements 1.1**\n\n## Next\nNo."
        );
        let [property] = &spec_of("", "", &design).properties[..] else { panic!("{opening}") };
        assert_eq!(
            (property.number, &*property.title, &*property.statement),
            (7, "Sum", "*For any* a, b.")
        );
        assert_eq!(property.requirement_refs, ["1.1"]);
    }
    assert_eq!(codes(&spec_of("- [ ] 1. A", "", DESIGN)), ["W0102:13"]);
}
