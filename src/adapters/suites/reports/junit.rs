//! Reads JUnit XML, one test at a time.

use std::io::BufRead;

use super::failure;
use super::xml::{self, XmlEvent, XmlTag};
use crate::domain::suite::TestStatus;

/// The status of a `<testcase>`. Later variants take precedence.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum JunitStatus {
    #[default]
    Passed,
    Failed,
    /// A to-do test that fails has both elements.
    Skipped,
}

/// A `<testcase>`, or an `<error>` outside any, which has no name.
#[derive(Debug, Clone, Default)]
pub struct JunitCase {
    /// The names of the `<testsuite>` elements around it, outermost first.
    pub suites: Vec<String>,
    pub class: String,
    pub name: String,
    pub file: Option<String>,
    /// The failure's `type` attribute.
    pub kind: String,
    /// The failure's `message` attribute.
    pub message: String,
    /// The failure's text.
    pub details: String,
    /// What the test printed.
    pub output: String,
    pub has_warning: bool,
    result: JunitStatus,
}

impl JunitCase {
    pub fn failed(&self) -> bool {
        self.result == JunitStatus::Failed
    }

    pub fn failure_text(&self) -> String {
        [&*self.message, &self.details].join("\n")
    }

    pub fn status(&self) -> TestStatus {
        match self.result {
            JunitStatus::Passed => TestStatus::Passed,
            JunitStatus::Skipped => TestStatus::Skipped,
            JunitStatus::Failed => {
                failure(&self.message, &[&*self.details, &self.output].join("\n"))
            }
        }
    }
}

/// An element that is open.
enum JunitElement {
    Suite {
        name: Option<String>,
        file: Option<String>,
    },
    JunitCase,
    /// A failure outside any test.
    SuiteFailure,
    Failure,
    Output,
    Other,
}

/// Calls `each` for every test. An error says why the document cannot be trusted as a whole.
pub fn read(xml: impl BufRead, mut each: impl FnMut(JunitCase)) -> Result<(), String> {
    let (mut open, mut case, mut has_suite) = (Vec::new(), JunitCase::default(), false);
    xml::walk(xml, |event| match event {
        XmlEvent::Start(tag) => {
            let element = enter(&tag, &open, &mut case);
            has_suite |= matches!(element, JunitElement::Suite { .. });
            open.push(element);
        }
        XmlEvent::Text(text) => match open.last() {
            Some(JunitElement::Failure | JunitElement::SuiteFailure) => case.details.push_str(text),
            Some(JunitElement::Output) => case.output.push_str(text),
            _ => {}
        },
        XmlEvent::End => {
            if let Some(JunitElement::JunitCase | JunitElement::SuiteFailure) = open.pop() {
                each(std::mem::take(&mut case));
            }
        }
    })?;
    if has_suite { Ok(()) } else { Err("it has no <testsuite>".into()) }
}

fn enter(tag: &XmlTag, open: &[JunitElement], case: &mut JunitCase) -> JunitElement {
    let attribute = |name| tag.attribute(name);
    let suite_file = || match open.last() {
        Some(JunitElement::Suite { file, .. }) => file.clone(),
        _ => None,
    };
    let in_testcase = matches!(open.last(), Some(JunitElement::JunitCase));
    match tag.name() {
        element @ ("testsuite" | "testsuites") => JunitElement::Suite {
            name: attribute("name").filter(|_| element == "testsuite"),
            file: attribute("file").or_else(suite_file),
        },
        "testcase" => {
            let was_not_run = ["skipped", "disabled", "notrun"];
            let is_skipped = attribute("status").is_some_and(|it| was_not_run.contains(&&*it));
            let suites = open.iter().filter_map(|element| match element {
                JunitElement::Suite { name, .. } => name.clone(),
                _ => None,
            });
            *case = JunitCase {
                suites: suites.collect(),
                class: attribute("classname").unwrap_or_default(),
                name: attribute("name").unwrap_or_default(),
                file: attribute("file").or_else(suite_file),
                result: if is_skipped { JunitStatus::Skipped } else { JunitStatus::Passed },
                ..JunitCase::default()
            };
            JunitElement::JunitCase
        }
        // A failure that passed on the runner's retry still counts. The gate decides what is flaky.
        "failure" | "error" | "flakyFailure" | "flakyError" => {
            case.result = case.result.max(JunitStatus::Failed);
            if case.message.is_empty() {
                case.kind = attribute("type").unwrap_or_default();
                case.message = attribute("message").unwrap_or_default();
            }
            if in_testcase { JunitElement::Failure } else { JunitElement::SuiteFailure }
        }
        "skipped" if in_testcase => {
            // An error in the teardown of a skipped test is a failure, unless the test is a to-do.
            if !case.failed() || attribute("type").as_deref() == Some("todo") {
                case.result = JunitStatus::Skipped;
            }
            JunitElement::Other
        }
        "warning" if in_testcase => {
            case.has_warning = true;
            JunitElement::Other
        }
        "system-out" | "system-err" if in_testcase => JunitElement::Output,
        _ => JunitElement::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(xml: &str) -> Result<Vec<JunitCase>, String> {
        let mut cases = Vec::new();
        read(xml.as_bytes(), |case| cases.push(case)).map(|()| cases)
    }

    #[test]
    fn every_status_is_recognised() {
        let found = cases(
            r#"<?xml version="1.0"?><testsuites><testsuite file="a.rb">
              <testcase classname="A" name="x &amp; y"/>
              <testcase name="f" file="b.rb"><failure message="1 &lt; 0">at &#98;<![CDATA[<c>]]></failure>
                <system-out>said</system-out></testcase>
              <testcase name="e"><error/></testcase>
              <testcase name="s"><skipped/></testcase>
              <testcase name="d" status="disabled"/>
              <testcase name="todo"><skipped type="todo"/><failure/></testcase>
              <testcase name="retried"><flakyFailure/></testcase>
              <error message="set-up broke"/>
            </testsuite></testsuites>"#,
        )
        .unwrap();
        let results: Vec<_> = found.iter().map(|case| (&*case.name, case.result)).collect();
        use JunitStatus::*;
        let expected = [
            ("x & y", Passed),
            ("f", Failed),
            ("e", Failed),
            ("s", Skipped),
            ("d", Skipped),
            ("todo", Skipped),
            ("retried", Failed),
            ("", Failed),
        ];
        assert_eq!(results, expected);
        assert_eq!(found[0].file.as_deref(), Some("a.rb"));
        let failed = &found[1];
        assert_eq!(
            [&failed.message, &failed.details, &failed.output],
            ["1 < 0", "at b<c>", "said"]
        );
    }

    #[test]
    fn a_partial_or_foreign_document_is_refused() {
        for xml in ["", "ok", "<html/>", "<testsuite><testcase name='a'/>", "<testsuite></a>"] {
            assert!(cases(xml).is_err(), "{xml}");
        }
    }
}
