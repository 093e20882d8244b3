//! A TCP forwarder on loopback: one address for a client, while the path behind it breaks.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use crate::Port;

/// Carries connections from its own port to another on 127.0.0.1, until it is dropped.
#[derive(Debug)]
pub struct Forwarder {
    port: Port,
    routes: Arc<Mutex<Routes>>,
    acceptor: Option<JoinHandle<()>>,
}

#[derive(Debug, Default)]
struct Routes {
    target: Option<u16>,
    links: Vec<Arc<Link>>,
    closed: bool,
}

/// One forwarded connection. Once silent, it passes on neither bytes nor a close.
#[derive(Debug)]
struct Link {
    ends: [TcpStream; 2],
    silent: AtomicBool,
}

impl Forwarder {
    /// Starts forwarding to the port `target`.
    pub fn to(target: u16) -> Self {
        let port = Port::reserve();
        // A child that another thread is spawning holds the socket that probed the port, for a moment.
        let listener = crate::wait_for("the port", || TcpListener::bind((Ipv4Addr::LOCALHOST, port.number())).ok());
        let routes = Arc::new(Mutex::new(Routes { target: Some(target), ..Routes::default() }));
        let shared = Arc::clone(&routes);
        Self { port, routes, acceptor: Some(thread::spawn(move || accept(&listener, &shared))) }
    }

    /// The port to connect to.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// Closes the connections that are open now. New ones work.
    pub fn cut(&self) {
        self.routes.lock().links.drain(..).for_each(|link| link.cut());
    }

    /// Silences the connections that are open now, as a firewall that has forgotten them does. New ones work.
    pub fn go_silent(&self) {
        self.routes.lock().links.iter().for_each(|link| link.silent.store(true, Ordering::SeqCst));
    }

    /// Has new connections reach `target`, and leaves the open ones as they are, as a change of a DNS name does.
    pub fn divert(&self, target: u16) {
        self.routes.lock().target = Some(target);
    }

    /// Closes every connection. New ones reach `target`, or with `None` are closed at once.
    pub fn point_at(&self, target: Option<u16>) {
        self.routes.lock().target = target;
        self.cut();
    }
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.routes.lock().closed = true;
        self.cut();
        // A connection wakes the acceptor.
        if let (Ok(_), Some(acceptor)) = (TcpStream::connect((Ipv4Addr::LOCALHOST, self.port())), self.acceptor.take())
        {
            let _ = acceptor.join();
        }
    }
}

fn accept(listener: &TcpListener, routes: &Mutex<Routes>) {
    for client in listener.incoming().flatten() {
        let mut routes = routes.lock();
        if routes.closed {
            return;
        }
        if let Some(Ok(server)) = routes.target.map(|port| TcpStream::connect((Ipv4Addr::LOCALHOST, port))) {
            let link = Arc::new(Link { ends: [client, server], silent: AtomicBool::new(false) });
            for (from, to) in [(0, 1), (1, 0)] {
                let link = Arc::clone(&link);
                thread::spawn(move || link.carry(&link.ends[from], &link.ends[to]));
            }
            routes.links.push(link);
        }
    }
}

impl Link {
    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream) {
        let _ = to.set_nodelay(true);
        let mut block = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut block) {
            if !self.silent.load(Ordering::SeqCst) && to.write_all(&block[..length]).is_err() {
                break;
            }
        }
        if !self.silent.load(Ordering::SeqCst) {
            self.cut();
        }
    }

    fn cut(&self) {
        for end in &self.ends {
            let _ = end.shutdown(Shutdown::Both);
        }
    }
}
