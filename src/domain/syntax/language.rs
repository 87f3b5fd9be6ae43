//! The languages whose source can be parsed.

use std::path::Path;
use std::sync::LazyLock;

/// A file's language.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    /// Includes TypeScript.
    JavaScript,
    Python,
    Go,
    Shell,
    Other,
}

impl Language {
    pub fn of(path: &Path) -> Self {
        match extension(path) {
            "rs" => Self::Rust,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Self::JavaScript,
            "py" => Self::Python,
            "go" => Self::Go,
            "sh" | "bash" | "bats" => Self::Shell,
            _ => Self::Other,
        }
    }
}

pub fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

pub fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

pub(super) fn grammar(path: &Path) -> Option<&'static tree_sitter::Language> {
    macro_rules! loaded {
        ($grammar:expr) => {{
            static GRAMMAR: LazyLock<tree_sitter::Language> = LazyLock::new(|| $grammar.into());
            Some(&GRAMMAR)
        }};
    }
    match Language::of(path) {
        Language::Rust => loaded!(tree_sitter_rust::LANGUAGE),
        Language::JavaScript if extension(path).ends_with("ts") => {
            loaded!(tree_sitter_typescript::LANGUAGE_TYPESCRIPT)
        }
        // It reads plain JavaScript too.
        Language::JavaScript => loaded!(tree_sitter_typescript::LANGUAGE_TSX),
        Language::Python => loaded!(tree_sitter_python::LANGUAGE),
        Language::Go => loaded!(tree_sitter_go::LANGUAGE),
        Language::Shell => loaded!(tree_sitter_bash::LANGUAGE),
        Language::Other => None,
    }
}
