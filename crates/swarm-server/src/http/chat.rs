//! What the two chat protocols share: a conversation goes in, and an answer comes out, whole or in pieces.

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::http::header::HOST;
use futures_util::stream::{self, BoxStream, StreamExt};

use swarm_brain::{Event, Status, Thought};
use tokio::sync::mpsc;

use super::message::Message;
use super::shared::KEEP_ALIVE;
use super::side_requests::is_side_request;

use crate::catalog::Served;
use crate::fault::{Fault, excerpt};
use crate::manager::{Asked, Audience, Chat, Listener, RunManager, SentFile, waiting_text};

/// What a system message is answered with, to stand as an earlier turn.
const ASSENT: &str = "Understood.";

pub(super) struct Conversation {
    pub served: Served,
    asked: Asked,
    /// Where this client finds the page.
    page: String,
}

pub(super) enum Piece {
    Text(String),
    /// Nothing has come for a while.
    Pause,
    End(Box<Thought>),
    Failed(Fault),
}

impl Conversation {
    /// The user's messages after the assistant's last are the task.
    pub fn new(served: Served, messages: Vec<Message>, headers: &HeaderMap) -> Result<Self, Fault> {
        let mut chat = Chat::new();
        let mut said = Vec::new();
        let mut files: Vec<SentFile> = Vec::new();
        let mut bytes = 0;
        for message in messages {
            let role = message.role.to_lowercase();
            let (text, sent) = message.text_and_files()?;
            bytes += text.len();
            if !sent.is_empty() && !matches!(&*role, "user" | "tool" | "function") {
                return Err(Fault::bad("only the user's messages may hold pictures or files", "move them into one"));
            }
            files.extend(sent);
            match (&*role, text) {
                ("system" | "developer" | "assistant", text) if text.trim().is_empty() && said.is_empty() => {}
                ("system" | "developer", text) => chat.push((text, ASSENT.into())),
                ("user" | "tool" | "function", text) => said.push(text),
                // A greeting answers nothing, and providers refuse an empty turn.
                ("assistant", text) if said.is_empty() || text.trim().is_empty() => said.clear(),
                ("assistant", text) => {
                    files.iter_mut().for_each(|file| file.turn = file.turn.or(Some(chat.len())));
                    chat.push((std::mem::take(&mut said).join("\n\n"), text));
                }
                (role, _) => {
                    let message = format!("`{}` is not a role", excerpt(role, 40));
                    return Err(Fault::bad(message, "use system, user or assistant"));
                }
            }
        }
        if bytes > served.brain.largest_task() {
            return Err(Fault::too_large("request", served.brain.largest_task()));
        }
        if said.is_empty() {
            return Err(Fault::bad("the messages do not end with one from the user", "add it: it is the task"));
        }
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let scheme = if header("x-forwarded-proto") == "https" { "https" } else { "http" };
        Ok(Self {
            served,
            asked: Asked { task: said.join("\n\n"), chat, files, ..Asked::default() },
            page: format!("{scheme}://{}/", header(HOST.as_str())),
        })
    }

    fn is_side_request(&self) -> bool {
        let system = self.asked.chat.first().filter(|(_, reply)| reply == ASSENT).map(|(system, _)| system.as_str());
        self.asked.files.is_empty() && is_side_request(system.unwrap_or_default(), &self.asked.task)
    }

    /// One call, in which nothing is stored or published.
    async fn answer_side_request(self, manager: &Arc<RunManager>) -> Result<Thought, Fault> {
        let thought = manager.call(self.served, &self.asked.task, &self.asked.chat).await?;
        match thought.status {
            Status::Done => Ok(thought),
            _ => Err(Fault::stopped(&thought, "this was a client's own request, which is not stored")),
        }
    }

    /// Dropping the future interrupts the run.
    pub async fn answer(self, manager: &Arc<RunManager>) -> Result<(String, Thought), Fault> {
        if self.is_side_request() {
            return self.answer_side_request(manager).await.map(|thought| (thought.text(), thought));
        }
        let started = manager.start(self.served, self.asked, Audience::default()).await?;
        let _stop_when_left = started.stop.drop_guard();
        let thought = started.thought.await?;
        Ok((text(&thought, &link(&self.page, &started.id))?, thought))
    }

    /// The last piece is an end or a failure. Dropping the stream interrupts the run.
    pub async fn stream(self, manager: &Arc<RunManager>) -> Result<BoxStream<'static, Piece>, Fault> {
        if self.is_side_request() {
            let thought = self.answer_side_request(manager).await?;
            return Ok(stream::iter([Piece::Text(thought.text()), Piece::End(thought.into())]).boxed());
        }
        let (sender, receiver) = mpsc::unbounded_channel();
        let writer = sender.clone();
        let listener: Listener = Arc::new(move |event| {
            if let Event::Answer(text) = event {
                let _ = writer.send(Ok(text.to_owned()));
            }
        });
        let audience = Audience { listener: Some(listener), is_streamed: true };
        let started = manager.start(self.served, self.asked, audience).await?;
        tokio::spawn(async move { sender.send(Err(started.thought.await.map(Box::new))) });
        let state = (receiver, String::new(), link(&self.page, &started.id), started.stop.drop_guard());
        let pieces = stream::unfold(Some(state), async |state| {
            let (mut receiver, mut sent, link, stop_when_left) = state?;
            let piece = match tokio::time::timeout(KEEP_ALIVE, receiver.recv()).await {
                Err(_) => Piece::Pause,
                Ok(received) => match received? {
                    Ok(text) => {
                        sent.push_str(&text);
                        Piece::Text(text)
                    }
                    Err(ended) => {
                        let last = ended.map_err(Fault::from).and_then(|thought| close(thought, &sent, &link));
                        return Some((last.unwrap_or_else(|fault| vec![Piece::Failed(fault)]), None));
                    }
                },
            };
            Some((vec![piece], Some((receiver, sent, link, stop_when_left))))
        });
        Ok(pieces.flat_map(stream::iter).boxed())
    }
}

/// Why the answer ended, in the word that both protocols use.
pub(super) fn finish_reason(thought: &Thought) -> &'static str {
    if thought.details.iter().any(|detail| detail.cut) { "length" } else { "stop" }
}

fn link(page: &str, run: &str) -> String {
    format!("{page}#/runs/{run}")
}

fn text(thought: &Thought, link: &str) -> Result<String, Fault> {
    match thought.status {
        Status::Done => Ok(thought.text()),
        Status::Waiting => Ok(waiting_text(thought, &format!("Answer it at {link}"))),
        _ => Err(Fault::stopped(thought, &format!("the run can be resumed at {link}"))),
    }
}

/// What is left to send after `sent`.
fn close(thought: Box<Thought>, sent: &str, link: &str) -> Result<Vec<Piece>, Fault> {
    let whole = text(&thought, link)?;
    let rest = whole.strip_prefix(sent).ok_or_else(|| {
        Fault::internal(
            "the reply broke off and was made again, so the text above is void",
            format!("the answer is at {link}"),
        )
    })?;
    Ok((!rest.is_empty()).then(|| Piece::Text(rest.into())).into_iter().chain([Piece::End(thought)]).collect())
}
