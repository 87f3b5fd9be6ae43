//! Reads the spec, the property and the requirements that a test is tagged with.

use std::sync::LazyLock;

use regex::Regex;

use super::SourceTest;
use crate::domain::suite::TestTag;

static PROPERTY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)property[ _]?(\d+)").expect("a valid pattern"));
static REQUIREMENTS: LazyLock<Regex> = LazyLock::new(|| {
    let id = r"(?:[A-Z]{1,4}-)?\d+(?:\.\d+)*(?:-\d+\.\d+)?";
    // With no colon, "validates 2 addresses" would be a tag.
    let label =
        r"(?i:validates\**:[*\s]*(?:requirements?|reqs?)?|validates[*\s]+reqs?|requirements?)";
    Regex::new(&format!(r"(?-u){label}[*: ]*({id}(?:(?:, *| and |, and ){id})*)"))
        .expect("a valid pattern")
});

static FEATURE: LazyLock<Regex> = LazyLock::new(|| {
    let end = r"[,;*)\n]|\.\s|\.?$|\s+(?:>|property|validates|requirement)";
    Regex::new(&format!(r"(?i)\bfeature\**:[* ]*(.+?)(?:{end})")).expect("a valid pattern")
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
        let ids: Vec<_> = ids.filter(|id| !matches!(*id, "" | "and")).flat_map(expanded).collect();
        (!ids.is_empty()).then_some(ids)
    });
    if property.is_none() && requirements.is_none() {
        return TestTag::default();
    }
    let feature = mentioning(&["feature"]).find_map(|text| FEATURE.captures(text));
    TestTag {
        property,
        requirements: requirements.unwrap_or_default(),
        feature: feature.map(|found| found[1].trim().to_owned()),
        asserts_nothing: source.is_some_and(|test| !test.has_assertion || test.is_circular),
    }
}

/// `1.1`, `1.2` and `1.3` for `1.1-1.3`. Only the spec could expand a range across requirements, so
/// that gives its two ends.
fn expanded(id: &str) -> Vec<String> {
    let Some((first, last)) = id.rsplit_once('-').filter(|(first, _)| first.contains('.')) else {
        return vec![id.to_owned()];
    };
    let counted = || {
        let ((requirement, from), (other, to)) = (first.rsplit_once('.')?, last.rsplit_once('.')?);
        let numbers = from.parse::<u8>().ok()?..=to.parse().ok()?;
        (requirement == other).then(|| numbers.map(|it| format!("{requirement}.{it}")).collect())
    };
    counted().unwrap_or_else(|| vec![first.to_owned(), last.to_owned()])
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::domain::test_source::tests_in;

    #[test]
    fn a_number_in_a_tests_title_is_no_tag() {
        let cases = [
            ("validates 2 addresses", ""),
            ("validates 1.5 as a ratio", ""),
            ("**Validates**: 1.5", "1.5"),
            ("validates req 1.5", "1.5"),
            ("Requirements: 1.1-1.3, 2.4-3.1, FR-2", "1.1 1.2 1.3 2.4 3.1 FR-2"),
            ("validates Requirements 1.5 and 2.1", "1.5 2.1"),
        ];
        for (name, expected) in cases {
            assert_eq!(tag_of(name, None).requirements.join(" "), expected, "{name}");
        }
    }

    #[test]
    fn a_tag_may_name_its_spec() {
        let cases = [
            ("**Feature: user-login, Property 3: holds**", Some("user-login")),
            ("Feature: api v1.2. Validates: Requirements 1.1", Some("api v1.2")),
            ("Feature: cart > Property 3", Some("cart")),
            ("Validates: Requirements 1.1 (feature: cart).", Some("cart")),
            ("Feature: cart", None),
        ];
        for (name, expected) in cases {
            assert_eq!(tag_of(name, None).feature.as_deref(), expected, "{name}");
        }
    }

    #[test]
    fn the_tag_of_a_blocks_first_test_is_its_own() {
        let sources = [
            (
                "test_a.py",
                "class TestA:\n    # TAG\n    def test_a(self): f()\n    def test_b(self): f()\n",
            ),
            (
                "a.test.js",
                "describe('a', () => {\n  // TAG\n  it('a', () => {});\n  it('b', () => {});\n});",
            ),
            (
                "tests/a.rs",
                "mod all {\n    // TAG\n    #[test]\n    fn a() {}\n    #[test]\n    fn b() {}\n}",
            ),
        ];
        for (path, text) in sources {
            let tests =
                tests_in(Path::new(path), &text.replace("TAG", "Validates: Requirements 1.1"));
            let tags: Vec<_> =
                tests.iter().map(|it| tag_of("", Some(it)).requirements.concat()).collect();
            assert_eq!(tags, ["1.1", ""], "{path}");
        }
    }
}
