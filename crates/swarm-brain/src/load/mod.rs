//! From files, or text in memory, to a checked, immutable [`Brain`]. Nothing here touches the network.
//!
//! Reading never stops at a mistake: each reader notes what is wrong and gives what it can, so the
//! author hears of everything at once.

mod brain;
mod entry;
mod files;
mod json_schema;
mod keys;
mod layer;
mod limits;
mod loader;
mod overlay;
mod plan;
mod reader;
mod reading;
mod replicas;
mod roster;
mod scope;
mod services;
mod setup_error;
mod steps;
mod test_file;
mod vars;
mod warnings;
mod world;
mod world_steps;
mod yaml;

pub use self::json_schema::json_schemas;
pub use self::loader::{Connect, HOW_TO_GET_TEMPORAL, Loader};
pub(crate) use self::roster::Roster;
pub use self::setup_error::SetupError;
pub(crate) use self::test_file::{LARGEST_TEST, TestFile};
