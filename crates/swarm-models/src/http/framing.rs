//! Cuts a response body into JSON events.
//!
//! One reader serves server-sent events, JSON lines and plain JSON, because hosts mix them: Gemini
//! sends a bare error in the middle of an event stream, and some servers ignore `stream: true`.

use serde_json::Value;

#[derive(Default)]
pub(super) struct Frames {
    /// The bytes of a line whose end has not come.
    line: Vec<u8>,
    /// The `data:` lines of the event in progress.
    data: Vec<u8>,
    /// Lines that are neither fields of an event nor JSON by themselves.
    stray: Vec<u8>,
}

impl Frames {
    /// The events that `chunk` completes. `None` is the end of the body.
    pub fn push(&mut self, chunk: Option<&[u8]>) -> Vec<Value> {
        let mut events = Vec::new();
        for piece in chunk.unwrap_or(b"\n\n").split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                let mut line = std::mem::take(&mut self.line);
                self.read_line(line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&line).trim_ascii_end(), &mut events);
                line.clear();
                self.line = line;
            }
        }
        if chunk.is_none() && parse_into(&self.stray, &mut events) {
            self.stray.clear();
        }
        events
    }

    fn read_line(&mut self, line: &[u8], events: &mut Vec<Value>) {
        const IGNORED: [&[u8]; 4] = [b":", b"event:", b"id:", b"retry:"];
        if let Some(data) = line.strip_prefix(b"data:") {
            let data = data.trim_ascii_start();
            // Nearly every event is one line, and some servers leave out the blank line after it.
            if data != b"[DONE]" && !(self.data.is_empty() && parse_into(data, events)) {
                self.data.extend_from_slice(data);
            }
        } else if line.is_empty() {
            if !self.data.is_empty() && !parse_into(&self.data, events) {
                events.push(garbled());
            }
            self.data.clear();
        } else if !IGNORED.iter().any(|field| line.starts_with(field))
            && (!self.stray.is_empty() || !parse_into(line, events))
        {
            self.stray.extend_from_slice(line);
            self.stray.push(b'\n');
        }
    }

    /// How many bytes are held that are not yet part of an event.
    pub fn pending(&self) -> usize {
        self.line.len() + self.data.len() + self.stray.len()
    }

    /// What the body held besides events, such as a proxy's page.
    pub fn stray(&self) -> String {
        String::from_utf8_lossy(&self.stray).into_owned()
    }
}

/// Skipping an unreadable event would pass a reply with a hole in it as whole.
fn garbled() -> Value {
    serde_json::json!({"error": "the stream broke off or held an event that is not JSON"})
}

fn parse_into(bytes: &[u8], events: &mut Vec<Value>) -> bool {
    match serde_json::from_slice(bytes) {
        Ok(Value::Array(items)) => events.extend(items),
        Ok(event @ Value::Object(_)) => events.push(event),
        _ => return false,
    }
    true
}
