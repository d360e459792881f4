Brain: one call
Description: Answers from as much of the text as fits the window.
Vars: {folder: .}
Layers:
  - Name: answer
    Research: {File: "%%folder%%/start.txt"}
    NeuronModels: local/HuggingFaceTB/SmolLM2-360M-Instruct
    Prompt: |
      %%RESEARCH%%

      Answer from the text above, in one sentence. %%TASK%%
    Temperature: 0
    MaxTokens: 30
