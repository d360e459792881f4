//! Turns a request into tokens, with the model's own chat template.

use std::path::Path;

use serde_json::{Value, json};
use swarm_models::{Fault, Request, Think};
use tokenizers::Tokenizer;

use crate::config::Config;
use crate::conversation::{Conversation, ToolStyle};
use crate::error::read_json;
use crate::gguf::Gguf;
use crate::template::{self, Template, no_template};
use crate::vocabulary;

/// A noncharacter that marks where the prompt is cut before it is tokenised.
const CUT: char = '\u{FDD0}';

const START_OF_THOUGHT: &str = "<think>";
pub(crate) const END_OF_THOUGHT: &str = "</think>";

/// Many GGUF files name only one of the tokens that end a document or a turn.
const USUAL_ENDINGS: [&str; 7] =
    ["<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end|>", "<end_of_turn>", "<|endoftext|>", "<|end_of_text|>"];

pub(crate) struct Chat {
    pub tokenizer: Tokenizer,
    /// The tokens that end a reply.
    pub endings: Vec<u32>,
    pub template: Template,
    /// As its family says.
    pub reasons_only_if_asked: bool,
    tool_style: ToolStyle,
    /// The texts of the tokens that mark turns and the like.
    specials: Vec<String>,
    bos: String,
    eos: String,
}

pub(crate) struct Prompt {
    pub tokens: Vec<u32>,
    /// Whether the reply starts amid reasoning, which lasts until [`END_OF_THOUGHT`].
    pub opens_a_thought: bool,
}

impl Chat {
    pub fn load(folder: &Path, config: &Config) -> Result<Self, Fault> {
        let tokenizer = vocabulary::of_folder(folder)?;
        let settings: Value = read_json(&folder.join("tokenizer_config.json"))?;
        let text =
            |key: &str| settings[key].get("content").unwrap_or(&settings[key]).as_str().unwrap_or_default().to_owned();
        let generation: Value = read_json(&folder.join("generation_config.json")).unwrap_or_default();
        let endings = [&config.eos_token_id, &generation["eos_token_id"]];
        let marks = ["bos_token", "eos_token"].map(text);
        Self::new(tokenizer, template::source_in(folder)?, marks, &endings, config, folder)
    }

    pub fn of_gguf(file: &Gguf, config: &Config) -> Result<Self, Fault> {
        let Value::String(template) = file.get("tokenizer.chat_template") else { return Err(no_template(&file.path)) };
        let tokenizer = vocabulary::of_gguf(file)?;
        let id = |name: &str| file.get(&format!("tokenizer.ggml.{name}_token_id"));
        let text = |name| id(name).as_u64().and_then(|id| tokenizer.id_to_token(id as u32)).unwrap_or_default();
        let usual = USUAL_ENDINGS.iter().filter_map(|text| tokenizer.token_to_id(text)).collect();
        let marks = ["bos", "eos"].map(text);
        Self::new(tokenizer, template, marks, &[&id("eot"), &id("eom"), &usual], config, &file.path)
    }

    /// Each of `ids` is a token or a list of tokens that end a reply, as `eos` does.
    fn new(
        tokenizer: Tokenizer,
        template: String,
        [bos, eos]: [String; 2],
        ids: &[&Value],
        config: &Config,
        place: &Path,
    ) -> Result<Self, Fault> {
        let ids = ids.iter().flat_map(|ids| ids.as_array().map_or(std::slice::from_ref(*ids), Vec::as_slice));
        let endings =
            ids.filter_map(|id| u32::try_from(id.as_u64()?).ok()).chain(tokenizer.token_to_id(&eos)).collect();
        let template = Template::new(template, place)?;
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let specials = added.filter(|token| token.special).map(|token| token.content).collect();
        let tool_style = ToolStyle::of(&template);
        let reasons_only_if_asked = config.family.reasons_only_if_asked;
        Ok(Self { tokenizer, endings, reasons_only_if_asked, tool_style, template, specials, bos, eos })
    }

    pub fn encode(&self, request: &Request) -> Result<Prompt, Fault> {
        let conversation = Conversation { request, style: self.tool_style, disarm: &|text| self.disarm(text) };
        let mut context = json!({
            "messages": conversation.messages(),
            "tools": conversation.tools(),
            "documents": null,
            "add_generation_prompt": true,
            "bos_token": self.bos,
            "eos_token": self.eos,
        });
        // A reply with a form reasons first only if it is asked to.
        let has_form = request.form.is_some();
        let unasked = (has_form || self.reasons_only_if_asked).then_some(false);
        let thinks = request.settings.think.map(|think| think != Think::Off).or(unasked);
        if let Some(thinks) = thinks {
            context["enable_thinking"] = thinks.into();
            context["thinking"] = thinks.into();
        }

        let mut text = self.template.render(&context)?;
        let is_open = |text: &str| text.trim_end().ends_with(START_OF_THOUGHT);
        if thinks == Some(false) && is_open(&text) {
            text = format!("{}\n\n{END_OF_THOUGHT}\n\n", text.trim_end());
        }
        // The form would leave the model no way to begin its reasoning itself.
        if thinks == Some(true) && has_form && !is_open(&text) && self.template.mentions(START_OF_THOUGHT) {
            text = format!("{text}{START_OF_THOUGHT}\n");
        }
        Ok(Prompt { tokens: self.tokens_of(&text)?, opens_a_thought: is_open(&text) })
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
