//! Packets over a socket.

mod buffer;
mod socket;

use std::io;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use rustls::ClientConnection;

pub(crate) use self::buffer::MAX_PACKET;
use self::buffer::{HEADER, MAX_FRAME, ReadBuffer};
use self::socket::Socket;
use crate::error::Cause;
use crate::options::ConnectOptions;
use crate::server_error::{ERROR, ServerError};

/// The first byte of a packet that reports success, or that carries an event.
pub(crate) const OK: u8 = 0x00;

/// Whether `packet` ends a list of columns, rows or events. A row can start with the same byte, but is then longer.
pub(crate) fn is_end(packet: &[u8]) -> bool {
    packet.first() == Some(&0xfe) && packet.len() < 9
}

pub(crate) struct Wire {
    socket: Socket,
    buffer: ReadBuffer,
    /// The number of the next frame to send. Those received are not checked: a server that hangs up numbers its last
    /// error as it likes, and that error is worth more than a complaint about its number.
    sequence: u8,
    timeout: Duration,
    /// When the server last sent a byte, or was last asked for one.
    quiet_since: Instant,
}

impl Wire {
    pub(crate) fn connect(options: &ConnectOptions) -> Result<Self, Cause> {
        let timeout = options.connect_timeout;
        let socket = Socket::connect(options.bare_host(), options.port, timeout).map_err(Cause::Unreachable)?;
        socket.set_timeout(timeout)?;
        Ok(Self { socket, buffer: ReadBuffer::new(), sequence: 0, timeout, quiet_since: Instant::now() })
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout
    }

    pub(crate) fn set_timeout(&mut self, timeout: Duration) -> Result<(), Cause> {
        self.timeout = timeout;
        Ok(self.socket.set_timeout(timeout)?)
    }

    pub(crate) fn start_tls(&mut self, session: ClientConnection) -> io::Result<()> {
        // Bytes that came in the clear must not pass for the start of the protected stream.
        if !self.buffer.is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "stray bytes before the TLS handshake"));
        }
        self.socket.start_tls(session)
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        self.socket.is_encrypted()
    }

    /// Another handle on the socket, with which to shut it down.
    pub(crate) fn handle(&self) -> Result<TcpStream, Cause> {
        Ok(self.socket.handle()?)
    }

    /// Sends the packet that opens an exchange.
    pub(crate) fn send_command(&mut self, packet: &[u8]) -> Result<(), Cause> {
        self.sequence = 0;
        self.send(packet)
    }

    /// Sends the next packet of an exchange.
    pub(crate) fn send(&mut self, packet: &[u8]) -> Result<(), Cause> {
        let mut bytes = Vec::with_capacity(HEADER + packet.len().min(MAX_FRAME));
        for frame in frames(packet) {
            bytes.clear();
            put_frame(&mut bytes, frame, self.sequence);
            self.sequence = self.sequence.wrapping_add(1);
            self.socket.write(&bytes).map_err(|error| self.last_words().unwrap_or(error.into()))?;
        }
        self.quiet_since = Instant::now();
        Ok(())
    }

    /// The error with which the server hung up, such as that a packet was too large for it.
    fn last_words(&mut self) -> Option<Cause> {
        self.wait(Duration::ZERO).ok()?;
        self.peek().filter(|packet| packet.first() == Some(&ERROR)).map(ServerError::read)
    }

    /// Waits for the next packet and lends it. An error packet becomes an error.
    #[inline(always)]
    pub(crate) fn receive(&mut self) -> Result<&[u8], Cause> {
        while !self.wait(self.timeout)? {}
        let Some((packet, sequence)) = self.buffer.take() else { return Err(Cause::OutOfStep) };
        self.sequence = sequence.wrapping_add(1);
        if packet.first() == Some(&ERROR) { Err(ServerError::read(packet)) } else { Ok(packet) }
    }

    /// The first 16 MiB of the next packet, if `receive` would not touch the socket.
    #[inline]
    pub(crate) fn peek(&self) -> Option<&[u8]> {
        self.buffer.peek()
    }

    /// Waits up to `patience` until a whole packet is here. Silence adds up over calls, and ends in an error.
    #[inline(always)]
    pub(crate) fn wait(&mut self, patience: Duration) -> Result<bool, Cause> {
        self.buffer.release();
        if self.peek().is_some() { Ok(true) } else { self.read_packet(patience) }
    }

    fn read_packet(&mut self, patience: Duration) -> Result<bool, Cause> {
        let began = Instant::now();
        while self.peek().is_none() {
            let left = patience.saturating_sub(began.elapsed());
            let bearable = self.timeout.saturating_sub(self.quiet_since.elapsed());
            if self.buffer.fill(|room| Ok(self.socket.read(room, left.min(bearable))?))? == 0 {
                return if bearable <= left { Err(Cause::Silent(self.timeout)) } else { Ok(false) };
            }
            self.quiet_since = Instant::now();
        }
        Ok(true)
    }
}

/// Cuts a packet into frames. The last is shorter than `MAX_FRAME`, and so may be empty.
fn frames(packet: &[u8]) -> impl Iterator<Item = &[u8]> {
    let full = packet.chunks_exact(MAX_FRAME);
    let last = full.remainder();
    full.chain([last])
}

fn put_frame(out: &mut Vec<u8>, frame: &[u8], sequence: u8) {
    let [low, middle, high, ..] = frame.len().to_le_bytes();
    out.extend([low, middle, high, sequence]);
    out.extend_from_slice(frame);
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_write_that_stalls_is_told_as_a_timeout() {
        let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
        let (host, port) = ("127.0.0.1".to_owned(), deaf.local_addr().unwrap().port());
        let mut wire = Wire::connect(&ConnectOptions { host, port, ..ConnectOptions::default() }).unwrap();
        wire.set_timeout(Duration::from_millis(20)).unwrap();
        let packet = vec![0; 1 << 20];
        let cause = (0..1024).find_map(|_| wire.send(&packet).err()).unwrap();
        assert_eq!(cause.to_string(), "the connection was lost: timed out");
    }
}
