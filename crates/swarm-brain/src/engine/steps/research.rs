//! Step 4: gathers material for the prompt. And what a script reads, which is research too.

use std::path::Path;

use serde_json::{Value, json};
use swarm_models::{Message, Role};

use super::knowledge::Search;
use crate::Problem;
use crate::brain::{Research, Slot, Template};
use crate::engine::effects::{Kind, Ticket};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::Stepped;
use crate::journal::FormerDigest;
use crate::report::Spending;
use crate::threads::off_thread;
use crate::world::{Corpus, Gathered, Located, Piece, Trust, address_of};

/// Fewer than a text usually has, since a host refuses a prompt that is a token too long.
const BYTES_A_TOKEN: usize = 3;
/// What a chat template adds to each turn, in bytes at that rate.
const TURN: usize = 8 * BYTES_A_TOKEN;

/// What step 4 has found.
#[derive(Default)]
pub(crate) struct Material {
    pub pieces: Vec<Piece>,
    /// `%%RESEARCH%%`.
    pub text: String,
    /// The labelled examples as turns of a conversation, the nearest last.
    pub examples: Vec<Message>,
}

impl Material {
    /// The result of a layer that calls no model.
    pub fn as_result(&self) -> String {
        match &self.pieces[..] {
            [only] if only.result.is_none() => only.text.clone(),
            pieces => listing(pieces),
        }
    }
}

fn listing<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> String {
    let entry = |piece: &Piece| match &piece.result {
        Some(result) => format!("Source: {}\n{}\nResult: {result}", piece.source, piece.text),
        None => format!("Source: {}\n{}", piece.source, piece.text.trim_end()),
    };
    pieces.into_iter().map(entry).collect::<Vec<_>>().join("\n\n")
}

async fn free<T>(read: impl Future<Output = Result<T, Problem>>) -> (Result<T, Problem>, Spending) {
    (read.await, Spending::default())
}

impl Transmitter<'_> {
    pub async fn research(&self, at: At<'_>) -> Stepped<Material> {
        let mut pieces = Vec::new();
        for research in &self.layer.research {
            let gathered = self.gather(research, at).await?;
            gathered.passed_over.iter().for_each(|line| self.warn(&format!("passed over {line}")));
            if gathered.pieces.is_empty() && !matches!(research, Research::Function(_)) {
                self.warn("`Research` found nothing for a task");
            }
            pieces.extend(gathered.pieces);
        }
        let text = listing(pieces.iter().filter(|piece| piece.result.is_none()));
        let mut material = Material { text, pieces, examples: Vec::new() };
        let Some(neuron) = self.layer.neurons.first() else { return Ok(material) };
        for (task, result) in
            material.pieces.iter().rev().filter_map(|piece| piece.task.as_ref().zip(piece.result.as_ref()))
        {
            let at = At::new(task);
            let prompt =
                self.change(&self.layer.change_prompt, self.fill(&neuron.prompt, at, "").trim().into(), at).await?;
            material
                .examples
                .extend([Message::new(Role::User, prompt), Message::new(Role::Assistant, result.as_str())]);
        }
        self.trim(&mut material, self.fill(&neuron.persona, at, "").len() + self.fill(&neuron.prompt, at, "").len());
        Ok(material)
    }

    /// Cuts the material to the smallest known window, beside a prompt of `asked` bytes and its reply.
    fn trim(&self, material: &mut Material, asked: usize) {
        let neurons = self.layer.neurons.iter().chain(&self.layer.escalate);
        let Some((window, name)) = neurons.filter_map(|neuron| Some((neuron.model.window?, &neuron.model.name))).min()
        else {
            return;
        };
        let tokens = window.saturating_sub(self.layer.settings.max_tokens.unwrap_or(window / 8)) as usize;
        let room = (tokens * BYTES_A_TOKEN).saturating_sub(asked + 4 * TURN);
        let size = |turns: &[Message]| turns.iter().map(|turn| turn.content.len() + TURN).sum::<usize>();
        if material.text.len() + size(&material.examples) <= room {
            return;
        }
        while size(&material.examples) > room {
            material.examples.drain(..2);
        }
        material.text.truncate(material.text.floor_char_boundary(room - size(&material.examples)));
        self.warn(&format!("research was trimmed to fit the `ContextSize` of `{name}`"));
    }

    /// The prompt, after the research unless a template says where that goes.
    pub fn after_research(&self, templates: [&Template; 2], prompt: String) -> String {
        match &*self.material.text {
            text if text.is_empty() || templates.iter().any(|template| template.uses(&Slot::Research)) => prompt,
            text => format!("{text}\n\n{prompt}"),
        }
    }

    async fn gather(&self, research: &Research, at: At<'_>) -> Stepped<Gathered> {
        match research {
            Research::File(path) => self.read(self.aim_to_read(path, at), at).await,
            Research::Page(url) => {
                let aimed = self.aim_at_address(url, at);
                self.fetch(&aimed.text, &aimed.trust, at).await
            }
            Research::Search { query, engine, top } => {
                let (query, aimed, guard) = (self.fill(query, at, ""), self.aim_at_address(engine, at), self.guard());
                let search = self.frame.brain.0.world.web.search(&guard, (&aimed.text, &aimed.trust), &query, *top);
                let mut request = json!({"search": query, "top": top});
                // Its login and its query may hold a key.
                let engine = address_of(&aimed.text)
                    .map(|url| url.origin().ascii_serialization() + url.path().trim_end_matches('/'));
                let ticket = self.widened_ticket(&mut request, &[("engine", &engine.unwrap_or_default())], at);
                self.read_effect_with(ticket, &request, free(search)).await
            }
            Research::Knowledge { body, query, top } => {
                let query = self.fill(query, at, "");
                let embed = body.model.as_ref().map(|model| &model.name);
                let mut request = json!({"knowledge": body.paths(), "query": query, "top": top, "embed": embed});
                let ticket = match &body.corpus {
                    Corpus::Documents(_) => self.ticket(Kind::Research, at, &request),
                    Corpus::Examples { task, result, .. } => {
                        self.widened_ticket(&mut request, &[("task", task), ("result", result)], at)
                    }
                };
                let search =
                    Search { brain: &self.frame.brain, body, query: &query, top: *top, path: &self.signal.path };
                let searched = self.read_effect_with(ticket, &request, self.frame.session().search(search)).await?;
                self.ledger.lock().spent += searched.embedding.unwrap_or_default();
                Ok(searched.gathered)
            }
            Research::Function(function) => {
                let piece = |piece: &Value| {
                    let text = piece.get("text").unwrap_or(piece).as_str().filter(|text| !text.is_empty())?;
                    Some(Piece::new(piece["source"].as_str().unwrap_or(&function.name), text))
                };
                let given = self.apply(function, at.task.into(), at).await?;
                Ok(given
                    .as_array()
                    .map_or(std::slice::from_ref(&given), Vec::as_slice)
                    .iter()
                    .filter_map(piece)
                    .collect::<Vec<_>>()
                    .into())
            }
        }
    }

    /// Adds the fields that the first release left out of a request. The ticket finds its entries too.
    fn widened_ticket(&self, request: &mut Value, added: &[(&str, &str)], at: At<'_>) -> Ticket {
        let former = self.ticket(Kind::Research, at, request).digest;
        for (name, value) in added {
            request[name] = (*value).into();
        }
        let mut ticket = self.ticket(Kind::Research, at, request);
        ticket.former = Some(FormerDigest::Partial(former));
        ticket
    }

    async fn read(&self, target: Located, at: At<'_>) -> Stepped<Gathered> {
        let (request, guard) = (json!({"file": target.text}), self.guard());
        self.read_effect(Kind::Research, at, &request, free(off_thread(move || guard.read_all(&target)))).await
    }

    async fn fetch(&self, address: &str, trust: &Trust, at: At<'_>) -> Stepped<Gathered> {
        let (guard, shown) = (self.guard(), address_of(address).map(|url| crate::world::shown(&url)));
        let page = async { Ok(vec![self.frame.brain.0.world.web.page(&guard, address, trust).await?].into()) };
        self.read_effect(Kind::Research, at, &json!({"url": shown.as_deref().unwrap_or(address)}), free(page)).await
    }

    /// The task, or the text that a function was given, is relative to the current folder. So is any other path,
    /// unless it starts with a name in the brain's folder.
    fn located_by_script(&self, path: &str, given: [&str; 2]) -> Located {
        let folder = &self.frame.brain.0.folder;
        let start = path.trim().split('/').next().unwrap_or_default();
        let own = !given.iter().any(|given| given.trim() == path.trim()) && folder.join(start).exists();
        Located::new(if own { folder } else { Path::new("") }, path, Trust::NONE)
    }

    /// `swarm.read`, and the built-in `read`.
    pub async fn read_for_script(&self, path: &str, given: &str, at: At<'_>) -> Stepped<Value> {
        Ok(self.text_for_script(self.read(self.located_by_script(path, [given, at.task]), at).await?))
    }

    /// `swarm.fetch`.
    pub async fn fetch_for_script(&self, address: &str, at: At<'_>) -> Stepped<Value> {
        Ok(self.text_for_script(self.fetch(address, &Trust::NONE, at).await?))
    }

    fn text_for_script(&self, Gathered { pieces, passed_over }: Gathered) -> Value {
        passed_over.iter().for_each(|line| self.warn(&format!("passed over {line}")));
        Material { pieces, ..Material::default() }.as_result().into()
    }

    /// The built-in `files`.
    pub async fn list_for_script(&self, path: &str, given: &str, at: At<'_>) -> Stepped<Value> {
        let (target, guard) = (self.located_by_script(path, [given, at.task]), self.guard());
        let list = off_thread(move || {
            let (found, passed_over) = guard.find(&target)?;
            Ok((found.into_iter().map(|file| target.with_base(&file.name)).collect::<Vec<_>>(), passed_over))
        });
        let (names, passed_over): (Vec<String>, Vec<String>) =
            self.read_effect(Kind::Research, at, &json!({"files": path}), free(list)).await?;
        passed_over.iter().for_each(|line| self.warn(&format!("passed over {line}")));
        Ok(names.into())
    }
}
