//! Reads JUnit XML, one test at a time.

use std::io::BufRead;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

use super::failure;
use crate::domain::suite::TestStatus;

/// The ways in which a `<testcase>` ends, each overruling those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    #[default]
    Passed,
    Failed,
    /// A to-do test that fails has both elements.
    Skipped,
}

/// A `<testcase>`, or an `<error>` outside any, which has no name.
#[derive(Debug, Clone, Default)]
pub struct Testcase {
    pub class: String,
    pub name: String,
    pub file: Option<String>,
    /// The failure's `message` attribute.
    pub message: String,
    /// The failure's text.
    pub details: String,
    /// What the test printed.
    pub output: String,
    ending: Ending,
}

impl Testcase {
    pub fn failed(&self) -> bool {
        self.ending == Ending::Failed
    }

    pub fn status(&self) -> TestStatus {
        match self.ending {
            Ending::Passed => TestStatus::Passed,
            Ending::Skipped => TestStatus::Skipped,
            Ending::Failed => failure(&self.message, &[&*self.details, &self.output].join("\n")),
        }
    }
}

/// An element that is open.
enum Element {
    Suite {
        file: Option<String>,
    },
    Testcase,
    /// A failure outside any test.
    Stray,
    Failure,
    Output,
    Other,
}

/// Calls `each` for every test. An error says why the document cannot be trusted as a whole.
pub fn read(xml: impl BufRead, mut each: impl FnMut(Testcase)) -> Result<(), String> {
    let mut reader = Reader::from_reader(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut open, mut case) = (Vec::new(), Vec::new(), Testcase::default());
    let mut has_suite = false;
    loop {
        buffer.clear();
        let text = match reader.read_event_into(&mut buffer).map_err(|error| error.to_string())? {
            Event::Start(tag) => {
                let element = enter(&tag, &open, &mut case);
                has_suite |= matches!(element, Element::Suite { .. });
                open.push(element);
                continue;
            }
            Event::End(_) => {
                if let Some(Element::Testcase | Element::Stray) = open.pop() {
                    each(std::mem::take(&mut case));
                }
                continue;
            }
            Event::Text(text) => text.into_inner().into_owned(),
            Event::CData(text) => text.into_inner().into_owned(),
            Event::GeneralRef(name) => {
                let reference = format!("&{};", &*name);
                escape::unescape(&reference).map_or(reference.clone(), String::from)
            }
            Event::Eof if !open.is_empty() => return Err("it is cut off".into()),
            Event::Eof if !has_suite => return Err("it has no <testsuite>".into()),
            Event::Eof => return Ok(()),
            _ => continue,
        };
        match open.last() {
            Some(Element::Failure | Element::Stray) => case.details.push_str(&text),
            Some(Element::Output) => case.output.push_str(&text),
            _ => {}
        }
    }
}

fn enter(tag: &BytesStart, open: &[Element], case: &mut Testcase) -> Element {
    let attribute = |name: &str| {
        let found = tag.try_get_attribute(name).ok()??;
        Some(found.normalized_value(XmlVersion::default()).ok()?.into_owned())
    };
    let suite_file = || match open.last() {
        Some(Element::Suite { file }) => file.clone(),
        _ => None,
    };
    let in_testcase = matches!(open.last(), Some(Element::Testcase));
    match tag.local_name().as_ref() {
        "testsuite" | "testsuites" => {
            Element::Suite { file: attribute("file").or_else(suite_file) }
        }
        "testcase" => {
            let was_not_run = ["skipped", "disabled", "notrun"];
            let is_skipped = attribute("status").is_some_and(|it| was_not_run.contains(&&*it));
            *case = Testcase {
                class: attribute("classname").unwrap_or_default(),
                name: attribute("name").unwrap_or_default(),
                file: attribute("file").or_else(suite_file),
                ending: if is_skipped { Ending::Skipped } else { Ending::Passed },
                ..Testcase::default()
            };
            Element::Testcase
        }
        // A failure that the runner's own retry hid is still one; the gate decides what is flaky.
        "failure" | "error" | "flakyFailure" | "flakyError" => {
            case.ending = case.ending.max(Ending::Failed);
            if case.message.is_empty() {
                case.message = attribute("message").unwrap_or_default();
            }
            if in_testcase { Element::Failure } else { Element::Stray }
        }
        "skipped" if in_testcase => {
            // An error in the teardown of a skipped test is not excused, unless it is a to-do.
            if !case.failed() || attribute("type").as_deref() == Some("todo") {
                case.ending = Ending::Skipped;
            }
            Element::Other
        }
        "system-out" | "system-err" if in_testcase => Element::Output,
        _ => Element::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(xml: &str) -> Result<Vec<Testcase>, String> {
        let mut cases = Vec::new();
        read(xml.as_bytes(), |case| cases.push(case)).map(|()| cases)
    }

    #[test]
    fn every_ending_is_told_apart() {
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
        let endings: Vec<_> = found.iter().map(|case| (&*case.name, case.ending)).collect();
        use Ending::*;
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
        assert_eq!(endings, expected);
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
