Brain: lookup
Description: The label that the nearest training rows favour. It calls no language model.
Vars: {train: train.csv}
Knowledge:
  tickets: {Examples: "%%train%%", Task: text, Result: category, Embed: local}
Layers:
  - Name: nearest
    Research: {Knowledge: tickets, Top: 5}
    ChangeResultFns: favoured
