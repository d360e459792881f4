//! `Publish`: writes files, sends mail and calls webhooks.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use crate::brain::{Publication, TargetTemplate};
use crate::engine::effects::{Action, Attempted, Door, Kind, Recalled};
use crate::engine::inputs::Input;
use crate::engine::state::{Baton, Break, Row, Stepped};
use crate::report::Spending;
use crate::stable::mix;
use crate::text::excerpt;
use crate::threads::off_thread;
use crate::world::{ActionError, Guard, Letter, Located, Trust, address_of, mailbox, write};
use crate::{Event, Problem};

/// `append_baton` is this task's place in the order of the appends, if the layer has any.
pub(crate) async fn publish(
    door: &Door<'_>,
    publications: &[Publication],
    append_baton: &mut Option<Baton>,
    input: Input<'_>,
) -> Stepped<()> {
    let last_append = publications.iter().rposition(Publication::appends);
    for (index, publication) in publications.iter().enumerate() {
        if publication.appends() {
            take_turn_to_append(&input.scene.frame.row, append_baton.as_mut()).await?;
        }
        publish_one(door, publication, input).await?;
        if let Some(baton) = append_baton.take_if(|_| last_append == Some(index)) {
            baton.forward();
        }
    }
    Ok(())
}

/// Waits until all earlier tasks, and all earlier rows of a batch, have appended.
async fn take_turn_to_append(row: &Row, baton: Option<&mut Baton>) -> Stepped<()> {
    if let Some(baton) = baton {
        baton.receive().await.ok_or(Break::Suspend)?;
    }
    let mut next_row = row.session.next_row.subscribe();
    let turn = async {
        let next = next_row.wait_for(|next| next.number >= row.number).await;
        next.is_ok_and(|next| !next.follows_an_unfinished_row)
    };
    if row.unless_halted(turn).await? {
        return Ok(());
    }
    row.log.lock().queued = true;
    Err(Break::Suspend)
}

async fn publish_one(door: &Door<'_>, publication: &Publication, input: Input<'_>) -> Stepped<()> {
    match publication {
        Publication::File { path, content, append } => {
            let target = input.path_to_write(path);
            let mut content = input.fill(content);
            if *append && !content.ends_with('\n') {
                content.push('\n');
            }
            let request = json!({"file": target.text, "append": append, "content": content});
            write_file(door, &target, content.into(), *append, &request, input).await
        }
        Publication::Email { to, subject, body } => {
            mail(door, to, &input.fill(subject), &input.fill(body), input).await
        }
        Publication::Webhook { url, content } => post(door, url, &input.fill(content), input).await,
    }
}

/// A file needs no question after a crash: replacing it again is harmless, and an append can be looked for.
async fn write_file(
    door: &Door<'_>,
    target: &Located,
    content: Vec<u8>,
    is_append: bool,
    request: &Value,
    input: Input<'_>,
) -> Stepped<()> {
    let ticket = match door.recall::<Attempted<()>>(Kind::Publication, input.occasion, request).await? {
        Recalled::Found(attempted) => return attempted.into(),
        Recalled::Missing(ticket) => ticket,
    };
    let session = input.scene.session();
    let writable = writable_path(target, &input.scene.guard());
    if let (Ok(path), Some(journal)) = (&writable, &session.options.journal) {
        session.stored(session.earlier_writes.supersede(journal, path, is_append).await)?;
    }
    let mut intent = None;
    let written = match writable {
        Ok(path) if is_append => {
            let begun_at = match door.recall::<u64>(Kind::Intent, input.occasion, &ticket.digest).await? {
                Recalled::Found(start) => Some(start),
                Recalled::Missing(ticket) => {
                    door.write_intent(ticket, write::length(&path), &target.text).await?;
                    None
                }
            };
            intent = door.last_entry();
            off_thread(move || write::append(&path, &content, begun_at)).await
        }
        Ok(path) => {
            let mark = mix(&(&session.id, &input.scene.path, ticket.digest));
            off_thread(move || write::replace(&path, &content, mark)).await
        }
        Err(problem) => Err(problem),
    };
    if written.is_ok() {
        session.tell(Event::Published(&target.text));
    }
    let attempted = Attempted::from(written);
    door.write(ticket, request, &attempted, Spending::default()).await?;
    door.retire_intent(intent).await?;
    attempted.into()
}

fn writable_path(target: &Located, guard: &Guard) -> Result<PathBuf, Problem> {
    const NOT_IN_WINDOWS_NAMES: [char; 7] = ['<', '>', ':', '"', '|', '?', '*'];
    if target.text.contains(char::is_control) {
        let message =
            format!("the path `{}` holds a line break or another control character", excerpt(&target.text, 80));
        return Err(Problem::new(message, "name the file after %%PATH%%, or after a short text"));
    }
    // After a colon, Windows would write to a hidden stream of another file.
    let is_refused =
        |part| matches!(part, Component::Normal(name) if name.to_string_lossy().contains(NOT_IN_WINDOWS_NAMES));
    if cfg!(windows) && Path::new(&target.text).components().any(is_refused) {
        let message = format!("Windows takes no file named `{}`", excerpt(&target.text, 80));
        return Err(Problem::new(message, "name the file after %%PATH%%, or after a text with none of < > : \" | ? *"));
    }
    guard.write(target)
}

async fn mail(door: &Door<'_>, to: &[TargetTemplate], subject: &str, body: &str, input: Input<'_>) -> Stepped<()> {
    let scene = input.scene;
    let guard = scene.guard();
    let server = scene.brain().world.mail_server.as_ref();
    let recipient = |target| {
        let filled = input.recipient(target);
        mailbox(&filled.text).and_then(|to| guard.mail(&to.email, &filled.trust).map(|()| to))
    };
    let to = to.iter().map(recipient).collect::<Result<Vec<_>, _>>()?;
    let names: Vec<_> = to.iter().map(|to| to.email.to_string()).collect();
    let request = json!({"to": names, "subject": subject, "body": body, "draft": server.is_none()});
    // A mail that is sent again keeps its id, so the recipient's program can drop the copy.
    let mark = mix(&(&scene.path, &request));
    let run = &scene.session().id;
    let letter = Letter::new(server, &to, subject, body, &format!("{run}.{mark:016x}"))?;
    let Some(server) = server else {
        let draft = Located::new("".as_ref(), &format!("out/{run}-{:08x}.eml", mark >> 32), Trust::Written);
        return write_file(door, &draft, letter.bytes(), false, &request, input).await;
    };
    let name = format!("the mail to {}", names.join(", "));
    let action = Action { kind: Kind::Publication, request: &request, name: &name, content: body };
    send_once(door, action, input, server.send(&letter)).await
}

async fn post(door: &Door<'_>, url: &TargetTemplate, content: &str, input: Input<'_>) -> Stepped<()> {
    let scene = input.scene;
    let address = input.address(url);
    let url = address_of(&address.text).map_err(|problem| problem.about("`Webhook`"))?;
    let origin = url.origin().ascii_serialization();
    let name = format!("the webhook at {origin}");
    let request = json!({"webhook": origin, "address": mix(&url.as_str()), "content": content});
    let run = &scene.session().id;
    // Slack and Mattermost show `text`.
    let body = json!({"result": content, "text": content, "run": run, "path": scene.path, "layer": scene.layer.name});
    let key = format!("{run}-{:016x}", mix(&(&scene.path, &request)));
    let send = async {
        let sent = scene.brain().world.web.post(&scene.guard(), (&url, &address.trust), &body, &key).await;
        sent.map_err(|error| error.about(&name))
    };
    send_once(door, Action { kind: Kind::Publication, request: &request, name: &name, content }, input, send).await
}

async fn send_once(
    door: &Door<'_>,
    action: Action<'_, Value>,
    input: Input<'_>,
    send: impl Future<Output = Result<(), ActionError>>,
) -> Stepped<()> {
    let name = action.name;
    let act = async {
        send.await?;
        input.scene.session().tell(Event::Published(name));
        Ok(true)
    };
    door.act_once(action, input.occasion, act).await.map(drop)
}
