//! `swarm new`.

use std::io;
use std::path::Path;

use crate::examples::{self, Example, write};
use crate::print::{aside, shell_word};
use crate::refusal::{Exit, Refusal};

const MODELS: &str = "\
# A layer that names no model uses the first entry here, and the embedded model if there is none.
# Entries with the same Model or alias share the work. To use your own, take the # off:

# - API: Ollama
#   Model: llama3.2:3b
#   BaseURL: [http://localhost:11434]   # list all your machines
#   Concurrency: 2                      # calls at once on each

# - API: OpenAI                         # or Anthropic, Gemini, Mistral
#   Model: gpt-6-luna
#   APIKey: ${OPENAI_API_KEY}
#   Aliases: [big]
";

pub fn new(folder: &Path, from: &str) -> Exit {
    let example = examples::find(from).ok_or_else(|| {
        Refusal::usage(format!("there is no example `{from}`"), format!("give {}", examples::names()))
    })?;
    let shown = folder.display();
    let visible = |entry: io::Result<std::fs::DirEntry>| entry.is_ok_and(|entry| entry.file_name() != ".git");
    if folder.is_file() || folder.read_dir().is_ok_and(|mut entries| entries.any(visible)) {
        return Err(Refusal::usage(
            format!("{shown} is there already, and is not an empty folder"),
            "choose another name",
        ));
    }
    fill(folder, example)
        .map_err(|error| Refusal::failure(format!("{shown} cannot be written: {error}"), "choose another place"))?;
    let word = shell_word(folder);
    aside(format_args!("Made {shown} from `{from}`. Edit its brain.yaml and models.yaml, then:\n"));
    let samples = folder.join("samples");
    let first_use = match samples.is_dir() {
        true => format!("batch {word} {} --output results.xlsx", shell_word(&samples)),
        false => format!("run {word} \"your task\""),
    };
    aside(format_args!("  swarm check {word}\n  swarm test {word}\n  swarm {first_use}"));
    Ok(0)
}

/// Each YAML file starts with a line that points an editor to its schema.
fn fill(folder: &Path, example: Example) -> io::Result<()> {
    for (path, bytes) in example.files().into_iter().chain([(Path::new("models.yaml"), MODELS.as_bytes())]) {
        let schema = match path.to_str() {
            Some("brain.yaml") => Some(".schemas/brain"),
            Some("models.yaml") => Some(".schemas/models"),
            _ => path.starts_with("layers").then_some("../.schemas/layer"),
        };
        let first_line = schema.map(|schema| format!("# yaml-language-server: $schema={schema}.json\n"));
        write(&folder.join(path), [first_line.unwrap_or_default().as_bytes(), bytes].concat())?;
    }
    swarm_brain::json_schemas()
        .iter()
        .try_for_each(|(name, schema)| write(&folder.join(format!(".schemas/{name}.json")), format!("{schema}\n")))
}
