Brain: taught
Description: A learned model that asks a person where it is unsure, and learns from the ruling.
Vars: {examples: examples.csv, least: 0.8}
Knowledge:
  past: {Examples: "%%examples%%", Task: text, Result: category, Embed: local}
Layers:
  - Name: label
    NeuronModels: [learned/past]
    Confidence: {Min: "%%least%%"}
    Checkpoint: {Unsure: true, Teach: past}
