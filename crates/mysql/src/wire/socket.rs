//! A TCP connection, with or without TLS, on which no call waits without a limit.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustls::ClientConnection;
use socket2::{SockRef, TcpKeepalive};

/// Notices a dead peer within 25 s even during a long query, and keeps an idle connection known to firewalls.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(10)).with_interval(Duration::from_secs(5)).with_retries(3);
/// rustls asks for 4 KiB at a time, which would be a system call each.
const CIPHERTEXT_BUFFER: usize = 128 << 10;

pub(super) struct Socket {
    tcp: TcpStream,
    tls: Option<Box<Tls>>,
}

struct Tls {
    session: ClientConnection,
    ciphertext: BufReader<TcpStream>,
}

impl Socket {
    /// Connects to the first of the host's addresses that answers.
    pub(super) fn connect(host: &str, port: u16, timeout: Duration) -> io::Result<Self> {
        let mut failure = io::Error::new(ErrorKind::NotFound, "the host has no address");
        for address in (host, port).to_socket_addrs()? {
            match TcpStream::connect_timeout(&address, timeout) {
                Ok(tcp) => {
                    tcp.set_nodelay(true)?;
                    SockRef::from(&tcp).set_tcp_keepalive(&KEEPALIVE)?;
                    return Ok(Self { tcp, tls: None });
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Limits each write, and each read of the TLS handshake.
    pub(super) fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
        self.tcp.set_read_timeout(Some(timeout))?;
        self.tcp.set_write_timeout(Some(timeout))
    }

    pub(super) fn start_tls(&mut self, mut session: ClientConnection) -> io::Result<()> {
        while session.is_handshaking() {
            uninterrupted(|| session.complete_io(&mut self.tcp))?;
        }
        let ciphertext = BufReader::with_capacity(CIPHERTEXT_BUFFER, self.tcp.try_clone()?);
        self.tls = Some(Box::new(Tls { session, ciphertext }));
        Ok(())
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.tls.is_some()
    }

    /// Another handle on the same connection.
    pub(super) fn handle(&self) -> io::Result<TcpStream> {
        self.tcp.try_clone()
    }

    /// Reads what has arrived, waiting up to `patience` for the first byte. Zero means that nothing came in that
    /// time; the end of the stream is an error.
    pub(super) fn read(&mut self, room: &mut [u8], patience: Duration) -> io::Result<usize> {
        match &mut self.tls {
            Some(tls) => tls.read(room, patience),
            None if wait_readable(&self.tcp, patience)? => match uninterrupted(|| self.tcp.read(room))? {
                0 => Err(ErrorKind::UnexpectedEof.into()),
                count => Ok(count),
            },
            None => Ok(0),
        }
    }

    pub(super) fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let Some(tls) = &mut self.tls else { return self.tcp.write_all(bytes) };
        while !bytes.is_empty() {
            bytes = &bytes[tls.session.writer().write(bytes)?..];
            while tls.session.wants_write() {
                uninterrupted(|| tls.session.write_tls(&mut self.tcp))?;
            }
        }
        Ok(())
    }
}

impl Tls {
    /// The socket says nothing about bytes that already left it, so it is asked only when none are held here.
    fn read(&mut self, room: &mut [u8], patience: Duration) -> io::Result<usize> {
        let began = Instant::now();
        let mut filled = 0;
        while filled < room.len() {
            match self.session.reader().read(&mut room[filled..]) {
                Ok(count @ 1..) => filled += count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let left = patience.saturating_sub(began.elapsed());
                    let held = !self.ciphertext.buffer().is_empty();
                    if !held && (filled > 0 || !wait_readable(self.ciphertext.get_ref(), left)?) {
                        break;
                    }
                    uninterrupted(|| self.session.read_tls(&mut self.ciphertext))?;
                    self.session.process_new_packets().map_err(io::Error::other)?;
                }
                // The server's last words come first; the next call meets the end again.
                _ if filled > 0 => break,
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }
}

/// Whether a read would return at once. The socket is always asked last, so time that this process spent stopped
/// never passes for the server's silence.
fn wait_readable(tcp: &TcpStream, patience: Duration) -> io::Result<bool> {
    let began = Instant::now();
    loop {
        let left = Timespec::try_from(patience.saturating_sub(began.elapsed())).ok();
        match poll(&mut [PollFd::new(tcp, PollFlags::IN)], left.as_ref()) {
            Err(Errno::INTR) => {}
            ready => return Ok(ready? > 0),
        }
    }
}

/// On a socket with a timeout even SIGCONT interrupts a call, whatever the signal handlers say.
fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
