//! What a user may change in a brain for one run.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Loader;

/// What a user changes in a brain for one run. Each field does what the [`Loader`]'s method for it does.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Choices {
    /// `NEW` replaces all of the brain's models, and `OLD=NEW` one.
    #[serde(rename = "model")]
    pub replaced_models: Vec<String>,
    /// The only file of model entries.
    #[serde(rename = "models")]
    pub models_file: Option<PathBuf>,
    /// Names and values of `Vars`.
    #[serde(rename = "var")]
    pub vars: Vec<(String, String)>,
    /// Names and values of `Limits`. Of two with one name, the later holds.
    #[serde(rename = "limit")]
    pub limits: Vec<(String, String)>,
    /// What is added to `Allow`.
    pub allow: Allowed,
    /// What takes the place of the brain's `OCR`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ocr: Option<String>,
    /// The encoding of text files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    /// What `local` stood for when a stored run began. In memory it is set only if that is not what it stands for now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) local_model: Option<String>,
}

/// What a user adds to a brain's `Allow`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Allowed {
    /// Files and folders to read.
    pub read: Vec<String>,
    /// Files and folders to write.
    pub write: Vec<String>,
    /// Hosts.
    pub net: Vec<String>,
}

impl Choices {
    /// A loader that makes these choices too, and shares this one's hosts.
    pub fn apply_to(&self, loader: &Loader) -> Loader {
        let mut loader = loader.clone();
        if let Some(file) = &self.models_file {
            loader = loader.models_file(file);
        }
        if let Some(model) = &self.local_model {
            loader.default_local_model.clone_from(model);
        }
        for replacement in &self.replaced_models {
            loader = match replacement.split_once('=') {
                Some((old, new)) => loader.replace_model(Some(old), new),
                None => loader.replace_model(None, replacement),
            };
        }
        loader = self.ocr.iter().fold(loader, |loader, ocr| loader.ocr(ocr));
        loader = self.encoding.iter().fold(loader, |loader, label| loader.encoding(label));
        loader = self.vars.iter().fold(loader, |loader, (name, value)| loader.var(name, value));
        loader = self.limits.iter().fold(loader, |loader, (name, value)| loader.limit(name, value));
        loader = self.allow.read.iter().fold(loader, |loader, path| loader.allow_read(path));
        loader = self.allow.write.iter().fold(loader, |loader, path| loader.allow_write(path));
        self.allow.net.iter().fold(loader, |loader, host| loader.allow_net(host))
    }

    /// Adds choices that were made later, and perhaps in another folder, so their paths are made absolute.
    pub(super) fn add(&mut self, later: Self) {
        let absolute = |path: String| std::path::absolute(&path).map_or(path, |path| path.display().to_string());
        if let Some(file) = later.models_file {
            self.models_file = Some(std::path::absolute(&file).unwrap_or(file));
        }
        self.replaced_models.extend(later.replaced_models);
        self.ocr = later.ocr.or(self.ocr.take());
        self.encoding = later.encoding.or(self.encoding.take());
        self.vars.extend(later.vars);
        self.limits.extend(later.limits);
        self.allow.read.extend(later.allow.read.into_iter().map(absolute));
        self.allow.write.extend(later.allow.write.into_iter().map(absolute));
        self.allow.net.extend(later.allow.net);
    }
}
