//! Reads what `brain.yaml` declares of the world: `Allow`, `Knowledge`, `OCR`, `Tools` and `Mail`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use swarm_models::Secret;

use super::files::Files;
use super::reader::{Fields, Item};
use super::steps::command_words;
use super::{Roster, keys, reading};
use crate::brain::{Slot, Template};
use crate::report::Place;
use crate::text::{Text, excerpt};
use crate::world::{
    Allow, Corpus, ExampleColumns, Knowledge, Located, MailServer, NetRule, Ocr, ResultColumns, Security, Server,
    Transport, Treatment, Trust, World, address_of, is_secret_name, mailbox,
};

const PASSAGE_SIZES: std::ops::RangeInclusive<usize> = 100..=100_000;
const TOOL_TIMEOUT: Duration = Duration::from_secs(120);

/// The brain's `Vars`, and the names of those that the user has set.
type Vars<'a> = (&'a BTreeMap<String, Text>, &'a [String]);

pub(super) fn read(fields: &Fields<'_>, files: &Files<'_>, roster: &Roster, vars: Vars<'_>) -> World {
    let named = |key| fields.get(key).map(Item::pairs).unwrap_or_default().into_iter();
    files
        .secrets
        .borrow_mut()
        .extend(["Tools", "Mail"].iter().filter_map(|key| fields.get(key)).flat_map(Item::secrets));
    let ocr = reading::ocr(fields, roster, files.mistakes);
    let label = roster.loader.encoding.as_ref();
    let encoding = label.and_then(|label| reading::encoding(label, &Place::whole("--encoding"), files.mistakes));
    let treatment = || Treatment { size: None, encoding, ocr: ocr.as_ref().map(Ocr::identity) };
    let vars_in_paths = RefCell::default();
    let body = |item| Arc::new(knowledge(item, files, roster, (vars, &vars_in_paths), treatment()));
    World {
        allow: Arc::new(allow(fields, files, roster)),
        web: roster.loader.shared.web.clone(),
        knowledge: named("Knowledge").map(body).collect(),
        vars_in_paths: vars_in_paths.take(),
        servers: named("Tools").filter_map(|item| server(item.expanding(), files)).map(Arc::new).collect(),
        mail_server: fields.get("Mail").and_then(|item| mail_server(item.expanding())),
        ocr: ocr.map(Arc::new),
        encoding,
    }
}

fn absolute(base: &Path, path: &str) -> std::path::PathBuf {
    let path = Path::new(".").join(base).join(path);
    std::path::absolute(&path).unwrap_or(path)
}

fn allow(fields: &Fields<'_>, files: &Files<'_>, roster: &Roster) -> Allow {
    let mut allow = Allow::default();
    let here = Path::new("");
    let mut add = |key: &str, rule: &str, base: &Path, place: &Place| {
        let wrong = |hint: &str| {
            files.mistakes.add(place.mistake(format!("`{}` is no rule for `Allow.{key}`", excerpt(rule, 60)), hint))
        };
        match key {
            "Read" | "Write"
                if rule.is_empty() || rule.contains('*') || rule.contains("%%") || rule.starts_with('~') =>
            {
                wrong("write out a file or a folder; all that is below a folder is allowed");
            }
            "Read" => allow.read.push(absolute(base, rule)),
            "Write" => allow.write.push(absolute(here, rule)),
            "Net" => NetRule::parse(rule).map_or_else(|| wrong(NetRule::HINT), |rule| allow.net.push(rule)),
            _ if mailbox(&format!("x{rule}")).is_ok() && !rule.contains('*') => allow.mail.push(rule.to_lowercase()),
            _ => wrong("write name@example.com, or \"@example.com\" for the whole domain"),
        }
    };
    for field in fields.get("Allow").map(|item| item.fields(keys::ALLOW)).unwrap_or_default().all() {
        for rule in field.list() {
            rule.text().into_iter().for_each(|text| add(field.name, text.trim(), &files.folder, rule.place));
        }
    }
    for (key, rule) in &roster.loader.allowed {
        add(key, rule.trim(), here, &Place::whole(format_args!("--allow-{}", key.to_lowercase())));
    }
    allow
}

/// One with a mistake is kept all the same, so that the layers that name it report nothing more.
fn knowledge(
    item: Item<'_>,
    files: &Files<'_>,
    roster: &Roster,
    ((vars, given), vars_in_paths): (Vars<'_>, &RefCell<BTreeSet<String>>),
    usual: Treatment,
) -> Knowledge {
    let names: Vec<_> = vars.keys().map(|name| (name.clone(), Ok(Slot::Var(name.clone())))).collect();
    let located = |item: Item<'_>| {
        let (template, unknown) = Template::parse(&item.text()?, &names);
        unknown
            .into_iter()
            .for_each(|unknown| item.complain(unknown.message, "only the brain's `Vars` can stand here"));
        let mut base = &*files.folder;
        let text = template.fill(|slot, out| {
            if let Slot::Var(name) = slot {
                base = if out.is_empty() && given.contains(name) { Path::new("") } else { base };
                out.push_str(&vars[name]);
                vars_in_paths.borrow_mut().insert(name.clone());
            }
        });
        Some(Located::new(&absolute(base, ""), &text, Trust::Written))
    };
    let fields = item.fields(keys::KNOWLEDGE);
    let kinds: [(_, &[&str]); 2] =
        [("Paths", &["Size", "Encoding", "Embed"]), ("Examples", &["Task", "Result", "Sheet", "Encoding", "Embed"])];
    let corpus = fields.kind(item, &kinds).and_then(|kind| match kind.name {
        "Paths" => Some(Corpus::Documents(kind.list().into_iter().filter_map(located).collect())),
        _ => Some(Corpus::Examples { file: located(kind)?, columns: example_columns(&fields) }),
    });
    let own_encoding =
        fields.get("Encoding").and_then(|label| reading::encoding(&label.text()?, label.place, label.mistakes));
    let treatment = Treatment {
        size: fields.number("Size", PASSAGE_SIZES),
        encoding: own_encoding.or(usual.encoding),
        ocr: usual.ocr.filter(|_| matches!(corpus, Some(Corpus::Documents(_)))),
    };
    let embed = fields.get("Embed").filter(|_| !roster.loader.is_for_tests);
    let model = embed.and_then(|model| roster.embedder(&model.filled()?, model.place, model.mistakes));
    Knowledge::new(
        item.name,
        item.place,
        corpus.unwrap_or(Corpus::Documents(Vec::new())),
        treatment,
        model,
        roster.loader.index_folder.as_deref().unwrap_or(roster.loader.state()),
    )
}

fn example_columns(fields: &Fields<'_>) -> ExampleColumns {
    let result = match fields.get("Result") {
        Some(list) if list.written().is_none() && !list.list().is_empty() => ResultColumns::Fields(list.texts()),
        column => ResultColumns::Label(column.and_then(Item::text).unwrap_or_else(|| "result".into())),
    };
    ExampleColumns { sheet: fields.text("Sheet"), task: fields.text("Task").unwrap_or_else(|| "task".into()), result }
}

fn server(item: Item<'_>, files: &Files<'_>) -> Option<Server> {
    let fields = item.fields(keys::SERVER);
    let kind = fields.kind(item, &[("Command", &["Env", "Timeout"]), ("URL", &["Headers", "Timeout"])])?;
    let pairs = |key| {
        fields.get(key).map(Item::pairs).unwrap_or_default().into_iter().filter_map(|pair| Some((pair, pair.text()?)))
    };
    let inherited = std::env::vars_os().filter(|(name, _)| is_secret_name(&name.to_string_lossy()));
    let mut secrets: Vec<_> =
        inherited.map(|(_, value)| Secret::new(&value.to_string_lossy())).chain(item.secrets()).collect();
    let (shown, transport) = if kind.name == "Command" {
        let words = command_words(kind, files)?;
        files.scripts_in(&words);
        let variables: Vec<_> = pairs("Env").map(|(pair, value)| (pair.name.to_owned(), Secret::new(&value))).collect();
        secrets.extend(variables.iter().filter(|(name, _)| is_secret_name(name)).map(|(_, value)| value.clone()));
        let shown = kind.list().into_iter().filter_map(Item::written).collect::<Vec<_>>().join(" ");
        (shown, Transport::Command { words, folder: absolute(&files.folder, ""), variables })
    } else {
        let url = kind.accept(address_of(&kind.text()?))?;
        // A server may echo any part of its address, and a key may stand in any.
        let parts = url[url::Position::BeforePath..].split(['/', '?', '&', '=']).filter(|part| part.len() >= 12);
        secrets.extend(parts.chain(url.password()).map(Secret::new));
        let header = |(pair, text): (Item<'_>, String)| {
            secrets.extend(text.split_whitespace().next_back().map(Secret::new));
            match (HeaderName::try_from(pair.name), HeaderValue::try_from(text.trim())) {
                (Ok(name), Ok(mut value)) => {
                    value.set_sensitive(true);
                    Some((name, value))
                }
                _ => {
                    pair.refuse(format!("the header `{}` holds a character that HTTP forbids", pair.name), "remove it")
                }
            }
        };
        let headers = pairs("Headers").filter_map(header).collect();
        (url.origin().ascii_serialization(), Transport::Http { url, headers })
    };
    let timeout = fields.get("Timeout").and_then(Item::duration).unwrap_or(TOOL_TIMEOUT);
    Some(Server::new(item.name, shown, transport, timeout, secrets))
}

fn mail_server(item: Item<'_>) -> Option<MailServer> {
    let fields = item.fields(keys::MAIL);
    let need = |key: &str, hint: &str| fields.get(key).or_else(|| item.refuse(format!("`Mail` has no `{key}`"), hint));
    let host = need("Host", "name the SMTP server, or remove `Mail` to get drafts").and_then(|host| {
        host.parse(
            |name| Some(name.to_owned()).filter(|name| url::Host::parse(name).is_ok()),
            "a name alone, with the port in `Port`",
        )
    });
    let from = need("From", "add the sender's address").and_then(|from| from.accept(mailbox(&from.text()?)));
    let ways = [("starttls", Security::StartTls), ("tls", Security::Tls), ("none", Security::None)];
    let port = fields.number("Port", 1..=u16::MAX);
    let usual = if port == Some(465) { Security::Tls } else { Security::StartTls };
    let security = fields.get("TLS").and_then(|way| way.choice(&ways)).unwrap_or(usual);
    let login = match fields.get("User").or(fields.get("Password")) {
        Some(_) => {
            let [user, password] =
                ["User", "Password"].map(|key| need(key, "give both `User` and `Password`").and_then(Item::text));
            Some((user?, Secret::new(&password?)))
        }
        None => None,
    };
    let port = port.unwrap_or(match security {
        Security::StartTls => 587,
        Security::Tls => 465,
        Security::None => 25,
    });
    Some(MailServer { host: host?, port, security, login, from: from? })
}
