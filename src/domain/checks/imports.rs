//! Finds the imports in a source file, ignoring comments and strings.

use crate::domain::test_source::{Language, Scanned, is_word_char};

#[derive(Debug, PartialEq, Eq)]
pub struct Import {
    /// As written: `./cart`, `.models`, `example.com/shop/cart`. In Rust, `mod cart;` gives
    /// `./cart`, and a `use` gives its first segment.
    pub target: String,
    pub line: usize,
    /// Whether the file cannot load without it, and we cannot have misread it.
    pub is_unconditional: bool,
}

pub fn imports(source: &Scanned) -> Vec<Import> {
    match source.language {
        Language::JavaScript => javascript(source),
        Language::Python => python(source),
        Language::Rust => rust(source),
        Language::Go => go(source),
        Language::Shell | Language::Other => Vec::new(),
    }
}

/// The offset after each occurrence of `word` in the code that is not a member or part of a name.
fn after_word<'s>(source: &'s Scanned, word: &'s str) -> impl Iterator<Item = usize> + 's {
    source.code.match_indices(word).filter_map(|(at, word)| {
        let (before, after) = (&source.code[..at], &source.code[at + word.len()..]);
        let is_joined = before.ends_with(|c| is_word_char(c) || c == '.' || c == '$')
            || after.starts_with(is_word_char);
        (!is_joined).then_some(at + word.len())
    })
}

/// The contents of the string literal that starts at `offset`, and the offset after it.
fn string_at<'a>(source: &Scanned<'a>, offset: usize) -> Option<(&'a str, usize)> {
    let code = source.code.get(offset..)?;
    let quote = code.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let end = offset + 1 + code[1..].find(|c| c != '~')?;
    source.code[end..].starts_with(quote).then_some((source.text.get(offset + 1..end)?, end + 1))
}

fn skip_space(source: &Scanned, offset: usize) -> usize {
    source.code.len() - source.code[offset..].trim_start().len()
}

fn javascript(source: &Scanned) -> Vec<Import> {
    let code = source.code.as_str();
    // Nested templates and JSX text can look like code, and blocks can make an import optional.
    let plain_until = ["`", "<", "try", "=>", "function", "if", "?", "&&", "||"]
        .iter()
        .filter_map(|mark| match mark.starts_with(is_word_char) {
            true => after_word(source, mark).next(),
            false => code.find(mark),
        })
        .min()
        .unwrap_or(code.len());
    let mut found = Vec::new();
    for word in ["from", "import", "require"] {
        for after in after_word(source, word) {
            let next = skip_space(source, after);
            let is_call = code[next..].starts_with('(');
            let start = if is_call { skip_space(source, next + 1) } else { next };
            let Some((target, end)) = string_at(source, start) else { continue };
            let is_whole = !is_call || code[end..].trim_start().starts_with([')', ',']);
            if !is_whole
                || (word, is_call) == ("from", true)
                || (word, is_call) == ("require", false)
            {
                continue;
            }
            let is_unconditional = start < plain_until && (word, is_call) != ("import", true);
            found.push(Import {
                target: target.into(),
                line: source.line_of(start),
                is_unconditional,
            });
        }
    }
    found
}

fn python(source: &Scanned) -> Vec<Import> {
    let (mut found, mut offset) = (Vec::new(), 0);
    for code in source.code.split_inclusive('\n') {
        let (start, is_unconditional) = (offset, !code.starts_with([' ', '\t']));
        offset += code.len();
        let statement = code.split(';').next().unwrap_or_default().trim();
        let first_word = |part: &str| part.split_whitespace().next().map(str::to_owned);
        let targets: Vec<String> = match statement.split_once(' ') {
            Some(("import", names)) => names.split(',').filter_map(first_word).collect(),
            Some(("from", rest)) if rest.contains(" import") => {
                first_word(rest).into_iter().collect()
            }
            _ => continue,
        };
        let targets =
            targets.into_iter().filter(|it| it.chars().all(|c| is_word_char(c) || c == '.'));
        let line = source.line_of(start);
        found.extend(targets.map(|target| Import { target, line, is_unconditional }));
    }
    found
}

fn rust(source: &Scanned) -> Vec<Import> {
    let code = source.code.as_str();
    let name_at = |after: usize| {
        let rest = code[after..].trim_start().trim_start_matches("r#");
        rest.split_at(rest.find(|c| !is_word_char(c)).unwrap_or(rest.len()))
    };
    let mut found = Vec::new();
    let (mut counted, mut depth) = (0, 0_isize);
    for after in after_word(source, "mod") {
        let nesting = |c| isize::from("{([".contains(c)) - isize::from("})]".contains(c));
        depth += code[counted..after].chars().map(nesting).sum::<isize>();
        counted = after;
        let (name, rest) = name_at(after);
        let attributes = code[..after].rsplit([';', '}']).next().unwrap_or_default();
        // Inside a block or with an attribute, the module's file may be elsewhere or not be needed.
        let is_plain = !attributes.replace("#[cfg(test)]", "").contains("#[");
        if !name.is_empty() && rest.trim_start().starts_with(';') && depth == 0 && is_plain {
            // Comments can nest, and the scanner ends them at the first `*/`.
            let is_unconditional = !rest.contains("*/");
            let line = source.line_of(after);
            found.push(Import { target: format!("./{name}"), line, is_unconditional });
        }
    }
    for after in after_word(source, "use") {
        let (name, rest) = name_at(after);
        if !name.is_empty() && rest.starts_with("::") {
            let line = source.line_of(after);
            found.push(Import { target: name.into(), line, is_unconditional: false });
        }
    }
    found
}

fn go(source: &Scanned) -> Vec<Import> {
    let is_unconditional = !source.text.contains("//go:build");
    let mut found = Vec::new();
    for after in after_word(source, "import") {
        let mut at = skip_space(source, after);
        let end = match source.code[at..].starts_with('(') {
            true => source.after_closing(at),
            false => source.next_of(at, b"\n;"),
        };
        while let Some(quote) = source.code.get(at..end).and_then(|code| code.find('"')) {
            let Some((target, next)) = string_at(source, at + quote) else { break };
            found.push(Import {
                target: target.into(),
                line: source.line_of(at + quote),
                is_unconditional,
            });
            at = next;
        }
    }
    found
}
