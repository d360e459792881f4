//! Makes text and pictures of the files that come with a task. Each is an effect, so a resumed run needs no file.

use std::sync::Arc;

use serde_json::json;
use swarm_documents::Options;
use swarm_models::{Message, Picture, PictureFile};

use super::material::{as_one_text, with_sources};
use super::recogniser::Recogniser;
use super::sources::with_reading_settings;
use crate::engine::effects::{Door, Kind, Occasion};
use crate::engine::state::{Row, Session, Stepped};
use crate::report::Spending;
use crate::text::Text;
use crate::threads::off_thread_in_turn;
use crate::world::{Attachment, Gathered, Unread};
use crate::{Brain, Problem};

/// What a row starts from.
#[derive(Default)]
pub(crate) struct Intake {
    pub task: Text,
    pub pictures: Vec<Picture>,
    /// Whether OCR has put their text into the task.
    pub are_pictures_read: bool,
    /// The conversation's earlier turns.
    pub chat: Vec<Message>,
}

pub(crate) async fn take_in(
    session: &Arc<Session>,
    number: u32,
    task: &str,
    attachments: &[Attachment],
) -> Stepped<Intake> {
    let mut chat = session.options.chat.clone();
    let turns = chat.len() / 2;
    if let Some(stray) = attachments.iter().find(|attachment| attachment.turn.is_some_and(|turn| turn >= turns)) {
        let message = format!("{} belongs to a turn that the conversation does not have", stray.name);
        return Err(Problem::new(message, "count the earlier turns from 0").into());
    }

    let row = Row::new(session, number, Spending::default());
    let reader = Reader::new(&row);
    let of_turn = |turn| attachments.iter().filter(|attachment| attachment.turn == turn).collect::<Vec<_>>();
    for (turn, asked) in chat.iter_mut().step_by(2).enumerate() {
        (asked.content, asked.pictures) = reader.with_files(&asked.content, &of_turn(Some(turn))).await?;
    }
    let own = of_turn(None);
    if !reader.reads_pictures() && own.iter().any(|attachment| attachment.is_picture) {
        require_a_viewer(session, session.brain())?;
    }
    let (task, pictures) = reader.with_files(task, &own).await?;
    Ok(Intake { task, pictures, are_pictures_read: reader.reads_pictures(), chat })
}

/// Sees to it that pictures are not dropped in silence.
pub(crate) fn require_a_viewer(session: &Session, brain: &Brain) -> Result<(), Problem> {
    let layers = &brain.0.layers;
    let name = brain.name();
    if !layers.iter().any(|layer| layer.calls()) {
        let message = format!("no layer of `{name}` calls a model, so nothing would look at the picture");
        return Err(Problem::new(message, "set `OCR` in the brain, to have its text as the task"));
    }
    if !layers.iter().any(|layer| layer.shows_pictures(false)) {
        session.warn(&format!("no layer of `{name}` is shown the pictures, because of `Attachments: false`"));
    }
    Ok(())
}

struct Reader<'a> {
    door: Door<'a>,
    session: &'a Session,
    recogniser: Option<Recogniser>,
    options: Options,
}

impl<'a> Reader<'a> {
    fn new(row: &'a Row) -> Self {
        let session = &row.session;
        Self {
            door: Door::of_row(row, "attachments"),
            session,
            recogniser: Recogniser::of(session, session.brain()),
            options: session.brain().reading_options(),
        }
    }

    fn reads_pictures(&self) -> bool {
        self.recogniser.is_some()
    }

    fn keeps_pictures(&self) -> bool {
        !self.reads_pictures() || self.session.brain().0.layers.iter().any(|layer| layer.shows_pictures(true))
    }

    /// The words with the text of their files below them, and the pictures among those files.
    async fn with_files(&self, words: &str, attachments: &[&Attachment]) -> Stepped<(Text, Vec<Picture>)> {
        let mut pictures = Vec::new();
        let mut gathered = Gathered::default();
        for attachment in attachments {
            if attachment.is_picture && self.keeps_pictures() {
                pictures.push(self.picture(attachment).await?.picture());
            }
            if !attachment.is_picture || self.reads_pictures() {
                gathered.append(self.text(attachment).await?);
            }
        }
        for line in &gathered.passed_over {
            self.session.warn(&format!("passed over {line}"));
        }
        let text = match (words.trim(), attachments) {
            _ if gathered.pieces.is_empty() => words.into(),
            ("", [_]) => as_one_text(&gathered.pieces).trim().into(),
            ("", _) => with_sources(&gathered.pieces).into(),
            (words, _) => format!("{words}\n\n{}", with_sources(&gathered.pieces)).into(),
        };
        Ok((text, pictures))
    }

    async fn picture(&self, attachment: &Attachment) -> Stepped<Arc<PictureFile>> {
        let request = json!({"picture": attachment.name, "hash": attachment.hash});
        let ticket = self.door.ticket(Kind::Attachment, Occasion::default(), &request);
        self.door.read_effect(ticket, &request, self.off_thread(attachment, Attachment::picture)).await
    }

    async fn text(&self, attachment: &Attachment) -> Stepped<Gathered> {
        let name = &attachment.name;
        let request = json!({"file": name, "hash": attachment.hash});
        let request = with_reading_settings(request, &self.session.brain().0.world);
        let read = async {
            let opened = self.off_thread(attachment, Attachment::open).await?;
            let document = opened.read(Recogniser::as_dyn(self.recogniser.as_ref())).await;
            match document.map_err(|unread| unread.about(name)) {
                Ok(document) => Ok(Gathered::of_document(name, document)),
                // A layer will still see it.
                Err(Unread::Spoilt(problem)) if attachment.is_picture && self.keeps_pictures() => {
                    Ok(Gathered { pieces: Vec::new(), passed_over: vec![format!("the text of {problem}")] })
                }
                Err(unread) => Err(unread.problem()),
            }
        };
        self.door.read_effect(self.door.ticket(Kind::Attachment, Occasion::default(), &request), &request, read).await
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        attachment: &Attachment,
        work: fn(&Attachment, &Options) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let own = attachment.clone();
        let options = self.options;
        let done = off_thread_in_turn(&self.session.parsers, move || work(&own, &options)).await;
        done.map_err(|problem| problem.about(&attachment.name))
    }
}
