//! Verifies a warrant: a reviewer's quotation of the spec text that asks for an exception.

/// Low enough for the shortest such instruction in real specs, "MUST FAIL".
const MIN_LETTERS: usize = 8;

const EMPHASIS: [char; 3] = ['*', '_', '`'];

/// The spec's own words, if the quotation is in `user_spec_text` and is long enough to be
/// meaningful. Layout and emphasis need not match.
pub fn verified<'a>(quote: &str, user_spec_text: &'a str) -> Option<&'a str> {
    let (quote, _) = normalised(quote);
    let quote = quote.trim_matches(['"', '\'', '“', '”', ' ']);
    let letters = quote.chars().filter(|c| c.is_alphanumeric()).count();
    if !quote.contains(' ') || letters < MIN_LETTERS {
        return None;
    }
    let (spec, origins) = normalised(user_spec_text);
    let is_whole = |at: &usize| {
        !spec[..*at].ends_with(char::is_alphanumeric)
            && !spec[at + quote.len()..].starts_with(char::is_alphanumeric)
    };
    let at = spec.match_indices(quote).map(|(at, _)| at).find(is_whole)?;
    // An underscore at either end may be part of a name.
    let start = user_spec_text[..origins[at]].trim_end_matches(EMPHASIS).len();
    let end = origins.get(at + quote.len()).copied().unwrap_or(user_spec_text.len());
    Some(&user_spec_text[start..end])
}

/// `text` without markdown emphasis and on one line, and where each of its bytes came from.
fn normalised(text: &str) -> (String, Vec<usize>) {
    let (mut line, mut origins) = (String::new(), Vec::new());
    for (at, c) in text.char_indices().filter(|(_, c)| !EMPHASIS.contains(c)) {
        if !(c.is_whitespace() && line.ends_with(' ')) {
            line.push(if c.is_whitespace() { ' ' } else { c });
            origins.resize(line.len(), at);
        }
    }
    (line, origins)
}

#[cfg(test)]
mod tests {
    use super::verified;

    const SPEC: &str =
        "- [ ] 1. Write the test\n  - **CRITICAL**: it MUST FAIL on\n    `unfixed` code";

    #[test]
    fn layout_and_emphasis_do_not_matter() {
        for quote in ["CRITICAL: it MUST FAIL on unfixed code", "\"MUST FAIL\"", "*it* MUST\nFAIL"]
        {
            assert!(verified(quote, SPEC).is_some(), "{quote}");
        }
    }

    #[test]
    fn the_words_are_given_as_the_spec_has_them() {
        let spec = "Then move `_numbers.py` to é_new_ and\n stop __init__";
        assert_eq!(verified("numbers.py to énew", spec), Some("`_numbers.py` to é_new_"));
        assert_eq!(verified("and stop init", spec), Some("and\n stop __init__"));
    }

    #[test]
    fn misquotes_and_fragments_are_rejected() {
        for quote in ["it must fail", "", " ", "CRITICAL", "the test", "RITICAL: it MUST", "** **"]
        {
            assert_eq!(verified(quote, SPEC), None, "{quote}");
        }
    }
}
