Brain: Escalate
Description: Lets a cheap model label a message, and asks a stronger one when it is unsure.
# Use your own two with: --model local/HuggingFaceTB/SmolLM2-360M-Instruct=CHEAP --model local=STRONG
Layers:
  - Name: label
    NeuronModels: [local/HuggingFaceTB/SmolLM2-360M-Instruct]
    Prompt: |
      Message: %%TASK%%

      Is this message positive, negative or neutral? Reply with that one word.
    Choices: [positive, negative, neutral]
    Temperature: 0.8
    MaxTokens: 20
    Decide: {Samples: 3, Lead: 3}     # it is sure only if all three samples agree
    Escalate: [local]
