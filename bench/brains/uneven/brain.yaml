Brain: Uneven
Description: One call fans out to tasks that pass two layers.
Layers:
  - Name: split
    Prompt: "Split: %%TASK%%"
    ResultToTasksFns: [lines]
  - Name: draft
    Prompt: "Draft: %%TASK%%"
  - Name: polish
    Prompt: "Polish: %%TASK%%"
