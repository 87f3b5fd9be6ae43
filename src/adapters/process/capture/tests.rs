use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;

use super::transcript::{HEAD_BYTES, TAIL_BYTES};
use super::*;
use crate::domain::testing::seeded;

/// Returns the emitted blocks, joined, and the excerpt.
fn capture<'a>(mut capture: Capture, chunks: impl Iterator<Item = &'a [u8]>) -> (String, String) {
    let mut forwarded = String::new();
    let mut collect = |block: OutputBlock| forwarded.push_str(block.redacted);
    chunks.for_each(|chunk| capture.push(Stream::Stdout, chunk, &mut collect));
    capture.flush(&mut collect);
    (forwarded, capture.finish(Ending::Exited(0)).stdout)
}

fn redacting(secret: &str) -> Capture {
    Capture::new(Redactor::new([], [secret.to_owned()]), None)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn chunk_boundaries_change_nothing(text in "([aé \n]|hunter2hunter2){0,40}", size in 1..20usize) {
        let (forwarded, excerpt) = capture(redacting("hunter2hunter2"), text.as_bytes().chunks(size));
        let expected = text.replace("hunter2hunter2", "[redacted]");
        prop_assert_eq!((&forwarded, &excerpt), (&expected, &expected));
    }

    #[test]
    fn an_excerpt_accounts_for_every_byte(parts in vec("[aé]{0,30}", 0..10)) {
        let (mut excerpt, whole) = (HeadAndTail::new(16), parts.concat());
        parts.iter().for_each(|part| excerpt.push(part));
        let text = excerpt.into_text();
        match text.split('\n').collect::<Vec<_>>()[..] {
            [head, note, tail] => {
                prop_assert!(whole.starts_with(head) && whole.ends_with(tail));
                prop_assert!((15..=16).contains(&head.len()) && (15..=16).contains(&tail.len()));
                let cut = whole.len() - head.len() - tail.len();
                prop_assert_eq!(note, format!("[{cut} bytes cut]"));
            }
            _ => prop_assert_eq!(&text, &whole),
        }
    }
}

#[test]
fn a_line_of_megabytes_is_whole_and_a_longer_one_keeps_its_ends() {
    let long = "x".repeat(3 << 20) + "\n";
    let text = format!("{long}first {} last\nnext\n", "y".repeat(MAX_STDOUT_LINE + 1));
    let (forwarded, _) = capture(redacting("hunter2hunter2"), text.as_bytes().chunks(1 << 16));
    let cut = forwarded.strip_prefix(&long).unwrap();
    assert!(cut.len() < 64 << 10 && cut.contains(" bytes cut] "));
    assert!(cut.starts_with("first yyy") && cut.ends_with("yyy last\nnext\n"));
}

#[test]
fn invalid_utf8_does_not_grow_a_line_past_the_limit() {
    let bytes = vec![0xff; MAX_STDERR_LINE];
    let mut lengths = Vec::new();
    let mut lines = LineBuffer::new(MAX_STDERR_LINE);
    lines.push(&bytes, &mut |block| lengths.push(block.len()));
    lines.flush(&mut |block| lengths.push(block.len()));
    assert!(matches!(lengths[..], [length] if length < MAX_STDERR_LINE), "{lengths:?}");
}

#[test]
fn a_private_key_printed_line_by_line_is_hidden() {
    let kind = "EC PRIVATE KEY";
    let text = format!("-----BEGIN {kind}-----\nMHcCAQ\nEEIA+/==\n-----END {kind}-----\nafter\n");
    let lines = text.split_inclusive('\n').map(str::as_bytes);
    let (forwarded, _) = capture(redacting("hunter2hunter2"), lines);
    assert_eq!(forwarded, format!("[redacted]-----END {kind}-----\nafter\n"));
}

#[test]
fn a_transcript_keeps_the_head_and_the_tail_under_its_cap() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("new/transcript.log");
    let line = "z".repeat(1 << 16) + "\n";
    let flood = std::iter::repeat_n(line.as_bytes(), (HEAD_BYTES >> 16) + 20);
    let chunks = [&b"first\n"[..]].into_iter().chain(flood).chain([&b"last"[..]]);
    capture(Capture::new(Redactor::default(), Some(&path)), chunks);
    let kept = fs::read_to_string(path).unwrap();
    assert!(kept.starts_with("first\n") && kept.ends_with("z\nlast"));
    assert!(kept.len() < HEAD_BYTES + TAIL_BYTES + 64 && kept.contains(" bytes cut]\n"));
}
