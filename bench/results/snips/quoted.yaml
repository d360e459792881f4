Brain: quoted
Description: A small model that sees the five nearest examples, and is held to the schema and to the text.
Vars: {train: train.csv}
Knowledge:
  past: {Examples: "%%train%%"}
Layers:
  - Name: extract
    NeuronModels: [local/HuggingFaceTB/SmolLM2-360M-Instruct]
    Research: {Knowledge: past, Top: 5}
    Persona: Copy the details of each booking into JSON, in its own words. Leave out what it does not say.
    Schema: {File: slots.yaml}
    Quote: true
    Temperature: 0
    MaxTokens: 300
