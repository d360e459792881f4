//! A folder to run the command in, with a home of its own.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use swarm_standin::{Act, Asked, Standin};
use tempfile::TempDir;

pub const SPLIT_THEN_ASK: &str = "Layers: [{ResultToTasksFns: lines}, {Name: ask, Prompt: '%%TASK%%'}]";

pub struct Desk {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

/// Killed if it is dropped, so that a failed test leaves no server behind.
pub struct Running(Option<Child>);

impl Desk {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new() }
    }

    /// With a brain `b` whose model `m` is on this host. `more` are further keys of the entry.
    pub fn with_brain(yaml: &str, host: &Standin, more: &str) -> Self {
        Self::new().file("b/brain.yaml", yaml).file("b/models.yaml", entry("OpenAI", host, more))
    }

    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A program that sees none of the developer's keys or settings, except those that reach the model hub.
    pub fn program(&self, program: &str) -> Command {
        let needed =
            |name: &str| ["PATH", "HF_", "SSL_", "PROXY"].iter().any(|part| name.to_uppercase().contains(part));
        let mut command = Command::new(program);
        command.env_clear().envs(std::env::vars().filter(|(name, _)| needed(name)));
        command.env("SWARM_HOME", self.path("home")).envs(self.variables.clone()).current_dir(self.path(""));
        command
    }

    pub fn start(&self, arguments: &[&str], input: &str) -> Running {
        Running::start(self.program(env!("CARGO_BIN_EXE_swarm")).args(arguments), input)
    }

    pub fn pipe(&self, arguments: &[&str], input: &str) -> Ran {
        self.start(arguments, input).wait()
    }

    pub fn swarm(&self, arguments: &[&str]) -> Ran {
        self.pipe(arguments, "")
    }
}

impl Running {
    pub fn start(command: &mut Command, input: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command that refuses its input need not read it all.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        Self(Some(child))
    }

    /// The next line of its output, which must not end first.
    pub fn line(&mut self) -> String {
        let out = self.0.as_mut().unwrap().stdout.as_mut().unwrap();
        let mut line = Vec::new();
        let mut byte = [0];
        while out.read(&mut byte).unwrap() == 1 {
            if byte == *b"\n" {
                return String::from_utf8(line).unwrap();
            }
            line.extend(byte);
        }
        panic!("{:?}", Self(self.0.take()).wait())
    }

    pub fn wait(mut self) -> Ran {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code(), out, err }
    }

    pub fn has_ended(&mut self) -> bool {
        self.0.as_mut().unwrap().try_wait().unwrap().is_some()
    }

    /// Kills it at once, unless it has ended.
    pub fn stop(self) {
        drop(self);
    }

    pub fn kill(self) -> Ran {
        self.signal("KILL")
    }

    pub fn interrupt(self) -> Ran {
        self.signal("INT")
    }

    pub fn signal(self, name: &str) -> Ran {
        self.send(name);
        self.wait()
    }

    /// Sends a signal, and does not wait.
    pub fn send(&self, name: &str) {
        let line = format!("kill -{name} {}", self.0.as_ref().unwrap().id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }

    /// The next line of its standard error.
    pub fn error_line(&mut self) -> String {
        let errors = self.0.as_mut().unwrap().stderr.as_mut().unwrap();
        let mut line = Vec::new();
        let mut byte = [0];
        while errors.read(&mut byte).unwrap() == 1 && byte != *b"\n" {
            line.extend(byte);
        }
        String::from_utf8(line).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Ran {
    /// Checks the exit code, and that standard error has these parts.
    #[track_caller]
    pub fn ends(self, code: i32, parts: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.err);
        assert_has(&self.err, parts);
        self
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn ok(self) -> String {
        self.ends(0, &[]).out
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub fn entry(api: &str, host: &Standin, more: &str) -> String {
    format!("- {{API: {api}, Model: m, BaseURL: '{}', APIKey: test-key, {more}}}\n", host.url())
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text}\nshould have all of {parts:?}");
}

/// The numbers from 1, a line each.
pub fn numbers(count: usize) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

/// What `SPLIT_THEN_ASK` prints for `numbers` on a host that echoes.
pub fn echoed(count: usize) -> String {
    (1..=count).map(|number| format!("<{number}>\n")).collect::<Vec<_>>().join("\n")
}

pub fn pdf(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/pdf/{name}.pdf", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A file that another program wrote, from the tests of the crate that reads it.
pub fn document(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../swarm-documents/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A sample of the built-in brain `receipts`. `bakery.png` is sent to a model byte for byte.
pub fn receipt(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/brains/receipts/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The pictures in all the messages of a request in OpenAI's protocol.
pub fn pictures_in(asked: &Asked) -> Vec<Vec<u8>> {
    let messages = asked.body["messages"].as_array().into_iter().flatten();
    let parts = messages.filter_map(|message| message["content"].as_array()).flatten();
    let encoded = parts.filter_map(|part| part["image_url"]["url"].as_str()?.split_once(";base64,"));
    encoded.map(|(_, data)| BASE64_STANDARD.decode(data).unwrap()).collect()
}

/// It says how many pictures it is shown.
pub fn picture_counter() -> Standin {
    Standin::start(|asked| Act::say(format!("{} seen", pictures_in(asked).len())))
}
