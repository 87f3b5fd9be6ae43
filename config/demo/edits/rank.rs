use crate::count::count;

/// The `most` most frequent words of `text`; equal ones in alphabetical order.
pub fn top(text: &str, most: usize) -> Vec<(String, usize)> {
    let mut ranked: Vec<_> = count(text).into_iter().collect();
    ranked.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    ranked.truncate(most);
    ranked
}

#[cfg(test)]
mod tests {
    // Validates: Requirements 2.2
    #[test]
    fn the_most_frequent_word_comes_first() {
        assert_eq!(super::top("b c a c", 2), [("c".to_owned(), 2), ("a".to_owned(), 1)]);
    }
}
