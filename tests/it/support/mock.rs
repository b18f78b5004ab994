//! An HTTP server on loopback, which plays an API or an issuer.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Mock {
    pub address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

/// Takes a request, and gives a status with any headers, and a body. With none it stays silent.
pub trait Script: Fn(&str) -> Option<(String, String)> + Clone + Send + 'static {}

impl<T: Fn(&str) -> Option<(String, String)> + Clone + Send + 'static> Script for T {}

impl Mock {
    pub fn start(script: impl Script) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), script)
    }

    pub fn on(listener: TcpListener, script: impl Script) -> Self {
        let mock =
            Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let (requests, script) = (requests.clone(), script.clone());
                std::thread::spawn(move || answer(stream.unwrap(), &requests, script));
            }
        });
        mock
    }

    /// Each one whole, head and body.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    pub fn last(&self) -> String {
        self.requests().pop().unwrap()
    }
}

fn answer(stream: TcpStream, requests: &Mutex<Vec<String>>, script: impl Script) {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
    let body = reader.by_ref().take(length.map_or(0, |length| length.parse().unwrap()));
    let request = format!("{}\n\n{}", head.join("\n"), std::io::read_to_string(body).unwrap());
    requests.lock().unwrap().push(request.clone());
    let _ = match script(&request) {
        Some((status, body)) => {
            write!(reader.get_mut(), "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}")
        }
        None => reader.read(&mut [0]).map(drop),
    };
}
