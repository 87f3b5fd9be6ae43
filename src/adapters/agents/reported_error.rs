//! Classifies the errors that agents report. It gets only error fields, never ordinary output.

use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::domain::outage::names_outage;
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

/// The cause of a reported error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReportedErrorKind {
    Login,
    Credit,
    /// It stopped at the cost that the run's budget had left.
    Budget,
    /// The program or the service rejects its configuration, such as a flag or a model name.
    Setup,
    /// A usage quota is exhausted, typically for hours.
    UsageLimit,
    /// A rate limit or an overloaded service, which the agent's own retries may outlast.
    Busy,
    /// The network is lost, or the service fails.
    Outage,
    ContextTooLong,
    Other,
}

impl ReportedErrorKind {
    /// Classifies an error by its text and its HTTP status, if any.
    pub fn classify(status: Option<u64>, text: &str) -> Self {
        let text = text.to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
        // Services send 400, 403 and 429 for several causes, so the text is checked first.
        match status {
            Some(401) => Self::Login,
            Some(402) => Self::Credit,
            _ if mentions(&CREDIT_WORDS) => Self::Credit,
            _ if mentions(&USAGE_LIMIT_WORDS) => Self::UsageLimit,
            Some(429 | 529) => Self::Busy,
            Some(408 | 500..=599) => Self::Outage,
            _ if mentions(&CONTEXT_WORDS) => Self::ContextTooLong,
            _ if mentions(&BUSY_WORDS) => Self::Busy,
            // A login that cannot be checked or renewed for lack of a network is not lost.
            None if names_outage(&text) => Self::Outage,
            _ if mentions(&LOGIN_WORDS) => Self::Login,
            Some(403) => Self::Login,
            Some(404) => Self::Setup,
            Some(413) => Self::ContextTooLong,
            _ => Self::Other,
        }
    }

    /// Whether the error goes away with time.
    pub fn is_temporary(self) -> bool {
        matches!(self, Self::UsageLimit | Self::Busy | Self::Outage)
    }
}

/// When a limit resets, in the forms that agents report.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LimitReset {
    At(Timestamp),
    After(SignedDuration),
    /// A time today, in the local time zone.
    LocalTime(Time),
    LocalDateTime(DateTime),
}

impl LimitReset {
    /// Reads "retry after 90s", "try again at 6:04 AM" and "try again at Jan 2nd, 2027 6:04 AM".
    fn parse(text: &str) -> Option<Self> {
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

    /// The reset time, if it is in the future. `zone` is the local UTC offset.
    pub fn resolve(self, now: Timestamp, zone: Option<Offset>) -> Option<Timestamp> {
        // A time of day has no seconds, so the limit may last until the end of that minute.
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
pub struct ReportedError {
    pub kind: ReportedErrorKind,
    pub message: String,
    pub reset: Option<LimitReset>,
}

impl ReportedError {
    pub fn new(kind: ReportedErrorKind, message: &str) -> Self {
        let message = head_and_tail(message.trim(), MAX_MESSAGE_BYTES);
        Self { kind, reset: LimitReset::parse(&message), message }
    }

    /// An error of which only the status and the message are known.
    pub fn from_status(status: Option<u64>, message: &str) -> Self {
        Self::new(ReportedErrorKind::classify(status, message), message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_and_message_give_the_kind() {
        for (status, text, kind) in [
            (Some(401), "rate limit", ReportedErrorKind::Login),
            (Some(400), "API key not valid", ReportedErrorKind::Login),
            (Some(429), "Too many calls with this API key", ReportedErrorKind::Busy),
            (Some(429), "input token count per minute", ReportedErrorKind::Busy),
            (Some(429), r#"{"code":"insufficient_quota"}"#, ReportedErrorKind::Credit),
            (Some(400), "Your credit balance is low", ReportedErrorKind::Credit),
            (Some(403), "Weekly usage limit reached", ReportedErrorKind::UsageLimit),
            (Some(403), "no", ReportedErrorKind::Login),
            (Some(404), "no such model", ReportedErrorKind::Setup),
            (Some(529), "", ReportedErrorKind::Busy),
            (Some(400), "Prompt is too long", ReportedErrorKind::ContextTooLong),
            (Some(502), "", ReportedErrorKind::Outage),
            (None, "connection reset", ReportedErrorKind::Outage),
            (None, "authentication: network error", ReportedErrorKind::Outage),
            (Some(400), "bad tool result: connection reset", ReportedErrorKind::Other),
        ] {
            assert_eq!(ReportedErrorKind::classify(status, text), kind, "{status:?} {text}");
        }
    }

    #[test]
    fn a_reset_in_a_message_resolves_to_a_future_time() {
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
            let reset = ReportedError::from_status(None, text).reset;
            let found = reset.and_then(|reset| reset.resolve(now, Some(Offset::constant(2))));
            assert_eq!(found, moment.map(|moment| moment.parse().unwrap()), "{text}");
        }
    }
}
