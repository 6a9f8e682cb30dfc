//! A scripted upstream server that writes raw bytes, so that it can misbehave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone)]
pub enum Act {
    /// A whole response: its status, any headers with their line ends, and its body.
    Respond(u16, &'static str, Value),
    /// Events, written a byte at a time, and then the connection closes.
    Stream(String),
    /// The same, and then silence until the other side hangs up.
    Stall(String),
}

#[derive(Default)]
struct Log {
    script: Vec<Act>,
    /// The head and the body of each POST.
    requests: Vec<(String, Value)>,
    hang_ups: usize,
}

pub struct Upstream {
    pub url: String,
    log: Arc<Mutex<Log>>,
}

pub fn whole(message: Value, finish: &str) -> Act {
    let choice = json!({ "index": 0, "message": message, "finish_reason": finish });
    let usage = json!({ "prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18 });
    Act::Respond(200, "", json!({ "choices": [choice], "usage": usage, "system_fingerprint": "fp" }))
}

pub fn says(text: &str) -> Act {
    whole(json!({ "role": "assistant", "content": text }), "stop")
}

pub fn refuses(status: u16, headers: &'static str, message: &str) -> Act {
    Act::Respond(status, headers, json!({ "error": { "message": message, "code": status } }))
}

pub fn delta(delta: Value) -> String {
    format!("data: {}\r\n\r\n", json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] }))
}

pub fn text(text: &str) -> String {
    delta(json!({ "content": text }))
}

pub fn end(finish: &str) -> String {
    let last = json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": finish }] });
    let usage = json!({ "choices": [], "usage": { "prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18 } });
    format!(": a comment\n\ndata: {last}\n\ndata: {usage}\n\ndata: [DONE]\n\n")
}

impl Upstream {
    pub fn start() -> Self {
        let (listener, log) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Log>>::default());
        let upstream = Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), log: Arc::clone(&log) };
        std::thread::spawn(move || {
            for connection in listener.incoming() {
                let log = Arc::clone(&log);
                std::thread::spawn(move || answer(&connection.unwrap(), &log));
            }
        });
        upstream
    }

    /// Sets what the next requests get; the last act repeats.
    pub fn will(&self, script: impl IntoIterator<Item = Act>) {
        *self.log.lock().unwrap() = Log { script: script.into_iter().collect(), ..Log::default() };
    }

    pub fn heads(&self) -> Vec<String> {
        self.log.lock().unwrap().requests.iter().map(|(head, _)| head.clone()).collect()
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.log.lock().unwrap().requests.iter().map(|(_, body)| body.clone()).collect()
    }

    pub fn hang_ups(&self) -> usize {
        self.log.lock().unwrap().hang_ups
    }
}

fn answer(mut connection: &TcpStream, log: &Mutex<Log>) -> std::io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(connection), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let act = if head.starts_with("GET") {
        Act::Respond(200, "", json!({ "data": [{ "id": "only-model", "max_model_len": 1000 }] }))
    } else {
        let mut log = log.lock().unwrap();
        log.requests.push((head, serde_json::from_slice(&body)?));
        if log.script.len() > 1 { log.script.remove(0) } else { log.script[0].clone() }
    };
    connection.set_nodelay(true)?;
    let (Act::Stream(events) | Act::Stall(events)) = &act else {
        let Act::Respond(status, headers, body) = act else { unreachable!() };
        return write!(connection, "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}");
    };
    write!(connection, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")?;
    events.bytes().try_for_each(|byte| connection.write_all(&[b'1', b'\r', b'\n', byte, b'\r', b'\n']))?;
    if let Act::Stream(_) = act {
        return write!(connection, "0\r\n\r\n");
    }
    let _ = reader.read(&mut [0]);
    log.lock().unwrap().hang_ups += 1;
    Ok(())
}
