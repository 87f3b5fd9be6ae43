//! Syntax that test libraries add to a language. It is overwritten, byte for byte, with plain
//! syntax that the grammar knows.

use std::ops::Range;

use super::{Language, Node, Source};

/// The text to parse in place of `source`'s own, if that has any such syntax.
pub(super) fn plain_text(source: &Source) -> Option<Vec<u8>> {
    let overwrite = match source.language {
        Language::Shell => bats_test,
        Language::Rust => macro_of_tests,
        _ => return None,
    };
    let mut plain = source.text.as_bytes().to_vec();
    let count = source.nodes().filter_map(|node| overwrite(node, &mut plain)).count();
    (count > 0).then_some(plain)
}

/// `@test "title" {` becomes a function.
fn bats_test(node: Node, plain: &mut [u8]) -> Option<()> {
    let word = Some(node).filter(|it| it.kind() == "command_name" && it.text() == "@test")?;
    let brace = word.following().find(|it| it.text() == "{")?.start();
    plain.get_mut(word.start()..brace)?.fill(b't');
    plain.get_mut(brace - 2..brace)?.copy_from_slice(b"()");
    Some(())
}

/// The tests in `proptest! { .. }` and its like become plain functions with no parameters.
fn macro_of_tests(node: Node, plain: &mut [u8]) -> Option<()> {
    let tokens = (node.kind() == "macro_invocation").then(|| node.parts().last())??;
    tokens.children().find(|it| it.text() == "[test]")?;
    let mut blank = |span: Range<usize>| plain.get_mut(span).map(|bytes| bytes.fill(b' '));
    blank(node.start()..tokens.start() + 1);
    blank(tokens.end() - 1..tokens.end());
    let keywords = tokens.children().filter(|it| it.kind() == "fn");
    for parameters in keywords.filter_map(|it| it.following().find(|it| it.kind() == "token_tree"))
    {
        blank(parameters.start() + 1..parameters.end() - 1);
    }
    Some(())
}
