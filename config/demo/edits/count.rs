use std::collections::BTreeMap;

use crate::normalize::normalize;
use crate::split::words;

/// How often each normalized word occurs in `text`.
pub fn count(text: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for word in words(text) {
        *counts.entry(normalize(word)).or_insert(0) += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    // Validates: Requirements 2.1
    #[test]
    fn a_word_counts_in_any_case() {
        assert_eq!(super::count("The end, the END")["the"], 2);
    }
}
