//! Reads TRX, the report of `dotnet test`. It lists the results, and then defines their tests.

use std::collections::HashMap;
use std::io::BufRead;
use std::path::PathBuf;

use super::xml::{self, XmlEvent, XmlTag};
use super::{FindClass, RunnerCase, RunnerReport, TestClass, failure};
use crate::domain::suite::TestStatus;

#[derive(Default)]
struct TrxResult {
    test_id: String,
    name: String,
    outcome: String,
    message: String,
    stack: String,
}

#[derive(Default)]
struct TrxMethod {
    class: String,
    assembly: Option<PathBuf>,
}

/// An element that is open.
enum TrxElement {
    /// With its index among the results.
    Result(usize),
    Definition {
        test_id: String,
    },
    Message,
    Stack,
    Other,
}

#[derive(Default)]
struct TrxDocument {
    open: Vec<TrxElement>,
    results: Vec<TrxResult>,
    methods: HashMap<String, TrxMethod>,
    has_summary: bool,
}

pub fn read(xml: &mut dyn BufRead, find_class: FindClass) -> Result<RunnerReport, String> {
    let mut document = TrxDocument::default();
    xml::walk(xml, |event| match event {
        XmlEvent::Start(tag) => document.enter(&tag),
        XmlEvent::Text(text) => document.add_text(text),
        XmlEvent::End => drop(document.open.pop()),
    })?;
    if !document.has_summary {
        return Err("it has no <ResultSummary>".into());
    }
    let unknown = TrxMethod::default();
    let case = |result: &TrxResult| {
        let method = document.methods.get(&result.test_id).unwrap_or(&unknown);
        let class = TestClass::new(&method.class);
        let file = find_class(class.outermost, method.assembly.as_deref());
        // xUnit puts the class before the name; NUnit and MSTest do not.
        let name = result.name.strip_prefix(&format!("{}.", method.class)).unwrap_or(&result.name);
        RunnerCase::new(file.clone(), class.name_of(name, file.is_some()), result.status())
    };
    Ok(RunnerReport { cases: document.results.iter().map(case).collect(), ..Default::default() })
}

impl TrxDocument {
    fn enter(&mut self, tag: &XmlTag) {
        let attribute = |name| tag.attribute(name).unwrap_or_default();
        let element = match (tag.name(), self.open.last()) {
            ("UnitTestResult", _) => {
                self.results.push(TrxResult {
                    test_id: attribute("testId"),
                    name: attribute("testName"),
                    outcome: attribute("outcome"),
                    ..TrxResult::default()
                });
                TrxElement::Result(self.results.len() - 1)
            }
            ("Message", _) => TrxElement::Message,
            ("StackTrace" | "StdOut" | "StdErr", _) => TrxElement::Stack,
            ("UnitTest", _) => TrxElement::Definition { test_id: attribute("id") },
            ("TestMethod", Some(TrxElement::Definition { test_id })) => {
                let assembly = tag.attribute("codeBase").map(PathBuf::from);
                let method = TrxMethod { class: attribute("className"), assembly };
                self.methods.insert(test_id.clone(), method);
                TrxElement::Other
            }
            (name, _) => {
                self.has_summary |= name == "ResultSummary";
                TrxElement::Other
            }
        };
        self.open.push(element);
    }

    fn add_text(&mut self, text: &str) {
        let innermost = self.open.iter().rev().find_map(|element| match element {
            TrxElement::Result(at) => Some(*at),
            _ => None,
        });
        match (innermost.and_then(|at| self.results.get_mut(at)), self.open.last()) {
            (Some(result), Some(TrxElement::Message)) => result.message.push_str(text),
            (Some(result), Some(TrxElement::Stack)) => result.stack.push_str(text),
            _ => {}
        }
    }
}

impl TrxResult {
    fn status(&self) -> TestStatus {
        match self.outcome.as_str() {
            "Passed" => TestStatus::Passed,
            "NotExecuted" | "Inconclusive" | "Pending" | "Warning" => TestStatus::Skipped,
            _ => failure(&self.message, &self.stack),
        }
    }
}
