//! Lets the reader of a command's output end the command after a delay.

use std::time::Duration;

use tokio::sync::watch;

use super::clock::sleep_while_awake;

/// Ends a command when it runs out. The command's last output is still read. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct Countdown(watch::Sender<Option<Duration>>);

impl Countdown {
    /// Starts it, or with `None` calls it off. Setting the same delay again does not restart it.
    pub fn set(&self, delay: Option<Duration>) {
        self.0.send_if_modified(|current| std::mem::replace(current, delay) != delay);
    }

    pub(super) async fn ran_out(&self) {
        let mut changes = self.0.subscribe();
        loop {
            let delay = *changes.borrow_and_update();
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = sleep_while_awake(delay.unwrap_or_default()), if delay.is_some() => return,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn it_can_be_called_off_but_is_not_prolonged_by_repeating_it() {
        let (countdown, began, seconds) =
            (Countdown::default(), Instant::now(), Duration::from_secs);
        let setting = async {
            for delay in [Some(3), None, Some(5), Some(5)] {
                countdown.set(delay.map(seconds));
                sleep(seconds(2)).await;
            }
        };
        tokio::join!(setting, countdown.ran_out());
        assert_eq!(began.elapsed(), seconds(9));
    }
}
