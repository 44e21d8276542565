//! As little HTTP/1.1 as will do, on blocking sockets. The load shares its cores with what it
//! measures, so a message costs one write and about one read.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

/// Every server under measure is given this bearer token.
pub const TOKEN: &str = "5f0c1b7e9a2d4c68b3e7f1a09d5c2e84";
pub const JSON: &str = "application/json";
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Message {
    /// The request line or the status line.
    pub start: String,
    pub body: String,
    closes: bool,
}

pub struct Response {
    pub status: u16,
    pub media_type: &'static str,
    pub body: String,
}

impl Response {
    pub fn ok(media_type: &'static str, body: String) -> Self {
        Self { status: 200, media_type, body }
    }

    pub fn error(status: u16, body: String) -> Self {
        Self { status, media_type: "text/plain", body }
    }
}

/// One connection to a port of loopback, kept alive.
pub struct Client {
    port: u16,
    wire: Wire,
}

impl Client {
    pub fn connect(port: u16) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self { port, wire: Wire::new(stream)? })
    }

    pub fn get(&mut self, path: &str) -> Result<String> {
        self.request("GET", path, "", "")
    }

    pub fn get_json(&mut self, path: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.get(path)?)?)
    }

    /// Each of `headers` ends in CRLF.
    pub fn post(&mut self, path: &str, headers: &str, body: &str) -> Result<String> {
        self.request("POST", path, headers, body)
    }

    fn request(&mut self, method: &str, path: &str, headers: &str, body: &str) -> Result<String> {
        let head = format!(
            "{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{}\r\nAuthorization: Bearer {TOKEN}\r\n{headers}",
            self.port
        );
        self.wire.write(&head, JSON, body)?;
        let answer = self.wire.read().with_context(|| format!("no answer to {method} {path}"))?;
        ensure!(answer.start.contains(" 20"), "{method} {path}: {}: {}", answer.start.trim(), answer.body);
        if answer.closes {
            *self = Self::connect(self.port)?;
        }
        Ok(answer.body)
    }
}

/// Serves until the process ends, with a thread and a handler for each connection.
pub fn serve<H>(listener: &TcpListener, mut handler: impl FnMut() -> H)
where
    H: FnMut(&Message) -> Response + Send + 'static,
{
    for stream in listener.incoming().flatten() {
        let mut handle = handler();
        // It ends in an error when the client hangs up, which is the client's to report.
        thread::spawn(move || -> Result<()> {
            let mut wire = Wire::new(stream)?;
            loop {
                let Response { status, media_type, body } = handle(&wire.read()?);
                let reason = if status == 200 { "OK" } else { "Error" };
                wire.write(&format!("HTTP/1.1 {status} {reason}\r\n"), media_type, &body)?;
            }
        });
    }
}

/// A listener on a free port of loopback, and that port.
pub fn listen() -> Result<(TcpListener, u16)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}

struct Wire(BufReader<TcpStream>);

impl Wire {
    fn new(stream: TcpStream) -> Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::with_capacity(64 << 10, stream)))
    }

    fn write(&mut self, head: &str, media_type: &str, body: &str) -> Result<()> {
        let whole =
            format!("{head}Content-Type: {media_type}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        Ok(self.0.get_mut().write_all(whole.as_bytes())?)
    }

    fn read(&mut self) -> Result<Message> {
        let start = self.line()?;
        let (mut length, mut chunked, mut closes) = (0, false, false);
        while let Some((name, value)) = self.line()?.to_ascii_lowercase().split_once(':') {
            match name {
                "content-length" => length = value.trim().parse()?,
                "transfer-encoding" => chunked = value.contains("chunked"),
                "connection" => closes = value.contains("close"),
                _ => {}
            }
        }
        let mut body = Vec::new();
        self.append(&mut body, length)?;
        while chunked {
            let length = usize::from_str_radix(self.line()?.trim(), 16)?;
            self.append(&mut body, length)?;
            self.line()?;
            chunked = length > 0;
        }
        Ok(Message { start, body: String::from_utf8(body)?, closes })
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.0.read_line(&mut line)? > 0, "the connection was closed");
        Ok(line)
    }

    fn append(&mut self, body: &mut Vec<u8>, length: usize) -> Result<()> {
        let from = body.len();
        body.resize(from + length, 0);
        Ok(self.0.read_exact(&mut body[from..])?)
    }
}
