//! What a client asks of a brain.

use swarm_brain::{Attachment, Brain};

use crate::fault::Fault;

/// Providers take no more in one request.
const MOST_FILES: usize = 100;

/// The earlier inputs and results of a conversation.
pub(crate) type Chat = Vec<(String, String)>;

#[derive(Default)]
pub(crate) struct Asked {
    pub task: String,
    pub chat: Chat,
    pub files: Vec<SentFile>,
    pub vars: Vec<(String, String)>,
    /// The id of the copy of those files that is kept with the run.
    pub upload: Option<String>,
}

/// A file that came within a request.
pub(crate) struct SentFile {
    /// None if it was sent as a picture, which has no name.
    pub name: Option<String>,
    pub bytes: Vec<u8>,
    /// The earlier turn that it belongs to.
    pub turn: Option<usize>,
}

impl Asked {
    pub fn only(task: String) -> Self {
        Self { task, ..Self::default() }
    }

    /// Refuses all that can be refused without opening a file.
    pub fn check(&self, brain: &Brain) -> Result<(), Fault> {
        if self.task.trim_ascii().is_empty() && self.files.iter().all(|file| file.turn.is_some()) {
            return Err(Fault::bad("the task is empty", "give it some text"));
        }
        if self.task.len() > brain.largest_task() {
            return Err(Fault::too_large("task", brain.largest_task()));
        }
        Self::check_number_of_files(self.files.len())
    }

    pub fn check_number_of_files(files: usize) -> Result<(), Fault> {
        if files > MOST_FILES {
            let message = format!("{files} files were sent with this task, and the most is {MOST_FILES}");
            return Err(Fault::bad(message, "make a batch of them, or in a chat start a new conversation"));
        }
        Ok(())
    }
}

/// It blocks.
pub(super) fn attachments(files: Vec<SentFile>, brain: &Brain) -> Result<Vec<Attachment>, Fault> {
    let attachment = |(number, SentFile { name, bytes, turn }): (usize, SentFile)| {
        let shown = name.clone().unwrap_or_else(|| format!("picture {number}"));
        let attachment = brain.attachment_of(&shown, bytes).map_err(|problem| Fault::of_sent_file(&problem))?;
        if name.is_none() && !attachment.is_picture() {
            return Err(Fault::bad(format!("{shown} is no PNG, JPEG, WebP or GIF file"), "save it as one of those"));
        }
        Ok(turn.into_iter().fold(attachment, Attachment::in_turn))
    };
    (1..).zip(files).map(attachment).collect()
}
