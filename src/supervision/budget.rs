//! How often a supervisor may restart.

use std::collections::VecDeque;

use tokio::time::Instant;

/// At most `max_restarts` within any `max_seconds`.
#[derive(Debug, Clone, Copy)]
pub(super) struct RestartLimits {
    pub max_restarts: u32,
    pub max_seconds: u64,
}

impl Default for RestartLimits {
    fn default() -> Self {
        Self { max_restarts: 1, max_seconds: 5 }
    }
}

/// The recent restarts of one supervisor.
pub(super) struct Budget {
    limits: RestartLimits,
    epoch: Instant,
    /// In whole seconds since `epoch`, oldest first.
    restarts: VecDeque<u64>,
}

impl Budget {
    pub fn new(limits: RestartLimits) -> Self {
        Self { limits, epoch: Instant::now(), restarts: VecDeque::new() }
    }

    /// Counts one restart, and returns whether it is within the limits.
    ///
    /// As in OTP, a restart that is exactly `max_seconds` old still counts.
    #[must_use]
    pub fn spend(&mut self) -> bool {
        let now = self.epoch.elapsed().as_secs();
        while self.restarts.front().is_some_and(|then| now - then > self.limits.max_seconds) {
            self.restarts.pop_front();
        }
        self.restarts.push_back(now);
        self.restarts.len() <= self.limits.max_restarts as usize
    }
}
