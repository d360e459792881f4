//! What effects touch: files, the web, knowledge, tools and mail. Nothing here knows of layers or the journal.
//!
//! Every path, address and recipient comes with its [`Trust`], and `allow` alone rules on those that have none.

mod action_error;
mod address;
mod allow;
mod attachment;
pub(crate) mod document;
mod files;
pub(crate) mod knowledge;
mod located;
mod mail;
mod ocr;
mod piece;
mod program;
mod tesseract;
mod tools;
mod trust;
mod web;
pub(crate) mod write;

use std::sync::Arc;

pub(crate) use self::action_error::ActionError;
pub(crate) use self::allow::{Allow, Guard, NetRule};
pub use self::attachment::Attachment;
pub(crate) use self::knowledge::{
    Corpus, Edition, Embed, ExampleColumns, Knowledge, Lesson, Refreshed, ResultColumns, Treatment,
};
pub use self::knowledge::{Learned, Training};
pub(crate) use self::located::Located;
pub(crate) use self::mail::{Letter, MailServer, Security, mailbox};
pub(crate) use self::ocr::{Ocr, OcrEngine, Recognise, Scan, Unread};
pub(crate) use self::piece::{Gathered, Piece};
pub(crate) use self::program::{is_secret_name, program};
pub(crate) use self::tesseract::Tesseract;
pub(crate) use self::tools::{Offered, Server, Transport};
pub(crate) use self::trust::Trust;
pub(crate) use self::web::{Web, address_of, shown};

/// What a brain declares of the world.
#[derive(Default)]
pub(crate) struct World {
    pub allow: Arc<Allow>,
    pub web: Arc<Web>,
    pub knowledge: Vec<Arc<Knowledge>>,
    /// The `Vars` that have filled the paths of those.
    pub vars_in_paths: std::collections::BTreeSet<String>,
    pub servers: Vec<Arc<Server>>,
    pub mail_server: Option<MailServer>,
    pub ocr: Option<Arc<Ocr>>,
    /// That of the text files which have no byte order mark.
    pub encoding: Option<swarm_documents::Encoding>,
}
