//! Finds the weights of a model that Ollama has pulled on this machine. Its files are only read.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use swarm_models::Fault;

use crate::error::{AtPath, read_json, unusable};

/// What a model's name starts with.
pub(crate) const PREFIX: &str = "ollama:";

#[derive(Deserialize)]
struct Manifest {
    layers: Vec<Part>,
}

#[derive(Deserialize)]
struct Part {
    #[serde(rename = "mediaType")]
    media_type: String,
    digest: String,
}

/// Where `OLLAMA_MODELS` says, or else where a user's own Ollama and the service on Linux keep their models.
pub(crate) fn usual_folders() -> Vec<PathBuf> {
    if let Some(folder) = std::env::var_os("OLLAMA_MODELS").filter(|folder| !folder.is_empty()) {
        return vec![folder.into()];
    }
    let homes = std::env::home_dir().into_iter().chain(["/usr/share/ollama".into()]);
    homes.map(|home| home.join(".ollama/models")).collect()
}

/// As `ollama list` has it, but for `:latest`.
fn short_name(name: &str) -> &str {
    let name = name.strip_prefix("registry.ollama.ai/").unwrap_or(name);
    let name = name.strip_prefix("library/").unwrap_or(name);
    name.strip_suffix(":latest").unwrap_or(name)
}

/// Each name with its manifest, which lies in `manifests/HOST/OWNER/MODEL/TAG`.
fn models_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let mut found = vec![(String::new(), folder.join("manifests"))];
    for separator in ["", "/", "/", ":"] {
        let below = |(name, path): (String, PathBuf)| {
            let entries = path.read_dir().into_iter().flatten().flatten();
            entries.map(move |entry| (format!("{name}{separator}{}", entry.file_name().display()), entry.path()))
        };
        found = found.into_iter().flat_map(below).collect();
    }
    found.sort();
    found.into_iter().map(|(name, manifest)| (short_name(&name).into(), manifest)).collect()
}

/// The GGUF file of the model with this name.
pub(crate) fn weights_of(name: &str, folders: &[PathBuf]) -> Result<PathBuf, Fault> {
    let mut others = Vec::new();
    for folder in folders {
        for (known, manifest) in models_in(folder) {
            if known.eq_ignore_ascii_case(short_name(name)) {
                return weights_in(&manifest, name, folder);
            }
            others.push(known);
        }
    }
    if others.is_empty() {
        let places: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
        return Err(unusable(
            format!("Ollama has no model `{name}`, nor any other that can be read in {}", places.join(" or ")),
            format!("run `ollama pull {name}`, or set OLLAMA_MODELS to the folder of its models"),
        ));
    }
    Err(unusable(
        format!("Ollama has no model `{name}`; it has {}", others.join(", ")),
        format!("name one of those, or run `ollama pull {name}`"),
    ))
}

fn weights_in(manifest: &Path, name: &str, folder: &Path) -> Result<PathBuf, Fault> {
    let Manifest { layers } = read_json(manifest)?;
    let part =
        |kind: &str| layers.iter().find(|part| part.media_type == format!("application/vnd.ollama.image.{kind}"));
    let refusal =
        |why: &str| unusable(format!("Ollama's `{name}` {why}"), format!("have Ollama run it, as `ollama/{name}`"));
    if part("adapter").is_some() {
        return Err(refusal("has an adapter, which the embedded engine cannot apply"));
    }
    let digest = &part("model").ok_or_else(|| refusal("has no GGUF file on this machine"))?.digest;
    let hash = digest.strip_prefix("sha256:").filter(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit()));
    let hash = hash.ok_or("it names its weights in an unknown way").reading(manifest)?;
    Ok(folder.join("blobs").join(format!("sha256-{hash}")))
}
