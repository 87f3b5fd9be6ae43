//! The imports of a source file.

use super::{Language, Node, Source, is_word_char};

#[derive(Debug, PartialEq, Eq)]
pub struct Import {
    /// As written: `./cart`, `.models`, `example.com/shop/cart`. In Rust, `mod cart;` gives
    /// `./cart`, and a `use` gives its first segment.
    pub target: String,
    pub line: usize,
    /// Whether the file cannot load without it, and we cannot have misread it.
    pub is_unconditional: bool,
}

impl Source<'_> {
    pub fn imports(&self) -> Vec<Import> {
        let is_certain =
            !self.text.contains("//go:build") && self.nodes().all(|node| node.kind() != "ERROR");
        let import = |node: Node| {
            let (target, is_unconditional) = match self.language {
                Language::JavaScript => javascript(node),
                Language::Python => python(node),
                Language::Rust => rust(node),
                Language::Go if node.parent_kind() == "import_spec" => {
                    Some((node.string()?.to_owned(), true))
                }
                Language::Go | Language::Shell | Language::Other => None,
            }?;
            let is_unconditional = is_unconditional && is_certain;
            Some(Import { target, line: node.line(), is_unconditional })
        };
        self.nodes().filter_map(import).collect()
    }
}

impl Node<'_> {
    /// Whether it is a statement that only imports.
    pub fn is_import(self) -> bool {
        match self.kind() {
            "import_statement"
            | "import_from_statement"
            | "future_import_statement"
            | "import_declaration"
            | "use_declaration" => true,
            "lexical_declaration" | "variable_declaration" => self.parts().all(|declarator| {
                declarator.field("value").is_some_and(|it| it.path().first() == Some(&"require"))
            }),
            _ => false,
        }
    }
}

fn javascript(node: Node) -> Option<(String, bool)> {
    let target = node.string().filter(|_| node.parts().all(|it| it.kind() == "string_fragment"))?;
    if node.role() == "source" {
        return Some((target.to_owned(), true));
    }
    let call = node.parent()?.parent().filter(|call| call.arguments().next() == Some(node))?;
    let always_runs = |node: Node| {
        let kinds = [
            "assignment_expression",
            "expression_statement",
            "lexical_declaration",
            "member_expression",
            "program",
            "variable_declaration",
            "variable_declarator",
        ];
        kinds.contains(&node.kind())
    };
    match call.callee()?.text() {
        "require" => Some((target.to_owned(), call.ancestors().all(always_runs))),
        "import" => Some((target.to_owned(), false)),
        _ => None,
    }
}

fn python(node: Node) -> Option<(String, bool)> {
    let is_imported = node.role() == "name" && node.parent_kind() == "import_statement";
    let statement = node.parent().filter(|_| is_imported || node.role() == "module_name")?;
    let module = node.field("name").unwrap_or(node);
    Some((module.text().to_owned(), statement.is_top_level()))
}

fn rust(node: Node) -> Option<(String, bool)> {
    match node.kind() {
        // Inside a block or with an attribute, the module's file may be elsewhere or not be needed.
        "mod_item"
            if node.field("body").is_none()
                && node.is_top_level()
                && node.attributes().all(|it| it.text() == "#[cfg(test)]") =>
        {
            Some((format!("./{}", node.field("name")?.text().trim_start_matches("r#")), true))
        }
        "use_declaration" => {
            let (first, _) = node.field("argument")?.text().split_once("::")?;
            let first = first.trim_start_matches("r#");
            let is_name = !first.is_empty() && first.chars().all(is_word_char);
            is_name.then(|| (first.to_owned(), false))
        }
        _ => None,
    }
}
