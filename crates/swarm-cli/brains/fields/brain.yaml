Brain: Fields
Description: Extracts fields with a model learned from examples, and passes on what that is unsure of.
Vars: {examples: examples.csv}      # use your own with: --var examples=FILE
Knowledge:
  past: {Examples: "%%examples%%"}  # its column `task` has a text, and `result` that text's fields as JSON
Layers:
  - Name: extract
    NeuronModels: [learned/past]    # trained on the examples in seconds; it calls no language model
    Confidence: {Min: 0.6}          # below this a result is unsure; `swarm eval` shows what each value would take
    Escalate: [local]               # gets what is unsure; use your own with: --model ollama/NAME
    Research: {Knowledge: past, Top: 5}     # that model sees these as earlier turns
    Persona: You copy the details of a message into JSON, in its own words. You leave out what it does not say.
    Context: none
    Schema: {Fn: schema_of_examples}
    Quote: true                     # each value must stand in the text
    Temperature: 0
    MaxTokens: 400
    Checkpoint:                     # a person rules on what is still unsure
      Unsure: true
      Teach: past                   # the ruling becomes an example, in a file beside the others
      Message: "Are these the right fields? The text: %%TASK%%"
