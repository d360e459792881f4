//! What a step is given, and what it may read.

mod intake;
mod material;
mod recogniser;
mod scene;
mod sources;
mod targets;
mod transcription;

pub(crate) use self::intake::{Intake, require_a_viewer, take_in};
pub(crate) use self::material::{Material, with_sources};
pub(crate) use self::recogniser::Recogniser;
pub(crate) use self::scene::{Input, Scene};
pub(crate) use self::sources::{
    fetch_page, list_files, read_files, scripted_page, warn_of_passed_over, with_reading_settings,
};
