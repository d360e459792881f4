//! Reads the list of layers into the stages that a task passes.

use super::reader::{Fields, Item};
use super::scope::Scope;
use super::yaml::Node;
use super::{keys, layer, overlay};
use crate::brain::{Context, Layer, Slot, Stage};
use crate::report::Place;
use crate::text::{nearest, same_name, suggest};

const MOST_LAYERS: usize = 1000;

/// A layer as the brain lists it.
struct Listed<'a> {
    item: Item<'a>,
    /// The name and contents of its file, if it is not written in place.
    file: Option<(String, Option<Node>)>,
    /// Its contents with changed keys, if it has any.
    changed: Option<Node>,
}

pub(super) fn read(listed: &[Item<'_>], mut scope: Scope<'_>) -> (Vec<Layer>, Vec<Stage>) {
    let mut groups: Vec<(bool, Vec<Listed<'_>>)> = listed.iter().map(|&item| group(item, &scope)).collect();
    apply_changes(groups.iter_mut().flat_map(|(_, members)| members), &scope);
    let all: Vec<_> = groups.iter().flat_map(|(_, members)| members).collect();
    if let Some(extra) = all.get(MOST_LAYERS) {
        extra.item.complain(format!("a brain may have at most {MOST_LAYERS} layers"), "use `Repeat`, or nest brains");
        return Default::default();
    }
    let fields: Vec<_> = all.iter().map(|listed| listed.fields()).collect();
    for (index, (listed, fields)) in all.iter().zip(&fields).enumerate() {
        let name = fields.text("Name").or_else(|| Some(listed.file.as_ref()?.0.clone()));
        let why = "it names this layer or a later one, which has handed on nothing yet";
        scope.layers.push((name.unwrap_or_else(|| default_name(index)), Err(why.into())));
    }

    let mut layers = Vec::<Layer>::new();
    let mut stages = Vec::new();
    for (parallel, members) in &groups {
        let first = layers.len();
        for (index, listed) in (first..).zip(members) {
            if let Some(reduce) = fields[index].get("Reduce").filter(|reduce| layer::is_on(*reduce)) {
                match parallel {
                    true => {
                        reduce.complain("a member of `Parallel` cannot `Reduce`", "reduce in the layer after the group")
                    }
                    false => gather(reduce, &mut stages, &layers, &mut scope),
                }
            }
            layers.push(layer::read(index, &fields[index], listed.item.place, &mut scope));
        }
        (first..layers.len()).for_each(|index| scope.layers[index].1 = Ok(Slot::Layer(index)));
        stages.push(if *parallel { Stage::Parallel(first..layers.len()) } else { Stage::Layer(first) });
    }
    link(&mut layers, &stages);
    (layers, stages)
}

fn default_name(index: usize) -> String {
    format!("layer{}", index + 1)
}

fn apply_changes<'a, 'b: 'a>(layers: impl Iterator<Item = &'a mut Listed<'b>>, scope: &Scope<'_>) {
    let changes: Vec<_> =
        scope.files.source.changes.iter().filter_map(|change| Some((change.layer.as_ref()?, change))).collect();
    if changes.is_empty() {
        return;
    }
    let mut names = Vec::new();
    for (index, listed) in layers.enumerate() {
        let Some(node) = listed.written() else { continue };
        let given_name = node.get("Name").and_then(Node::scalar).map(String::from);
        let name = given_name.or_else(|| Some(listed.file.as_ref()?.0.clone())).unwrap_or_else(|| default_name(index));
        let own = changes.iter().filter(|(layer, _)| same_name(layer, &name)).map(|(_, change)| *change);
        listed.changed = Some(overlay::apply(node, own, scope.files.mistakes));
        names.push(name);
    }
    for (layer, change) in changes.iter().filter(|(layer, _)| !names.iter().any(|name| same_name(layer, name))) {
        let hint = suggest(layer, names.iter().map(String::as_str));
        scope.files.mistakes.add(overlay::place_of(change).mistake("the brain has no such layer", hint));
    }
}

fn group<'a>(item: Item<'a>, scope: &Scope<'_>) -> (bool, Vec<Listed<'a>>) {
    if !item.has_key("Parallel") {
        return (false, vec![Listed::new(item, scope)]);
    }
    let members = item.fields(keys::GROUP).list("Parallel");
    if members.is_empty() {
        item.complain("this `Parallel` group has no layers", "list them, as in `Parallel: [style, tests]`");
    }
    (true, members.into_iter().map(|member| Listed::new(member, scope)).collect())
}

impl<'a> Listed<'a> {
    fn new(item: Item<'a>, scope: &Scope<'_>) -> Self {
        let file = (!item.is_map()).then(|| item.text().unwrap_or_default()).map(|name| {
            let name = name.trim().trim_end_matches(".yaml").trim_end_matches(".yml").to_owned();
            let node = layer_file(&name, item.place, scope);
            (name, node)
        });
        Self { item, file, changed: None }
    }

    /// None if its file cannot be read.
    fn written(&self) -> Option<&Node> {
        self.file.as_ref().map_or(Some(self.item.node), |(_, node)| node.as_ref())
    }

    fn fields(&self) -> Fields<'_> {
        match self.changed.as_ref().or(self.written()) {
            None => Fields::default(),
            Some(node) => self
                .item
                .root_beside(node, if self.file.is_some() { "a layer" } else { self.item.name })
                .fields(keys::LAYER),
        }
    }
}

fn layer_file(name: &str, place: &Place, scope: &Scope<'_>) -> Option<Node> {
    let files = scope.files;
    if let Some(path) = files.find_yaml(&files.folder.join("layers"), name) {
        return files.yaml(&path, Some(place));
    }
    let present = files.below("layers", &["yaml", "yml"]);
    if let Some((_, path)) = present.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)) {
        return files.yaml(path, Some(place));
    }
    let hint = match nearest(name, present.keys().map(String::as_str)) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "create that file, or write the layer here, as in `- {Name: ..., Prompt: ...}`".into(),
    };
    files.mistakes.keep(Err(place.mistake(format!("there is no layers/{name}.yaml"), hint)))
}

/// Opens a group around the stages that the next layer reduces.
fn gather(reduce: Item<'_>, stages: &mut Vec<Stage>, layers: &[Layer], scope: &mut Scope<'_>) {
    let per = reduce.is_map().then(|| reduce.fields(keys::REDUCE).get("Per")).flatten();
    let start = per.and_then(|per| start_of(per, stages, layers, scope)).unwrap_or(0);
    // From the first split on, the group's tasks were each handed something else.
    let splits = |stage: &Stage| match stage {
        Stage::Layer(index) => !layers[*index].result_to_tasks.is_empty(),
        stage => matches!(stage, Stage::Parallel(_)),
    };
    let mut at = start;
    let mut split = false;
    while let Some(stage) = stages.get(at) {
        split |= splits(stage);
        for index in stage.layers().filter(|_| split) {
            let why = "the tasks that `Reduce` gathered do not share it; their texts are in %%TASK%%";
            scope.layers[index].1 = Err(why.into());
        }
        // What was split within an earlier group is one again after it.
        at += if let (Stage::Gather(length), false) = (stage, split) { length + 1 } else { 1 };
    }
    stages.insert(start, Stage::Gather(stages.len() - start));
}

/// The stage at which a task enters the layer that `Per` names.
fn start_of(per: Item<'_>, stages: &[Stage], layers: &[Layer], scope: &Scope<'_>) -> Option<usize> {
    let name = per.text()?;
    let Some(index) = layers.iter().rposition(|layer| same_name(&layer.name, &name)) else {
        let earlier = layers.iter().map(|layer| &*layer.name);
        let hint = if layers.is_empty() { "remove `Per`".into() } else { suggest(&name, earlier) };
        let later = scope.layers.iter().any(|(other, _)| same_name(other, &name));
        let message = if later { "which does not come before this layer" } else { "which is no layer" };
        return per.refuse(format!("`Per` names `{name}`, {message}"), hint);
    };
    let mut start = stages.iter().position(|stage| stage.layers().contains(&index))?;
    // Groups nest, so the new one must go around each earlier one that holds this stage.
    for at in (0..start).rev() {
        match stages[at] {
            Stage::Gather(length) if at + 1 == start || at + 1 + length == start => start = at,
            Stage::Gather(length) if at + 1 + length > start => {
                let hint = "name a layer before those that the other `Reduce` gathers, or that reducing layer itself";
                return per.refuse(format!("the tasks of `{name}` were already gathered by an earlier `Reduce`"), hint);
            }
            _ => {}
        }
    }
    Some(start)
}

/// Tells each layer what depends on its place among the others.
fn link(layers: &mut [Layer], stages: &[Stage]) {
    let calling: Vec<_> =
        stages.iter().map(Stage::layers).filter(|members| layers[members.clone()].iter().any(Layer::calls)).collect();
    for (position, members) in calling.iter().enumerate() {
        for layer in &mut layers[members.clone()] {
            layer.calls_ahead = calling.len() - 1 - position;
            if position == 0 {
                layer.is_first_to_call = layer.calls();
                layer.context.get_or_insert(Context::Chat);
            }
        }
    }
}
