Brain: alone
Description: One call whose prompt lists every label, with the same two examples of each for every row.
Layers:
  - Name: label
    NeuronModels: [local/ibm-granite/granite-3.3-2b-instruct]
    Research: {File: labels.txt}      # bet.py writes it, as lines of the form `label: example | example`
    Persona: |
      You sort the requests that people make of a voice assistant. These are the labels, each with two requests that
      take it:

      %%RESEARCH%%

      Reply with only the label that fits the request best.
    Prompt: "Request: %%TASK%%"
    Choices: {Fn: listed}
    Temperature: 0
Lua: |
  function listed(_, signal)
    local labels = {}
    for label in ("\n" .. signal.research[1].text):gmatch("\n([%w_]+): ") do
      table.insert(labels, label)
    end
    return labels
  end
