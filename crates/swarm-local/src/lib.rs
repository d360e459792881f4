//! The embedded model of Swarm Brain: a language model that runs in this process.
//!
//! [`LocalModel`] is the only way in. Its first call has `store` fetch and quantise the weights.
//! Each call is then turned into tokens by `chat` and handed to `batcher`, whose thread steps all
//! the calls in flight through `network` together.
//!
//! This crate is a part of `swarm-brain` and has no stable interface of its own.

mod batcher;
mod chat;
mod choices;
mod config;
mod cross_encoder;
mod encoder;
mod error;
mod gguf;
mod grammar;
mod hub;
mod kernel;
mod kv;
mod memory;
mod model;
mod network;
mod quoting;
#[cfg(test)]
mod reference_tests;
mod sampler;
mod store;
mod talker;
mod vocabulary;
mod weights;

pub use model::{LocalModel, Options};
pub use store::{Kept, Store};
