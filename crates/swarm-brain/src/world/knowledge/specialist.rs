//! The model that is trained on a body's examples. It is kept in a file beside the index, and is a cache as that is.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use swarm_learn::{Answer, Example, Query, Specialist};

use super::{Edition, Embed, Knowledge};
use crate::Problem;
use crate::threads::off_thread;

impl Knowledge {
    /// The specialist for the index with so many `lessons`, and whether it had to be trained.
    pub(super) async fn train(
        self: &Arc<Self>,
        lessons: Option<u32>,
        embed: &dyn Embed,
    ) -> Result<(Arc<Specialist>, bool), Problem> {
        let examples = self.with_index(move |index| index.reading(|index| index.examples(lessons))).await?;
        let (examples, hash) = off_thread(move || {
            let hash = hash_of(&examples);
            (examples, hash)
        })
        .await;
        if let Some((_, specialist)) = self.specialist.lock().as_ref().filter(|(known, _)| *known == hash) {
            return Ok((specialist.clone(), false));
        }
        let file = self.file.with_extension("learned");
        let stored_at = file.clone();
        let stored = off_thread(move || load(&stored_at, hash)).await;
        let is_new = stored.is_none();
        let specialist = match stored {
            Some(specialist) => specialist,
            None => {
                let what = format!("training `learned/{}`", self.name);
                embed.progress(&what, 0, 1);
                let trained = off_thread(move || Specialist::train(examples).map(Arc::new)).await;
                embed.progress(&what, 1, 1);
                let specialist =
                    trained.map_err(|why| Problem::new(format!("nothing can be learned: {why}"), why.hint))?;
                let to_store = specialist.clone();
                off_thread(move || store(&file, hash, &to_store)).await.map_err(|error| self.unusable(&error))?;
                specialist
            }
        };
        *self.specialist.lock() = Some((hash, specialist.clone()));
        Ok((specialist, is_new))
    }

    /// None if the specialist knows none of the choices.
    pub async fn answer(
        &self,
        task: &str,
        choices: Option<Arc<[String]>>,
        edition: &Edition,
        embed: &dyn Embed,
    ) -> Result<Option<Answer>, Problem> {
        let specialist =
            edition.specialist.clone().ok_or_else(|| format!("`learned/{}` has not been trained", self.name))?;
        let task = task.trim().to_owned();
        let vector = self.vector_of(&task, embed).await?.unwrap_or_default();
        if !task.is_empty() && vector.len() != specialist.dimensions() {
            return Err(self.has_other_vectors());
        }
        Ok(off_thread(move || specialist.answer(Query { task: &task, vector: &vector }, choices.as_deref())).await)
    }
}

fn hash_of(examples: &[Example]) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&Specialist::VERSION.to_le_bytes());
    for Example { place, task, result, vector } in examples {
        let numbers: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
        for part in [place.as_bytes(), task.as_bytes(), result.as_bytes(), &numbers] {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
    }
    hasher.finalize()
}

/// The file starts with a seal over the examples' hash and the rest, so one that is stale or damaged is passed over.
fn seal(examples: blake3::Hash, model: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(examples.as_bytes(), model)
}

fn load(file: &Path, examples: blake3::Hash) -> Option<Arc<Specialist>> {
    let bytes = std::fs::read(file).ok()?;
    let (stated, model) = bytes.split_first_chunk()?;
    (seal(examples, model) == blake3::Hash::from(*stated)).then(|| postcard::from_bytes(model).ok())?
}

fn store(file: &Path, examples: blake3::Hash, specialist: &Specialist) -> std::io::Result<()> {
    let model = postcard::to_stdvec(specialist).map_err(std::io::Error::other)?;
    let mut scratch = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    scratch.write_all(seal(examples, &model).as_bytes())?;
    scratch.write_all(&model)?;
    scratch.persist(file).map(drop).map_err(|failed| failed.error)
}
