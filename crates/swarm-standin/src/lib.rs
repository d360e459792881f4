//! A stand-in host on loopback that speaks all five providers' protocols, and does what a test's script says.

mod wire;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpSocket;
use tokio::sync::oneshot;

pub use self::wire::Protocol;

/// A request, as the host received it.
#[derive(Debug, Clone)]
pub struct Asked {
    /// From 0.
    pub number: usize,
    /// With its query.
    pub path: String,
    /// All of them.
    pub headers: HeaderMap,
    /// Null if it is not JSON.
    pub body: Value,
}

impl Asked {
    /// What the path belongs to.
    pub fn protocol(&self) -> Protocol {
        Protocol::of(&self.path)
    }

    /// The text of the last message.
    pub fn prompt(&self) -> &str {
        let turns = self.body.get("messages").unwrap_or(&self.body["contents"]);
        let last = turns.as_array().and_then(|turns| turns.last()).unwrap_or(&Value::Null);
        last["content"].as_str().or(last["parts"][0]["text"].as_str()).unwrap_or_default()
    }

    /// What tools have answered so far, in any protocol.
    pub fn tool_answers(&self) -> Vec<&str> {
        let turns = self.body.get("messages").unwrap_or(&self.body["contents"]).as_array().into_iter().flatten();
        let parts = turns.flat_map(|turn| {
            turn["content"].as_array().or(turn["parts"].as_array()).map_or(std::slice::from_ref(turn), Vec::as_slice)
        });
        let answers = parts.map(|part| match part["role"] == "tool" || part["type"] == "tool_result" {
            true => &part["content"],
            false => &part["functionResponse"]["response"]["output"],
        });
        answers.filter_map(Value::as_str).collect()
    }

    /// The model that the body names.
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// Empty if it was not sent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

/// What the host does with a request.
#[derive(Debug, Clone)]
pub enum Act {
    /// Streams this reply, with 10 prompt tokens and 5 completion tokens.
    Say(String),
    /// The same, but says that a token cap cut it.
    Cut(String),
    /// Thinks, and calls these tools with these arguments.
    Call(Vec<(String, Value)>),
    /// Streams this text, and ends without the protocol's closing signal.
    BreakOff(String),
    /// Streams this text, and then stays silent.
    Stall(String),
    /// Answers with this status, these headers and this body.
    Raw(u16, Vec<(&'static str, String)>, Vec<u8>),
    /// Sends these headers and this start of a body, and cuts the connection.
    Sever(Vec<(&'static str, String)>, Vec<u8>),
    /// Sends these pieces with the protocol's content type, each in a packet of its own.
    Pieces(Vec<Vec<u8>>),
    /// Waits first.
    After(Duration, Box<Act>),
}

impl Act {
    /// A whole reply.
    pub fn say(text: impl Into<String>) -> Self {
        Self::Say(text.into())
    }

    /// One call of a tool.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::Call(vec![(tool.into(), arguments)])
    }

    /// A page with this content type.
    pub fn page(kind: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::Raw(200, vec![("content-type", kind.into())], body.into())
    }

    /// A redirect with this status.
    pub fn redirect(status: u16, to: impl Into<String>) -> Self {
        Self::Raw(status, vec![("location", to.into())], Vec::new())
    }

    /// A status with a body and no headers.
    pub fn status(status: u16, body: impl ToString) -> Self {
        Self::Raw(status, Vec::new(), body.to_string().into())
    }

    /// The same act, this many milliseconds later.
    #[must_use]
    pub fn after(self, milliseconds: u64) -> Self {
        Self::After(Duration::from_millis(milliseconds), Box::new(self))
    }
}

struct Shared {
    script: Box<dyn Fn(&Asked) -> Act + Send + Sync>,
    asked: Mutex<Vec<Asked>>,
}

enum Power {
    On(oneshot::Sender<()>, JoinHandle<io::Result<()>>),
    /// The port stays bound, so that no other test is given it.
    Off(#[expect(dead_code, reason = "held for its port")] Option<TcpSocket>),
}

/// A host, on a thread of its own, that lives until it is dropped.
pub struct Standin {
    address: SocketAddr,
    shared: Arc<Shared>,
    power: Mutex<Power>,
}

impl Standin {
    /// Starts one on a free port.
    pub fn start(script: impl Fn(&Asked) -> Act + Send + Sync + 'static) -> Self {
        let socket = bind(([127, 0, 0, 1], 0).into()).expect("loopback has a free port");
        let address = socket.local_addr().expect("the socket is bound");
        let shared = Arc::new(Shared { script: Box::new(script), asked: Mutex::default() });
        Self { address, power: Mutex::new(serve(socket, shared.clone())), shared }
    }

    /// One that answers `<PROMPT>`.
    pub fn echo() -> Self {
        Self::start(|asked| Act::say(format!("<{}>", asked.prompt())))
    }

    /// Its address, with no path.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// All its requests so far.
    pub fn asked(&self) -> Vec<Asked> {
        self.shared.asked.lock().clone()
    }

    /// How many requests it has had.
    pub fn count(&self) -> usize {
        self.shared.asked.lock().len()
    }

    /// Blocks until it has had this many, and panics after two minutes.
    pub fn wait_for(&self, count: usize) {
        let began = std::time::Instant::now();
        while self.count() < count {
            assert!(began.elapsed().as_secs() < 120, "only {} of {count} requests came", self.count());
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Drops all connections and refuses new ones, as a machine that has died.
    pub fn kill(&self) {
        let mut power = self.power.lock();
        if let Power::On(stop, thread) = std::mem::replace(&mut *power, Power::Off(None)) {
            drop(stop);
            drop(thread.join());
        }
        *power = Power::Off(bind(self.address).ok());
    }

    /// Comes back at the same address.
    pub fn revive(&self) {
        *self.power.lock() = serve(bind(self.address).expect("the port was kept"), self.shared.clone());
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    socket.bind(address).map(|()| socket)
}

fn serve(socket: TcpSocket, shared: Arc<Shared>) -> Power {
    let (stop, stopped) = oneshot::channel();
    let (ready, listening) = std::sync::mpsc::channel();
    let thread = std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let router = Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(shared);
            tokio::spawn(axum::serve(socket.listen(1024)?, router).into_future());
            let _ = ready.send(());
            let _ = stopped.await;
            Ok(())
        })
    });
    listening.recv().expect("the host listens");
    Power::On(stop, thread)
}

async fn answer(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let mut asked =
        Asked { number: 0, path: uri.to_string(), headers, body: serde_json::from_slice(&body).unwrap_or_default() };
    {
        let mut all = shared.asked.lock();
        asked.number = all.len();
        all.push(asked.clone());
    }
    let protocol = asked.protocol();
    let mut act = (shared.script)(&asked);
    let piece = |piece: Vec<u8>| async {
        tokio::task::yield_now().await;
        io::Result::Ok(piece)
    };
    let mut response = Response::builder();
    let body = loop {
        match act {
            Act::After(time, next) => {
                tokio::time::sleep(time).await;
                act = *next;
            }
            Act::Raw(status, headers, body) => {
                response = headers
                    .into_iter()
                    .fold(response.status(status), |response, (name, value)| response.header(name, value));
                return response.body(body.into()).expect("the script's headers are valid");
            }
            Act::Sever(headers, start) => {
                response = headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
                let cut = async {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                    Err(io::ErrorKind::ConnectionAborted.into())
                };
                break Body::from_stream(stream::once(piece(start)).chain(stream::once(cut)));
            }
            Act::Say(text) => break Body::from(protocol.text(&text) + &protocol.end(false)),
            Act::Call(calls) => break Body::from(protocol.calls(&calls) + &protocol.end(false)),
            Act::Cut(text) => break Body::from(protocol.text(&text) + &protocol.end(true)),
            Act::BreakOff(text) => break Body::from(protocol.text(&text)),
            Act::Stall(text) => {
                break Body::from_stream(stream::once(piece(protocol.text(&text).into())).chain(stream::pending()));
            }
            Act::Pieces(pieces) => break Body::from_stream(stream::iter(pieces).then(piece)),
        }
    };
    response.header("content-type", protocol.content_type()).body(body).expect("the header is valid")
}
