//! Digests of a spec's words, by which evidence knows its task and its criteria again.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::fields::LineFields;
use super::line::{SpecLine, lines};
use super::model::{Spec, Task};
use super::normalise;
use super::words::{CLARIFICATION, DEPENDS, from_first_word};

/// A hash of some text, which reformatting does not change. It is stored, so it must be the same
/// in every release.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TextDigest(String);

impl TextDigest {
    pub fn of(text: &str) -> Self {
        let hash = Sha256::digest(normalise::of_words(text));
        Self(hash.iter().take(4).map(|byte| format!("{byte:02x}")).collect())
    }
}

impl From<&str> for TextDigest {
    fn from(digest: &str) -> Self {
        Self(digest.to_owned())
    }
}

impl fmt::Display for TextDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What tells a task from the others, whatever its number.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskDigests {
    /// Of its title and its details.
    pub text: TextDigest,
    /// Of the titles of its parent and of the task before it, since titles repeat.
    pub place: TextDigest,
}

impl Spec {
    pub(crate) fn digests_of(&self, task: &Task) -> TaskDigests {
        let previous = self.position(&task.id).and_then(|at| self.tasks.get(at.checked_sub(1)?));
        let around = self.ancestors(task).take(1).chain(previous);
        let place: String = around.map(|it| it.description.as_str()).collect();
        let details = lines(&task.details).filter(describes_work);
        let details: String = details.map(|line| normalise::of_line(&line)).collect();
        TaskDigests {
            text: TextDigest::of(&format!("{}{details}", task.description)),
            place: TextDigest::of(&place),
        }
    }
}

/// Clarifications come and go with a run, and dependencies change when tasks are renumbered.
fn describes_work(line: &SpecLine<'_>) -> bool {
    let content = line.content();
    let lists_dependencies = DEPENDS.begin(from_first_word(content))
        && !LineFields::read(content).dependencies.is_empty();
    !content.starts_with(CLARIFICATION) && !lists_dependencies
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of_last(tasks: &str) -> TextDigest {
        let spec = Spec::from_tasks_text(tasks);
        spec.digests_of(spec.tasks.last().unwrap()).text
    }

    #[test]
    fn a_digest_is_the_same_in_every_release() {
        assert_eq!(TextDigest::of("a b\nc").to_string(), "ba7816bf");
    }

    #[test]
    fn only_a_tasks_words_change_its_digest() {
        let original =
            text_of_last("- [ ] 1. A\n- [ ] 2. Add\n  - up to _five_\n  - _Depends: 1_\n");
        let same = [
            "- [x] 7. A\n- [x] 8. Add\n  - up to _five_\n  - _Depends: 7_\n",
            "* [x] 2. Add\r\n    * up to\r\n      *five*\r\n",
            "- [ ] 2. Add\n  - up to _five_\n  - Clarification: in cents\n",
        ];
        for tasks in same {
            assert_eq!(text_of_last(tasks), original, "{tasks}");
        }
        for tasks in ["- [ ] 2. Add\n  - up to _six_\n", "- [ ] 2. Sum\n  - up to _five_\n"] {
            assert_ne!(text_of_last(tasks), original, "{tasks}");
        }
    }
}
