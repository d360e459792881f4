Brain: alone
Description: One call with six fixed examples, and the two passages that a search by words puts first.
Vars: {docs: ~}
Knowledge:
  passages: {Paths: ["%%docs%%"]}
  examples: {Examples: examples.jsonl}
Layers:
  - Name: search
    Research: {Knowledge: passages, Top: 2}
    ChangeResultFns: [with_question]

  - Name: answer
    NeuronModels: [local/ibm-granite/granite-3.3-2b-instruct]
    Research: {Knowledge: examples, First: 6}
    Persona: Answer each question with the shortest phrase of the text that answers it, copied word for word.
    Context: none
    Temperature: 0
    MaxTokens: 24
