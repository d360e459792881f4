Brain: learned
Description: A model that is trained on the examples. It calls no language model.
Vars: {train: train.csv}
Knowledge:
  past: {Examples: "%%train%%"}
Layers:
  - Name: extract
    NeuronModels: [learned/past]
    Confidence: true
