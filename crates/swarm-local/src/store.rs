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
use crate::hub::{Hub, not_on_hub};
use crate::memory;
use crate::network::Network;
use crate::weights::{self, SHARD_INDEX, SINGLE_FILE, Weights};

const QUANTISED: &str = "q8_0.gguf";
const LOCK: &str = "lock";
/// A q8_0 block takes 34 bytes for 32 weights.
const BYTES_A_WEIGHT: f64 = 34.0 / 32.0;

/// Where models are kept, and where they come from.
#[derive(Debug, Clone)]
pub struct Store {
    /// The folder that holds one folder for each model.
    pub folder: PathBuf,
    /// The model hub's address.
    pub hub: String,
    /// The token for gated models.
    pub token: Option<Secret>,
}

/// A model whose files are all on this machine.
pub(crate) struct Files {
    /// The folder with its configuration and tokenizer, or the GGUF file that holds those too.
    pub place: PathBuf,
    pub weights: Weights,
}

impl Files {
    pub fn load_chat(&self) -> Result<(Chat, Network), Fault> {
        let file = self.weights.file().filter(|file| file.path == self.place);
        let config = file.map_or_else(|| Config::load(&self.place), Config::of_gguf)?;
        let chat = file.map_or_else(|| Chat::load(&self.place, &config), Chat::of_gguf)?;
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
    /// A store in `folder` that heeds `HF_ENDPOINT` and `HF_TOKEN`.
    pub fn new(folder: PathBuf) -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let hub = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        Self { folder, hub, token: variable("HF_TOKEN").map(|token| Secret::new(&token)) }
    }

    /// Opens a model by hub name or path, first doing whatever fetching and quantising is left to do.
    pub(crate) async fn open(&self, model: &str, quantised: bool, listener: &Listener<'_>) -> Result<Files, Fault> {
        if Path::new(model).is_file() {
            return Ok(Files { place: model.into(), weights: Weights::gguf(model.as_ref())? });
        }
        let from_hub = !Path::new(model).is_dir();
        let own = self.folder.join(if from_hub { hub_folder(model)? } else { path_folder(Path::new(model))? });
        let folder = if from_hub { own.clone() } else { model.into() };
        let kept = own.join(QUANTISED);

        fs::create_dir_all(&own).writing(&own)?;
        // Held to the end, so that two processes never fetch or quantise the same model.
        let lock = own.join(LOCK);
        let _lock =
            off_thread(move || File::create(&lock).and_then(|file| file.lock().map(|()| file)).writing(&lock)).await?;

        if let Some((repository, file)) = model.rsplit_once('/').filter(|_| from_hub && is_gguf(model)) {
            if !Hub::new(&self.hub, self.token.clone())?.fetch(repository, file, &own, listener).await? {
                return Err(unusable(
                    format!("the hub has no file `{file}` in `{repository}`"),
                    "check the name (OWNER/MODEL/FILE.gguf)",
                ));
            }
            return Ok(Files { weights: Weights::gguf(&own.join(file))?, place: own.join(file) });
        }
        if !(quantised && kept.exists()) {
            let fetched = from_hub && self.fetch(model, &own, listener).await?;
            // An embedding model is small, and its vectors must match those of other programs.
            if !quantised || is_encoder(&folder) {
                return Ok(Files { weights: Weights::safetensors(&folder)?, place: folder });
            }
            quantise(model, &folder, &kept, listener).await?;
            // The originals are twice the size of what is used from now on.
            for original in weights::shards(&folder)?.iter().filter(|_| fetched) {
                fs::remove_file(folder.join(original)).writing(&folder)?;
            }
        }
        Ok(Files { weights: Weights::gguf(&kept)?, place: folder })
    }

    /// Fetches and quantises a model, so that its first call need not.
    pub async fn prepare(&self, model: &str, listener: &Listener<'_>) -> Result<(), Fault> {
        self.open(model, true, listener).await.map(drop)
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
    async fn fetch(&self, model: &str, folder: &Path, listener: &Listener<'_>) -> Result<bool, Fault> {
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
            memory::admit(model, Config::load(folder)?.parameters() * BYTES_A_WEIGHT)?;
            need("tokenizer.json").await?;
            need("tokenizer_config.json").await?;
            fetch("generation_config.json").await?;
            if crate::chat::template_source(folder).is_err() {
                fetch("chat_template.jinja").await?;
                crate::chat::template_source(folder)?;
            }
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

async fn quantise(model: &str, folder: &Path, target: &Path, listener: &Listener<'_>) -> Result<(), Fault> {
    memory::admit(model, Config::load(folder)?.parameters() * BYTES_A_WEIGHT)?;
    let folder = folder.to_owned();
    let target = target.to_owned();
    let (sender, mut progress) = mpsc::unbounded_channel();
    let work = off_thread(move || weights::quantise(&folder, &target, |done, total| _ = sender.send((done, total))));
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
        "give a name such as HuggingFaceTB/SmolLM2-360M-Instruct or OWNER/MODEL/FILE.gguf, or a path",
    ))
}

fn is_gguf(model: &str) -> bool {
    model.ends_with(".gguf")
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
