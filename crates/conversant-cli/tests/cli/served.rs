//! A running `conversant serve`, spoken to over a plain socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub struct Served {
    child: Child,
    pub address: String,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

pub fn asking(text: &str) -> Value {
    json!({ "model": "conversant", "messages": [{ "role": "user", "content": text }] })
}

/// `body` with `more` fields.
pub fn with(mut body: Value, more: Value) -> Value {
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

/// The limit only ends a test that would hang.
#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never came about");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Served {
    pub fn start(mut command: Command) -> Self {
        let (mut child, mut line) = (command.args(["--listen", "127.0.0.1:0"]).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let served = Self { child, address: line.trim().replace("listening on http://", "") };
        assert!(!line.is_empty(), "{}", served.log());
        served
    }

    /// Stops the server, and returns its standard error.
    pub fn log(mut self) -> String {
        let _ = self.child.kill();
        std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap()
    }

    /// `line` is a method and a path, and each of `headers` has its line end. HTTP/1.0 keeps the body plain.
    pub fn open(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut connection = TcpStream::connect(&self.address).unwrap();
        let host = if headers.contains("host:") { String::new() } else { format!("host: {}\r\n", self.address) };
        let request = format!("{line} HTTP/1.0\r\n{host}{headers}content-length: {}\r\n\r\n{body}", body.len());
        // A body that is too large is refused before its end.
        let _ = connection.write_all(request.as_bytes());
        connection
    }

    pub fn send(&self, line: &str, headers: &str, body: &str) -> Answer {
        let mut bytes = Vec::new();
        let _ = self.open(line, headers, body).read_to_end(&mut bytes);
        let text = String::from_utf8(bytes).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    pub fn chat(&self, body: &Value) -> Answer {
        self.send("POST /v1/chat/completions", "", &body.to_string())
    }

    pub fn upload(&self, headers: &str, name: &str, text: &str) -> Answer {
        let part = format!("--X\r\ncontent-disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\r\n");
        let headers = format!("{headers}content-type: multipart/form-data; boundary=X\r\n");
        self.send("POST /v1/documents", &headers, &format!("{part}{text}\r\n--X--\r\n"))
    }

    pub fn in_flight(&self) -> usize {
        let metrics = self.send("GET /metrics", "", "").body;
        metrics.lines().find_map(|line| line.strip_prefix("conversant_requests_in_flight ")?.parse().ok()).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Answer {
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    /// The end of a stream is a string.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        assert_eq!(self.status, 200, "{}", self.body);
        let data = self.body.lines().filter_map(|line| line.strip_prefix("data: "));
        data.map(|data| serde_json::from_str(data).unwrap_or_else(|_| data.into())).collect()
    }

    /// Of a whole response or a stream.
    #[track_caller]
    pub fn text(&self) -> String {
        if !self.head.contains("text/event-stream") {
            return self.json(200)["choices"][0]["message"]["content"].as_str().unwrap().to_owned();
        }
        self.events().iter().filter_map(|event| event["choices"][0]["delta"]["content"].as_str()).collect()
    }
}
