use word_count::count::count;
use word_count::split::words;

// Feature: word-count, Property 1: No word is lost
// Validates: Requirements 2.1
#[test]
fn the_counts_add_up_to_the_words() {
    for text in ["", "one", "One fish, two fish.", "'quoted' and don't"] {
        assert_eq!(count(text).values().sum::<usize>(), words(text).len());
    }
}
