Brain: department
Description: A learned model. Where that is unsure, a language model sees the nearest examples, and must quote the text.
Vars: {train: train.csv}
Knowledge:
  past: {Examples: "%%train%%"}
Layers:
  - Name: extract
    NeuronModels: [learned/past]
    Confidence: {Min: 0.5}
    Escalate: [local/HuggingFaceTB/SmolLM2-360M-Instruct]
    Research: {Knowledge: past, Top: 5}
    Persona: Copy the details of each booking into JSON, in its own words. Leave out what it does not say.
    Schema: {File: slots.yaml}
    Quote: true
    Temperature: 0
    MaxTokens: 300
