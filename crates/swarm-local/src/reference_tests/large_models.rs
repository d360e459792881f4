//! Perplexities that take too long, or too large a download, for every change. They print their figures.

use std::path::{Path, PathBuf};
use std::process::Command;

use swarm_models::Listener;

use super::templates::real_models;
use super::{perplexity, store, surprises};
use crate::Precision;
use crate::chat::Chat;
use crate::network::Network;

const CHUNK: usize = 512;
const CHUNKS: usize = 4;

async fn load(model: &str, precision: Precision) -> (Chat, Network) {
    store().open(model, precision, &Listener::new(&|_| (), 0)).await.unwrap().load_chat().unwrap()
}

/// `SWARM_TEST_MODELS` may name a folder with a copy of each model, named without its owner.
#[tokio::test]
#[ignore = "downloads 11 GB"]
async fn eight_bits_are_within_two_percent_of_transformers() {
    for real in real_models() {
        let copy = |folder| format!("{folder}/{}", real.model.split_once('/').unwrap().1);
        let name = std::env::var("SWARM_TEST_MODELS").map_or(real.model.clone(), copy);
        let ours = perplexity(&surprises(&load(&name, Precision::EightBits).await.1, &real.text_ids));
        println!("{}: {ours:.3}, and {:.3} in transformers", real.model, real.perplexity);
        assert!((ours / real.perplexity - 1.0).abs() < 0.02);
    }
}

/// Gives all that it prints.
fn llama(program: &str, arguments: &[&str]) -> String {
    let server = PathBuf::from(std::env::var_os("SWARM_TEST_LLAMA").expect("see .ci/peers"));
    let ran = Command::new(server.with_file_name(program)).args(arguments).output().unwrap();
    let printed = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(ran.status.success(), "{printed}");
    printed
}

#[tokio::test]
#[ignore = "needs llama.cpp and Ollama's models, from `.ci/peers install-bench`"]
async fn four_bits_are_within_one_percent_of_llama_cpp_on_the_same_file() {
    let original = crate::ollama::weights_of("smol360", &store().folders_of_ollama).unwrap();
    let text = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/brains.md");
    let scratch = tempfile::tempdir().unwrap();
    let as_text = |path: &Path| path.display().to_string();
    for kind in ["Q4_K_M", "Q4_0"] {
        let file = as_text(&scratch.path().join(format!("{kind}.gguf")));
        let digits_apart = ["--override-kv", "tokenizer.ggml.pre=str:smollm"];
        llama(
            "llama-quantize",
            &[&digits_apart[..], &["--allow-requantize", &as_text(&original), &file, kind]].concat(),
        );
        let (chunk, chunks) = (CHUNK.to_string(), CHUNKS.to_string());
        let printed = llama("llama-perplexity", &["-m", &file, "-f", text, "-c", &chunk, "--chunks", &chunks]);
        let theirs: f64 = printed.split_once("PPL = ").unwrap().1.split(' ').next().unwrap().parse().unwrap();

        let (chat, network) = load(&file, Precision::Full).await;
        let tokens = chat.encode_reply(&std::fs::read_to_string(text).unwrap()).unwrap();
        // llama.cpp scores the second half of each chunk.
        let halves =
            tokens.chunks(CHUNK).take(CHUNKS).flat_map(|chunk| surprises(&network, chunk).split_off(CHUNK / 2));
        let ours = perplexity(&halves.collect::<Vec<_>>());
        println!("{kind}: {ours:.3}, and {theirs:.3} in llama.cpp");
        assert!((ours / theirs - 1.0).abs() < 0.01);
    }
}
