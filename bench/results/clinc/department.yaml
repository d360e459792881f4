Brain: department
Description: A learned model. Where that is unsure, a language model chooses among the labels of the nearest examples.
Vars: {train: train.csv}
Knowledge:
  past: {Examples: "%%train%%", Task: text, Result: label, Embed: local}
Layers:
  - Name: label
    NeuronModels: [learned/past]
    Confidence: {Min: 0.5}
    Escalate: [local/HuggingFaceTB/SmolLM2-360M-Instruct]
    Research: {Knowledge: past, Top: 8}
    Persona: You sort the requests that people make of a voice assistant. Reply with only the label.
    Prompt: "Request: %%TASK%%"
    Choices: {Fn: nearest}
    Temperature: 0
Lua: |
  function nearest(_, signal)
    local labels = {}
    for _, example in ipairs(signal.research) do
      table.insert(labels, example.result)
    end
    return labels
  end
