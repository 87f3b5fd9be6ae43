//! A sliding window of requests for each client.

use std::collections::{HashMap, VecDeque};
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(60);
const MAX_CLIENTS: usize = 1024;

/// An IPv4 address, or an IPv6 /64, all of which one machine can usually take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ClientAddress(IpAddr);

impl From<IpAddr> for ClientAddress {
    fn from(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }
}

/// The client has had its share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exceeded {
    pub limit: usize,
    /// How long until it has room for one more.
    pub wait: Duration,
}

/// Admits at most `limit` requests of a client in any minute. Refused ones do not count.
#[derive(Debug)]
pub struct RateLimit {
    limit: usize,
    admitted: HashMap<ClientAddress, VecDeque<Instant>>,
}

impl RateLimit {
    pub fn new(limit: usize) -> Self {
        Self { limit, admitted: HashMap::new() }
    }

    pub fn admit(&mut self, client: ClientAddress, now: Instant) -> Result<(), Exceeded> {
        if self.admitted.len() >= MAX_CLIENTS && !self.admitted.contains_key(&client) {
            self.forget_the_longest_silent();
        }
        let times = self.admitted.entry(client).or_default();
        let expired = times.partition_point(|time| now.duration_since(*time) >= WINDOW);
        times.drain(..expired);
        if times.len() < self.limit {
            times.push_back(now);
            return Ok(());
        }
        let age_of_oldest = times.front().map_or(Duration::ZERO, |time| now.duration_since(*time));
        Err(Exceeded { limit: self.limit, wait: WINDOW.saturating_sub(age_of_oldest) })
    }

    fn forget_the_longest_silent(&mut self) {
        let silent = self.admitted.iter().min_by_key(|(_, times)| times.back());
        if let Some((&client, _)) = silent {
            self.admitted.remove(&client);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use proptest::prelude::*;

    use super::*;

    fn client(number: u32) -> ClientAddress {
        IpAddr::from(Ipv4Addr::from_bits(number)).into()
    }

    proptest! {
        #![proptest_config(crate::domain::testing::seeded())]

        #[test]
        fn p49_a_request_is_refused_exactly_when_its_client_had_100_in_the_last_minute(
            steps in prop::collection::vec((0..2_u32, 0..500_u64), 300..700),
        ) {
            let (mut limit, mut now) = (RateLimit::new(100), Instant::now());
            let mut admitted = [Vec::new(), Vec::new()];
            for (number, pause) in steps {
                now += Duration::from_millis(pause);
                let earlier: &mut Vec<Instant> = &mut admitted[number as usize];
                let hundredth_last = earlier.len().checked_sub(100).map(|at| earlier[at]);
                let room_at = hundredth_last.map(|time| time + WINDOW).filter(|time| *time > now);
                let outcome = limit.admit(client(number), now);
                prop_assert_eq!(outcome.err().map(|exceeded| now + exceeded.wait), room_at);
                earlier.extend(outcome.ok().map(|()| now));
            }
        }
    }

    #[test]
    fn a_crowd_takes_bounded_memory_and_displaces_the_longest_silent() {
        let (mut limit, start) = (RateLimit::new(1), Instant::now());
        let crowd = 2 * MAX_CLIENTS as u32;
        let at = |number: u32| start + Duration::from_millis(number.into());
        (0..crowd).for_each(|number| limit.admit(client(number), at(number)).unwrap());
        assert_eq!(limit.admitted.len(), MAX_CLIENTS);
        assert!(limit.admit(client(crowd / 2), at(crowd)).is_err());
        assert!(limit.admit(client(0), at(crowd)).is_ok());
    }

    #[test]
    fn one_machine_is_one_client() {
        let client = |address: &str| ClientAddress::from(address.parse::<IpAddr>().unwrap());
        assert_eq!(client("2001:db8::1"), client("2001:db8::ffff:2"));
        assert_ne!(client("2001:db8::1"), client("2001:db8:0:1::1"));
        assert_eq!(client("::ffff:192.0.2.1"), client("192.0.2.1"));
        assert_ne!(client("::ffff:192.0.2.1"), client("::ffff:192.0.2.2"));
    }
}
