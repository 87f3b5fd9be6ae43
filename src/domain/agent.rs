//! What an agent is asked for, and how a call to it can end.

use std::fmt;
use std::ops::AddAssign;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::error::Error;

/// What an agent is called for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// Do a task.
    Implement,
    /// Write the failing tests of a task.
    WriteTests,
    /// Draft a spec.
    WriteSpec,
    /// Find the root cause of a failure, changing nothing.
    Analyze,
    /// Judge a task's work, changing nothing.
    Review,
    /// Say which tasks depend on which, changing nothing.
    Plan,
}

impl Role {
    pub(crate) const ALL: [Self; 6] = [
        Self::Implement,
        Self::WriteTests,
        Self::WriteSpec,
        Self::Analyze,
        Self::Review,
        Self::Plan,
    ];

    /// The value of `SPECORCH_ROLE`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Implement => "implement",
            Self::WriteTests => "write-tests",
            Self::WriteSpec => "write-spec",
            Self::Analyze => "analyze",
            Self::Review => "review",
            Self::Plan => "plan",
        }
    }

    /// Whether the agent may change nothing in this role.
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::Analyze | Self::Review | Self::Plan)
    }
}

/// What agent calls have used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input_tokens: u64,
    /// Tokens written.
    pub output_tokens: u64,
    /// The cost in US dollars, where the agent reports one.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// What one call used.
    pub fn new(input_tokens: u64, output_tokens: u64, cost_usd: Option<f64>) -> Self {
        Self { input_tokens, output_tokens, cost_usd }
    }

    /// Tokens read and written.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// The part of this running total that came after `earlier`. A figure that has fallen was
    /// counted anew, and is kept whole.
    pub(crate) fn since(self, earlier: Self) -> Self {
        let added = |total: u64, earlier| total.checked_sub(earlier).unwrap_or(total);
        let cost = |total: f64| total - earlier.cost_usd.filter(|it| *it <= total).unwrap_or(0.0);
        Self::new(
            added(self.input_tokens, earlier.input_tokens),
            added(self.output_tokens, earlier.output_tokens),
            self.cost_usd.map(cost),
        )
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        if let Some(cost) = other.cost_usd.filter(|cost| cost.is_finite() && *cost >= 0.0) {
            self.cost_usd = Some(self.cost_usd.unwrap_or(0.0) + cost);
        }
    }
}

/// Who answered one call, and what it was kept from doing.
#[derive(Debug, Clone, PartialEq)]
pub struct CallRecord {
    pub contributor: Contributor,
    /// The commands and edits that the agent's permissions refused, each in one line.
    pub denied: Vec<String>,
    pub conversation: Option<Conversation>,
}

/// An agent that took part in a task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Contributor {
    /// What it was called for.
    pub role: Role,
    /// The agent's name.
    pub agent: String,
    /// The model, where one was asked for or the agent named it.
    pub model: Option<String>,
}

/// A conversation that a later call can resume.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// The agent that holds it. To any other, the id means nothing.
    pub agent: String,
    pub id: String,
    /// What it has used so far. Some agents report only that, and not what one call added.
    #[serde(default)]
    pub usage: Usage,
}

/// Why a call counts as a failed attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentFault {
    /// It exited with an error, or died.
    Crashed,
    /// It ran past its deadline.
    TimedOut,
    /// It printed nothing for too long.
    Silent,
    /// The conversation outgrew the model's context.
    ContextTooLong,
}

impl fmt::Display for AgentFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Crashed => "the agent failed",
            Self::TimedOut => "the agent timed out",
            Self::Silent => "the agent timed out in silence",
            Self::ContextTooLong => "the agent's context grew too long",
        })
    }
}

/// How a call to an agent ended.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum AgentOutcome {
    /// It came to its end, with this final message. That alone ticks nothing.
    Finished(String),
    /// It came to its end with this message, but its own permissions refused an edit. The error
    /// names the setting to change, and stops the run if the attempt changed nothing.
    Denied(String, Error),
    /// The attempt failed, for this reason and with these details.
    Failed(AgentFault, String),
    /// It met a rate or usage limit, which lifts at this time if that is known.
    Limited(Option<Timestamp>, String),
    /// It could not reach its service, or the service failed. It is called again after a wait.
    Outage(String),
    /// It is missing, not logged in or out of credit, so the run stops.
    Unavailable(Error),
    /// The call was cancelled.
    Cancelled,
}

/// How a call to an agent ended, and what it used.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AgentReply {
    /// How it ended.
    pub outcome: AgentOutcome,
    /// What it used.
    pub usage: Usage,
    /// The model that answered, if the agent names it.
    pub model: Option<String>,
    /// The commands and edits that its permissions refused, each in one line.
    pub denied: Vec<String>,
    /// The id with which a later call can resume this one's conversation.
    pub conversation_id: Option<String>,
}

impl AgentReply {
    /// A call that ended so, and used this much.
    pub fn new(outcome: AgentOutcome, usage: Usage) -> Self {
        Self { outcome, usage, model: None, denied: Vec::new(), conversation_id: None }
    }
}

impl From<AgentOutcome> for AgentReply {
    fn from(outcome: AgentOutcome) -> Self {
        Self::new(outcome, Usage::default())
    }
}

/// The last JSON object in `message` that is not inside another, fenced or not.
///
/// `{}` does not count, since it is far more often code than an answer. The search takes linear
/// time: after a false start it goes on from where the parser gave up.
pub fn last_json_object(message: &str) -> Option<Value> {
    /// A stray `{"` in prose swallows the `{"` of a real object, and fails on the byte after.
    const SWALLOWED: usize = 3;

    let mut last = None;
    let mut rest = message.as_bytes();
    while let Some(start) = rest.iter().position(|byte| *byte == b'{') {
        let candidate = &rest[start..];
        rest = candidate;
        match Map::deserialize(&mut serde_json::Deserializer::from_reader(&mut rest)) {
            Ok(object) if object.is_empty() => {}
            Ok(object) => last = Some(Value::Object(object)),
            Err(_) => {
                let read = candidate.len() - rest.len();
                rest = &candidate[read.saturating_sub(SWALLOWED).max(1)..];
            }
        }
    }
    last
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::domain::testing::seeded;

    #[test]
    fn the_last_outer_object_is_the_answer() {
        let answer = json!({"verdict": "fail", "findings": [{"message": "a } and a \" {"}]});
        for message in [
            format!("{answer}"),
            format!("Not {{\"verdict\": \"pass\"}} but:\n```json\n{answer:#}\n```\nThanks."),
            format!("if (a) {{ b(\"é\"); {answer} and `fn main() {{}}`"),
            format!("a stray {{\" then {answer}"),
            format!("{{{answer}}}"),
        ] {
            assert_eq!(last_json_object(&message).as_ref(), Some(&answer), "{message}");
        }
    }

    #[test]
    fn a_part_of_a_broken_object_is_no_answer() {
        for message in ["", "done", "[1]", "{}", r#"{"findings": [{"verdict": "pass"}], "#] {
            assert_eq!(last_json_object(message), None, "{message}");
        }
    }

    #[test]
    fn a_flood_of_false_starts_does_not_hide_the_answer() {
        for opening in ["{", "}", "{\"a\":", "{\"a\":[", "{\"", "{\"a\":\"{"] {
            let message = format!("{}\n.\n{{\"a\": 1}}", opening.repeat(30_000));
            assert_eq!(last_json_object(&message), Some(json!({"a": 1})), "{opening}");
        }
    }

    #[test]
    fn a_cost_that_is_no_amount_is_left_out() {
        let mut total = Usage::new(u64::MAX, 1, None);
        total += Usage::new(1, 1, Some(f64::NAN));
        total += Usage::new(0, 0, Some(-1.0));
        assert_eq!(total, Usage::new(u64::MAX, 2, None));
    }

    #[test]
    fn a_running_total_gives_what_was_added_unless_it_began_anew() {
        let earlier = Usage::new(10, 4, Some(0.5));
        assert_eq!(Usage::new(15, 5, Some(0.75)).since(earlier), Usage::new(5, 1, Some(0.25)));
        assert_eq!(Usage::new(3, 1, Some(0.25)).since(earlier), Usage::new(3, 1, Some(0.25)));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_answer_is_found_after_any_text(before in r#"[{}\[\]":,\\a1é \n]{0,60}"#, value in ".*") {
            let answer = json!({"answer": value});
            let message = format!("{before}\n```json\n{answer}\n```");
            prop_assert_eq!(last_json_object(&message), Some(answer));
        }
    }
}
