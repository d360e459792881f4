//! Lists what a brain may touch beside its models.

use super::definition::Definition;
use super::{Brain, Publication, Research};
use crate::paths::{real, shown};
use crate::world::OcrEngine;

/// Something outside a brain that a run of it may touch.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Touch {
    /// `model`, `read`, `write`, `net`, `mail`, `tools` or `command`.
    pub kind: &'static str,
    /// The path, address, recipient or program, in words and with no credential.
    pub target: String,
}

impl Brain {
    /// All that it and the brains inside it may touch, other than their [`hosts`](Self::hosts).
    pub fn touches(&self) -> Vec<Touch> {
        let mut touches = Vec::new();
        for (kind, target) in self.family().iter().flat_map(|brain| brain.0.touches()) {
            let touch = Touch { kind, target };
            if !touches.contains(&touch) {
                touches.push(touch);
            }
        }
        touches.sort_by_key(|touch| {
            ["model", "read", "write", "net", "mail", "tools"].iter().take_while(|kind| **kind != touch.kind).count()
        });
        touches
    }
}

impl Definition {
    fn touches(&self) -> Vec<(&'static str, String)> {
        let mut all = Vec::new();
        let world = &self.world;
        if self.scripts.has_word("ask") {
            all.push(("model", "any that a script names in `swarm.ask`".into()));
        }
        if self.scripts.has_word("read") || self.scripts.has_word("files") {
            all.push(("read", "the path that is given as the task".into()));
        }
        if self.scripts.has_word("fetch") {
            all.push(("net", "the address that is given as the task".into()));
        }
        all.extend(world.knowledge.iter().flat_map(|body| body.paths()).map(|path| ("read", path.into())));
        if world.ocr.as_ref().is_some_and(|ocr| matches!(ocr.engine, OcrEngine::Tesseract(_))) {
            all.push(("command", "tesseract (for OCR)".into()));
        }
        for layer in &self.layers {
            all.extend(layer.research.iter().filter_map(|research| match research {
                Research::File(path) => Some(("read", path.shown.clone())),
                Research::Page(url) | Research::Search { engine: url, .. } => Some(("net", url.shown.clone())),
                Research::Knowledge { .. } | Research::Function(_) => None,
            }));
            if layer.change_task.iter().chain(&layer.result_to_tasks).any(|function| function.reads_files()) {
                all.push(("read", "the path that is given as the task".into()));
            }
            all.extend(layer.tools.iter().map(|toolbox| {
                let only = toolbox.only.as_ref().map_or("all its tools".into(), |only| only.join(", "));
                ("tools", format!("{} ({only})", toolbox.server.shown))
            }));
            all.extend(layer.qa.command.iter().map(|command| ("command", command.words.join(" "))));
            let taught = layer.checkpoint.iter().flat_map(|checkpoint| &checkpoint.teach).flat_map(|body| body.paths());
            all.extend(taught.map(|examples| ("write", format!("{examples}.taught.jsonl"))));
            for publication in &layer.publish {
                match (publication, &world.mail_server) {
                    (Publication::File { path, .. }, _) => all.push(("write", path.shown.clone())),
                    (Publication::Webhook { url, .. }, _) => all.push(("net", format!("{} (a webhook)", url.shown))),
                    (Publication::Email { .. }, None) => all.push(("write", "out/*.eml (drafts of mail)".into())),
                    (Publication::Email { to, .. }, Some(mail_server)) => {
                        all.extend(to.iter().map(|to| {
                            ("mail", format!("{}, through {}:{}", to.shown, mail_server.host, mail_server.port))
                        }));
                    }
                }
            }
        }
        for (_, target) in all.iter_mut().filter(|(kind, _)| *kind != "net") {
            *target = self
                .vars
                .iter()
                .fold(target.clone(), |target, (name, value)| target.replace(&format!("%%{name}%%"), value));
        }
        let allowed = |target: &dyn std::fmt::Display| format!("{target}, as tasks, replies or scripts choose");
        all.extend(world.allow.read.iter().map(|path| ("read", allowed(&shown(&real(path))))));
        all.extend(world.allow.write.iter().map(|path| ("write", allowed(&shown(&real(path))))));
        all.extend(world.allow.net.iter().map(|rule| ("net", allowed(rule))));
        all.extend(world.allow.mail.iter().map(|rule| ("mail", allowed(rule))));
        all
    }
}
