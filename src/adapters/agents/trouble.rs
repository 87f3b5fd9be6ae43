//! Sorts the errors that agents report. Only error fields come here, never ordinary output.

use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::domain::text::head_and_tail;

const MINUTE: SignedDuration = SignedDuration::from_mins(1);
const MAX_MESSAGE_BYTES: usize = 4096;

const CREDIT_WORDS: [&str; 7] = [
    "insufficient_quota",
    "credit balance",
    "out of credits",
    "credits are depleted",
    "insufficient credits",
    "insufficient balance",
    "quota exceeded. check your plan",
];
const CONTEXT_WORDS: [&str; 5] = [
    "context window",
    "context length",
    "context_length_exceeded",
    "prompt is too long",
    "input token count",
];
const USAGE_LIMIT_WORDS: [&str; 5] =
    ["usage limit", "usage_limit", "usagelimit", "will reset", "exhausted your"];
const BUSY_WORDS: [&str; 6] =
    ["rate limit", "rate_limit", "too many requests", "overloaded", "high demand", "at capacity"];
const LOGIN_WORDS: [&str; 8] = [
    "api key",
    "api-key",
    "unauthorized",
    "authentication",
    "not logged in",
    "log in again",
    "sign in again",
    "missing environment variable",
];

/// What went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Login,
    Credit,
    /// The program or the service refuses how it was set up: a flag, a model's name.
    Setup,
    /// An allowance is spent, typically for hours.
    UsageLimit,
    /// A rate limit or an overloaded service, which the agent's own retries may outlast.
    Busy,
    Context,
    Other,
}

impl Cause {
    /// The cause of an error with this HTTP status, if it has one, and this text.
    pub fn of(status: Option<u64>, text: &str) -> Self {
        let text = text.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
        // Services send 400, 403 and 429 for several causes, so their words come first.
        match status {
            Some(401) => Self::Login,
            Some(402) => Self::Credit,
            _ if says(&CREDIT_WORDS) => Self::Credit,
            _ if says(&USAGE_LIMIT_WORDS) => Self::UsageLimit,
            Some(429 | 500..=599) => Self::Busy,
            _ if says(&CONTEXT_WORDS) => Self::Context,
            _ if says(&BUSY_WORDS) => Self::Busy,
            _ if says(&LOGIN_WORDS) => Self::Login,
            Some(403) => Self::Login,
            Some(404) => Self::Setup,
            Some(413) => Self::Context,
            _ => Self::Other,
        }
    }

    /// Whether waiting cures it.
    pub fn passes(self) -> bool {
        matches!(self, Self::UsageLimit | Self::Busy)
    }
}

/// When a limit lifts, in the forms that agents give.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reset {
    At(Timestamp),
    After(SignedDuration),
    /// On the local clock, today.
    LocalTime(Time),
    LocalDateTime(DateTime),
}

impl Reset {
    /// Reads "retry after 90s", "try again at 6:04 AM" and "try again at Jan 2nd, 2027 6:04 AM".
    fn stated_in(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let after = |phrase: &str| Some(text.split_once(phrase)?.1.split_whitespace());
        let delay = ["retry after ", "retry in ", "reset after ", "try again in "]
            .into_iter()
            .find_map(|phrase| after(phrase)?.next()?.trim_end_matches(['.', ']']).parse().ok());
        if let Some(delay) = delay {
            return Some(Self::After(delay));
        }
        let words: Vec<&str> =
            after("try again at ")?.take(5).map(|word| word.trim_end_matches(['.', ','])).collect();
        let time = |clock, half| Time::strptime("%I:%M %p", format!("{clock} {half}")).ok();
        match words[..] {
            [clock, half, ..] if clock.contains(':') => time(clock, half).map(Self::LocalTime),
            [month, day, year, clock, half] => {
                let day = day.trim_end_matches(char::is_alphabetic);
                let date = jiff::civil::Date::strptime("%b %d %Y", format!("{month} {day} {year}"));
                Some(Self::LocalDateTime(date.ok()?.to_datetime(time(clock, half)?)))
            }
            _ => None,
        }
    }

    pub fn is_local(self) -> bool {
        matches!(self, Self::LocalTime(_) | Self::LocalDateTime(_))
    }

    /// The moment that is meant, if it is still to come. `zone` is the local clock's offset.
    pub fn resolve(self, now: Timestamp, zone: Option<Offset>) -> Option<Timestamp> {
        // A clock time has lost its seconds, so the limit may last until that minute's end.
        let local = |shown| zone?.to_timestamp(shown).ok()?.checked_add(MINUTE).ok();
        let moment = match self {
            Self::At(moment) => moment,
            Self::After(delay) => now.checked_add(delay).ok()?,
            Self::LocalTime(time) => local(zone?.to_datetime(now).date().to_datetime(time))?,
            Self::LocalDateTime(shown) => local(shown)?,
        };
        (moment > now).then_some(moment)
    }
}

/// An error that an agent reported.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trouble {
    pub cause: Cause,
    pub message: String,
    pub reset: Option<Reset>,
}

impl Trouble {
    pub fn new(cause: Cause, message: &str) -> Self {
        let message = head_and_tail(message.trim(), MAX_MESSAGE_BYTES);
        Self { cause, reset: Reset::stated_in(&message), message }
    }

    /// An error of which only the status and the message are known.
    pub fn reported(status: Option<u64>, message: &str) -> Self {
        Self::new(Cause::of(status, message), message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_and_its_words_give_the_cause() {
        for (status, text, cause) in [
            (Some(401), "rate limit", Cause::Login),
            (Some(400), "API key not valid", Cause::Login),
            (Some(429), "Too many calls with this API key", Cause::Busy),
            (Some(429), "input token count per minute", Cause::Busy),
            (Some(429), r#"{"code":"insufficient_quota"}"#, Cause::Credit),
            (Some(400), "Your credit balance is low", Cause::Credit),
            (Some(403), "Weekly usage limit reached", Cause::UsageLimit),
            (Some(403), "no", Cause::Login),
            (Some(404), "no such model", Cause::Setup),
            (Some(529), "", Cause::Busy),
            (Some(400), "Prompt is too long", Cause::Context),
            (None, "connection reset", Cause::Other),
        ] {
            assert_eq!(Cause::of(status, text), cause, "{status:?} {text}");
        }
    }

    #[test]
    fn a_stated_reset_becomes_a_moment_to_come() {
        let now = "2030-03-01T23:00:00Z".parse().unwrap();
        for (text, moment) in [
            ("[Suggested retry after 7200s.]", Some("2030-03-02T01:00:00Z")),
            ("Your quota will reset after 1h2m3s.", Some("2030-03-02T00:02:03Z")),
            ("Please try again in 1.5s.", Some("2030-03-01T23:00:01.5Z")),
            ("or try again at 6:04 AM.", Some("2030-03-02T04:05:00Z")),
            ("Try again at Mar 3rd, 2030 12:30 PM.", Some("2030-03-03T10:31:00Z")),
            ("try again at 12:10 AM.", None),
            ("try again at noon", None),
            ("retry after 999999999999999999s", None),
        ] {
            let reset = Trouble::reported(None, text).reset;
            let found = reset.and_then(|reset| reset.resolve(now, Some(Offset::constant(2))));
            assert_eq!(found, moment.map(|moment| moment.parse().unwrap()), "{text}");
        }
    }
}
