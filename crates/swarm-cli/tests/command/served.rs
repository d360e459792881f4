//! A running `swarm serve`, and the ways to talk to it.

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder, Response};
use serde_json::{Value, json};

use crate::servers::eventually;
use crate::support::*;

pub const ASK: &str = "Layers: [{Prompt: '%%TASK%%'}]";
pub const CHAT: &str = "/v1/chat/completions";

pub struct Served {
    pub process: Running,
    pub url: String,
}

impl Served {
    pub fn start(desk: &Desk, flags: &[&str]) -> Self {
        let mut process = desk.start(&[&["serve", "b", "--listen", "127.0.0.1:0"], flags].concat(), "");
        Self { url: process.line(), process }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        Client::builder().no_proxy().build().unwrap().request(method, format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> Value {
        read(self.request(Method::GET, path).send().unwrap()).1
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Response {
        self.request(Method::POST, path).body(body.to_string()).send().unwrap()
    }

    pub fn chat(&self, text: &str, stream: bool) -> Response {
        self.post(CHAT, json!({"model": "b", "messages": [{"role": "user", "content": text}], "stream": stream}))
    }

    pub fn answer(&self, text: &str) -> String {
        let (_, reply) = read(self.chat(text, false));
        reply["choices"][0]["message"]["content"].as_str().unwrap_or_else(|| panic!("{reply}")).into()
    }

    /// Starts a run, and gives its route.
    pub fn run(&self, task: &str) -> String {
        let (_, started) = read(self.post("/swarm/runs", json!({"brain": "b", "task": task})));
        format!("/swarm/runs/{}", started["run"].as_str().unwrap())
    }

    pub fn until(&self, run: &str, status: &str) -> Value {
        eventually(status, || self.get(run)["status"] == status);
        self.get(run)
    }
}

pub fn read(response: Response) -> (u16, Value) {
    (response.status().as_u16(), serde_json::from_str(&response.text().unwrap()).unwrap_or_default())
}

pub fn pieces(response: Response) -> Vec<String> {
    let text = response.text().unwrap();
    let chunks = text.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
    let pieces = chunks.filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str().map(String::from));
    pieces.filter(|piece| !piece.is_empty()).collect()
}
