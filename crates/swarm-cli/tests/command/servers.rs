//! Starts the real servers that `.ci/peers` installs.

use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::support::Desk;

pub fn peer(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set: run `.ci/peers install`, then `eval \"$(.ci/peers env)\"`"))
}

/// A connection that the listening side closes first keeps the system from giving the port away for a minute. A
/// server that asks for further free ports while it starts could otherwise be given this one.
pub fn free_address() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let _caller = TcpStream::connect(address).unwrap();
    drop(listener.accept().unwrap());
    address.to_string()
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let held = (0..2400).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        holds()
    });
    assert!(held, "{what} did not happen in two minutes");
}

/// A server that is killed, with its children, when this is dropped.
pub struct Server {
    process: Child,
    pub url: String,
}

impl Server {
    pub fn start(command: &mut Command, address: &str) -> Self {
        let process = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self { process, url: format!("http://{address}") };
        eventually("the server's start", || {
            assert!(server.process.try_wait().unwrap().is_none(), "{:?} has exited", command.get_program());
            TcpStream::connect(address).is_ok()
        });
        server
    }

    pub fn ollama(desk: &Desk) -> Self {
        let address = free_address();
        let mut command = desk.program(&peer("SWARM_TEST_OLLAMA"));
        command.arg("serve").env("HOME", desk.path("")).env("OLLAMA_HOST", &address).env("OLLAMA_NO_CLOUD", "1");
        Self::start(command.env("OLLAMA_MODELS", peer("OLLAMA_MODELS")), &address)
    }

    /// It keeps its state in the desk, and so can be started again.
    #[cfg(feature = "temporal")]
    pub fn temporal(desk: &Desk, address: &str) -> Self {
        let temporal = || {
            let mut command = desk.program(&peer("SWARM_TEST_TEMPORAL"));
            command.env("HOME", desk.path("")).env("TEMPORAL_ADDRESS", address);
            command
        };
        let start = ["server", "start-dev", "--headless", "--ip=127.0.0.1", "--db-filename=temporal.db", "--port"];
        let server = Self::start(temporal().args(start).arg(port(address)), address);
        eventually("the namespace", || temporal().args(["workflow", "count"]).output().unwrap().status.success());
        server
    }

    /// An entry for the small model, over Ollama's own protocol or over its OpenAI routes.
    pub fn entry(&self, api: &str, more: &str) -> String {
        format!(
            "- {{API: {api}, Model: smol135, BaseURL: '{}{}', {more}}}\n",
            self.url,
            if api == "OpenAI" { "/v1" } else { "" }
        )
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", &format!("kill -KILL -{}", self.process.id())]).status();
        let _ = self.process.wait();
    }
}

/// The path of a server in `tests/peers`.
pub fn peer_script(name: &str) -> String {
    format!("{}/../../tests/peers/{name}.py", env!("CARGO_MANIFEST_DIR"))
}

pub fn port(address: &str) -> &str {
    address.rsplit(':').next().unwrap()
}
