//! How Swarm Brain reaches models. This crate knows nothing of brains.
//!
//! A [`Model`] turns one [`Request`] into one [`Reply`] and never retries. [`HttpModel`] is the
//! model behind a provider's API. A [`Pool`] decides which replica takes which call, and is the
//! only place in the whole stack where a call is tried again.
//!
//! Only the items that `swarm-brain` re-exports are a stable interface.

mod embedding;
mod fault;
mod http;
mod likelihood;
mod model;
mod picture;
mod pool;
mod ranking;
mod tool;

pub use embedding::{Embedding, TextKind, marks_stored_texts, with_prefixes};
pub use fault::{Fault, FaultKind, HINT_FOR_A_BLIND_MODEL};
pub use http::{Api, Endpoint, HostMemory, HttpModel, Secret, root_cause};
pub use likelihood::Token;
pub use model::{
    BoxFuture, Finish, Form, Listener, Message, Model, Progress, Quoting, Reply, Request, Role, Settings, Think,
    Vectors, form_instruction, is_bound_to_its_context, without_providers_parts,
};
pub use picture::{Picture, PictureFile};
pub use pool::{
    Answer, Call, CallError, Caller, CallerId, Membership, Notice, Pool, Queue, Rank, Slot, Work, perform_alone,
};
pub use ranking::Ranking;
pub use tool::{Tool, ToolCall};

pub use self::pool::{HostFault, HostReading, Replica};
