//! Reads the steps of a layer that touch the world: `Research`, `Tools` and `Publish`.

use std::sync::Arc;

use super::keys;
use super::reader::{Fields, Item};
use super::scope::Scope;
use crate::brain::{Publication, Research, ResolvedModel, Sifting, Slot, TargetTemplate, Template, Toolbox};
use crate::script::Gives;
use crate::text::{same_name, suggest};
use crate::world::{address_of, mailbox};

const DEFAULT_TOP: usize = 4;

fn target(item: Item<'_>, extra: Option<Slot>, scope: &mut Scope<'_>) -> Option<TargetTemplate> {
    let template = scope.template(item, extra)?;
    match item.written().filter(|written| !written.trim().is_empty()) {
        Some(written) => Some(TargetTemplate { template, shown: written.trim().into() }),
        None => item.refuse(format!("`{}` is empty", item.name), "fill it in, or remove it"),
    }
}

/// An address that is written out is checked now, and shown without its login.
fn address(item: Item<'_>, extra: Option<Slot>, scope: &mut Scope<'_>) -> Option<TargetTemplate> {
    let mut target = target(item, extra, scope)?;
    if let Some(literal) = target.template.literal() {
        item.accept(address_of(literal))?;
    }
    if let Some((scheme, rest)) = target.shown.split_once("://") {
        let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        // A webhook's path is often its key.
        let path = if item.name == "Webhook" { "" } else { path };
        target.shown = format!("{scheme}://{}{path}", host.rsplit('@').next().unwrap_or(host));
    }
    Some(target)
}

fn unknown<'a, T>(item: Item<'_>, name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Option<T> {
    let hint = if known.clone().next().is_some() {
        suggest(name, known)
    } else {
        format!("declare it under `{}:` in brain.yaml", item.name)
    };
    item.refuse(format!("`{name}` is not among the brain's `{}`", item.name), hint)
}

pub(super) fn research(item: Item<'_>, scope: &mut Scope<'_>) -> Option<Research> {
    let fields = item.fields(keys::RESEARCH);
    let kinds: [(_, &[_]); 5] = [
        ("File", &[]),
        ("URL", &[]),
        ("Search", &["Engine", "Top"]),
        ("Knowledge", if fields.get("First").is_some() { &["First"] } else { &["Query", "Top", "MinScore", "Rerank"] }),
        ("Fn", &[]),
    ];
    let kind = fields.kind(item, &kinds)?;
    let top = fields.number("First", 1..=1000).or_else(|| fields.number("Top", 1..=1000)).unwrap_or(DEFAULT_TOP);
    Some(match kind.name {
        "File" => Research::File(target(kind, None, scope)?),
        "URL" => Research::Page(address(kind, None, scope)?),
        "Fn" => Research::Function(scope.function(kind, Gives::Pieces)?),
        "Search" => {
            if scope.world.allow.net.is_empty() {
                kind.complain(
                    "`Search` opens the pages that it finds, and `Allow.Net` permits none",
                    "add `Allow: {Net: [\"*\"]}` to brain.yaml",
                );
            }
            let engine = fields
                .get("Engine")
                .or_else(|| kind.refuse("`Search` has no `Engine`", "give the address of a SearXNG server"));
            Research::Search { query: scope.template(kind, None)?, engine: address(engine?, None, scope)?, top }
        }
        _ => {
            let name = kind.text()?;
            let known = &scope.world.knowledge;
            let body = known.iter().find(|body| same_name(&body.name, &name));
            let body = body.or_else(|| unknown(kind, &name, known.iter().map(|body| &*body.name)))?.clone();
            let rerank = fields.get("Rerank").filter(|_| !scope.roster.loader.is_for_tests);
            let reranker = rerank.and_then(|name| scope.roster.reranker(&name.filled()?, name.place, name.mistakes));
            let first = fields.get("First");
            if let Some(first) = first.filter(|_| !matches!(body.corpus, crate::world::Corpus::Examples { .. })) {
                first.complain(format!("`First` takes examples, and `{name}` has documents"), "search them with `Top`");
            }
            let sifting =
                Sifting { top, is_fixed: first.is_some(), least_score: fields.number("MinScore", 0.0..=1.0), reranker };
            Research::Knowledge { body, query: template_or(&fields, "Query", Slot::Task, scope), sifting }
        }
    })
}

fn template_or(fields: &Fields<'_>, key: &str, default: Slot, scope: &mut Scope<'_>) -> Template {
    let extra = (key != "Query").then_some(Slot::Result);
    fields.get(key).and_then(|item| scope.template(item, extra)).unwrap_or_else(|| Template::of(default))
}

pub(super) fn tools(fields: &Fields<'_>, models: &[Arc<ResolvedModel>], scope: &Scope<'_>) -> Vec<Toolbox> {
    let mut boxes = Vec::<Toolbox>::new();
    let servers = &scope.world.servers;
    for item in fields.list("Tools") {
        if let Some(model) = models.iter().find(|model| !model.calls_tools) {
            let hint = "name a language model under `NeuronModels`, or give the tools to the inner brain";
            item.complain(format!("`{}` calls no tools, since it is a brain", model.name), hint);
        }
        let Some(text) = item.text() else { continue };
        let named = |name: &str| servers.iter().find(|server| same_name(&server.name, name));
        let (name, tool) = text
            .split_once('.')
            .filter(|_| named(&text).is_none())
            .map_or((&*text, None), |(name, tool)| (name, Some(tool.into())));
        let Some(server) = named(name).or_else(|| unknown(item, name, servers.iter().map(|server| &*server.name)))
        else {
            continue;
        };
        match (boxes.iter_mut().find(|known| Arc::ptr_eq(&known.server, server)), tool) {
            (None, tool) => boxes.push(Toolbox { server: server.clone(), only: tool.map(|tool| vec![tool]) }),
            (Some(known), None) => known.only = None,
            (Some(known), Some(tool)) => known.only.iter_mut().for_each(|only| only.push(tool.clone())),
        }
    }
    boxes
}

pub(super) fn publication(item: Item<'_>, scope: &mut Scope<'_>) -> Option<Publication> {
    let fields = item.fields(keys::PUBLISH);
    let kind = fields.kind(item, &[("File", &["Content", "Append"]), ("Email", &[]), ("Webhook", &["Content"])])?;
    let content = template_or(&fields, "Content", Slot::Result, scope);
    Some(match kind.name {
        "File" => {
            let append = fields.get("Append").and_then(Item::boolean).unwrap_or(false);
            Publication::File { path: target(kind, Some(Slot::Result), scope)?, content, append }
        }
        "Webhook" => {
            scope.files.secrets.borrow_mut().extend(kind.secrets());
            Publication::Webhook { url: address(kind.expanding(), Some(Slot::Result), scope)?, content }
        }
        _ => {
            let fields = kind.fields(keys::EMAIL);
            if fields.list("To").is_empty() {
                kind.complain("`Email` has no `To`", "list the recipients, as in `To: [team@example.com]`");
            }
            let mut recipient = |item: Item<'_>| {
                target(item, Some(Slot::Result), scope)
                    .filter(|to| to.template.literal().is_none_or(|to| item.accept(mailbox(to)).is_some()))
            };
            let to = fields.list("To").into_iter().filter_map(&mut recipient).collect();
            let subject = template_or(&fields, "Subject", Slot::Input, scope);
            Publication::Email { to, subject, body: template_or(&fields, "Body", Slot::Result, scope) }
        }
    })
}
