/// The runs of letters, digits and apostrophes in `text`.
pub fn words(text: &str) -> Vec<&str> {
    let ends_word = |c: char| !c.is_alphanumeric() && c != '\'';
    text.split(ends_word).filter(|word| word.chars().any(char::is_alphanumeric)).collect()
}

#[cfg(test)]
mod tests {
    // Validates: Requirements 1.1
    #[test]
    fn punctuation_is_no_part_of_a_word() {
        assert_eq!(super::words("Well, it's late!"), ["Well", "it's", "late"]);
    }
}
