//! The embedded model of Swarm Brain: a language model that runs in this process.
//!
//! [`LocalModel`] is the only way in. Its first call has `store` fetch and quantise the weights.
//! Each call is then turned into tokens by `chat` and handed to `batcher`, whose thread steps all
//! the calls in flight together through a `backend`, which is `network`. `family` lists the architectures, and the
//! arithmetic is in the crate `swarm-kernels`.
//!
//! This crate is a part of `swarm-brain` and has no stable interface of its own.

mod backend;
mod batcher;
mod chat;
mod choices;
mod config;
mod conversation;
mod cross_encoder;
mod drafts;
mod encoder;
mod error;
mod family;
mod gguf;
mod grammar;
mod hub;
mod kernel;
mod kv;
mod layer;
mod memory;
mod model;
mod network;
mod ollama;
mod options;
mod precision;
mod quantised_copy;
mod quoting;
#[cfg(test)]
mod reference_tests;
mod rotation;
mod sampler;
mod sequence;
mod store;
mod talker;
mod template;
mod transcript;
mod vocabulary;
mod weights;

pub use model::LocalModel;
pub use options::Options;
pub use precision::Precision;
pub use store::{Kept, Store};
