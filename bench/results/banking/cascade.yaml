Brain: cascade
Description: The lookup where the five nearest rows agree, and a model's choice among their labels where they do not.
Vars: {train: train.csv}
Knowledge:
  tickets: {Examples: "%%train%%", Task: text, Result: category, Embed: local}
Layers:
  - Name: nearest
    Research: {Knowledge: tickets, Top: 5}
    ChangeResultFns: finish_if_clear

  - Name: ask
    Task: "%%INPUT%%"
    Research: {Knowledge: tickets, Top: 5}
    NeuronModels: local/HuggingFaceTB/SmolLM2-360M-Instruct
    Persona: Label each message to a bank. Reply with only the label.
    Choices: {Fn: labels}
    Temperature: 0
