//! The models that a brain can call, apart from other brains.

mod default_model;
mod host;
#[cfg(feature = "local")]
mod local_models;
mod pooled;

#[cfg(feature = "local")]
pub(crate) use self::default_model::news_of_the_default;
pub(crate) use self::default_model::{default_local_model, first_local_model};
pub use self::host::Host;
pub(crate) use self::host::Prices;
#[cfg(feature = "local")]
pub use self::local_models::KeptModel;
pub(crate) use self::pooled::{PooledModel, ReasoningHabit, listed};
