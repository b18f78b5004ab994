//! HTTP/1.1 by hand, so that a test decides every byte that is sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub struct Connection(BufReader<TcpStream>);

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: String,
}

impl Connection {
    pub fn open(address: &str) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(super::PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    /// `line` is a method and a path. `Host` is added unless it is given.
    pub fn send(
        &mut self,
        line: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> Response {
        self.start(line, headers, body);
        self.response()
    }

    /// Sends a request, and does not wait for its response.
    pub fn start(&mut self, line: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) {
        let mut head = format!("{line} HTTP/1.1\r\nContent-Length: {}\r\n", body.as_ref().len());
        if headers.iter().all(|(name, _)| *name != "Host") {
            head += &format!("Host: {}\r\n", self.0.get_ref().peer_addr().unwrap());
        }
        headers.iter().for_each(|(name, value)| head += &format!("{name}: {value}\r\n"));
        self.write([head.as_bytes(), b"\r\n", body.as_ref()].concat());
    }

    /// Waits until a response has begun, and takes nothing of it.
    pub fn await_bytes(&self) {
        self.0.get_ref().peek(&mut [0]).unwrap();
    }

    /// The next message of an event stream whose head has been read. `None` at its end.
    pub fn event(&mut self) -> Option<Value> {
        let mut event = Vec::new();
        while !event.ends_with(b"\n\n") {
            let mut size = String::new();
            self.0.read_line(&mut size).ok()?;
            let size = usize::from_str_radix(size.trim(), 16).ok().filter(|size| *size > 0)?;
            let mut chunk = vec![0; size + 2];
            self.0.read_exact(&mut chunk).ok()?;
            event.extend(
                Some(&chunk[..size]).filter(|chunk| *chunk != b":\n\n").into_iter().flatten(),
            );
        }
        Some(
            serde_json::from_slice(event.strip_prefix(b"event: message\ndata: ").unwrap()).unwrap(),
        )
    }

    pub fn response(&mut self) -> Response {
        let mut lines =
            self.0.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let status = lines.next().expect("the connection was closed with no response");
        let status = status.split(' ').nth(1).unwrap().parse().unwrap();
        let header =
            |line: String| line.split_once(": ").map(|(name, value)| (name.into(), value.into()));
        let mut response =
            Response { status, headers: lines.filter_map(header).collect(), body: String::new() };
        let length = response.header("content-length").map_or(0, |length| length.parse().unwrap());
        self.0.by_ref().take(length).read_to_string(&mut response.body).unwrap();
        response
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| &**value)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        self.json().get("result").unwrap_or_else(|| panic!("no result: {self:?}")).clone()
    }

    #[track_caller]
    pub fn assert_error(&self, status: u16, code: i64, cause: &str) {
        assert_eq!(self.status, status, "{self:?}");
        super::assert_error(&self.json(), code, cause);
    }
}
