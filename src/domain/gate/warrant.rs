//! Checks that the words which a review quotes are really in the spec.

/// Enough for the shortest order that specs give, "MUST FAIL".
const MIN_LETTERS: usize = 8;

/// The quoted words, if a person wrote them in `user_spec_text` and they are enough to say something.
pub fn verified(quote: &str, user_spec_text: &str) -> Option<String> {
    let quote = words(quote);
    let quote = quote.trim_matches(['"', '\'', '“', '”', ' ']);
    let letters = quote.chars().filter(|c| c.is_alphanumeric()).count();
    let spec = words(user_spec_text);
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
fn words(text: &str) -> String {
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
    fn other_words_and_scraps_are_no_warrant() {
        for quote in ["it must fail", "", " ", "CRITICAL", "the test", "RITICAL: it MUST", "** **"]
        {
            assert_eq!(verified(quote, SPEC), None, "{quote}");
        }
    }
}
