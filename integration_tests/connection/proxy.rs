//! An HTTP proxy that tunnels to ports on loopback.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};

pub const PROXY_PASSWORD: &str = "pr0xy@pass";

pub struct Proxy {
    port: u16,
    tunnels: Arc<Mutex<Vec<u16>>>,
}

impl Proxy {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            tunnels: Arc::default(),
        };
        let tunnels = Arc::clone(&proxy.tunnels);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let tunnels = Arc::clone(&tunnels);
                thread::spawn(move || serve(client, &tunnels));
            }
        });
        proxy
    }

    /// The URL with the right password.
    pub fn url(&self) -> String {
        self.url_with(&PROXY_PASSWORD.replace('@', "%40"))
    }

    pub fn url_with(&self, password: &str) -> String {
        format!("http://courier:{password}@127.0.0.1:{}", self.port)
    }

    pub fn has_tunnelled_to(&self, port: u16) -> bool {
        self.tunnels.lock().unwrap().contains(&port)
    }
}

fn serve(mut client: TcpStream, tunnels: &Mutex<Vec<u16>>) -> io::Result<()> {
    let lines = BufReader::new(&client).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let logon = BASE64_STANDARD.encode(format!("courier:{PROXY_PASSWORD}"));
    if !head.iter().any(|line| line.ends_with(&logon)) {
        return client
            .write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n");
    }
    let target = head[0].strip_prefix("CONNECT 127.0.0.1:");
    let Some(port) = target.and_then(|target| target.split(' ').next()?.parse().ok()) else {
        return client.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
    };
    tunnels.lock().unwrap().push(port);
    let server = TcpStream::connect(("127.0.0.1", port))?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let relay = |mut from: &TcpStream, mut to: &TcpStream| {
        to.set_nodelay(true)?;
        io::copy(&mut from, &mut to)?;
        to.shutdown(Shutdown::Write)
    };
    thread::scope(|scope| {
        scope.spawn(|| relay(&client, &server));
        relay(&server, &client)
    })
}
