//! What an agent said and did in one call, for a person to read.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::{counted, head_and_tail, plain};

/// One step of an agent's call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TranscriptStep {
    /// What kind of step it is.
    pub kind: StepKind,
    /// The words, or the tool and its target.
    pub text: String,
}

/// The kinds of [`TranscriptStep`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepKind {
    /// The agent's words.
    Message,
    /// It used a tool.
    Tool,
    /// It met an error, or was denied something.
    Problem,
    /// Lines that its program printed.
    Output,
    /// Stands for steps that are left out.
    Cut,
}

/// Collects steps, and keeps the first and the last of them that fit.
#[derive(Debug)]
pub struct Steps {
    max_bytes: usize,
    head: Vec<TranscriptStep>,
    tail: VecDeque<TranscriptStep>,
    /// What the head and the tail hold.
    bytes: (usize, usize),
    cut: usize,
    /// It may still grow.
    last: Option<TranscriptStep>,
}

impl Steps {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            max_bytes,
            head: Vec::new(),
            tail: VecDeque::new(),
            bytes: (0, 0),
            cut: 0,
            last: None,
        }
    }

    /// Some agents repeat their last message as the result, and that is dropped.
    pub fn push(&mut self, kind: StepKind, text: &str) {
        let step = TranscriptStep { kind, text: text.to_owned() };
        if kind != StepKind::Message || self.last.as_ref() != Some(&step) {
            self.close_last();
            self.last = Some(step);
        }
    }

    /// Adds to the last step, if that is of this kind.
    pub fn append(&mut self, kind: StepKind, text: &str) {
        match self.last.as_mut().filter(|last| last.kind == kind) {
            Some(last) => last.text.push_str(text),
            None => self.push(kind, text),
        }
    }

    pub fn finish(mut self) -> Vec<TranscriptStep> {
        self.close_last();
        let text = format!("{} left out", counted(self.cut, "step"));
        self.head.extend((self.cut > 0).then_some(TranscriptStep { kind: StepKind::Cut, text }));
        self.head.into_iter().chain(self.tail).collect()
    }

    fn close_last(&mut self) {
        let Some(TranscriptStep { kind, text }) = self.last.take() else { return };
        let half = self.max_bytes / 2;
        let text = head_and_tail(plain(&text).trim(), half);
        let (size, step) = (text.len(), TranscriptStep { kind, text });
        if size == 0 {
            return;
        } else if self.tail.is_empty() && self.bytes.0 + size <= half {
            self.bytes.0 += size;
            return self.head.push(step);
        }
        self.bytes.1 += size;
        self.tail.push_back(step);
        while self.bytes.1 > half && self.tail.len() > 1 {
            self.bytes.1 -= self.tail.pop_front().map_or(0, |step| step.text.len());
            self.cut += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_is_left_out_and_counted() {
        let mut steps = Steps::new(8);
        ["a1", "a2", "a3", "a4", "a5", "a6"].iter().for_each(|it| steps.push(StepKind::Tool, it));
        steps.push(StepKind::Message, "do");
        steps.append(StepKind::Message, "ne");
        steps.push(StepKind::Message, "done");
        let texts: Vec<_> = steps.finish().into_iter().map(|step| step.text).collect();
        assert_eq!(texts, ["a1", "a2", "4 steps left out", "done"]);
    }
}
