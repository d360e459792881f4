Brain: reader
Description: Looks the question up in the whole text, and answers from the best sentences.
Vars: {folder: .}
Knowledge:
  text: {Paths: "%%folder%%/long.txt"}
Layers:
  - Name: find
    Research: {Knowledge: text, Top: 40}
    ChangeResultFns: best_sentences

  - Name: answer
    NeuronModels: local/HuggingFaceTB/SmolLM2-360M-Instruct
    Prompt: |
      %%TASK%%

      Answer from the text above, in one sentence. %%INPUT%%
    Temperature: 0
    MaxTokens: 30
