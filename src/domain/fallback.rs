//! Which agent is called next while some are limited or down, and how long to wait if all are.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::error::{Error, ErrorCode};

/// Long enough for a weekly limit to lift.
const MAX_TOTAL_WAIT: SignedDuration = SignedDuration::from_hours(8 * 24);
const MIN_STATED_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PauseCause {
    /// A usage or rate limit, which lifts at this time if that is known.
    Limit(Option<Timestamp>),
    Outage,
}

impl PauseCause {
    /// Worded to follow an agent's name.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Limit(_) => "is at a limit",
            Self::Outage => "has an outage",
        }
    }

    fn longest_delay(self) -> Duration {
        Duration::from_mins(if self == Self::Outage { 5 } else { 15 })
    }
}

/// A time in which an agent is not called.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pause {
    pub until: Timestamp,
    pub cause: PauseCause,
    /// The agent's own words.
    pub reason: String,
    /// How many pauses directly preceded this one.
    repeats: u32,
}

#[derive(Debug)]
enum Availability {
    Untried,
    /// An earlier request found it paused. That may have passed, as when a plan is upgraded.
    Remembered(Pause),
    Paused(Pause),
    Unavailable(Error),
}

#[derive(Debug, PartialEq)]
pub enum NextStep {
    /// Call the agent with this index.
    Call(usize),
    Wait(Pause),
    GiveUp(Error),
}

/// The agents that may answer one request, the preferred one first.
#[derive(Debug)]
pub struct Fallbacks {
    agents: Vec<Availability>,
    began: Timestamp,
}

impl Fallbacks {
    /// Takes each agent's last pause, if it has not answered since.
    pub fn new(remembered: impl IntoIterator<Item = Option<Pause>>, now: Timestamp) -> Self {
        let known =
            |pause: Option<_>| pause.map_or(Availability::Untried, Availability::Remembered);
        Self { agents: remembered.into_iter().map(known).collect(), began: now }
    }

    pub fn next(&self, now: Timestamp) -> NextStep {
        use Availability::*;
        let agents = || self.agents.iter().enumerate();
        let untried = agents().filter_map(|(index, agent)| match agent {
            Untried => Some((false, index)),
            Remembered(pause) => Some((pause.until > now, index)),
            Paused(_) | Unavailable(_) => None,
        });
        if let Some((_, index)) = untried.min() {
            return NextStep::Call(index);
        }
        let paused = agents().filter_map(|(index, agent)| match agent {
            Paused(pause) => Some((index, pause)),
            _ => None,
        });
        match paused.min_by_key(|(_, pause)| pause.until.max(now)) {
            Some((_, pause)) if pause.until.duration_since(self.began) > MAX_TOTAL_WAIT => {
                NextStep::GiveUp(too_long(pause))
            }
            Some((index, pause)) if pause.until <= now => NextStep::Call(index),
            Some((_, pause)) => NextStep::Wait(pause.clone()),
            None => NextStep::GiveUp(match self.agents.first() {
                Some(Unavailable(error)) => error.clone(),
                _ => Error::internal("a request has no agent"),
            }),
        }
    }

    /// Pauses an agent until the time that it stated, or else for a delay that doubles each time.
    pub fn pause(
        &mut self,
        index: usize,
        cause: PauseCause,
        reason: String,
        first_delay: Duration,
        now: Timestamp,
    ) -> Pause {
        let repeats = match &self.agents[index] {
            Availability::Remembered(last) | Availability::Paused(last) => {
                last.repeats.saturating_add(1)
            }
            Availability::Untried | Availability::Unavailable(_) => 0,
        };
        let delay = match cause {
            PauseCause::Limit(Some(reset)) if reset > now => {
                reset.duration_since(now).unsigned_abs().max(MIN_STATED_WAIT)
            }
            _ => first_delay
                .saturating_mul(2u32.saturating_pow(repeats))
                .min(cause.longest_delay().max(first_delay)),
        };
        let until = now.checked_add(delay).unwrap_or(Timestamp::MAX);
        let pause = Pause { until, cause, reason, repeats };
        self.agents[index] = Availability::Paused(pause.clone());
        pause
    }

    /// Takes on a pause that another request is waiting out.
    pub fn share(&mut self, index: usize, pause: Pause) {
        self.agents[index] = Availability::Paused(pause);
    }

    /// Leaves out an agent that no wait would help.
    pub fn rule_out(&mut self, index: usize, error: Error) {
        self.agents[index] = Availability::Unavailable(error);
    }
}

fn too_long(Pause { cause, reason, .. }: &Pause) -> Error {
    let (what, hint) = match cause {
        PauseCause::Limit(_) => ("limit does not lift", "Raise the limit, or use another agent."),
        PauseCause::Outage => ("outage does not end", "Check the network, or use another agent."),
    };
    let message = format!("the agent's {what} within 8 days: {reason}");
    Error::new(ErrorCode::AgentUnavailable, message, hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_second(seconds).unwrap()
    }

    fn pause(agents: &mut Fallbacks, index: usize, cause: PauseCause, now: i64) -> Pause {
        agents.pause(index, cause, "why".into(), Duration::from_secs(5), at(now))
    }

    fn limit(until: i64) -> PauseCause {
        PauseCause::Limit(Some(at(until)))
    }

    #[test]
    fn without_a_stated_time_the_delay_doubles_up_to_a_bound() {
        for (cause, longest) in [(PauseCause::Outage, 300), (limit(-1), 900)] {
            let mut agents = Fallbacks::new([None], at(0));
            let delays: Vec<_> =
                (0..40).map(|_| pause(&mut agents, 0, cause, 0).until.as_second()).collect();
            assert_eq!((&delays[..3], delays[39]), (&[5, 10, 20][..], longest));
        }
    }

    #[test]
    fn each_agent_is_tried_in_order_and_then_the_first_to_return_is_awaited() {
        let mut agents = Fallbacks::new([None, None, None], at(0));
        pause(&mut agents, 0, limit(100), 0);
        assert_eq!(agents.next(at(0)), NextStep::Call(1));
        let second = pause(&mut agents, 1, limit(50), 0);
        assert_eq!(agents.next(at(0)), NextStep::Call(2));
        agents.rule_out(2, Error::cancelled());
        assert_eq!(agents.next(at(0)), NextStep::Wait(second));
        assert_eq!(agents.next(at(50)), NextStep::Call(1));
        assert_eq!(agents.next(at(100)), NextStep::Call(0));
    }

    #[test]
    fn a_remembered_pause_puts_an_agent_last_but_is_never_waited_for() {
        let earlier = pause(&mut Fallbacks::new([None], at(0)), 0, limit(100), 0);
        let mut agents = Fallbacks::new([Some(earlier), None], at(1));
        assert_eq!(agents.next(at(1)), NextStep::Call(1));
        assert_eq!(agents.next(at(100)), NextStep::Call(0));
        pause(&mut agents, 1, limit(9), 1);
        assert_eq!(agents.next(at(1)), NextStep::Call(0));
    }

    #[test]
    fn it_gives_up_after_eight_days_or_when_no_agent_is_left() {
        let mut agents = Fallbacks::new([None, None], at(0));
        agents.rule_out(1, Error::internal("second"));
        pause(&mut agents, 0, PauseCause::Outage, 8 * 24 * 3600);
        let NextStep::GiveUp(error) = agents.next(at(0)) else { panic!() };
        assert!(error.message.contains("outage does not end within 8 days"), "{error}");
        agents.rule_out(0, Error::cancelled());
        assert_eq!(agents.next(at(0)), NextStep::GiveUp(Error::cancelled()));
    }
}
