//! Brings an index up to date with its files.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use swarm_documents::Options;

use super::index::Index;
use super::scan::SourceFile;
use super::watch::Watch;
use super::{
    Corpus, Edition, Embed, Knowledge, LONGEST_QUERY, LastRefresh, Learned, MOST_FILES_TO_LIST, Refreshed, Training,
};
use crate::threads::{cores, off_thread};
use crate::world::located::Located;
use crate::world::{Guard, Recognise};
use crate::{Problem, home};
/// What one core reads before it is committed, and so what a stop can lose.
const FILES_AT_ONCE: usize = 250;
const BYTES_AT_ONCE: u64 = 16 << 20;
const TEXTS_A_CALL: usize = 32;

impl Knowledge {
    /// What is wrong with each of its paths and columns. It blocks.
    pub fn missing_sources(&self, guard: &Guard) -> Vec<Problem> {
        let check = |target: &Located| {
            let (found, _) = guard.find(target)?;
            match &self.corpus {
                Corpus::Examples { columns, .. } => {
                    let options = Options { largest: guard.largest, encoding: self.treatment.encoding };
                    found.iter().try_for_each(|file| columns.open(&file.path, &options).map(drop))
                }
                Corpus::Documents(_) => Ok(()),
            }
        };
        self.corpus.targets().iter().filter_map(|target| check(target).err()).collect()
    }

    /// Takes in what was added, changed or deleted. What it has done when it is stopped is kept. The edition that it
    /// gives has so many `lessons` of the taught examples, or all.
    pub async fn learn(
        self: &Arc<Self>,
        guard: &Guard,
        lessons: Option<u32>,
        embed: &dyn Embed,
        ocr: Option<&dyn Recognise>,
    ) -> Result<Refreshed, Problem> {
        let mut last = self.last_refresh.lock().await;
        if last.watch.take_if(|watch| !watch.is_quiet()).is_none() && last.watch.is_some() {
            let learned = Learned { read: 0, removed: 0, embedded: 0, ..last.learned.clone() };
            let edition = last.edition.clone();
            return Ok(Refreshed { learned, edition, newly_passed_over: Vec::new(), is_newly_trained: false });
        }
        // A command that refreshes only once starts no watch.
        let mut watch = None;
        if last.learned.files + last.learned.passed_over.len() > MOST_FILES_TO_LIST {
            let this = self.clone();
            let guard = guard.clone();
            watch = off_thread(move || Watch::start(this.corpus.targets(), &guard)).await;
        }
        let refreshed = refresh(self, guard, lessons, embed, ocr).await;
        let refreshed = refreshed.map_err(|problem| problem.about(format_args!("the knowledge `{}`", self.name)))?;
        *last = LastRefresh { learned: refreshed.learned.clone(), edition: refreshed.edition.clone(), watch };
        Ok(refreshed)
    }
}

async fn refresh(
    knowledge: &Arc<Knowledge>,
    guard: &Guard,
    lessons: Option<u32>,
    embed: &dyn Embed,
    ocr: Option<&dyn Recognise>,
) -> Result<Refreshed, Problem> {
    let this = knowledge.clone();
    let rules = guard.clone();
    let (_lock, sources) = off_thread(move || Ok::<_, Problem>((lock(&this)?, list(&this, &rules)?))).await?;
    let (mut known, earlier_troubles) = knowledge.with_index(|index| Ok((index.stamps()?, index.troubles()?))).await?;
    let listed = sources.len();
    let stale: Vec<_> =
        sources.into_iter().filter(|source| known.remove(&source.name).as_ref() != Some(&source.stamp)).collect();
    let to_read = stale.len();
    let removed = known.len();
    let mut read = 0;

    if removed > 0 {
        knowledge.with_index(|index| index.update(&known.into_keys().collect::<Vec<_>>(), &[])).await?;
    }
    let mut groups = grouped(stale).into_iter().peekable();
    let mut done = 0;
    while groups.peek().is_some() {
        let scans = groups.by_ref().take(cores()).map(|group| {
            let this = knowledge.clone();
            let largest = guard.largest;
            off_thread(move || {
                group.into_iter().map(|source| this.begin_reading(source, largest)).collect::<Result<Vec<_>, _>>()
            })
        });
        for begun in join_all(scans).await {
            let finishing = stream::iter(begun?).map(|begun| knowledge.finish_reading(begun, ocr));
            let scanned: Vec<_> = finishing.buffered(ocr.map_or(1, Recognise::pages_at_once)).try_collect().await?;
            done += scanned.len();
            read += scanned.iter().filter(|file| !file.is_passed_over()).count();
            knowledge.with_index(move |index| index.update(&[], &scanned)).await?;
            embed.progress(&format!("reading the files of `{}`", knowledge.name), done, to_read);
        }
    }

    knowledge.with_index(|index| index.store_vocabulary()).await?;
    let embedded = if knowledge.model.is_some() { embed_missing(knowledge, embed).await? } else { 0 };
    if knowledge.model.is_some() && to_read + removed > 0 {
        knowledge.with_index(|index| index.drop_unused_vectors()).await?;
    }
    let summary = |index: &mut Index| Ok((index.passage_count()?, index.passed_over_count()?, index.troubles()?));
    let (passages, without_text, passed_over) = knowledge.with_index(summary).await?;
    if passages == 0 {
        let first = passed_over.first().map(|first| format!("; {first}")).unwrap_or_default();
        let hint = "give it documents, or rows with a task and a result; scans and pictures need `OCR`";
        return Err(Problem::new(format!("it holds no text{first}"), hint));
    }
    let earlier_troubles: HashSet<String> = earlier_troubles.into_iter().collect();
    let newly_passed_over = passed_over.iter().filter(|line| !earlier_troubles.contains(*line)).cloned().collect();
    let files = listed.saturating_sub(without_text);
    let (specialist, is_newly_trained) = match knowledge.wants_specialist.load(Ordering::Relaxed) {
        true => knowledge.train(lessons, embed).await.map(|(specialist, is_new)| (Some(specialist), is_new))?,
        false => (None, false),
    };
    let training = specialist.as_deref().map(Training::of);
    let learned =
        Learned { name: knowledge.name.clone(), files, passages, read, removed, embedded, passed_over, training };
    Ok(Refreshed { learned, edition: Edition { lessons, specialist }, newly_passed_over, is_newly_trained })
}

/// Two runs that find the index stale must not both pay to embed it.
fn lock(knowledge: &Knowledge) -> Result<File, Problem> {
    let folder = home::create_private(knowledge.file.parent().unwrap_or(&knowledge.file));
    let file = folder.and_then(|()| home::open_private(&knowledge.file.with_extension("lock")));
    file.and_then(|file| file.lock().map(|()| file)).map_err(|error| knowledge.unusable(&error))
}

/// Its size, and a text that changes whenever it does.
fn size_and_stamp(path: &std::path::Path) -> (u64, String) {
    let (size, changed) = path.metadata().map_or((0, None), |file| (file.len(), file.modified().ok()));
    let time = changed.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
    (size, format!("{size} {}", time.as_nanos()))
}

fn list(knowledge: &Knowledge, guard: &Guard) -> Result<Vec<SourceFile>, Problem> {
    let mut sources = BTreeMap::new();
    // What has been taught is read with its table, since it takes the place of some rows.
    let taught = knowledge.taught_file().filter(|file| file.exists());
    for target in knowledge.corpus.targets() {
        let (found, unlisted) = guard.find(target)?;
        for name in unlisted {
            sources.insert(name.clone(), SourceFile { name, path: None, stamp: String::new(), size: 0 });
        }
        for file in found {
            let (size, mut stamp) = size_and_stamp(&file.path);
            stamp.extend(taught.iter().map(|taught| format!(" {}", size_and_stamp(taught).1)));
            sources.insert(file.name.clone(), SourceFile { name: file.name, path: Some(file.path), stamp, size });
        }
    }
    Ok(sources.into_values().collect())
}

fn grouped(sources: Vec<SourceFile>) -> Vec<Vec<SourceFile>> {
    let mut groups = Vec::<Vec<_>>::new();
    let mut bytes = 0;
    for source in sources {
        bytes += source.size;
        match groups.last_mut().filter(|group| group.len() < FILES_AT_ONCE && bytes <= BYTES_AT_ONCE) {
            Some(group) => group.push(source),
            None => {
                bytes = source.size;
                groups.push(vec![source]);
            }
        }
    }
    groups
}

async fn embed_missing(knowledge: &Arc<Knowledge>, embed: &dyn Embed) -> Result<usize, Problem> {
    let missing = knowledge.with_index(|index| index.unembedded()).await?;
    let groups: Vec<Vec<i64>> = missing.chunks(TEXTS_A_CALL).map(Vec::from).collect();
    let calls = stream::iter(groups).map(|passages| embed_group(knowledge, passages, embed));
    let mut calls = calls.buffer_unordered(embed.slots());
    let mut done = 0;
    while let Some(count) = calls.try_next().await? {
        done += count;
        embed.progress(&format!("embedding the passages of `{}`", knowledge.name), done, missing.len());
    }
    Ok(done)
}

async fn embed_group(knowledge: &Arc<Knowledge>, passages: Vec<i64>, embed: &dyn Embed) -> Result<usize, Problem> {
    let ids = passages.clone();
    let mut texts: Vec<String> =
        knowledge.with_index(move |index| ids.iter().map(|id| Ok(index.piece(*id)?.text)).collect()).await?;
    texts.iter_mut().for_each(|text| text.truncate(text.floor_char_boundary(LONGEST_QUERY)));
    let vectors = embed.embed(texts, knowledge.corpus.text_kinds().stored).await?;
    knowledge.with_index(move |index| index.store_vectors(&passages, &vectors).map(|()| passages.len())).await
}
