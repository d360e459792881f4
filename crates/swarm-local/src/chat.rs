//! Turns a conversation into tokens, with the model's own chat template.

use std::path::Path;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde_json::{Value, json};
use swarm_models::{Fault, FaultKind, Request, Think};
use tokenizers::Tokenizer;

use crate::config::Config;
use crate::error::{AtPath, read_json, unusable};
use crate::gguf::Gguf;
use crate::vocabulary;

/// A noncharacter that marks where the prompt is cut before it is tokenised.
const CUT: char = '\u{FDD0}';

pub(crate) struct Chat {
    pub tokenizer: Tokenizer,
    /// The tokens that end a reply.
    pub endings: Vec<u32>,
    templates: Environment<'static>,
    /// The texts of the tokens that mark turns and the like.
    specials: Vec<String>,
    bos: String,
    eos: String,
}

pub(crate) fn template_source(folder: &Path) -> Result<String, Fault> {
    let settings: Value = read_json(&folder.join("tokenizer_config.json"))?;
    let written = &settings["chat_template"];
    let named = || written.as_array()?.iter().find(|entry| entry["name"] == "default")?["template"].as_str();
    let in_settings = || written.as_str().or_else(named).map(String::from);
    std::fs::read_to_string(folder.join("chat_template.jinja"))
        .ok()
        .or_else(in_settings)
        .ok_or_else(|| no_template(folder))
}

fn no_template(place: &Path) -> Fault {
    unusable(format!("the model at {} has no chat template", place.display()), "use its Instruct version")
}

impl Chat {
    pub fn load(folder: &Path, config: &Config) -> Result<Self, Fault> {
        let path = folder.join("tokenizer.json");
        let mut tokenizer = Tokenizer::from_file(&path).reading(&path)?;
        tokenizer.with_padding(None).with_truncation(None).reading(&path)?;
        let settings: Value = read_json(&folder.join("tokenizer_config.json"))?;
        let text =
            |key: &str| settings[key].get("content").unwrap_or(&settings[key]).as_str().unwrap_or_default().to_owned();
        let generation: Value = read_json(&folder.join("generation_config.json")).unwrap_or_default();
        let endings = [&config.eos_token_id, &generation["eos_token_id"]];
        Self::new(tokenizer, template_source(folder)?, ["bos_token", "eos_token"].map(text), &endings, folder)
    }

    pub fn of_gguf(file: &Gguf) -> Result<Self, Fault> {
        let Value::String(template) = file.get("tokenizer.chat_template") else { return Err(no_template(&file.path)) };
        let tokenizer = vocabulary::tokenizer(file)?;
        let id = |name: &str| file.get(&format!("tokenizer.ggml.{name}_token_id"));
        let text = |name| id(name).as_u64().and_then(|id| tokenizer.id_to_token(id as u32)).unwrap_or_default();
        // Many files name only the token that ends a document, and not the one that ends a turn.
        let turn_ends = ["<|eot_id|>", "<|im_end|>"].iter().filter_map(|text| tokenizer.token_to_id(text)).collect();
        let marks = ["bos", "eos"].map(text);
        Self::new(tokenizer, template, marks, &[&id("eot"), &id("eom"), &turn_ends], &file.path)
    }

    /// Each of `ids` is a token or a list of tokens that end a reply, as `eos` does.
    fn new(
        tokenizer: Tokenizer,
        template: String,
        [bos, eos]: [String; 2],
        ids: &[&Value],
        place: &Path,
    ) -> Result<Self, Fault> {
        let ids = ids.iter().flat_map(|ids| ids.as_array().map_or(std::slice::from_ref(*ids), Vec::as_slice));
        let endings =
            ids.filter_map(|id| u32::try_from(id.as_u64()?).ok()).chain(tokenizer.token_to_id(&eos)).collect();

        let mut templates = Environment::new();
        templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().reading(place)?);
        templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        templates.add_function("raise_exception", |message: String| -> Result<String, minijinja::Error> {
            Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        templates.add_template_owned("chat", template).reading(place)?;
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let specials = added.filter(|token| token.special).map(|token| token.content).collect();
        Ok(Self { tokenizer, endings, templates, specials, bos, eos })
    }

    pub fn encode(&self, request: &Request) -> Result<Vec<u32>, Fault> {
        let refused =
            |error: String| Fault::new(FaultKind::Rejected, format!("the model's chat template failed: {error}"));
        let messages: Vec<_> =
            request.messages.iter().map(|m| json!({"role": m.role, "content": self.disarm(&m.content)})).collect();
        let mut context =
            json!({"messages": messages, "add_generation_prompt": true, "bos_token": self.bos, "eos_token": self.eos});
        if let Some(think) = request.settings.think {
            context["enable_thinking"] = (think != Think::Off).into();
        }
        let template = self.templates.get_template("chat");
        let prompt =
            template.and_then(|chat| chat.render(Serde(&context))).map_err(|error| refused(error.to_string()))?;
        self.tokens_of(&prompt)
    }

    /// The tokens in which the model would write this reply.
    pub fn encode_reply(&self, text: &str) -> Result<Vec<u32>, Fault> {
        self.tokens_of(&self.disarm(text))
    }

    fn tokens_of(&self, text: &str) -> Result<Vec<u32>, Fault> {
        let mut tokens = Vec::new();
        for piece in text.split(CUT) {
            tokens.extend(self.tokenizer.encode_fast(piece, false).map_err(crate::error::failed)?.get_ids());
        }
        Ok(tokens)
    }

    /// Puts a cut inside each special token's text, so that a task cannot end its turn or start another.
    fn disarm(&self, text: &str) -> String {
        self.specials.iter().filter(|special| text.contains(*special)).fold(text.into(), |text, special| {
            let (first, rest) = special.split_at(special.ceil_char_boundary(1));
            text.replace(special, &format!("{first}{CUT}{rest}"))
        })
    }
}
