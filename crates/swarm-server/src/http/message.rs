//! One message of either chat protocol: its text, and the files within it. No address in it is ever fetched.

use base64::Engine;
use base64::engine::general_purpose::GeneralPurposeConfig;
use base64::engine::{DecodePaddingMode, GeneralPurpose};
use serde::Deserialize;
use serde_json::Value;

use crate::fault::{Fault, excerpt};
use crate::manager::SentFile;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Deserialize)]
pub(super) struct Message {
    pub role: String,
    /// A text, a list of parts, or null.
    #[serde(default)]
    pub content: Value,
    /// Ollama's pictures.
    pub images: Option<Vec<String>>,
}

impl Message {
    pub fn text_and_files(self) -> Result<(String, Vec<SentFile>), Fault> {
        let mut texts = Vec::new();
        let mut files = Vec::new();
        match self.content {
            Value::Null => {}
            Value::String(text) => texts.push(text),
            Value::Array(parts) => {
                for part in &parts {
                    match part["text"].as_str().or(part["refusal"].as_str()) {
                        Some(text) => texts.push(text.into()),
                        None => files.push(file_in(part)?),
                    }
                }
            }
            _ => return Err(unknown_part()),
        }
        for image in self.images.iter().flatten() {
            files.push(SentFile { name: None, bytes: bytes_in(image)?, turn: None });
        }
        Ok((texts.join("\n"), files))
    }
}

fn unknown_part() -> Fault {
    let message = "a message holds something other than text, a picture or a file's data";
    Fault::bad(message, "send parts of the types `text`, `image_url`, and `file` with `file_data`")
}

fn file_in(part: &Value) -> Result<SentFile, Fault> {
    let picture = &part["image_url"];
    if let Some(data) = picture["url"].as_str().or(picture.as_str()) {
        return Ok(SentFile { name: None, bytes: bytes_in(data)?, turn: None });
    }
    let data = part["file"]["file_data"].as_str().ok_or_else(unknown_part)?;
    let name = part["file"]["filename"].as_str().unwrap_or("file");
    Ok(SentFile { name: Some(name.replace(char::is_control, " ")), bytes: bytes_in(data)?, turn: None })
}

/// `data` is Base64, alone or in a `data:` URL.
fn bytes_in(data: &str) -> Result<Vec<u8>, Fault> {
    let hint = "send the file itself, as in `data:image/png;base64,...`";
    let encoded = match data.trim_start().split_once(':') {
        None => data,
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("data") => {
            rest.split_once(',').map_or(rest, |(_, data)| data)
        }
        Some(_) => return Err(Fault::bad("a picture or a file is given by its address, which is not fetched", hint)),
    };
    let unbroken: Vec<u8> = encoded.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64.decode(unbroken).map_err(|error| {
        Fault::bad(format!("a picture or a file is not in Base64: {}", excerpt(&error.to_string(), 80)), hint)
    })
}
