//! What a job remembers of its calls to agents.

use serde::{Deserialize, Serialize};

use crate::domain::agent::{CallRecord, Contributor, Conversation};
use crate::domain::text::one_line;

const MAX_DENIED: usize = 50;
const MAX_DENIED_CHARS: usize = 200;
const MAX_CONTRIBUTORS: usize = 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Calls {
    pub contributors: Vec<Contributor>,
    /// The commands and edits that an agent's permissions refused.
    pub denied: Vec<String>,
    /// The conversation in which the task is being worked on. A review never sees it.
    pub conversation: Option<Conversation>,
}

impl Calls {
    pub fn record(&mut self, CallRecord { contributor, denied, conversation }: CallRecord) {
        if !contributor.role.is_read_only() {
            self.conversation = conversation;
        }
        for command in denied {
            push_new(&mut self.denied, one_line(&command, MAX_DENIED_CHARS), MAX_DENIED);
        }
        push_new(&mut self.contributors, contributor, MAX_CONTRIBUTORS);
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T, most: usize) {
    if list.len() < most && !list.contains(&item) {
        list.push(item);
    }
}
