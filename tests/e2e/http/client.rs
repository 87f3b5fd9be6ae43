//! A service to test, and a client that sends exactly what it is given.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::Value;

use crate::support::*;

pub const ADDRESS_FILE: &str = ".kiro/state/http.json";
pub const TOKEN_FILE: &str = ".kiro/state/http-token";
pub const PATIENCE: Duration = Duration::from_secs(180);

/// A project that listens on a free port, and lets a test ask as often as it likes.
pub fn project(tasks: &str) -> Project {
    let mut project = Project::new(tasks);
    project.configure("http = { listen = '127.0.0.1:0', rate_limit = 1000000 }");
    project
}

pub struct Service {
    pub process: Running,
    /// The header's whole line.
    pub authorization: String,
    address: SocketAddr,
}

impl Service {
    pub fn start(project: &Project) -> Self {
        Self::start_with_token(project, None)
    }

    /// `token` is what the project has for `SPECORCH_TOKEN`.
    pub fn start_with_token(project: &Project, token: Option<&str>) -> Self {
        let address_file = project.root().join(ADDRESS_FILE);
        // That of a killed service names a port which may be anyone's by now.
        let _ = fs::remove_file(&address_file);
        let mut process = project.start(&["serve"]);
        let announced: Value = wait_for("the service to listen", || {
            assert!(!process.has_ended());
            serde_json::from_slice(&fs::read(&address_file).ok()?).ok()
        });
        let token = token.map_or_else(|| project.read(TOKEN_FILE), str::to_owned);
        Self {
            process,
            authorization: format!("authorization: Bearer {}\r\n", token.trim()),
            address: announced["address"].as_str().unwrap().parse().unwrap(),
        }
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// Sends no token but what is in `headers`, which are whole lines.
    pub fn request(&self, method: &str, path: &str, headers: &str, body: &str) -> Reply {
        let (mut stream, length) = (self.connect(), body.len());
        let head = format!("{method} {path} HTTP/1.1\r\n{headers}content-length: {length}");
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        Reply::read(stream)
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        self.request(method, path, &self.authorization, body)
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, &body.to_string())
    }

    #[track_caller]
    pub fn wait_for_state(&self, state: &str) -> Value {
        self.wait_for_spec("demo", state)
    }

    #[track_caller]
    pub fn wait_for_spec(&self, spec: &str, state: &str) -> Value {
        wait_for(state, || {
            let status = self.get("/v1/status").is(200);
            let is_there = status["spec"] == spec && status["state"] == state;
            assert!(is_there || status["error"].is_null(), "{spec} is not {state}: {status}");
            is_there.then_some(status)
        })
    }
}

/// The first line of a request or a reply, and its headers.
pub fn read_head(stream: &mut impl BufRead) -> (String, HashMap<String, String>) {
    let mut lines = stream.lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let first = lines.next().expect("a first line");
    let header = |line: String| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.into()));
    (first, lines.filter_map(header).collect())
}

pub struct Reply {
    pub status: u16,
    headers: HashMap<String, String>,
    pub body: Box<dyn BufRead>,
}

impl Reply {
    pub fn read(stream: TcpStream) -> Self {
        let mut stream = BufReader::new(stream);
        let (first, headers) = read_head(&mut stream);
        let body: Box<dyn BufRead> = match headers.get("content-length") {
            Some(length) => Box::new(stream.take(length.parse().unwrap())),
            None => Box::new(BufReader::new(Chunks(stream.take(0)))),
        };
        Self { status: first[9..12].parse().unwrap(), headers, body }
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn text(self) -> String {
        io::read_to_string(self.body).unwrap()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        assert_eq!(self.header("content-type"), "application/json");
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        let (actual, body) = (self.status, self.json());
        assert_eq!(actual, status, "{body}");
        body
    }

    /// Asserts the shape that every error has, and gives its message.
    #[track_caller]
    pub fn fails(self, status: u16, code: &str) -> String {
        let error = &self.is(status)["error"];
        assert_eq!(error["code"], code, "{error}");
        let [message, hint] = ["message", "hint"].map(|field| error[field].as_str().unwrap());
        assert!(!message.is_empty() && !hint.is_empty(), "{error}");
        message.to_owned()
    }
}

/// A chunked body. It is an error for it to end without its last, empty chunk.
struct Chunks(io::Take<BufReader<TcpStream>>);

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            let mut lines = self.0.get_mut().lines().map_while(Result::ok);
            let size = lines.find(|line| !line.is_empty()).ok_or(io::ErrorKind::UnexpectedEof)?;
            self.0.set_limit(u64::from_str_radix(&size, 16).unwrap());
        }
        self.0.read(buffer)
    }
}
