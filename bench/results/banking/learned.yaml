Brain: learned
Description: A model that is trained on the examples. It calls no language model.
Vars: {train: train.csv}
Knowledge:
  past: {Examples: "%%train%%", Task: text, Result: category, Embed: local}
Layers:
  - Name: label
    NeuronModels: [learned/past]
    Confidence: true
