//! Verifies a warrant: a reviewer's quotation of the spec text that asks for an exception.

/// Low enough for the shortest such instruction in real specs, "MUST FAIL".
const MIN_LETTERS: usize = 8;

/// The normalised quotation, if it is in `user_spec_text` and is long enough to be meaningful.
pub fn verified(quote: &str, user_spec_text: &str) -> Option<String> {
    let quote = normalised(quote);
    let quote = quote.trim_matches(['"', '\'', '“', '”', ' ']);
    let letters = quote.chars().filter(|c| c.is_alphanumeric()).count();
    let spec = normalised(user_spec_text);
    let is_whole = |at: usize| {
        !spec[..at].ends_with(char::is_alphanumeric)
            && !spec[at + quote.len()..].starts_with(char::is_alphanumeric)
    };
    (quote.contains(' ')
        && letters >= MIN_LETTERS
        && spec.match_indices(quote).any(|(at, _)| is_whole(at)))
    .then(|| quote.to_owned())
}

/// `text` without markdown emphasis, on one line.
fn normalised(text: &str) -> String {
    text.replace(['*', '_', '`'], "").split_whitespace().collect::<Vec<_>>().join(" ")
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
    fn misquotes_and_fragments_are_rejected() {
        for quote in ["it must fail", "", " ", "CRITICAL", "the test", "RITICAL: it MUST", "** **"]
        {
            assert_eq!(verified(quote, SPEC), None, "{quote}");
        }
    }
}
