//! Reads the property and requirements that a test is tagged with.

use std::sync::LazyLock;

use regex::Regex;

use super::SourceTest;
use crate::domain::suite::TestTag;

static PROPERTY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)property[ _]?(\d+)").expect("a valid pattern"));
static REQUIREMENTS: LazyLock<Regex> = LazyLock::new(|| {
    let id = r"(?:[A-Z]{1,4}-)?\d+(?:\.\d+)*";
    let label = r"(?i:validates[*:\s]+(?:requirements?|reqs?)?|requirements?)";
    Regex::new(&format!(r"(?-u){label}[*: ]*({id}(?:(?:, *| and |, and ){id})*)"))
        .expect("a valid pattern")
});

/// The tag of the test reported as `name`, from that name or the comments on its `source`.
/// The nearest mention of a property wins, and so does the nearest list of requirements.
pub fn tag_of(name: &str, source: Option<&SourceTest>) -> TestTag {
    let comments = source.iter().flat_map(|test| &test.comments).map(String::as_str);
    let texts = || std::iter::once(name).chain(comments.clone());
    // Most tests have no tag, and then no pattern is compiled.
    let mentioning = |words: &'static [&str]| {
        texts().filter(move |text| {
            let text = text.to_ascii_lowercase();
            words.iter().any(|word| text.contains(word))
        })
    };
    let property = mentioning(&["property"]).find_map(|text| {
        let number: u32 = PROPERTY.captures_iter(text).last()?[1].parse().ok()?;
        Some(format!("Property {number}"))
    });
    let requirements = mentioning(&["validates", "requirement"]).find_map(|text| {
        let lists = REQUIREMENTS.captures_iter(text).filter_map(|found| found.get(1));
        let ids = lists.flat_map(|list| list.as_str().split([',', ' ']));
        let ids: Vec<_> = ids.filter(|id| !matches!(*id, "" | "and")).map(str::to_owned).collect();
        (!ids.is_empty()).then_some(ids)
    });
    TestTag { property, requirements: requirements.unwrap_or_default() }
}
