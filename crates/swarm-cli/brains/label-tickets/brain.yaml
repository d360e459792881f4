Brain: Label Tickets
Description: Labels a support ticket by the labelled examples that are most like it.
Vars: {examples: examples.csv}      # use your own with: --var examples=FILE
Knowledge:
  tickets: {Examples: "%%examples%%", Task: text, Result: label}    # Task and Result name its columns
Layers:
  - Name: label
    Research:
      - {Knowledge: tickets, Top: 5}    # the model sees these as earlier turns
    Persona: You label support tickets. Reply with only the label of the earlier ticket that is most like the new one.
    Context: none                   # in a chat, its own guesses would look like examples
    Choices: {Fn: labels_nearby}
    Temperature: 0
    MaxTokens: 30
