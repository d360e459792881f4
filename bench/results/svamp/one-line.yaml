Brain: one line
Description: What a user might write first, for `swarm tune` to improve.
Layers:
  - Name: solve
    NeuronModels: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    Prompt: "%%TASK%% Work step by step, and end with the number."
    MaxTokens: 250
