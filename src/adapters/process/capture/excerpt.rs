//! The head and tail of a text of any length.

/// The last bytes of a growing text.
pub struct Tail {
    size: usize,
    text: String,
    cut: u64,
}

impl Tail {
    pub fn new(size: usize) -> Self {
        Self { size, text: String::new(), cut: 0 }
    }

    pub fn push(&mut self, text: &str) {
        let start = text.ceil_char_boundary(text.len().saturating_sub(self.size));
        if start > 0 {
            self.cut += (self.text.len() + start) as u64;
            self.text.clear();
        }
        self.text.push_str(&text[start..]);
        if self.text.len() > 2 * self.size {
            self.trim();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.cut == 0
    }

    /// Takes the text, preceded by a line that says how much was omitted.
    pub fn take(&mut self) -> String {
        self.trim();
        let text = std::mem::take(&mut self.text);
        match std::mem::take(&mut self.cut) {
            0 => text,
            cut => format!("\n[{cut} bytes cut]\n{text}"),
        }
    }

    fn trim(&mut self) {
        let start = self.text.ceil_char_boundary(self.text.len().saturating_sub(self.size));
        self.text.drain(..start);
        self.cut += start as u64;
    }
}

/// The first and the last bytes of a growing text.
pub struct HeadAndTail {
    head: String,
    tail: Tail,
}

impl HeadAndTail {
    pub fn new(half: usize) -> Self {
        Self { head: String::new(), tail: Tail::new(half) }
    }

    pub fn push(&mut self, text: &str) {
        let room = if self.tail.is_empty() { self.tail.size - self.head.len() } else { 0 };
        let (head, rest) = text.split_at(text.floor_char_boundary(room));
        self.head.push_str(head);
        self.tail.push(rest);
    }

    pub fn into_text(mut self) -> String {
        self.head + &self.tail.take()
    }
}
