Brain: Wide
Description: One call fans out to as many calls as the task says.
Layers:
  - Name: split
    Prompt: "Split: %%TASK%%"
    ResultToTasksFns: [lines]
  - Name: answer
    Persona: You answer briefly.
    Prompt: "Answer: %%TASK%%"
    ChangeResultFns: [shout]
