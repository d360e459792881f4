//! Which protocol each provider speaks.

use super::anthropic::Anthropic;
use super::endpoint::Api;
use super::gemini::Gemini;
use super::ollama::Ollama;
use super::openai::OpenAi;
use super::protocol::Protocol;

impl Api {
    pub(super) fn protocol(self) -> &'static dyn Protocol {
        match self {
            Self::OpenAi | Self::Mistral => &OpenAi,
            Self::Ollama => &Ollama,
            Self::Anthropic => &Anthropic,
            Self::Gemini => &Gemini,
        }
    }
}
