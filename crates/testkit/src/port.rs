//! Loopback ports that parallel tests do not share.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

/// Below the range from which systems take the ports of outgoing connections.
const RANGE: Range<u16> = 12_000..32_000;

/// A free TCP port that no other user of this kit, in any process, takes while the value lives, even when nothing
/// listens on it. The UDP port of the same number serves as the lock.
#[derive(Debug)]
pub struct Port {
    number: u16,
    _lock: UdpSocket,
}

impl Port {
    /// Reserves a port.
    pub fn reserve() -> Self {
        let [port] = Self::reserve_adjacent();
        port
    }

    /// Reserves ports whose numbers follow each other.
    pub(crate) fn reserve_adjacent<const N: usize>() -> [Self; N] {
        let reserve = |number| {
            let lock = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            Some(Self { number, _lock: lock })
        };
        let reserve_from = |first| (first..).take(N).map(reserve).collect::<Option<Vec<_>>>()?.try_into().ok();
        let first = RANGE.start + (uuid::Uuid::new_v4().as_u128() % RANGE.len() as u128) as u16;
        (first..RANGE.end).chain(RANGE.start..first).find_map(reserve_from).expect("free ports on loopback")
    }

    /// The port's number.
    pub fn number(&self) -> u16 {
        self.number
    }
}
