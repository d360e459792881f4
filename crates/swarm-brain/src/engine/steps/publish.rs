//! Step 12: writes files, sends mail and calls webhooks.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::brain::{Aim, Publication};
use crate::engine::effects::{Attempted, Deed, Kind};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Draft, Stepped};
use crate::report::Spending;
use crate::stable::mix;
use crate::threads::off_thread;
use crate::world::{Letter, Located, Mishap, Trust, address_of, mailbox, write};
use crate::{Event, Problem};

impl Transmitter<'_> {
    pub async fn publish(&mut self, draft: &Draft) -> Stepped<()> {
        let all = &self.layer.publish;
        let last_append = all.iter().rposition(Publication::appends);
        for (index, publication) in all.iter().enumerate() {
            if publication.appends() {
                self.take_turn_to_append().await?;
            }
            self.publish_one(publication, At::new(&self.changed).with(draft)).await?;
            if let Some(baton) = self.append_baton.take_if(|_| last_append == Some(index)) {
                baton.forward();
            }
        }
        Ok(())
    }

    async fn publish_one(&self, publication: &Publication, at: At<'_>) -> Stepped<()> {
        match publication {
            Publication::File { path, content, append } => {
                let (target, mut content) = (self.aim(path, at).here(), self.fill(content, at, ""));
                if *append && !content.ends_with('\n') {
                    content.push('\n');
                }
                let request = json!({"file": target.text, "append": append, "content": content});
                self.publish_file(&target, content.into(), *append, &request, at).await
            }
            Publication::Email { to, subject, body } => {
                self.mail(to, &self.fill(subject, at, ""), &self.fill(body, at, ""), at).await
            }
            Publication::Webhook { url, content } => self.post(url, &self.fill(content, at, ""), at).await,
        }
    }

    /// A file needs no question after a crash: replacing it again is harmless, and an append can be looked for.
    async fn publish_file(
        &self,
        target: &Located,
        content: Vec<u8>,
        append: bool,
        request: &Value,
        at: At<'_>,
    ) -> Stepped<()> {
        let ticket = match self.recall::<Attempted<()>>(Kind::Publication, at, request).await? {
            Ok(attempted) => return attempted.into(),
            Err(ticket) => ticket,
        };
        let (session, mut intent) = (self.frame.session(), None);
        let writable = self.writable(target);
        if let (Ok(path), Some(journal)) = (&writable, &session.run.journal) {
            session.stored(session.earlier_writes.supersede(journal, path, append).await)?;
        }
        let written = match writable {
            Ok(path) if append => {
                let begun = match self.recall::<u64>(Kind::Intent, at, &ticket.digest).await? {
                    Ok(start) => Some(start),
                    Err(ticket) => self.intend(ticket, write::length(&path), &target.text).await.map(|_| None)?,
                };
                intent = self.ledger.lock().effects.last().copied();
                off_thread(move || write::append(&path, &content, begun)).await
            }
            Ok(path) => {
                let mark = mix(&(&session.id, &self.signal.path, ticket.digest));
                off_thread(move || write::replace(&path, &content, mark)).await
            }
            Err(problem) => Err(problem),
        };
        if written.is_ok() {
            session.tell(Event::Published(&target.text));
        }
        let attempted = Attempted::from(written);
        self.write(ticket, request, Some(&attempted), Spending::default()).await?;
        self.retire(intent).await.and(attempted.into())
    }

    fn writable(&self, target: &Located) -> Result<PathBuf, Problem> {
        if target.text.contains(char::is_control) {
            let message = format!(
                "the path `{}` holds a line break or another control character",
                crate::text::excerpt(&target.text, 80)
            );
            return Err(Problem::new(message, "name the file after %%PATH%%, or after a short text"));
        }
        self.guard().write(target)
    }

    async fn mail(&self, to: &[Aim], subject: &str, body: &str, at: At<'_>) -> Stepped<()> {
        let (guard, post, session) = (self.guard(), self.frame.brain.0.world.post.as_ref(), self.frame.session());
        let recipient = |aim| {
            let aimed = self.aim(aim, at);
            mailbox(&aimed.text).and_then(|to| guard.mail(&to.email, &aimed.trust).map(|()| to))
        };
        let to = to.iter().map(recipient).collect::<Result<Vec<_>, _>>()?;
        let names: Vec<_> = to.iter().map(|to| to.email.to_string()).collect();
        let request = json!({"to": names, "subject": subject, "body": body, "draft": post.is_none()});
        // A mail that is sent again keeps its id, so the recipient's program can drop the copy.
        let mark = mix(&(&self.signal.path, &request));
        let letter = Letter::new(post, &to, subject, body, &format!("{}.{mark:016x}", session.id))?;

        let Some(post) = post else {
            let draft =
                Located::new("".as_ref(), &format!("out/{}-{:08x}.eml", session.id, mark >> 32), Trust::Written);
            return self.publish_file(&draft, letter.bytes(), false, &request, at).await;
        };
        self.send(&format!("the mail to {}", names.join(", ")), &request, body, at, post.send(&letter)).await
    }

    async fn post(&self, aim: &Aim, content: &str, at: At<'_>) -> Stepped<()> {
        let (aimed, guard, session) = (self.aim_at_address(aim, at), self.guard(), self.frame.session());
        let url = address_of(&aimed.text).map_err(|problem| problem.about("`Webhook`"))?;
        let name = format!("the webhook at {}", url.origin().ascii_serialization());
        let request =
            json!({"webhook": url.origin().ascii_serialization(), "address": mix(&url.as_str()), "content": content});
        // Slack and Mattermost show `text`.
        let body = json!({"result": content, "text": content, "run": session.id, "path": self.signal.path, "layer": self.layer.name});
        let key = format!("{}-{:016x}", session.id, mix(&(&self.signal.path, &request)));
        let post = async {
            self.frame
                .brain
                .0
                .world
                .web
                .post(&guard, (&url, &aimed.trust), &body, &key)
                .await
                .map_err(|mishap| mishap.about(&name))
        };
        self.send(&name, &request, content, at, post).await
    }

    async fn send(
        &self,
        name: &str,
        request: &Value,
        content: &str,
        at: At<'_>,
        send: impl Future<Output = Result<(), Mishap>>,
    ) -> Stepped<()> {
        let act = async {
            send.await?;
            self.frame.session().tell(Event::Published(name));
            Ok(true)
        };
        self.once(Deed { kind: Kind::Publication, request, name, content }, at, act).await.map(drop)
    }

    /// Waits until all earlier tasks, and all earlier rows of a batch, have appended.
    async fn take_turn_to_append(&mut self) -> Stepped<()> {
        let row = &self.frame.row;
        if let Some(baton) = &mut self.append_baton {
            baton.receive().await.ok_or(Break::Suspend)?;
        }
        let mut next_row = row.session.next_row.subscribe();
        let turn = async { next_row.wait_for(|(next, _)| *next >= row.number).await.is_ok_and(|next| !next.1) };
        if row.unless_halted(turn).await? {
            return Ok(());
        }
        row.log.lock().queued = true;
        Err(Break::Suspend)
    }
}
