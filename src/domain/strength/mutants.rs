//! The deliberate faults that can be put in one function.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::Survivor;
use crate::domain::syntax::{Function, Language, Node, extension};
use crate::domain::test_source::ProjectFile;
use crate::domain::text::one_line;

/// Each operator, and the one that takes its place.
const FLIPS: [(&str, &str); 24] = [
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("<", ">="),
    (">=", "<"),
    (">", "<="),
    ("<=", ">"),
    ("is", "is not"),
    ("is not", "is"),
    ("in", "not in"),
    ("not in", "in"),
    ("and", "or"),
    ("or", "and"),
    ("&&", "||"),
    ("||", "&&"),
    ("+", "-"),
    ("-", "+"),
    ("*", "+"),
    ("/", "*"),
    ("//", "*"),
    ("%", "*"),
    ("+=", "-="),
    ("-=", "+="),
];

const NUMBERS: [&str; 6] =
    ["number", "integer", "float", "int_literal", "integer_literal", "float_literal"];

/// One broken version of the code.
#[derive(Debug, Clone)]
pub struct Mutant {
    /// Where it is and what it does, for when it survives.
    pub description: Survivor,
    pub(super) fault: MutantFault,
    /// Whether it empties a function whose name is in the tests' files.
    pub(super) is_named: bool,
    /// What to try in its place if it does not build.
    pub(super) fallback: Option<Box<Self>>,
}

#[derive(Debug, Clone)]
pub(super) enum MutantFault {
    /// These files, as they were before the task; `None` for one that is new.
    Revert(Vec<(PathBuf, Option<Arc<str>>)>),
    Replace {
        text: Arc<str>,
        span: Range<usize>,
        with: String,
    },
}

impl Mutant {
    /// The files to write, or to remove.
    pub fn files(&self) -> Vec<(PathBuf, Option<Arc<str>>)> {
        match &self.fault {
            MutantFault::Revert(files) => files.clone(),
            MutantFault::Replace { text, span, with } => {
                let text = [&text[..span.start], with, &text[span.end..]].concat();
                vec![(self.description.file.clone(), Some(text.into()))]
            }
        }
    }

    fn new(
        file: &ProjectFile,
        at: Node,
        change: String,
        span: Range<usize>,
        with: String,
    ) -> Option<Self> {
        file.text.get(span.clone())?;
        Some(Self {
            description: Survivor { file: file.path.clone(), line: at.line(), change },
            fault: MutantFault::Replace { text: Arc::clone(&file.text), span, with },
            is_named: false,
            fallback: None,
        })
    }

    /// The function returns a default value at once. `None` if it does nothing as it is, or is only
    /// a part of an expression.
    pub(super) fn of_body(file: &ProjectFile, function: Function) -> Option<Self> {
        let Function { node, body, name } = function;
        let first = function.first_statement().filter(|it| !matches!(it.text(), "pass" | "..."))?;
        let name =
            name.map_or("the function".into(), |it| format!("`{}`", one_line(it.text(), 80)));
        let replaced = |how: &str, span: Range<usize>, with: String| {
            Self::new(file, node, format!("{name} {how}"), span, with)
        };
        // The old body stays, so that no import or variable is left unused.
        let top = body.start() + 1..body.start() + 1;
        let default = "returned a default value";
        match Language::of(&file.path) {
            _ if matches!(node.kind(), "lambda" | "closure_expression") => None,
            Language::Python => replaced(default, first.start()..body.end(), "return None".into()),
            Language::JavaScript => {
                let is_typed = extension(&file.path).contains("ts");
                let value = if is_typed { "(undefined as never)" } else { "undefined" };
                match body.is_block() {
                    true => replaced(default, top, format!(" if (true) return {value};")),
                    false => replaced(default, body.span(), value.into())
                        .filter(|_| function.name.is_some()),
                }
            }
            Language::Go => {
                replaced(default, top, format!(" if true {{ return {} }};", go_zero_values(node)))
            }
            Language::Rust => {
                let result = node.field("return_type").map_or("", Node::text);
                let is_result = result.split('<').next().is_some_and(|it| it.ends_with("Result"));
                let value = if is_result { "Ok(Default::default())" } else { "Default::default()" };
                let panic = replaced("panicked", top.clone(), " if true { panic!(); }".into());
                let mutant = replaced(default, top, format!(" if true {{ return {value}; }}"))?;
                Some(Self { fallback: panic.map(Box::new), ..mutant })
            }
            Language::Shell | Language::Other => None,
        }
    }

    /// The number, string or truth value `node` becomes another.
    pub(super) fn of_literal(file: &ProjectFile, node: Node) -> Option<Self> {
        let is_syntax =
            |it: Node| it.is_import() || it.is_docstring() || it.kind() == "attribute_item";
        let with = match node.string() {
            _ if node.ancestors().any(is_syntax) || node.role() == "source" => return None,
            Some(text) if text.is_empty() || node.kind() == "regex" => return None,
            Some(text) => node.text().replacen(text, "", 1),
            None => {
                match node.text().parse::<f64>().ok().filter(|_| NUMBERS.contains(&node.kind())) {
                    Some(0.0) => node.text().replacen('0', "1", 1),
                    Some(_) if node.text().contains('.') => "0.0".into(),
                    Some(_) => "0".into(),
                    None => {
                        return Self::of_flip(file, node)
                            .filter(|_| matches!(node.kind(), "true" | "false"));
                    }
                }
            }
        };
        Self::of_replacement(file, node, with)
    }

    /// The operator, condition or truth value `node` becomes its opposite.
    pub(super) fn of_flip(file: &ProjectFile, node: Node) -> Option<Self> {
        Self::of_replacement(file, node, flipped(node, Language::of(&file.path))?)
    }

    fn of_replacement(file: &ProjectFile, node: Node, with: String) -> Option<Self> {
        let [old, new] = [node.text(), &with].map(|code| one_line(code, 60));
        Self::new(file, node, format!("`{old}` became `{new}`"), node.span(), with)
    }
}

fn flipped(node: Node, language: Language) -> Option<String> {
    let parent = node.parent()?;
    let is_operator = parent.operation().is_some_and(|(left, operator, right)| {
        // Joined text has no opposite.
        operator == node
            && !(matches!(node.text(), "+" | "%") && (left.is_string() || right.is_string()))
    });
    if is_operator || matches!(node.kind(), "+=" | "-=") {
        let (_, opposite) = FLIPS.iter().find(|(operator, _)| *operator == node.text())?;
        let is_known = language == Language::Python || !opposite.contains(char::is_alphabetic);
        return is_known.then(|| (*opposite).to_owned());
    }
    let is_literal = matches!(node.kind(), "true" | "false") && parent.kind() != "literal_type";
    let inner = node.unwrapped();
    match node.text() {
        "true" if is_literal => Some("false".into()),
        "false" if is_literal => Some("true".into()),
        "True" if is_literal => Some("False".into()),
        "False" if is_literal => Some("True".into()),
        // An operation is flipped by its operator, and a pattern has no opposite.
        _ if node.role() != "condition" || inner.operation().is_some() => None,
        _ if node.kind().starts_with("let_") || node.kind() == "empty_statement" => None,
        code if language == Language::Python => Some(format!("not ({code})")),
        code if inner != node => Some(format!("(!{code})")),
        code => Some(format!("!({code})")),
    }
}

fn go_zero_values(function: Node) -> String {
    let types: Vec<_> = match function.field("result") {
        Some(list) if list.kind() == "parameter_list" => {
            // Named results are returned as they are.
            let unnamed = list.parts().filter(|result| result.field("name").is_none());
            unnamed.filter_map(|result| result.field("type")).collect()
        }
        result => result.into_iter().collect(),
    };
    types.iter().map(|it| format!("*new({})", it.text())).collect::<Vec<_>>().join(", ")
}
