Brain: reader
Description: Looks the question up in the whole text, and answers from the best passages.
Vars: {folder: .}
Knowledge:
  text: {Paths: "%%folder%%/long.txt"}
Layers:
  - Name: answer
    Research: {Knowledge: text, Top: 2}
    NeuronModels: local/HuggingFaceTB/SmolLM2-360M-Instruct
    Prompt: |
      %%RESEARCH%%

      Answer from the text above, in one sentence. %%TASK%%
    Temperature: 0
    MaxTokens: 30
