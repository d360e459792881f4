//! Reads `brain.yaml`, and through it all the rest.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entry::{Entry, EntrySource};
use super::files::Files;
use super::reader::{Fields, Item};
use super::roster::{Replacements, Roster};
use super::scope::Scope;
use super::vars::Vars;
use super::{Loader, keys, overlay, plan, warnings, world, yaml};
use crate::brain::{BrainSource, Definition, Limits, ModelDirectory, ResolvedModel};
use crate::paths::real;
use crate::report::{Mistakes, Place};
use crate::script::{LuaSource, Scripts};
use crate::text::same_name;
use crate::{Brain, Home, LoadError, Mistake};

const DEEPEST_NESTING: usize = 8;

#[derive(Clone, Copy)]
enum Role<'a> {
    Outermost,
    Within(&'a Roster),
    Beside,
}

fn outermost(loader: &Loader, source: &BrainSource, mistakes: &Mistakes) -> Option<Brain> {
    let brain = read(loader, Role::Outermost, source, &Place::whole(source.path.display()), mistakes)?;
    need_prices(&brain, &brain, mistakes);
    for old in loader.replacements.iter().filter_map(|(old, _)| old.as_ref()) {
        // A script may ask for any model by name.
        if !loader.shared.replaced.lock().contains(old) && !brain.0.scripts.mentions(old) {
            let hint = "`swarm check` lists the brain's models";
            mistakes.add(Place::whole("--model").mistake(format!("the brain uses no model named `{old}`"), hint));
        }
    }
    Some(brain)
}

fn need_prices(limited: &Brain, brain: &Brain, mistakes: &Mistakes) {
    for place in
        brain.hosts().iter().filter_map(|host| host.unpriced.as_ref()).filter(|_| limited.0.limits.cost.is_some())
    {
        let hint = "give its entry in models.yaml a `PromptCost` and a `CompCost` (0 if it is free)";
        mistakes.add(place.mistake("there is a `Cost` limit, but this model has no price, and may have a key", hint));
    }
}

impl Brain {
    /// Loads a brain from its folder or its YAML file, with the user's own models. A [`Loader`] has more options.
    ///
    /// # Errors
    /// With all the mistakes in its files.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        Loader::new(Home::from_env()).load(path.as_ref())
    }
}

impl Loader {
    /// Loads the brain in a folder or a YAML file.
    ///
    /// # Errors
    /// All the brain's mistakes together.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Brain, LoadError> {
        self.load_source(&BrainSource::at(path.as_ref()))
    }

    /// Loads a brain from text in memory, or with some of its keys changed.
    ///
    /// # Errors
    /// All the brain's mistakes together, with those in its changes.
    pub fn load_source(&self, source: &BrainSource) -> Result<Brain, LoadError> {
        let mut loader = self.clone();
        loader.vars.extend_from_slice(&source.vars);
        let mistakes = Mistakes::default();
        let brain = outermost(&loader, source, &mistakes);
        mistakes.or(brain)
    }
}

impl ModelDirectory for Roster {
    fn named(&self) -> Vec<Arc<ResolvedModel>> {
        self.targets()
    }

    fn resolve_for_script(&self, name: &str, place: &Place) -> Result<Arc<ResolvedModel>, Mistake> {
        self.resolve_without_mistakes(name, place)
    }

    fn is_secret(&self, text: &str) -> bool {
        self.has_credential(text)
    }

    fn slots(&self) -> usize {
        self.loader.shared.pool.slots()
    }

    fn load_beside(&self, first: &Brain, source: &BrainSource, place: &Place) -> Result<Brain, LoadError> {
        let loader = Loader { replacements: Vec::new(), ..self.loader.clone() };
        let mistakes = Mistakes::default();
        let brain = read(&loader, Role::Beside, source, place, &mistakes);
        let brain = brain.inspect(|brain| need_prices(first, brain, &mistakes));
        mistakes.or(brain)
    }
}

/// Loads a brain that `outer` uses as a model.
pub(super) fn nested(outer: &Roster, path: &Path, named_at: &Place, mistakes: &Mistakes) -> Option<Brain> {
    read(&outer.loader, Role::Within(outer), &BrainSource::at(path), named_at, mistakes)
}

fn read(loader: &Loader, role: Role<'_>, source: &BrainSource, named_at: &Place, mistakes: &Mistakes) -> Option<Brain> {
    let outer = if let Role::Within(outer) = role { Some(outer) } else { None };
    let path = &*source.path;
    let is_folder = path.is_dir() || (!path.exists() && source.files.contains_key(Path::new("brain.yaml")));
    let folder = if is_folder { path } else { path.parent().unwrap_or(Path::new("")) };
    let files = Files::new(folder, source, mistakes);
    let file = if is_folder { files.find_yaml(path, "brain") } else { path.exists().then(|| path.into()) };
    let file = mistakes.keep(file.ok_or_else(|| {
        let hint = "give a folder that holds a brain.yaml, or a YAML file; `swarm new DIR` starts one";
        named_at.mistake(format!("there is no brain at {}", path.display()), hint)
    }))?;
    // A brain of our own text may use the folder's own brain as its model, and that is no cycle.
    let nesting = nesting(outer, if source.purpose.is_some() { path } else { &file }, named_at, mistakes)?;
    let mut roster = Roster {
        replacements: outer.map(|outer| outer.replacements.clone()).unwrap_or_default(),
        nesting,
        ..Roster::new(loader, entries(loader, &files), nested)
    };
    files.portable_hash.take();
    if outer.is_none() {
        roster.replacements = replacements(loader, &roster, mistakes)?;
    }

    let node = match &source.purpose {
        Some(purpose) => mistakes.keep(yaml::parse(&files.private_text(&file, None)?, &Place::whole(purpose)))?,
        None => files.yaml(&file, None)?,
    };
    let node = overlay::apply(&node, source.changes.iter().filter(|change| change.layer.is_none()), mistakes);
    let root = Item::root(&node, "brain.yaml", mistakes);
    let fields = root.fields(keys::BRAIN);
    let declared = vars(&fields, loader, matches!(role, Role::Outermost), mistakes);
    let fields = fields.with_vars(&declared);
    let vars = &declared.values;
    let mut limits = Limits::default();
    for limit in fields.get("Limits").iter().flat_map(|limits| limits.fields(keys::LIMITS).all().collect::<Vec<_>>()) {
        mistakes.keep(limit.filled().map_or(Ok(()), |text| limits.set(limit.name, &text, limit.place)));
    }
    for (name, value) in &loader.limits {
        mistakes.keep(limits.set(name, value, &Place::whole("--limit")));
    }
    let scripts = scripts(&fields, &files, &limits);

    let given = |name: &&String| loader.vars.iter().any(|(given, _)| same_name(given, name));
    let given_vars: Vec<_> = vars.keys().filter(given).cloned().collect();
    let world = world::read(&fields, &files, &roster, (vars, &given_vars));
    let listed = fields.list("Layers");
    if listed.is_empty() {
        fields.get("Layers").unwrap_or(root).complain("the brain has no layers", "list them under `Layers:`");
    }
    let (layers, stages) = plan::read(&listed, Scope::new(&files, &roster, &scripts, vars, &world));

    files.refuse_unread();
    let mut files_hash = files.files_hash.take();
    let mut portable_hash = files.portable_hash.take();
    for change in source.changes.iter().map(crate::stable::to_json) {
        files_hash.update(change.as_bytes());
        portable_hash.update(change.as_bytes());
    }
    portable_hash.update(serde_json::json!([vars, loader.limits]).to_string().as_bytes());
    files_hash.update(format!("{:?}{vars:?}", loader.replacements).as_bytes());
    if loader.ocr.is_some() || loader.encoding.is_some() {
        files_hash.update(serde_json::json!([loader.ocr, loader.encoding]).to_string().as_bytes());
    }
    for nested in roster.targets().iter().filter_map(|target| target.brain()) {
        files_hash.update(&nested.0.files_hash.to_le_bytes());
        portable_hash.update(nested.0.portable_hash.as_bytes());
    }
    // These stay out of the portable hash, which must not change for a batch that is with its workers.
    for asked in warnings::load_asked_brains(&scripts, &roster, &files) {
        files_hash.update(&asked.0.files_hash.to_le_bytes());
    }
    let folder_name = roster.nesting.last()?.parent().and_then(Path::file_name);
    let own_name = if is_folder { folder_name } else { file.file_stem() };
    let absolute_folder = std::path::absolute(Path::new(".").join(folder)).unwrap_or_else(|_| folder.into());
    let sources = sources(&files, loader);
    Some(Brain(Arc::new(Definition {
        name: fields.text("Brain").unwrap_or_else(|| own_name.unwrap_or("brain".as_ref()).display().to_string()),
        description: fields.text("Description").unwrap_or_default(),
        folder: absolute_folder,
        is_only_text: !files.has_folder(),
        models_text: source.files.get(Path::new("models.yaml")).cloned(),
        texts: mistakes.texts.lock().clone(),
        files_hash: i64::from_le_bytes(std::array::from_fn(|at| files_hash.finalize().as_bytes()[at])),
        portable_hash: portable_hash.finalize(),
        layers,
        stages,
        vars: Arc::new(vars.clone()),
        given_vars,
        fixed_vars: declared.fixed.lock().clone(),
        private: private(&sources, loader),
        sources,
        secrets: files.secrets.take(),
        warnings: files.warnings.take(),
        notices: warnings::of_empty_models_file(&roster).into_iter().collect(),
        world,
        limits,
        scripts,
        models: Box::new(roster),
    })))
}

/// All that is or could become part of the brain or its models.
fn sources(files: &Files<'_>, loader: &Loader) -> Vec<PathBuf> {
    let own =
        ["brain.yaml", "brain.yml", "models.yaml", "models.yml", "layers", "lua"].map(|name| files.folder.join(name));
    let users = ["models.yaml", "models.yml"].map(|name| loader.home.config().join(name));
    let on_disk = |path: &PathBuf| files.has_folder() || path.is_absolute();
    files.own.take().into_iter().chain(own).filter(on_disk).chain(users).collect()
}

fn private(sources: &[PathBuf], loader: &Loader) -> Vec<PathBuf> {
    let mut paths: Vec<_> = sources.iter().map(PathBuf::as_path).chain([loader.home.state()]).map(real).collect();
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

fn nesting(outer: Option<&Roster>, file: &Path, named_at: &Place, mistakes: &Mistakes) -> Option<Vec<PathBuf>> {
    let file = file.canonicalize().unwrap_or_else(|_| file.into());
    let mut nesting = outer.map(|outer| outer.nesting.clone()).unwrap_or_default();
    let cycle = nesting.iter().position(|outer| *outer == file);
    nesting.push(file);
    let mistake = match cycle {
        Some(start) => {
            let chain: Vec<_> = nesting[start..].iter().map(|file| crate::paths::shown(file)).collect();
            named_at.mistake(
                format!("brains use each other in a cycle: {}", chain.join(" -> ")),
                "give one of them another model",
            )
        }
        None if nesting.len() > DEEPEST_NESTING + 1 => {
            named_at.mistake(format!("brains are nested more than {DEEPEST_NESTING} deep"), "merge some of them")
        }
        None => return Some(nesting),
    };
    mistakes.keep(Err(mistake))
}

pub(super) fn entries(loader: &Loader, files: &Files<'_>) -> Vec<Vec<Entry>> {
    let custom = |(name, model): &(String, _)| {
        Entry::new(Place::whole(name), name, Some(EntrySource::Custom(Arc::clone(model))))
    };
    let paths = match &loader.models_file {
        Some(path) => vec![path.clone()],
        None => [&files.folder, loader.home.config()]
            .iter()
            .filter_map(|folder| files.find_yaml(folder, "models"))
            .collect(),
    };
    let in_file = |path: &PathBuf| {
        let node = files.mistakes.keep(yaml::parse(&files.private_text(path, None)?, &Place::whole(path.display())))?;
        let listed = Item::root(&node, "an entry", files.mistakes).list();
        let folder = path.parent().unwrap_or(Path::new(""));
        Some(listed.into_iter().map(|item| Entry::read(item, folder, &loader.default_local_model)).collect())
    };
    std::iter::once(loader.custom.iter().map(custom).collect()).chain(paths.iter().filter_map(in_file)).collect()
}

fn replacements(loader: &Loader, roster: &Roster, mistakes: &Mistakes) -> Option<Replacements> {
    let mut replacements = Replacements::default();
    for (old, new) in &loader.replacements {
        let new = roster.find(new, &Place::whole("--model"), mistakes)?;
        match old {
            Some(old) => replacements.named.insert(0, (old.clone(), new)),
            None => replacements.all = Some(new),
        }
    }
    Some(replacements)
}

fn vars(fields: &Fields<'_>, loader: &Loader, outermost: bool, mistakes: &Mistakes) -> Vars {
    let declared = fields.get("Vars").map(Item::pairs).unwrap_or_default();
    let values = declared.iter().map(|var| (var.name.into(), var.text().unwrap_or_default().into()));
    Vars::new(values.collect(), &loader.vars, outermost, mistakes)
}

fn scripts(fields: &Fields<'_>, files: &Files<'_>, limits: &Limits) -> Scripts {
    let block = fields.get("Lua").and_then(|block| {
        // Empty lines before the code make Lua's line numbers those of the YAML file.
        let (place, _) = block.text_place();
        Some(LuaSource { file: place.file.clone(), code: "\n".repeat(place.line.saturating_sub(1)) + &block.text()? })
    });
    let module = |(name, path): (String, PathBuf)| {
        Some((name, LuaSource { file: path.display().to_string().into(), code: files.text(&path, None)? }))
    };
    let modules = files.below("lua", &["lua"]).into_iter().filter_map(module).collect();
    Scripts::new(block, modules, limits.script_time, limits.script_memory)
}
