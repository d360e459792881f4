Brain: Triage
Description: Labels a ticket with a model learned from examples, and passes on what that is unsure of.
Vars: {examples: examples.csv}      # use your own with: --var examples=FILE
Knowledge:
  past: {Examples: "%%examples%%", Task: text, Result: label, Embed: local}
Layers:
  - Name: label
    NeuronModels: [learned/past]    # trained on the examples in seconds; it calls no language model
    Confidence: {Min: 0.9}          # below this a result is unsure; `swarm eval` shows what each value would take
    Escalate: [local]               # gets what is unsure; use your own with: --model ollama/NAME
    Research: {Knowledge: past, Top: 8}     # that model sees these as earlier turns
    Persona: You label support tickets. Reply with only the label, or with "other" if none fits.
    Prompt: "Which label does this ticket take? %%TASK%%"
    Context: none
    Choices: {Fn: labels_of_examples}
    Temperature: 0
    Checkpoint:                     # a person rules on what is still unsure
      Unsure: true
      Teach: past                   # the ruling becomes an example, in a file beside the others
      Message: "Is this the right label? The ticket: %%TASK%%"
