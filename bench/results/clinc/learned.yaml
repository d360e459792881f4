Brain: learned
Description: A model that is trained on the examples. It calls no language model.
Vars: {train: train.csv}
Knowledge:
  past: {Examples: "%%train%%", Task: text, Result: label, Embed: local}
Layers:
  - Name: label
    NeuronModels: [learned/past]
    Confidence: {Min: 0.9504}     # on validation.csv, 99% of the rows above it are right
