//! Collects output line by line, up to a size limit.

const HEAD_BYTES: usize = 4_000;
const TAIL_BYTES: usize = 12_000;

/// The start and the end of some output.
#[derive(Debug, Clone, Default)]
pub struct OutputExcerpt {
    head: String,
    tail: String,
    is_cut: bool,
}

impl OutputExcerpt {
    pub fn push(&mut self, text: &str) {
        if self.tail.is_empty() && self.head.len() + text.len() <= HEAD_BYTES {
            self.head.push_str(text);
            return;
        }
        self.tail.push_str(text);
        // Cutting at twice the bound keeps the cost of a push constant on average.
        if self.tail.len() > 2 * TAIL_BYTES {
            self.tail.drain(..self.tail.ceil_char_boundary(self.tail.len() - TAIL_BYTES));
            self.is_cut = true;
        }
    }

    pub fn push_line(&mut self, line: &str) {
        self.push(line);
        self.push("\n");
    }

    pub fn text(&self) -> String {
        [self.head.as_str(), if self.is_cut { "\n[cut]\n" } else { "" }, &self.tail].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_output_keeps_its_start_and_end() {
        let mut excerpt = OutputExcerpt::default();
        (0..100_000).for_each(|n| excerpt.push_line(&format!("é{n}")));
        let text = excerpt.text();
        assert!(text.starts_with("é0\né1\n") && text.ends_with("é99999\n"));
        assert!(text.contains("[cut]") && text.len() < 30_000);
    }
}
