//! The running simulator, and what it records.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread;
use std::time::{Duration, Instant};

use openssl::ssl::SslAcceptor;
use socket2::SockRef;

use super::connection::{self, Ending};
use super::fault::Fault;
use super::message::Request;
use crate::data::system::System;
use crate::lock;
use crate::query::Version;

type Hook = Box<dyn FnMut(&Request, &mut System) -> Option<Fault> + Send>;

/// One entry of the request log.
#[derive(Debug, Clone)]
pub struct Exchange {
    /// What the client sent.
    pub request: Request,
    /// When, in real time.
    pub arrived: Instant,
    /// The reply's status; 0 if there was no reply.
    pub status: u16,
    /// The reply's rows, not counting expanded ones.
    pub rows: usize,
    /// The size of the reply's body, after compression.
    pub bytes: usize,
    /// The same before compression.
    pub plain_bytes: usize,
    /// The rows that `$skip` and `$skiptoken` passed over.
    pub skipped_rows: usize,
    /// What it cost by the cost model.
    pub cost: Duration,
    /// The fault that the hook chose.
    pub fault: Option<Fault>,
}

/// Totals since the start, or since [`Simulator::reset_records`].
#[derive(Debug, Clone, Default)]
pub struct Counters {
    /// Requests received.
    pub requests: usize,
    /// Most requests that were waiting for their reply at one time.
    pub peak_concurrency: usize,
    /// Requests whose credentials were refused.
    pub failed_logons: usize,
    /// Security sessions opened: logons that came without a valid cookie.
    pub sessions: usize,
    /// OAuth tokens issued.
    pub tokens: usize,
    /// Rows sent.
    pub rows_sent: usize,
    /// Bytes of bodies sent.
    pub bytes_sent: usize,
    /// The same before compression.
    pub plain_bytes_sent: usize,
    /// Rows that `$skip` and `$skiptoken` passed over.
    pub rows_skipped: usize,
    /// The sum of the cost model.
    pub cost: Duration,
}

#[derive(Default)]
pub(crate) struct Records {
    pub(crate) arrivals: usize,
    pub(crate) in_flight: usize,
    pub(crate) counters: Counters,
    log: Vec<Exchange>,
}

impl Records {
    pub(crate) fn add(&mut self, exchange: Exchange) {
        self.counters.rows_sent += exchange.rows;
        self.counters.bytes_sent += exchange.bytes;
        self.counters.plain_bytes_sent += exchange.plain_bytes;
        self.counters.rows_skipped += exchange.skipped_rows;
        self.counters.cost += exchange.cost;
        self.log.push(exchange);
    }
}

pub(crate) struct Shared {
    system: RwLock<System>,
    pub(crate) scheme: &'static str,
    pub(crate) hook: Mutex<Option<Hook>>,
    pub(crate) records: Mutex<Records>,
    /// Work processes in use, and the signal that one is free again.
    pub(crate) busy: Mutex<usize>,
    pub(crate) freed: Condvar,
    /// Open sockets by serial number; `None` once the simulator has stopped.
    sockets: Mutex<Option<HashMap<usize, Arc<TcpStream>>>>,
}

impl Shared {
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, System> {
        self.system.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, System> {
        self.system.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn counters(&self) -> Counters {
        let logons = self.read().access.tally();
        let counters = lock(&self.records).counters.clone();
        Counters {
            failed_logons: logons.failed,
            sessions: logons.sessions,
            tokens: logons.tokens,
            ..counters
        }
    }

    pub(crate) fn reset_records(&self) {
        self.read().access.reset_tally();
        let mut records = lock(&self.records);
        records.log.clear();
        records.counters = Counters::default();
    }
}

/// A system listening on a loopback port, until this is dropped.
pub struct Simulator {
    shared: Arc<Shared>,
    address: SocketAddr,
}

impl Simulator {
    /// Serves plain HTTP on a free port.
    pub fn start(system: System) -> Self {
        Self::listen(system, 0, None).expect("loopback has a free port")
    }

    /// Serves HTTPS on a free port. The acceptor holds the certificate, and may demand the client's.
    pub fn start_tls(system: System, tls: SslAcceptor) -> Self {
        Self::listen(system, 0, Some(tls)).expect("loopback has a free port")
    }

    /// Serves on this loopback port, or on a free one if it is 0.
    pub fn listen(system: System, port: u16, tls: Option<SslAcceptor>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let address = listener.local_addr()?;
        let shared = Arc::new(Shared {
            system: RwLock::new(system),
            scheme: if tls.is_some() { "https" } else { "http" },
            hook: Mutex::default(),
            records: Mutex::default(),
            busy: Mutex::default(),
            freed: Condvar::new(),
            sockets: Mutex::new(Some(HashMap::new())),
        });
        let accepting = Arc::clone(&shared);
        thread::Builder::new().spawn(move || accept(&accepting, &listener, tls))?;
        Ok(Self { shared, address })
    }

    /// The base URL, such as `http://127.0.0.1:40123`, with the system's path prefix.
    pub fn url(&self) -> String {
        format!(
            "{}://{}{}",
            self.shared.scheme,
            self.address,
            self.shared.read().path_prefix
        )
    }

    /// The URL of a service.
    pub fn service_url(&self, service: &str, version: Version) -> String {
        self.url() + &version.path(service)
    }

    /// The port it listens on.
    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Looks at or changes the system, between two requests.
    pub fn with<T>(&self, act: impl FnOnce(&mut System) -> T) -> T {
        act(&mut self.shared.write())
    }

    /// Every row of a set, in key order.
    pub fn rows(&self, table: &str) -> Vec<serde_json::Value> {
        self.with(|system| system.table(table).rows())
    }

    /// Runs `hook` before each request, in place of any earlier hook.
    pub fn on_request(
        &self,
        hook: impl FnMut(&Request, &mut System) -> Option<Fault> + Send + 'static,
    ) {
        *lock(&self.shared.hook) = Some(Box::new(hook));
    }

    /// Removes the hook.
    pub fn clear_hook(&self) {
        *lock(&self.shared.hook) = None;
    }

    /// The request log, in order of arrival.
    pub fn log(&self) -> Vec<Exchange> {
        let mut log = lock(&self.shared.records).log.clone();
        log.sort_by_key(|exchange| exchange.request.number);
        log
    }

    /// The totals.
    pub fn counters(&self) -> Counters {
        self.shared.counters()
    }

    /// Empties the log and zeroes the counters.
    pub fn reset_records(&self) {
        self.shared.reset_records();
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        for socket in lock(&self.shared.sockets)
            .take()
            .into_iter()
            .flat_map(HashMap::into_values)
        {
            let _ = socket.shutdown(Shutdown::Both);
        }
        // Wakes the accepting thread, which then finds that it has been stopped.
        if let Ok(socket) = TcpStream::connect(self.address) {
            reset_on_close(&socket);
        }
    }
}

fn accept(shared: &Arc<Shared>, listener: &TcpListener, tls: Option<SslAcceptor>) {
    for (serial, socket) in listener.incoming().enumerate() {
        let mut sockets = lock(&shared.sockets);
        let Some(sockets) = sockets.as_mut() else {
            return;
        };
        let Ok(socket) = socket.map(Arc::new) else {
            continue;
        };
        sockets.insert(serial, Arc::clone(&socket));
        let (shared, tls) = (Arc::clone(shared), tls.clone());
        thread::spawn(move || {
            let _ = socket.set_nodelay(true);
            // A panic in a hook must fail the request, not leave it hanging.
            let served = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                converse(&shared, &socket, tls)
            }));
            if !matches!(served, Ok(Ending::Close)) {
                reset_on_close(&socket);
            }
            lock(&shared.sockets)
                .as_mut()
                .map(|sockets| sockets.remove(&serial));
        });
    }
}

fn converse(shared: &Shared, socket: &TcpStream, tls: Option<SslAcceptor>) -> Ending {
    let served = match tls.map(|tls| tls.accept(socket)) {
        None => connection::serve(shared, socket),
        Some(Ok(stream)) => connection::serve(shared, stream),
        Some(Err(_)) => return Ending::Close,
    };
    match served {
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            let _ = io::Write::write_all(
                &mut &*socket,
                b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\n\r\n",
            );
            Ending::Close
        }
        // Resetting after the client has hung up keeps thousands of runs from using up the ports.
        served => served.unwrap_or(Ending::Reset),
    }
}

fn reset_on_close(socket: &TcpStream) {
    let _ = SockRef::from(socket).set_linger(Some(Duration::ZERO));
}
