//! The folder in which models are fetched, quantised once and kept.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use swarm_models::{Fault, Listener, Progress, Secret};
use tokio::sync::mpsc;

use crate::chat::Chat;
use crate::config::Config;
use crate::encoder::{OPTIONAL_FILES, is_encoder};
use crate::error::{AtPath, off_thread, unusable};
use crate::gguf::{Gguf, in_several_parts};
use crate::hub::{Hub, not_on_hub};
use crate::network::Network;
use crate::precision::Precision;
use crate::template::{self, TEMPLATE_FILE};
use crate::weights::{self, SHARD_INDEX, SINGLE_FILE, Weights};
use crate::{memory, ollama, quantised_copy};

const LOCK: &str = "lock";

/// Where models are kept, and where they come from.
#[derive(Debug, Clone)]
pub struct Store {
    /// The folder that holds one folder for each model.
    pub folder: PathBuf,
    /// The model hub's address.
    pub hub: String,
    /// The token for gated models.
    pub token: Option<Secret>,
    /// Where Ollama may keep its models.
    pub folders_of_ollama: Vec<PathBuf>,
}

/// A model whose files are all on this machine.
pub(crate) struct Files {
    /// The folder with its configuration and tokenizer, or the GGUF file that holds those too.
    pub place: PathBuf,
    pub weights: Weights,
}

impl Files {
    fn of_gguf(path: PathBuf, precision: Precision) -> Result<Self, Fault> {
        Ok(Self { weights: Weights::gguf(&path, precision)?, place: path })
    }

    pub fn load_chat(&self) -> Result<(Chat, Network), Fault> {
        let file = self.weights.file().filter(|file| file.path == self.place);
        let config = file.map_or_else(|| Config::load(&self.place), Config::of_gguf)?;
        let chat = file.map_or_else(|| Chat::load(&self.place, &config), |file| Chat::of_gguf(file, &config))?;
        Ok((chat, Network::load(config, &self.weights)?))
    }
}

/// A model in a [`Store`].
#[derive(Debug, Clone)]
pub struct Kept {
    /// Its hub name, or the name of the quantised copy of a folder.
    pub name: String,
    /// What its files take.
    pub bytes: u64,
    /// False if a download broke off.
    pub whole: bool,
}

impl Store {
    /// A store in `folder` that heeds `HF_ENDPOINT`, `HF_TOKEN` and `OLLAMA_MODELS`.
    pub fn new(folder: PathBuf) -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let hub = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let token = variable("HF_TOKEN").map(|token| Secret::new(&token));
        Self { folder, hub, token, folders_of_ollama: ollama::usual_folders() }
    }

    /// Opens a model by hub name or path, first doing whatever fetching and quantising is left to do.
    pub(crate) async fn open(
        &self,
        model: &str,
        precision: Precision,
        listener: &Listener<'_>,
    ) -> Result<Files, Fault> {
        if let Some(name) = model.strip_prefix(ollama::PREFIX) {
            // Ollama imports a model unquantised unless it is told otherwise.
            return Files::of_gguf(ollama::weights_of(name, &self.folders_of_ollama)?, precision);
        }
        if Path::new(model).is_file() {
            return Files::of_gguf(model.into(), Precision::Full);
        }
        let from_hub = !Path::new(model).is_dir();
        let own = self.folder.join(if from_hub { hub_folder(model)? } else { path_folder(Path::new(model))? });
        let folder = if from_hub { own.clone() } else { model.into() };
        let kept = precision.file().map(|name| own.join(name));

        fs::create_dir_all(&own).writing(&own)?;
        // Held to the end, so that two processes never fetch or quantise the same model.
        let lock = own.join(LOCK);
        let _lock =
            off_thread(move || File::create(&lock).and_then(|file| file.lock().map(|()| file)).writing(&lock)).await?;

        if let Some((repository, file)) = model.rsplit_once('/').filter(|_| from_hub && is_gguf(model)) {
            self.fetch_gguf(repository, file, &own, listener).await?;
            return Files::of_gguf(own.join(file), Precision::Full);
        }
        let is_kept = kept.as_ref().is_some_and(|kept| kept.exists());
        let fetched = !is_kept && from_hub && self.fetch(model, &own, precision, listener).await?;
        // An embedding model is small, and its vectors must match those of other programs.
        let Some(kept) = kept.filter(|_| !is_encoder(&folder)) else {
            return Ok(Files { weights: Weights::safetensors(&folder)?, place: folder });
        };
        if !is_kept {
            quantise(model, &folder, &kept, precision, listener).await?;
            // The originals are at least twice the size of what is used from now on.
            for original in weights::shards(&folder)?.iter().filter(|_| fetched) {
                fs::remove_file(folder.join(original)).writing(&folder)?;
            }
        }
        Ok(Files { weights: Weights::gguf(&kept, Precision::Full)?, place: folder })
    }

    /// Gives up as soon as the header shows a model that cannot run.
    async fn fetch_gguf(&self, repository: &str, file: &str, own: &Path, listener: &Listener<'_>) -> Result<(), Fault> {
        if is_one_of_several(file) {
            return Err(in_several_parts());
        }
        let inspect = |start: &Path| {
            let Ok(header) = Gguf::header(start)? else { return Ok(false) };
            Chat::of_gguf(&header, &Config::of_gguf(&header)?)?;
            memory::admit(file, weights::bytes_in_memory(&header, Precision::Full)).map(|()| true)
        };
        if Hub::new(&self.hub, self.token.clone())?.fetch_inspected(repository, file, own, &inspect, listener).await? {
            return Ok(());
        }
        Err(unusable(
            format!("the hub has no file `{file}` in `{repository}`"),
            "check the name (OWNER/MODEL/FILE.gguf)",
        ))
    }

    /// Fetches and quantises a model, so that its first call need not.
    pub async fn prepare(&self, model: &str, listener: &Listener<'_>) -> Result<(), Fault> {
        self.open(model, Precision::EightBits, listener).await.map(drop)
    }

    /// Its models, by name.
    pub fn list(&self) -> Vec<Kept> {
        let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
        let kept = |folder: fs::DirEntry| {
            let files: Vec<_> = entries(&folder.path()).map(|file| file.path()).collect();
            let has = |ending: &str| files.iter().any(|file| file.extension().is_some_and(|own| own == ending));
            Kept {
                name: folder.file_name().to_string_lossy().replacen("--", "/", 2),
                bytes: files
                    .iter()
                    .filter_map(|file| file.metadata().ok())
                    .filter(fs::Metadata::is_file)
                    .map(|file| file.len())
                    .sum(),
                whole: has("gguf") || has("safetensors") && !has("part"),
            }
        };
        // A name that the hub did not know leaves only an empty lock behind.
        let mut models: Vec<_> = entries(&self.folder).map(kept).filter(|model| model.bytes > 0).collect();
        models.sort_by_key(|model| model.name.to_lowercase());
        models
    }

    /// Deletes a model that [`Store::list`] gave.
    pub fn remove(&self, model: &Kept) -> Result<(), Fault> {
        let folder = self.folder.join(model.name.replace('/', "--"));
        let lock = File::create(folder.join(LOCK)).writing(&folder)?;
        lock.try_lock()
            .map_err(|_| unusable(format!("`{}` is being fetched", model.name), "wait for that to end, or stop it"))?;
        fs::remove_dir_all(&folder).writing(&folder)
    }

    /// Downloads what is missing, and says whether anything was.
    async fn fetch(
        &self,
        model: &str,
        folder: &Path,
        precision: Precision,
        listener: &Listener<'_>,
    ) -> Result<bool, Fault> {
        if weights::shards(folder)?.iter().all(|shard| folder.join(shard).exists()) {
            return Ok(false);
        }
        let hub = Hub::new(&self.hub, self.token.clone())?;
        let fetch = async |file: &str| hub.fetch(model, file, folder, listener).await;
        let need = async |file: &str| if fetch(file).await? { Ok(()) } else { Err(not_on_hub(model)) };
        need("config.json").await?;
        if is_encoder(folder) {
            need("tokenizer.json").await?;
            for file in OPTIONAL_FILES {
                fs::create_dir_all(folder.join(file).parent().unwrap_or(folder)).writing(folder)?;
                fetch(file).await?;
            }
        } else {
            // Gigabytes are fetched only for a model that can run.
            memory::admit(model, Config::load(folder)?.parameters() * precision.bytes_a_weight())?;
            need("tokenizer.json").await?;
            need("tokenizer_config.json").await?;
            fetch("generation_config.json").await?;
            fetch(TEMPLATE_FILE).await?;
            template::source_in(folder)?;
        }
        if !fetch(SINGLE_FILE).await? {
            need(SHARD_INDEX).await?;
            for shard in weights::shards(folder)? {
                need(&shard).await?;
            }
        }
        Ok(true)
    }
}

async fn quantise(
    model: &str,
    folder: &Path,
    target: &Path,
    precision: Precision,
    listener: &Listener<'_>,
) -> Result<(), Fault> {
    memory::admit(model, Config::load(folder)?.parameters() * precision.bytes_a_weight())?;
    let folder = folder.to_owned();
    let target = target.to_owned();
    let (sender, mut progress) = mpsc::unbounded_channel();
    let tell = move |done, total| _ = sender.send((done, total));
    let work = off_thread(move || quantised_copy::write(&folder, &target, precision, tell));
    let what = format!("quantising {model} (once)");
    let relay = async {
        while let Some((done, total)) = progress.recv().await {
            listener.report(Progress::Loading { what: &what, done, total });
        }
    };
    tokio::join!(work, relay).0
}

fn hub_folder(model: &str) -> Result<String, Fault> {
    let is_word = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let parts: Vec<_> = model.split('/').collect();
    if parts.len() == 2 + usize::from(is_gguf(model)) && parts.iter().copied().all(is_word) {
        return Ok(parts.join("--"));
    }
    Err(unusable(
        format!("`{model}` is neither a model's folder, a GGUF file nor a hub name"),
        "give a name such as HuggingFaceTB/SmolLM2-360M-Instruct, OWNER/MODEL/FILE.gguf or ollama:NAME, or a path",
    ))
}

fn is_gguf(model: &str) -> bool {
    model.ends_with(".gguf")
}

/// llama.cpp names the parts as in `model-00001-of-00003.gguf`.
fn is_one_of_several(file: &str) -> bool {
    let count = file.trim_end_matches(".gguf").rsplit_once("-of-").map(|(_, count)| count);
    count.is_some_and(|count| count.len() == 5 && count.parse::<u32>().is_ok_and(|count| count > 1))
}

/// The name changes with the weights, so that an edited model is quantised anew.
fn path_folder(folder: &Path) -> Result<String, Fault> {
    let folder = folder.canonicalize().reading(folder)?;
    let mut hasher = DefaultHasher::new();
    for shard in weights::shards(&folder)? {
        let path = folder.join(shard);
        let metadata = fs::metadata(&path).reading(&path)?;
        (path, metadata.len(), metadata.modified().ok()).hash(&mut hasher);
    }
    Ok(format!("{}-{:016x}", folder.file_name().unwrap_or_default().display(), hasher.finish()))
}
