Brain: department
Description: A search finds short passages, a cross-encoder picks among them, and a small model answers from its pick.
Vars: {docs: ~}
Knowledge:
  passages: {Paths: ["%%docs%%"], Size: 300}
  examples: {Examples: examples.jsonl}
Layers:
  - Name: search
    Research: {Knowledge: passages, Top: 1, Rerank: local}
    ChangeResultFns: [with_question]

  - Name: answer
    NeuronModels: [local/HuggingFaceTB/SmolLM2-360M-Instruct]
    Research: {Knowledge: examples, First: 6}
    Persona: Answer each question with the shortest phrase of the text that answers it, copied word for word.
    Context: none
    Temperature: 0
    MaxTokens: 24
