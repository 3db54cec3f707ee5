//! A scripted HTTP server, for the faults that a real registry cannot be made to have.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::{TestImage, digest};

#[derive(Clone, Debug, Default)]
pub struct Asked {
    /// With its query.
    pub path: String,
    pub authorization: Option<String>,
    pub if_none_match: Option<String>,
    pub if_modified_since: Option<String>,
    pub body: String,
    /// The `Host` header.
    pub host: String,
    /// How many requests for this path came before.
    pub earlier: usize,
}

#[derive(Clone)]
pub enum Answer {
    /// A status, header lines and a body.
    Whole(u16, String, Vec<u8>),
    /// Sends these bytes and hangs up.
    Cut(&'static str),
    /// Sends these bytes, then nothing.
    Stall(&'static str),
    /// Sends this many bytes of a body every few milliseconds, for ever.
    Endless(usize),
}

impl Answer {
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::Whole(200, String::new(), body.into())
    }

    /// The header lines are parted by `\n`.
    pub fn ok_with(headers: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::Whole(
            200,
            headers.lines().map(|line| format!("{line}\r\n")).collect(),
            body.into(),
        )
    }

    pub fn status(status: u16, header: &str) -> Self {
        Self::Whole(
            status,
            format!("{header}\r\n").trim_start().to_owned(),
            Vec::new(),
        )
    }

    /// What an honest registry says, whose only image has the tag `v1`.
    pub fn from(image: &TestImage, asked: &Asked) -> Self {
        let name = asked
            .path
            .split('?')
            .next()
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap();
        if name == "v1" {
            let header = format!("Docker-Content-Digest: {}\r\n", digest(&image.manifest()));
            return Self::Whole(200, header, image.manifest());
        }
        image
            .contents()
            .remove(name)
            .map_or_else(|| Self::status(404, ""), Self::ok)
    }

    fn send(self, mut stream: &TcpStream) -> io::Result<()> {
        match self {
            Self::Whole(status, headers, body) => {
                let length = body.len();
                let head = format!(
                    "HTTP/1.1 {status} X\r\n{headers}Content-Length: {length}\r\nConnection: close"
                );
                stream.write_all(&[head.as_bytes(), b"\r\n\r\n", &body].concat())
            }
            Self::Cut(start) => stream.write_all(start.as_bytes()),
            Self::Stall(start) => {
                stream.write_all(start.as_bytes())?;
                io::copy(&mut stream, &mut io::sink()).map(drop)
            }
            Self::Endless(bytes) => {
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                loop {
                    stream.write_all(&vec![b' '; bytes])?;
                    thread::sleep(Duration::from_millis(5));
                }
            }
        }
    }
}

pub struct StandIn {
    pub host: String,
    requests: Arc<Mutex<Vec<Asked>>>,
}

impl StandIn {
    pub fn start(answer: impl Fn(&Asked) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            host: listener.local_addr().unwrap().to_string(),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        let answer = Arc::new(answer);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let requests = requests.clone();
                let answer = answer.clone();
                thread::spawn(move || {
                    let mut asked = read_request(&stream)?;
                    let mut requests = requests.lock().unwrap();
                    asked.earlier = requests
                        .iter()
                        .filter(|earlier| earlier.path == asked.path)
                        .count();
                    requests.push(asked.clone());
                    drop(requests);
                    answer(&asked).send(&stream)
                });
            }
        });
        server
    }

    /// Serves `TestImage::greeting("hello")`, except where `fault` has an answer.
    pub fn registry(fault: impl Fn(&Asked) -> Option<Answer> + Send + Sync + 'static) -> Self {
        let image = TestImage::greeting("hello");
        Self::start(move |asked| fault(asked).unwrap_or_else(|| Answer::from(&image, asked)))
    }

    pub fn image(&self) -> String {
        format!("{}/team/widget:v1", self.host)
    }

    /// The same server under another host name.
    pub fn other_name(&self) -> String {
        self.host.replace("127.0.0.1", "localhost")
    }

    pub fn requests(&self) -> Vec<Asked> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> io::Result<Asked> {
    let mut reader = BufReader::new(stream);
    if !reader
        .fill_buf()?
        .first()
        .is_some_and(u8::is_ascii_uppercase)
    {
        (&mut &*stream).write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")?;
        return Err(io::Error::other("a TLS handshake"));
    }
    let mut asked = Asked::default();
    let mut length = 0;
    for line in reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
    {
        match line.split_once(": ") {
            Some(("authorization", value)) => asked.authorization = Some(value.to_owned()),
            Some(("if-none-match", value)) => asked.if_none_match = Some(value.to_owned()),
            Some(("if-modified-since", value)) => asked.if_modified_since = Some(value.to_owned()),
            Some(("host", value)) => asked.host = value.to_owned(),
            Some(("content-length", value)) => length = value.parse().unwrap(),
            Some(_) => {}
            None => asked.path = line.split(' ').nth(1).unwrap().to_owned(),
        }
    }
    reader.take(length).read_to_string(&mut asked.body)?;
    Ok(asked)
}
