//! What a step is given, and what it may read.

mod material;
mod scene;
mod sources;
mod targets;

pub(crate) use self::material::{Material, with_sources};
pub(crate) use self::scene::{Input, Scene};
pub(crate) use self::sources::{fetch_page, list_files, read_files, warn_of_passed_over};
