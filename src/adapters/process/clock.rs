//! Waits that stay right when the machine sleeps.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::sleep;

/// Time is taken in steps, so that one gap, however long, costs at most this much.
const STEP: Duration = Duration::from_secs(1);

/// Waits until this process has run for `duration`.
///
/// The monotonic clock would not do: it goes on while a virtual machine's host sleeps.
pub async fn sleep_while_awake(duration: Duration) {
    let mut left = duration;
    while !left.is_zero() {
        sleep(left.min(STEP)).await;
        left = left.saturating_sub(STEP);
    }
}

/// Waits until the wall clock, which `now` reads, shows `time`. One timer would end late by as
/// long as the machine has slept.
pub async fn sleep_until(time: Timestamp, now: impl Fn() -> Timestamp) {
    while let Ok(left) = Duration::try_from(time.duration_since(now()))
        && !left.is_zero()
    {
        sleep(left.min(STEP)).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::pin::pin;

    use futures_util::FutureExt;
    use tokio::time::{Instant, advance};

    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    #[tokio::test(start_paused = true)]
    async fn a_gap_does_not_count_against_a_deadline() {
        let mut deadline = pin!(sleep_while_awake(60 * STEP));
        assert_eq!(deadline.as_mut().now_or_never(), None);
        advance(HOUR).await;
        let woke = Instant::now();
        deadline.await;
        assert_eq!(woke.elapsed(), 59 * STEP);
    }

    #[tokio::test(start_paused = true)]
    async fn a_wait_for_a_time_of_day_ends_once_the_wall_clock_has_jumped_past_it() {
        let (wall, began) = (Cell::new(Timestamp::UNIX_EPOCH), Instant::now());
        let mut waiting = pin!(sleep_until(wall.get() + HOUR, || wall.get()));
        assert_eq!(waiting.as_mut().now_or_never(), None);
        wall.set(wall.get() + 2 * HOUR);
        waiting.await;
        assert_eq!(began.elapsed(), STEP);
    }
}
