/// `word` in lower case, with no apostrophe at either end.
pub fn normalize(word: &str) -> String {
    word.trim_matches('\'').to_lowercase()
}

#[cfg(test)]
mod tests {
    // Validates: Requirements 1.2
    #[test]
    fn case_and_quotes_are_dropped() {
        assert_eq!(super::normalize("'It's'"), "it's");
    }
}
